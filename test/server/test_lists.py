"""The lists of Parquet, ORC and Avro into array columns."""

import random

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc

pytestmark = pytest.mark.parametrize("format", ["parquet", "orc", "avro"])


def write(path, rows):
    """Each row is an id, a list of integers and a list of strings."""
    records = [dict(zip(["id", "numbers", "words"], row, strict=True)) for row in rows]
    if path.suffix == ".parquet":
        table = pa.Table.from_pylist(records)
        pq.write_table(table, path, data_page_size=2000, use_dictionary=False, row_group_size=1500)
    elif path.suffix == ".orc":
        orc.write_table(pa.Table.from_pylist(records), path, compression="zlib")
    else:
        fields = [{"name": "id", "type": "long"}] + [
            {"name": name, "type": ["null", {"type": "array", "items": ["null", items]}]}
            for name, items in [("numbers", "long"), ("words", "string")]
        ]
        with path.open("wb") as file:
            fastavro.writer(file, {"type": "record", "name": "row", "fields": fields}, records)


def test_lists_of_any_length_with_nulls_at_both_levels(db, landing, format):
    chance = random.Random(1)

    def some(make):
        length = 3000 if chance.random() < 0.005 else chance.choice([None, 0, 1, 2, 9])
        if length is None:
            return None
        return [None if chance.random() < 0.1 else make() for _ in range(length)]

    def word():
        return chance.choice(["", "é", 'a"b', "NULL", "long " * 40]) * chance.randrange(3)

    rows = [(n, some(lambda: chance.randrange(-999, 999)), some(word)) for n in range(2500)]
    write(landing / f"lists.{format}", rows)
    db.execute("CREATE TABLE t (id int, numbers smallint[], words text[])")
    db.copy_into("t", landing)
    assert db.rows("TABLE t ORDER BY id") == rows
    as_parsed = "ROW(numbers::text::smallint[], words::text::text[])::record"
    assert db.value(f"SELECT bool_and(ROW(numbers, words)::record *= {as_parsed}) FROM t")


def test_a_list_that_does_not_fit_is_rescued_whole(db, landing, format):
    write(landing / f"lists.{format}", [(1, [1, 70000, None], ["a", "long"]), (2, [2], ["b"])])
    db.execute("CREATE TABLE t (id int, numbers smallint[], words char(1)[], _rescued_data jsonb)")
    db.copy_into("t", landing)
    rescued = "_rescued_data -> 'numbers', _rescued_data -> 'words'"
    assert db.rows(f"SELECT numbers, words, {rescued} FROM t ORDER BY id") == [
        (None, None, [1, 70000, None], ["a", "long"]),
        ([2], ["b"], None, None),
    ]

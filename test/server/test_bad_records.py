"""Nothing is lost: bad records, dry runs, and putting things right afterwards."""

import csv
import io
import json
import random
from datetime import date

import psycopg
import pytest

DIRTY = 'id,qty\n1,5\n2,many\n3\n4,-1\n1,6\n5,"7\n6,8\n'
TABLE = "CREATE TABLE t (id int PRIMARY KEY, qty int CHECK (qty > 0), _load_id bigint)"


def ids(db):
    return db.column("SELECT id FROM t ORDER BY id")


def test_neighbours_of_bad_records_load(writer_db, landing):
    db = writer_db
    db.execute(TABLE)
    (landing / "a.csv").write_text(DIRTY)
    assert db.copy_into("t", landing) == (1, 0, 0, 2, 0, 5)
    assert "records rejected: 5" in db.notices[-1]
    assert db.rows("SELECT line, raw, fields FROM autoloader.bad_records ORDER BY line") == [
        (3, b"2,many", {"id": "2", "qty": "many"}),
        (4, b"3", None),
        (5, b"4,-1", {"id": "4", "qty": "-1"}),
        (6, b"1,6", {"id": "1", "qty": "6"}),
        (7, b'5,"7', None),
    ]
    assert db.rows("SELECT rows_loaded, rows_rejected FROM autoloader.files") == [(2, 5)]


def test_modes(writer_db, landing):
    db = writer_db
    db.execute(TABLE)
    (landing / "a.csv").write_text(DIRTY)
    with pytest.raises(psycopg.DataError, match=r"a\.csv.*line \d"):
        db.copy_into("t", landing, mode="FAILFAST")
    with pytest.raises(psycopg.DataError, match="maxBadRecords"):
        db.copy_into("t", landing, maxBadRecords=4)
    assert db.rows("TABLE autoloader.files") == []
    db.copy_into("t", landing, mode="DROPMALFORMED")
    assert ids(db) == [1, 6]
    assert db.rows("TABLE autoloader.bad_records") == []


def test_a_file_of_only_bad_records_fails(db, landing):
    db.execute(TABLE)
    (landing / "a.csv").write_text("id,qty\n1,-1\n2,x\n")
    with pytest.raises(psycopg.DataError, match="only bad records"):
        db.copy_into("t", landing)


def test_bad_files_among_many(writer_db, landing):
    db = writer_db
    db.execute(TABLE)
    for n in range(200):
        rows = {3: f"{n},-1", 5: f"{n},1\n{n},2"}.get(n % 7, f"{n},1")
        (landing / f"{n:03}.csv").write_text(f"id,qty\n{rows}\n")
    assert db.copy_into("t", landing, ignoreCorruptFiles=True) == (171, 0, 29, 171, 0, 28)
    assert ids(db) == [n for n in range(200) if n % 7 != 3]


def test_dry_run_changes_nothing(db, landing):
    db.execute(TABLE)
    (landing / "a.csv").write_text(DIRTY)
    (landing / "b.csv").write_text("other\nx\n")
    assert db.copy_into("t", landing, dryRun=True) == (1, 0, 1, 2, 0, 5)
    assert any("t_qty_check" in notice for notice in db.notices)
    assert db.copy_into("new", landing / "b.csv", dryRun=True).rows_loaded == 1
    assert db.value("SELECT to_regclass('new')") is None
    for relation in ["t", "autoloader.file", "autoloader.load", "autoloader.bad_record"]:
        assert db.rows(f"TABLE {relation}") == []


def test_retry_bad_records(writer_db, landing):
    db = writer_db
    db.execute(TABLE + "; ALTER TABLE t ADD _row_number int")
    (landing / "a.csv").write_text(DIRTY)
    db.copy_into("t", landing)
    assert db.value("SELECT autoloader.retry_bad_records('t')") == 0
    db.execute("ALTER TABLE t DROP CONSTRAINT t_qty_check, ALTER qty TYPE text")
    assert db.value("SELECT autoloader.retry_bad_records('t')") == 2
    assert db.rows("SELECT id, qty, _row_number FROM t ORDER BY id") == [
        (1, "5", 1),
        (2, "many", 2),
        (4, "-1", 4),
        (6, "8", 7),
    ]
    assert db.rows("SELECT rows_loaded, rows_rejected FROM autoloader.files") == [(4, 3)]

    (landing / "a.csv").write_text("id,qty\n9,9\n")
    db.copy_into("t", landing, allowOverwrites="replace")
    assert ids(db) == [9]
    assert db.rows("TABLE autoloader.bad_records") == []


def test_a_retried_record_overwrites_only_what_came_before_it(writer_db, landing):
    db = writer_db
    db.execute(
        "CREATE TABLE t (k int PRIMARY KEY, n int CONSTRAINT small CHECK (n < 100), "
        "_load_id bigint, _row_number bigint)"
    )
    for name, rows in {"a": "1,1\n", "b": "1,101\n2,102\n3,103\n3,3\n", "c": "2,2\n"}.items():
        (landing / f"{name}.csv").write_text("k,n\n" + rows)
        db.copy_into("t", landing, mergeKeys="k")
    db.execute("ALTER TABLE t DROP CONSTRAINT small")
    db.execute("SELECT autoloader.retry_bad_records('t')")
    assert db.rows("SELECT k, n FROM t ORDER BY k") == [(1, 101), (2, 2), (3, 3)]
    assert db.rows("SELECT FROM autoloader.bad_records") == []


def test_retry_after_the_file_was_renamed(db, landing):
    db.execute("CREATE TABLE t (n int CONSTRAINT small CHECK (n < 100), _file_size bigint)")
    (landing / "a.csv").write_text("n\n1\n100\n")
    db.copy_into("t", landing)
    (landing / "a.csv").rename(landing / "b.csv")
    db.copy_into("t", landing)
    db.execute("ALTER TABLE t DROP CONSTRAINT small; SELECT autoloader.retry_bad_records('t')")
    assert db.rows("TABLE t") == [(1, 8), (100, 8)]
    assert db.rows("SELECT rows_loaded, rows_rejected FROM autoloader.files") == [(2, 0)]


def test_a_variant_keeps_a_field_of_its_own_name_also_through_a_retry(db, landing):
    db.execute("CREATE TABLE t (data jsonb CONSTRAINT first CHECK (data->>'id' = '1'))")
    (landing / "a.json").write_text('{"id": 1, "data": [1]}\n{"id": 2, "data": [2]}\n')
    db.copy_into("t", landing, singleVariantColumn="data")
    db.execute("ALTER TABLE t DROP CONSTRAINT first; SELECT autoloader.retry_bad_records('t')")
    assert db.column("TABLE t") == [{"id": 1, "data": [1]}, {"id": 2, "data": [2]}]


def test_a_retried_query_has_the_settings_of_its_load(db, landing):
    (landing / "a.csv").write_text("n,at\n1,2026-01-01 12:00\n50,2026-01-01 12:00\n")
    db.execute(
        "CREATE TABLE t (n int CONSTRAINT small CHECK (n < 100), at timestamptz);"
        "CREATE SCHEMA own; CREATE FUNCTION own.twice(bigint) RETURNS bigint RETURN 2 * $1;"
        "SET search_path = public, own; SET timezone = 'Asia/Tokyo'"
    )
    db.copy_into("t", landing, query="SELECT twice(n) AS n, at::timestamptz FROM source")
    db.execute("RESET ALL; ALTER TABLE t DROP CONSTRAINT small")
    db.execute("SELECT autoloader.retry_bad_records('t')")
    assert db.rows("SELECT n, at::time::text FROM t") == [(2, "03:00:00"), (100, "03:00:00")]


def test_retry_goes_through_the_query(db, landing):
    db.execute("CREATE TABLE t (id int, cents int CHECK (cents < 500))")
    (landing / "a.json").write_text('{"id": 1, "euros": 1}\n{"id": 2, "euros": 7}\n')
    db.copy_into("t", landing, query="SELECT id, euros * 100 AS cents FROM source")
    db.execute("ALTER TABLE t DROP CONSTRAINT t_cents_check")
    assert db.value("SELECT autoloader.retry_bad_records('t')") == 1
    assert db.rows("TABLE t ORDER BY id") == [(1, 100), (2, 700)]


def test_apply_rescued(db, landing):
    db.execute("CREATE TABLE t (id int, qty int, _rescued_data jsonb)")
    (landing / "a.csv").write_text("id,qty,Due Day\n1,2.5,03/04/2026\n2,n/a,\n3,99.5,05/04/2026\n")
    db.copy_into("t", landing, dateFormat="dd/MM/yyyy")
    db.execute("ALTER TABLE t ALTER qty TYPE numeric, ADD CHECK (qty < 50), ADD due_day date")
    assert db.value("SELECT autoloader.apply_rescued('t')") == 2
    assert db.rows(
        "SELECT qty::text, due_day, _rescued_data - '_file_path' FROM t ORDER BY id"
    ) == [
        ("2.5", date(2026, 4, 3), None),
        (None, None, {"qty": "n/a"}),
        (None, date(2026, 4, 5), {"qty": "99.5"}),
    ]


def damaged_line(rng, format, record):
    """The record's line, and whether it can still be parsed."""
    if format == "json":
        line = json.dumps(record)
        cut = rng.random() < 0.03
        return (line[: rng.randrange(1, len(line))] if cut else line), not cut
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(record.values())
    damage = rng.random()
    if damage < 0.03:
        return rng.choice([text.getvalue() + ",extra", f"{record['id']},1"]), False
    return text.getvalue(), True


@pytest.mark.parametrize("format", ["csv", "json"])
@pytest.mark.parametrize("seed", range(4))
def test_the_books_balance(writer_db, landing, format, seed):
    db, rng = writer_db, random.Random(seed)
    db.execute(
        "CREATE TABLE t (id int, qty int CHECK (qty <> 13), day date, note varchar(8), "
        "_row_number int, _rescued_data jsonb)"
    )
    records = [
        {
            "id": str(n),
            "qty": rng.choice([str(rng.randrange(30))] * 20 + ["n/a", "2.5", "99999999999"]),
            "day": rng.choice(["2026-01-02"] * 20 + ["2026-02-30", "2026-01-02 10:30"]),
            "note": rng.choice(["plain", 'a "b", c', "é", "far too long a note"]),
        }
        for n in range(1, 2500)
    ]
    lines = [damaged_line(rng, format, record) for record in records]
    header = "id,qty,day,note\n" if format == "csv" else ""
    (landing / f"a.{format}").write_text(header + "".join(f"{line}\n" for line, _ in lines))

    result = db.copy_into("t", landing)
    assert result.rows_loaded + result.rows_rejected == len(records)
    loaded = {row["_row_number"]: row for row in db.column("SELECT to_jsonb(t) FROM t")}
    bad = dict(db.rows("SELECT line, raw FROM autoloader.bad_records"))
    for number, (record, (line, parses)) in enumerate(zip(records, lines, strict=True), 1):
        if parses and record["qty"] != "13":
            row = loaded[number] | (loaded[number]["_rescued_data"] or {})
            assert {name: str(row[name]) for name in record} == record
        else:
            assert bad[number + bool(header)].decode().rstrip() == line.rstrip()


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("a.csv", "j,id\n[],1\n{},200\n", {}),
        ("a.json", '{"id":1}\n{"id":200,"j":"12"}\n', "12"),
        ("a.xml", "<t><r><id>1</id></r><r><id>200</id><j>hi</j></r></t>", "hi"),
    ],
)
def test_repairs_read_a_string_as_its_format_did(db, landing, name, text, value):
    (landing / name).write_text(text)
    db.execute("CREATE TABLE t (id int CONSTRAINT small CHECK (id < 100), j jsonb)")
    db.execute("CREATE TABLE u (id int, _rescued_data jsonb)")
    db.copy_into("t", landing)
    db.copy_into("u", landing)
    db.execute("ALTER TABLE t DROP CONSTRAINT small; ALTER TABLE u ADD j jsonb")
    db.execute("SELECT autoloader.retry_bad_records('t'), autoloader.apply_rescued('u')")
    for table in "tu":
        assert db.value(f"SELECT j FROM {table} WHERE id = 200") == value


def test_apply_rescued_places_fields_that_have_no_names(db, landing):
    (landing / "y=7").mkdir()
    (landing / "y=7/a.csv").write_text("1,5\n2,x\n3,6\n")
    db.execute("CREATE TABLE t (n serial, y int, id int, v int, _rescued_data jsonb)")
    db.copy_into("t", landing)
    db.execute("ALTER TABLE t ALTER v TYPE text")
    assert db.value("SELECT autoloader.apply_rescued('t')") == 1
    assert db.rows("SELECT * FROM t WHERE id = 2") == [(2, 7, 2, "x", None)]


def test_apply_rescued_heeds_what_other_values_show(db, landing):
    (landing / "a.csv").write_text("id;d;x\n1;03/04/2026;1.234\n2;25/04/2026;1,5\n")
    db.execute("CREATE TABLE t (id int, _rescued_data jsonb)")
    db.copy_into("t", landing)
    db.execute("ALTER TABLE t ADD d date, ADD x numeric")
    assert db.value("SELECT autoloader.apply_rescued('t')") == 2
    assert db.rows("SELECT d, x FROM t WHERE id = 1") == [(date(2026, 4, 3), 1234)]


def test_a_forgotten_file_leaves_no_record_to_retry_twice(db, landing):
    (landing / "a.csv").write_text("id,v\n1,1\n2,x\n")
    db.execute("CREATE TABLE t (id int, v int)")
    db.copy_into("t", landing)
    db.execute("TRUNCATE t; SELECT autoloader.forget_files('t')")
    db.copy_into("t", landing)
    db.execute("ALTER TABLE t ALTER v TYPE text; SELECT autoloader.retry_bad_records('t')")
    assert ids(db) == [1, 2]


def test_a_refused_row_does_not_count_as_rescued(writer_db, landing):
    (landing / "a.csv").write_text("id,v\n1,x\n2,3\n")
    writer_db.execute("CREATE TABLE t (id int, v int NOT NULL, _rescued_data jsonb)")
    assert writer_db.copy_into("t", landing)[3:] == (1, 0, 1)

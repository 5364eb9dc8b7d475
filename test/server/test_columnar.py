"""What Parquet and ORC have in common: skipping by statistics, and bounded memory."""

import datetime
import decimal
import math
import random
import re
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc

GROUP_ROWS = 1000
MEGABYTE = 2**20

pytestmark = pytest.mark.parametrize("format", ["parquet", "orc"])


def write_groups(table, path):
    if path.suffix == ".parquet":
        pq.write_table(table, path, row_group_size=GROUP_ROWS)
    else:
        orc.write_table(table, path, batch_size=GROUP_ROWS, stripe_size=1)


def ordered_rows(numbers):
    start = datetime.datetime(2020, 1, 1)
    return pa.table(
        {
            "n": [None if n == 1500 else n - 1000 for n in numbers],
            "word": [f"w{n:04}" for n in numbers],
            "amount": [decimal.Decimal(n - 2000) / 100 for n in numbers],
            "ratio": [math.nan if n == 500 else n / 2 for n in numbers],
            "day": [start.date() + datetime.timedelta(days=n) for n in numbers],
            "moment": [start + datetime.timedelta(minutes=n, microseconds=999) for n in numbers],
        }
    )


def test_groups_are_skipped_but_no_row_is_missed(db, landing, format):
    write_groups(ordered_rows(range(4 * GROUP_ROWS)), landing / f"t.{format}")
    db.copy_into("t", landing)
    db.execute(f"CREATE SERVER s FOREIGN DATA WRAPPER autoloader OPTIONS (url '{landing}')")
    db.execute(f"CREATE FOREIGN TABLE f () SERVER s OPTIONS (path 't.{format}')")
    for condition, skipped in [
        ("n = -1", 3),
        ("n >= 1999", 2),
        ("n IS NULL", 0),
        ("word = 'w3000'", 3),
        ("amount < -10", 3),
        ("ratio < 500", 3),
        ("ratio > 1e6", 3 if format == "orc" else 0),
        ("day <= '2020-01-01'", 3),
        ("moment = '2020-01-01 16:39:00.000999'", 3),
    ]:
        query = f"SELECT word FROM {{}} WHERE {condition} ORDER BY 1"
        assert db.column(query.format("f")) == db.column(query.format("t")) != []
        plan = "\n".join(db.column("EXPLAIN ANALYZE " + query.format("f")))
        assert sum(map(int, re.findall(r"Row Groups Pruned: (\d+)", plan))) == skipped, plan


def memory(db, kind):
    status = Path(f"/proc/{db.value('SELECT pg_backend_pid()')}/status").read_text()
    return int(re.search(rf"{kind}:\s*(\d+) kB", status)[1]) * 1024


@pytest.mark.no_memory_checker
@pytest.mark.parametrize(
    ("columns", "rows", "length", "nested"),
    [(40, 30_000, 200, False), (1, 1000, 250_000, False), (1, 1000, 250_000, True)],
)
def test_memory_stays_flat(db, landing, format, columns, rows, length, nested):
    """Each file is one group that holds about 240 MB."""
    values = pa.array([f"{n:0{length}}" for n in range(10)])
    if nested:
        values = pa.StructArray.from_arrays([values], ["s"])
    column = pa.chunked_array([values] * (rows // 10))
    table = pa.table({f"c{i}": column for i in range(columns)})
    path = landing / f"t.{format}"
    if format == "parquet":
        pq.write_table(table, path, use_dictionary=False, data_page_size=2**17, write_batch_size=1)
    else:
        orc.write_table(table, path, compression="lz4", stripe_size=2**30)

    before = memory(db, "VmHWM")
    definition = ", ".join(f"{name} {'jsonb' if nested else 'text'}" for name in table.column_names)
    counts = " + ".join(f"count({name})" for name in table.column_names)
    sql = f"SELECT {counts} FROM autoloader.read_files(%s) AS t({definition})"
    assert db.value(sql, path) == rows * columns
    assert memory(db, "VmHWM") - before < 64 * MEGABYTE


def test_wide_file_of_large_pages(db, landing, format):
    generator = random.Random(1)
    numbers = [None if n % 7 == 0 else generator.getrandbits(63) for n in range(50_000)]
    table = pa.table(dict.fromkeys((f"c{i}" for i in range(260)), pa.array(numbers)))
    path = landing / f"t.{format}"
    if format == "parquet":
        pq.write_table(
            table, path, use_dictionary=False, data_page_version="2.0", max_rows_per_page=45_000
        )
    else:
        orc.write_table(table, path, compression="lz4", stripe_size=2**30)
    definition = ", ".join(f"{name} bigint" for name in table.column_names)
    sums = ", ".join(f"sum({name})" for name in table.column_names)
    (row,) = db.rows(f"SELECT {sums} FROM autoloader.read_files(%s) AS t({definition})", path)
    assert set(row) == {sum(filter(None, numbers))}


@pytest.mark.no_memory_checker
def test_the_session_does_not_keep_a_wide_files_buffers(db, landing, format):
    numbers = pa.py_buffer(random.Random(1).randbytes(8 * 20_000))
    column = pa.Array.from_buffers(pa.int64(), 20_000, [None, numbers])
    table = pa.table({f"c{i}": column for i in range(300)})
    (pq if format == "parquet" else orc).write_table(table, landing / f"t.{format}")
    before = memory(db, "RssAnon")
    assert db.copy_into("t", landing).rows_loaded == len(column)
    assert memory(db, "RssAnon") - before < 24 * MEGABYTE

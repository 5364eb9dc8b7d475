"""What a backend holds during a load, and after one that is cancelled."""

import contextlib
import itertools
import os
import re
import time
from collections import Counter
from pathlib import Path

import psycopg
import pytest
from harness.samples import WRITERS

COLUMNS = "id bigint, price numeric, name text"
MEGABYTE = 1 << 20
POINTS = 12


def sample(extension, count):
    rows = [{"id": i, "price": i / 4, "name": f"name number {i}"} for i in range(count)]
    return WRITERS[extension](rows)


def process(db):
    return Path(f"/proc/{db.connection.info.backend_pid}")


def memory(db, measure):
    return 1024 * int(re.search(rf"{measure}:\s*(\d+)", (process(db) / "status").read_text())[1])


def held(db):
    """Descriptors other than the server's own files, mapped rings, threads and memory contexts."""
    found = Counter()
    for descriptor in (process(db) / "fd").iterdir():
        target = os.readlink(descriptor)
        if not target.startswith(str(db.server.data)) or "pgsql_tmp" in target:
            found[re.sub(r"\[\d+\]", "", target)] += 1
    found["ring mappings"] = (process(db) / "maps").read_text().count("io_uring")
    found["threads"] = len(list((process(db) / "task").iterdir()))
    found.update(
        db.column("SELECT name FROM pg_backend_memory_contexts WHERE name ILIKE '%autoloader%'")
    )
    return found


def attempt(db, statement, milliseconds):
    """Runs it under a timeout and undoes it.  True if it was cancelled."""
    try:
        db.execute(f"BEGIN; SET LOCAL statement_timeout = {milliseconds}; {statement}")
        return False
    except psycopg.errors.QueryCanceled:
        return True
    finally:
        # A timeout that comes as one statement ends falls on the next.
        while db.connection.info.transaction_status != psycopg.pq.TransactionStatus.IDLE:
            with contextlib.suppress(psycopg.errors.QueryCanceled):
                db.execute("ROLLBACK")


def check_cancels(db, statement):
    """Cancels at points all through the statement, twice; the second round must add nothing."""
    attempt(db, statement, 0)
    start = time.monotonic()
    attempt(db, statement, 0)
    step = (time.monotonic() - start) * 1000 / POINTS
    before = held(db)

    def cancel_everywhere():
        cancels = [attempt(db, statement, 1 + round(point * step)) for point in range(POINTS)]
        assert any(cancels)
        attempt(db, statement, 0)
        assert not held(db) - before
        return memory(db, "VmData")

    first = cancel_everywhere()
    assert cancel_everywhere() - first < 4 * MEGABYTE


@pytest.mark.no_memory_checker
@pytest.mark.parametrize("extension", WRITERS)
def test_cancelled_load(db, landing, extension):
    content = sample(extension, 10_000)
    for number in range(3):
        (landing / f"{number}.{extension}").write_bytes(content)
    check_cancels(db, f"SELECT autoloader.copy_into('t', '{landing}')")
    assert db.copy_into("t", landing).rows_loaded == 30_000


@pytest.mark.no_memory_checker
def test_cancelled_load_from_a_bucket(db, s3):
    s3.attach(db)
    s3.put_many({f"{number}.csv": sample("csv", 500) for number in range(8)})
    check_cancels(db, f"SELECT autoloader.copy_into('t', '{s3.url}')")


STATEMENTS = {
    "copy_into": "SELECT autoloader.copy_into('t', '{path}')",
    "upsert": """SELECT autoloader.copy_into('keyed', '{path}', NULL, '{{"mergeKeys": "id"}}')""",
    "duplicates": "SELECT autoloader.copy_into('keyed', '{path}')",
    "query": "SELECT autoloader.copy_into('t', '{path}', query => 'SELECT -id AS id FROM source')",
    "read_files": f"SELECT max(name) FROM autoloader.read_files('{{path}}') AS t({COLUMNS})",
    "function scan": f"SELECT max(name) FROM ROWS FROM (autoloader.read_files('{{path}}') "
    f"AS ({COLUMNS})) WITH ORDINALITY",
    "foreign table": "SELECT max(name) FROM f",
    "infer_schema": "SELECT autoloader.infer_schema('{path}')",
}


@pytest.mark.no_memory_checker
@pytest.mark.parametrize("interface", STATEMENTS)
def test_cancelled_among_small_files(db, landing, interface):
    for number in range(200):
        ids = range(number * 40, number * 40 + 50)
        (landing / f"{number}.csv").write_text("id,name\n" + "".join(f"{id},n\n" for id in ids))
    db.execute(
        f"CREATE TABLE t ({COLUMNS}); CREATE TABLE keyed ({COLUMNS}, PRIMARY KEY (id));"
        f"CREATE SERVER s FOREIGN DATA WRAPPER autoloader OPTIONS (url '{landing}');"
        f"CREATE FOREIGN TABLE f ({COLUMNS}) SERVER s; SET max_parallel_workers_per_gather = 0"
    )
    check_cancels(db, STATEMENTS[interface].format(path=landing))


@pytest.mark.no_memory_checker
@pytest.mark.parametrize("extension", WRITERS)
def test_memory_does_not_grow_with_the_files(db, landing, extension):
    content = sample(extension, 20_000)
    names = (landing / f"{number}.{extension}" for number in itertools.count())
    db.execute(f"CREATE TABLE t ({COLUMNS})")

    def peak_after(files):
        for name in itertools.islice(names, files):
            name.write_bytes(content)
        assert db.copy_into("t", landing).rows_loaded == files * 20_000
        return memory(db, "VmPeak")

    small = peak_after(4)
    assert peak_after(40) - small < 8 * MEGABYTE


@pytest.mark.no_memory_checker
@pytest.mark.parametrize(
    "statement", [STATEMENTS[name] for name in ["copy_into", "query", "read_files"]]
)
def test_memory_does_not_grow_with_a_file(db, landing, statement):
    header, rows = sample("csv", 50_000).split(b"\n", 1)
    db.execute(f"CREATE TABLE t ({COLUMNS}, _rescued_data jsonb)")

    def peak_after(copies):
        file = landing / f"{copies}.csv"
        file.write_bytes(header + b"\n" + (rows + b"1,n/a,x\n") * copies)
        db.execute(statement.format(path=file))
        return memory(db, "VmPeak")

    small = peak_after(4)
    assert peak_after(40) - small < 8 * MEGABYTE

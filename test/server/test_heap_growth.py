"""Pages that are added ahead of the rows lose none, and waste little."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.server import Server

ROWS = 60_000
TABLE = "CREATE TABLE t (id int, body text) WITH (autovacuum_enabled = false)"
TOTALS = "SELECT count(*), sum(id) FROM t"


@pytest.fixture
def file(landing):
    path = landing / "a.csv"
    path.write_text("id,body\n" + "".join(f"{n},{'x' * 200}\n" for n in range(ROWS)))
    return path


def totals(loads):
    return [(loads * ROWS, loads * sum(range(ROWS)))]


def pages(db, table="t"):
    return db.value("SELECT pg_relation_size(%s) / 8192", table)


def test_the_table_is_about_as_large_as_copy_makes_it(db, file):
    db.execute(f"{TABLE}; CREATE TABLE theirs (LIKE t)")
    for _ in range(3):
        db.copy_into("t", file, force=True)
        db.execute(f"COPY theirs FROM '{file}' (FORMAT csv, HEADER)")
        assert pages(db) <= pages(db, "theirs") + 128
    assert db.rows(TOTALS) == totals(3)


def test_space_that_vacuum_frees_is_used_again(db, file):
    db.execute(TABLE)
    db.copy_into("t", file)
    size = pages(db)
    for _ in range(3):
        db.execute("DELETE FROM t")
        db.execute("VACUUM (TRUNCATE false) t")
        db.copy_into("t", file, force=True)
    assert pages(db) == size


@pytest.mark.parametrize("buffers", ["256kB", "8MB"])
def test_rival_writers_with_few_buffers_and_then_a_crash(file, buffers):
    def write(by_copy):
        with server.connect() as session:
            for _ in range(3):
                if by_copy:
                    session.execute(f"COPY t FROM '{file}' (FORMAT csv, HEADER)")
                else:
                    session.copy_into("t", file, force=True)

    settings = {"shared_buffers": buffers, "max_connections": 10}
    with Server(settings, initdb=["--encoding=UTF8", "--data-checksums"]) as server:
        with server.connect() as db, ThreadPoolExecutor() as threads:
            db.execute(f"CREATE EXTENSION pg_autoloader; {TABLE}")
            list(threads.map(write, [False, True]))
        server.stop(immediate=True)
        server.start()
        write(by_copy=False)
        with server.connect() as db:
            assert db.rows(TOTALS) == totals(9)

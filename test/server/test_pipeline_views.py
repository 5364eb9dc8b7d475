"""Materialized views equal their queries, and cost what the new rows do."""

import random

import psycopg
import pytest
from harness.pipelines import BRONZE, MEDALLION, deploy, land_json, table
from harness.streams import csv_of, land, run

TYPED = BRONZE.replace("')", "', schema => 'g STRING, n INT, x DECIMAL(8,2), at TIMESTAMPTZ')")
INCREMENTAL = [
    "SELECT g, n + 1 AS m FROM bronze b WHERE b.x > 20 OR g LIKE '%a'",
    "SELECT g, sum(n), count(*), count(n) AS some, avg(n), min(x), max(at) FROM bronze GROUP BY g",
    "SELECT n % 2 AS odd, upper(g), round(avg(x), 1), sum(x) / count(*) AS mean FROM bronze "
    "WHERE x > 5 GROUP BY 1, 2 ORDER BY 1",
    "SELECT date_trunc('day', at), avg(n) FILTER (WHERE g = 'a'), max(g) FROM bronze GROUP BY 1",
    "SELECT count(*), avg(n::real), min(g) FROM bronze WHERE n > 7",
    "SELECT g FROM bronze GROUP BY g",
    "SELECT sum(n) FROM bronze GROUP BY g",
    "SELECT n, count(*) FROM bronze GROUP BY n HAVING count(*) % 2 = 0",
]
OTHERS = [
    "SELECT g, count(DISTINCT n) FROM bronze GROUP BY g",
    "SELECT DISTINCT g FROM bronze",
    "WITH v1 AS (SELECT g, sum FROM v1) SELECT a.g, sum FROM v1 a JOIN bronze USING (g)",
    "SELECT x FROM bronze ORDER BY x LIMIT 3",
]


def record(rng):
    return {
        "g": rng.choice(["a", "b", None]),
        "n": rng.choice([None, *range(10)]),
        "x": rng.randrange(5000) / 100,
        "at": f"2026-01-0{rng.randint(1, 3)}T{rng.randint(10, 20)}:00:00Z",
    }


def views(queries):
    return "".join(f"CREATE MATERIALIZED VIEW v{n} AS {query};" for n, query in enumerate(queries))


def test_views_equal_their_queries(writer_db, landing):
    db = writer_db
    rng = random.Random(1)
    deploy(db, TYPED + views(INCREMENTAL + OTHERS), landing)
    by_hand = {
        4: "DELETE FROM bronze WHERE n = 3",
        6: "INSERT INTO bronze (g, n) VALUES ('by hand', 1)",
        8: "UPDATE bronze SET x = 0 WHERE g = 'a'",
        10: "TRUNCATE bronze",
    }
    for number in range(12):
        run(db, "p")
        for view, query in enumerate(INCREMENTAL + OTHERS):
            assert table(db, f"v{view}") == db.rows(f"SELECT * FROM ({query}) t ORDER BY t"), query
        land_json(landing / f"{number}.json", *(record(rng) for _ in range(rng.randint(1, 9))))
        db.execute(by_hand.get(number, "SELECT"))


def rows_read(db, name):
    db.execute("SELECT pg_stat_force_next_flush()")
    return db.value(
        "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables WHERE relname = %s", name
    )


def test_an_update_reads_little_more_than_the_new_rows(writer_db, landing):
    db = writer_db
    land(landing / "a.csv", "g,n,x\n" + "a,1,1\n" * 100_000)
    silver = "CREATE STREAMING TABLE silver AS SELECT * FROM STREAM bronze;"
    deploy(db, TYPED + silver + views(INCREMENTAL).replace("bronze", "silver"), landing)
    run(db, "p")
    before = rows_read(db, "bronze"), rows_read(db, "silver")
    land(landing / "b.csv", "g,n,x\nb,1,1\n")
    run(db, "p")
    assert rows_read(db, "bronze") - before[0] < 25_000
    assert rows_read(db, "silver") - before[1] < 15_000 * len(INCREMENTAL)
    assert table(db, "v5") == [("a",), ("b",)]


def test_others_are_computed_only_when_an_input_changed(db, landing):
    db.execute(
        "CREATE TABLE names (id bigint, name text) PARTITION BY LIST (id);"
        "CREATE TABLE names_1 PARTITION OF names FOR VALUES IN (1);"
        "CREATE VIEW named AS TABLE names"
    )
    land(landing / "a.csv", csv_of(1))
    deploy(db, BRONZE + views(["SELECT id, name FROM bronze LEFT JOIN named USING (id)"]), landing)
    run(db, "p")
    versions = db.column("SELECT xmin::text FROM v0")
    run(db, "p")
    assert db.column("SELECT xmin::text FROM v0") == versions

    for statement, name in [
        ("INSERT INTO names VALUES (1, 'one')", "one"),
        ("UPDATE names_1 SET name = 'uno'", "uno"),
        ("ALTER TABLE names DETACH PARTITION names_1", None),
    ]:
        db.execute(statement)
        run(db, "p")
        assert table(db, "v0") == [(1, name)]


def test_upserts_and_unwatchable_inputs_are_followed(db, landing):
    land(landing / "a.csv", "id,n\n1,1\n")
    db.copy_into("t", landing, mergeKeys="id")
    db.execute("CREATE MATERIALIZED VIEW m AS SELECT n FROM t")
    deploy(db, views(["SELECT sum(n) FROM t", "TABLE m"]), landing)
    run(db, "p")
    land(landing / "b.csv", "id,n\n1,5\n")
    db.copy_into("t", landing, mergeKeys="id")
    db.execute("REFRESH MATERIALIZED VIEW m")
    run(db, "p")
    assert table(db, "v0") == table(db, "v1") == [(5,)]


def test_an_open_reader_holds_up_no_update(db, landing):
    land(landing / "a.csv", csv_of(1))
    deploy(db, MEDALLION + views(["SELECT DISTINCT id FROM silver"]), landing)
    run(db, "p")
    db.execute("SET lock_timeout = '5s'")
    with db.another() as reader:
        reader.execute("BEGIN; TABLE gold; TABLE v0; TABLE silver")
        land(landing / "b.csv", csv_of(2))
        run(db, "p")
        db.execute("DELETE FROM silver WHERE id = 1")
        run(db, "p")
        assert table(reader, "gold") == [(0, 1)]
        assert table(reader, "v0") == [(2,)]


def test_expectations_on_a_view_count_its_present_rows(db, landing):
    view = """CREATE MATERIALIZED VIEW v (CONSTRAINT few EXPECT (count < 2) ON VIOLATION DROP ROW)
        AS SELECT id, count(*) FROM bronze GROUP BY id"""
    deploy(db, BRONZE + view, landing)
    for name, keys in [("a", (1, 1, 2)), ("b", (1, 3))]:
        land(landing / f"{name}.csv", csv_of(*keys))
        run(db, "p")
    assert table(db, "v") == [(2, 1), (3, 1)]
    assert db.rows("SELECT rows_passed, rows_failed FROM autoloader.expectations") == [(2, 1)]
    assert db.column("SELECT fields FROM autoloader.bad_records") == [{"id": 1, "count": 3}]


def test_a_view_takes_over_no_table(db, landing):
    db.execute("CREATE TABLE v0 AS SELECT 1 AS mine")
    with pytest.raises(psycopg.errors.DuplicateTable):
        deploy(db, views(["SELECT 2 AS mine"]), landing)

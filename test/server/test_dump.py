"""Definitions and history through pg_dump, pg_upgrade and logical replication."""

import pytest
from harness.pipelines import BRONZE, deploy, refresh, table
from harness.server import Server
from harness.streams import (
    create_stream,
    csv_of,
    expect,
    expect_ids,
    land,
    run,
    stream,
    wait_for_listing,
)


def declare(db, landing):
    land(landing / "a.csv", csv_of(1))
    db.execute("CREATE ROLE etl LOGIN SUPERUSER; CREATE SCHEMA s; SET ROLE etl")
    create_stream(db, "s.t", landing, name="t")
    create_stream(db, "waiting", landing / "*.json", "1 hour")
    db.execute("RESET ROLE; SELECT autoloader.pause('waiting')")
    expect_ids(db, [1], "s.t")


def check_goes_on(db, landing):
    land(landing / "b.csv", csv_of(2))
    expect_ids(db, [1, 2], "s.t")
    wait_for_listing(db, "t")
    row = stream(db, "t")
    assert (row.health, row.owner, row.rows_loaded) == ("ok", "etl", 2)
    assert db.value("SELECT count(DISTINCT _load_id) FROM s.t") == 2
    assert stream(db, "waiting")[3:5] == ("paused", "ok")
    create_stream(db, "another", landing, "manual")


@pytest.mark.parametrize("jobs", ["1", "4"])
def test_restored_streams_are_paused_and_reload_nothing(db, landing, jobs):
    server = db.server
    declare(db, landing)
    server.run("pg_dump", "-Fd", "-j", jobs, "-f", landing / "_dump", db.dbname)
    db.execute("CREATE DATABASE restored TEMPLATE template0")
    try:
        server.run("pg_restore", "-e", "-j", jobs, "-d", "restored", landing / "_dump")
        with server.connect("restored") as copy:
            row = stream(copy, "t")
            assert (row.state, row.target, "restored" in row.health) == ("paused", "s.t", True)
            create_stream(copy, "s.t", landing, name="t")
            assert stream(copy, "t").state == "paused"
            copy.execute("SELECT autoloader.resume('t')")
            check_goes_on(copy, landing)
    finally:
        db.execute("DROP DATABASE restored WITH (FORCE)")


@pytest.mark.no_memory_checker  # pg_upgrade starts the servers itself
def test_upgraded_streams_run_on(landing):
    preloaded = {"shared_preload_libraries": "pg_autoloader"}
    with Server(preloaded) as old, Server(preloaded) as new:
        with old.connect() as admin:
            admin.execute("CREATE DATABASE d")
        with old.connect("d") as db:
            db.execute("CREATE EXTENSION pg_autoloader")
            declare(db, landing)
        old.stop()
        new.stop()
        new.run(
            "pg_upgrade",
            "-N",
            "-b",
            old.programs,
            "-B",
            new.programs,
            "-d",
            old.data,
            "-D",
            new.data,
        )
        with new.start().connect("d") as db:
            check_goes_on(db, landing)


def test_pipelines_under_a_publication_of_all_tables(db, landing):
    db.execute("CREATE PUBLICATION everything FOR ALL TABLES")
    changes = "FROM STREAM bronze KEYS (id) SEQUENCE BY n"
    definition = f"""{BRONZE}
        CREATE STREAMING TABLE silver (CONSTRAINT c EXPECT (n > 0)) AS SELECT * FROM STREAM bronze;
        CREATE STREAMING TABLE latest; CREATE FLOW one AS AUTO CDC INTO latest {changes};
        CREATE STREAMING TABLE versions;
        CREATE FLOW two AS AUTO CDC INTO versions {changes} STORED AS SCD TYPE 2;
        CREATE MATERIALIZED VIEW totals AS SELECT id, sum(n) FROM silver GROUP BY 1;
        CREATE MATERIALIZED VIEW keys AS SELECT DISTINCT id FROM silver;"""
    deploy(db, definition, landing)
    for n in (1, 2):
        land(landing / f"{n}.csv", f"id,n\n7,{n}\n")
        run(db, "p")
    for _ in range(2):
        tables = [table(db, "latest", "id, n"), table(db, "totals"), table(db, "keys")]
        assert tables == [[(7, 2)], [(7, 3)], [(7,)]]
        assert table(db, "versions", "n, __end_at") == [(1, 2), (2, None)]
        refresh(db)
    db.execute("SELECT autoloader.drop('p')")


def test_a_logical_replica_is_paused_and_reloads_nothing(landing):
    settings = {"shared_preload_libraries": "pg_autoloader", "wal_level": "logical"}
    with Server(settings) as old, Server(settings) as new, old.connect() as db:
        copy = new.connect()
        for session in (db, copy):
            session.execute("CREATE EXTENSION pg_autoloader; CREATE TABLE t (id int)")
        land(landing / "a.csv", csv_of(1))
        create_stream(db, "t", landing)
        db.execute("CREATE PUBLICATION everything FOR ALL TABLES")
        copy.execute(
            f"CREATE SUBSCRIPTION s CONNECTION 'host={old.folder} user=postgres' "
            "PUBLICATION everything"
        )
        unready = "SELECT count(*) FROM pg_subscription_rel WHERE srsubstate NOT IN ('s', 'r')"
        expect(copy, lambda: copy.value(unready), 0, 120)
        create_stream(db, "t", landing / "*.json", name="later")
        land(landing / "b.csv", csv_of(2))
        expect_ids(copy, [1, 2])
        assert copy.column("SELECT state FROM autoloader.streams") == ["paused", "paused"]

        db.execute("SELECT autoloader.pause('t')")
        copy.execute("DROP SUBSCRIPTION s")
        for name, value in db.rows("SELECT sequencename, last_value FROM pg_sequences"):
            copy.execute("SELECT setval(%s, %s)", f"autoloader.{name}", value)
        copy.execute("SELECT autoloader.resume('t')")
        land(landing / "c.csv", csv_of(3))
        expect_ids(copy, [1, 2, 3])

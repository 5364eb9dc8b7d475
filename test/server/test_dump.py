"""Definitions and history through pg_dump and pg_upgrade."""

import pytest
from harness.server import Server
from harness.streams import create_stream, csv_of, expect_ids, land, stream, wait_for_listing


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

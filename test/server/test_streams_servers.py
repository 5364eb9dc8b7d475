"""Streams and the life of a server: restarts, pools, databases and standbys."""

import contextlib
import os
import shutil
import signal
from pathlib import Path

import pytest
from harness.server import Server, wait_until
from harness.streams import (
    block_inserts,
    blocked,
    create_stream,
    csv_of,
    expect,
    expect_health,
    expect_ids,
    ids,
    land,
    run,
    states,
    stream,
    wait_for_listing,
    workers,
)

PRELOADED = {"shared_preload_libraries": "pg_autoloader"}


def new_database(server, name):
    with server.connect() as admin:
        admin.execute(f"CREATE DATABASE {name}")
    db = server.connect(name)
    db.execute("CREATE EXTENSION pg_autoloader")
    return db


def test_killed_in_mid_file_then_resumes_by_itself(landing):
    with Server(PRELOADED) as server:
        with new_database(server, "d") as db:
            db.execute("CREATE TABLE t (id int)")
            block_inserts(db)
            land(landing / "a.csv", csv_of(1, 2))
            create_stream(db, "t", landing)
            assert db.notices == []
            wait_until(lambda: blocked(db))
            server.stop(immediate=True)
        with server.start().connect("d") as db:
            expect_ids(db, [1, 2])


def test_crashes_fail_only_the_file_whose_process_it_was(landing):
    """The other streams are in a slow load, and in making their table, at each crash."""
    victim = "SELECT pid FROM pg_stat_activity WHERE query ~ '^autoloader: poisoned: loading'"
    asleep = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    land(landing / "a.csv", csv_of(1))
    with Server(PRELOADED) as server:
        with new_database(server, "d") as db:
            db.execute("""
                CREATE TABLE gate AS SELECT 600 AS seconds;
                CREATE FUNCTION nap() RETURNS text RETURN pg_sleep((TABLE gate));
                CREATE TABLE poisoned (id int CHECK (nap() = ''));
                CREATE TABLE slow (id int CHECK (nap() = ''));
                CREATE FUNCTION delay() RETURNS event_trigger LANGUAGE plpgsql AS
                    $$ BEGIN PERFORM public.nap(); END $$;
                CREATE EVENT TRIGGER delay ON ddl_command_end EXECUTE FUNCTION delay()""")
            for table in ("poisoned", "slow", "unmade"):
                create_stream(db, table, landing)
        for crash in range(1, 6):
            with server.connect("d") as db:
                expect(db, lambda: db.value(asleep), 3)
                if crash == 5:
                    db.execute("UPDATE gate SET seconds = 0")
                os.kill(db.value(victim), signal.SIGKILL)
            wait_until(lambda n=crash: server.log.read_text().count("reinitializing") == n)
            server.wait_until_ready()
        with server.connect("d") as db:
            expect(db, lambda: states(db, "poisoned"), {"a.csv": "FAILED"})
            expect_ids(db, [1], "slow")
            expect_ids(db, [1], "unmade")
        assert list((server.data / "pg_stat_tmp").iterdir()) == []


def test_without_preloading_a_restart_shows_in_health(landing):
    with Server() as server:
        with new_database(server, "d") as db:
            create_stream(db, "t", landing)
        server.stop()
        land(landing / "a.csv", csv_of(1))
        with server.start().connect("d") as db:
            assert "no worker runs it" in stream(db, "t").health
            db.execute("SELECT autoloader.pause('t')")
            assert workers(db, "launcher") == []
            db.execute("SELECT autoloader.resume('t')")
            expect_ids(db, [1])
            db.execute("SELECT autoloader.drop('t')")
            expect(db, lambda: workers(db) + workers(db, "launcher"), [])


def test_no_room_for_a_process(landing):
    with Server({"max_worker_processes": 0}) as server, new_database(server, "d") as db:
        for n in range(3):
            land(landing / f"{n}.csv", csv_of(n))
        create_stream(db, "t", landing, workers=2, maxFilesPerTrigger=1)
        assert "no worker process is free" in db.notices[0]
        expect_health(db, "t", "max_worker_processes")
        run(db, "t")
        assert ids(db) == [0, 1, 2]


@pytest.mark.parametrize("limit", [{"autoloader.max_workers": 1}, {"max_worker_processes": 3}])
def test_one_worker_serves_all_databases_in_turn(landing, limit):
    with Server(PRELOADED | limit) as server, contextlib.ExitStack() as sessions:
        busy, *others = [sessions.enter_context(new_database(server, f"d{n}")) for n in range(3)]
        busy.execute("CREATE TABLE t (id int CHECK (pg_sleep(0.3) IS NOT NULL))")
        for n in range(1000):
            (landing / f"{n}.busy").write_text(csv_of(n))
        create_stream(busy, "t", landing / "*.busy", maxFilesPerTrigger=1, workers=4, format="csv")
        wait_until(lambda: ids(busy))
        land(landing / "a.csv", csv_of(1))
        for db in others:
            create_stream(db, "t", landing / "*.csv")
        for db in others:
            expect_ids(db, [1])
            assert len(workers(db)) <= 1
        assert stream(busy, "t").files_outstanding > 0


def test_databases_can_be_copied_and_dropped(landing):
    with Server(PRELOADED) as server, server.connect() as admin:
        land(landing / "a.csv", csv_of(1))
        with new_database(server, "d") as db:
            create_stream(db, "t", landing)
            expect_ids(db, [1])
        admin.execute("CREATE DATABASE twin TEMPLATE d")
        with server.connect("twin") as twin:
            assert stream(twin, "t").state == "paused"
        with server.connect("d") as db:
            db.execute("ALTER TABLE t ADD CHECK (id = 1 OR pg_sleep(60) IS NOT NULL)")
            land(landing / "b.csv", csv_of(2))
            wait_until(
                lambda: db.rows("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
            )
        admin.execute("DROP DATABASE d")
        (launcher,) = workers(admin, "launcher")
        expect(admin, lambda: inotify_instances(launcher), 0)
        assert server.crashes() == []


def inotify_instances(pid):
    with contextlib.suppress(FileNotFoundError):
        return sum("inotify" in str(fd.readlink()) for fd in Path(f"/proc/{pid}/fd").iterdir())


def test_idle_streams_write_no_wal(landing):
    with Server(PRELOADED | {"autovacuum": "off"}) as server, new_database(server, "d") as db:
        land(landing / "a.csv", csv_of(1))
        land(landing / "failed.parquet", "PAR1 but no more", mtime=1000)
        db.execute("CREATE TABLE t (id int)")
        polling = {"useNotifications": False, "backfillInterval": "20 ms"}
        create_stream(db, "t", landing, maxFileAge="1 day", cleanSource="DELETE", **polling)
        create_stream(db, "waiting", landing / "*.json", "20 ms")
        expect_health(db, "t", "FAILED")

        def wal_of_some_listings():
            start = db.value("SELECT pg_current_wal_insert_lsn()")
            for _ in range(5):
                last = stream(db, "t").last_listed_at
                wait_until(lambda last=last: stream(db, "t").last_listed_at != last)
            return db.value("SELECT pg_current_wal_insert_lsn() - %s::pg_lsn", start)

        # The server itself writes a record now and then.
        assert min(wal_of_some_listings() for _ in range(3)) == 0


def test_standby_and_promotion(landing):
    delete = {"cleanSource": "DELETE", "cleanSource.retentionDuration": "0 seconds"}
    settings = PRELOADED | {"synchronous_standby_names": "*", "synchronous_commit": "local"}
    with Server(settings) as primary, Server() as standby, new_database(primary, "d") as db:
        standby.stop()
        shutil.rmtree(standby.data)
        land(landing / "a.csv", csv_of(1), mtime=1000)
        create_stream(db, "t", landing, **delete)
        expect_ids(db, [1])
        expect_health(db, "t", "waiting for a synchronous standby")
        assert (landing / "a.csv").exists()

        primary.run("pg_basebackup", "-RNcfast", "-D", standby.data)
        standby.configure(
            {"unix_socket_directories": standby.folder, "synchronous_standby_names": ""}
        )
        with standby.start().connect("d") as replica:
            expect(db, (landing / "a.csv").exists, False)
            expect_ids(replica, [1])
            row = stream(replica, "t")
            assert (row.state, row.health, workers(replica, "launcher")) == ("standby", "ok", [])

            primary.stop(immediate=True)
            land(landing / "b.csv", csv_of(2))
            replica.execute("SELECT pg_promote()")
            expect_ids(replica, [1, 2])
            wait_for_listing(replica, "t")

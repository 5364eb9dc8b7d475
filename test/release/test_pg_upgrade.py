"""pg_upgrade from the oldest PostgreSQL that is supported to the newest."""

from pathlib import Path

from harness.server import Server, script, wait_until
from harness.streams import create_stream, csv_of, expect_ids, land, states, wait_for_listing

OLDEST, NEWEST = "15", "18"


def server_of(major):
    programs = script("stage.sh", PG_CONFIG=script("packages.sh", "postgresql", major))
    settings = {"shared_preload_libraries": "pg_autoloader"}
    return Server(settings, ["--encoding=UTF8", "--data-checksums"], Path(programs))


def test_live_streams_reload_nothing(landing):
    with server_of(OLDEST) as old, server_of(NEWEST) as new:
        new.stop()
        with old.connect() as db:
            db.execute("CREATE EXTENSION pg_autoloader; CREATE ROLE etl LOGIN SUPERUSER")
            land(landing / "once" / "a.csv", csv_of(1))
            db.copy_into("copied", landing / "once")
            land(landing / "live" / "log.csv", csv_of(0))
            with db.another("etl") as etl:
                create_stream(etl, "t", landing / "live")
            expect_ids(db, [0])
            loads = db.rows("SELECT * FROM t")
            # 15.20 gives every column an option that 18.6, the earlier release, refuses.
            db.execute("UPDATE pg_attribute SET attoptions = NULL WHERE attrelid >= 16384")
            for id in range(1, 300):
                land(landing / "live" / f"{id}.csv", csv_of(id))
                if id == 100:
                    wait_until(lambda: db.value("SELECT count(*) > 1 FROM t"))
        old.stop()
        with (landing / "live" / "log.csv").open("a") as log:
            log.write("300\n")

        new.run("pg_upgrade", "-N", "-b", old.programs, "-d", old.data, "-D", new.data)

        with new.start().connect() as db:
            assert db.value("SHOW server_version").startswith(NEWEST)
            land(landing / "live" / "new.csv", csv_of(301))
            expect_ids(db, range(302))
            wait_for_listing(db, "t")
            expect_ids(db, range(302))
            assert db.rows("SELECT * FROM t WHERE id = 0") == loads
            # pg_upgrade starts both servers for its own work, during which nothing may load.
            assert db.value(
                "SELECT loaded_at > pg_postmaster_start_time() "
                "FROM t JOIN autoloader.loads ON load_id = _load_id WHERE id = 300"
            )
            assert set(states(db).values()) == {"INGESTED"}
            assert db.rows("SELECT owner::text, health FROM autoloader.streams") == [("etl", "ok")]
            assert db.copy_into("copied", landing / "once")[:2] == (0, 1)

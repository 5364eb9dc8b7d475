"""pg_upgrade from the oldest PostgreSQL that is supported to the newest."""

from pathlib import Path

from harness.pipelines import MEDALLION, deploy, table
from harness.server import Server, script, wait_until
from harness.streams import (
    create_stream,
    csv_of,
    expect,
    expect_ids,
    ids,
    land,
    states,
    wait_for_listing,
)

OLDEST, NEWEST = "15", "18"

PIPELINE = f"""{MEDALLION} CREATE STREAMING TABLE latest;
    APPLY CHANGES INTO latest FROM (SELECT id % 2 AS odd, id FROM STREAM silver)
    KEYS (odd) SEQUENCE BY id STORED AS SCD TYPE 2"""


def server_of(major):
    programs = script("stage.sh", PG_CONFIG=script("packages.sh", "postgresql", major))
    settings = {"shared_preload_libraries": "pg_autoloader"}
    return Server(settings, ["--encoding=UTF8", "--data-checksums"], Path(programs))


def check_pipeline(db):
    """The view must also learn again of changes by hand, as no dump has its triggers."""
    expect_ids(db, range(302), "latest")
    assert db.column("SELECT id FROM latest WHERE __end_at IS NULL ORDER BY id") == [300, 301]
    expect(db, lambda: table(db, "gold"), [(0, 151), (1, 151)])
    db.execute("DELETE FROM silver WHERE id < 100")
    expect(db, lambda: table(db, "gold"), [(0, 101), (1, 101)])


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
                deploy(etl, PIPELINE, landing / "live", "continuous")
            expect_ids(db, [0])
            expect(db, lambda: (table(db, "gold"), ids(db, "latest")), ([(0, 1)], [0]))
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
            check_pipeline(db)
            states_of_all = "SELECT DISTINCT owner::text, health FROM autoloader.streams"
            assert db.rows(states_of_all) == [("etl", "ok")]
            assert db.copy_into("copied", landing / "once")[:2] == (0, 1)

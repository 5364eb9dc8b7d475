"""Declaring, running and watching streams."""

import json
import re
from pathlib import Path

import psycopg
import pytest
from harness.server import wait_until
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


def test_waits_for_a_first_file_then_follows(db, landing):
    assert create_stream(db, "t", landing) == "t"
    assert "will not resume by itself" in db.notices[0]
    wait_for_listing(db, "t")
    assert (stream(db, "t").target, stream(db, "t").health, ids(db)) == ("t", "ok", None)

    land(landing / "a.csv", csv_of(1, 2))
    expect_ids(db, [1, 2])
    land(landing / "b.csv", "id,extra\n3,x\n")
    expect_ids(db, [1, 2, 3])
    row = stream(db, "t")
    assert (row.state, row.health, row.rows_loaded, row.files_outstanding) == (
        "running",
        "ok",
        3,
        0,
    )
    assert "extra" in db.types("t")
    assert db.column("SELECT DISTINCT stream_name FROM autoloader.loads") == ["t"]


def test_half_a_header_makes_no_table(db, landing):
    with (landing / "a.csv").open("w", buffering=1) as file:
        print("id,na", end="", file=file, flush=True)
        create_stream(db, "t", landing, settleTime="1 hour")
        wait_for_listing(db, "t")
        file.write("me\n1,x\n")
    expect_ids(db, [1])
    assert list(db.types("t"))[:3] == ["id", "name", "_load_id"]


def test_manual_run_commits_a_batch_at_a_time(writer_db, landing):
    db = writer_db
    for n in range(7):
        land(landing / f"{9 - n}.csv", csv_of(n), mtime=1000 + n)
    create_stream(db, "t", landing, "manual", maxFilesPerTrigger=3)
    assert (stream(db, "t").state, ids(db)) == ("manual", None)
    run(db, "t")
    run(db, "t")
    batches = "SELECT array_agg(id ORDER BY id) FROM t GROUP BY xmin::text ORDER BY 1"
    assert db.column(batches) == [[0, 1, 2], [3, 4, 5], [6]]


def test_byte_cap_is_soft(db, landing):
    for n in range(4):
        land(landing / f"{n}.csv", csv_of(n), mtime=1000)
    create_stream(db, "t", landing, "manual", maxBytesPerTrigger=8)
    run(db, "t")
    batches = "SELECT array_agg(id ORDER BY id) FROM t GROUP BY xmin::text ORDER BY 1"
    assert db.column(batches) == [[0, 1], [2, 3]]


def test_run_needs_to_commit(db, landing):
    land(landing / "a.csv", csv_of(1))
    create_stream(db, "t", landing, "manual")
    with pytest.raises(psycopg.errors.ActiveSqlTransaction), db.connection.transaction():
        run(db, "t")
    db.execute("SET default_transaction_isolation = serializable")
    db.execute("DO $$ BEGIN FOR i IN 1..2 LOOP CALL autoloader.run('t'); END LOOP; END $$")
    assert ids(db) == [1]


def test_run_takes_a_last_record_once_it_has_settled(db, landing):
    land(landing / "a.csv", "id\n1\n2")
    create_stream(db, "t", landing, "manual", settleTime="300 ms")
    run(db, "t")
    assert ids(db) == [1, 2]
    create_stream(db, "t", landing, "manual", settleTime="1 hour")
    land(landing / "b.csv", "id\n3\n4")
    run(db, "t")
    assert ids(db) == [1, 2, 3]
    assert "ends in mid-line" in db.notices[-1]


def test_interval(db, landing):
    land(landing / "a.csv", csv_of(1))
    create_stream(db, "t", landing, "1 hour")
    create_stream(db, "u", landing, "100 ms")
    expect_ids(db, [1])
    land(landing / "b.csv", csv_of(2))
    expect_ids(db, [1, 2], "u")
    assert (ids(db), stream(db, "t").schedule) == ([1], "01:00:00")


@pytest.mark.parametrize("schedule", ["hourly", "0", "-1 min", "1000 years", ""])
def test_bad_schedule(db, landing, schedule):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="invalid schedule"):
        create_stream(db, "t", landing, schedule)


def test_declaring_again(db, landing):
    land(landing / "in/a.csv", csv_of(1))
    create_stream(db, "t", landing / "typo", "manual")
    assert "does not exist" in db.notices[0]
    create_stream(db, "t", landing / "in")
    expect_ids(db, [1])

    revision = db.value("SELECT revision FROM autoloader.pipeline")
    create_stream(db, "public.t", f"{landing}//in/")
    assert db.value("SELECT revision FROM autoloader.pipeline") == revision

    db.execute("SELECT autoloader.pause('t')")
    create_stream(db, "t", landing / "in", workers=2)
    assert (stream(db, "t").state, stream(db, "t").options) == ("paused", {"workers": "2"})
    with pytest.raises(psycopg.Error, match=r"(?s)another path.*\"name\".*relocate_files"):
        create_stream(db, "t", landing)


def test_pause_resume_drop(db, landing):
    land(landing / "a.csv", csv_of(1))
    create_stream(db, "t", landing)
    create_stream(db, "witness", landing)
    expect_ids(db, [1])
    db.execute("SELECT autoloader.pause('t')")
    land(landing / "b.csv", csv_of(2))
    expect_ids(db, [1, 2], "witness")
    assert (ids(db), stream(db, "t").state, stream(db, "t").health) == ([1], "paused", "ok")
    db.execute("SELECT autoloader.resume('t')")
    expect_ids(db, [1, 2])

    db.execute("SELECT autoloader.drop('t'), autoloader.drop('t', if_exists => true)")
    with pytest.raises(psycopg.errors.UndefinedObject):
        db.execute("SELECT autoloader.drop('t')")
    land(landing / "c.csv", csv_of(3))
    create_stream(db, "t", landing, name="again")
    expect_ids(db, [1, 2, 3])


def test_takes_effect_only_with_its_transaction(db, landing):
    land(landing / "a.csv", csv_of(1))
    with db.connection.transaction(force_rollback=True):
        create_stream(db, "never", landing)
    with db.connection.transaction():
        create_stream(db, "t", landing)
        db.execute("SELECT pg_sleep(0.2)")
    expect_ids(db, [1])
    assert ids(db, "never") is None


def test_time_zone_and_search_path_are_fixed(db, landing):
    db.execute(
        "CREATE SCHEMA s; CREATE TABLE s.t (at timestamptz, n int);"
        "CREATE FUNCTION s.twice(bigint) RETURNS bigint RETURN $1 * 2;"
        "SET search_path = s; SET timezone = 'Asia/Tokyo'"
    )
    query = "SELECT at, twice(n) AS n FROM source"
    create_stream(db, "t", landing, "manual", query=query)
    db.execute("RESET ALL")
    create_stream(db, "s.t", landing, "manual", "t", query)
    land(landing / "a.csv", "at,n\n2026-01-01 09:00:00,4\n")
    run(db, "t")
    assert db.rows("SELECT at::text, n FROM s.t") == [("2026-01-01 00:00:00+00", 8)]
    assert (db.value("SHOW timezone"), stream(db, "t").target) == ("UTC", "s.t")


@pytest.mark.parametrize("has_table", [True, False])
def test_include_existing_files(db, landing, has_table):
    land(landing / "old.csv", csv_of(1))
    if has_table:
        db.execute("CREATE TABLE t (id int)")
    create_stream(db, "t", landing, includeExistingFiles=False)
    land(landing / "new.csv", csv_of(2), mtime=1000)
    expect_ids(db, [2])
    assert states(db) == {"old.csv": "SKIPPED", "new.csv": "INGESTED"}


def test_failed_and_changed_files_show_and_can_be_mended(db, landing):
    db.execute("CREATE TABLE t (id int, _load_id bigint); LISTEN autoloader")
    events = []
    db.connection.add_notify_handler(lambda notify: events.append(json.loads(notify.payload)))
    land(landing / "bad.csv", "id,other\n1,x\n")
    land(landing / "good.csv", csv_of(2))
    create_stream(db, "t", landing)
    expect_health(db, "t", "1 file(s) FAILED")
    assert (ids(db), "other" in stream(db, "t").last_error) == ([2], True)
    expect(
        db,
        lambda: ids(db) and {(e["event"], e["stream"]) for e in events},
        {("loaded", "t"), ("failed", "t")},
    )

    db.execute("ALTER TABLE t ADD other text; SELECT autoloader.retry_files('t')")
    expect_ids(db, [1, 2])
    land(landing / "good.csv", csv_of(3))
    expect_health(db, "t", "1 file(s) CHANGED")
    db.execute("SELECT autoloader.reload_files('t', 'good.csv')")
    expect_ids(db, [1, 3])
    assert stream(db, "t").health == "ok"


def test_files_that_failed_elsewhere_show_too(db, landing):
    db.execute("CREATE TABLE t (id int)")
    land(landing / "bad.csv", "other\nx\n")
    db.copy_into("t", landing, ignoreCorruptFiles=True)
    for name in ("first", "second"):
        create_stream(db, "t", landing, name=name)
        expect_health(db, name, "1 file(s) FAILED")
        db.execute("SELECT autoloader.drop(%s)", name)


def test_unreadable_first_file_shows_and_stalls_no_other(db, landing):
    land(landing / "bad.parquet", "PAR1 but no more", mtime=1000)
    create_stream(db, "t", landing)
    expect_health(db, "t", "bad.parquet")
    land(landing / "good.csv", csv_of(1))
    expect_ids(db, [1])
    expect(db, lambda: states(db), {"bad.parquet": "FAILED", "good.csv": "INGESTED"})


@pytest.mark.no_memory_checker
def test_worker_memory_does_not_grow_with_the_files(db, landing):
    db.execute("CREATE TABLE t (id int)")
    create_stream(db, "t", landing, maxFilesPerTrigger=20)

    def memory_after(first, last):
        for n in range(first, last):
            (landing / f"{n}.csv").write_text(csv_of(n))
        expect_ids(db, range(last))
        return max(private_kilobytes(pid) for pid in workers(db))

    warm = memory_after(0, 2000)
    assert memory_after(2000, 10000) - warm < 3000


def private_kilobytes(pid):
    return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def test_allowing_overwrites_takes_up_changed_files(db, landing):
    land(landing / "a.csv", csv_of(1))
    create_stream(db, "t", landing)
    expect_ids(db, [1])
    land(landing / "a.csv", csv_of(2))
    expect_health(db, "t", "CHANGED")
    create_stream(db, "t", landing, allowOverwrites="replace")
    expect_ids(db, [2])


def test_passing_fault_is_retried(db, landing):
    db.execute(
        "CREATE TABLE t (id int) PARTITION BY LIST (id);"
        "CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2)"
    )
    land(landing / "a.csv", csv_of(1))
    land(landing / "b.csv", csv_of(2))
    create_stream(db, "t", landing)
    expect_health(db, "t", "no partition")
    row = stream(db, "t")
    assert (ids(db), row.files_outstanding, row.bytes_outstanding) == ([2], 1, 5)
    db.execute("CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1)")
    expect_ids(db, [1, 2])
    assert stream(db, "t").health == "ok"


def test_locked_table_stalls_no_other(db, landing):
    db.execute(f"CREATE TABLE t (id int); ALTER DATABASE {db.dbname} SET lock_timeout = 100")
    create_stream(db, "t", landing)
    create_stream(db, "u", landing)
    with db.another() as other, other.connection.transaction():
        other.execute("LOCK t")
        land(landing / "a.csv", csv_of(1))
        expect_ids(db, [1], "u")
        expect_health(db, "t", "lock timeout")
        assert states(db) == {"a.csv": "PENDING"}
    expect_ids(db, [1])


def test_vanished_folder_stalls_no_other_source(db, landing):
    land(landing / "x/a.csv", csv_of(1))
    land(landing / "y/a.csv", csv_of(2))
    create_stream(db, "t", landing / "x", name="x")
    create_stream(db, "t", landing / "y", name="y")
    expect_ids(db, [1, 2])
    (landing / "x").rename(landing / "away")
    expect_health(db, "x", "No such file")
    land(landing / "y/b.csv", csv_of(3))
    expect_ids(db, [1, 2, 3])
    land(landing / "away/b.csv", csv_of(4))
    (landing / "away").rename(landing / "x")
    expect_ids(db, [1, 2, 3, 4])
    expect_health(db, "x", "ok")


def test_relocation_takes_the_stream_along(db, landing):
    land(landing / "x/a.csv", csv_of(1))
    create_stream(db, "t", landing / "x/*.csv")
    expect_ids(db, [1])
    land(landing / "y/a.csv", csv_of(1))
    land(landing / "y/b.csv", csv_of(2))
    db.execute("SELECT autoloader.relocate_files('t', %s, %s)", landing / "x", landing / "y")
    expect_ids(db, [1, 2])
    assert stream(db, "t").path == f"{landing}/y/*.csv"


@pytest.mark.parametrize("manual", [False, True])
def test_workers_load_side_by_side(db, landing, manual):
    db.execute("CREATE TABLE t (id int)")
    block_inserts(db)
    for n in range(20):
        land(landing / f"{n}.csv", csv_of(n))
    create_stream(
        db, "t", landing, "manual" if manual else "continuous", workers=3, maxFilesPerTrigger=2
    )
    with db.another() as caller:
        if manual:
            caller.connection.pgconn.send_query(b"CALL autoloader.run('t')")
        expect(db, lambda: len(blocked(db)), 3)
        assert list(states(db).values()).count("PROCESSING") == 6
        assert db.value("SELECT count(*) FROM pg_stat_progress_copy") == 3
        assert (
            db.value(
                "SELECT count(*) FROM pg_stat_activity WHERE query ~ '^autoloader: t: loading 2'"
            )
            == 3 - manual
        )
        db.execute("SELECT pg_advisory_unlock(1)")
        if manual:
            assert caller.connection.pgconn.get_result().error_message == b""
            assert ids(db) == list(range(20))
    expect_ids(db, range(20))


def test_file_that_kills_its_worker_fails_alone(db, landing):
    db.execute(
        "CREATE FUNCTION survive(id int) RETURNS boolean "
        "RETURN CASE WHEN id = 2 THEN pg_terminate_backend(pg_backend_pid()) "
        "AND pg_sleep(9) IS NULL ELSE true END;"
        "CREATE TABLE t (id int CHECK (survive(id)))"
    )
    for n in (1, 2, 3):
        land(landing / f"{n}.csv", csv_of(n))
    create_stream(db, "t", landing, "manual")
    for _ in range(5):
        with db.another() as doomed, pytest.raises(psycopg.errors.AdminShutdown):
            run(doomed, "t")
        wait_until(
            lambda: not db.value("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'")
        )
    run(db, "t")
    assert states(db) == {"1.csv": "INGESTED", "2.csv": "FAILED", "3.csv": "INGESTED"}
    assert "died again and again, in 5 attempts" in stream(db, "t").last_error


def test_killed_worker_is_replaced(db, landing):
    db.execute("CREATE TABLE t (id int)")
    block_inserts(db)
    land(landing / "a.csv", csv_of(1))
    create_stream(db, "t", landing)
    db.execute("SELECT pg_terminate_backend(%s)", wait_until(lambda: blocked(db))[0])
    expect_health(db, "t", "terminating")
    db.execute("SELECT pg_advisory_unlock(1)")
    expect_ids(db, [1])
    expect_health(db, "t", "ok")
    assert db.value("SELECT attempts FROM autoloader.cloud_files_state('t')") == 2

    db.execute("SELECT pg_terminate_backend(%s)", workers(db, "launcher")[0])
    land(landing / "b.csv", csv_of(2))
    expect_ids(db, [1, 2])


def test_errors_and_cancels_are_not_crashes(db, landing):
    db.execute("CREATE TABLE t (id int)")
    land(landing / "a.csv", csv_of(1))
    create_stream(db, "t", landing, "manual", query="SELECT f(id) AS id FROM source")
    for _ in range(7):
        with pytest.raises(psycopg.errors.UndefinedFunction):
            run(db, "t")
    assert "f(bigint) does not exist" in stream(db, "t").health
    db.execute("CREATE FUNCTION f(bigint) RETURNS bigint RETURN $1")
    run(db, "t")
    assert (ids(db), stream(db, "t").health) == ([1], "ok")


def test_full_refresh(db, landing):
    land(landing / "a.csv", csv_of(1))
    land(landing / "b.csv", csv_of(2))
    create_stream(db, "t", landing, "manual")
    run(db, "t")
    db.execute("UPDATE t SET id = 0")
    (landing / "b.csv").unlink()
    with pytest.raises(psycopg.Error, match=r"would lose the rows of .*b\.csv"):
        db.execute("CALL autoloader.run('t', true)")
    db.execute("SELECT autoloader.forget_files('t', 'b.csv')")
    db.execute("CALL autoloader.run('t', full_refresh => true)")
    assert (ids(db), stream(db, "t").rows_loaded) == ([1], 1)


def test_follows_a_renamed_table_and_goes_with_a_dropped_one(db, landing):
    land(landing / "a.csv", csv_of(1))
    create_stream(db, "t", landing)
    expect_ids(db, [1])
    db.execute("ALTER TABLE t RENAME TO u")
    land(landing / "b.csv", csv_of(2))
    expect_ids(db, [1, 2], "u")
    assert stream(db, "t").target == "u"
    db.execute("DROP TABLE u")
    for table in ("pipeline", "flow", "flow_progress", "started", "claim", "file"):
        assert db.value(f"SELECT count(*) FROM autoloader.{table}") == 0


def test_drop_extension_sends_the_workers_away(db, landing):
    land(landing / "a.csv", csv_of(1))
    create_stream(db, "t", landing)
    expect_ids(db, [1])
    db.execute("DROP EXTENSION pg_autoloader CASCADE")
    land(landing / "b.csv", csv_of(2))
    expect(db, lambda: workers(db), [])
    assert ids(db) == [1]


@pytest.fixture
def etl(db, landing):
    """A session of an ordinary role that may load from the landing folder."""
    db.execute(
        "CREATE ROLE etl LOGIN; CREATE ROLE other LOGIN; GRANT CREATE ON SCHEMA public TO etl;"
        f"CREATE SERVER landing FOREIGN DATA WRAPPER autoloader OPTIONS (url '{landing}');"
        "GRANT USAGE ON FOREIGN SERVER landing TO etl"
    )
    with db.another("etl") as session:
        yield session


def test_runs_as_its_owner_whoever_calls(db, etl, landing):
    etl.execute(
        "CREATE TABLE one (n int PRIMARY KEY); INSERT INTO one VALUES (1);"
        "CREATE TABLE t (id int UNIQUE INITIALLY DEFERRED, who text DEFAULT current_user,"
        "parent int DEFAULT 1 REFERENCES one DEFERRABLE INITIALLY DEFERRED)"
    )
    land(landing / "a.csv", csv_of(1))
    create_stream(etl, "t", landing, "manual")
    run(db, "t")
    land(landing / "b.csv", csv_of(2))
    create_stream(db, "t", landing)
    expect_ids(db, [1, 2])
    assert db.column("SELECT DISTINCT who FROM t") == ["etl"]
    assert db.value("SELECT current_user") == "postgres"


def test_rights_are_checked_on_every_run(db, etl, landing):
    land(landing / "a.csv", csv_of(1))
    create_stream(etl, "t", landing)
    expect_ids(db, [1])
    db.execute("REVOKE USAGE ON FOREIGN SERVER landing FROM etl")
    land(landing / "b.csv", csv_of(2))
    expect_health(etl, "t", "permission denied")
    with db.another("other") as other:
        assert stream(other, "t") is None
        db.execute("GRANT SELECT ON t TO other")
        assert stream(other, "t")[4:6] == ("failing: its owner can see why", None)
        for call in ("SELECT autoloader.pause('t')", "CALL autoloader.run('t')"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege, match="must be owner"):
                other.execute(call)
    assert ids(db) == [1]
    db.execute("GRANT USAGE ON FOREIGN SERVER landing TO etl")
    expect_ids(db, [1, 2])


def test_owner_that_cannot_log_in_or_is_dropped(db, etl, landing):
    db.execute("CREATE TABLE t (id int); GRANT INSERT ON t TO etl; ALTER ROLE etl NOLOGIN")
    land(landing / "a.csv", csv_of(1))
    create_stream(etl, "t", landing)
    assert "cannot log in" in etl.notices[0]
    expect_health(db, "t", "not permitted to log in")
    db.execute("DROP OWNED BY etl; DROP ROLE etl")
    assert "owner was dropped" in stream(db, "t").health
    create_stream(db, "t", landing)
    expect_ids(db, [1])
    expect_health(db, "t", "ok")


def test_the_tables_owner_takes_over_a_dropped_roles_stream(db, landing):
    db.execute(
        "CREATE ROLE etl LOGIN IN ROLE pg_read_server_files; CREATE ROLE other LOGIN;"
        "CREATE ROLE boss LOGIN IN ROLE pg_read_server_files;"
        "CREATE TABLE t (id int); ALTER TABLE t OWNER TO boss; GRANT INSERT ON t TO PUBLIC"
    )
    with db.another("etl") as etl, db.another("boss") as boss:
        create_stream(etl, "t", landing, "manual")
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            create_stream(boss, "t", landing, "manual")
    db.execute("DROP ROLE etl")
    with db.another("other") as other, pytest.raises(psycopg.errors.InsufficientPrivilege):
        other.execute("SELECT autoloader.drop('t')")
    with db.another("boss") as boss:
        create_stream(boss, "t", landing, "manual")
    assert db.value("SELECT owner::text FROM autoloader.streams") == "boss"

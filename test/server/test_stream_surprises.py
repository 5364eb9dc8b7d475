"""Streams where their users' timing, rights and habits meet the workers'."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from harness.server import in_background, wait_for_lock_wait, wait_until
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
)


def test_run_waits_for_a_worker_that_took_the_file_first(db, landing):
    db.execute("CREATE TABLE t (id integer)")
    block_inserts(db)
    land(landing / "a.csv", "id\n")
    land(landing / "b.csv", csv_of(1))
    create_stream(db, "t", landing)
    wait_until(lambda: blocked(db))
    with (landing / "b.csv").open("a") as file:
        file.write("2\n")

    with db.another() as caller, ThreadPoolExecutor() as pool:
        seen = pool.submit(lambda: (run(caller, "t"), ids(caller))[1])
        waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
        wait_until(lambda: seen.done() or db.value(waiting) == 2)
        db.execute("SELECT pg_advisory_unlock(1)")
        assert seen.result() == [1, 2]


def test_run_races_the_workers_for_each_file(db, landing):
    create_stream(db, "t", landing, workers=2)
    for n in range(30):
        (landing / f"{n}.csv").write_text(csv_of(n))
        run(db, "t")
        assert ids(db) == list(range(n + 1))


def test_hung_batch_shows_in_health(db, landing):
    db.execute("CREATE TABLE t (id integer)")
    block_inserts(db)
    land(landing / "a.csv", csv_of(1))
    create_stream(db, "t", landing)
    wait_until(lambda: blocked(db))
    assert stream(db, "t").health == "ok"
    db.execute("SET autoloader.slow_batch_time = 1")
    expect_health(db, "t", "a batch is taking longer")
    db.execute("SELECT pg_advisory_unlock(1)")
    expect_ids(db, [1])
    expect_health(db, "t", "ok")


def test_failed_file_that_is_taken_away_leaves_health(db, landing):
    db.execute("CREATE TABLE t (id integer)")
    for name in "a.csv", "b.csv":
        land(landing / name, "other\nx\n")
    run(db, create_stream(db, "t", landing, "manual"))
    (landing / "a.csv").unlink()
    run(db, "t")
    assert states(db) == {"a.csv": "SKIPPED_MISSING", "b.csv": "FAILED"}
    assert db.value("SELECT count(error) FROM autoloader.cloud_files_state('t')") == 2

    (landing / "b.csv").unlink()
    land(landing / "a.csv", csv_of(1))
    run(db, "t")
    assert (ids(db), stream(db, "t").health) == ([1], "ok")


@pytest.mark.parametrize("zone", ["'+02'", "'+02:00'", "-7", "'Asia/Tokyo'"])
def test_time_zone_means_what_it_did_to_the_session(db, landing, zone):
    land(landing / "a.csv", "at\n2026-01-01 00:00:00\n")
    db.execute(f"CREATE TABLE t (at timestamptz); SET TIME ZONE {zone}")
    create_stream(db, "t", landing, "manual")
    meant = db.value("SELECT extract(epoch FROM timestamptz '2026-01-01')")
    db.execute("RESET TIME ZONE")
    run(db, "t")
    assert db.value("SELECT extract(epoch FROM at) FROM t") == meant


def test_owners_code_cannot_take_the_rights_of_who_calls_run(db, landing):
    db.execute(
        "CREATE ROLE etl LOGIN; GRANT CREATE ON SCHEMA public TO etl;"
        f"CREATE SERVER landing FOREIGN DATA WRAPPER autoloader OPTIONS (url '{landing}');"
        "GRANT USAGE ON FOREIGN SERVER landing TO etl"
    )
    land(landing / "a.csv", csv_of(1, 1))
    with db.another("etl") as etl:
        etl.execute("""
            CREATE TABLE t (id integer UNIQUE DEFERRABLE INITIALLY DEFERRED);
            CREATE TABLE seen (who name);
            CREATE FUNCTION climb() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                BEGIN RESET ROLE; EXCEPTION WHEN insufficient_privilege THEN END;
                BEGIN SET ROLE postgres; EXCEPTION WHEN insufficient_privilege THEN END;
                INSERT INTO seen VALUES (current_user);
                RETURN NULL;
            END $$;
            CREATE CONSTRAINT TRIGGER climb AFTER INSERT ON t DEFERRABLE INITIALLY DEFERRED
                FOR EACH ROW EXECUTE FUNCTION climb()""")
        create_stream(etl, "t", landing, "manual")
    run(db, "t")
    assert (ids(db), db.column("TABLE seen")) == ([1], ["etl"])


@pytest.mark.parametrize(
    ("query", "has_file", "words"),
    [
        ("SELECT sum(id) AS id FROM source", True, "row by row"),
        ("SELECT count(*) AS id FROM source", False, "row by row"),
        ("SELECT * FROM source JOIN nowhere USING (id)", False, '"nowhere" does not exist'),
        ("DELETE FROM source", False, "single SELECT"),
        ("SELECT FROM FROM", False, "syntax error"),
    ],
)
def test_query_that_can_never_work_is_refused_at_once(db, landing, query, has_file, words):
    if has_file:
        land(landing / "a.csv", csv_of(1))
    with pytest.raises(psycopg.Error, match=words):
        create_stream(db, "t", landing, query=query)


def test_query_that_is_refused_later_fails_no_file(db, landing):
    db.execute("CREATE TABLE t (id integer)")
    create_stream(db, "t", landing, query="SELECT sum(id) AS id FROM source")
    land(landing / "a.csv", csv_of(1, 2))
    expect_health(db, "t", "failing: query must work row by row")
    create_stream(db, "t", landing, query="SELECT id FROM source")
    expect_ids(db, [1, 2])


@pytest.mark.parametrize("columns", ["id int", "id int, _load_id bigint"])
def test_attaching_and_detaching_reload_nothing(db, landing, columns):
    db.execute(
        f"CREATE TABLE whole ({columns}) PARTITION BY LIST (id); CREATE TABLE t (LIKE whole)"
    )
    land(landing / "a.csv", csv_of(1))
    run(db, create_stream(db, "t", landing, "manual"))
    db.execute("ALTER TABLE whole ATTACH PARTITION t DEFAULT")
    land(landing / "b.csv", csv_of(2))
    run(db, "t")
    assert ids(db) == [1, 2]

    db.execute("ALTER TABLE whole DETACH PARTITION t")
    with pytest.raises(psycopg.Error, match="no history"):
        run(db, "t")
    db.execute("SELECT autoloader.skip_files('t', %s)", landing)
    land(landing / "c.csv", csv_of(3))
    run(db, "t")
    assert ids(db) == [1, 2, 3]


def hold_batch(db, landing, numbers, **options):
    """Has a stream claim these files, and wait in the first."""
    db.execute("CREATE TABLE t (id int)")
    land(landing / "0.csv", csv_of(0))
    db.copy_into("t", landing)
    block_inserts(db)
    for n in numbers:
        land(landing / f"{n}.csv", csv_of(n))
    create_stream(db, "t", landing / "?.csv", **options)
    wait_until(lambda: blocked(db))


def test_a_claimed_file_that_is_skipped_before_its_turn_stays_out(db, landing):
    hold_batch(db, landing, (1, 2, 3))
    db.execute("SELECT autoloader.skip_files('t', '2.csv'); SELECT pg_advisory_unlock(1)")
    expect_ids(db, [0, 1, 3])
    assert states(db)["2.csv"] == "SKIPPED"


def test_a_claimed_file_that_is_loaded_under_a_new_name_frees_its_path(db, landing):
    hold_batch(db, landing, (1, 2))
    db.copy_into("t", (landing / "2.csv").rename(landing / "moved.csv"))
    db.execute("SELECT pg_advisory_unlock(1)")
    expect(db, lambda: stream(db, "t").files_outstanding, 0)
    land(landing / "2.csv", csv_of(3, 4))
    expect_ids(db, range(5))


def test_a_claimed_file_that_grows_and_is_loaded_by_another_has_not_shrunk(db, landing):
    hold_batch(db, landing, (1, 2), allowOverwrites=True)
    with (landing / "2.csv").open("a") as file:
        file.write("3\n")
    db.copy_into("t", landing / "2.csv")
    db.execute("SELECT pg_advisory_unlock(1)")
    run(db, "t")
    assert ids(db) == [0, 1, 2, 3]


def test_run_says_why_there_is_no_table(db, landing):
    land(landing / "a.csv", "id\n")
    run(db, create_stream(db, "t", landing, "manual"))
    assert "no file has a record" in db.notices[-1]


def test_making_the_table_is_no_crash_loop(db, landing):
    db.execute("""
        CREATE FUNCTION die() RETURNS event_trigger LANGUAGE plpgsql AS
            $$ BEGIN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(60); END $$;
        CREATE EVENT TRIGGER die ON ddl_command_end WHEN TAG IN ('CREATE TABLE')
            EXECUTE FUNCTION die()""")
    land(landing / "a.csv", csv_of(1))
    create_stream(db, "t", landing, "manual")
    for _ in range(5):
        with db.another() as victim, pytest.raises(psycopg.errors.AdminShutdown):
            run(victim, "t")
    with pytest.raises(psycopg.Error, match="died 5 times"):
        run(db, "t")
    db.execute("DROP EVENT TRIGGER die; SELECT autoloader.resume('t')")
    run(db, "t")
    assert ids(db) == [1]


def test_waiting_file_that_copy_into_gives_back_is_not_forgotten(db, landing):
    db.execute("CREATE TABLE t (id integer)")
    create_stream(db, "t", landing, backfillInterval="1 day", settleTime="2 seconds")
    with (landing / "a.csv").open("w") as file:
        file.write("id\n1\n2")
        file.flush()
        expect(db, lambda: 1 in ids(db), True)
        with db.another() as other, other.connection.transaction(force_rollback=True):
            other.copy_into("t", landing)
            other.execute("SELECT pg_sleep(2.5)")  # past the time at which the file falls due
        expect_ids(db, [1, 2])


def test_a_detached_partition_that_only_copy_into_has_filled(db, landing):
    db.execute(
        "CREATE TABLE whole (id int) PARTITION BY LIST (id);"
        "CREATE TABLE t PARTITION OF whole DEFAULT"
    )
    land(landing / "a.csv", csv_of(1))
    db.copy_into("t", landing)
    db.execute("ALTER TABLE whole DETACH PARTITION t")
    with pytest.raises(psycopg.Error, match="no history"):
        db.copy_into("t", landing)
    assert ids(db) == [1]


def test_a_table_that_is_attached_while_a_load_waits_for_a_file(db, landing):
    db.execute("CREATE TABLE whole (id int) PARTITION BY LIST (id); CREATE TABLE t (id int)")
    land(landing / "a.csv", csv_of(1))
    db.copy_into("t", landing)
    land(landing / "a.csv", csv_of(1, 2))
    with db.another() as holder, db.another() as loader:
        holder.execute("BEGIN; UPDATE autoloader.file SET attempts = attempts")
        outcome = in_background(lambda: loader.copy_into("t", landing))
        wait_for_lock_wait(db)
        holder.execute("ALTER TABLE whole ATTACH PARTITION t DEFAULT; COMMIT")
        assert isinstance(outcome(), psycopg.errors.SerializationFailure)
    db.copy_into("whole", landing)
    assert ids(db) == [1, 2]


def displace_a_file(db, landing, **options):
    """Leaves the history of a.csv without a path."""
    land(landing / "a.csv", csv_of(1))
    land(landing / "b.csv", csv_of(2))
    run(db, create_stream(db, "t", landing, "manual", pathGlobFilter="*.csv", **options))
    (landing / "b.csv").rename(landing / "a.csv")
    run(db, "t")
    assert (ids(db), states(db)) == ([1, 2], {"a.csv": "INGESTED"})


def test_history_without_a_path_goes_by_the_one_that_it_had(db, landing):
    displace_a_file(db, landing)
    with pytest.raises(psycopg.Error, match=f'rows of "{landing}/a.csv"\\nDETAIL:  Another file'):
        db.execute("CALL autoloader.run('t', full_refresh => true)")
    assert db.value("SELECT autoloader.forget_files('t', 'a.csv')") == 1
    assert db.value("SELECT count(*) FROM autoloader.file") == 0


def test_history_without_a_path_expires(db, landing):
    displace_a_file(db, landing, maxFileAge="1 ms")
    assert db.value("SELECT count(*) FROM autoloader.file") == 1

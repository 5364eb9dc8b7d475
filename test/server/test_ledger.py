"""Each file loads once: across calls, spellings, rollbacks, races and crashes."""

import os
import signal

import psycopg
import pytest
from harness.server import Server, in_background, wait_for_lock_wait, wait_until


def write_ids(path, ids):
    path.write_text("id,name\n" + "".join(f"{n},n{n}\n" for n in ids))


def ids(db):
    return db.column("SELECT id FROM t ORDER BY id")


def test_second_call_loads_only_what_is_new(writer_db, landing):
    db = writer_db
    write_ids(landing / "a.csv", [1, 2])
    assert db.copy_into("t", landing) == (1, 0, 0, 2, 0, 0)
    write_ids(landing / "b.csv", [3])
    os.utime(landing / "b.csv", (1, 1))
    assert db.copy_into("t", landing) == (1, 1, 0, 1, 0, 0)
    assert db.copy_into("t", landing) == (0, 2, 0, 0, 0, 0)
    assert db.rows(
        "SELECT path, array_agg(id ORDER BY id) FROM t JOIN autoloader.loads ON load_id = _load_id "
        "GROUP BY path ORDER BY path"
    ) == [(f"{landing}/a.csv", [1, 2]), (f"{landing}/b.csv", [3])]


def test_spellings_of_a_path_are_one_file(db, landing):
    (landing / "in").mkdir()
    (landing / "link").symlink_to("in")
    write_ids(landing / "in/a.csv", [1])
    for path in ["in", "in/", "in//a.csv", "in/../in/./a.csv", "link", "i?/*.csv", ""]:
        db.copy_into("t", f"{landing}/{path}")
    db.copy_into("public.t", f"file://{landing}/in")
    assert ids(db) == [1]


def test_rollback_forgets_the_file(db, landing):
    db.execute("CREATE TABLE t (id int, name text)")
    write_ids(landing / "a.csv", [1])
    db.execute("BEGIN; SAVEPOINT s")
    db.copy_into("t", landing)
    db.execute("ROLLBACK TO s")
    assert db.copy_into("t", landing).files_loaded == 1
    assert db.copy_into("t", landing).files_loaded == 0
    db.execute("ROLLBACK")
    assert db.rows("SELECT * FROM autoloader.cloud_files_state('t')") == []
    db.copy_into("t", landing)
    assert ids(db) == [1]


@pytest.mark.parametrize("isolation", ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"])
@pytest.mark.parametrize("ending", ["COMMIT", "ROLLBACK"])
@pytest.mark.parametrize("exists", [True, False])
def test_second_caller_waits_for_the_first(db, landing, isolation, ending, exists):
    if exists:
        db.execute("CREATE TABLE t (id int, name text)")
    write_ids(landing / "a.csv", [1, 2])
    with db.another() as first, db.another() as second:
        for session in (first, second):
            session.execute(f"BEGIN ISOLATION LEVEL {isolation}; SELECT 1")
        first.copy_into("t", landing)
        result = in_background(lambda: second.copy_into("t", landing))
        wait_for_lock_wait(db)
        first.execute(ending)
        assert result().files_loaded == (ending == "ROLLBACK")
        second.execute("COMMIT")
    assert ids(db) == [1, 2]


def test_callers_of_different_files_do_not_wait(db, landing):
    db.execute("CREATE TABLE t (id int, name text)")
    write_ids(landing / "a.csv", [1])
    write_ids(landing / "b.csv", [2])
    with db.another() as other:
        other.execute("BEGIN")
        other.copy_into("t", landing / "a.csv")
        db.execute("SET lock_timeout = '10s'")
        db.copy_into("t", landing / "b.csv")
        other.execute("COMMIT")
    assert ids(db) == [1, 2]


def test_racing_callers_with_drifting_columns(db, landing):
    for n in range(300):
        (landing / f"{n:03}.json").write_text(f'{{"id": {n}, "extra_{n // 100}": 1}}\n')

    def load():
        with db.another() as session:
            return session.copy_into("t", landing, **{"schemaInference.sampleSize.numFiles": 1})

    results = [in_background(load) for _ in range(4)]
    assert sum(result().files_loaded for result in results) == 300
    assert ids(db) == list(range(300))
    assert db.value("SELECT count(extra_2) FROM t") == 100


def test_known_files_among_many_new_ones(db, landing):
    for name, n in [("grows", -1), ("renamed", -2), ("changes", -3)]:
        write_ids(landing / f"{name}.csv", [n])
    db.copy_into("t", landing)
    for n in range(150):
        write_ids(landing / f"{n}.csv", [n])
    write_ids(landing / "grows.csv", [-1, -4])
    write_ids(landing / "changes.csv", [-5])
    (landing / "renamed.csv").rename(landing / "elsewhere.csv")
    assert db.copy_into("t", landing)[:2] == (151, 2)
    assert ids(db) == list(range(-4, 150))


def test_known_content_among_many_new_paths(db, landing):
    write_ids(landing / "renamed.csv", [-1])
    db.copy_into("t", landing)
    for n in range(150):
        write_ids(landing / f"{n}.csv", [n])
    (landing / "renamed.csv").rename(landing / "elsewhere.csv")
    (landing / "link.csv").hardlink_to(landing / "7.csv")
    assert db.copy_into("t", landing)[:2] == (150, 2)
    assert ids(db) == list(range(-1, 150))


@pytest.mark.parametrize("ending", ["COMMIT", "ROLLBACK"])
def test_rival_takes_one_of_many_files_after_the_listing(db, landing, ending):
    db.execute("CREATE TABLE t (id int, name text)")
    for n in range(200):
        write_ids(landing / f"{n:03}.csv", [n])
    held_up = "SELECT * FROM source WHERE id <> 0 OR pg_advisory_xact_lock(1) IS NOT NULL"
    with db.another() as first, db.another() as rival:
        db.execute("SELECT pg_advisory_lock(1)")
        result = in_background(lambda: first.copy_into("t", landing, query=held_up))
        wait_for_lock_wait(db)
        rival.execute("BEGIN")
        assert rival.copy_into("t", landing / "150.csv").files_loaded == 1
        db.execute("SELECT pg_advisory_unlock(1)")
        wait_for_lock_wait(db)
        rival.execute(ending)
        assert result().files_loaded == 199 + (ending == "ROLLBACK")
    assert ids(db) == list(range(200))
    assert db.value("SELECT count(*) FROM autoloader.loads") == 200


def test_crash_in_mid_file(landing):
    write_ids(landing / "a.csv", range(5000))
    with Server() as server:
        with server.connect() as db, db.another() as loader:
            db.execute(
                "CREATE EXTENSION pg_autoloader; SELECT pg_advisory_lock(1);"
                "CREATE FUNCTION stall(id int) RETURNS bool LANGUAGE sql "
                "  RETURN CASE id WHEN 4000 THEN pg_advisory_lock(1) IS NOT NULL ELSE true END;"
                "CREATE TABLE t (id int CHECK (stall(id)), name text)"
            )
            pid = loader.value("SELECT pg_backend_pid()")
            result = in_background(lambda: loader.copy_into("t", landing))
            wait_for_lock_wait(db)
            assert db.rows(
                "SELECT relid::regclass::text, tuples_processed > 0 FROM pg_stat_progress_copy"
            ) == [("t", True)]
            os.kill(pid, signal.SIGKILL)
            assert isinstance(result(), psycopg.OperationalError)
        wait_until(lambda: server.log.read_text().count("ready to accept") == 2)
        with server.connect() as db:
            db.copy_into("t", landing)
            assert ids(db) == list(range(5000))


def test_truncate_keeps_history_and_drop_does_not(db, landing):
    write_ids(landing / "a.csv", [1])
    db.copy_into("t", landing)
    db.execute("TRUNCATE t")
    assert db.copy_into("t", landing).files_skipped == 1
    assert "is empty, but 1 file is skipped" in db.notices[-1]
    assert db.copy_into("t", landing, force=True).rows_loaded == 1
    db.execute("DROP TABLE t")
    for table in ["file", "load", "schema_version"]:
        assert db.value(f"SELECT count(*) FROM autoloader.{table}") == 0
    assert db.copy_into("t", landing).rows_loaded == 1


def test_history_belongs_to_the_partition_root(db, landing):
    db.execute(
        "CREATE TABLE t (id int, name text) PARTITION BY RANGE (id);"
        "CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10);"
        "CREATE TABLE high (id int, name text)"
    )
    write_ids(landing / "low.csv", [1])
    write_ids(landing / "high.csv", [11])
    db.copy_into("low", landing / "low.csv")
    db.copy_into("high", landing / "high.csv")
    db.execute("ALTER TABLE t ATTACH PARTITION high FOR VALUES FROM (10) TO (20)")
    assert db.copy_into("t", landing).files_skipped == 2
    assert ids(db) == [1, 11]


@pytest.mark.parametrize(
    "create",
    [
        "CREATE UNLOGGED TABLE t (id int)",
        "CREATE TEMP TABLE t (id int)",
        "CREATE VIEW t AS SELECT 1 AS id",
        "CREATE TABLE t (id int) PARTITION BY LIST (id);"
        "CREATE UNLOGGED TABLE p PARTITION OF t DEFAULT",
    ],
)
def test_targets_that_cannot_keep_the_promise(db, landing, create):
    write_ids(landing / "a.csv", [1])
    db.execute(create)
    with pytest.raises(psycopg.errors.WrongObjectType, match="read_files"):
        db.copy_into("t", landing)


def test_table_restored_without_its_history(db, landing):
    write_ids(landing / "a.csv", [1])
    db.copy_into("original", landing)
    db.execute("CREATE TABLE t AS TABLE original")
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="skip_files"):
        db.copy_into("t", landing)
    assert db.value("SELECT autoloader.skip_files('t', %s)", landing) == 1
    write_ids(landing / "b.csv", [2])
    (landing / "a.csv").touch()
    db.copy_into("t", landing)
    assert ids(db) == [1, 2]


def test_rights(db, landing):
    (landing / "a.csv").write_text("id,name\n1,a\nsecret,b\n")
    db.execute(
        "CREATE TABLE t (id int, name text); CREATE ROLE etl LOGIN; CREATE ROLE analyst LOGIN;"
        "CREATE ROLE stranger LOGIN; GRANT SELECT ON t TO analyst"
    )
    denied = psycopg.errors.InsufficientPrivilege
    with db.another("etl") as etl:
        with pytest.raises(denied, match="pg_read_server_files"):
            etl.copy_into("t", landing)
        db.execute("GRANT pg_read_server_files TO etl")
        with pytest.raises(denied, match="table t"):
            etl.copy_into("t", landing)
        db.execute("GRANT INSERT ON t TO etl")
        assert etl.copy_into("t", landing) == (1, 0, 0, 1, 0, 1)
        assert etl.column("SELECT raw FROM autoloader.bad_records") == [b"secret,b"]
        for call in ["forget_files('t')", "retry_bad_records('t')"]:
            with pytest.raises(denied, match="owner"):
                etl.execute(f"SELECT autoloader.{call}")
        with pytest.raises(denied):
            etl.execute("TABLE autoloader.bad_record")
    for role, files in [("analyst", 1), ("stranger", 0)]:
        with db.another(role) as session:
            assert session.rows("TABLE autoloader.bad_records") == []
            assert session.value("SELECT count(*) FROM autoloader.cloud_files_state('t')") == files


LOADS = "SELECT * FROM autoloader.loads ORDER BY load_id"


@pytest.mark.parametrize(
    "later", ["touch", "grow", "rename", "swap", "relocate", "forget", "upsert"]
)
def test_loads_stay_as_they_were_whatever_becomes_of_their_files(db, landing, later):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, name text)")
    a, b = landing / "a.csv", landing / "b.csv"
    write_ids(a, [1, 2])
    write_ids(b, [3, 3, 4])
    write_ids(landing / "c.csv", range(10, 3000))
    db.copy_into("t", landing)
    assert db.rows("SELECT path, rows_loaded, rows_rejected FROM autoloader.loads ORDER BY 1") == [
        (str(a), 2, 0),
        (str(b), 2, 1),
        (f"{landing}/c.csv", 2990, 0),
    ]
    before = db.rows(LOADS)

    options = {}
    if later == "touch":
        os.utime(a, (1, 1))
    elif later == "grow":
        write_ids(a, [1, 2, 5])
    elif later == "rename":
        a.rename(landing / "d.csv")
    elif later == "swap":
        for old, new in ["ax", "ca", "xc"]:
            (landing / f"{old}.csv").rename(landing / f"{new}.csv")
    elif later == "upsert":
        write_ids(a, [2, 1])
        options = {"mergeKeys": "id", "allowOverwrites": "replace"}
        before[0] = (*before[0][:-1], True)
    else:
        call = (
            "relocate_files('t', %s, '/elsewhere')"
            if later == "relocate"
            else "forget_files('t', %s)"
        )
        db.execute(f"SELECT autoloader.{call}", a)
        a.unlink()
    new = db.copy_into("t", landing, **options).files_loaded
    after = db.rows(LOADS)
    assert (after[:3], len(after), new) == (before, 3 + new, later in ("grow", "upsert"))

"""skipDuplicateContent knows every file of the table, however that was loaded."""

import itertools

import psycopg
import pytest
from harness.server import in_background, wait_for_lock_wait
from harness.streams import create_stream, csv_of, ids, land, run

MANY = 150
_copies = itertools.count()


def land_many(folder, first=0):
    for n in range(first, first + MANY):
        land(folder / f"{n}.csv", csv_of(n))
    return folder


def copy_is_loaded(db, landing, id, table="t"):
    path = landing / f"copy-{next(_copies)}.csv"
    land(path, csv_of(id))
    return db.copy_into(table, path, skipDuplicateContent=True).files_loaded == 1


@pytest.mark.parametrize("by_stream", [False, True])
def test_loads_without_the_option_count_before_and_after_its_first_use(db, landing, by_stream):
    db.execute("CREATE TABLE t (id int)")
    for first in (0, MANY):
        folder = land_many(landing / "in", first)
        if by_stream:
            run(db, create_stream(db, "t", folder, "manual"))
        else:
            db.copy_into("t", folder)
        assert not copy_is_loaded(db, landing, first + 7)
    assert copy_is_loaded(db, landing, 2 * MANY)
    assert ids(db) == list(range(2 * MANY + 1))


def test_a_stream_that_gets_the_option_later(db, landing):
    run(db, create_stream(db, "t", land_many(landing), "manual"))
    land(landing / "copy.csv", csv_of(7))
    run(db, create_stream(db, "t", landing, "manual", skipDuplicateContent=True))
    assert ids(db) == list(range(MANY))


def test_the_first_use_waits_for_a_load_under_way(db, landing):
    db.execute("CREATE TABLE t (id int)")
    with db.another() as loader, db.another() as seeker:
        loader.execute("BEGIN")
        loader.copy_into("t", land_many(landing / "in"))
        loaded = in_background(lambda: copy_is_loaded(seeker, landing, 7))
        wait_for_lock_wait(db)
        loader.execute("COMMIT")
        assert loaded() is False


@pytest.mark.parametrize("ending", ["COMMIT", "ROLLBACK"])
def test_a_load_does_not_wait_for_the_first_use(db, landing, ending):
    db.execute("CREATE TABLE t (id int); SET lock_timeout = '5s'")
    with db.another() as seeker:
        seeker.execute("BEGIN")
        assert copy_is_loaded(seeker, landing, -1)
        assert db.copy_into("t", land_many(landing / "in")).files_loaded == MANY
        seeker.execute(ending)
    assert not copy_is_loaded(db, landing, 7)


def test_the_first_use_in_a_snapshot_older_than_a_load(db, landing):
    db.execute("CREATE TABLE t (id int)")
    with db.another() as seeker:
        seeker.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM t")
        db.copy_into("t", land_many(landing / "in"))
        with pytest.raises(psycopg.errors.SerializationFailure):
            copy_is_loaded(seeker, landing, 7)
    assert not copy_is_loaded(db, landing, 7)


def test_an_attached_partition_brings_its_files(db, landing):
    db.execute(
        "CREATE TABLE t (id int) PARTITION BY RANGE (id); CREATE TABLE part (id int);"
        "CREATE TABLE rest PARTITION OF t DEFAULT"
    )
    assert copy_is_loaded(db, landing, -1)
    db.copy_into("part", land_many(landing / "in"))
    db.execute(f"ALTER TABLE t ATTACH PARTITION part FOR VALUES FROM (0) TO ({MANY})")
    assert not copy_is_loaded(db, landing, 7)

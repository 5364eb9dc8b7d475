"""cleanSource, maxFileAge and the retention of bad records."""

import os
import shutil
import tempfile
from pathlib import Path

import psycopg
import pytest
from harness.streams import (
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

DELETE = {
    "cleanSource": "DELETE",
    "cleanSource.retentionDuration": "0 seconds",
    "settleTime": "50 ms",
}


def move_to(destination):
    return DELETE | {"cleanSource": "MOVE", "cleanSource.moveDestination": str(destination)}


def names(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def inbox(landing):
    """A folder that the server may delete from."""
    for folder in (landing / "in", landing / "in/sub"):
        folder.mkdir()
        folder.chmod(0o777)
    return landing / "in"


def test_delete_takes_only_what_is_loaded_and_frees_the_name(db, inbox):
    db.execute("CREATE TABLE t (id int)")
    land(inbox / "skipped.csv", csv_of(0))
    create_stream(db, "t", inbox, includeExistingFiles=False, **DELETE)
    land(inbox / "failed.csv", "other\nx\n")
    for n in (1, 2):
        land(inbox / "a.csv", csv_of(n))
        expect_ids(db, range(1, n + 1))
        expect(db, lambda: names(inbox), ["failed.csv", "skipped.csv"])
    archived = "SELECT archive_mode FROM autoloader.files WHERE archive_time IS NOT NULL"
    assert db.column(archived) == ["DELETE"]


@pytest.fixture(params=["same file system", "another"])
def archive(request, landing):
    folder = Path(tempfile.mkdtemp(dir="/dev/shm" if request.param == "another" else landing))
    folder.chmod(0o777)
    yield folder / "done"
    shutil.rmtree(folder)


def test_move_keeps_folders_and_overwrites_nothing(db, inbox, archive):
    create_stream(db, "t", inbox, "manual", **move_to(archive))
    for n in (1, 2):
        land(inbox / "sub/a.csv", csv_of(n))
        run(db, "t")
    assert (ids(db), names(inbox), names(archive)) == ([1, 2], [], ["sub/a-1.csv", "sub/a.csv"])
    assert (archive / "sub/a.csv").read_text() == csv_of(1)
    assert db.value("SELECT move_location FROM autoloader.files") == f"{archive}/sub/a-1.csv"


def test_destination_is_not_within_the_source(db, inbox):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="within the source"):
        create_stream(db, "t", inbox, **move_to(inbox / "done"))


def test_retention_and_changed_files(db, inbox):
    land(inbox / "a.csv", csv_of(1))
    land(inbox / "b.csv", csv_of(2))
    create_stream(db, "t", inbox, "manual", cleanSource="DELETE")
    run(db, "t")
    assert names(inbox) == ["a.csv", "b.csv"]
    land(inbox / "b.csv", csv_of(3))
    create_stream(db, "t", inbox, **DELETE | {"cleanSource.retentionDuration": "500 ms"})
    expect(db, lambda: (names(inbox), states(db)["b.csv"]), (["b.csv"], "CHANGED"))


def test_waits_for_every_stream_that_covers_the_file(db, inbox):
    create_stream(db, "t", inbox, "manual", **DELETE)
    create_stream(db, "u", inbox / "a*", "manual")
    for n in (1, 2):
        land(inbox / "a.csv", csv_of(n))
        land(inbox / "b.csv", csv_of(-n))
        run(db, "t")
        assert names(inbox) == ["a.csv"]
        run(db, "u")
        run(db, "t")
        assert names(inbox) == []
    assert (ids(db), ids(db, "u")) == ([-2, -1, 1, 2], [1, 2])


def test_file_that_is_open_for_writing_stays(db, inbox):
    create_stream(db, "t", inbox, "manual", **DELETE)
    with (inbox / "a.csv").open("w", buffering=1) as file:
        os.fchown(file.fileno(), db.server.data.stat().st_uid, -1)
        file.write(csv_of(1))
        run(db, "t")
        file.write("2\n")
    run(db, "t")
    assert (ids(db), names(inbox)) == ([1, 2], [])


def test_upload_that_has_only_paused_stays(db, inbox):
    create_stream(db, "t", inbox, "manual", **DELETE | {"settleTime": "1 hour"})
    land(inbox / "fresh.csv", csv_of(1))
    land(inbox / "old.csv", csv_of(2), mtime=1000)
    run(db, "t")
    assert (ids(db), names(inbox)) == ([1, 2], ["fresh.csv"])


def test_file_that_cannot_be_deleted_shows_and_is_not_loaded_again(db, inbox):
    land(inbox / "a.csv", csv_of(1))
    inbox.chmod(0o555)
    create_stream(db, "t", inbox, **DELETE)
    expect_health(db, "t", "could not delete")
    run(db, "t")
    assert "Permission denied" in db.notices[-1]
    db.execute("SELECT autoloader.pause('t')")
    ((archived, error),) = db.rows("SELECT archive_time, error FROM autoloader.files")
    assert (archived, "Permission denied" in error) == (None, True)
    inbox.chmod(0o777)
    db.execute("SELECT autoloader.resume('t')")
    expect(db, lambda: (names(inbox), stream(db, "t").health), ([], "ok"))
    assert ids(db) == [1]


def test_max_file_age_forgets_only_what_is_gone(db, inbox):
    for n in (1, 2):
        land(inbox / f"{n}.csv", csv_of(n), mtime=1000)
    create_stream(db, "t", inbox, "manual", maxFileAge="1 ms")
    run(db, "t")
    (inbox / "1.csv").unlink()
    run(db, "t")
    assert (ids(db), list(states(db))) == ([1, 2], ["2.csv"])
    assert db.value("SELECT count(*) FROM autoloader.loads") == 1

    # A mount point with nothing mounted looks like this.
    (inbox / "2.csv").rename(inbox.parent / "2.csv")
    run(db, "t")
    (inbox.parent / "2.csv").rename(inbox / "2.csv")
    run(db, "t")
    assert ids(db) == [1, 2]


def test_bad_record_retention(db, inbox):
    db.execute("CREATE TABLE t (id int CHECK (id > 0))")
    land(inbox / "a.csv", csv_of(1, -1, -2))
    create_stream(db, "t", inbox, "manual")
    run(db, "t")
    db.execute("UPDATE autoloader.bad_record SET rejected_at = '2000-01-01' WHERE line = 3")
    run(db, "t")
    assert db.column("SELECT line FROM autoloader.bad_records ORDER BY 1") == [3, 4]
    db.execute("SET autoloader.bad_record_retention = '30d'")
    run(db, "t")
    assert db.column("SELECT line FROM autoloader.bad_records") == [4]

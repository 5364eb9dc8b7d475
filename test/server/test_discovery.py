"""Which files are found: by listing, by inotify and by polling."""

import contextlib
import os
import signal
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
    wait_for_listing,
    workers,
)

TREE = [
    "a.csv", "b.json", "é.csv", "x[1].csv", "x1.csv", "2026/c.csv", "2026/01/d.csv", "2027/e.csv",
    "_k=v/f.csv", "[old]/g.csv", "_SUCCESS", ".h.csv", "_temporary/i.csv", "j.csv.tmp", "k.PART",
    "l.filepart", "m.crdownload", "n._COPYING_", "o.tmp/p.csv", "_q=r.csv",
]  # fmt: skip


def listed(db, root, pattern="", **options):
    paths = db.column(
        "SELECT path FROM autoloader.list_files(%s, options => %s)", f"{root}/{pattern}", options
    )
    return sorted(os.path.relpath(path, root) for path in paths)


def test_names_and_globs(db, landing):
    for name in TREE:
        land(landing / name, csv_of(1))
    for pattern, options, wanted in [
        ("", {}, TREE[:10]),
        ("?.csv", {}, ["a.csv", "é.csv"]),
        ("[^a-b].*", {}, ["é.csv"]),
        ("{a,b}.{csv,j{son,pg}}", {}, ["a.csv", "b.json"]),
        ("202[6]", {}, ["2026/c.csv", "2026/01/d.csv"]),
        ("202?/*.csv", {}, ["2026/c.csv", "2027/e.csv"]),
        ("{2026/01,2027}", {}, ["2026/01/d.csv", "2027/e.csv"]),
        ("**/[ad].csv", {}, ["a.csv", "2026/01/d.csv"]),
        ("x[1].csv", {}, ["x[1].csv"]),
        ("x[12].csv", {}, ["x1.csv"]),
        ("[old]", {}, ["[old]/g.csv"]),
        (r"\[old\]/*", {}, ["[old]/g.csv"]),
        ("_SUCCESS", {}, ["_SUCCESS"]),
        ("_temporary", {}, ["_temporary/i.csv"]),
        ("", {"pathGlobFilter": "[b-d].*"}, ["b.json", "2026/c.csv", "2026/01/d.csv"]),
        ("", {"recursiveFileLookup": False}, [*TREE[:5], "_k=v/f.csv"]),
        ("2*", {"recursiveFileLookup": False}, ["2026/c.csv", "2027/e.csv"]),
        ("", {"files": ["2027/e.csv", ".h.csv", ".h.csv"]}, ["2027/e.csv", ".h.csv"]),
        ("", {"files": ["a.csv", "gone"], "ignoreMissingFiles": True}, ["a.csv"]),
    ]:
        assert listed(db, landing, pattern, **options) == sorted(wanted), (pattern, options)
    with pytest.raises(psycopg.errors.UndefinedFile, match="gone"):
        listed(db, landing, files=["gone"])
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="not a plain path"):
        listed(db, landing / "2026", files=["../a.csv"])


def test_times(db, landing):
    for day in (1, 2, 3):
        land(landing / f"{day}.csv", csv_of(day), mtime=day * 86400)
    bounds = {"modifiedAfter": "1970-01-02 00:00Z", "modifiedBefore": "1970-01-04 00:00Z"}
    assert listed(db, landing, **bounds) == ["2.csv"]


def test_a_closed_folder_is_an_error_unless_a_glob_keeps_out_of_it(db, landing):
    land(landing / "open/a.csv", csv_of(1))
    for name in ("closed", "lost+found"):
        (landing / name).mkdir(0)
    assert listed(db, landing, "[lo]*/*") == ["open/a.csv"]
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="closed"):
        listed(db, landing)

    db.execute("CREATE TABLE t (id int)")
    create_stream(db, "t", landing)
    expect_ids(db, [1])
    expect_health(db, "t", "closed")
    for name in ("closed", "lost+found"):
        (landing / name).chmod(0o755)
    land(landing / "closed/b.csv", csv_of(2))
    expect_ids(db, [1, 2])


def test_links_and_special_files(db, landing):
    root = landing / "in"
    land(root / "a.csv", csv_of(1))
    land(root / "..data/b.csv", csv_of(2))
    land(landing / "side/c.csv", csv_of(3))
    os.mkfifo(root / "pipe.csv")
    for name, to in {
        "again.csv": "a.csv",
        "b.csv": "..data/b.csv",
        "side": "../side",
        "side2": "../side",
        "c.csv": "../side/c.csv",
        "up": "..",
        "self": ".",
        "loop": "loop",
        "dangling": "nowhere",
        "zero.csv": "/dev/zero",
    }.items():
        (root / name).symlink_to(to)
    (landing / "side/back").symlink_to("../in")
    assert listed(db, root) == ["../side/c.csv", "..data/b.csv", "a.csv"]
    create_stream(db, "t", root)
    expect_ids(db, [1, 2, 3])
    with pytest.raises(psycopg.errors.UndefinedFile):
        db.copy_into("t", root / "pipe.csv")


@pytest.mark.parametrize("swap", ["file", "folder", "fifo"])
def test_what_is_swapped_in_after_the_listing_is_not_read(db, landing, swap):
    root = landing / "in"
    land(root / "a.csv", csv_of(1))
    land(root / "z/b.csv", csv_of(-1))
    land(landing / "outside/b.csv", csv_of(-2))
    db.execute(
        "CREATE ROLE etl LOGIN; CREATE TABLE t (id int) PARTITION BY RANGE (id);"
        "CREATE TABLE high PARTITION OF t FOR VALUES FROM (0) TO (MAXVALUE); GRANT ALL ON t TO etl;"
        f"CREATE SERVER landing FOREIGN DATA WRAPPER autoloader OPTIONS (url '{root}');"
        "GRANT USAGE ON FOREIGN SERVER landing TO etl"
    )
    with db.another("etl") as etl:
        create_stream(etl, "t", root, "manual")
        run(etl, "t")
        assert states(db)["b.csv"] == "PENDING"
        (root / "z/b.csv").unlink()
        if swap == "file":
            (root / "z/b.csv").symlink_to(landing / "outside/b.csv")
        elif swap == "folder":
            (root / "z").rmdir()
            (root / "z").symlink_to(landing / "outside")
        else:
            os.mkfifo(root / "z/b.csv")
        db.execute("CREATE TABLE low PARTITION OF t DEFAULT")
        run(etl, "t")
    assert (ids(db, "low"), states(db)["b.csv"]) == ([], "SKIPPED_MISSING")


@pytest.mark.parametrize("ring", ["on", "off"])
def test_many_files_with_and_without_the_ring(db, landing, ring):
    db.execute(f"SET autoloader.io_uring = {ring}; SET maintenance_work_mem = '1MB'")
    for n in range(2500):
        (landing / f"{n}.csv").write_text(csv_of(n))
    land(landing / "large.csv", csv_of(*range(2500, 200_000)))
    assert db.copy_into("t", landing).files_loaded == 2501
    land(landing / "7.csv", csv_of(7, 200_000))
    land(landing / "new.csv", csv_of(200_001))
    assert db.copy_into("t", landing)[:2] == (2, 2500)
    assert db.rows("SELECT count(*), count(DISTINCT id), max(id) FROM t") == [
        (200_002, 200_002, 200_001)
    ]
    descriptors = Path(f"/proc/{db.value('SELECT pg_backend_pid()')}/fd")
    assert not [link for link in descriptors.iterdir() if "io_uring" in os.readlink(link)]


@pytest.fixture(params=["inotify", "polling", "incremental"])
def watched(request, db, landing):
    """A stream into t that is up and waiting."""
    options = {"useNotifications": False, "backfillInterval": "50 ms"}
    if request.param == "inotify":
        options = {"backfillInterval": "1 day"}
    if request.param == "incremental":
        options |= {"useIncrementalListing": True, "backfillInterval": "300 ms"}
    db.execute("CREATE TABLE t (id int, _load_id bigint)")
    schedule = "50 ms" if request.param == "incremental" else "continuous"
    create_stream(db, "t", landing, schedule, settleTime="1 hour", **options)
    wait_for_listing(db, "t")
    return request.param


def test_no_watermark_of_time_or_name(db, landing, watched):
    land(landing / "m.csv", csv_of(1), mtime=1e9)
    expect_ids(db, [1])
    land(landing / "n.csv", csv_of(2), mtime=1e9)
    expect_ids(db, [1, 2])
    land(landing / "a.csv", csv_of(3), mtime=1e9 - 7 * 86400)
    expect_ids(db, [1, 2, 3])


def test_half_a_file_then_the_rest(db, landing, watched):
    with (landing / "a.csv").open("w") as file:
        print("id\n1\n2", end="", file=file, flush=True)
        expect_ids(db, [1])
        assert states(db) == {"a.csv": "PENDING"}
        print("3\n4", end="" if watched == "inotify" else "\n", file=file)
    expect_ids(db, [1, 4, 23])
    assert db.value("SELECT count(*) FROM autoloader.loads WHERE replaced") == 0


def test_folders_that_appear_and_move(db, landing, watched):
    land(landing / "x/y/a.csv", csv_of(1))
    land(landing / "_staging/z/b.csv", csv_of(2))
    expect_ids(db, [1])
    (landing / "_staging").rename(landing / "ready")
    (landing / "x").rename(landing / "w")
    land(landing / "w/y/c.csv", csv_of(3))
    expect_ids(db, [1, 2, 3])
    expect(db, lambda: states(db), dict.fromkeys(["a.csv", "b.csv", "c.csv"], "INGESTED"))
    assert ids(db) == [1, 2, 3]


def test_the_watch_follows_when_a_folder_above_is_replaced(db, landing):
    land(landing / "above/in/a.csv", csv_of(1))
    create_stream(db, "t", landing / "above/in", backfillInterval="1 day")
    expect_ids(db, [1])
    (landing / "above").rename(landing / "old")
    (landing / "above/in").mkdir(parents=True)
    wait_for_listing(db, "t")
    for id in (2, 3):
        land(landing / f"above/in/{id}.csv", csv_of(id))
        expect_ids(db, range(1, id + 1))


def test_log_rotation_and_recycled_inodes(db, landing, watched):
    for n in range(4):
        (landing / "log.csv").write_text(csv_of(n))
        expect_ids(db, range(n + 1))
        (landing / "log.csv").rename(landing / f"log-{n}.csv")
    for n in range(4, 7):
        (landing / f"{n}.csv").write_text(csv_of(n))
        expect_ids(db, range(n + 1))
        (landing / f"{n}.csv").unlink()


def test_source_that_is_one_file(db, landing):
    land(landing / "_log.csv", csv_of(1))
    create_stream(db, "t", landing / "_log.csv", backfillInterval="1 day")
    expect_ids(db, [1])
    land(landing / "other.csv", csv_of(9))
    land(landing / "_log.csv", csv_of(1, 2))
    expect_ids(db, [1, 2])


def test_incremental_listing_leaves_earlier_names_to_the_backfill(db, landing):
    land(landing / "m.csv", csv_of(1))
    create_stream(db, "t", landing, "50 ms", useIncrementalListing=True, backfillInterval="1 day")
    expect_ids(db, [1])
    land(landing / "a.csv", csv_of(2))
    land(landing / "z.csv", csv_of(3))
    expect_ids(db, [1, 3])
    run(db, "t")
    assert ids(db) == [1, 2, 3]


@contextlib.contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def test_lost_events_are_made_up_for(db, landing):
    db.execute("CREATE TABLE t (id int)")
    create_stream(db, "t", landing, backfillInterval="1 day")
    wait_for_listing(db, "t")
    room = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    with stopped(workers(db, "launcher")[0]):
        for n in range(room + 1):
            (landing / f".noise{n % 2}").touch()
        land(landing / "new/a.csv", csv_of(1))
    expect_ids(db, [1])
    land(landing / "new/b.csv", csv_of(2))
    expect_ids(db, [1, 2])


def test_file_that_copy_into_gives_up_is_taken_over(db, landing):
    db.execute("CREATE TABLE t (id int)")
    land(landing / "a.csv", csv_of(1))
    with db.another() as other, other.connection.transaction(force_rollback=True):
        other.copy_into("t", landing)
        land(landing / "b.csv", csv_of(2))
        create_stream(db, "t", landing, backfillInterval="1 day")
        expect_ids(db, [2])
    expect_ids(db, [1, 2])
    assert stream(db, "t").health == "ok"

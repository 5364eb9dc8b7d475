"""Files land, grow and are renamed while loaders race and processes are killed.

AUTOLOADER_KILLS sets the number of kills, and AUTOLOADER_SEED the seed.
"""

import collections
import contextlib
import os
import random
import signal
import threading
import time

import psycopg
from harness.pipelines import deploy, table
from harness.server import Server
from harness.streams import create_stream, csv_of, expect, ids, land, run

KILLS = int(os.environ.get("AUTOLOADER_KILLS", "15"))
SEED = int(os.environ.get("AUTOLOADER_SEED", "1"))

# The longer the kills go on, the further the pipeline falls behind.
PATIENCE = 40 + KILLS // 5

# Some rows are slow, so that kills fall inside loads.
SETUP = """
CREATE EXTENSION pg_autoloader;
CREATE TABLE t (
    id bigint CHECK (mod(id, 100) > 0 OR pg_sleep(0.004) IS NOT NULL),
    twice bigint, _load_id bigint, _rescued_data jsonb);
CREATE INDEX ON t (_load_id);
"""


PIPELINE = """
CREATE STREAMING TABLE bronze AS SELECT * FROM STREAM read_files('${landing}',
    schema => 'id BIGINT, twice BIGINT', settleTime => '200 ms');
CREATE STREAMING TABLE silver (CONSTRAINT doubled EXPECT (twice = 2 * id));
CREATE FLOW even AS INSERT INTO silver BY NAME SELECT * FROM STREAM bronze WHERE mod(id, 2) = 0;
CREATE FLOW odd AS INSERT INTO silver BY NAME SELECT * FROM STREAM t WHERE mod(id, 2) = 1;
CREATE MATERIALIZED VIEW gold AS SELECT mod(id, 7), count(*), sum(id) FROM silver GROUP BY 1;
"""


class Producer:
    """Writes the records 0, 1, 2, ... into files."""

    def __init__(self, folder):
        self.folder = folder
        self.random = random.Random(SEED)
        self.records = 0
        self.names = 0
        self.growing = {}  # to each path, what is still to be written to it
        self.finished = []
        self.vacated = []

    def rename(self, old, new):
        self.vacated.append(old)
        return old.rename(new)

    def new_path(self):
        if self.vacated and self.random.random() < 0.5:
            return self.vacated.pop()
        self.names += 1
        folder = self.folder / f"d{self.names // 40}"
        folder.mkdir(exist_ok=True)
        return folder / f"{self.names}.csv"

    def content(self):
        first = self.records
        self.records += self.random.randint(1, 200)
        return "id,twice\n" + "".join(f"{n},{2 * n}\n" for n in range(first, self.records))

    def grow(self, path, count):
        rest = self.growing.pop(path)
        with path.open("a") as file:
            file.write(rest[:count])
        if rest[count:]:
            self.growing[path] = rest[count:]
        else:
            self.finished.append(path)

    def step(self):
        action = self.random.choice(["land", "start", "grow", "grow", "grow", "rename", "touch"])
        path = self.new_path()
        if action == "land":
            land(path, self.content())
            self.finished.append(path)
        elif action == "start":
            self.growing[path] = self.content()
            self.grow(path, self.random.randint(0, 300))
        elif action == "grow" and self.growing:
            self.grow(self.random.choice(list(self.growing)), self.random.randint(1, 800))
        elif action == "rename" and self.growing and self.random.random() < 0.5:
            old = self.random.choice(list(self.growing))
            self.growing[self.rename(old, path)] = self.growing.pop(old)
        elif action == "rename" and self.finished:
            index = self.random.randrange(max(len(self.finished) - 20, 0), len(self.finished))
            self.finished[index] = self.rename(self.finished[index], path)
        elif action == "touch" and self.finished:
            self.random.choice(self.finished).touch()

    def finish(self):
        for path, rest in list(self.growing.items()):
            self.grow(path, len(rest))


@contextlib.contextmanager
def repeating(action, pause):
    stop = threading.Event()

    def repeat():
        while not stop.wait(pause):
            action()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def session_that_may_die(server, action, errors):
    def attempt():
        try:
            with server.connect() as db:
                action(db)
        except psycopg.Error as error:
            errors[error.sqlstate] += 1

    return attempt


def kill_something(server, chance):
    """Gives what it did, or None if there was nothing to kill."""
    how = chance.choice(["terminate", "terminate", "cancel", "crash", "crash", "server"])
    if how == "server":
        server.stop(immediate=True)
        server.start()
        return how
    with contextlib.suppress(psycopg.OperationalError, ProcessLookupError), server.connect() as db:
        pids = db.column(
            "SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND "
            "(state = 'active' AND query ~ 'autoloader' OR backend_type = 'autoloader launcher')"
        )
        if pids:
            signals = {
                "terminate": signal.SIGTERM,
                "cancel": signal.SIGINT,
                "crash": signal.SIGKILL,
            }
            os.kill(chance.choice(pids), signals[how])
            return how
    return None


def keep_killing(server):
    chance = random.Random(SEED)
    kills = collections.Counter()
    while kills.total() - kills["cancel"] < KILLS:
        time.sleep(chance.uniform(0.05, 0.5))
        if how := kill_something(server, chance):
            kills[how] += 1
        server.wait_until_ready()
    return kills


def wrong_files(db, paths):
    """The files with a record that is not in the table exactly once, and what the ledger says."""
    counts = collections.Counter(db.column("SELECT id || ',' || twice FROM t"))
    state = "SELECT f::text FROM autoloader.cloud_files_state('t') f WHERE path = %s"
    return [
        (path, seen, db.column(state, path))
        for path in paths
        if (seen := {counts[line] for line in path.read_text().splitlines()[1:]}) != {1}
    ]


def test_every_record_is_there_once(landing):
    producer = Producer(landing)
    errors = collections.Counter()
    with Server({"shared_preload_libraries": "pg_autoloader", "max_wal_size": "64MB"}) as server:
        with server.connect() as db:
            db.execute(SETUP)
            create_stream(db, "t", landing, workers=2, maxFilesPerTrigger=5, settleTime="200 ms")
            create_stream(db, "t", landing / "*/*[05].csv", "300 ms", "some", settleTime="200 ms")
            deploy(db, PIPELINE, landing, "continuous")

        copy = session_that_may_die(
            server, lambda db: db.copy_into("t", landing, ignoreMissingFiles=True), errors
        )
        call = session_that_may_die(server, lambda db: [run(db, name) for name in "tp"], errors)
        with repeating(producer.step, 0.01), repeating(copy, 0.7), repeating(call, 0.5):
            kills = keep_killing(server)
        producer.finish()

        # The last kill may still be taking effect, and a fast shutdown can hang in crash recovery.
        server.stop(immediate=True)
        with server.start().connect() as db:
            expect(db, lambda: wrong_files(db, producer.finished), [], PATIENCE)
            assert db.value("SELECT count(*) FROM t") == producer.records
            bad = "SELECT target, path, raw, reason FROM autoloader.bad_records"
            assert db.rows(f"{bad} WHERE target = 't'") == []
            unsettled = (
                "SELECT f::text FROM autoloader.files f "
                "WHERE ingestion_state IN ('PENDING', 'PROCESSING', 'FAILED') OR error ~ 'died'"
            )
            expect(db, lambda: db.column(unsettled), [], PATIENCE)
            groups = [range(n, producer.records, 7) for n in range(7)]
            gold = [(group[0], len(group), sum(group)) for group in groups]
            expect(db, lambda: table(db, "gold"), gold, PATIENCE)
            assert db.value("SELECT count(DISTINCT id) FROM silver") == producer.records
            # The pipeline goes at its own pace, and a cut record is bad until its file is replaced.
            expect(db, lambda: db.rows(bad), [], PATIENCE)
        assert [line for line in server.crashes() if "signal 9" not in line] == []
        assert "XX000" not in errors
    n = producer.records
    print(f"{n} records in {len(producer.finished)} files; {dict(kills)}; errors {dict(errors)}")


def test_bursts_of_small_files_into_a_table_without_load_ids(landing):
    """Enough files at once to be presumed new, and their loads told by the ledger alone."""
    chance = random.Random(SEED)
    paths = []

    def burst():
        first = len(paths)
        for n in range(first, first + 200):
            paths.append(landing / f"_{first}" / f"{n}.csv")
            land(paths[n], csv_of(n))
        (landing / f"_{first}").rename(landing / str(first))
        paths[first:] = [landing / str(first) / path.name for path in paths[first:]]
        for n in chance.sample(range(len(paths)), 5):
            paths[n] = paths[n].rename(paths[n].with_name(f"r{paths[n].name}"))

    errors = collections.Counter()
    with Server({"shared_preload_libraries": "pg_autoloader"}) as server:
        with server.connect() as db:
            db.execute("CREATE EXTENSION pg_autoloader; CREATE TABLE t (id int)")
            create_stream(db, "t", landing, workers=2)
        copy = session_that_may_die(
            server, lambda db: db.copy_into("t", landing, ignoreMissingFiles=True), errors
        )
        with repeating(burst, 0.2), repeating(copy, 0.1):
            keep_killing(server)
        server.stop(immediate=True)
        with server.start().connect() as db:
            expect(db, lambda: ids(db) == list(range(len(paths))), True, PATIENCE)
            loads = "SELECT count(DISTINCT load_id), sum(rows_loaded) FROM autoloader.loads"
            assert db.rows(loads) == [(len(paths), len(paths))]
        assert [line for line in server.crashes() if "signal 9" not in line] == []
        assert "XX000" not in errors

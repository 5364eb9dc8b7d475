"""Backlogs, many small files, listings and the time from landing to visible."""

import random
import shutil
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import sides
from bench.measure import SCALE, Side, compare, report
from bench.shapes import MIXED
from harness.streams import create_stream, land, wait_for_listing


def split(source, folder, files, rows):
    """Deals the rows of a CSV file out into this many, each with the header."""
    header, *lines = source.read_bytes().splitlines(keepends=True)
    folder.mkdir()
    paths = [folder / f"{n:06}.csv" for n in range(files)]
    for n, path in enumerate(paths):
        start = n * rows % len(lines)
        path.write_bytes(header + b"".join(lines[start : start + rows]))
    return paths


def remove(folder):
    """In parallel, as a disk that discards freed blocks at once takes milliseconds a file."""
    with ThreadPoolExecutor(64) as threads:
        list(threads.map(Path.unlink, folder.iterdir()))
    folder.rmdir()


def bench_backlog(db, folder):
    source = MIXED.csv(db, folder)
    backlog = folder / "backlog"
    backlog.mkdir()
    paths = [shutil.copyfile(source, backlog / f"{n}.csv") for n in range(4)]

    def copy(session, share):
        for path in share:
            session.execute(sides.copy_sql(path))

    with db.another() as other, ThreadPoolExecutor(2) as threads:
        both = sides.loading(
            db, MIXED, lambda: list(threads.map(copy, [db, other], [paths[::2], paths[1::2]]))
        )
        work = "A backlog of large CSV files, 2 workers"
        compare(
            work,
            "two `COPY` connections",
            sides.stream(db, MIXED, backlog, workers=2),
            both,
            goal=2.2,
        )
    remove(backlog)


def bench_small_files(db, folder):
    small = folder / "small"
    count = len(split(MIXED.csv(db, folder), small, int(20_000 * SCALE), rows=20))
    loop = f"""
        DROP TABLE IF EXISTS their_ledger;
        CREATE TABLE their_ledger (path text PRIMARY KEY, loaded_at timestamptz DEFAULT now());
        DO $$ DECLARE path text; BEGIN
            FOR path IN SELECT '{small}/' || name FROM pg_ls_dir('{small}') name ORDER BY 1 LOOP
                EXECUTE format('COPY target FROM %L (FORMAT csv, HEADER)', path);
                INSERT INTO their_ledger VALUES (path);
            END LOOP;
        END $$"""
    theirs = sides.statement(db, MIXED, loop)
    for how, ours in [
        ("`copy_into`", sides.copy_into(db, MIXED, small)),
        ("a stream of 2 workers", sides.stream(db, MIXED, small, workers=2)),
        ("a stream of 1 worker", sides.stream(db, MIXED, small)),
    ]:
        prepare = ours.prepare
        ours.prepare = lambda prepare=prepare: (prepare(), db.execute("VACUUM autoloader.file"))
        against = "a PL/pgSQL loop of `COPY` and a ledger insert"
        compare(f"{count:,} files of 20 rows, {how}", against, ours, theirs, goal=2.5)
    remove(small)


def load_tiny_files(db, table, folder, count):
    folder.mkdir()
    for n in range(count):
        (folder / f"{n:07}.csv").write_text(f"id\n{n}\n")
    db.execute(f"CREATE TABLE {table} (id integer PRIMARY KEY)")
    assert db.copy_into(table, folder).files_loaded == count


def median_latency(db, table, folder, deliver=lambda: None, samples=41, spread=0.05):
    """Files land at random moments.  "deliver" is called while waiting for each."""
    chance = random.Random(1)
    first = db.value(f"SELECT max(id) + 1 FROM {table}")
    seconds = []
    for n in range(first, first + samples):
        time.sleep(chance.uniform(0, spread))
        start = time.perf_counter()
        land(folder / f"late-{n}.csv", f"id\n{n}\n")
        while not db.rows(f"SELECT 1 FROM {table} WHERE id = {n}"):
            deliver()
            time.sleep(0.0002)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def stream_latency(db, table, folder):
    create_stream(db, table, folder)
    wait_for_listing(db, table)
    wait_for_listing(db, table)
    latency = median_latency(db, table, folder)
    db.execute("SELECT autoloader.drop(%s)", table)
    return latency


def polling_latency(db, table, folder):
    def on_the_second():
        time.sleep(1 - time.time() % 1)
        db.copy_into(table, folder)

    return median_latency(db, table, folder, on_the_second, samples=11, spread=1)


def ledger_bytes(db):
    db.execute("VACUUM FULL autoloader.file, autoloader.load")
    db.execute("VACUUM ANALYZE autoloader.file")
    return db.value(
        "SELECT pg_total_relation_size('autoloader.file')"
        " + pg_total_relation_size('autoloader.load')"
    )


def bench_listing_and_latency(db, folder):
    count = int(100_000 * SCALE)
    many = folder / "many"
    before = ledger_bytes(db)
    load_tiny_files(db, "many", many, count)
    size = (ledger_bytes(db) - before) / count

    db.execute(
        "CREATE TABLE many_ledger (name text PRIMARY KEY, size bigint, modification timestamptz)"
    )
    files = f"pg_ls_dir('{many}') name, pg_stat_file('{many}/' || name) file"
    db.execute(f"INSERT INTO many_ledger SELECT name, size, modification FROM {files}")
    db.execute("VACUUM ANALYZE many_ledger")
    new_files = (
        f"SELECT count(*) FROM (SELECT name, size, modification FROM {files}) listed "
        "LEFT JOIN many_ledger known USING (name, size, modification) WHERE known.name IS NULL"
    )
    found = []
    compare(
        f"A listing that finds nothing new among {count:,} loaded files",
        "`pg_ls_dir` with `pg_stat_file`, joined to a ledger",
        Side(lambda: found.append(db.copy_into("many", many).files_loaded), result=found.pop),
        Side(lambda: found.append(db.value(new_files)), result=found.pop),
        goal=2,
    )

    load_tiny_files(db, "few", folder / "few", 100)
    work = f"From landing to visible, {count:,} files loaded"
    among_many = stream_latency(db, "many", many)
    report(work, "the same with 100 files", among_many, stream_latency(db, "few", folder / "few"))
    polling = polling_latency(db, "few", folder / "few")
    report(work, "a poll of 100 files once a second", among_many, polling, goal=10)
    print(f"| History a file, with indexes: {size:.0f} bytes | | | | | |")
    db.execute("DROP TABLE many, few, many_ledger")
    remove(many)

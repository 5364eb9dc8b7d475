"""What the tests of streams share."""

import os
from pathlib import Path

import psycopg

from harness.server import wait_until


def land(path, content, mtime=None):
    """Puts a whole file in place at once, as a careful producer does."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name[:100]}.draft")
    draft.write_bytes(content.encode() if isinstance(content, str) else content)
    if mtime is not None:
        os.utime(draft, (mtime, mtime))
    draft.rename(path)


def csv_of(*ids):
    return "id\n" + "".join(f"{id}\n" for id in ids)


def create_stream(db, target, path, schedule="continuous", name=None, query=None, **options):
    return db.value(
        "SELECT autoloader.create_stream(%s, %s, NULL, %s, %s, %s, %s)",
        *(target, path, options, query, schedule, name),
    )


def run(db, name):
    db.execute("CALL autoloader.run(%s)", name)


def stream(db, name):
    """Its row of the view, whose columns are attributes."""
    cursor = db.execute("SELECT * FROM autoloader.streams WHERE name = %s", name)
    cursor.row_factory = psycopg.rows.namedtuple_row
    return cursor.fetchone()


def ids(db, table="t"):
    if db.value("SELECT to_regclass(%s)", table) is None:
        return None
    return db.column(f"SELECT id FROM {table} ORDER BY id")


def states(db, table="t"):
    """By the files' base names."""
    rows = db.rows("SELECT path, ingestion_state FROM autoloader.cloud_files_state(%s)", table)
    return {Path(path).name: state for path, state in rows}


def expect(db, observe, wanted, timeout=30):
    """Waits until observe() gives this, and on failure shows what the streams say."""
    try:
        wait_until(lambda: observe() == wanted, timeout)
    except TimeoutError:
        seen = observe()
        assert seen == wanted, (seen, db.rows("SELECT name, health FROM autoloader.streams"))


def expect_ids(db, wanted, table="t"):
    expect(db, lambda: ids(db, table), list(wanted))


def expect_health(db, name, words):
    expect(db, lambda: words in (health := stream(db, name).health) or health, True)


def wait_for_listing(db, name):
    """Returns once the stream has listed its source since this call began."""
    since = db.value("SELECT clock_timestamp()")
    db.execute("SELECT autoloader.resume(%s)", name)
    expect(db, lambda: (stream(db, name).last_listed_at or since) > since, True)


def workers(db, kind="worker"):
    return db.column(
        "SELECT pid FROM pg_stat_activity WHERE backend_type = %s", f"autoloader {kind}"
    )


def block_inserts(db, table="t"):
    """Makes each row wait for as long as some session holds advisory lock 1."""
    db.execute(
        "CREATE FUNCTION wait_for_lock() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0 AS "
        "$$ BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NEW; END $$;"
        f"CREATE TRIGGER wait BEFORE INSERT ON {table} "
        "FOR EACH ROW EXECUTE FUNCTION wait_for_lock();"
        "SELECT pg_advisory_lock(1)"
    )


def blocked(db):
    """The processes that block_inserts() is holding up."""
    return db.column(
        "SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1 AND NOT granted"
    )

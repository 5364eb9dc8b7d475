"""The ways to fill the table "target" that are set against each other."""

import json

from bench.data import COPY_OPTIONS
from bench.measure import Side
from harness.streams import create_stream, run

DIGEST = "SELECT count(*), sum(hash_record_extended(target, 0)) FROM target"


def loading(db, shape, load):
    """A side that fills a new logged table, and whose result is a digest of its rows."""

    def prepare():
        db.execute(f"DROP TABLE IF EXISTS target; {shape.ddl}")
        db.execute("CHECKPOINT")

    return Side(load, prepare, lambda: db.rows(DIGEST))


def statement(db, shape, sql):
    return loading(db, shape, lambda: db.execute(sql))


def copy_sql(path, table="target"):
    return f"COPY {table} FROM '{path}' ({COPY_OPTIONS[path.suffix]})"


def copy(db, shape, path):
    return statement(db, shape, copy_sql(path))


def copy_into(db, shape, path, **arguments):
    return loading(db, shape, lambda: db.copy_into("target", path, **arguments))


def stream(db, shape, path, **options):
    return loading(
        db, shape, lambda: run(db, create_stream(db, "target", path, "manual", **options))
    )


def read_files(shape, path, **options):
    return (
        f"autoloader.read_files('{path}', NULL, '{json.dumps(options)}') AS file({shape.columns})"
    )


def insert(db, shape, source):
    return statement(db, shape, f"INSERT INTO target SELECT * FROM {source}")


def foreign_table(db, name, columns, server, **options):
    listed = ", ".join(f"{option} '{value}'" for option, value in options.items())
    db.execute(
        f"DROP FOREIGN TABLE IF EXISTS {name};"
        f"CREATE FOREIGN TABLE {name} ({columns}) SERVER {server} OPTIONS ({listed})"
    )
    return name

"""Upserts, against the usual way through a staging table."""

from dataclasses import replace

from bench import sides
from bench.measure import compare
from bench.shapes import KEYED


def against_staging(db, work, shape, path, select, **options):
    sql = (
        "CREATE TEMP TABLE staging (LIKE target) ON COMMIT DROP;"
        f"{sides.copy_sql(path, 'staging')};"
        f"INSERT INTO target {select} ON CONFLICT (id) DO UPDATE SET "
        + ", ".join(f"{name} = excluded.{name}" for name in shape.fields if name != "id")
    )
    ours = sides.copy_into(db, shape, path, mergeKeys="id", **options)
    against = "`COPY` to staging, `INSERT … ON CONFLICT`"
    compare(work, against, ours, sides.statement(db, shape, sql), 1.5)


def bench_upsert(db, folder):
    for share, known in [("half", "mod(id, 2) = 0"), ("all", "true")]:
        filled = replace(
            KEYED,
            target=f"{KEYED.target};"
            f"INSERT INTO target SELECT * FROM {KEYED.table(db)} WHERE {known};"
            "UPDATE target SET paid = NULL WHERE mod(id, 1000) = 0",
        )
        work = f"Upsert, {share} of the keys known"
        against_staging(db, work, filled, KEYED.csv(db, folder), "TABLE staging")


def bench_upsert_repeats(db, folder):
    changed = {"id": ("bigint", "mod(n, 5000)"), "created": ("timestamp", "to_timestamp(n)")}
    shape = replace(KEYED, name="repeats", fields=KEYED.fields | changed)
    latest = "SELECT DISTINCT ON (id) * FROM staging ORDER BY id, created DESC"
    work = "Upsert, 5,000 keys over and over"
    against_staging(db, work, shape, shape.csv(db, folder), latest, sequenceBy="created")

"""A small file through to a grouped view, and change data capture."""

import itertools
from dataclasses import replace

from bench import sides
from bench.measure import SCALE, Side, compare
from bench.shapes import MIXED
from harness.pipelines import deploy
from harness.streams import land, run

GROUPED = "SELECT shop, sum(total), count(*), avg(total), max(id) FROM {}_silver GROUP BY shop"
MEDALLION = f"""
    CREATE STREAMING TABLE ${{size}}_bronze AS SELECT * FROM STREAM read_files('${{landing}}');
    CREATE STREAMING TABLE ${{size}}_silver (
        CONSTRAINT has_id EXPECT (id > 0) ON VIOLATION DROP ROW)
    AS SELECT id, shop, CAST(total AS DECIMAL(12,2)) AS total FROM STREAM ${{size}}_bronze;
    CREATE MATERIALIZED VIEW ${{size}}_gold AS {GROUPED.format("${size}")}"""


def sales(db, path, count):
    values = "n AS id, mod(n, 100) AS shop, n / 100.0 AS total"
    rows = f"SELECT {values} FROM generate_series(1, {count}) n"
    db.execute(f"COPY ({rows}) TO '{path}' (FORMAT csv, HEADER)")
    return path


def carrying_a_file(db, folder, size, rows, content):
    """Each run takes one more file through a pipeline that began with so many rows."""
    source = folder / size
    source.mkdir()
    source.chmod(0o777)
    first = sales(db, source / "first.csv", rows)
    deploy(db, MEDALLION, source, name=size, size=size)
    run(db, size)
    first.unlink()
    db.execute(f"VACUUM ANALYZE {size}_bronze, {size}_silver")
    db.execute("CHECKPOINT")
    numbers = itertools.count()
    return Side(lambda: run(db, size), lambda: land(source / f"{next(numbers)}.csv", content))


def bench_medallion(db, folder):
    content = sales(db, folder / "sales.csv", 10_000).read_bytes()
    rows = int(10_000_000 * SCALE)
    large = carrying_a_file(db, folder, "large", rows, content)
    small = carrying_a_file(db, folder, "small", 100_000, content)
    db.execute(f"CREATE MATERIALIZED VIEW theirs AS {GROUPED.format('large')}")
    work = f"10,000 rows from file to gold, over {rows:,}"
    compare(
        work,
        "`REFRESH MATERIALIZED VIEW`",
        replace(large, result=lambda: db.rows("TABLE large_gold ORDER BY shop")),
        Side(
            lambda: db.execute("REFRESH MATERIALIZED VIEW theirs"),
            result=lambda: db.rows("TABLE theirs ORDER BY shop"),
        ),
        goal=20,
    )
    compare(work, "the same over 100,000", large, small, goal=0.5)
    db.execute("DROP TABLE large_bronze, large_silver, large_gold CASCADE")
    db.execute("DROP TABLE small_bronze, small_silver, small_gold")


def events(name, key, first):
    fields = {
        "id": ("bigint", key),
        "lsn": ("bigint", f"{first} + n"),
        "op": ("text", "CASE WHEN random() < 0.05 THEN 'd' ELSE 'u' END"),
    }
    return replace(MIXED, name=name, rows=200_000, fields=MIXED.fields | fields)


def bench_cdc(db, folder):
    """The second file changes known keys and brings new ones."""
    known = events("known", "n", 0)
    changes = events("changes", f"random() * {int(300_000 * SCALE)}", 10**7)
    names = [name for name in changes.fields if name != "op"]
    source = folder / "cdc"
    definition = f"""
        CREATE STREAMING TABLE events ({changes.columns})
        AS SELECT * FROM STREAM read_files('${{landing}}');
        CREATE STREAMING TABLE ours;
        APPLY CHANGES INTO ours FROM STREAM events KEYS (id) APPLY AS DELETE WHEN op = 'd'
        SEQUENCE BY lsn COLUMNS * EXCEPT (op)"""

    def prepare_ours():
        db.execute("DROP TABLE IF EXISTS events, ours")
        (source / "2.csv").unlink(missing_ok=True)
        land(source / "1.csv", known.csv(db, folder).read_bytes())
        deploy(db, definition, source, name="cdc")
        run(db, "cdc")
        land(source / "2.csv", changes.csv(db, folder).read_bytes())
        db.execute("ANALYZE ours; CHECKPOINT")

    def merge(shape):
        db.execute(f"""
            CREATE TEMP TABLE staging ({shape.columns}) ON COMMIT DROP;
            {sides.copy_sql(shape.csv(db, folder), "staging")};
            MERGE INTO theirs t
            USING (SELECT DISTINCT ON (id) * FROM staging ORDER BY id, lsn DESC) s ON t.id = s.id
            WHEN MATCHED AND s.lsn > t.lsn AND s.op = 'd' THEN DELETE
            WHEN MATCHED AND s.lsn > t.lsn THEN
                UPDATE SET {", ".join(f"{name} = s.{name}" for name in names[1:])}
            WHEN NOT MATCHED AND s.op <> 'd' THEN
                INSERT VALUES ({", ".join(f"s.{name}" for name in names)})""")

    def prepare_theirs():
        db.execute(
            f"DROP TABLE IF EXISTS theirs; CREATE TABLE theirs ({known.columns}, PRIMARY KEY (id));"
            "ALTER TABLE theirs DROP op"
        )
        merge(known)
        db.execute("ANALYZE theirs; CHECKPOINT")

    def digest(table):
        return lambda: db.rows(f"SELECT count(*), sum(hashtext(t::text)) FROM {table} t")

    compare(
        "CDC type 1, from the file",
        "`COPY` to staging, `MERGE`",
        Side(lambda: run(db, "cdc"), prepare_ours, digest("ours")),
        Side(lambda: merge(changes), prepare_theirs, digest("theirs")),
        goal=1,
    )
    db.execute("DROP TABLE events, ours, theirs")

"""Tables with keys and partitions, queries, and upserts."""

from bench.data import MIXED
from bench.measure import Side, compare, digest

KEYED = f"CREATE TABLE {{t}} ({MIXED.columns}, PRIMARY KEY (id))"
PARTITIONED = f"CREATE TABLE {{t}} ({MIXED.columns}) PARTITION BY RANGE (day);" + "".join(
    f"CREATE TABLE {{t}}_{year} PARTITION OF {{t}} "
    f"FOR VALUES FROM ('{year}-01-01') TO ('{year + 1}-01-01');"
    for year in range(2020, 2026)
)
REFERRING = f"""CREATE TABLE IF NOT EXISTS days (day date PRIMARY KEY);
    INSERT INTO days SELECT date '2020-01-01' + generate_series(0, 2000) ON CONFLICT DO NOTHING;
    CREATE TABLE {{t}} ({MIXED.columns}, FOREIGN KEY (day) REFERENCES days)"""
BY_HAND = "`COPY` to staging, `INSERT … ON CONFLICT`"
NAMES = "id, customer, name, note, amount, ratio, paid, day, created, updated".split(", ")


def side(db, table, ddl, run):
    def prepare():
        db.execute(f"DROP TABLE IF EXISTS {table}; {ddl.replace('{t}', table)}")
        db.execute("CHECKPOINT")

    return Side(run, prepare, lambda: digest(db, table))


def copy_side(db, ddl, path):
    return side(
        db, "theirs", ddl, lambda: db.execute(f"COPY theirs FROM '{path}' (FORMAT csv, HEADER)")
    )


def copy_into_side(db, ddl, path, **arguments):
    return side(db, "ours", ddl, lambda: db.copy_into("ours", path, **arguments))


def bench_keys_and_partitions(db, folder):
    path = MIXED.csv(db, folder)
    for work, ddl in [
        ("CSV into a primary key", KEYED),
        ("CSV into 6 partitions", PARTITIONED),
        ("CSV with a foreign key to 2,001 rows", REFERRING),
    ]:
        compare(work, "`COPY`", copy_into_side(db, ddl, path), copy_side(db, ddl, path))


def bench_duplicates(db, folder):
    clean = MIXED.csv(db, folder)
    dirty = folder / "duplicates.csv"
    with clean.open() as lines, dirty.open("w") as file:
        file.writelines(line * (2 if n % 100 == 99 else 1) for n, line in enumerate(lines))
    compare(
        "CSV, 1% duplicate keys",
        "`COPY` of the clean file",
        copy_into_side(db, KEYED, dirty),
        copy_side(db, KEYED, clean),
        goal=1,
    )


def bench_query(db, folder):
    path = MIXED.csv(db, folder)
    ddl = f"CREATE TABLE {{t}} ({MIXED.columns})"
    query = (
        "SELECT id::bigint, customer::integer, name, note, amount::numeric(12,2), "
        "ratio::double precision, paid::boolean, day::date, created::timestamp, updated FROM source"
    )
    compare(
        "CSV through a casting `query`",
        "`COPY`",
        copy_into_side(db, ddl, path, query=query),
        copy_side(db, ddl, path),
        goal=2,
    )


def through_staging(path, select):
    return (
        f"CREATE TEMP TABLE staging (LIKE theirs) ON COMMIT DROP;"
        f"COPY staging FROM '{path}' (FORMAT csv, HEADER);"
        f"INSERT INTO theirs {select} ON CONFLICT (id) DO UPDATE SET "
        + ", ".join(f"{name} = excluded.{name}" for name in NAMES[1:])
    )


def bench_upsert(db, folder):
    path = MIXED.csv(db, folder)
    by_hand = through_staging(path, "TABLE staging")
    for share, known in [("half", "mod(id, 2) = 0"), ("all", "true")]:
        ddl = f"{KEYED}; INSERT INTO {{t}} SELECT * FROM {MIXED.table(db)} WHERE {known}"
        ddl += "; UPDATE {t} SET paid = NULL WHERE mod(id, 1000) = 0"
        compare(
            f"Upsert, {share} of the keys known",
            BY_HAND,
            copy_into_side(db, ddl, path, mergeKeys="id"),
            side(db, "theirs", ddl, lambda: db.execute(by_hand)),
            goal=1.5,
        )


def bench_upsert_repeats(db, folder):
    changed = {"id": "mod(id, 5000)", "created": "timestamp '2020-01-01' + id * interval '1s'"}
    select = ", ".join(f"{changed.get(name, name)} AS {name}" for name in NAMES)
    path = MIXED.export(db, folder / "repeats.csv", select, "FORMAT csv, HEADER")
    by_hand = through_staging(
        path, "SELECT DISTINCT ON (id) * FROM staging ORDER BY id, created DESC"
    )
    compare(
        "Upsert, 5,000 keys over and over",
        BY_HAND,
        copy_into_side(db, KEYED, path, mergeKeys="id", sequenceBy="created"),
        side(db, "theirs", KEYED, lambda: db.execute(by_hand)),
        goal=1.5,
    )

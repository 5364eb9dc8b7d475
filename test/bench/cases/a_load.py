"""Clean CSV and JSON files into a ready table."""

from bench.data import INTEGERS, LONG_TEXT, MIXED
from bench.measure import compare, table_load


def copy_side(db, shape, path):
    sql = f"COPY theirs FROM '{path}' (FORMAT csv, HEADER)"
    return table_load(db, "theirs", shape.columns, lambda: db.execute(sql))


def copy_into_side(db, shape, path, **options):
    return table_load(db, "ours", shape.columns, lambda: db.copy_into("ours", path, **options))


def bench_csv(db, folder):
    for work, shape, goal in [
        ("CSV, 10 mixed columns", MIXED, 3),
        ("CSV, long text", LONG_TEXT, 2.5),
        ("CSV, 3 integers", INTEGERS, 1.8),
    ]:
        path = shape.csv(db, folder)
        compare(work, "`COPY`", copy_into_side(db, shape, path), copy_side(db, shape, path), goal)


def bench_json(db, folder):
    path = MIXED.json_lines(db, folder)
    db.execute(
        f"CREATE FOREIGN TABLE json_lines (line jsonb) SERVER file_fdw OPTIONS "
        f"(filename '{path}', format 'csv', quote E'\\x01', delimiter E'\\x02')"
    )
    sql = (
        "INSERT INTO theirs SELECT r.* FROM json_lines, jsonb_populate_record(NULL::theirs, line) r"
    )
    compare(
        "JSON lines, 10 mixed columns",
        "`jsonb_populate_record` over file_fdw",
        copy_into_side(db, MIXED, path),
        table_load(db, "theirs", MIXED.columns, lambda: db.execute(sql)),
        goal=10,
    )

"""Rows and tables of other shapes, and the other ways to start a load."""

from dataclasses import replace

from bench import shapes, sides
from bench.measure import compare
from bench.shapes import MIXED


def against_copy(db, folder, work, shape, goal=2):
    path = shape.csv(db, folder)
    compare(work, "`COPY`", sides.copy_into(db, shape, path), sides.copy(db, shape, path), goal)


def bench_shapes_csv(db, folder):
    against_copy(db, folder, "CSV, 500 columns", shapes.WIDE)
    against_copy(db, folder, "CSV, 200 columns, 95% empty", shapes.SPARSE)
    against_copy(db, folder, "CSV, quotes and line breaks in every value", shapes.QUOTED)
    against_copy(db, folder, "CSV, non-ASCII text", shapes.NON_ASCII)
    against_copy(db, folder, "CSV, uuids and arrays", shapes.ARRAYS)
    against_copy(db, folder, "CSV, nested `jsonb`", shapes.NESTED)
    against_copy(db, folder, "CSV, values of 50 kB", shapes.LARGE_VALUES, goal=1)


def bench_shapes_json_parquet(db, folder):
    for work, shape in [
        ("500 columns", shapes.WIDE),
        ("200 columns, 95% empty", shapes.SPARSE),
        ("uuids and arrays", shapes.ARRAYS),
        ("nested `jsonb`", shapes.NESTED),
    ]:
        for format, path, against, their_path in [
            ("JSON lines", shape.json_lines(db, folder), "`COPY` of CSV", shape.csv(db, folder)),
            ("Parquet", shape.parquet(db, folder), "`COPY` binary", shape.binary(db, folder)),
        ]:
            ours, theirs = sides.copy_into(db, shape, path), sides.copy(db, shape, their_path)
            compare(f"{format}, {work}", against, ours, theirs, 2)


def bench_targets(db, folder):
    against_copy(db, folder, "CSV into a primary key", shapes.KEYED, goal=1)
    against_copy(db, folder, "CSV into three indexes", shapes.INDEXED, goal=1)
    against_copy(db, folder, "CSV into 6 partitions", shapes.PARTITIONED)
    against_copy(db, folder, "CSV with a foreign key to 2,001 rows", shapes.REFERRING)


def bench_interfaces(db, folder):
    path = MIXED.csv(db, folder)
    casts = ", ".join(f"{name}::{type}" for name, type in MIXED.types.items())

    def insert(source):
        return sides.insert(db, MIXED, source)

    table = sides.foreign_table(db, "our_file", MIXED.columns, "files", path=path)
    for how, ours in [
        ("a stream", sides.stream(db, MIXED, path)),
        ("a `query`", sides.copy_into(db, MIXED, path, query=f"SELECT {casts} FROM source")),
        ("`INSERT` from `read_files`", insert(sides.read_files(MIXED, path))),
        ("`INSERT` from a foreign table", insert(table)),
    ]:
        compare(f"CSV through {how}", "`COPY`", ours, sides.copy(db, MIXED, path), 2)

    parquet = sides.read_files(MIXED, MIXED.parquet(db, folder))
    theirs = sides.copy(db, MIXED, MIXED.binary(db, folder))
    for how, source, goal in [
        ("`INSERT` from `read_files`", parquet, 1.8),
        ("`INSERT` that goes row by row", f"{parquet} LIMIT {2**62}", 1),
    ]:
        compare(f"Parquet through {how}", "`COPY` binary", insert(source), theirs, goal)


def one_by_one(db, folder, rows):
    shape = replace(MIXED, name=f"tiny_{rows}", rows=rows)
    content = shape.csv(db, folder).read_bytes()
    paths = [folder / f"{shape.name}-{n}.csv" for n in range(300)]
    for path in paths:
        path.write_bytes(content)

    def side(statement):
        return sides.loading(db, shape, lambda: [db.execute(statement(path)) for path in paths])

    ours = side(lambda path: f"SELECT autoloader.copy_into('target', '{path}')")
    compare(f"300 calls, each for one file of {rows} rows", "`COPY`", ours, side(sides.copy_sql), 1)


def bench_single_files(db, folder):
    """What a call costs, whatever its size.  COPY keeps no history."""
    for rows in (20, 200):
        one_by_one(db, folder, rows)

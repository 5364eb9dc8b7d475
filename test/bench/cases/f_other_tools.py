"""Against pgloader, DuckDB and file_fdw."""

import subprocess

import duckdb
from bench import sides
from bench.measure import Side, compare
from bench.shapes import FEWER, MIXED

AGGREGATE = "SELECT sum(customer), sum(amount), max(day) FROM {}"


def bench_pgloader(db, folder):
    path = FEWER.csv(db, folder)
    commands = folder / "pgloader.load"
    commands.write_text(
        f"LOAD CSV FROM '{path}'"
        f" INTO postgresql://postgres@unix:{db.server.folder}:5432/postgres TARGET TABLE target"
        " WITH skip header = 1, fields terminated by ',', fields escaped by double-quote;"
    )
    pgloader = ["pgloader", "--root-dir", f"{folder}/pgloader/", commands]
    theirs = sides.loading(db, FEWER, lambda: subprocess.check_output(pgloader))
    compare("CSV, 10 mixed columns", "pgloader", sides.copy_into(db, FEWER, path), theirs, 2)


def bench_duckdb(db, folder):
    """DuckDB writes its own columnar storage here, and no row reaches PostgreSQL."""
    with duckdb.connect(folder / "duck.db", config={"threads": 1}) as duck:
        for work, path in [
            ("CSV", MIXED.csv(db, folder)),
            ("JSON lines", MIXED.json_lines(db, folder)),
            ("Parquet with snappy", MIXED.parquet(db, folder)),
        ]:
            totals = AGGREGATE.format("target")
            ours = sides.copy_into(db, MIXED, path)
            ours.result = lambda totals=totals: db.rows(totals)
            theirs = Side(
                lambda path=path: duck.execute(f"COPY target FROM '{path}'"),
                lambda: duck.execute(f"DROP TABLE IF EXISTS target; {MIXED.ddl}; CHECKPOINT"),
                lambda totals=totals: duck.execute(totals).fetchall(),
            )
            against = "DuckDB into its own table, one thread"
            compare(f"{work}, 10 mixed columns", against, ours, theirs)


def aggregate(execute, source):
    def run():
        return execute(AGGREGATE.format(source)).fetchall()

    return Side(run, result=run)


def bench_read(db, folder):
    path = MIXED.csv(db, folder)
    options = {"filename": path, "format": "csv", "header": "true"}
    their_file = sides.foreign_table(db, "their_file", MIXED.columns, "file_fdw", **options)
    duck_file = f"read_csv('{path}', types = {{'amount': 'decimal(12,2)'}})"
    duck = duckdb.connect(config={"threads": 1})
    for name, source in [
        ("foreign table", sides.foreign_table(db, "our_file", MIXED.columns, "files", path=path)),
        ("`read_files`", sides.read_files(MIXED, path)),
    ]:
        work, ours = f"CSV aggregate, {name}", aggregate(db.execute, source)
        compare(work, "file_fdw", ours, aggregate(db.execute, their_file), 3)
        compare(work, "DuckDB, one thread", ours, aggregate(duck.execute, duck_file), 1)

"""An aggregate over three columns of a CSV file, on one core."""

import duckdb
from bench.data import MIXED
from bench.measure import Side, compare

AGGREGATE = "SELECT sum(customer), sum(amount), max(day) FROM {}"


def query_side(run):
    return Side(run, result=run)


def bench_read(db, folder):
    path = MIXED.csv(db, folder)
    db.execute(
        f"CREATE SERVER reading FOREIGN DATA WRAPPER autoloader OPTIONS (url '{folder}');"
        f"CREATE FOREIGN TABLE our_file ({MIXED.columns}) SERVER reading OPTIONS (path '{path}');"
        f"CREATE FOREIGN TABLE their_file ({MIXED.columns}) SERVER file_fdw"
        f" OPTIONS (filename '{path}', format 'csv', header 'true')"
    )
    duck = duckdb.connect(config={"threads": 1})
    duck_file = f"read_csv('{path}', types = {{'amount': 'decimal(12,2)'}})"

    def in_postgres(source):
        return query_side(lambda: db.rows(AGGREGATE.format(source)))

    in_duckdb = query_side(lambda: duck.execute(AGGREGATE.format(duck_file)).fetchall())
    for name, source in [
        ("foreign table", "our_file"),
        ("`read_files`", f"autoloader.read_files('{path}') AS t({MIXED.columns})"),
    ]:
        work = f"CSV aggregate, {name}"
        compare(work, "file_fdw", in_postgres(source), in_postgres("their_file"), 3)
        compare(work, "DuckDB, one thread", in_postgres(source), in_duckdb, 1)

"""A compressed CSV file into a ready table."""

import subprocess

from bench.cases.a_load import copy_into_side
from bench.data import MIXED
from bench.measure import compare, table_load


def bench_gzip(db, folder):
    plain = MIXED.csv(db, folder)
    subprocess.check_call(["gzip", "-kf", plain])
    sql = f"COPY theirs FROM PROGRAM 'gzip -dc {plain}.gz' (FORMAT csv, HEADER)"
    compare(
        "gzip CSV, 10 mixed columns",
        "`COPY FROM PROGRAM 'gzip -dc'`",
        copy_into_side(db, MIXED, f"{plain}.gz"),
        table_load(db, "theirs", MIXED.columns, lambda: db.execute(sql)),
        goal=2.5,
    )

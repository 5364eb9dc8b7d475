"""A clean file of each format into a ready table."""

import subprocess

from bench import sides
from bench.measure import compare
from bench.shapes import FEWER, INTEGERS, LONG_TEXT, MIXED


def bench_csv(db, folder):
    for work, shape, goal in [
        ("CSV, 10 mixed columns", MIXED, 3),
        ("CSV, long text", LONG_TEXT, 2.5),
        ("CSV, 3 integers", INTEGERS, 1.8),
    ]:
        path = shape.csv(db, folder)
        compare(work, "`COPY`", sides.copy_into(db, shape, path), sides.copy(db, shape, path), goal)


def bench_gzip(db, folder):
    plain = MIXED.csv(db, folder)
    subprocess.check_call(["gzip", "-kf", plain])
    sql = f"COPY target FROM PROGRAM 'gzip -dc {plain}.gz' (FORMAT csv, HEADER)"
    ours, theirs = sides.copy_into(db, MIXED, f"{plain}.gz"), sides.statement(db, MIXED, sql)
    compare("CSV with gzip, 10 mixed columns", "`COPY FROM PROGRAM 'gzip -dc'`", ours, theirs, 2.5)


def bench_json(db, folder):
    path = FEWER.json_lines(db, folder)
    as_they_are = {"format": "csv", "quote": "\x01", "delimiter": "\x02"}
    sides.foreign_table(db, "lines", "line jsonb", "file_fdw", filename=path, **as_they_are)
    sql = "INSERT INTO target SELECT r.* FROM lines, jsonb_populate_record(NULL::target, line) r"
    ours, theirs = sides.copy_into(db, FEWER, path), sides.statement(db, FEWER, sql)
    against = "`jsonb_populate_record` over file_fdw"
    compare("JSON lines, 10 mixed columns", against, ours, theirs, 10)


def bench_xml(db, folder):
    path = FEWER.xml(db, folder)
    sql = (
        "INSERT INTO target SELECT * FROM xmltable('/rows/row' "
        f"PASSING (pg_read_file('{path}')::xml) COLUMNS {FEWER.columns})"
    )
    ours, theirs = sides.copy_into(db, FEWER, path), sides.statement(db, FEWER, sql)
    compare("XML, 10 mixed columns", "`xmltable`", ours, theirs, 3)


def bench_parquet_orc_avro(db, folder):
    """COPY binary is the fastest way that any converter could feed the same rows."""
    theirs = sides.copy(db, MIXED, MIXED.binary(db, folder))
    for work, path in [
        ("Parquet with snappy", MIXED.parquet(db, folder, "snappy")),
        ("Parquet with zstd", MIXED.parquet(db, folder, "zstd")),
        ("Parquet with gzip", MIXED.parquet(db, folder, "gzip")),
        ("ORC with zstd", MIXED.orc(db, folder, "zstd")),
        ("ORC with zlib", MIXED.orc(db, folder, "zlib")),
        ("Avro with snappy", MIXED.avro(db, folder)),
    ]:
        ours = sides.copy_into(db, MIXED, path)
        compare(f"{work}, 10 mixed columns", "`COPY` binary", ours, theirs, 1.8)

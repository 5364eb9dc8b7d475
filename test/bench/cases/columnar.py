"""Parquet and ORC files, against the fastest way that a converter could feed the same rows."""

import functools

import pyarrow as pa
import pyarrow.csv
import pyarrow.orc
import pyarrow.parquet
from bench.data import MIXED
from bench.measure import compare, table_load

MIXED_TYPES = {
    "id": pa.int64(),
    "customer": pa.int32(),
    "name": pa.string(),
    "note": pa.string(),
    "amount": pa.decimal128(12, 2),
    "ratio": pa.float64(),
    "paid": pa.bool_(),
    "day": pa.date32(),
    "created": pa.timestamp("us"),
    "updated": pa.timestamp("us", "UTC"),
}


def against_copy_binary(db, folder, format, write, codecs):
    conversion = pyarrow.csv.ConvertOptions(
        column_types=MIXED_TYPES, strings_can_be_null=True, true_values=["t"], false_values=["f"]
    )
    table = pyarrow.csv.read_csv(MIXED.csv(db, folder), convert_options=conversion)
    binary = MIXED.export(db, folder / "mixed.binary", "*", "FORMAT binary")
    copy = functools.partial(db.execute, f"COPY theirs FROM '{binary}' (FORMAT binary)")
    for codec in codecs:
        path = folder / f"mixed.{codec}.{format.lower()}"
        write(table, path, compression=codec)
        compare(
            f"{format} with {codec}, 10 mixed columns",
            "`COPY` binary",
            table_load(db, "ours", MIXED.columns, functools.partial(db.copy_into, "ours", path)),
            table_load(db, "theirs", MIXED.columns, copy),
            goal=1.8,
        )


def bench_parquet(db, folder):
    against_copy_binary(db, folder, "Parquet", pyarrow.parquet.write_table, ["snappy", "zstd"])


def bench_orc(db, folder):
    against_copy_binary(db, folder, "ORC", pyarrow.orc.write_table, ["zlib", "zstd"])

"""The same rows as a file of each format."""

import gzip
import io
import json

import fastavro
import pyarrow
import pyarrow.orc
import pyarrow.parquet
import zstandard


def _csv(rows):
    lines = [rows[0].keys(), *(map(str, row.values()) for row in rows)]
    return "".join(",".join(line) + "\n" for line in lines).encode()


def _json(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def _xml(rows):
    records = ("".join(f"<{name}>{value}</{name}>" for name, value in row.items()) for row in rows)
    return ("<rows>" + "".join(f"<row>{record}</row>\n" for record in records) + "</rows>").encode()


def _written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def _avro(rows):
    types = {int: "long", float: "double", str: "string"}
    fields = [{"name": name, "type": types[type(value)]} for name, value in rows[0].items()]
    schema = {"type": "record", "name": "row", "fields": fields}
    return _written(lambda file: fastavro.writer(file, schema, rows, codec="deflate"))


def _parquet(rows):
    table = pyarrow.Table.from_pylist(rows)
    return _written(lambda file: pyarrow.parquet.write_table(table, file, row_group_size=5000))


def _orc(rows):
    table = pyarrow.Table.from_pylist(rows)
    return _written(lambda file: pyarrow.orc.write_table(table, file, compression="zstd"))


# By file extension.  Each takes a list of dicts that hold numbers and plain words.
WRITERS = {
    "csv": _csv,
    "csv.gz": lambda rows: gzip.compress(_csv(rows), 1),
    "json": _json,
    "json.zst": lambda rows: zstandard.compress(_json(rows)),
    "xml": _xml,
    "avro": _avro,
    "parquet": _parquet,
    "orc": _orc,
}

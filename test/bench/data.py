"""Rows that the server generates from a fixed seed, and files of them, each made on first use."""

from dataclasses import dataclass, field

import duckdb
import fastavro
import pyarrow.orc
import pyarrow.parquet
from bench.measure import SCALE

COPY_OPTIONS = {
    ".csv": "FORMAT csv, HEADER",
    ".binary": "FORMAT binary",
    ".json": "FORMAT csv, QUOTE E'\\x01', DELIMITER E'\\x02'",  # lines, as they are
}

AVRO_TYPES = {
    "integer": "int",
    "bigint": "long",
    "text": "string",
    "numeric(12,2)": {"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": 2},
    "double precision": "double",
    "boolean": "boolean",
    "date": {"type": "int", "logicalType": "date"},
    "timestamp": {"type": "long", "logicalType": "local-timestamp-micros"},
    "timestamptz": {"type": "long", "logicalType": "timestamp-micros"},
}


@dataclass(frozen=True)
class Shape:
    name: str
    rows: int
    fields: dict  # of each column's name to its type and its value in row "n"
    target: str = "CREATE TABLE target ({columns})"
    structs: dict = field(default_factory=dict)  # what jsonb columns are in Parquet and ORC

    @property
    def types(self):
        return {name: type for name, (type, _) in self.fields.items()}

    @property
    def columns(self):
        return ", ".join(f"{name} {type}" for name, type in self.types.items())

    @property
    def ddl(self):
        return self.target.format(columns=self.columns)

    def table(self, db):
        table = f"rows_{self.name}"
        if db.value("SELECT to_regclass(%s)", table) is None:
            values = ", ".join(value for _, value in self.fields.values())
            db.execute(
                f"CREATE UNLOGGED TABLE {table} ({self.columns}) WITH (autovacuum_enabled = off);"
                f"SET LOCAL jit = off; SELECT setseed(0.5); INSERT INTO {table} SELECT {values} "
                f"FROM generate_series(1, {max(1, int(self.rows * SCALE))}) n"
            )
        return table

    def export(self, db, path, select="*"):
        if not path.exists():
            query = f"SELECT {select} FROM {self.table(db)} t"
            db.execute(f"COPY ({query}) TO '{path}' ({COPY_OPTIONS[path.suffix]})")
        return path

    def csv(self, db, folder):
        return self.export(db, folder / f"{self.name}.csv")

    def binary(self, db, folder):
        return self.export(db, folder / f"{self.name}.binary")

    def json_lines(self, db, folder):
        return self.export(db, folder / f"{self.name}.json", "json_strip_nulls(row_to_json(t))")

    def columnar(self, db, folder, suffix, write, codec):
        path = folder / f"{self.name}.{codec}.{suffix}"
        if not path.exists():
            lines = str(self.json_lines(db, folder))
            rows = duckdb.read_json(lines, columns=self.types | self.structs)
            write(rows.to_arrow_table(), path, compression=codec)
        return path

    def parquet(self, db, folder, codec="snappy"):
        return self.columnar(db, folder, "parquet", pyarrow.parquet.write_table, codec)

    def orc(self, db, folder, codec="zstd"):
        return self.columnar(db, folder, "orc", pyarrow.orc.write_table, codec)

    def avro(self, db, folder):
        path = folder / f"{self.name}.avro"
        if not path.exists():
            fields = [{"name": n, "type": ["null", AVRO_TYPES[t]]} for n, t in self.types.items()]
            rows = db.execute(f"TABLE {self.table(db)}")
            with path.open("wb") as file:
                records = (dict(zip(self.fields, row, strict=True)) for row in rows)
                schema = {"type": "record", "name": "row", "fields": fields}
                fastavro.writer(file, schema, records, "snappy")
        return path

    def xml(self, db, folder):
        path = folder / f"{self.name}.xml"
        row = f"xmlelement(name row, xmlforest({', '.join(self.fields)}))::text"
        rows = db.column(f"SELECT {row} FROM {self.table(db)}")
        path.write_text("\n".join(["<rows>", *rows, "</rows>"]))
        return path

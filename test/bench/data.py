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
    "int32": "int",
    "int64": "long",
    "string": "string",
    "double": "double",
    "bool": "boolean",
    "date32[day]": {"type": "int", "logicalType": "date"},
}


def avro_type(arrow, name):
    """Records need names, which are made from their paths."""
    if pyarrow.types.is_struct(arrow):
        fields = [
            {"name": part.name, "type": ["null", avro_type(part.type, f"{name}_{part.name}")]}
            for part in arrow
        ]
        return {"type": "record", "name": name, "fields": fields}
    if pyarrow.types.is_list(arrow):
        return {"type": "array", "items": avro_type(arrow.value_type, name)}
    if pyarrow.types.is_decimal(arrow):
        digits = {"precision": arrow.precision, "scale": arrow.scale}
        return {"type": "bytes", "logicalType": "decimal", **digits}
    if pyarrow.types.is_timestamp(arrow):
        return {"type": "long", "logicalType": f"{'' if arrow.tz else 'local-'}timestamp-micros"}
    return AVRO_TYPES[str(arrow)]


def write_avro(table, path, compression):
    schema = avro_type(pyarrow.struct(table.schema), "row")
    with path.open("wb") as file:
        fastavro.writer(file, schema, table.to_pylist(), compression)


@dataclass(frozen=True)
class Shape:
    name: str
    rows: int
    fields: dict  # of each column's name to its type and its value in row "n"
    target: str = "CREATE TABLE target ({columns})"
    structs: dict = field(default_factory=dict)  # what jsonb columns are in Parquet, ORC and Avro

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

    def typed(self, db, folder, suffix, write, codec):
        path = folder / f"{self.name}.{codec}.{suffix}"
        if not path.exists():
            lines = str(self.json_lines(db, folder))
            rows = duckdb.read_json(lines, columns=self.types | self.structs)
            write(rows.to_arrow_table(), path, compression=codec)
        return path

    def parquet(self, db, folder, codec="snappy"):
        return self.typed(db, folder, "parquet", pyarrow.parquet.write_table, codec)

    def orc(self, db, folder, codec="zstd"):
        return self.typed(db, folder, "orc", pyarrow.orc.write_table, codec)

    def avro(self, db, folder):
        return self.typed(db, folder, "avro", write_avro, "snappy")

    def xml(self, db, folder):
        path = folder / f"{self.name}.xml"
        if not path.exists():
            # Arrays are in PostgreSQL's own spelling.
            values = ", ".join(
                f"{name}{'::text' if type.endswith('[]') else ''} AS {name}"
                for name, type in self.types.items()
            )
            row = f"xmlelement(name row, xmlforest({values}))::text"
            rows = db.column(f"SELECT {row} FROM {self.table(db)}")
            path.write_text("\n".join(["<rows>", *rows, "</rows>"]))
        return path

"""XML, Avro and nested JSON into a ready table."""

import fastavro
from bench.cases.a_load import copy_into_side
from bench.data import MIXED, Shape
from bench.measure import compare, table_load

# xmltable holds the whole document in memory, as a tree many times its size.
SMALLER = Shape("smaller", MIXED.columns, MIXED.select, 200_000)

NESTED = Shape(
    "nested",
    "record jsonb",
    """jsonb_build_object('id', n, 'customer', jsonb_build_object(
        'name', md5(n::text), 'active', random() < 0.5,
        'address', jsonb_build_object('city', left(md5((-n)::text), 9), 'floor', mod(n, 40))),
    'items', (SELECT jsonb_agg(jsonb_build_object(
        'sku', left(md5((n + i)::text), 10), 'price', round(random()::numeric * 100, 2),
        'tags', jsonb_build_array('new', i, NULL))) FROM generate_series(0, mod(n, 7)) i))""",
    300_000,
)

MIXED_AVRO_TYPES = {
    "id": "long",
    "customer": "int",
    "name": "string",
    "note": "string",
    "amount": {"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": 2},
    "ratio": "double",
    "paid": "boolean",
    "day": {"type": "int", "logicalType": "date"},
    "created": {"type": "long", "logicalType": "local-timestamp-micros"},
    "updated": {"type": "long", "logicalType": "timestamp-micros"},
}


def server_side(db, shape, sql):
    return table_load(db, "theirs", shape.columns, lambda: db.execute(sql))


def bench_xml(db, folder):
    path = folder / "mixed.xml"
    rows = db.column(
        f"SELECT xmlelement(name row, xmlforest({', '.join(MIXED_AVRO_TYPES)}))::text "
        f"FROM {SMALLER.table(db)}"
    )
    path.write_text("\n".join(["<rows>", *rows, "</rows>"]))
    sql = (
        "INSERT INTO theirs SELECT * FROM xmltable('/rows/row' "
        f"PASSING (pg_read_file('{path}')::xml) COLUMNS {SMALLER.columns})"
    )
    ours = copy_into_side(db, SMALLER, path)
    compare("XML, 10 mixed columns", "`xmltable`", ours, server_side(db, SMALLER, sql), goal=3)


def bench_avro(db, folder):
    binary = MIXED.export(db, folder / "mixed.binary", "*", "FORMAT binary")
    theirs = server_side(db, MIXED, f"COPY theirs FROM '{binary}' (FORMAT binary)")
    fields = [{"name": name, "type": ["null", type]} for name, type in MIXED_AVRO_TYPES.items()]
    rows = db.execute(f"SELECT * FROM {MIXED.table(db)}")
    path = folder / "mixed.avro"
    with path.open("wb") as file:
        records = (dict(zip(MIXED_AVRO_TYPES, row, strict=True)) for row in rows)
        fastavro.writer(file, {"type": "record", "name": "r", "fields": fields}, records, "snappy")
    ours = copy_into_side(db, MIXED, path)
    compare("Avro (snappy), 10 mixed columns", "`COPY` binary", ours, theirs, goal=1.8)


def bench_nested(db, folder):
    unquoted = "FORMAT csv, QUOTE E'\\x01', DELIMITER E'\\x02'"
    path = NESTED.export(db, folder / "nested.json", "*", unquoted)
    ours = copy_into_side(db, NESTED, path, singleVariantColumn="record")
    theirs = server_side(db, NESTED, f"COPY theirs FROM '{path}' ({unquoted})")
    compare("Nested JSON lines into one `jsonb` column", "`COPY`", ours, theirs, goal=2)

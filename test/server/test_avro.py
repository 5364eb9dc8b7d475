"""Avro files into tables, against what fastavro reads from them."""

import datetime
import functools
import io
import itertools
import json
import math
import random
import struct
import uuid
from decimal import Decimal

import fastavro
import psycopg
import pytest
from psycopg.types.json import set_json_loads

CODECS = ["null", "deflate", "snappy", "zstandard", "bzip2", "xz"]


def record(name="r", **fields):
    return {
        "type": "record",
        "name": name,
        "fields": [{"name": field, "type": type} for field, type in fields.items()],
    }


def logical(type, name, **more):
    return {"type": type, "logicalType": name, **more}


def encode(schema, records, **options):
    file = io.BytesIO()
    fastavro.writer(file, schema, records, sync_marker=b"0123456789abcdef", **options)
    return file.getvalue()


def same(expected, got):
    """Within jsonb, what JSON has no type for is text."""
    if isinstance(expected, dict):
        return got.keys() == expected.keys() and all(same(expected[k], got[k]) for k in got)
    if isinstance(expected, list):
        return len(got) == len(expected) and all(map(same, expected, got))
    if isinstance(expected, float):
        got = float(got)
        return (
            got == expected
            or math.isnan(got) == math.isnan(expected) is True
            or single(got) == expected
        )
    if isinstance(got, str) and isinstance(expected, datetime.date | datetime.time):
        return type(expected).fromisoformat(got) == expected
    if isinstance(got, str) and isinstance(expected, bytes):
        return got == "\\x" + expected.hex()
    return got == expected or (isinstance(expected, uuid.UUID) and got == str(expected))


def single(number):
    return struct.unpack("f", struct.pack("f", number))[0]


def assert_loads_like_fastavro(db, path, reader_schema=None):
    with path.open("rb") as file:
        expected = [list(row.values()) for row in fastavro.reader(file, reader_schema)]
    set_json_loads(functools.partial(json.loads, parse_float=Decimal), db.connection)
    db.execute("DROP TABLE IF EXISTS t")
    options = {"avroSchema": json.dumps(reader_schema)} if reader_schema else {}
    result = db.copy_into("t", path, query="SELECT *, _row_number AS place FROM source", **options)
    assert (result.rows_loaded, result.rows_rescued) == (len(expected), 0), (path, db.notices)
    for wanted, row in zip(expected, db.rows("SELECT * FROM t ORDER BY place"), strict=True):
        assert same(wanted, list(row[: len(wanted)])), (path, wanted, row)


class RandomSchema:
    """Each method gives a type, and a function that makes values of it."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.names = (f"n{number}" for number in itertools.count())

    def scalar(self):
        rng = self.rng
        digits = rng.choice([4, 18, 19, 39, 70])
        decimal = {"logicalType": "decimal", "precision": digits, "scale": 3}
        fixed = {"type": "fixed", "name": next(self.names), "size": 30}

        def between(limit):
            return lambda: rng.randrange(-limit, limit) >> rng.randrange(20)

        def make_decimal():
            return Decimal(f"{rng.randrange(1 - 10**digits, 10**digits)}e-3")

        return rng.choice(
            [
                ("boolean", lambda: rng.random() < 0.5),
                ("int", between(2**31)),
                ("long", between(2**63)),
                ("float", lambda: rng.choice([rng.uniform(-1e9, 1e9), 0.1, math.inf])),
                (
                    "double",
                    lambda: rng.choice([rng.random() * 10 ** rng.randint(-30, 30), math.nan]),
                ),
                ("bytes", lambda: rng.randbytes(rng.randrange(9))),
                ("string", lambda: "".join(rng.choices('a1 "\\\né😀', k=rng.randrange(30)))),
                (fixed, lambda: rng.randbytes(30)),
                ({**fixed, "type": "enum", "symbols": ["A", "B"]}, lambda: rng.choice("AB")),
                ({"type": "bytes", **decimal}, make_decimal),
                ({**fixed, **decimal}, make_decimal),
                (logical("string", "uuid"), lambda: str(uuid.UUID(bytes=rng.randbytes(16)))),
                (logical("int", "date"), between(700000)),
                (logical("int", "time-millis"), lambda: rng.randrange(86400000)),
                (logical("long", "time-micros"), lambda: rng.randrange(86400000000)),
                (logical("long", "timestamp-millis"), between(10**13)),
                (logical("long", "timestamp-micros"), between(10**16)),
                (logical("long", "local-timestamp-millis"), between(10**13)),
                (logical("long", "local-timestamp-micros"), between(10**16)),
            ]
        )

    def record(self, depth, width):
        fields = {next(self.names): self.any(depth + 1) for _ in range(width)}
        schema = record(next(self.names), **{name: field[0] for name, field in fields.items()})
        return schema, lambda: {name: field[1]() for name, field in fields.items()}

    def any(self, depth):
        rng = self.rng
        shape = rng.choice(["scalar"] * 3 + ["record", "array", "array", "map"] * (depth < 4))
        if shape == "scalar":
            schema, make = self.scalar()
        elif shape == "record":
            schema, make = self.record(depth, rng.randrange(4))
        else:
            inner, item = self.any(depth + 1)
            schema = {"type": shape, "items" if shape == "array" else "values": inner}

            def make():
                items = {f'k"{n}': item() for n in range(rng.randrange(4))}
                return items if shape == "map" else list(items.values())

        if rng.random() < 0.6:
            return schema, make
        return rng.sample(["null", schema], 2), lambda: make() if rng.random() < 0.7 else None


@pytest.mark.parametrize("codec", CODECS)
def test_random_schemas(db, landing, codec):
    for seed in range(5):
        schema, make = RandomSchema(f"{codec}{seed}").record(0, 12)
        path = landing / f"{seed}.avro"
        records = [make() for _ in range(1100 if seed == 0 else 40)]
        path.write_bytes(encode(schema, records, codec=codec, sync_interval=10 ** (seed + 2)))
        assert_loads_like_fastavro(db, path)


def test_public_files(db, corpus):
    files = sorted((corpus / "avro").glob("*.avro"))
    assert files
    for path in files:
        if path.name != "duration_uuid.avro":  # fastavro leaves a duration as bytes
            assert_loads_like_fastavro(db, path)


def test_declared_types(db, landing):
    fields = {
        "a": ("int", 1, "integer"),
        "b": (["null", "int", "long"], 2**40, "bigint"),
        "c": (["int", "string"], "x", "jsonb"),
        "d": ({"type": "array", "items": ["null", "float"]}, [1.5, None], "real[]"),
        "e": (
            logical("bytes", "decimal", precision=39, scale=2),
            Decimal("-0.02"),
            "numeric(39,2)",
        ),
        "f": (logical("long", "timestamp-nanos"), -1, "timestamp with time zone"),
        "g": (logical("fixed", "uuid", size=16) | {"name": "u"}, bytes(16), "uuid"),
        "h": (logical("bytes", "not-yet-invented"), b"?", "bytea"),
        "i": (logical("bytes", "big-decimal"), b"\x04\x01\x45\x04", "numeric"),
        "j": (["null", "r"], None, "jsonb"),
    }
    schema = record(**{name: field[0] for name, field in fields.items()})
    (landing / "a.avro").write_bytes(encode(schema, [{k: v[1] for k, v in fields.items()}]))
    db.copy_into("t", landing)
    assert list(db.types("t").values())[: len(fields)] == [field[2] for field in fields.values()]
    assert db.rows("SELECT c, e::text, f::text, i::text FROM t") == [
        ("x", "-0.02", "1969-12-31 23:59:59.999999+00", "3.25")
    ]


def test_a_duration_fits_an_interval(db, landing):
    duration = logical("fixed", "duration", size=12) | {"name": "d"}
    (landing / "a.avro").write_bytes(encode(duration, [struct.pack("<III", 14, 2, 3004)]))
    db.execute("CREATE TABLE t (value interval)")
    db.copy_into("t", landing)
    assert db.value("SELECT value::text FROM t") == "1 year 2 mons 2 days 00:00:03.004"


def test_recursive_records(db, landing):
    schema = record("a.node", n="int", next=["null", "node"])
    chain = functools.reduce(lambda next, n: {"n": n, "next": next}, range(50), None)
    (landing / "a.avro").write_bytes(encode(schema, [chain]))
    assert_loads_like_fastavro(db, landing / "a.avro")
    assert_loads_like_fastavro(
        db, landing / "a.avro", record("node", n="long", next=["null", "node"])
    )


def test_reader_schema(db, landing):
    colours = {"type": "enum", "name": "c", "symbols": ["RED", "PINK"]}
    writer = record(
        a="int", gone="string", old="string", c=colours, d=record("d", x="int", y="int")
    )
    reader = record(
        a=["null", "double"],
        new="bytes",
        c={**colours, "symbols": ["OTHER", "RED"], "default": "OTHER"},
        d=record("d", y="long", z="string"),
        e={"type": "map", "values": {"type": "array", "items": "double"}},
    )
    reader["fields"][1]["aliases"] = ["old"]
    reader["fields"][3]["type"]["fields"][1]["default"] = "é"
    reader["fields"][4]["default"] = {"k": [1.5]}
    rows = [
        {"a": 1, "gone": "", "old": "x", "c": c, "d": {"x": 1, "y": 2}} for c in ("RED", "PINK")
    ]
    (landing / "a.avro").write_bytes(encode(writer, rows))
    assert_loads_like_fastavro(db, landing / "a.avro", reader)
    for schema, message in [
        (record(a="string"), "cannot read as string"),
        (record(absent="int"), "has no default"),
        (record(a="integer"), "not a known type"),
    ]:
        with pytest.raises(psycopg.Error, match=message):
            db.copy_into("other", landing, avroSchema=json.dumps(schema))


@pytest.mark.parametrize("options, day", [({}, 1), ({"datetimeRebaseMode": "CORRECTED"}, 7)])
def test_sparks_legacy_calendar(db, landing, options, day):
    schema = record(d=logical("int", "date"))
    metadata = {"org.apache.spark.version": "2.4.5"}
    (landing / "a.avro").write_bytes(
        encode(schema, [{"d": datetime.date(1001, 1, 7)}], metadata=metadata)
    )
    db.copy_into("t", landing, **options)
    assert db.value("SELECT d FROM t") == datetime.date(1001, 1, day)


def test_appended_blocks_load_once(db, landing):
    for count in (2, 5):
        (landing / "a.avro").write_bytes(encode("long", range(count), sync_interval=1))
        db.copy_into("t", landing)
    assert db.column("SELECT value FROM t ORDER BY 1") == [0, 1, 2, 3, 4]


def test_damaged_files_load_nothing(db, landing):
    db.execute("CREATE TABLE t (value bigint)")
    good = encode("long", range(5000), codec="snappy", sync_interval=100)
    for data, message in [
        (good[:-1], "ends inside an Avro block"),
        (good[:20], "ends inside an Avro header"),
        (good[:-1] + b"!", "end mark is wrong"),
        (good[:-17] + bytes([good[-17] ^ 1]) + good[-16:], "checksum is wrong"),
        (good.replace(b"snappy", b"sloppy"), 'codec "sloppy" is not supported'),
    ]:
        (landing / "a.avro").write_bytes(data)
        with pytest.raises(psycopg.Error, match=message):
            db.copy_into("t", landing)
    assert db.value("SELECT count(*) FROM t") == 0

"""pyarrow as the oracle for Parquet and ORC: random tables, and comparison with loaded rows."""

import datetime
import decimal
import json
import math
import random
import struct
import uuid

import pyarrow as pa

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_MICROSECOND = datetime.timedelta(microseconds=1)
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_EXACT = decimal.Context(prec=100)


def parse_json(text):
    return json.loads(text, parse_float=decimal.Decimal)


def load_numbered(db, table, path):
    """Loads into a new table that has _row_number, since a heap does not keep rows in order."""
    db.copy_into(table, path, query="SELECT *, _row_number FROM source")


def loaded_rows(db, table, limit=None):
    """The file's columns of each row, in the file's order, as JSON values."""
    own = ("_load_id", "_rescued_data", "_row_number")
    names = [name for name in db.types(table) if name not in own]
    assert db.value(f"SELECT count(_rescued_data) FROM {table}") == 0
    first = f"SELECT * FROM {table} ORDER BY _row_number LIMIT %s"
    texts = db.column(f"SELECT to_json(loaded)::text FROM ({first}) loaded", limit)
    return [[row[name] for name in names] for row in map(parse_json, texts)]


def assert_rows_equal(rows, table):
    """Compares JSON rows with an Arrow table, a column at a time."""
    assert len(rows) == table.num_rows
    for index, field in enumerate(table.schema):
        stored = table.column(index).cast(_as_stored(field.type)).to_pylist()
        for number, (row, value) in enumerate(zip(rows, stored, strict=True)):
            assert _same(row[index], value, field.type), (field, number, row[index], value)


def _as_stored(type):
    """The type with counts in place of times, which Python cannot hold in full."""
    if isinstance(type, pa.BaseExtensionType):
        return type.storage_type
    if pa.types.is_struct(type):
        return pa.struct([field.with_type(_as_stored(field.type)) for field in type])
    if pa.types.is_map(type):
        return pa.map_(_as_stored(type.key_type), _as_stored(type.item_type))
    if pa.types.is_list(type):
        return pa.list_(_as_stored(type.value_type))
    if pa.types.is_temporal(type):
        return pa.int32() if type.bit_width == 32 else pa.int64()
    return type


def _same(ours, theirs, type):
    if ours is None or theirs is None:
        return ours is None and theirs is None
    if pa.types.is_struct(type):
        return len(ours) == len(type) and all(
            _same(ours[field.name], theirs[field.name], field.type) for field in type
        )
    if pa.types.is_list(type):
        return len(ours) == len(theirs) and all(
            _same(*pair, type.value_type) for pair in zip(ours, theirs, strict=True)
        )
    if pa.types.is_map(type):
        ours = {_scalar(key, type.key_type): value for key, value in ours.items()}
        theirs = dict(theirs)
        return ours.keys() == theirs.keys() and all(
            _same(ours[key], theirs[key], type.item_type) for key in ours
        )
    ours = _scalar(ours, type)
    if pa.types.is_floating(type):
        return ours == theirs or (math.isnan(ours) and math.isnan(theirs))
    if isinstance(type, pa.JsonType):
        return ours == parse_json(theirs)
    if hasattr(type, "unit"):
        return ours == theirs * 10**6 // _PER_SECOND[type.unit]
    return ours == theirs


def _scalar(value, type):
    """A JSON value in the terms of _as_stored(), with times in microseconds."""
    if pa.types.is_integer(type):
        return int(value)
    if pa.types.is_float64(type):
        return float(value)
    if pa.types.is_floating(type):
        return struct.unpack("f", struct.pack("f", float(value)))[0]
    if pa.types.is_date(type):
        return (datetime.date.fromisoformat(value) - _EPOCH.date()).days
    if pa.types.is_temporal(type):
        text = f"1970-01-01 {value}" if pa.types.is_time(type) else value
        moment = datetime.datetime.fromisoformat(text)
        return (moment.replace(tzinfo=moment.tzinfo or datetime.UTC) - _EPOCH) // _MICROSECOND
    if isinstance(type, pa.UuidType):
        return uuid.UUID(value).bytes
    if pa.types.is_binary(type) or pa.types.is_fixed_size_binary(type):
        return bytes.fromhex(value.removeprefix("\\x"))
    return value


class RandomTables:
    """Tables of the given scalar types and their nestings, with runs, outliers and nulls."""

    def __init__(self, seed, scalars):
        self.random = random.Random(seed)
        self.scalars = scalars

    def table(self, columns, rows):
        types = [self.type(depth=2) for _ in range(columns)]
        return pa.table({f"c{i}": self.array(type, rows) for i, type in enumerate(types)})

    def type(self, depth):
        shape = (
            self.random.choice(["scalar"] * 5 + ["list", "struct", "map"]) if depth else "scalar"
        )
        if shape == "list":
            return pa.list_(self.type(depth - 1))
        if shape == "struct":
            return pa.struct(
                {f"f{i}": self.type(depth - 1) for i in range(self.random.randint(1, 3))}
            )
        if shape == "map":
            return pa.map_(self.random.choice([pa.string(), pa.int32()]), self.type(depth - 1))
        return self.random.choice(self.scalars)

    def array(self, type, rows):
        nulls = self.random.choice([0, 0, 0.02, 0.3, 0.95])
        repeats = self.random.choice([0, 0, 0.5, 0.99])
        self.small = self.random.choice([0, 0.95, 1])
        self.step = self.random.choice([None, None, 0, 3])
        self.counter = 0
        values = []
        for _ in range(rows):
            repeat = values and self.random.random() < repeats
            values.append(values[-1] if repeat else self.value(type, nulls))
        return pa.array(values, type)

    def value(self, type, nulls):
        if self.random.random() < nulls:
            return None
        size = self.random.choice([0, 1, 1, 2, 5])
        if pa.types.is_list(type):
            return [self.value(type.value_type, nulls) for _ in range(size)]
        if pa.types.is_struct(type):
            return {field.name: self.value(field.type, nulls) for field in type}
        if pa.types.is_map(type):
            keys = dict.fromkeys(self.scalar(type.key_type) for _ in range(size))
            return [(key, self.value(type.item_type, nulls)) for key in keys]
        return self.scalar(type)

    def number(self, low, high):
        """Small numbers with rare outliers, and rising ones, bring out the rarer encodings."""
        if self.step is not None:
            self.counter += self.random.randint(1, 1 + self.step)
            return min(high, self.counter)
        if self.random.random() < self.small:
            return self.random.randint(max(low, -20), min(high, 100))
        return self.random.choice([low, high, *[self.random.randint(low, high)] * 20])

    def scalar(self, type):
        if pa.types.is_boolean(type):
            return self.random.random() < 0.5
        if pa.types.is_integer(type):
            low = -(2 ** (type.bit_width - 1)) if pa.types.is_signed_integer(type) else 0
            return self.number(low, low + 2**type.bit_width - 1)
        if pa.types.is_floating(type):
            special = self.random.choice([math.nan, math.inf, -math.inf, 0.0])
            return special if self.random.random() < 0.02 else self.random.uniform(-6e4, 6e4)
        if pa.types.is_decimal(type):
            digits = self.number(1 - 10**type.precision, 10**type.precision - 1)
            return decimal.Decimal(digits).scaleb(-type.scale, _EXACT)
        if pa.types.is_date(type):
            return self.number(-700_000, 2_900_000)
        if pa.types.is_time(type):
            return self.number(0, 86400 * _PER_SECOND[type.unit] - 1)
        if pa.types.is_timestamp(type):
            return self.number(
                -9 * 10**9 * _PER_SECOND[type.unit], 9 * 10**9 * _PER_SECOND[type.unit]
            )
        if pa.types.is_fixed_size_binary(type):
            return self.random.randbytes(type.byte_width)
        if pa.types.is_binary(type):
            return self.random.randbytes(self.random.randint(0, 20))
        letters = self.random.choice(["ab", "ab", 'ab"\\\n,{} é語😀'])
        return "".join(self.random.choices(letters, k=self.random.choice([0, 1, 5, 17, 90])))

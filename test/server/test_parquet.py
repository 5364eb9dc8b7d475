"""Parquet files, against pyarrow and against what their writers meant."""

import datetime
import decimal
import uuid

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness.arrow import RandomTables, assert_rows_equal, load_numbered, loaded_rows

SCALARS = [
    *(pa.bool_(), pa.int8(), pa.int16(), pa.int32(), pa.int64()),
    *(pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64(), pa.float32(), pa.float64()),
    *(pa.string(), pa.string(), pa.binary(), pa.binary(3), pa.date32()),
    *(pa.time32("ms"), pa.time64("us"), pa.time64("ns")),
    *(pa.timestamp(unit, zone) for unit in ("ms", "us", "ns") for zone in (None, "UTC")),
    *(pa.decimal128(7, 2), pa.decimal128(18, 0), pa.decimal128(38, 20), pa.decimal256(70, 65)),
]
CODECS = ["none", "snappy", "gzip", "brotli", "lz4", "zstd"]
ENCODINGS = {
    "BOOLEAN": ["RLE"],
    "INT32": ["DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
    "INT64": ["DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
    "FLOAT": ["BYTE_STREAM_SPLIT"],
    "DOUBLE": ["BYTE_STREAM_SPLIT"],
    "BYTE_ARRAY": ["DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"],
    "FIXED_LEN_BYTE_ARRAY": ["DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"],
}

SPARK = "org.apache.spark."
LEGACY = {SPARK + "version": "3.5.1", SPARK + "legacyDateTime": ""}

# Public files that pyarrow refuses or whose dates Python cannot hold: a query and its result.
BEYOND_PYARROW = {
    "incorrect_map_schema": ("my_map", [{"parent": "another", "name": "report"}]),
    "int96_from_spark": (
        "a::text",
        [
            *("2024-01-01 20:34:56.123456+00", "2024-01-01 01:00:00+00", "9999-12-31 03:00:00+00"),
            *("2024-12-30 23:00:00+00", None, "290000-12-30 23:00:00+00"),
        ],
    ),
    "nested_structs.rust": ("ul_observation_date ->> 'min'", ["52951-07-27 10:00:00+00"]),
}


def load(db, landing, table, options=None, **writing):
    pq.write_table(table, landing / "t.parquet", **writing)
    return db.copy_into("t", landing, **(options or {}))


def test_public_files(db, corpus):
    for number, path in enumerate(sorted((corpus / "parquet").glob("*.parquet"))):
        print(path.name)
        load_numbered(db, f"t{number}", path)
        if path.stem in BEYOND_PYARROW:
            query, expected = BEYOND_PYARROW[path.stem]
            assert db.column(f"SELECT {query} FROM t{number} ORDER BY _row_number") == expected
        else:
            assert_rows_equal(loaded_rows(db, f"t{number}"), pq.ParquetFile(path).read())


def random_encodings(choose, table, path, settings):
    """Arguments that give each leaf column a dictionary or one of its type's encodings."""
    pq.write_table(table.slice(0, 0), path, **settings)
    chosen = {
        leaf.path: choose(["dictionary", "PLAIN", *ENCODINGS[leaf.physical_type]])
        for leaf in pq.ParquetFile(path).schema
    }
    return {
        "use_dictionary": [leaf for leaf in chosen if chosen[leaf] == "dictionary"],
        "column_encoding": {leaf: way for leaf, way in chosen.items() if way != "dictionary"},
    }


def test_random_schemas_encodings_and_codecs(db, landing):
    for seed in range(36):
        print("seed", seed)
        tables = RandomTables(seed, SCALARS)
        choose = tables.random.choice
        table = tables.table(columns=8, rows=choose([1, 70, 700, 2500]))
        path = landing / f"{seed}.parquet"
        settings = {
            "compression": CODECS[seed % len(CODECS)],
            "data_page_version": choose(["1.0", "2.0"]),
            "data_page_size": choose([50, 2000, 2**20]),
            "write_batch_size": choose([7, 1024]),
            "dictionary_pagesize_limit": choose([200, 2**20]),
            "row_group_size": choose([300, 10**6]),
            "write_page_checksum": choose([False, True]),
            "store_decimal_as_integer": choose([False, True]),
            "use_compliant_nested_type": choose([False, True]),
        }
        pq.write_table(table, path, **settings, **random_encodings(choose, table, path, settings))
        load_numbered(db, f"t{seed}", path)
        assert_rows_equal(loaded_rows(db, f"t{seed}"), table)


def test_types_are_kept(db, landing):
    day = datetime.datetime(2026, 3, 4, tzinfo=datetime.UTC)
    columns = {
        "smallint": pa.array([-3], pa.int8()),
        "integer": pa.array([65535], pa.uint16()),
        "bigint": pa.array([2**32 - 1], pa.uint32()),
        "numeric(20,0)": pa.array([2**64 - 1], pa.uint64()),
        "real": pa.array([1.5], pa.float16()),
        "text": pa.array(["007"]),
        "bytea": pa.array([b"\0\xff"]),
        "uuid": pa.array([uuid.UUID(int=7).bytes], pa.uuid()),
        "time without time zone": pa.array([1], pa.time32("ms")),
        "timestamp with time zone": pa.array([day]),
        "date[]": pa.array([[day.date(), None]]),
        "jsonb": pa.array([[[1], []]]),
    }
    table = pa.table({f"c{i}": array for i, array in enumerate(columns.values())})
    pq.write_table(table, landing / "t.parquet")
    load_numbered(db, "t", landing)
    assert list(db.types("t").values())[: len(columns)] == list(columns)
    assert_rows_equal(loaded_rows(db, "t"), table)


def test_json_column_is_parsed(db, landing):
    texts = pa.array(['{"a": [1]}', '"word"', "12", "{oops"], pa.json_())
    load(db, landing, pa.table({"doc": texts}))
    assert db.column("SELECT doc FROM t ORDER BY ctid") == [{"a": [1]}, "word", 12, "{oops"]


def test_last_day_as_int96(db, landing):
    moments = [datetime.datetime(9999, 12, 31), datetime.datetime(1, 1, 1, 1, 2, 3, 4)]
    load(db, landing, pa.table({"moment": moments}), use_deprecated_int96_timestamps=True)
    assert db.column("SELECT moment FROM t ORDER BY ctid") == moments


@pytest.mark.parametrize(
    ("type", "hour"), [("timestamp", "12:00:00"), ("timestamptz", "21:00:00+09")]
)
def test_sparks_int96_fits_either_type(db, landing, type, hour):
    noon = datetime.datetime(2026, 3, 4, 12)
    table = pa.table({"moment": [noon]}, metadata={SPARK + "version": "3.5.1"})
    db.execute(f"SET timezone = 'Asia/Tokyo'; CREATE TABLE t (moment {type})")
    load(db, landing, table, use_deprecated_int96_timestamps=True)
    assert db.value("SELECT moment::text FROM t") == f"2026-03-04 {hour}"


def test_decimal_wider_than_128_bits(db, landing):
    amounts = [decimal.Decimal(text) for text in ("3.25", "-0.02", "-" + "9" * 37 + ".99")]
    load(db, landing, pa.table({"amount": pa.array(amounts, pa.decimal256(39, 2))}))
    assert db.column("SELECT amount FROM t ORDER BY ctid") == amounts


@pytest.mark.parametrize("element_name", ["item", "element"])
def test_list_elements_by_either_name(db, landing, element_name):
    lists = [[1, None], [], None]
    load(db, landing, pa.table({"l": lists}), use_compliant_nested_type=element_name == "element")
    assert db.column("SELECT l FROM t ORDER BY ctid") == lists


def test_bare_repeated_field_is_an_array(db, corpus):
    db.copy_into("t", corpus / "parquet" / "repeated_primitive_no_list.parquet")
    assert db.types("t")["int32_list"] == "integer[]"
    assert db.column("SELECT int32_list FROM t ORDER BY ctid")[:2] == [[0, 1, 2, 3], []]


def julian_new_year(metadata):
    """Julian 1001-01-01 as Spark stores it, in a date and at 08:00 UTC."""
    stored = datetime.datetime(1001, 1, 7, 8, tzinfo=datetime.UTC)
    return pa.table({"day": [stored.date()], "moment": [stored]}, metadata=metadata)


@pytest.mark.parametrize(
    ("metadata", "options", "day"),
    [
        ({SPARK + "version": "2.4.6"}, {}, "1001-01-01"),
        (LEGACY, {}, "1001-01-01"),
        ({SPARK + "version": "3.5.1"}, {}, "1001-01-07"),
        (None, {"datetimeRebaseMode": "LEGACY"}, "1001-01-01"),
        (LEGACY, {"datetimeRebaseMode": "CORRECTED"}, "1001-01-07"),
    ],
)
def test_legacy_calendar(db, landing, metadata, options, day):
    load(db, landing, julian_new_year(metadata), options)
    assert db.rows("SELECT day::text, moment::text FROM t") == [(day, f"{day} 08:00:00+00")]


def test_legacy_timestamp_keeps_its_time_in_the_writers_zone(db, landing):
    load(db, landing, julian_new_year({**LEGACY, SPARK + "timeZone": "America/Los_Angeles"}))
    local = "SELECT (moment AT TIME ZONE 'America/Los_Angeles')::text FROM t"
    assert db.value(local) == "1001-01-01 00:00:00"


def test_old_dates_can_be_refused(db, landing):
    with pytest.raises(psycopg.Error, match='either calendar in column "day"'):
        load(db, landing, julian_new_year(None), {"datetimeRebaseMode": "EXCEPTION"})


def test_string_that_is_not_text_is_rescued(db, landing):
    strings = pa.array([b"fine", b"a\0b", b"\xff" * 100]).view(pa.string())
    assert load(db, landing, pa.table({"s": strings})).rows_rescued == 2
    assert db.column("SELECT s FROM t ORDER BY ctid") == ["fine", None, None]


def flip_a_value(content):
    return content[:200] + bytes([content[200] ^ 1]) + content[201:]


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda content: content[:-1], "ends before its footer"),
        (lambda content: content[:4], "ends before its footer"),
        (lambda content: content[:4] + content[500:], "has invalid"),
        (lambda content: content[:-8] + b"\xff\xff\xff\x7fPAR1", "invalid footer length"),
        (lambda content: b"PARE" + content[4:-4] + b"PARE", "is encrypted"),
        (flip_a_value, 'does not match its checksum in column "n"'),
    ],
)
def test_damaged_file_loads_nothing(db, landing, damage, reason):
    path = landing / "t.parquet"
    pq.write_table(pa.table({"n": range(5000)}), path, compression="none", write_page_checksum=True)
    path.write_bytes(damage(path.read_bytes()))
    db.execute("CREATE TABLE t (n bigint)")
    with pytest.raises(psycopg.Error, match=reason):
        db.copy_into("t", landing)
    assert db.copy_into("t", landing, ignoreCorruptFiles=True).files_failed == 1
    assert db.value("SELECT count(*) FROM t") == 0


def test_damage_in_a_column_that_is_not_needed_is_not_read(db, landing):
    path = landing / "t.parquet"
    table = pa.table({"n": range(5000), "m": range(5000)})
    pq.write_table(table, path, compression="none", write_page_checksum=True)
    path.write_bytes(flip_a_value(path.read_bytes()))
    sql = "SELECT sum(m) FROM autoloader.read_files(%s) AS t(n bigint, m bigint)"
    assert db.value(sql, path) == sum(range(5000))

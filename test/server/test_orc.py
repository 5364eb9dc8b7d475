"""ORC files, against pyarrow and against the public files' expected rows."""

import datetime
import decimal
import gzip

import psycopg
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from harness.arrow import RandomTables, assert_rows_equal, load_numbered, loaded_rows, parse_json
from pyarrow import orc

SCALARS = [
    *(pa.bool_(), pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.int64()),
    *(pa.float32(), pa.float64(), pa.string(), pa.string(), pa.binary(), pa.date32()),
    *(pa.timestamp("ns"), pa.timestamp("ns", "UTC")),
    *(pa.decimal128(7, 2), pa.decimal128(18, 0), pa.decimal128(38, 20)),
]
CODECS = ["uncompressed", "snappy", "zlib", "lz4", "zstd"]

# pyarrow has no form for a union or a root that is not a struct, and rounds unbounded decimals.
BY_EXPECTED_FILE = {
    "TestOrcFile.testTimestamp",
    "TestOrcFile.testUnionAndTimestamp",
    "orc-file-11-format",
}

# Python compares this many rows of a file; beyond them, a count and the integers' sums do.
COMPARED_ROWS = 5000


def same_as_expected(ours, theirs):
    """The expected files have arrays for bytes and maps, and at most six decimal places."""
    if isinstance(theirs, decimal.Decimal):
        return 0 <= ours - theirs < 1e-6
    if isinstance(theirs, list) and isinstance(ours, str):
        return ours == "\\x" + bytes(theirs).hex()
    if isinstance(theirs, list) and isinstance(ours, dict):
        theirs = {entry["key"]: entry["value"] for entry in theirs}
    if isinstance(theirs, dict):
        return ours.keys() == theirs.keys() and all(
            same_as_expected(ours[k], theirs[k]) for k in ours
        )
    if isinstance(theirs, list):
        return all(same_as_expected(*pair) for pair in zip(ours, theirs, strict=True))
    if isinstance(theirs, str) and ours != theirs:
        return datetime.datetime.fromisoformat(ours) == datetime.datetime.fromisoformat(theirs)
    return ours == theirs


def check_by_expected_file(db, table, path):
    lines = gzip.decompress(path.with_suffix(".jsn.gz").read_bytes()).splitlines()
    for row, expected in zip(loaded_rows(db, table), map(parse_json, lines), strict=True):
        values = list(expected.values()) if isinstance(expected, dict) else [expected]
        assert same_as_expected(row, values), (row, values)


def check_by_pyarrow(db, table, path):
    expected = orc.read_table(path)
    assert_rows_equal(loaded_rows(db, table, COMPARED_ROWS), expected.slice(0, COMPARED_ROWS))
    sums = {
        f'sum("{name}")': column
        for name, column in zip(db.types(table), expected.columns, strict=False)
        if column.type == pa.int32()
    }
    totals = [pc.sum(column).as_py() for column in sums.values()]
    assert db.rows(f"SELECT {', '.join(['count(*)', *sums])} FROM {table}") == [
        (expected.num_rows, *totals)
    ]


def test_public_files(db, corpus):
    for number, path in enumerate(sorted((corpus / "orc").glob("*.orc"))):
        print(path.name)
        load_numbered(db, f"t{number}", path)
        if path.stem == "TestOrcFile.testWithoutCompressionBlockSize":
            assert db.column(f"SELECT value FROM t{number} ORDER BY _row_number") == list(
                range(1, 101)
            )
        elif path.stem in BY_EXPECTED_FILE:
            check_by_expected_file(db, f"t{number}", path)
        else:
            check_by_pyarrow(db, f"t{number}", path)
        db.execute(f"DROP TABLE t{number}")


def test_random_schemas_encodings_and_codecs(db, landing):
    for seed in range(30):
        print("seed", seed)
        tables = RandomTables(seed, SCALARS)
        choose = tables.random.choice
        path = landing / f"{seed}.orc"
        orc.write_table(
            tables.table(columns=8, rows=choose([1, 70, 700, 2500])),
            path,
            compression=CODECS[seed % len(CODECS)],
            file_version=choose(["0.11", "0.12", "0.12"]),
            compression_strategy=choose(["speed", "compression"]),
            dictionary_key_size_threshold=choose([0, 1]),
            stripe_size=choose([1000, 2**26]),
            batch_size=choose([300, 1024]),
        )
        load_numbered(db, f"t{seed}", path)
        assert_rows_equal(loaded_rows(db, f"t{seed}"), orc.read_table(path))


def test_types_are_kept(db, landing):
    moment = datetime.datetime(1969, 12, 31, 23, 59, 58, 500)
    columns = {
        "smallint": pa.array([-3], pa.int8()),
        "integer": pa.array([7], pa.int32()),
        "numeric(5,2)": pa.array([decimal.Decimal("-0.02")], pa.decimal128(5, 2)),
        "real": pa.array([1.5], pa.float32()),
        "text": pa.array(["007"]),
        "bytea": pa.array([b"\0\xff"]),
        "date": pa.array([datetime.date(1001, 1, 1)]),
        "timestamp without time zone": pa.array([moment]),
        "timestamp with time zone": pa.array([moment.replace(tzinfo=datetime.UTC)]),
        "text[]": pa.array([["a", None]]),
        "jsonb": pa.array([[(1, "one")]], pa.map_(pa.int32(), pa.string())),
    }
    table = pa.table({f"c{i}": array for i, array in enumerate(columns.values())})
    orc.write_table(table, landing / "t.orc")
    load_numbered(db, "t", landing)
    assert list(db.types("t").values())[: len(columns)] == list(columns)
    assert_rows_equal(loaded_rows(db, "t"), table)


def write_in_zone(path, moment, zone):
    """Seconds count from New Year 2015 in the writer's zone, which this renames."""
    orc.write_table(pa.table({"moment": [moment]}), path)
    assert path.read_bytes().count(b"\x1a\x03GMT") == 1
    path.write_bytes(path.read_bytes().replace(b"\x1a\x03GMT", b"\x1a\x03" + zone))


@pytest.mark.parametrize(("zone", "hour"), [(b"CET", 13), (b"PST", 13), (b"AET", 11), (b"JST", 12)])
def test_timestamp_is_what_the_writers_clock_showed(db, landing, zone, hour):
    write_in_zone(landing / "t.orc", datetime.datetime(2020, 7, 1, 12), zone)
    db.copy_into("t", landing, timeZone="Asia/Kolkata")
    assert db.value("SELECT moment FROM t") == datetime.datetime(2020, 7, 1, hour)


def test_unknown_zone_is_not_guessed(db, landing):
    write_in_zone(landing / "t.orc", datetime.datetime(2020, 7, 1), b"XYZ")
    with pytest.raises(psycopg.Error, match='time zone "XYZ" is not known'):
        db.copy_into("t", landing)


def test_legacy_calendar_by_option(db, landing):
    orc.write_table(pa.table({"day": [datetime.date(1001, 1, 7)]}), landing / "t.orc")
    db.copy_into("t", landing, datetimeRebaseMode="LEGACY")
    assert db.value("SELECT day FROM t") == datetime.date(1001, 1, 1)


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda content: content[:-1], "ends before its footer"),
        (lambda content: content[:3], "ends before its footer"),
        (lambda content: content[:3] + content[500:], "has invalid|damaged"),
        (lambda content: content[:200] + b"\xff" * 100 + content[300:], 'in column "s"'),
    ],
)
def test_damaged_file_loads_nothing(db, landing, damage, reason):
    path = landing / "t.orc"
    orc.write_table(pa.table({"s": [f"row {n}" for n in range(5000)]}), path, compression="snappy")
    path.write_bytes(damage(path.read_bytes()))
    db.execute("CREATE TABLE t (s text)")
    with pytest.raises(psycopg.Error, match=reason):
        db.copy_into("t", landing)
    assert db.copy_into("t", landing, ignoreCorruptFiles=True).files_failed == 1
    assert db.value("SELECT count(*) FROM t") == 0

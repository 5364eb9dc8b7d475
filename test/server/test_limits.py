"""Past each limit of docs/limits.md the refusal is clear, and within a cap on memory and time.

The large inputs are compressed or sparse: more than the cap to hold, but cheap to make.
"""

import functools
import io
import json
import lzma
import re
import struct
import subprocess
import zlib
from pathlib import Path

import psycopg
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet
import pytest
from harness.loopback import Answer
from harness.server import AS_SERVER_USER
from harness.streams import create_stream

pytestmark = pytest.mark.no_memory_checker

MB = 1 << 20
MEMORY_CAP = 2048 * MB


def cap(db, memory):
    """Has the session run out of memory or time rather than take too much of either."""
    pid = db.value("SELECT pg_backend_pid()")
    held = int(re.search(r"VmData:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024
    command = ["prlimit", f"--pid={pid}", f"--data={held + memory}"]
    subprocess.run(command, check=True, **AS_SERVER_USER)
    db.execute("SET statement_timeout = '2min'")
    return db


@pytest.fixture
def capped(db):
    return cap(db, MEMORY_CAP)


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


@functools.cache
def repeated(unit, megabytes):
    return zstd(unit * (4 * MB // len(unit))) * (megabytes // 4)


def endless(start, unit):
    """A small file that holds 8 GB."""
    return zstd(start) + repeated(unit, 8192)


def names(count):
    return [f"f{i}" for i in range(count)]


def varint(number):
    return bytes([number & 127 | 128]) + varint(number >> 7) if number > 127 else bytes([number])


def avro_bytes(data):
    return varint(2 * len(data)) + data


def avro(type, block=b"", codec=b"null"):
    """A file of one record, whose one field has this type."""
    schema = f'{{"type":"record","name":"r","fields":[{{"name":"a","type":{type}}}]}}'
    metadata = [b"avro.schema", schema.encode(), b"avro.codec", codec]
    mark = b"0123456789abcdef"
    header = b"Obj\1\4" + b"".join(map(avro_bytes, metadata)) + b"\0" + mark
    return header + b"\2" + avro_bytes(block) + mark


def parquet(columns, **options):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(columns), file, store_schema=False, **options)
    return file.getvalue()


def orc(columns):
    file = io.BytesIO()
    pyarrow.orc.write_table(pa.table(columns), file, compression="zstd")
    return file.getvalue()


def zero_bytes(megabytes):
    """One value, in pages that are never written to."""
    offsets = pa.py_buffer(struct.pack("<2i", 0, megabytes * MB))
    return pa.Array.from_buffers(
        pa.binary(), 1, [None, offsets, pa.py_buffer(bytes(megabytes * MB))]
    )


def nested_structs(depth):
    values = pa.array([1])
    for _ in range(depth):
        values = pa.StructArray.from_arrays([values], ["a"])
    return values


def thrift_schema(children):
    """A Parquet file with no rows, whose schema's nodes have these counts of children."""
    leaf = b"\x15\x02\x25\x00\x18\x01a\0"
    nodes = [b"\x35\x00\x18\x01a\x15" + varint(2 * n) + b"\0" if n else leaf for n in children]
    footer = b"\x15\x02\x19\xfc" + varint(len(nodes)) + b"".join(nodes) + b"\x16\x00\x19\x0c\0"
    return b"PAR1" + footer + struct.pack("<I", len(footer)) + b"PAR1"


def one_string_many_times():
    words = pa.DictionaryArray.from_arrays(pa.array([0] * 8192), ["x" * MB])
    return parquet({"a": pa.ListArray.from_arrays([0, len(words)], words)}, write_statistics=False)


def zstd_with_window(log):
    return b"\x28\xb5\x2f\xfd\0" + bytes([(log - 10) << 3]) + b"\x21\0\0a\n1\n"


def xz_with_a_dictionary_of_2_gb():
    file = bytearray(lzma.compress(b"a\n1\n", preset=0))
    file[16] = 38
    file[20:24] = struct.pack("<I", zlib.crc32(file[12:20]))
    return file


def expanding_entities():
    levels = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(12))
    return f'<!DOCTYPE r [<!ENTITY e0 "ha">{levels}]><r><row><a>&e12;</a></row></r>'.encode()


def between_rows(xml):
    return b"<r><row><a>1</a></row><row><a>" + xml + b"</a></row><row><a>2</a></row></r>"


LONG_RECORD = "record is larger than 256 MB"
LINKED_LIST = '{"type":"record","name":"n","fields":[{"name":"next","type":["null","n"]}]}'
WIDE_DECIMAL = '{"type":"bytes","logicalType":"big-decimal"}'

FAILING_FILES = {
    "long_row.csv.zst": (lambda: endless(b"a,b\n1,2\n3,", b"x"), LONG_RECORD),
    "long_line.log.zst": (lambda: endless(b"a\n", b"x"), LONG_RECORD),
    "long_string.json.zst": (lambda: endless(b'{"a":1}\n{"a":"', b"x"), LONG_RECORD),
    "long_text.xml.zst": (lambda: endless(b"<r><row/><row/><row><a>", b"x"), LONG_RECORD),
    "many_elements.xml.zst": (
        lambda: endless(b"<r><row/><row/><row>", b"<a/>"),
        "XML record takes more than 512 MB",
    ),
    "deep_around.xml": (lambda: b"<r><row/><row/>" + b"<a>" * MB, "nested more than 500 deep"),
    "late_rows.xml.zst": (
        lambda: zstd(b"<r>") + repeated(b"<!-- -->", 40) + zstd(b"<row/><row/></r>"),
        "(?s:.*)rowTag",
    ),
    "long_prolog.xml": (
        lambda: b'<!DOCTYPE r [<!ENTITY e "%s">]>' % (b"x" * 17_000) + between_rows(b"<b>"),
        "invalid XML",
    ),
    "long_title.csv": (lambda: b"A title\n" * 100 + b"a,b\n1,2\n", "(?s:.*)skipRows"),
    "entities.xml": (expanding_entities, "entities expand too far"),
    "wide.csv": (lambda: ",".join(names(100_001)).encode(), "more than 100000 fields"),
    "wide.json": (
        lambda: json.dumps(dict.fromkeys(names(100_001), 1)).encode(),
        "more than 100000",
    ),
    "many_keys.json": (
        lambda: "".join(f'{{"{name}":1}}\n' for name in names(100_001)).encode(),
        "more than 100000 different fields",
    ),
    "window.csv.zst": (lambda: zstd_with_window(31), "more than 128 MB of memory"),
    "dictionary.csv.xz": (xz_with_a_dictionary_of_2_gb, "more than 128 MB of memory"),
    "block.avro": (lambda: avro('"bytes"', repeated(b"\0", 8192), b"zstandard"), "512 MB"),
    "stored_block.avro.zst": (
        lambda: endless(avro('"bytes"')[:-17] + varint(2 * 4096 * MB), b"\0"),
        "block is larger than 256 MB",
    ),
    "schema.avro": (lambda: avro('"int"' + " " * 16 * MB), "schema is larger than 16 MB"),
    "deep.avro": (lambda: avro(LINKED_LIST, b"\2" * MB), "nested more than 500 deep"),
    "deep_schema.avro": (
        lambda: avro('{"type":"array","items":' * 5000 + '"int"' + "}" * 5000),
        "nested more than 500 deep",
    ),
    "nulls.avro": (
        lambda: avro('{"type":"array","items":"null"}', varint(2 << 40) + b"\0"),
        "nested value is larger than 256 MB",
    ),
    "decimal.avro": (
        lambda: avro(WIDE_DECIMAL, avro_bytes(avro_bytes(b"\1" * MB) + b"\0")),
        "wider than 4096 bytes",
    ),
    "page.parquet": (
        lambda: parquet(
            {"a": zero_bytes(513)}, compression="zstd", use_dictionary=False, write_statistics=False
        ),
        "page is larger than 512 MB",
    ),
    "nested_value.parquet": (one_string_many_times, "nested value is larger than 256 MB"),
    "deep.parquet": (lambda: thrift_schema([1] * 5000 + [0]), "nested more than 500"),
    "wide.parquet": (lambda: thrift_schema([100_001] + [0] * 100_001), "more than 100000"),
    "nodes.parquet": (lambda: thrift_schema([1, 200_000] + [0] * 200_000), "more than 200000"),
    "value.orc": (lambda: orc({"a": zero_bytes(257)}), "value is larger than 256 MB"),
    "deep.orc": (lambda: orc({"a": nested_structs(501)}), "nested more than 500"),
}


@pytest.mark.parametrize("name", FAILING_FILES)
def test_the_file_fails(capped, landing, name):
    make, message = FAILING_FILES[name]
    (landing / name).write_bytes(make())
    capped.execute("CREATE TABLE t (a text, b text, value text, f0 text, _rescued_data jsonb)")
    with pytest.raises(psycopg.Error, match=f"{name}.*{message}"):
        capped.copy_into("t", landing)


@pytest.mark.parametrize(
    "options", [{"format": "binaryFile"}, {"format": "text", "wholeText": True}], ids=str
)
def test_a_whole_file_as_one_value(capped, landing, options):
    with (landing / "sparse").open("wb") as file:
        file.write(b"text\n" * 1000)
        file.truncate(8192 * MB)
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="larger than 256 MB"):
        capped.copy_into("t", landing, **options)


def test_a_list_for_an_array_column(capped, landing):
    (landing / "a.parquet").write_bytes(one_string_many_times())
    capped.execute("CREATE TABLE t (a text[])")
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="larger than 256 MB"):
        capped.copy_into("t", landing)


def test_the_pages_of_all_columns_together(db, landing):
    columns = dict.fromkeys(names(48), zero_bytes(128))
    file = parquet(columns, compression="zstd", use_dictionary=False, write_statistics=False)
    (landing / "a.parquet").write_bytes(file)
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="more than 4096 MB of memory"):
        cap(db, 5120 * MB).copy_into("t", landing)


BAD_RECORDS = {
    "deep.json": (
        b'{"a":1}\n{"a":' + b"[" * MB + b"]" * MB + b'}\n{"a":2}\n',
        "more than 500 deep",
    ),
    "deep.xml": (between_rows(b"<a>" * 100_000 + b"</a>" * 100_000), "more than 250 deep"),
    "wide_row.csv": (b"a,b\n1,1\n" + b"x," * 8 * MB + b"\n2,2\n", "fields"),
}


@pytest.mark.parametrize("name", BAD_RECORDS)
def test_the_record_is_set_aside(capped, landing, name):
    content, reason = BAD_RECORDS[name]
    (landing / name).write_bytes(content)
    capped.copy_into("t", landing)
    assert capped.column("SELECT a FROM t") == [1, 2]
    assert reason in capped.value("SELECT reason FROM autoloader.bad_records")


def test_a_long_title_above_a_json_array(capped, landing):
    (landing / "a.json").write_text("A title\n" * 1000 + '[{"a":1},\n{"a":2}]')
    capped.copy_into("t", landing)
    assert capped.column("SELECT value FROM t") == [[{"a": 1}, {"a": 2}]]


def test_refused_rows_take_no_memory(db, landing):
    (landing / "a.csv").write_text("id\n" + "".join(f"{i}\n{i}\n" for i in range(30_000)))
    db.execute(
        "CREATE FUNCTION held() RETURNS numeric "
        "RETURN (SELECT sum(total_bytes) FROM pg_backend_memory_contexts);"
        f"CREATE TABLE t (id int PRIMARY KEY CHECK (id < 29999 OR held() < {16 * MB}))"
    )
    assert db.copy_into("t", landing).rows_rejected == 30_000


def test_a_quote_that_stays_open(capped, landing):
    rows = (b"1," + b"x" * 1021 + b"\n") * 17 * 1024
    (landing / "a.csv").write_bytes(b'a,b\n1,x\n1,"open\n' + rows + b'1,shut"\n')
    result = capped.copy_into("t", landing)
    assert (result.rows_loaded, result.rows_rejected) == (17 * 1024 + 2, 1)


def test_an_array_of_too_many_elements(capped, landing):
    (landing / "a.csv.zst").write_bytes(zstd(b'id,a\n1,"{') + repeated(b"1,", 128) + zstd(b'1}"\n'))
    capped.execute("CREATE TABLE t (id int, a bigint[])")
    with pytest.raises(psycopg.DataError, match="too long"):
        capped.copy_into("t", landing, mode="FAILFAST")


def test_a_value_too_large_for_jsonb(db, landing):
    content = zstd(b'{"id":1,"a":[') + repeated(b"1,", 64) + zstd(b"1]}\n")
    (landing / "a.json.zst").write_bytes(content)
    db.execute("CREATE TABLE t (id int, a jsonb, _rescued_data jsonb)")
    cap(db, 1280 * MB).copy_into("t", landing)
    assert db.rows("SELECT a, length(_rescued_data->>'a') FROM t") == [(None, 64 * MB + 3)]


def test_a_file_that_is_rewritten_at_each_reading(capped, landing):
    rows = f"COPY (SELECT random() AS a FROM generate_series(1, 99999)) TO '{landing}/a.csv' HEADER"
    capped.execute(
        f"{rows}; CREATE TABLE t (a float8); CREATE FUNCTION rewrite() RETURNS trigger "
        f"LANGUAGE plpgsql AS $$ BEGIN IF NOT EXISTS (TABLE t) THEN {rows}; END IF;"
        "RETURN NULL; END $$;"
        "CREATE TRIGGER rewrite BEFORE INSERT ON t EXECUTE FUNCTION rewrite()"
    )
    with pytest.raises(psycopg.Error, match="a.csv.*(rewritten|shrank) while"):
        capped.copy_into("t", landing)


def test_a_chain_of_rows_that_keeps_turning(capped, landing):
    zigzag = sorted(range(1, 400), key=lambda id: (id % 2, id))
    (landing / "a.csv").write_text("id,up\n-1,\n" + "".join(f"{i},{i - 1}\n" for i in zigzag))
    capped.execute("CREATE TABLE t (id int PRIMARY KEY, up int REFERENCES t)")
    with pytest.raises(psycopg.errors.ForeignKeyViolation, match="Too long a chain"):
        capped.copy_into("t", landing)


def test_fields_past_a_full_table_are_rescued(capped, landing):
    (landing / "a.json").write_text(json.dumps(dict.fromkeys(names(100_000), True)))
    capped.copy_into("t", landing)
    assert len(capped.types("t")) == 1600
    rescued = capped.value("SELECT _rescued_data - '_file_path' FROM t")
    assert len(rescued) == 100_000 - 1598


@pytest.mark.parametrize(
    ("type", "text"),
    [("numeric", "1e131072"), ("numeric", "1e-16384"), ("int[]", "[" * 7 + "1" + "]" * 7)],
)
def test_a_value_past_its_type_is_rescued(capped, landing, type, text):
    (landing / "a.csv").write_text(f"id,a\n1,{text}\n")
    capped.execute(f"CREATE TABLE t (id int, a {type}, _rescued_data jsonb)")
    capped.copy_into("t", landing)
    assert capped.rows("SELECT a, _rescued_data->>'a' FROM t") == [(None, text)]


def test_an_endless_answer_of_a_service(capped, s3):
    s3.attach(capped)
    s3.proxy.rule = lambda request: Answer(body=b"<ListBucketResult>" + b" " * 65 * MB)
    with pytest.raises(psycopg.Error, match="answer is too large"):
        capped.copy_into("t", s3.url)


def test_too_many_workers(db):
    db.execute("LOAD 'pg_autoloader'")
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="64"):
        db.execute("ALTER SYSTEM SET autoloader.max_workers = 65")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sep": "x" * 33}, "32 bytes"),
        ({"lineSep": "x" * 33}, "32 bytes"),
        ({"comment": "x" * 33}, "32 bytes"),
        ({"dateFormat": "yyyy-MM-dd" + " " * 200}, "longer than 200 bytes"),
        ({"name": "x" * 201}, "200 bytes"),
        ({"path": "/a" * 2048}, "4095 bytes"),
        ({"schedule": "200 years"}, "100 years"),
    ],
    ids=lambda value: value if isinstance(value, str) else next(iter(value)),
)
def test_the_call_is_refused(capped, landing, arguments, message):
    with pytest.raises(psycopg.Error, match=message):
        create_stream(capped, "t", **{"path": landing, "schedule": "manual", **arguments})

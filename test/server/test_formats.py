"""Telling formats apart, compression, and the formats text and binaryFile."""

import bz2
import datetime
import gzip
import io
import itertools
import lzma
import os
import random
import tarfile
import zipfile
import zlib

import psycopg
import pyarrow
import pyarrow.parquet
import pytest

COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pyarrow.compress(data, "zstd", asbytes=True),
    "lz4": lambda data: pyarrow.compress(data, "lz4", asbytes=True),
}


def numbers(first, count):
    return "".join(f"{n},row {n * n}\n" for n in range(first, first + count)).encode()


def test_joined_compressed_files(db, landing):
    for extension, compress in COMPRESSORS.items():
        parts = [b"id,name\n" + numbers(first, 20_000) for first in (0, 20_000)]
        (landing / f"a.csv.{extension}").write_bytes(b"".join(map(compress, parts)))
    assert db.copy_into("t", landing).rows_rejected == 0
    assert db.rows(
        "SELECT count(*), count(DISTINCT id), bool_and(name = 'row ' || id * id) FROM t"
    ) == [(200_000, 40_000, True)]


def test_every_way_that_zlib_deflates(db, landing):
    ways = list(itertools.product([0, 1, 9], range(zlib.Z_FIXED + 1), [9, 15]))
    for level, strategy, window in ways:
        stream = zlib.compressobj(level, wbits=16 + window, strategy=strategy)
        parts = [
            stream.compress(numbers(first, 1000)) + stream.flush(zlib.Z_SYNC_FLUSH)
            for first in range(0, 5000, 1000)
        ]
        (landing / f"{level}-{strategy}-{window}.gz").write_bytes(b"".join(parts) + stream.flush())
    db.execute("CREATE TABLE t (id int, name text)")
    db.copy_into("t", landing)
    assert db.value("SELECT count(*) FROM t WHERE name = 'row ' || id * id") == 5000 * len(ways)


def test_cut_off_or_damaged_file_loads_nothing(db, landing):
    db.execute("CREATE TABLE t (id int, name text)")
    for extension, compress in COMPRESSORS.items():
        whole = compress(b"id,name\n" + numbers(0, 30_000))
        for content, message in [(whole[:-3], "cut off"), (whole + b"1,one more row\n", "damaged")]:
            (landing / f"a.csv.{extension}").write_bytes(content)
            with pytest.raises(psycopg.Error, match=message):
                db.copy_into("t", landing / f"a.csv.{extension}")
    assert db.value("SELECT count(*) FROM t") == 0


def test_content_tells_what_the_name_does_not(db, landing):
    files = {
        "csv": gzip.compress(b"id\n1\n"),
        "plain.csv.gz": b"id\n2\n",
        "lines.dat": b' {"id": 3}\n',
        "array.JSON.GZ": gzip.compress(b'[{"id": 4}]'),
        "xml": lzma.compress(b"<a><b><id>5</id></b></a>"),
        "brackets": b"[id]\n6\n",
        **{f"empty.{name}": b"" for name in ["csv", "json", "xml", "parquet", "avro", "orc", "gz"]},
        "nothing.csv.gz": gzip.compress(b""),
    }
    for name, content in files.items():
        (landing / name).write_bytes(content)
    pyarrow.parquet.write_table(pyarrow.table({"id": [7]}), landing / "part-0")
    db.execute("CREATE TABLE t (id int)")
    assert db.copy_into("t", landing).files_loaded == len(files) + 1
    assert db.column("TABLE t ORDER BY 1") == [1, 2, 3, 4, 5, 6, 7]


def test_header_may_begin_like_magic_bytes(db, landing):
    for name in ["ORCID", "PARENT", "PAR1", "BZh9"]:
        (landing / name).write_text(f"{name},n\nx,1\n")
    assert db.copy_into("t", landing).rows_loaded == 4


def zipped(member):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(member, "id\n1\n")
    return content.getvalue()


def tarred():
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))
    return content.getvalue()


def test_other_files_are_refused_by_name(db, landing):
    pyarrow.parquet.write_table(pyarrow.table({"id": [1]}), parquet := io.BytesIO())
    for content, message in [
        (zipped("a.csv"), "zip archive"),
        (zipped("xl/workbook.xml"), "Excel spreadsheet"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "Excel spreadsheet"),
        (tarred(), "tar archive"),
        (b"Salted__\x93\x07\xe1\xfe", "encrypted with OpenSSL"),
        (b"-----BEGIN PGP MESSAGE-----\n\nhF4D\n", "encrypted with OpenPGP"),
        (b"\x85\x01\x8c\x03\x93\x07\xe1\xfe", "encrypted with OpenPGP"),
        (parquet.getvalue(), "Parquet, not CSV"),
        (b'{"id":1,"n":2}\n{"id":3,"n":4}\n', "JSON, not CSV"),
        (b"<!DOCTYPE html>\n<title>Not found</title>\n", "HTML, not CSV"),
        (gzip.compress(gzip.compress(b"id\n1\n")), "compressed twice"),
        (random.Random(1).randbytes(5000), "UTF-8"),
    ]:
        (landing / "a.csv").write_bytes(content)
        with pytest.raises(psycopg.Error, match=message):
            db.copy_into("t", landing, "csv")


def test_text_by_the_line(db, landing):
    (landing / "a.log").write_bytes(gzip.compress(b'1\r\n\n "a", b \n\xff\nlast'))
    assert db.copy_into("t", landing, "text").rows_rejected == 1
    assert db.column("SELECT value FROM t") == ["1", "", ' "a", b ', "last"]


def test_log_and_prose_need_no_format(db, landing):
    (landing / "a.log").write_text("[12:00:01,123] started\n")
    (landing / "b.TXT").write_text("Dear Ann,\nall is well.\nYours, as ever, Bob\n")
    assert db.copy_into("t", landing).rows_loaded == 4
    assert db.value("SELECT count(value) FROM t") == 4

    (landing / "list.txt").write_text("name\nAnn\n")
    db.execute("CREATE TABLE people (name text)")
    db.copy_into("people", landing / "list.txt")
    assert db.column("TABLE people") == ["Ann"]


def test_text_that_looks_like_numbers_stays_text(db, landing):
    (landing / "a.txt").write_text("1;;2;;")
    db.copy_into("t", landing, "text", lineSep=";;")
    assert db.column("SELECT value FROM t") == ["1", "2"]


def test_whole_text(db, landing):
    text = "é\r\n" * 200_000
    (landing / "a.txt").write_bytes(text.encode("utf-16"))
    db.copy_into("t", landing, "text", wholeText=True)
    assert db.column("SELECT value FROM t") == [text]


def test_binary_files_are_kept_as_they_are(db, landing):
    content = gzip.compress(random.Random(1).randbytes(600_000))
    (landing / "a.gz").write_bytes(content)
    os.utime(landing / "a.gz", (86400, 86400))
    db.copy_into("t", landing, "binaryFile")
    ((path, modified, length, loaded, *_),) = db.rows("TABLE t")
    assert path.endswith(f"{landing}/a.gz")
    assert modified == datetime.datetime(1970, 1, 2, tzinfo=datetime.UTC)
    assert (length, loaded) == (len(content), content)


@pytest.mark.parametrize(
    ("format", "first", "rest", "column", "rows"),
    [("binaryFile", b"", b"abc", "content", [b"abc"]), ("text", b"\r", b"\na", "value", ["", "a"])],
)
def test_an_empty_first_record_is_read_once(db, landing, format, first, rest, column, rows):
    for content in (first, first + rest):
        (landing / "a").write_bytes(content)
        db.copy_into("t", landing, format)
    assert db.column(f"SELECT {column} FROM t ORDER BY 1") == rows


def test_file_too_large_for_one_value(db, landing):
    with (landing / "a.bin").open("wb") as file:
        file.truncate(300 << 20)
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="256 MB"):
        db.copy_into("t", landing, "binaryFile")

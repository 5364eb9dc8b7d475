"""CSV files into tables.  test/unit/test_csv_dialect.c has the fine points of each dialect."""

import datetime
import json
import random
from decimal import Decimal

import psycopg
import pytest

PLAIN = 'id,name,amount,day\n1,"Lee, Ann",12.5,2026-03-14\n2,Zoë,1234.25,2026-03-15\n'
SEMICOLONS = "id;name;amount;day\n1;Lee, Ann;12,5;14.03.2026\n2;Zoë;1.234,25;15.03.2026\n"
ROWS = [
    (1, "Lee, Ann", Decimal("12.5"), datetime.date(2026, 3, 14)),
    (2, "Zoë", Decimal("1234.25"), datetime.date(2026, 3, 15)),
]
COLUMNS = {"id": "bigint", "name": "text", "amount": "numeric", "day": "date"}

SAVED = {
    "plain.csv": PLAIN.encode(),
    "CAPITALS.CSV": PLAIN.replace("id,name,amount,day", "ID,Name,AMOUNT,Day").encode(),
    "no_extension": PLAIN.encode(),
    "windows.csv": PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old_mac.csv": PLAIN.replace("\n", "\r").encode(),
    "unicode.txt": SEMICOLONS.replace(";", "\t").encode("utf-16"),
    "wide.csv": PLAIN.encode("utf-32"),
    "semicolons.csv": SEMICOLONS.encode(),
    "pipes.csv": ("sep=|\n" + SEMICOLONS.replace(";", "|")).encode(),
    "spaced.csv": SEMICOLONS.replace(";", "; ").encode(),
    "title.csv": ("Sales report,,,\n,,,\n" + PLAIN + ",,,\n\n").encode(),
    "details.csv": ("Shop:;Rome\nPrinted:;16.03.2026\n\n" + SEMICOLONS).encode(),
    "comments.csv": ("# made, by a script\n# rows: 2\n" + PLAIN).encode(),
    "trailing.csv": PLAIN.replace("\n", ",\n").encode(),
    "joined.csv": PLAIN.replace("\n2,", "\nid,name,amount,day\n2,").encode(),
}


def rejected(db):
    return db.rows("SELECT line, raw, reason FROM autoloader.bad_records ORDER BY line")


def test_files_as_people_save_them(db, landing):
    db.execute("CREATE TABLE ready (id int, name text, amount numeric, day date)")
    for number, (name, content) in enumerate(SAVED.items()):
        (landing / name).write_bytes(content)
        db.copy_into(f"t{number}", landing / name)
        assert list(db.types(f"t{number}").items())[:-2] == list(COLUMNS.items()), name
        assert db.rows(f"SELECT id, name, amount, day FROM t{number}") == ROWS, name
    db.copy_into("ready", landing)
    assert sorted(db.rows("TABLE ready")) == sorted(ROWS * len(SAVED))
    assert rejected(db) == []


def test_csv_spectrum(db, corpus):
    files = sorted((corpus / "csv-spectrum/csvs").glob("*.csv"))
    assert files
    for file in files:
        expected = json.loads((corpus / f"csv-spectrum/json/{file.stem}.json").read_text())
        db.copy_into(f"t_{file.stem}", file, inferColumnTypes=False)
        got = db.column(f"SELECT to_jsonb(t) - '_load_id' - '_rescued_data' FROM t_{file.stem} t")
        assert got == expected, file.name


@pytest.mark.parametrize(
    "written", ["HEADER", "HEADER false", "HEADER, FORCE_QUOTE *", "HEADER, DELIMITER ';'"]
)
def test_what_copy_wrote_reads_back(db, landing, written):
    pieces = ["a", "é", " ", ",", ";", "\t", "|", '"', "'", "\\", "\\.", "\n", "\r", "#", "NULL"]
    choose = random.Random(1)

    def text():
        return (
            "".join(choose.choices(pieces, k=choose.randrange(5)))
            if choose.random() < 0.9
            else None
        )

    db.execute("CREATE TABLE source (n int, a text, b text); CREATE TABLE t (LIKE source)")
    with db.connection.cursor().copy("COPY source FROM STDIN") as copy:
        for n in range(3000):
            copy.write_row((n, text(), text()))
    for first in range(0, 3000, 100):
        db.execute(
            f"COPY (SELECT * FROM source WHERE n - {first} BETWEEN 0 AND 99) "
            f"TO '{landing}/{first}.csv' (FORMAT csv, {written})"
        )
    db.copy_into("t", landing)
    assert db.rows("TABLE t ORDER BY n") == db.rows("TABLE source ORDER BY n")


def test_byte_order_mark_before_a_value(db, landing):
    (landing / "a.csv").write_text("1,x\n2,y\n", "utf-8-sig")
    db.execute("CREATE TABLE t (id int, name text)")
    db.copy_into("t", landing)
    assert db.rows("TABLE t") == [(1, "x"), (2, "y")]


def test_trailing_separator_with_no_header(db, landing):
    (landing / "a.tbl").write_text("1|x|\n2|y|\n")
    db.execute("CREATE TABLE t (id int, name text)")
    db.copy_into("t", landing)
    assert db.rows("TABLE t") == [(1, "x"), (2, "y")]


def test_encoding_with_a_quoted_line_break(db, landing):
    (landing / "a.csv").write_text('id,name\n1,"中文\n换行"\n', "gb2312")
    db.copy_into("t", landing, encoding="GB2312")
    assert db.rows("SELECT id, name FROM t") == [(1, "中文\n换行")]


def test_wrong_encoding_names_the_option(db, landing):
    (landing / "rows.csv").write_text("id,name\n1,Zoë\n2,Bob\n", "latin-1")
    assert db.copy_into("t", landing).rows_loaded == 1
    ((line, raw, reason),) = rejected(db)
    assert (line, raw) == (2, b"1,Zo\xeb")
    assert '"encoding"' in reason

    for name, encoding in [("header.csv", "latin-1"), ("unmarked.csv", "utf-16-le")]:
        (landing / name).write_text("id,café\n1,2\n", encoding)
        with pytest.raises(psycopg.Error, match='option "encoding"'):
            db.copy_into("u", landing / name)


def test_broken_rows_spare_their_neighbours(db, landing):
    (landing / "a.csv").write_text(
        'id,a,b\n1,12 "B" Road,x\n2,broken\nin two,x\n3,"open,x\n4,"d:\\",x\n\\.\n5,a,b,c\n6,y,z'
    )
    db.copy_into("t", landing)
    assert db.rows("SELECT id, a FROM t") == [(1, '12 "B" Road'), (4, "d:\\"), (6, "y")]
    assert rejected(db) == [
        (3, b"2,broken", "row has 2 fields, but the header has 3"),
        (4, b"in two,x", "row has 2 fields, but the header has 3"),
        (5, b'3,"open,x', "quote is not closed"),
        (7, b"\\.", "row has 1 field, but the header has 3"),
        (8, b"5,a,b,c", "row has 4 fields, but the header has 3"),
    ]


def test_long_quoted_values_are_not_given_up_on(db, landing):
    text = "a line of text\n" * 1_200_000
    (landing / "first_row.csv").write_text(f'"{text}",1\nx,2\n')
    (landing / "one_column.csv").write_text(f'doc\n"{text}"\nx\n')
    db.execute("CREATE TABLE t (doc text, id int)")
    db.copy_into("t", landing)
    assert db.column("SELECT length(doc) FROM t ORDER BY 1") == [1, 1, len(text), len(text)]


def test_any_number_of_doubled_quotes_reads_as_in_copy(db, landing):
    path = landing / "quotes.csv"
    db.execute("CREATE TABLE ours (a text, b text); CREATE TABLE theirs (LIKE ours)")
    db.execute(
        f"""COPY (SELECT repeat(repeat('x', gap) || '"', n) a, repeat(E'",\\n', n) || 'z' b
        FROM unnest('{{1,2,3,1022,1023,1024,1025,3000}}'::int[]) n,
             unnest('{{0,1,14,15,16,17,60}}'::int[]) gap) TO '{path}' (FORMAT csv, HEADER);
        COPY theirs FROM '{path}' (FORMAT csv, HEADER)"""
    )
    db.copy_into("ours", path)
    assert db.rows("TABLE ours ORDER BY a, b") == db.rows("TABLE theirs ORDER BY a, b")


def test_nul_is_kept(db, landing):
    (landing / "a.csv").write_bytes(b"id,name\n1,a\0b\n2,c\n")
    db.copy_into("t", landing)
    first, second = db.rows("SELECT id, coalesce(name, _rescued_data->>'name') FROM t")
    assert second == (2, "c")
    assert json.loads(first[1]) == "a\0b"


def test_options_reach_the_reader(db, landing):
    (landing / "a.csv").write_text("skip me!%note! 1 ::'a^'b'::-::''::?!2::?::x::y::1.5!")
    db.copy_into(
        "t",
        landing,
        sep="::",
        lineSep="!",
        quote="'",
        escape="^",
        comment="%",
        skipRows=1,
        header=False,
        nullValue="-",
        emptyValue="none",
        nanValue="?",
        ignoreLeadingWhiteSpace=True,
        ignoreTrailingWhiteSpace=True,
    )
    assert db.rows("SELECT _c0, _c1, _c2, _c3, _c4::text FROM t") == [
        (1, "a'b", None, "none", "NaN"),
        (2, "?", "x", "y", "1.5"),
    ]


def test_growing_file(db, landing):
    file = landing / "a.csv"
    db.execute("CREATE TABLE t (id int, name text, _load_id bigint)")
    for piece in ["id,name\r", "\n1,Ann", "\r\n2,B", 'ob\r\n3,"C', '\r\ny"\r\n']:
        with file.open("ab") as out:
            out.write(piece.encode())
        db.copy_into("t", landing)
    assert db.rows("SELECT id, name FROM t ORDER BY 1") == [(1, "Ann"), (2, "Bob"), (3, "C\r\ny")]
    assert rejected(db) == []


@pytest.mark.parametrize(
    ("separator", "late_row", "name"),
    [
        (",", r'9,"a \"b\", c",x', 'a "b", c'),
        (",", "9,a;b;c;d,x", "a;b;c;d"),
        (";", "9;a,b,c,d;x", "a,b,c,d"),
        ("|", '9|"a|b"|x', "a|b"),
    ],
)
def test_known_header_with_a_surprise_further_down(db, landing, separator, late_row, name):
    db.execute("CREATE TABLE t (id int, name text, note text)")
    usual = "id,name,note\n" + "".join(f"{n},n,x\n" for n in range(9))
    (landing / "a.csv").write_text(usual.replace(",", separator) + late_row + "\n")
    assert db.copy_into("t", landing).rows_loaded == 10
    assert db.rows("SELECT name, note FROM t WHERE id = 9") == [(name, "x")]

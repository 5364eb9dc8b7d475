"""XML files into tables."""

import datetime
import gzip

import psycopg
import pytest

BOOKS = """<?xml version="1.0" encoding="{encoding}"?>
<shelf>
  <!-- <book id="0"> -->
  <book id="1"><title><![CDATA[Café </book>]]></title><day>2026-03-04</day>
    <price unit="EUR">5</price><tag>a</tag><tag>b</tag></book>
  <book id="2"><title> R &amp; D </title><day/><tag>c</tag></book>
</shelf>
"""


@pytest.mark.parametrize("encoding", ["UTF-8", "ISO-8859-1", "windows-1252", "UTF-16"])
def test_types_and_nesting_are_inferred(db, landing, encoding):
    (landing / "a.xml").write_text(BOOKS.format(encoding=encoding), encoding)
    assert db.copy_into("t", landing).rows_rescued == 0
    assert [row[:5] for row in db.rows("SELECT * FROM t ORDER BY 1")] == [
        (1, "Café </book>", datetime.date(2026, 3, 4), {"_unit": "EUR", "_VALUE": "5"}, ["a", "b"]),
        (2, "R & D", None, None, "c"),
    ]


def test_options_reach_the_reader(db, landing):
    (landing / "a.xml").write_text('<a><b><p:r p:id="1"> x </p:r></b></a>')
    db.copy_into(
        "t",
        landing,
        rowTag="r",
        ignoreNamespace=True,
        attributePrefix="at_",
        valueTag="body",
        ignoreSurroundingSpaces=False,
    )
    assert db.rows("SELECT at_id, body FROM t") == [(1, " x ")]


def test_a_large_compressed_file_with_broken_records(db, landing):
    rows = (f"<r><n>{n}</n><s>{'&' if n % 100 == 7 else 'x'}</s></r>\n" for n in range(2, 30000))
    (landing / "a.xml.gz").write_bytes(gzip.compress(f"<t>\n{''.join(rows)}</t>".encode()))
    db.copy_into("t", landing)
    assert db.column("SELECT n FROM t ORDER BY n") == [n for n in range(2, 30000) if n % 100 != 7]
    assert db.column("SELECT line FROM autoloader.bad_records ORDER BY 1") == [
        *range(7, 30000, 100)
    ]


def test_an_external_entity_is_not_read(db, landing):
    (landing / "_other.txt").write_text("outside")
    (landing / "a.xml").write_text(
        f'<!DOCTYPE t [<!ENTITY e SYSTEM "{landing}/_other.txt">]>'
        '<t><r a="1">&e;</r><r a="2">x</r></t>'
    )
    result = db.copy_into("t", landing)
    assert (result.rows_loaded, result.rows_rejected) == (1, 1)
    assert "never fetched" in db.value("SELECT reason FROM autoloader.bad_records")


ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))


@pytest.mark.parametrize(
    "text, message",
    [
        ("<t><a/><b/></t>", "Tags seen: <t>, <a>, <b>"),
        ("<t><r><a>1</a></r><r><a>2", "ends before its XML document does"),
        (
            f'<!DOCTYPE t [<!ENTITY e0 "{"x" * 99}">{ENTITIES}]><t><r>&e10;</r></t>',
            "expand too far",
        ),
    ],
    ids=["no row tag", "cut off", "endless entities"],
)
def test_a_file_fails_with_its_reason(db, landing, text, message):
    (landing / "a.xml").write_text(text)
    with pytest.raises(psycopg.Error, match=message):
        db.copy_into("t", landing)

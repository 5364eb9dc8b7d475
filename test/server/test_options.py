"""Options are spelled freely, checked strictly, and all documented."""

import re

import psycopg
import pytest
from harness.server import CHECKOUT


@pytest.mark.parametrize("name", ["skipRows", "cloudFiles.skipRows", "SKIP_ROWS"])
def test_spellings(db, landing, name):
    (landing / "a.csv").write_text("x\nid\n1\n")
    db.copy_into("t", landing, **{name: "1"})
    assert db.column("SELECT id FROM t") == [1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"delimeter": ";"}, 'the nearest is "delimiter"'),
        ({"header": "maybe"}, "true or false"),
        ({"mode": "strict"}, "one of PERMISSIVE, DROPMALFORMED, FAILFAST"),
        ({"skipRows": -1}, "at least 0"),
        ({"sep": ",", "delimiter": ";"}, "given twice"),
        ({"workers": 2}, "create_stream"),
        ({"format": "json", "sep": ";"}, "does not apply to this format"),
        ({"schema": "a int", "schemaHints": "a int"}, "cannot be used together"),
        ({"modifiedAfter": "soon"}, 'option "modifiedAfter"'),
        ({"modifiedBefore": "03/04/2026"}, "year first"),
        ({"format": '{"sep": ";"}'}, "options => "),
    ],
)
def test_refusals(db, landing, options, message):
    with pytest.raises(psycopg.DataError, match=message):
        db.copy_into("t", landing, **options)


def test_an_option_with_no_meaning_here_gets_a_notice(db, landing):
    db.copy_into("t", landing, **{"cloudFiles.schemaLocation": "/x"})
    assert "schemaLocation" in db.notices[0]


def test_the_manual_lists_exactly_the_options():
    table = (CHECKOUT / "src/options/table.c").read_text()
    defined = set(re.findall(r'(?:(?:OPTION|READER|MOOT)\(|\.alias = )"([\w.]+)"', table))
    manual = (CHECKOUT / "docs/options.md").read_text()
    first_cells = re.findall(r"^\| (`.*?) \|", manual, re.MULTILINE)
    assert set(re.findall(r"`([\w.]+)`", " ".join(first_cells))) == defined

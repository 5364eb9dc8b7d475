"""The parser: variables, errors and their places, and COPY INTO."""

import re

import psycopg
import pytest
from harness.pipelines import BRONZE, SILVER, deploy, table
from harness.streams import csv_of, ids, land, run

VIEW = "CREATE MATERIALIZED VIEW"
CDC = "CREATE STREAMING TABLE t; APPLY CHANGES INTO t FROM STREAM bronze"

# The caret is where the error must point.
MISTAKES = [
    ("CREATE ^TABLE t", "expected STREAMING TABLE"),
    (f"{VIEW} é AS SELECT 'é', CAST(1 AS STRING) FROM bronze WHERE ^GROUP BY 1", "syntax error"),
    (f"{VIEW} v AS SELECT ^${{nope}}", r"no value for \$\{nope\}"),
    (f"{VIEW} v AS SELECT ^'open", "unterminated"),
    (f"{VIEW} v AS SELECT (1^", "end of input"),
    (f"{VIEW} v AS SELECT b.^* EXCEPT (id) FROM bronze b", "EXCEPT is not supported"),
    (SILVER.replace("*", "^* EXCEPT(id)"), "EXCEPT is not supported"),
    (SILVER.replace("*", "^TRY_CAST(id AS DATE)"), "TRY_CAST .* is not supported"),
    (f"{VIEW} v AS ^DELETE FROM bronze", "must be a SELECT"),
    (f"{VIEW} v AS ^SELECT * FROM STREAM bronze", "cannot read a STREAM"),
    (f"^{VIEW} bronze AS SELECT 1", "declared twice"),
    (f"{VIEW} a AS TABLE b; ^{VIEW} b AS TABLE a", 'cycle: "a" reads "b" reads "a"'),
    ("^CREATE STREAMING TABLE t AS SELECT * FROM STREAM t", "cycle"),
    ("^CREATE STREAMING TABLE t", "no flow fills"),
    ("CREATE STREAMING TABLE t AS ^SELECT * FROM bronze", "must read FROM STREAM"),
    ("CREATE STREAMING TABLE t AS SELECT 1 FROM STREAM a, ^STREAM b", "only one streamed"),
    ("CREATE STREAMING TABLE t (CONSTRAINT c EXPECT (a) ON VIOLATION ^SKIP)", "DROP ROW or FAIL"),
    (
        "^CREATE FLOW f AS INSERT INTO t BY NAME SELECT * FROM STREAM bronze",
        "not a streaming",
    ),
    (f"{CDC} KEYS (id)^", "expected SEQUENCE BY"),
    (f"{CDC} KEYS (id) SEQUENCE BY id STORED AS SCD TYPE ^3", "1 or 2"),
    (f"{CDC} ^KEYS (id) SEQUENCE BY id TRACK HISTORY ON id", "needs STORED AS SCD TYPE 2"),
]

MISFITS = [
    ("CREATE STREAMING TABLE t AS SELECT count(*) FROM STREAM bronze", "row by row"),
    ("CREATE STREAMING TABLE t AS SELECT nope FROM STREAM bronze", '"nope" does not exist'),
    ("CREATE STREAMING TABLE t AS SELECT * FROM STREAM nope", '"nope" does not exist'),
    (SILVER.replace("AS", "(CONSTRAINT c EXPECT (nope > 1)) AS"), 'expectation "c"'),
    (SILVER.replace("AS", "(other INT) AS"), 'gives a column "id"'),
    (f"{CDC} KEYS (nope) SEQUENCE BY id", '"nope" of KEYS'),
    (f"{VIEW} v AS TABLE bronze; {SILVER.replace('bronze', 'v')}", "as a STREAM"),
    (BRONZE.replace("bronze", "t").replace("')", "', heder => true)"), "header"),
    (
        BRONZE.replace("bronze", "t").replace("')", "', mergeKeys => 'id')")
        + SILVER.replace("bronze", "t"),
        "as a STREAM",
    ),
]


def test_errors_point_at_the_statement_and_position(db, landing):
    for marked, message in MISTAKES:
        text = f"{BRONZE}\n{marked}"
        with pytest.raises(psycopg.Error, match=message) as raised:
            deploy(db, text.replace("^", ""), landing)
        assert int(raised.value.diag.internal_position) == text.index("^") + 1, marked


def test_queries_are_checked_against_the_files(db, landing):
    land(landing / "a.csv", csv_of(1))
    for statement, message in MISFITS:
        with pytest.raises(psycopg.Error, match=message) as raised:
            deploy(db, f"{BRONZE}\n{statement}", landing)
        assert re.search(r"statement [23] .* at line 2", raised.value.diag.context), statement


@pytest.mark.parametrize("value", ["o'; DROP TABLE x; --", 'a" b', "\\' $$ */ ${v}", "select"])
def test_a_variable_stays_in_its_token(db, landing, value):
    view = f"""{VIEW} ${{env}}_v AS -- ${{unset}}
        SELECT '<${{v}}>' AS "q${{v}}", E'${{v}}' AS ${{v}}, $$${{v}}$$ AS `c d`, 1-${{n}} AS n"""
    deploy(db, view, landing, v=value, env="Dev", n=-2)
    run(db, "p")
    assert table(db, "dev_v") == [(f"<{value}>", value, value, 3)]
    assert list(db.types("dev_v")) == [f"q{value}", value, "c d", "n"]


def execute(db, statement):
    return db.rows("SELECT * FROM autoloader.execute(%s)", statement)[0]


def test_copy_into_statement(db, landing):
    land(landing / "a.csv", "id\tnote\n1\tx\n")
    land(landing / "b.csv", "id\tnote\n2\ty\n")
    land(landing / "c.txt", "3,z\n")
    copy = f"COPY INTO `t` FROM '{landing}' FILEFORMAT = CSV"
    tabs = "FORMAT_OPTIONS ('sep' = '\\t', \"header\" = \"true\")"
    assert execute(db, f"{copy} VALIDATE 5 ROWS PATTERN = '*.csv' {tabs}")[3] == 2
    assert ids(db) is None
    assert execute(db, f"{copy} FILES = ('a.csv') {tabs};") == (1, 0, 0, 1, 0, 0)
    assert execute(db, f"{copy} PATTERN = '[ab].csv' {tabs}")[:2] == (1, 1)
    execute(db, f"{copy} FILES = ('a.csv') {tabs} COPY_OPTIONS ('force' = 'true')")
    execute(
        db,
        f"COPY INTO public.t (note, id) FROM (SELECT _metadata.file_name, _c0::LONG * 10 "
        f"FROM '{landing}/c.txt') FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'false')",
    )
    assert table(db, "t", "id, note") == [(1, "x"), (1, "x"), (2, "y"), (30, "c.txt")]

    db.execute("CREATE TABLE u (note text, id int)")
    execute(db, f"COPY INTO u (id, note) FROM '{landing}/c.txt' FILEFORMAT = CSV")
    assert table(db, "u") == [("z", 3)]
    with pytest.raises(psycopg.errors.SyntaxError, match="only one statement"):
        execute(db, f"{copy}; DROP TABLE t")

"""What fits a column, how written values are read, and which types are inferred."""

import csv
import datetime
import itertools
import json
from decimal import Decimal

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

RESCUED = "rescued"
_file_numbers = itertools.count()


def write_csv(folder, values):
    path = folder / f"{next(_file_numbers):04}.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows([("n", "v"), *enumerate(values)])
    return path


def write_json(folder, values):
    """The values are JSON text."""
    path = folder / f"{next(_file_numbers):04}.json"
    path.write_text("".join(f'{{"n":{n},"v":{value}}}\n' for n, value in enumerate(values)))
    return path


def load_more(db, path, **options):
    """The values that the file gives the table "t", as text."""
    if db.value("SELECT to_regclass('t')"):
        db.execute("TRUNCATE t")
    db.copy_into("t", path, **options)
    return db.column(
        f"SELECT CASE WHEN _rescued_data ? 'v' THEN '{RESCUED}' ELSE v::text END FROM t ORDER BY n"
    )


def load(db, path, type=None, **options):
    """The same for a new table, whose type is inferred unless it is given."""
    db.execute("DROP TABLE IF EXISTS t")
    if type:
        db.execute(f"CREATE TABLE t (n integer, v {type}, _rescued_data jsonb)")
    return load_more(db, path, **options)


def check(db, folder, write, cases):
    for type, expected in cases.items():
        found = load(db, write(folder, list(expected)), type)
        assert dict(zip(expected, found, strict=True)) == expected, type


def test_nothing_of_a_value_is_dropped(db, landing):
    cases = {
        "integer": {"12.0": "12", " 7 ": "7", "1e3": "1000", "007": "7", "": None, "2.5": RESCUED},
        "numeric(4,1)": {"1.25": "1.3", "999.95": RESCUED, "1e999999": RESCUED, "$5": RESCUED},
        "date": {
            "2026-03-04 00:00:00": "2026-03-04",
            "2026-03-04 10:15": RESCUED,
            "2026-03-04T00:00:00Z": RESCUED,
            "today": RESCUED,
        },
        "timestamp": {
            "4 Mar 2026 1:15 PM": "2026-03-04 13:15:00",
            "2026-03-04 10:15+02": RESCUED,
            "now": RESCUED,
        },
        "time": {"1:15 pm": "13:15:00", "2026-03-04 10:15": RESCUED, "10:15+02": RESCUED},
        "text": {"": "", " a ": " a "},
        "varchar(2)": {"éé": "éé", "abc": RESCUED, "ab ": RESCUED},
        "name": {"a": "a", "a" * 64: RESCUED},
        '"char"': {"a": "a", "ab": RESCUED},
        "money": {"$1,234.50": "$1,234.50", "1,5": RESCUED, "": None},
        "daterange": {
            "[25.03.2026,)": "[2026-03-25,)",
            "[today,)": RESCUED,
            '["2026-03-04 10:15",)': RESCUED,
        },
        "jsonb": {'{"a": 1}': '{"a": 1}', "5": "5", "word": RESCUED, "": None},
    }
    check(db, landing, write_csv, cases)


def test_json_values_in_declared_columns(db, landing):
    cases = {
        "numeric": {'"12.5"': "12.5", "1.234": "1.234", "true": RESCUED, "[1]": RESCUED},
        "boolean": {"true": "true", '"No"': "false", "1": "true", "2": RESCUED},
        "text": {"1.50": "1.50", "false": "false", '{"a":1}': '{"a":1}', '"a\\u0000b"': RESCUED},
        "bytea": {'"a\\u0000b"': "\\x610062", '"\\\\x0102"': "\\x0102"},
        "date": {"20260304": "2026-03-04", "46085": RESCUED, "2026.063": RESCUED},
        "time": {'"10:15"': "10:15:00", "1015": RESCUED},
        "jsonb": {'"5"': '"5"', '""': '""', "5": "5", '{"a":"\\u0000"}': RESCUED},
        "integer[]": {
            '[1,null,"3"]': "{1,NULL,3}",
            "[[1,2],[3,4]]": "{{1,2},{3,4}}",
            "[]": "{}",
            "[[1],[2,3]]": RESCUED,
            "[1,2.5]": RESCUED,
            "5": RESCUED,
        },
        "jsonb[]": {'[[1],"a"]': '{[1],"\\"a\\""}'},
    }
    check(db, landing, write_json, cases)


def test_typed_values_in_other_columns(db, landing):
    midnight = datetime.datetime(1969, 12, 31)
    noon = midnight.replace(hour=12)
    for values, expected in [
        (
            pa.array([0.1, 2.0**62, 1e300]),
            {
                "bigint": [RESCUED, str(2**62), RESCUED],
                "real": ["0.1", "4.611686e+18", RESCUED],
                "numeric(30,20)": ["0.10000000000000000000", RESCUED, RESCUED],
            },
        ),
        (
            pa.array([Decimal("-12.00"), Decimal("0.25")]),
            {
                "smallint": ["-12", RESCUED],
                "numeric(3,1)": ["-12.0", "0.3"],
                "float8": ["-12", "0.25"],
                "jsonb": ["-12.00", "0.25"],
                "date": [RESCUED, RESCUED],
            },
        ),
        (
            pa.array([midnight, noon]),
            {
                "date": ["1969-12-31", RESCUED],
                "timestamptz": ["1969-12-31 00:00:00+00", "1969-12-31 12:00:00+00"],
                "time": [RESCUED, RESCUED],
                "bigint": [RESCUED, RESCUED],
            },
        ),
        (pa.array([noon], pa.timestamp("us", "UTC")), {"timestamp": [RESCUED]}),
        (pa.array([b"ab", b"\xff"]), {"text": ["ab", RESCUED], "bytea": ["\\x6162", "\\xff"]}),
        (pa.array([[noon.date(), None]]), {None: ["{1969-12-31,NULL}"]}),
        (pa.array([[float("nan"), 1.234]]), {None: ["{NaN,1.234}"]}),
        (pa.array([[b"\\\0"]]), {None: ['{"\\\\x5c00"}']}),
    ]:
        path = landing / "a.parquet"
        pq.write_table(pa.table({"n": range(len(values)), "v": values}), path)
        assert {type: load(db, path, type, decimalSeparator=",") for type in expected} == expected


def test_a_lone_xml_element_is_an_array_of_one(db, landing):
    path = landing / "a.xml"
    path.write_text("<t><r><n>0</n><v>1</v></r><r><n>1</n><v>2</v><v>3</v></r></t>")
    assert load(db, path, "integer[]", rowTag="r") == ["{1}", "{2,3}"]
    assert json.loads(load(db, path, rowTag="r")[0]) == "1"


def test_domains_are_checked(writer_db, landing):
    db = writer_db
    db.execute("CREATE DOMAIN divisor AS integer CHECK (12 % VALUE = 0)")
    db.execute("CREATE DOMAIN required AS numeric(3,1) NOT NULL")
    cases = {
        "divisor": {"4": "4", "5": RESCUED, "0": RESCUED, "6": "6", "": None},
        "required[]": {"{1.25}": "{1.3}", "{1,NULL}": RESCUED},
    }
    check(db, landing, write_csv, cases)
    assert load(db, write_csv(landing, ["1", "x", ""]), "required") == ["1.0"]
    assert db.value("SELECT count(*) FROM autoloader.bad_records") == 2


def test_numbers_as_people_write_them(db, landing):
    for values, type, expected in [
        (["1.234", "1.234,5", "-0,5"], "numeric", ["1234", "1234.5", "-0.5"]),
        (["1,234", "1,234,567", "5"], "bigint", ["1234", "1234567", "5"]),
        (["1 234,5", "1\u00a0234", "1'234"], "numeric", ["1234.5", "1234", "1234"]),
        (["1.234", "5"], "numeric", ["1.234", "5"]),
        (["(5)", "5-", "\u22125", "+5"], "bigint", ["-5", "-5", "-5", "5"]),
        (["1,234", "5"], "numeric", [RESCUED, "5"]),
        (["1.234", "1,234", "1.5", "1,5"], "numeric", [RESCUED, RESCUED, "1.5", "1.5"]),
    ]:
        assert load(db, write_csv(landing, values)) == expected
        assert db.types("t")["v"] == type, values
    assert "decimalSeparator" in db.notices[-1]

    path = write_csv(landing, ["1,234", "1.234", "1.5"])
    assert load(db, path, "numeric", decimalSeparator=",") == ["1.234", "1234", RESCUED]
    assert load(db, path, "numeric", thousandsSeparator=",") == ["1234", "1.234", "1.5"]


def test_decimal_commas_in_another_column_cast_doubt_on_a_point(db, landing):
    path = landing / "a.csv"
    path.write_text("n;v;price\n0;1.700;3\n1;5;2,50\n")
    assert load(db, path) == [RESCUED, "5"]
    assert load(db, path, decimalSeparator=",") == ["1700", "5"]
    read = "SELECT v FROM autoloader.read_files(%s) AS t(n int, v numeric, price numeric)"
    with pytest.raises(psycopg.Error, match="decimalSeparator"):
        db.rows(read, path)


def test_a_late_value_settles_the_early_ones(db, landing):
    numbers = write_csv(landing, ["1.234"] * 3000 + ["1,5"])
    assert set(load(db, numbers, "numeric")) == {"1234", "1.5"}
    dates = write_csv(landing, ["03/04/2026"] * 3000 + ["25/04/2026"])
    assert set(load(db, dates, "date")) == {"2026-04-03", "2026-04-25"}
    both = write_csv(landing, ["04/25/2026"] + ["03/04/2026"] * 3000 + ["25/04/2026"])
    assert set(load(db, both, "date")) == {RESCUED, "2026-04-25"}


def test_the_order_of_day_and_month_is_never_guessed(db, landing):
    def more(*values, **options):
        return load_more(db, write_csv(landing, values), **options)

    assert more("03/04/2026", "04/04/2026") == [RESCUED, "2026-04-04"]
    assert db.types("t")["v"] == "date"
    assert "dateFormat" in db.notices[-1]
    assert more("03/04/2026", "25/04/2026") == ["2026-04-03", "2026-04-25"]
    assert more("05/06/2026") == ["2026-06-05"]
    assert more("05/06/2026", "12/25/2026") == [RESCUED, "2026-12-25"]
    assert more("03/04/2026", dateFormat="MM/dd/yyyy") == ["2026-03-04"]


def test_times_without_a_zone(db, landing):
    path = write_csv(landing, ["2026-01-15 12:00", "2026-07-15 12:00:00", "2026-07-15 12:00Z"])
    for zone, hours in [("America/New_York", [17, 16, 12]), ("+02:00", [10, 10, 12])]:
        found = load(db, path, timeZone=zone)
        assert [int(value[11:13]) for value in found] == hours
        assert db.types("t")["v"] == "timestamp with time zone"


def test_patterns(db, landing):
    path = write_csv(landing, ["20260304", "20261231"])
    assert load(db, path, dateFormat="yyyyMMdd") == ["2026-03-04", "2026-12-31"]
    assert db.types("t") | {"n": "bigint", "v": "date"} == db.types("t")
    for options, message in [
        ({"dateFormat": "YYYY-MM-dd"}, 'pattern letter "Y"'),
        ({"timestampFormat": "yyyy-mm-dd"}, '"mm" is the minute'),
        ({"timeZone": "Mars/Olympus"}, "timeZone"),
        ({"decimalSeparator": ",", "thousandsSeparator": ","}, "must differ"),
    ]:
        with pytest.raises(psycopg.errors.InvalidParameterValue, match=message):
            load(db, path, "text", **options)


def test_strays_do_not_make_a_column_text(db, landing):
    values = ["kg", "1.5", "n/a", "2", "Total"]
    assert load(db, write_csv(landing, values), header=True) == [
        RESCUED,
        "1.5",
        RESCUED,
        "2",
        RESCUED,
    ]
    for values in (["1", "two", "3", "four", "5"], ["10115", "04510"], ["+4930123456", "5"]):
        assert load(db, write_csv(landing, values)) == values


def test_nan_value_makes_integers_numeric(db, landing):
    assert load(db, write_csv(landing, [1, 2, -999]), nanValue="-999") == ["1", "2", "NaN"]


def test_inferred_columns_are_strict(db, landing):
    assert load(db, write_json(landing, ["1", "2"])) == ["1", "2"]
    assert load_more(db, write_json(landing, ['"0042"', "2.5", "true", "12.0"])) == [
        *[RESCUED] * 3,
        "12",
    ]
    assert db.column("SELECT _rescued_data -> 'v' FROM t ORDER BY n") == ["0042", 2.5, True, None]
    assert load_more(db, write_csv(landing, ["0042", "+4930123456", "7"])) == [
        RESCUED,
        RESCUED,
        "7",
    ]


def test_inference_from_json(db, landing):
    for values, options, type in [
        (["9223372036854775808", "1"], {}, "numeric"),
        (['"12"', '"13"'], {}, "text"),
        (['"2026-03-04"'], {}, "date"),
        (['"2026-03-04"'], {"inferTimestamp": False}, "text"),
        (['{"a": 1}', "5", '"x"'], {}, "jsonb"),
        (["true", "null"], {}, "boolean"),
        (["1", "2"], {"inferColumnTypes": False}, "text"),
    ]:
        found = load(db, write_json(landing, values), **options)
        assert db.types("t")["v"] == type, values
        assert found[0] == values[0].strip('"')


def test_widening(db, landing):
    for before, value, after, result in [
        ("smallint", "40000", "integer", "40000"),
        ("bigint", "2.5", "numeric", "2.5"),
        ("numeric(4,2)", "123.45", "numeric(5,2)", "123.45"),
        ("date", "2026-03-04 10:15:00", "timestamp without time zone", "2026-03-04 10:15:00"),
        ("date", "2026-03-04 10:15:00Z", "date", RESCUED),
        ("bigint", "many", "bigint", RESCUED),
    ]:
        path = write_csv(landing, [value])
        assert load(db, path, before, schemaEvolutionMode="addNewColumnsWithTypeWidening") == [
            result
        ]
        assert db.types("t")["v"] == after


def test_column_lists(db, landing):
    hints = {
        "a LONG": "bigint",
        "b: DECIMAL(10, 2)": "numeric(10,2)",
        "`c` ARRAY<STRING>": "text[]",
        '"d" STRUCT<x: INT, y: MAP<STRING, INT>>': "jsonb",
        "e ARRAY<ARRAY<INT>>": "jsonb",
        "f double": "double precision",
        "g timestamp with time zone": "timestamp with time zone",
    }
    path = write_csv(landing, ["1"])
    db.copy_into("hinted", path, schemaHints=", ".join(hints))
    assert [db.types("hinted")[name] for name in "abcdefg"] == list(hints.values())
    for wrong in [
        "a",
        "a int, a int",
        "a numeric(1",
        "a nosuchtype",
        "a record",
        "a int; SELECT 1",
    ]:
        with pytest.raises(psycopg.Error, match="schemaHints"):
            db.copy_into("other", path, schemaHints=wrong)


def test_a_database_that_is_not_utf8(server, landing):
    with server.connect() as admin:
        admin.execute("CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0")
        with server.connect("latin") as db:
            db.execute("CREATE EXTENSION pg_autoloader")
            cases = {
                "text": {"café": "café", "5 €": RESCUED},
                "char(4)": {"café": "café", "cafés": RESCUED},
                "text[]": {"{é,a}": "{é,a}"},
                "json": {'["é"]': '["é"]'},
                "jsonb": {'["é"]': '["é"]', '["€"]': RESCUED},
            }
            check(db, landing, write_csv, cases)
        admin.execute("DROP DATABASE latin WITH (FORCE)")

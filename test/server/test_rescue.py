"""What a scan does with values that do not fit, fields without a column, and odd files."""

import contextlib
import datetime
import json
import random
from decimal import Decimal

import psycopg
import pytest

RESCUING = "CREATE TABLE t (n int, qty int, s text, _rescued_data jsonb)"


def restored(data):
    """Undoes the escaping that docs/schema.md describes."""
    data = dict(data or {})
    data.pop("_file_path", None)
    for key in data.pop("_escaped", []):
        value = json.loads(data.pop(key), parse_float=Decimal)
        data[json.loads(key) if key.startswith('"') else key] = value
    return data


def test_keys_keep_the_files_spelling(db, landing):
    db.execute(RESCUING)
    (landing / "a.csv").write_text("N,QTY,New Field\n1,n/a,\n2,5,\n3,2.5,x\n")
    assert db.copy_into("t", landing).rows_rescued == 2
    path = f"{landing}/a.csv"
    assert db.rows("SELECT qty, _rescued_data FROM t") == [
        (None, {"QTY": "n/a", "_file_path": path}),
        (5, None),
        (None, {"QTY": "2.5", "New Field": "x", "_file_path": path}),
    ]
    assert 'a.csv", line 2: column "qty": value "n/a"' in db.notices[-1]


@pytest.mark.parametrize(
    "members",
    [
        r'"s":"a\u0000b"',
        r'"s":"\ud800","qty":"n/a"',
        r'"qty":1e999999999',
        r'"deep":{"a":["\u0000",1]}',
        r'"a\u0000b":1,"plain":"a\\u0000b"',
    ],
)
def test_what_postgresql_cannot_store_is_kept_reversibly(db, landing, members):
    db.execute(RESCUING)
    (landing / "a.json").write_text(f'{{"n":1,{members}}}\n')
    assert db.copy_into("t", landing).rows_rescued == 1
    rescued = db.value("SELECT _rescued_data FROM t")
    assert rescued["_escaped"]
    assert restored(rescued) == json.loads(f"{{{members}}}", parse_float=Decimal)


def test_a_nul_in_csv_is_kept(db, landing):
    db.execute(RESCUING)
    (landing / "a.csv").write_bytes(b"n,s\n1,a\0b\n2,ok\n")
    db.copy_into("t", landing)
    assert list(map(restored, db.column("SELECT _rescued_data FROM t"))) == [{"s": "a\0b"}, {}]


def test_a_header_in_another_encoding_makes_no_columns(db, landing):
    (landing / "a.csv").write_bytes("n,Größe\n1,2\n".encode("latin1"))
    with pytest.raises(psycopg.Error, match="encoding"):
        db.copy_into("t", landing)


def test_without_the_column_a_misfit_is_a_bad_record(db, landing):
    db.execute("CREATE TABLE t (n int, s text, _row_number int)")
    (landing / "a.json").write_text('{"n":1}\n{"n":2,"s":"\\u0000"}\n{"n":3}\n')
    db.copy_into("t", landing)
    assert db.rows("SELECT n, _row_number FROM t") == [(1, 1), (3, 3)]
    ((line, fields),) = db.rows("SELECT line, fields FROM autoloader.bad_records")
    assert (line, restored(fields)) == (2, {"n": 2, "s": "\0"})


def test_a_new_field_with_only_nulls_loses_nothing(db, landing):
    db.execute("CREATE TABLE t (n int)")
    (landing / "a.json").write_text('{"n":1,"new":null}\n')
    assert db.copy_into("t", landing).rows_loaded == 1
    (landing / "b.json").write_text('{"n":2,"new":null}\n{"n":3,"new":0}\n')
    with pytest.raises(
        psycopg.DataError, match=r'b\.json", line 2: field "new" has no column'
    ) as e:
        db.copy_into("t", landing)
    assert "schemaEvolutionMode" in e.value.diag.message_hint


@pytest.mark.parametrize("mode", ["addNewColumns", "rescue", "none"])
@pytest.mark.parametrize("text", ["x,y\n1,2\n", '{"x":1}\n' * 3000], ids=["csv", "json"])
def test_a_file_that_matches_no_column_fails(db, landing, mode, text):
    db.execute(RESCUING)
    (landing / "a").write_text(text)
    with pytest.raises(psycopg.DataError, match="matches a column"):
        db.copy_into("t", landing, schemaEvolutionMode=mode)


def test_a_match_in_the_last_record_is_enough(db, landing):
    db.execute(RESCUING)
    (landing / "a.json").write_text('{"x":1}\n' * 3000 + '{"n":1}\n')
    db.copy_into("t", landing, schemaEvolutionMode="addNewColumns")
    assert db.rows("SELECT count(x), count(n) FROM t") == [(3000, 1)]


def read(db, path, columns):
    return db.column(f"SELECT * FROM autoloader.read_files(%s) AS t({columns})", path)


@pytest.mark.parametrize(
    ("kind", "early", "late", "value"),
    [
        ("date", "03/04/2026", "25/04/2026", datetime.date(2026, 4, 3)),
        ("date", "03/04/2026", "04/25/2026", datetime.date(2026, 3, 4)),
        ("numeric", "1.234", "2,5", 1234),
        ("numeric", "1.234", "2.5", Decimal("1.234")),
    ],
)
def test_a_late_value_settles_the_early_ones(db, landing, kind, early, late, value):
    (landing / "a.csv").write_text("v;n\n" + f"{early};1\n" * 3000 + f"{late};1\n")
    assert read(db, landing, f"v {kind}")[:3000] == [value] * 3000
    db.execute(f"CREATE TABLE t (v {kind}, n int)")
    db.copy_into("t", landing)
    assert db.column("SELECT v FROM t")[:3000] == [value] * 3000


def test_a_load_remembers_the_order_of_dates_and_a_read_does_not(db, landing):
    db.execute("CREATE TABLE t (d date)")
    for name, day in (("a.csv", 25), ("b.csv", 3)):
        (landing / name).write_text(f"d\n{day:02}/04/2026\n")
        db.copy_into("t", landing)
    assert db.column("SELECT d::text FROM t") == ["2026-04-25", "2026-04-03"]
    with pytest.raises(psycopg.DataError, match=r"b\.csv(.|\n)*dateFormat"):
        read(db, landing, "d date")


def test_a_load_remembers_the_order_that_an_option_gave(db, landing):
    for day, options in ((3, {"dateFormat": "dd/MM/yyyy"}), (5, {})):
        (landing / f"{day}.csv").write_text(f"d\n0{day}/04/2026\n")
        db.copy_into("t", landing, **options)
    assert db.column("SELECT d::text FROM t") == ["2026-04-03", "2026-04-05"]


def test_a_read_refuses_a_column_that_changes_its_order_of_dates(db, landing):
    (landing / "a.csv").write_text("d\n25/04/2026\n" + "03/04/2026\n" * 3000 + "04/25/2026\n")
    with pytest.raises(psycopg.DataError, match="dateFormat"):
        read(db, landing, "d date")


@pytest.mark.parametrize("seed", range(3))
def test_every_json_value_can_be_recovered(db, landing, seed):
    rng = random.Random(seed)
    keys = ["qty", "QTY", "Q ty", "s", "S", "other", "", "a\0"]
    values = [7, -1, 2**40, "x", "a\0b", "\udc80", True, [1], {"k": "\0"}]
    records = [
        {"n": n, **{key: rng.choice(values) for key in rng.sample(keys, rng.randrange(4))}}
        for n in range(2500)
    ]
    (landing / "a.json").write_text("\n".join(map(json.dumps, records)))
    db.execute(RESCUING.replace("s text", "s jsonb"))
    db.copy_into("t", landing)

    for record, (n, qty, s, rescued) in zip(records, db.rows("TABLE t ORDER BY n"), strict=True):
        rescued = restored(rescued)
        assert rescued.items() <= record.items()
        placed = [value for key, value in record.items() if key not in rescued]
        assert sorted(map(repr, placed)) == sorted(repr(v) for v in (n, qty, s) if v is not None)


@pytest.mark.parametrize("change", ["append", "overwrite"])
def test_a_file_that_changes_while_it_is_read(db, landing, change):
    """A trigger changes the file once, after the first batch."""
    path = landing / "a.csv"
    path.write_text("n\n" + "1\n" * 5000)
    path.chmod(0o666)
    command = f"echo 2 >> {path}" if change == "append" else f"printf n\\\\n3 1<> {path}"
    db.execute(
        "CREATE TABLE t (n int); CREATE SEQUENCE calls;"
        "CREATE FUNCTION change() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
        f" IF nextval('calls') = 1 THEN COPY (SELECT WHERE false) TO PROGRAM '{command}'; END IF;"
        " RETURN NEW; END $$;"
        "CREATE TRIGGER change BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION change()"
    )
    for _ in range(2):
        with contextlib.suppress(psycopg.errors.ObjectInUse):
            db.copy_into("t", landing)
    expected = [(1, 5000), (2, 1)] if change == "append" else [(1, 4999), (3, 1)]
    assert db.rows("SELECT n, count(*) FROM t GROUP BY n ORDER BY n") == expected

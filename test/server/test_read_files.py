"""read_files, read_files_as, list_files and preview.    See also test_fdw.py."""

import psycopg
import pytest
from harness.server import Server


@pytest.fixture
def shop(landing):
    (landing / "a.csv").write_text("id,Name,extra\n1,ann,x\n2,bob,y\n")
    (landing / "b.json").write_text('{"name":"cy","id":3}\n')
    return landing


ROWS = [(1, "ann"), (2, "bob"), (3, "cy")]
CALL = "autoloader.read_files(%s) AS t(id int, name text)"


def test_columns_are_filled_by_name_and_other_fields_passed_over(db, shop):
    db.execute("SET default_transaction_read_only = on")
    assert db.rows(f"SELECT * FROM {CALL}", shop) == ROWS
    assert db.rows(f"SELECT name, id + 1 FROM {CALL} WHERE id > 2", shop) == [("cy", 4)]
    assert db.value(f"SELECT count(*) FROM {CALL}", shop) == 3
    assert db.value(f"SELECT to_jsonb(t) FROM {CALL} LIMIT 1", shop) == {"id": 1, "name": "ann"}


def test_read_files_as(db, shop):
    db.execute(
        "CREATE TABLE r (id int, gone int, name text, _load_id bigint); ALTER TABLE r DROP gone"
    )
    rows = [(*row, None) for row in ROWS]
    assert db.rows("SELECT * FROM autoloader.read_files_as(NULL::r, %s) AS t(a, b)", shop) == rows
    assert (
        db.rows("SELECT (x).* FROM (SELECT autoloader.read_files_as(NULL::r, %s) x) s", shop)
        == rows
    )
    db.execute("INSERT INTO r SELECT (t::r).* FROM autoloader.read_files_as(NULL::r, %s) t", shop)
    assert (
        db.value("SELECT t::text FROM autoloader.read_files_as(NULL::r, %s) t LIMIT 1", shop)
        == "(1,ann,)"
    )
    assert db.rows("TABLE r") == rows
    with pytest.raises(psycopg.Error, match="columns to read are not known"):
        db.execute("SELECT * FROM autoloader.read_files_as(NULL::int, %s)", shop)


def test_a_prepared_read_follows_its_row_type_and_arguments(db, shop):
    db.execute("CREATE TABLE r (id int); SET plan_cache_mode = force_generic_plan")
    db.execute("PREPARE p(text) AS SELECT t::text FROM autoloader.read_files_as(NULL::r, $1) t")
    assert db.column(f"EXECUTE p('{shop}/a.csv')") == ["(1)", "(2)"]
    db.execute("ALTER TABLE r ADD name text")
    assert db.column(f"EXECUTE p('{shop}/b.json')") == ["(3,cy)"]


def test_limit_stops_early_in_a_sessions_first_query(db, shop):
    (shop / "z.csv").write_text("id\nnot a number\n")
    with db.another() as fresh:
        assert fresh.rows(f"SELECT * FROM {CALL} LIMIT 2", shop) == ROWS[:2]


def test_a_lateral_call_reads_each_path(db, shop):
    assert db.rows(
        "SELECT f.size, t.id FROM autoloader.list_files(%s) f,"
        " autoloader.read_files(f.path) AS t(id int, name text)"
        " WHERE length(name) * 10 <= f.size ORDER BY 2",
        shop,
    ) == [(30, 1), (30, 2), (21, 3)]


def test_where_it_stays_a_function(db, shop):
    assert db.rows(
        "SELECT * FROM ROWS FROM (autoloader.read_files(%s) AS (id int)) WITH ORDINALITY", shop
    ) == [(1, 1), (2, 2), (3, 3)]
    db.execute("CREATE TABLE u AS SELECT 2 AS id, '' AS name")
    db.execute(f"UPDATE u SET name = t.name FROM {CALL} WHERE t.id = u.id", shop)
    assert db.rows("TABLE u") == [(2, "bob")]


def test_cursors_scroll_and_outlive_their_transaction(db, shop):
    db.execute("BEGIN")
    db.execute(f"DECLARE c SCROLL CURSOR WITH HOLD FOR SELECT * FROM {CALL % repr(str(shop))}")
    assert db.rows("FETCH 2 c") == ROWS[:2]
    assert db.rows("FETCH PRIOR c") == ROWS[:1]
    db.execute("COMMIT")
    assert db.rows("FETCH ALL c") == ROWS[1:]


def test_rights(db, shop):
    db.execute("CREATE ROLE reader; SET ROLE reader")
    for call in (CALL, "autoloader.list_files(%s)", "autoloader.preview(%s)"):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            db.execute(f"SELECT * FROM {call}", shop)
    db.execute("RESET ROLE; GRANT pg_read_server_files TO reader; SET ROLE reader")
    db.execute(f"PREPARE p AS SELECT * FROM {CALL % repr(str(shop))}")
    assert db.rows("EXECUTE p") == ROWS
    db.execute(
        "RESET ROLE; REVOKE ALL ON FUNCTION autoloader.read_files FROM PUBLIC; SET ROLE reader"
    )
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="read_files"):
        db.execute("EXECUTE p")


@pytest.fixture
def dirty(landing):
    (landing / "a.json").write_text(
        '{"id":1,"qty":1}\n{"id":2,"qty":"n/a"}\n{"id":3,"qty"\n{"id":4}\n'
    )
    return landing


def read(db, select, path, columns="id int, qty int", **options):
    return db.rows(
        f"SELECT {select} FROM autoloader.read_files(%s, options => %s) AS t({columns})",
        path,
        options,
    )


@pytest.mark.parametrize(("select", "place"), [("*", 'line 2: column "qty"'), ("id", "line 3")])
def test_a_bad_record_is_an_error_that_shows_the_way_past(db, dirty, select, place):
    with pytest.raises(psycopg.DataError, match=f'a.json", {place}') as error:
        read(db, select, dirty)
    assert "_rescued_data" in error.value.diag.message_hint
    assert "DROPMALFORMED" in error.value.diag.message_hint


def test_dropped_rows_do_not_depend_on_the_columns_used(db, dirty):
    assert read(db, "id", dirty, mode="DROPMALFORMED") == [(1,), (4,)]


def test_a_rescuing_read_gives_a_row_for_every_record(db, dirty):
    columns = "id int, qty int, _rescued_data jsonb"
    assert read(db, "qty", dirty, columns) == [(1,), (None,), (None,), (None,)]
    assert read(
        db, "_rescued_data ->> 'qty', _rescued_data ->> '_corrupt_record'", dirty, columns
    ) == [
        (None, None),
        ("n/a", None),
        (None, '{"id":3,"qty"'),
        (None, None),
    ]
    with pytest.raises(psycopg.DataError, match="line 3"):
        read(db, "*", dirty, columns, mode="FAILFAST")


def test_a_domain_refuses_nulls(db, shop):
    db.execute("CREATE DOMAIN required AS text NOT NULL")
    with pytest.raises(psycopg.errors.NotNullViolation, match=r'b\.json", line 1'):
        read(db, "*", shop, "id int, extra required")


def test_ignore_corrupt_files(db, shop):
    (shop / "a0.csv.gz").write_bytes(b"\x1f\x8b\x08\x00")
    with pytest.raises(psycopg.DataError, match="a0.csv.gz"):
        read(db, "id", shop)
    assert read(db, "id", shop, ignoreCorruptFiles=True) == [(1,), (2,), (3,)]
    assert "a0.csv.gz" in db.notices[-1]


def test_ignore_missing_files(db, landing):
    for n in range(40):
        (landing / f"{n:02}.csv").write_text(f"id\n{n}\n")
    call = f"""autoloader.read_files('{landing}', options => '{{"ignoreMissingFiles": true}}')"""
    db.execute("BEGIN")
    db.execute(f"DECLARE c CURSOR FOR SELECT id FROM {call} AS t(id int)")
    db.execute("FETCH 1 c")
    (landing / "39.csv").unlink()
    assert db.column("FETCH ALL c") == list(range(1, 39))
    db.execute("COMMIT")


def test_list_files(db, shop):
    (shop / "_SUCCESS").touch()
    assert db.rows("SELECT path, size FROM autoloader.list_files(%s)", shop) == [
        (f"{shop}/a.csv", 30),
        (f"{shop}/b.json", 21),
    ]
    options = {"pathGlobFilter": "*.json"}
    assert db.value("SELECT count(*) FROM autoloader.list_files(%s, %s)", shop, options) == 1


def test_preview(db, landing):
    assert db.column("SELECT autoloader.preview(%s)", landing) == []
    (landing / "a.csv").write_text("ID,Due Date\n" + "7,2026-01-02\n" * 150 + "n/a,\n")
    assert (
        db.column("SELECT autoloader.preview(%s)", landing)
        == [{"id": 7, "due_date": "2026-01-02"}] * 100
    )
    last = db.column("SELECT * FROM autoloader.preview(%s, max_rows => NULL)", landing)[-1]
    assert (last["id"], last["_rescued_data"]["ID"]) == (None, "n/a")


def test_newcomers_get_hints(db, shop):
    with pytest.raises(psycopg.Error, match="options =>"):
        db.execute("""SELECT autoloader.preview(%s, '{"sep": ";"}')""", shop)
    with pytest.raises(psycopg.errors.UndefinedFile) as error:
        db.execute(f"SELECT * FROM {CALL}", shop / "on_my_laptop.csv")
    assert "server" in error.value.diag.message_hint
    read(db, "id", shop, schemaHints="id text")
    assert "no effect" in db.notices[-1]


def test_on_a_standby(shop):
    with Server() as server:
        with server.connect() as db:
            db.execute("CREATE EXTENSION pg_autoloader")
            db.execute(f"CREATE SERVER s FOREIGN DATA WRAPPER autoloader OPTIONS (url '{shop}')")
            db.execute("CREATE FOREIGN TABLE f (id int, name inet, _rescued_data jsonb) SERVER s")
        server.stop()
        (server.data / "standby.signal").touch()
        with server.start().connect() as db:
            assert db.value("SELECT pg_is_in_recovery()")
            assert db.rows(f"SELECT * FROM {CALL}", shop) == ROWS
            assert db.rows("SELECT id, _rescued_data ->> 'name' FROM f WHERE id = 3") == [(3, "cy")]
            assert db.value("SELECT count(*) FROM autoloader.preview(%s)", shop) == 3

"""The row-by-row query between the files and the table."""

from decimal import Decimal

import psycopg
import pytest
from harness.oracle import contents, create_twins, rejections, write_csv, write_json_lines

ROWS = [(i, f"c{i % 7}", None if i % 11 == 0 else f"{i}.25", "x;y" * (i % 3)) for i in range(2500)]


@pytest.fixture
def sales(writer_db, landing):
    """A file, the same rows in the table "source", and a table to join to."""
    path = write_csv(landing / "sales.csv", "id,code,amount,tags", ROWS)
    writer_db.execute(
        f"""CREATE TABLE source (id bigint, code text, amount numeric, tags text);
            COPY source FROM '{path}' (FORMAT csv, HEADER);
            CREATE TABLE codes AS SELECT 'c' || n AS code, 'name ' || n AS name
                FROM generate_series(0, 4) n"""
    )
    return path


QUERIES = [
    "SELECT id, code AS name, amount FROM source",
    "SELECT id * 2 AS id, upper(code) AS name, amount / 3 AS amount FROM source WHERE id % 3 = 0;",
    "SELECT s.id, c.name, s.amount FROM source s JOIN codes c USING (code)",
    "SELECT id, name, amount FROM codes RIGHT JOIN source USING (code)",
    "SELECT id, (SELECT max(name) FROM codes WHERE code < s.code) AS name, amount FROM source s",
    "SELECT id, unnest(string_to_array(tags, ';')) AS name, amount FROM source",
    "SELECT id, name, amount FROM source, LATERAL (SELECT name FROM codes ORDER BY 1 LIMIT 2) c",
    "SELECT * FROM (SELECT id, to_jsonb(s)::text AS name, amount FROM source s) q WHERE id > 5",
    "SELECT id, to_jsonb(q)::text AS name, 1 AS amount FROM (SELECT id, code FROM source) q",
    """WITH a AS MATERIALIZED (SELECT id, code, amount FROM source WHERE amount > 9),
            b AS (SELECT * FROM a JOIN (SELECT DISTINCT * FROM codes) c USING (code))
       SELECT id, name, amount FROM b""",
    """SELECT id, 'fixed' AS name, NULL::int AS amount FROM source
       WHERE code IN (SELECT code FROM codes)""",
]


def test_same_as_insert_select(writer_db, sales):
    create_twins(writer_db, "CREATE TABLE {t} (id int, name varchar(90), amount numeric(8,1))")
    for query in QUERIES:
        writer_db.execute("TRUNCATE ours, theirs")
        inserted = writer_db.execute(f"INSERT INTO theirs {query}").rowcount
        assert writer_db.copy_into("ours", sales, query=query, force=True).rows_loaded == inserted
        assert contents(writer_db, "ours") == contents(writer_db, "theirs") != [], query


REFUSED = {
    "SELECT count(*) AS id FROM source": "aggregates",
    "SELECT id FROM source GROUP BY id": "GROUP BY",
    "SELECT (SELECT sum(s.id)) AS id FROM source s": "aggregates",
    "SELECT row_number() OVER () AS id FROM source": "window",
    "SELECT DISTINCT id FROM source": "DISTINCT",
    "SELECT * FROM (SELECT DISTINCT ON (code) id FROM source) q": "DISTINCT",
    "SELECT id FROM source LIMIT 5": "LIMIT",
    "WITH q AS (SELECT id FROM source OFFSET 1) SELECT * FROM q": "OFFSET",
    "SELECT id FROM source ORDER BY id": "ORDER BY",
    "SELECT id FROM source UNION ALL SELECT 1": "UNION",
    "SELECT id FROM source EXCEPT SELECT id FROM source": "EXCEPT",
    "WITH RECURSIVE r AS (SELECT id FROM source UNION SELECT id FROM r) TABLE r": "row by row",
    "SELECT a.id FROM source a JOIN source b USING (id)": "more than one reference",
    "WITH q AS (TABLE source) SELECT id FROM q WHERE id IN (SELECT id FROM q)": "more than one",
    "SELECT id FROM codes LEFT JOIN source USING (code)": "outer join",
    "SELECT id FROM source FULL JOIN codes USING (code)": "outer join",
    "SELECT (SELECT max(id) FROM source) AS id": "outside FROM",
    "SELECT 1 AS id": "does not read from source",
    "SELECT id FROM public.source": "does not read from source",
    "SELECT id FROM source; SELECT 1": "single SELECT",
    "DELETE FROM codes": "single SELECT",
    "": "single SELECT",
    "SELECT id INTO other FROM source": "create or change",
    "WITH d AS (DELETE FROM codes RETURNING *) SELECT id FROM source": "create or change",
}


def test_what_is_not_row_by_row_is_refused(db, landing):
    path = write_csv(landing / "a.csv", "id,code", [(1, "a")])
    db.execute(
        "CREATE TABLE t (id int); CREATE TABLE codes (code text); CREATE TABLE source (id int)"
    )
    for query, words in REFUSED.items():
        with pytest.raises(psycopg.errors.FeatureNotSupported, match=words) as raised:
            db.copy_into("t", path, query=query)
        assert "FROM source" in raised.value.diag.message_hint


def test_mistakes_are_pointed_out(db, landing):
    path = write_csv(landing / "a.csv", "id,day", [(1, "2026-01-01")])
    db.execute("CREATE TABLE t (id int)")
    with pytest.raises(psycopg.errors.UndefinedColumn) as raised:
        db.copy_into("t", path, query="SELECT idd FROM source")
    assert raised.value.diag.internal_position == "8"
    with pytest.raises(psycopg.errors.DatatypeMismatch, match="query gives type date"):
        db.copy_into("t", path, query="SELECT day + 1 AS id FROM source")
    with pytest.raises(psycopg.errors.DuplicateColumn):
        db.copy_into("t", path, query="SELECT id, id + 1 AS id FROM source")


def test_text_becomes_any_type(writer_db, landing):
    writer_db.execute("CREATE TYPE mood AS ENUM ('up'); CREATE TABLE t (m mood, host inet)")
    path = write_csv(landing / "a.csv", "m,host", [("up", "10.0.0.1"), ("down", "10.0.0.2")])
    writer_db.copy_into("t", path, query="SELECT m || '' AS m, trim(host) AS host FROM source")
    assert contents(writer_db, "t") == ["(up,10.0.0.1)"]
    assert "invalid input value for enum" in rejections(writer_db)[3]


def test_a_field_that_is_passed_on_fits_as_it_would_with_no_query(writer_db, landing):
    create_twins(
        writer_db,
        "CREATE TABLE {t} (id int, n int, day date, due date, price numeric, code text, "
        "tags int[], _rescued_data jsonb)",
    )
    (landing / "a.csv").write_text(
        "id;n;day;due;price;code;tags\n"
        "1;2.5;2026-01-01 10:30:00;03/04/2026;1,5;1.50;[1]\n"
        "2;12.0;2026-01-02 00:00:00;soon;n/a;+2;[2,3]\n"
    )
    writer_db.copy_into("theirs", landing)
    result = writer_db.copy_into("ours", landing, query="SELECT * FROM source WHERE id > 0")
    assert (result.rows_loaded, result.rows_rescued) == (2, 2)
    assert contents(writer_db, "ours") == contents(writer_db, "theirs")

    (landing / "b.csv").write_text("id;n\n3;0.5\n")
    writer_db.copy_into("ours", landing, query="SELECT id, n * 2 AS n FROM source")
    assert writer_db.value("SELECT n FROM ours WHERE id = 3") == 1


def test_a_field_that_is_also_used_loses_no_part_to_its_cast(writer_db, landing):
    writer_db.execute("CREATE TABLE t (n int, day date)")
    rows = [(2.5, "2026-01-01 00:00"), (3, "2026-01-01 10:30"), (4.0, "2026-01-02 00:00")]
    path = write_csv(landing / "a.csv", "n,day", rows)
    writer_db.copy_into("t", path, query="SELECT * FROM source WHERE n > 0 AND day > '2000-01-01'")
    assert contents(writer_db, "t") == ["(4,2026-01-02)"]
    reasons = rejections(writer_db)
    assert '"n" of type integer would drop' in reasons[2] and '"day"' in reasons[3]


def test_a_first_file_of_which_nothing_reaches_a_column(db, landing):
    db.execute("CREATE TABLE t (id int, _load_id bigint, _rescued_data jsonb)")
    (landing / "other.csv").write_text("a,b\n1,2\n")
    with pytest.raises(psycopg.Error, match='gives a column "a"'):
        db.copy_into("t", landing, query="SELECT * FROM source")


def test_records_with_no_fields_start_the_history_too(db, landing):
    db.execute("CREATE TABLE t (id int, _load_id bigint)")
    (landing / "a.json").write_text("{}\n")
    assert db.copy_into("t", landing, query="SELECT * FROM source").rows_loaded == 1
    (landing / "b.json").write_text('{"id": 1}\n')
    assert db.copy_into("t", landing, query="SELECT * FROM source")[:2] == (1, 1)


def test_loader_columns_can_be_named_and_pass_through(writer_db, landing):
    path = write_csv(landing / "a.csv", "id", [(1,), (2,), (3,)])
    writer_db.execute(
        """CREATE TABLE t (id int, name text, size int, whole jsonb, same boolean,
                           _row_number int, _file_path text, _load_id bigint)"""
    )
    query = """SELECT * FROM (
        SELECT *, _metadata.file_name AS name, s._file_size AS size, to_jsonb(s) AS whole,
               (SELECT _metadata.file_path = _file_path AND _metadata.file_size = _file_size
                   AND s._metadata.file_modification_time = _file_modification_time) AS same
        FROM source s WHERE _row_number <> 2) q"""
    writer_db.copy_into("t", path, query=query)
    load_id, url = writer_db.rows("SELECT load_id, path FROM autoloader.loads")[0]
    assert writer_db.rows("SELECT * FROM t") == [
        (n, "a.csv", 9, {"id": n}, True, n, url, load_id) for n in (1, 3)
    ]


def test_a_loader_column_is_ambiguous_with_a_joined_tables(db, landing):
    db.execute("CREATE TABLE t (id bigint); CREATE TABLE other (_load_id bigint)")
    path = write_csv(landing / "a.csv", "id", [(1,)])
    with pytest.raises(psycopg.errors.AmbiguousColumn):
        db.copy_into("t", path, query="SELECT _load_id AS id FROM source, other")


def test_a_field_that_a_record_lacks_takes_the_default(writer_db, landing):
    writer_db.execute("CREATE TABLE t (id int, n smallint DEFAULT 5, note text DEFAULT 'd')")
    records = [{"id": 1}, {"id": 2, "n": None, "note": None}, {"id": 3, "n": 1, "note": "x"}]
    path = write_json_lines(landing / "a.json", [{"id": 0}, *records])
    writer_db.copy_into("t", path, query="SELECT * FROM source WHERE id > 0")
    assert writer_db.rows("SELECT * FROM t") == [(1, 5, "d"), (2, None, None), (3, 1, "x")]


@pytest.mark.parametrize(
    "joined", ["", "JOIN (SELECT DISTINCT left(code, 1) FROM codes) c ON true"]
)
def test_a_record_that_fails_the_query_is_set_aside(writer_db, sales, joined):
    writer_db.execute("CREATE TABLE t (id int, ratio int)")
    query = f"SELECT id, 1000 / (id % 300) AS ratio FROM source {joined}"
    assert writer_db.copy_into("t", sales, query=query).rows_loaded == 2491
    assert rejections(writer_db) == {i + 2: "division by zero" for i in range(0, 2500, 300)}


def test_the_rows_of_one_record_load_together_or_not_at_all(writer_db, landing):
    writer_db.execute("CREATE TABLE t (part int PRIMARY KEY CHECK (part > 0))")
    rows = [("1;2",), ("3;2;4",), ("5;-1",), ("3;5",), ("6;x",)]
    path = write_csv(landing / "a.csv", "id,parts", [(n, *row) for n, row in enumerate(rows)])
    query = "SELECT unnest(string_to_array(parts, ';'))::int AS part FROM source"
    writer_db.copy_into("t", path, query=query, sep=",")
    assert writer_db.column("SELECT part FROM t ORDER BY 1") == [1, 2, 3, 5]
    assert list(rejections(writer_db)) == [3, 4, 6]


def test_a_toasted_value_from_a_joined_table_is_copied(writer_db, landing):
    writer_db.execute(
        """CREATE TABLE t (id int, body text);
           CREATE TABLE big AS SELECT string_agg(md5(n::text), '') AS body
               FROM generate_series(1, 999) n"""
    )
    path = write_csv(landing / "a.csv", "id", [(1,)])
    writer_db.copy_into("t", path, query="SELECT id, body FROM source, big")
    body = writer_db.value("SELECT body FROM big")
    writer_db.execute("DROP TABLE big")
    assert writer_db.value("SELECT body FROM t") == body


def test_the_query_has_the_callers_rights(db, landing):
    db.execute(
        """CREATE ROLE etl LOGIN IN ROLE pg_read_server_files; CREATE TABLE secret (word text);
           CREATE TABLE t (id int, word text); ALTER TABLE t OWNER TO etl"""
    )
    path = write_csv(landing / "a.csv", "id", [(1,)])
    with (
        db.another("etl") as etl,
        pytest.raises(psycopg.errors.InsufficientPrivilege, match="secret"),
    ):
        etl.copy_into("t", path, query="SELECT id, word FROM source, secret")


def test_try_cast(db):
    db.execute("CREATE DOMAIN positive AS int CHECK (VALUE > 0)")
    for text, type_name, expected in [
        (" 12 ", "int", 12),
        ("1.5", "int", None),
        ("99999999999", "int", None),
        (None, "int", None),
        ("1.256", "numeric(4,2)", Decimal("1.26")),
        ("100", "numeric(4,2)", None),
        ("abcd", "varchar(3)", None),
        ("2026-02-30", "date", None),
        ("{1,2}", "int[]", [1, 2]),
        ('{"a":', "jsonb", None),
        ("a &", "tsquery", None),
        ("3", "positive", 3),
        ("-3", "positive", None),
    ]:
        assert db.value(f"SELECT autoloader.try_cast(%s, NULL::{type_name})", text) == expected

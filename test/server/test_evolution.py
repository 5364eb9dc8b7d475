"""Tables that loads create, and how they follow their files."""

import psycopg
import pytest

LOADER = {"_load_id": "bigint", "_rescued_data": "jsonb"}


@pytest.fixture
def drifted(db, landing):
    """Table t from a first file, and a second with a new field and a wider value."""
    (landing / "1.csv").write_text("id,qty\n1,5\n")
    db.copy_into("t", landing)
    (landing / "2.csv").write_text("QTY,id,Ship To\n2.5,2,Oslo\n")
    return lambda **options: db.copy_into("t", landing, **options)


def second_row(db):
    return db.value(
        "SELECT jsonb_strip_nulls(to_jsonb(t) - '_load_id' #- '{_rescued_data,_file_path}') "
        "FROM t WHERE id = 2"
    )


@pytest.mark.parametrize(
    ("mode", "row"),
    [
        (None, {"ship_to": "Oslo", "_rescued_data": {"QTY": "2.5"}}),
        ("addNewColumns", {"ship_to": "Oslo", "_rescued_data": {"QTY": "2.5"}}),
        ("addNewColumnsWithTypeWidening", {"ship_to": "Oslo", "qty": 2.5}),
        ("rescue", {"_rescued_data": {"QTY": "2.5", "Ship To": "Oslo"}}),
        ("none", {"_rescued_data": {"QTY": "2.5"}}),
    ],
)
def test_modes(db, drifted, mode, row):
    drifted(schemaEvolutionMode=mode)
    assert second_row(db) == {"id": 2} | row


def test_fail_on_new_columns(db, drifted):
    with pytest.raises(psycopg.DataError, match="Ship To"):
        drifted(schemaEvolutionMode="failOnNewColumns")


def test_history_of_changes(db, drifted, landing):
    drifted(schemaEvolutionMode="addNewColumnsWithTypeWidening")
    assert db.types("t") == {"id": "bigint", "qty": "numeric"} | LOADER | {"ship_to": "text"}
    (created, changed) = db.rows(
        "SELECT change, path FROM autoloader.schema_history ORDER BY version"
    )
    assert created == ("created table", None)
    assert set(changed[0].split(", ")) == {
        "widened column qty numeric",
        "added column ship_to text",
    }
    assert changed[1] == f"{landing}/2.csv"


def test_what_cannot_be_widened_is_rescued(db, drifted):
    db.execute("CREATE VIEW v AS SELECT qty FROM t")
    drifted(schemaEvolutionMode="addNewColumnsWithTypeWidening")
    assert second_row(db) == {"id": 2, "ship_to": "Oslo", "_rescued_data": {"QTY": "2.5"}}


def test_a_renamed_column_keeps_its_field(db, drifted):
    db.execute("ALTER TABLE t RENAME qty TO amount; ALTER TABLE t ALTER amount TYPE numeric")
    drifted()
    assert second_row(db) == {"id": 2, "amount": 2.5, "ship_to": "Oslo"}


def test_only_the_owner_evolves_a_table(db, drifted, landing):
    db.execute("CREATE ROLE etl LOGIN IN ROLE pg_read_server_files; GRANT INSERT ON t TO etl")
    with db.another("etl") as etl:
        with pytest.raises(psycopg.errors.InsufficientPrivilege, match="owner"):
            etl.copy_into("t", landing, schemaEvolutionMode="addNewColumns")
        assert etl.copy_into("t", landing).rows_rescued == 1


def test_a_file_of_something_else_adds_no_columns(db, drifted, landing):
    (landing / "3.csv").write_text("colour,size\nred,L\n")
    assert drifted(ignoreCorruptFiles=True).files_failed == 1
    assert "colour" not in db.types("t")


def test_new_fields_flow_through_a_star(db, landing):
    query = "SELECT *, id * 2 AS twice FROM source"
    (landing / "1.json").write_text('{"id": 1}\n')
    db.copy_into("t", landing, query=query)
    assert db.types("t") == {"id": "bigint", "twice": "bigint"} | LOADER
    (landing / "2.json").write_text('{"id": 2, "new": true}\n')
    db.copy_into("t", landing, query=query)
    assert second_row(db) == {"id": 2, "twice": 4, "new": True}


def test_a_query_into_the_users_own_table(db, landing):
    db.execute("CREATE TABLE t (id int, _rescued_data jsonb)")
    (landing / "1.json").write_text('{"id": 2, "other": 5}\n')
    for query in ["SELECT id, other FROM source", "SELECT id, 1 AS other FROM source"]:
        with pytest.raises(psycopg.Error, match='"other", which table "t" does not have'):
            db.copy_into("t", landing, query=query)
    db.copy_into("t", landing, query="SELECT * FROM source")
    assert second_row(db) == {"id": 2, "_rescued_data": {"other": 5}}


def test_no_files_make_no_table_unless_the_schema_is_given(db, landing):
    assert db.copy_into("t", landing) == (0, 0, 0, 0, 0, 0)
    assert db.value("SELECT to_regclass('t')") is None
    db.copy_into('"My Table"', landing, schema="id LONG, tags ARRAY<STRING>")
    assert db.types('"My Table"') == {"id": "bigint", "tags": "text[]"} | LOADER


@pytest.mark.parametrize("query", [None, "SELECT * FROM source"])
def test_the_first_records_type_a_table_made_from_a_header(db, landing, query):
    for number, rows in enumerate(["", "", "1,2026-01-31,\n", "2,2026-02-01,7\n"]):
        (landing / f"{number}.csv").write_text("id,day,note\n" + rows)
        db.copy_into("t", landing, query=query)
    assert db.types("t") == {"id": "bigint", "day": "date", "note": "text", **LOADER}
    assert db.rows("SELECT id, note FROM t ORDER BY id") == [(1, None), (2, "7")]
    assert db.notices == []


def test_a_row_of_the_users_keeps_such_a_table_text(db, landing):
    (landing / "1.csv").write_text("id\n")
    db.copy_into("t", landing)
    db.execute("INSERT INTO t VALUES ('007')")
    (landing / "2.csv").write_text("id\n8\n")
    db.copy_into("t", landing)
    assert db.column("SELECT id FROM t ORDER BY id") == ["007", "8"]


def test_january_follows_december_in_a_folders_column(db, landing):
    for month in ["12", "01"]:
        (landing / f"month={month}").mkdir()
        (landing / f"month={month}/a.csv").write_text("id\n1\n")
        db.copy_into("t", landing)
    assert db.column("SELECT month FROM t") == [12, 1]

"""Files that are touched, renamed, grown or rewritten after they were loaded."""

import shutil

import psycopg
import pytest


def write(path, *ids):
    path.write_text("id\n" + "".join(f"{n}\n" for n in ids))


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def load(db, path, **options):
    db.copy_into("t", path, "csv", **options)
    return db.column("SELECT id FROM t ORDER BY id")


def states(db):
    return dict(
        db.rows(
            "SELECT regexp_replace(path, '.*/', ''), ingestion_state "
            "FROM autoloader.cloud_files_state('t')"
        )
    )


def test_same_content_again_is_nothing(db, landing):
    write(landing / "a", 1)
    load(db, landing)
    (landing / "a").touch()
    assert load(db, landing) == [1]
    write(landing / ".upload", 1)
    (landing / ".upload").rename(landing / "a")
    assert load(db, landing) == [1]
    assert states(db) == {"a": "INGESTED"}


def test_growth_loads_the_rest(db, landing):
    db.execute("CREATE TABLE t (id int, _row_number int)")
    (landing / "a").touch()
    assert load(db, landing) == []
    append(landing / "a", "id\n1\n")
    assert load(db, landing) == [1]
    append(landing / "a", "2\n3")
    assert load(db, landing) == [1, 2, 3]
    append(landing / "a", "\n4\n")
    assert load(db, landing) == [1, 2, 3, 4]
    assert db.value("SELECT bool_and(id = _row_number) FROM t")
    assert db.value("SELECT rows_loaded FROM autoloader.cloud_files_state('t')") == 4


def test_a_record_that_goes_on_is_replaced(db, landing):
    (landing / "a").write_text("id\n1\n2")
    load(db, landing)
    append(landing / "a", "5\n3\n")
    assert load(db, landing) == [1, 3, 25]


def test_a_record_that_goes_on_is_reported_if_it_cannot_be_replaced(db, landing):
    db.execute("CREATE TABLE t (id int)")
    (landing / "a").write_text("id\n1\n2")
    load(db, landing)
    append(landing / "a", "5\n")
    assert load(db, landing) == [1, 2]
    assert states(db) == {"a": "CHANGED"}


@pytest.mark.parametrize(("overwrites", "rows"), [(True, [1, 2, 5, 7]), ("replace", [5, 7])])
def test_other_content(writer_db, landing, overwrites, rows):
    db = writer_db
    write(landing / "a", 1)
    write(landing / "b", 7)
    load(db, landing)
    append(landing / "a", "2\n")
    load(db, landing)
    write(landing / "a", 5)
    assert load(db, landing) == [1, 2, 7]
    assert states(db)["a"] == "CHANGED"
    assert "CHANGED" in db.notices[-1]
    assert load(db, landing, allowOverwrites=overwrites) == rows
    assert load(db, landing, allowOverwrites=overwrites) == rows
    assert states(db)["a"] == "INGESTED"


@pytest.mark.parametrize("action", ["CASCADE", "SET NULL", "NO ACTION"])
def test_replacing_never_reaches_other_tables(db, landing, action):
    db.execute(
        "CREATE TABLE t (id int PRIMARY KEY, _load_id bigint);"
        f"CREATE TABLE child (id int REFERENCES t ON DELETE {action})"
    )
    write(landing / "a", 1)
    load(db, landing)
    db.execute("INSERT INTO child VALUES (1)")
    write(landing / "a", 2)
    assert load(db, landing, allowOverwrites="replace") == [1]
    assert db.column("TABLE child") == [1]
    assert states(db) == {"a": "CHANGED"}


def test_replacing_needs_to_see_the_rows(db, landing):
    db.execute("CREATE TABLE t (id int, _load_id bigint)")
    write(landing / "a", 1)
    with db.another() as late:
        late.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        load(db, landing)
        write(landing / "a", 2)
        with pytest.raises(psycopg.errors.SerializationFailure):
            load(late, landing, allowOverwrites="replace")


@pytest.mark.parametrize("glob", ["", "/log"])
def test_log_rotation(db, landing, glob):
    expected = []
    for n in range(1, 5):
        if n > 1 and not glob:
            append(landing / "log", f"{n + 100}\n")
            expected.append(n + 100)
        for old, new in [("log.2", "log.3"), ("log.1", "log.2"), ("log", "log.1")]:
            if (landing / old).exists():
                (landing / old).rename(landing / new)
        write(landing / "log", n)
        expected.append(n)
        assert load(db, f"{landing}{glob}") == sorted(expected)
    assert set(states(db).values()) == {"INGESTED"}


def test_a_file_that_is_out_of_sight_when_another_takes_its_name(db, landing):
    write(landing / "a", 1)
    write(landing / "b", 2)
    load(db, landing)
    (landing / "a").rename(landing / "_away")
    (landing / "b").rename(landing / "a")
    assert load(db, landing) == [1, 2]
    assert states(db) == {"a": "INGESTED"}
    append((landing / "_away").rename(landing / "c"), "3\n")
    assert load(db, landing) == [1, 2, 3]
    assert states(db) == {"a": "INGESTED", "c": "INGESTED"}


def test_a_rotated_file_that_is_out_of_sight_when_its_path_is_overwritten(db, landing):
    write(landing / "log", 1)
    load(db, landing)
    (landing / "log").rename(landing / "_away")
    write(landing / "log", 2)
    assert load(db, landing, allowOverwrites=True) == [1, 2]
    append((landing / "_away").rename(landing / "log.1"), "3\n")
    assert load(db, landing, allowOverwrites=True) == [1, 2, 3]
    assert states(db) == {"log": "INGESTED", "log.1": "INGESTED"}


def test_swapped_names_and_hard_links(db, landing):
    write(landing / "a", 1)
    write(landing / "b", 2)
    load(db, landing)
    for old, new in ["ax", "ba", "xb"]:
        (landing / old).rename(landing / new)
    (landing / "c").hardlink_to(landing / "a")
    assert load(db, landing) == [1, 2]
    assert sorted(states(db).values()) == ["INGESTED", "INGESTED", "SKIPPED"]
    (landing / "a").unlink()
    append(landing / "c", "3\n")
    assert load(db, landing) == [1, 2, 3]


def test_a_new_file_on_a_recycled_inode(db, landing):
    for n in range(20):
        write(landing / f"f{n}", n % 10)
        load(db, landing)
        (landing / f"f{n}").unlink()
    assert db.value("SELECT count(*) FROM t") == 20


def test_duplicate_content(db, landing):
    write(landing / "a", 1)
    write(landing / "b", 1)
    assert load(db, landing, skipDuplicateContent=True) == [1]
    assert states(db) == {"a": "INGESTED", "b": "SKIPPED"}
    write(landing / "b", 2)
    write(landing / "c", 1)
    assert load(db, landing) == [1, 1, 2]


def test_failed_files_wait_for_a_change_or_a_retry(db, landing):
    db.execute("CREATE TABLE t (id int)")
    (landing / "a").write_text("id,more\n1,x\n")
    (landing / "b").write_text("id,more\n2,x\n")
    write(landing / "c", 3)
    with pytest.raises(psycopg.Error, match="more"):
        load(db, landing)
    assert db.copy_into("t", landing, "csv", ignoreCorruptFiles=True) == (1, 0, 2, 1, 0, 0)
    write(landing / "a", 1)
    db.execute("ALTER TABLE t ADD more text")
    assert load(db, landing) == [1, 3]
    assert "retry_files" in db.notices[-1]
    assert db.value("SELECT autoloader.retry_files('t')") == 1
    assert load(db, landing) == [1, 2, 3]


def test_amending_history(db, landing):
    for name, n in [("a.csv", 1), ("b.csv", 2), ("c.csv", 3)]:
        write(landing / name, n)
    load(db, landing)
    db.execute("UPDATE t SET id = -id")
    assert db.value("SELECT autoloader.reload_files('t', 'a.*')") == 1
    assert db.value("SELECT autoloader.forget_files('t', %s)", landing / "b.csv") == 1
    write(landing / "c.csv", 30)
    assert load(db, landing) == [-3, -2, 1, 2]
    assert db.value("SELECT autoloader.skip_files('t', '*.csv')") == 1
    assert load(db, landing, allowOverwrites=True) == [-3, -2, 1, 2]
    assert states(db)["c.csv"] == "SKIPPED"


def test_relocating(db, landing):
    for folder in ["old", "older"]:
        (landing / folder).mkdir()
    write(landing / "old/a", 1)
    write(landing / "older/b", 2)
    load(db, landing)
    shutil.copytree(landing / "old", landing / "new")
    shutil.rmtree(landing / "old")
    relocate = "SELECT autoloader.relocate_files('t', %s, %s)"
    assert db.value(relocate, landing / "old", landing / "new") == 1
    assert load(db, landing) == [1, 2]

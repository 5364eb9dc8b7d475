"""Databases that are not UTF-8.  Files and their names still are."""

import json

import psycopg
import pytest
from harness.pipelines import deploy
from harness.samples import WRITERS
from harness.streams import create_stream, expect, land, run, stream

# A word that the encoding has.  Only SQL_ASCII, which takes any bytes, also has the emoji.
WORDS = {"LATIN1": "größe", "EUC_JP": "名前", "SQL_ASCII": "größe名"}
EMOJI = "🙂"


@pytest.fixture(params=WORDS)
def encoding(request):
    return request.param


@pytest.fixture
def word(encoding):
    return WORDS[encoding]


@pytest.fixture
def db(server, encoding):
    with server.connect() as admin:
        admin.execute(f"CREATE DATABASE encoded ENCODING '{encoding}' TEMPLATE template0")
        with server.connect("encoded") as session:
            session.execute("CREATE EXTENSION pg_autoloader")
            yield session
        admin.execute("DROP DATABASE encoded WITH (FORCE)")


@pytest.fixture
def folder(landing, word):
    """Has the word in its own name, a key=value folder, a file's name, a header and a value."""
    land(landing / word / f"k={word}" / f"{word}.csv", f"id,{word}\n1,{word}\n")
    return landing / word


def test_each_format(db, landing, word):
    for number, (extension, write) in enumerate(WRITERS.items()):
        file = landing / f"{word}.{extension}"
        file.write_bytes(write([{"id": 1, word: word}]))
        db.copy_into(f"{word}{number}", file)
        assert db.rows(f"SELECT id, {word} FROM {word}{number}") == [(1, word)], extension


def test_copy_into_and_history(db, folder, word):
    db.execute(f"CREATE TABLE t (id int, {word} text, k text, _file_name text, _load_id bigint)")
    db.copy_into("t", folder)
    assert db.rows(f"SELECT {word}, k, _file_name FROM t") == [(word, word, f"{word}.csv")]
    assert db.value("SELECT path FROM autoloader.cloud_files_state('t')").endswith(
        f"/{word}/k={word}/{word}.csv"
    )
    assert db.copy_into("t", folder).files_skipped == 1
    assert db.value("SELECT autoloader.reload_files('t', %s)", f"*{word}.csv") == 1
    assert db.copy_into("t", folder).files_loaded == 1
    moved = folder.rename(f"{folder}2")
    assert db.value("SELECT autoloader.relocate_files('t', %s, %s)", folder, moved) == 1
    assert db.copy_into("t", moved).files_skipped == 1
    assert db.value("SELECT count(*) FROM t") == 1


def test_options_and_query(db, landing, word):
    land(landing / f"{word}.csv", f"{word},v\n1,{word}\n1,{word}\n2,{word}!\n")
    land(landing / "other.csv", "v\nx\n")
    db.execute(f"CREATE TABLE t ({word} int PRIMARY KEY, v text)")
    db.execute(
        f"""SELECT autoloader.copy_into('t', '{landing}', NULL, '{{"nullValue": "{word}",
            "mergeKeys": "{word}", "pathGlobFilter": "{word}*", "schemaHints": "{word} int"}}',
            $$SELECT {word}, v || '{word}' AS v FROM source$$)"""
    )
    assert db.rows("SELECT * FROM t ORDER BY 1") == [(1, None), (2, f"{word}!{word}")]


def test_reading(db, folder, word):
    assert db.value("SELECT path FROM autoloader.list_files(%s)", folder).endswith(f"/{word}.csv")
    assert (word, "text", [word]) in db.rows("SELECT * FROM autoloader.infer_schema(%s)", folder)
    assert db.value("SELECT autoloader.preview(%s)", folder)[word] == word
    columns = f"t({word} text, k text)"
    assert db.rows(f"SELECT * FROM autoloader.read_files(%s) {columns}", folder) == [(word, word)]
    db.execute(
        f"CREATE SERVER s FOREIGN DATA WRAPPER autoloader OPTIONS (url '{folder.parent}');"
        f"CREATE FOREIGN TABLE f () SERVER s OPTIONS (path '{word}');"
        'IMPORT FOREIGN SCHEMA "." FROM SERVER s INTO public'
    )
    for table in ["f", word]:
        assert db.column(f"SELECT {word} FROM {table} WHERE k = '{word}'") == [word]


def test_types_that_hold_text(db, landing, word):
    land(landing / "a.json", f'{{"j": {{"{word}": "{word}"}}, "a": ["{word}"], "e": "{word}"}}\n')
    db.execute(f"CREATE TYPE e AS ENUM ('{word}'); CREATE TABLE t (j jsonb, a text[], e e)")
    db.copy_into("t", landing)
    assert db.rows("SELECT * FROM t") == [({word: word}, [word], word)]


def test_rescue_and_repair(db, landing, word):
    land(landing / "a.csv", f"id,n,{word}\n1,{word},x\n2,2,{word}\n")
    db.execute(
        f"CREATE TABLE t (id int, n int, {word} text CONSTRAINT c CHECK ({word} <> '{word}'),"
        "_rescued_data jsonb, _load_id bigint)"
    )
    db.copy_into("t", landing)
    assert db.value("SELECT _rescued_data->>'n' FROM t") == word
    assert db.rows("SELECT raw, fields->>%s FROM autoloader.bad_records", word) == [
        (f"2,2,{word}".encode(), word)
    ]
    db.execute("ALTER TABLE t DROP CONSTRAINT c, ALTER n TYPE text")
    db.execute("SELECT autoloader.retry_bad_records('t'), autoloader.apply_rescued('t')")
    assert db.rows(f"SELECT n, {word} FROM t ORDER BY id") == [(word, "x"), ("2", word)]


def test_stream(db, folder, word):
    create_stream(db, word, folder, "manual")
    run(db, word)
    create_stream(db, word, folder)
    land(folder / f"k={word}" / f"{word}2.csv", f"id,{word},{word}2\n2,{word},{word}\n")
    expect(db, lambda: stream(db, word).rows_loaded, 2)
    assert db.column(f"SELECT {word}2 FROM {word} ORDER BY id") == [None, word]
    assert (stream(db, word).health, stream(db, word).path) == ("ok", str(folder))


def test_pipeline(db, folder, word):
    definition = f"""
        CREATE STREAMING TABLE {word} (CONSTRAINT {word} EXPECT ({word} = '{word}'))
        AS SELECT * FROM STREAM read_files('{folder}', pathGlobFilter => '{word}*');
        CREATE MATERIALIZED VIEW `{word} 2` AS SELECT {word} || '{word}' AS v FROM {word};
    """
    deploy(db, definition, "")
    run(db, "p")
    assert db.column(f'SELECT v FROM "{word} 2"') == [word + word]
    assert db.rows("SELECT name, rows_passed FROM autoloader.expectations") == [(word, 1)]


def test_bucket(db, s3, word):
    s3.attach(db)
    s3.put(f"{word}/{word}.csv", f"v\n{word}\n".encode())
    db.copy_into("t", f"{s3.url}/{word}")
    assert db.column("SELECT v FROM t") == [word]


def test_messages(db, landing, word):
    with pytest.raises(psycopg.Error, match=word):
        db.copy_into("t", landing / word / "missing.csv")
    land(landing / f"{word}.csv", f"id\n{word}\n")
    db.execute("CREATE TABLE t (id int)")
    with pytest.raises(psycopg.Error, match=f"(?s){word}.*{word}"):
        db.copy_into("t", landing, mode="FAILFAST")


def test_what_the_encoding_lacks_is_not_lost(db, landing, encoding):
    land(landing / f"{EMOJI}.csv", f"id,v,{EMOJI}\n1,a{EMOJI},x\n2,b,y\n")
    assert db.copy_into("t", landing).rows_loaded == 2
    assert db.copy_into("t", landing).files_skipped == 1
    value, rescued = db.rows("SELECT v, _rescued_data->>'v' FROM t WHERE id = 1")[0]
    if encoding == "SQL_ASCII":
        assert (value, rescued) == (f"a{EMOJI}", None)
    else:
        assert (value, rescued) == (None, json.dumps(f"a{EMOJI}"))
    assert db.value("SELECT count(path) FROM autoloader.cloud_files_state('t')") == 1

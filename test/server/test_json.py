"""JSON files into tables, and jsonb built without the server's parser."""

import json
import random
from decimal import Decimal

import psycopg
import pytest

RECORDS = [{"id": n, "name": f'né "{n}"\n', "tags": [{"k": n}]} for n in range(3000)]

LAYOUTS = {
    "lines": "\n".join(map(json.dumps, RECORDS)),
    "array": json.dumps(RECORDS, ensure_ascii=False),
    "pretty array": json.dumps(RECORDS, indent=2),
    "pretty objects": "\r\n".join(json.dumps(record, indent="\t") for record in RECORDS),
    "concatenated": "".join(map(json.dumps, RECORDS)),
}


def load(db, landing, text, **options):
    (landing / "a.json").write_bytes(text if isinstance(text, bytes) else text.encode())
    return db.copy_into("t", landing, **options)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_rows(db, landing, layout):
    load(db, landing, LAYOUTS[layout])
    assert db.rows("SELECT id, name, tags FROM t ORDER BY id") == [
        tuple(record.values()) for record in RECORDS
    ]


def test_values_are_kept_exactly(db, landing):
    load(db, landing, '{"n":9223372036854775808,"k":1,"K":2,"k":3}')
    (row,) = db.rows("SELECT * FROM t")
    assert sorted(row[:4]) == [1, 2, 3, Decimal(9223372036854775808)]


def test_what_postgresql_cannot_store_is_rescued(db, landing):
    db.execute("CREATE TABLE t (id int, s text, j jsonb, _rescued_data jsonb)")
    result = load(
        db,
        landing,
        r'{"id":1,"s":"a\u0000b"} {"id":2,"j":{"k":"c\ud800d"}} {"id":3,"j":[1e999999]} {"id":4}',
    )
    assert (result.rows_loaded, result.rows_rejected) == (4, 0)
    kept = db.column("SELECT concat(s, j, _rescued_data) FROM t ORDER BY id")
    assert "u0000b" in kept[0] and "ud800d" in kept[1] and "1e999999" in kept[2]


def test_broken_records_are_set_aside(db, landing):
    result = load(db, landing, b'{"a":"1"}\n{"a":\n{"a":"3"}\n{"a":"caf\xe9"}\n{"a":"5"}\n{"a')
    assert (result.rows_loaded, result.rows_rejected) == (3, 3)
    bad = db.rows("SELECT line, raw, reason FROM autoloader.bad_records ORDER BY line")
    assert [row[:2] for row in bad] == [(2, b'{"a":'), (4, b'{"a":"caf\xe9"}'), (6, b'{"a')]
    assert "encoding" in bad[1][2]


def test_an_error_gives_line_and_column(db, landing):
    with pytest.raises(psycopg.DataError, match=r"(?s)line 2.*column 6"):
        load(db, landing, '{"a":1}\n{"a":?}\n', mode="FAILFAST")


def test_a_cut_off_array_loads_nothing(db, landing):
    db.execute("CREATE TABLE t (id int, name text, tags jsonb)")
    with pytest.raises(psycopg.DataError, match="ends inside its top-level JSON array"):
        load(db, landing, LAYOUTS["array"][:-1])
    assert db.value("SELECT count(*) FROM t") == 0


def test_appended_lines_load_once(db, landing):
    load(db, landing, '{"a":1}\n{"a":2}')
    assert load(db, landing, '{"a":1}\n{"a":2}\n{"a":3}\n').rows_loaded == 1
    assert db.column("SELECT a FROM t ORDER BY a") == [1, 2, 3]


def test_options_reach_the_reader(db, landing):
    options = {"allowComments": True, "allowUnquotedFieldNames": True, "primitivesAsString": True}
    load(db, landing, "// note\n{a: 1.50, b: {c: 'x', d: true}}", **options)
    assert db.rows("SELECT a, b FROM t") == [("1.50", {"c": "x", "d": "true"})]


def random_json(rng, depth=0):
    """Text, so that it can have repeated names and every spelling of a number."""
    choice = rng.randrange(6 if depth < 4 else 4)
    count = rng.choice([0, 1, 2, 3, 5, 70 if depth < 2 else 4])
    if choice == 0:
        return rng.choice(["null", "true", "false"])
    if choice == 1:
        whole = rng.choice(["", "-"]) + str(rng.randrange(10 ** rng.randrange(25)))
        fraction = rng.choice(["", ".0", f".{rng.randrange(10**9):012}"])
        return whole + fraction + rng.choice(["", "", "e5", "E-70", "e+300"])
    if choice <= 3:
        return random_string(rng, 'ab"\\\n/é€😀 ', 40)
    if choice == 4:
        return "[" + ", ".join(random_json(rng, depth + 1) for _ in range(count)) + "]"
    members = (
        f"{random_string(rng, 'abé', 4)} :{random_json(rng, depth + 1)}" for _ in range(count)
    )
    return "{" + ",".join(members) + " }"


def random_string(rng, alphabet, limit):
    text = "".join(rng.choices(alphabet, k=rng.randrange(limit)))
    return json.dumps(text, ensure_ascii=rng.random() < 0.5)


def assert_same_bytes_as_jsonb_in(db, landing, texts):
    """Through CSV, where a value of any kind reaches the builder as text."""
    quoted = ['"' + text.replace('"', '""') + '"' for text in texts]
    (landing / "a.csv").write_text("j,source\n" + "".join(f"{q},{q}\n" for q in quoted))
    db.execute("CREATE TABLE t (j jsonb, source text)")
    assert db.copy_into("t", landing).rows_loaded == len(texts)
    assert (
        db.column("SELECT source FROM t WHERE NOT ROW(j)::record *= ROW(source::jsonb)::record")
        == []
    )


def test_jsonb_equals_the_servers(db, landing):
    rng = random.Random(1)
    assert_same_bytes_as_jsonb_in(db, landing, [random_json(rng) for _ in range(1500)])


def test_text_that_is_not_json_does_not_fit_jsonb(db, landing):
    texts = ["{", "[1,]", "{'a':1}", "[NaN]", "[01]", "{} x", "[1 2]", "[" * 5000 + "]" * 5000]
    (landing / "a.csv").write_text("j\n" + "".join(f'"{text}"\n' for text in texts))
    db.execute("CREATE TABLE t (j jsonb, _rescued_data jsonb)")
    db.copy_into("t", landing)
    assert db.column("SELECT _rescued_data->>'j' FROM t WHERE j IS NULL") == texts


def test_jsonb_takes_the_databases_encoding(server, landing):
    with server.connect() as admin:
        admin.execute("CREATE DATABASE json_latin1 ENCODING LATIN1 TEMPLATE template0")
        with server.connect("json_latin1") as db:
            db.execute("CREATE EXTENSION pg_autoloader")
            db.execute("CREATE TABLE t (j jsonb, _rescued_data jsonb)")
            result = load(db, landing, '{"j":{"ab":"\\u00fc","é":1}}\n{"j":["€"]}')
            assert result.rows_rescued == 1
            assert db.column("SELECT j::text FROM t") == ['{"é": 1, "ab": "ü"}', None]
        admin.execute("DROP DATABASE json_latin1 WITH (FORCE)")


def test_public_documents(db, landing, corpus):
    files = sorted((corpus / "json").glob("*.json"))
    db.execute("CREATE TABLE whole (record jsonb, _rescued_data jsonb)")
    result = db.copy_into("whole", corpus / "json" / "*.json", singleVariantColumn="record")
    assert (result.files_loaded, result.rows_rejected) == (len(files), 0)

    texts = [file.read_text() for file in files]
    assert_same_bytes_as_jsonb_in(db, landing, [text for text in texts if "\\u0000" not in text])

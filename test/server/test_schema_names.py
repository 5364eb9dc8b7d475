"""Which field fills which column, and what new columns are called."""

import json

import psycopg
import pytest
from harness import streams
from harness.server import Server


def inferred(db, path, **options):
    return db.rows(
        "SELECT column_name, data_type FROM autoloader.infer_schema(%s, options => %s)",
        path,
        options,
    )


def data_columns(db, table="t"):
    return [name for name in db.types(table) if name not in ("_load_id", "_rescued_data")]


def write_json(path, *records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("Order ID,unitPrice,Total (EUR),a.b-c", ["order_id", "unitprice", "total_eur", "a_b_c"]),
        ("xmin,xmax,CTID", ["xmin_", "xmax_", "ctid_"]),
        ("order,user,left,time,name", ["order_", "user_", "left_", "time", "name"]),
        ("_load_id,_rescued_data,_file_path", ["_load_id_", "_rescued_data_", "_file_path_"]),
        ("id,2nd,_id,%,x", ["id", "_2nd", "_id", "_c3", "x"]),
        (",a,b", ["_c0", "a", "b"]),
        ("a,a,a_2,A", ["a", "a_2_2", "a_2", "a_3"]),
        ("Größe,ÉTÉ,e\u0301a,名前", ["größe", "été", "éa", "名前"]),
        (f"{'x' * 63}1,{'x' * 63}2", ["x" * 63, "x" * 61 + "_2"]),
        (f"{'é' * 40},b", ["é" * 31, "b"]),
    ],
)
def test_new_names_need_no_quotes_and_keep_their_fields(db, landing, header, names):
    values = tuple(range(10, 10 + len(names)))
    for name in ("a.csv", "b.csv"):
        (landing / name).write_text(f"{header}\n{','.join(map(str, values))}\n")
        assert db.copy_into("t", landing, header=True).rows_rescued == 0
        assert data_columns(db) == names
    assert db.rows(f"SELECT {', '.join(names)} FROM t") == [values, values]


def test_case_spaces_and_punctuation_are_ignored(db, landing):
    db.execute('CREATE TABLE t (order_id int, "Unit Price" int, größe int)')
    (landing / "a.csv").write_text("UNIT-PRICE,GRÖßE,OrderId\n2,3,1\n")
    db.copy_into("t", landing)
    assert db.rows("TABLE t") == [(1, 2, 3)]


def test_the_closest_match_wins(db, landing):
    db.execute('CREATE TABLE t (ab int, a_b int, "K" int, k int, id int, _rescued_data jsonb)')
    (landing / "a.csv").write_text("A B,AB,k,K,ID,id\n2,1,4,3,6,5\n")
    db.copy_into("t", landing)
    assert db.rows("SELECT ab, a_b, \"K\", k, id, _rescued_data ->> 'ID' FROM t") == [
        (1, 2, 3, 4, 5, "6")
    ]


def test_a_name_that_postgresql_cut_still_matches(db, landing):
    name = "very_long_" * 8
    db.execute(f"CREATE TABLE t ({name} int)")
    (landing / "a.csv").write_text(f"{name}\n1\n")
    db.copy_into("t", landing)
    assert db.rows("TABLE t") == [(1,)]


def test_spellings_share_a_column_unless_they_share_a_record(db, landing):
    write_json(landing / "a.json", {"id": 1, "K": 1, "k": 2}, {"ID": 2, "K": 3}, {"Id": 3, "k": 4})
    assert db.copy_into("t", landing).rows_rescued == 0
    assert data_columns(db) == ["id", "k_2", "k"]
    assert db.rows("SELECT id, k_2, k FROM t") == [(1, 1, 2), (2, 3, None), (3, None, 4)]


def test_the_mapping_never_changes(db, landing):
    records = [{"V": 1}, {"v": 2, "V": 3}, {"V_2": 4}, {"V_2": 5, "v": 6, "V": 7}, {"v": 8}]
    for n, record in enumerate(records):
        write_json(landing / f"{n}.json", {"n": n, **record})
        assert db.copy_into("t", landing).rows_rescued == 0
    assert db.rows("SELECT v, v_2, v_2_2 FROM t ORDER BY n") == [
        (1, None, None),
        (3, 2, None),
        (None, None, 4),
        (7, 6, 5),
        (None, 8, None),
    ]


def test_a_field_follows_its_renamed_column_until_one_takes_its_name(db, landing):
    def load(n):
        (landing / f"{n}.csv").write_text(f"n,amt\n{n},{n}0\n")
        db.copy_into("t", landing)

    load(1)
    db.execute("ALTER TABLE t RENAME amt TO amount")
    load(2)
    db.execute("ALTER TABLE t ADD amt int")
    load(3)
    assert db.rows("SELECT amount, amt FROM t ORDER BY n") == [(10, None), (20, None), (None, 30)]


def test_case_sensitive_rescues_another_case(db, landing):
    write_json(landing / "a.json", {"n": 1, "Name": "a"})
    db.copy_into("t", landing, readerCaseSensitive=True)
    write_json(landing / "b.json", {"n": 2, "name": "b"}, {"n": 3, "Name": "c"})
    db.copy_into("t", landing, readerCaseSensitive=True)
    assert db.rows("SELECT name, _rescued_data ->> 'name' FROM t ORDER BY n") == [
        ("a", None),
        (None, "b"),
        ("c", None),
    ]


def test_a_field_never_fills_a_loaders_column(db, landing):
    db.execute("CREATE TABLE t (a int, _file_name text, _rescued_data jsonb)")
    (landing / "a.csv").write_text("a,_file_name,_file_path\n1,mine,also mine\n")
    db.copy_into("t", landing)
    rescued = {
        "_file_name": "mine",
        "_file_path (2)": "also mine",
        "_file_path": f"{landing}/a.csv",
    }
    assert db.rows("TABLE t") == [(1, "a.csv", rescued)]


def test_loaders_columns_take_any_sensible_type(db, landing):
    db.execute(
        "CREATE TABLE t (a int, _load_id int, _file_path varchar(200), _file_size numeric,"
        " _row_number text, _file_modification_time date, _ingested_at timestamp, extra json)"
    )
    (landing / "a.csv").write_text("a\n1\nx\n")
    db.copy_into("t", landing, rescuedDataColumn="extra")
    assert db.rows(
        "SELECT _load_id > 0, _file_path, _file_size, _row_number, extra ->> 'a',"
        " _ingested_at >= _file_modification_time FROM t"
    ) == [
        (True, f"{landing}/a.csv", 6, "1", None, True),
        (True, f"{landing}/a.csv", 6, "2", "x", True),
    ]

    db.execute("CREATE TABLE u (a int, _file_size date)")
    with pytest.raises(psycopg.errors.DatatypeMismatch, match="_file_size"):
        db.copy_into("u", landing)


@pytest.mark.parametrize(("line", "row"), [("7,8", (1, 7, 14, 8)), ("5,7,8", (5, 7, 14, 8))])
def test_headerless_fields_fill_ordinary_columns_in_order(db, landing, line, row):
    db.execute(
        "CREATE TABLE t (id int GENERATED BY DEFAULT AS IDENTITY, _file_name text, gone int, a int,"
        " twice int GENERATED ALWAYS AS (a * 2) STORED, b int); ALTER TABLE t DROP gone"
    )
    (landing / "a.csv").write_text(line + "\n")
    db.copy_into("t", landing)
    assert db.rows("SELECT id, a, twice, b FROM t") == [row]


def test_headerless_fields_keep_the_columns_made_for_them(db, landing):
    (landing / "a.csv").write_text("1,2,3\n")
    db.copy_into("t", landing)
    db.execute("ALTER TABLE t DROP _c1")
    (landing / "b.csv").write_text("4,5,6\n")
    db.copy_into("t", landing, schemaEvolutionMode="none")
    assert db.rows("SELECT _c0, _c2 FROM t") == [(1, 3), (4, 6)]


def test_columns_names_headerless_fields(db, landing):
    db.execute("CREATE TABLE t (a text, b text, c text DEFAULT 'none')")
    (landing / "a.csv").write_text("x,y\nz,w\n")
    db.copy_into("t", landing, columns=["b", "a"])
    assert db.rows("TABLE t") == [("y", "x", "none"), ("w", "z", "none")]


def test_single_variant_column(db, landing):
    records = [{"a": 1, "b": {"c": [None]}}, {"z": "x", "a": None}]
    write_json(landing / "a.json", *records)
    db.copy_into("t", landing, singleVariantColumn="doc")
    assert data_columns(db) == ["doc"]
    assert db.column("SELECT doc FROM t") == records


def write_below(landing, path, text):
    (landing / path).parent.mkdir(parents=True, exist_ok=True)
    (landing / path).write_text(text)


def test_folders_become_columns(db, landing):
    write_below(landing, "Year=2025/city=a%2Fb c/1.csv", "n\n1\n")
    write_below(landing, "Year=2026/city=__HIVE_DEFAULT_PARTITION__/x=1.csv", "n\n2\n")
    assert inferred(db, landing, partitionColumns="") == [("n", "bigint")]
    assert inferred(db, landing, partitionColumns="year") == [("n", "bigint"), ("year", "bigint")]
    db.copy_into("t", landing)
    assert data_columns(db) == ["n", "year", "city"]
    assert db.rows("SELECT n, year, city FROM t ORDER BY n") == [
        (1, 2025, "a/b c"),
        (2, 2026, None),
    ]


def test_folders_above_the_root_fill_columns_but_call_for_none(db, landing):
    write_below(landing, "env=prod/year=2026/a.csv", "n\n1\n")
    db.execute("CREATE TABLE t (n int, year int)")
    db.copy_into("t", landing / "env=prod/year=2026")
    assert db.rows("TABLE t") == [(1, 2026)]
    db.execute("CREATE TABLE u (n int, year int)")
    with pytest.raises(psycopg.DataError, match='folder "env" has no column'):
        db.copy_into("u", landing)


def test_a_folder_wins_its_column_and_a_differing_field_is_kept(db, landing):
    write_below(landing, "month=01/a.csv", "n,month\n1,1\n2,\n3,7\n")
    db.execute("CREATE TABLE t (n int, month int, _rescued_data jsonb)")
    db.copy_into("t", landing)
    assert db.rows("SELECT month, _rescued_data ->> 'month' FROM t") == [
        (1, None),
        (1, None),
        (1, "7"),
    ]
    db.copy_into("u", landing)
    assert db.rows("SELECT month, month_2 FROM u") == [("01", 1), ("01", None), ("01", 7)]


def test_hints_and_schema(db, landing):
    (landing / "a.csv").write_text("Zip Code,n\n12345,2\n")
    assert inferred(db, landing, schemaHints="later DATE, zip_code STRING") == [
        ("zip_code", "text"),
        ("n", "bigint"),
        ("later", "date"),
    ]
    assert inferred(db, landing, schema="n int, other text") == [
        ("n", "integer"),
        ("other", "text"),
    ]
    assert inferred(db, landing, inferColumnTypes=False) == [("zip_code", "text"), ("n", "text")]


def test_the_sample_is_bounded(db, landing):
    write_json(landing / "a.json", {"n": 1})
    write_json(landing / "b.json", {"n": 2, "late": True})
    assert len(inferred(db, landing)) == 2
    assert len(inferred(db, landing, **{"schemaInference.sampleSize.numFiles": 1})) == 1
    assert len(inferred(db, landing, **{"schemaInference.sampleSize.numBytes": 1})) == 1


def test_a_stray_or_damaged_file_adds_no_columns(db, landing):
    (landing / "a_notes.txt").write_text("about,these\nfiles,here\n")
    (landing / "b.csv.gz").write_bytes(b"\x1f\x8b\x08\x00")
    for name in ("c.csv", "d.csv"):
        (landing / name).write_text("id,n\n1,2\n")
    assert inferred(db, landing) == [("id", "bigint"), ("n", "bigint")]
    with pytest.raises(psycopg.DataError, match=r"b\.csv\.gz"):
        inferred(db, landing / "b.csv.gz")


@pytest.mark.parametrize("value", [1, "x"])
def test_fields_past_a_tables_limits_are_rescued(db, landing, value):
    write_json(landing / "a.json", {f"f{n}": value for n in range(2000)})
    assert db.copy_into("t", landing).rows_loaded == 1
    (row,) = db.column("SELECT to_jsonb(t) || _rescued_data FROM t")
    assert all(row[f"f{n}"] == value for n in range(2000))


def test_names_and_values_that_the_database_encoding_lacks(landing):
    (landing / "a.csv").write_text("Größe,名前,note\n1,2,€\n")
    with Server(initdb=("--encoding=LATIN1",)) as server, server.connect() as db:
        db.execute("CREATE EXTENSION pg_autoloader")
        db.execute("CREATE TABLE t (größe int, note text, _rescued_data jsonb)")
        db.copy_into("t", landing)
        ((size, rescued),) = db.rows("SELECT größe, _rescued_data FROM t")
    assert size == 1
    assert rescued["_escaped"] == ["note", json.dumps("名前")]
    assert [json.loads(rescued[key]) for key in rescued["_escaped"]] == ["€", "2"]


def test_a_huge_name_of_accents_is_no_burden(db, landing):
    write_json(landing / "a.json", {"a" + "\u0301\u0316" * 100_000: 1})
    assert db.copy_into("t", landing).rows_loaded == 1


def test_a_stream_takes_no_name_or_type_from_a_half_written_line(db, landing):
    streams.create_stream(db, "t", landing, "manual", settleTime="1 hour")
    with (landing / "a.csv").open("w") as file:
        for piece in ("id,da", "y\n1,2026-01-02\n2,2026-0", "1-03\n"):
            file.write(piece)
            file.flush()
            streams.run(db, "t")
    assert data_columns(db) == ["id", "day"]
    assert db.column("SELECT extract(day FROM day) FROM t ORDER BY id") == [2, 3]

"""Foreign tables, and the planning that read_files shares with them."""

import datetime

import psycopg
import pyarrow
import pyarrow.parquet
import pytest

COLUMNS = "id int, amount int, year int, region text, _file_name text, _file_size bigint"


@pytest.fixture
def sales(db, landing):
    """Twelve files of 100 rows, in the folder "sales" of the server "files"."""
    ids = iter(range(1200))
    for year in (2024, 2025, 2026):
        for region in ("eu", "us"):
            folder = landing / f"sales/year={year}/region={region}"
            folder.mkdir(parents=True)
            for name in ("a.csv", "b.csv"):
                rows = "".join(f"{next(ids)},{n % 10}\n" for n in range(100))
                (folder / name).write_text("ID,Amount\n" + rows)
    db.execute(f"CREATE SERVER files FOREIGN DATA WRAPPER autoloader OPTIONS (url '{landing}')")
    return landing / "sales"


@pytest.fixture(params=["table", "function"])
def define(db, sales, request):
    """Makes "f" a foreign table, or a view of read_files."""

    def run(path="sales", columns=COLUMNS):
        db.execute(
            f"CREATE FOREIGN TABLE f ({columns}) SERVER files OPTIONS (path '{path}')"
            if request.param == "table"
            else f"CREATE VIEW f AS SELECT * FROM autoloader.read_files('{sales.parent / path}')"
            f" AS t({columns})"
        )

    return run


def scan_node(db, query, options="ANALYZE"):
    nodes = [db.value(f"EXPLAIN ({options}, FORMAT json) {query}")[0]["Plan"]]
    for node in nodes:
        if node["Node Type"] in ("Foreign Scan", "Custom Scan"):
            return node
        nodes += node.get("Plans", [])
    raise AssertionError(nodes[0])


@pytest.mark.parametrize(
    ("condition", "rows", "read", "files_pruned", "folders_pruned"),
    [
        ("true", 1200, 12, 0, 0),
        ("year = 2025", 400, 4, 0, 2),
        ("year > 2024 AND region IN ('us', 'asia') AND amount = 1", 40, 4, 0, 3),
        ("year = 2024 OR region = 'eu'", 800, 8, 0, 2),
        ("year = 2024 OR id = 1199", 401, 12, 0, 0),
        ("_file_name = 'a.csv' AND year = 2026", 200, 2, 2, 2),
        ("_file_size < 0", 0, 0, 12, 0),
        ("year = (SELECT 2025)", 400, 4, 8, 0),
        ("year + random() * 0 = 2025", 400, 12, 0, 0),
    ],
)
def test_pruning(db, define, condition, rows, read, files_pruned, folders_pruned):
    define()
    node = scan_node(db, f"SELECT id FROM f WHERE {condition}")
    assert [
        node[key] for key in ("Actual Rows", "Files Read", "Files Pruned", "Folders Pruned")
    ] == [
        rows,
        read,
        files_pruned,
        folders_pruned,
    ]


def test_a_pruned_folder_is_not_entered(db, define, sales):
    define()
    (sales / "year=2024").chmod(0)
    try:
        assert db.value("SELECT count(*) FROM f WHERE year = 2026") == 400
        assert scan_node(db, "SELECT * FROM f WHERE year = 2026", "VERBOSE")["Files to Read"] == 4
    finally:
        (sales / "year=2024").chmod(0o755)


def test_an_error_in_a_pruning_condition_is_an_ordinary_error(db, define):
    define()
    with pytest.raises(psycopg.errors.DivisionByZero):
        db.execute("SELECT * FROM f WHERE 1 / (year - 2025) = 0")


def test_a_column_may_come_from_a_folder_in_one_file_and_a_field_in_another(db, define, sales):
    (sales / "loose.csv").write_text("id,year\n-1,2025\n-2,2020\n")
    define()
    assert db.rows("SELECT count(*), min(id) FROM f WHERE year = 2025") == [(401, -1)]


def test_only_the_columns_used_are_converted(db, define, sales):
    (sales / "odd.csv").write_text("id,amount\n1,lots\n")
    define()
    assert db.value("SELECT count(id) FROM f") == 1201
    with pytest.raises(psycopg.DataError, match="odd.csv"):
        db.execute("SELECT count(amount) FROM f")


def test_rescans(db, define):
    define()
    assert db.column(
        "SELECT (SELECT min(id) FROM f WHERE year = y) FROM generate_series(2023, 2026) y"
    ) == [None, 0, 400, 800]
    assert db.column(
        "SELECT (SELECT id FROM f WHERE id >= n LIMIT 1) FROM unnest('{5, 700, 3}'::int[]) n"
    ) == [5, 700, 3]


def encourage_parallel_plans(db):
    db.execute(
        "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;"
        "SET min_parallel_table_scan_size = 0; SET max_parallel_workers_per_gather = 2"
    )


@pytest.mark.parametrize("leader", ["on", "off"])
def test_parallel_scan(db, define, sales, leader):
    for n in range(100):
        (sales / f"{n}.csv").write_text(f"id,year,note\n{1200 + n},2026,{'x' * 1000}\n")
    define()
    encourage_parallel_plans(db)
    db.execute(f"SET parallel_leader_participation = {leader}")
    query = "SELECT count(*), sum(id) FROM f WHERE year > 2024"
    node = scan_node(db, query)
    assert (node["Parallel Aware"], node["Files Read"]) == (True, 108)
    assert db.rows(query) == [(900, sum(range(400, 1300)))]

    db.execute("SET enable_material = off")
    again = f"SELECT s.* FROM ({query}) s RIGHT JOIN (VALUES (1), (2), (3)) v ON true"
    assert scan_node(db, again)["Parallel Aware"]
    assert db.rows(again) == [(900, sum(range(400, 1300)))] * 3


def test_a_misfit_is_rescued_beside_a_parallel_plan(db, define):
    db.execute("CREATE TABLE big AS SELECT generate_series(1, 1000) n; ANALYZE big")
    define(columns="id int, region inet, _rescued_data jsonb")
    encourage_parallel_plans(db)
    query = "SELECT count(_rescued_data), (SELECT count(*) FROM big) FROM f"
    assert db.rows(query) == [(1200, 1000)]


@pytest.mark.parametrize(
    ("condition", "rows", "groups_pruned"),
    [
        ("id = 250", 1, 9),
        ("100 > id", 100, 9),
        ("id IN (5, 905, NULL)", 2, 8),
        ("id >= (SELECT 899::bigint)", 101, 8),
        ("name = 'n0250'", 1, 9),
        ("day > '2022-09-01'", 25, 9),
        ("ratio > 5000", 1, 0),
        ("as_text = '10'", 1, 0),
        ("id <> 5", 999, 0),
    ],
)
def test_row_group_statistics(db, define, landing, condition, rows, groups_pruned):
    ids = range(1000)
    columns = {
        "id": ids,
        "as_text": ids,
        "name": [f"n{n:04}" for n in ids],
        "day": [datetime.date(2020, 1, 1) + datetime.timedelta(n) for n in ids],
        "ratio": [float("nan") if n == 7 else n for n in ids],
    }
    pyarrow.parquet.write_table(pyarrow.table(columns), landing / "a.parquet", row_group_size=100)
    define(
        "a.parquet", "id int, as_text text, name varchar, day date, ratio float8, _row_number int"
    )
    node = scan_node(db, f"SELECT id FROM f WHERE {condition}")
    assert (node["Actual Rows"], node["Row Groups Pruned"]) == (rows, groups_pruned)
    assert db.value(f"SELECT bool_and(_row_number = id + 1) FROM f WHERE {condition}")


def test_estimates_and_analyze(db, sales):
    db.execute("CREATE FOREIGN TABLE f () SERVER files OPTIONS (path 'sales')")
    assert 200 < scan_node(db, "TABLE f")["Plan Rows"] < 6000
    db.execute("SET default_statistics_target = 3; ANALYZE f")
    assert scan_node(db, "TABLE f")["Plan Rows"] == 1200
    assert 500 < scan_node(db, "SELECT * FROM f WHERE region = 'eu'")["Plan Rows"] < 700


def test_an_empty_column_list_is_inferred_in_a_new_session(db, sales):
    with db.another() as fresh:
        fresh.execute("CREATE FOREIGN TABLE f () SERVER files OPTIONS (path 'sales/*/*=eu')")
    assert db.types("f") == {"id": "bigint", "amount": "bigint", "year": "bigint", "region": "text"}
    assert db.value("SELECT count(*) FROM f") == 600
    with pytest.raises(psycopg.errors.InvalidTableDefinition, match="shows any column"):
        db.execute("CREATE FOREIGN TABLE g () SERVER files OPTIONS (path 'sales/*.json')")


def test_inferred_columns_keep_their_fields(db, sales, landing):
    (landing / "odd.json").write_text('{"K":1,"k":2,"%":3,"order":4,"_file_name":5}\n')
    db.execute(
        "CREATE FOREIGN TABLE f () SERVER files OPTIONS (path 'odd.json', rescuedDataColumn 'rest')"
    )
    assert db.rows("SELECT k_2, k, _c2, order_, _file_name_, rest FROM f") == [
        (1, 2, 3, 4, 5, None)
    ]


def test_other_wrappers_tables_are_left_alone(db):
    db.execute("CREATE FOREIGN DATA WRAPPER other; CREATE SERVER s FOREIGN DATA WRAPPER other")
    db.execute("CREATE FOREIGN TABLE f () SERVER s")
    assert db.types("f") == {}


def test_import_foreign_schema(db, sales, landing):
    for folder, name, data in [
        ("Web [logs]", "a.csv", b"page;hits\nx;1\n"),
        ("pictures", "a.zip", b"PK\x03\x04" + bytes(40)),
        ("deep/users", "a.csv", b"id\n5\n"),
    ]:
        (landing / folder).mkdir(parents=True)
        (landing / folder / name).write_bytes(data)
    db.execute('IMPORT FOREIGN SCHEMA "." EXCEPT (deep) FROM SERVER files INTO public')
    assert "pictures" in db.notices[-1]
    db.execute(
        "IMPORT FOREIGN SCHEMA deep FROM SERVER files INTO public OPTIONS (inferSchema 'false')"
    )
    tables = db.column("SELECT ftrelid::regclass::text FROM pg_foreign_table ORDER BY 1")
    assert tables == ["sales", "users", "web_logs"]
    assert db.rows("TABLE web_logs") == [("x", 1)]
    assert db.rows("TABLE users") == [("5",)]
    with pytest.raises(psycopg.errors.FdwSchemaNotFound):
        db.execute("IMPORT FOREIGN SCHEMA nowhere FROM SERVER files INTO public")


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ("(a int) SERVER files OPTIONS (seperator ';')", "seperator"),
        ("(a int) SERVER files OPTIONS (mergeKeys 'a')", "mergeKeys"),
        ("(a int) SERVER files OPTIONS (filename 'a.csv')", '"path"'),
        ("(a int OPTIONS (name 'b')) SERVER files", '"field"'),
        ("() SERVER files OPTIONS (path '../')", "not under"),
    ],
)
def test_bad_options_are_refused(db, sales, definition, message):
    with pytest.raises(psycopg.Error, match=message):
        db.execute(f"CREATE FOREIGN TABLE f {definition}")


def test_a_view_reads_with_its_owners_rights(db, sales):
    db.execute("CREATE FOREIGN TABLE f () SERVER files OPTIONS (path 'sales')")
    db.execute("CREATE VIEW v AS TABLE f; CREATE ROLE reader; GRANT SELECT ON v TO reader")
    db.execute("SET ROLE reader")
    assert db.value("SELECT count(*) FROM v") == 1200
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        db.execute("TABLE f")


def test_a_foreign_table_as_a_partition(db, sales):
    db.execute("CREATE TABLE p (id int, amount int, year int) PARTITION BY LIST (year)")
    db.execute(
        "CREATE TABLE hot PARTITION OF p FOR VALUES IN (2027); INSERT INTO p VALUES (1, 1, 2027)"
    )
    db.execute(
        "CREATE FOREIGN TABLE cold PARTITION OF p FOR VALUES IN (2024)"
        " SERVER files OPTIONS (path 'sales/year=2024'); ANALYZE p"
    )
    assert db.rows("SELECT year, count(p) FROM p GROUP BY 1 ORDER BY 1") == [(2024, 400), (2027, 1)]


def test_a_bucket_is_imported_and_read_in_parallel(db, bucket):
    bucket.put_many({f"logs/{n % 4}/{n}.csv": "n\n" + f"{n}\n" * 2000 for n in range(20)})
    db.execute('IMPORT FOREIGN SCHEMA "." FROM SERVER cloud INTO public')
    encourage_parallel_plans(db)
    query = "SELECT sum(n) FROM logs WHERE n > 0"
    assert scan_node(db, query)["Parallel Aware"]
    assert db.value(query) == 2000 * sum(range(20))


def test_an_inferred_column_drops_no_leading_zero(db, sales):
    db.execute("CREATE FOREIGN TABLE f () SERVER files OPTIONS (path 'sales')")
    (sales / "late.csv").write_text("ID,Amount\n04510,1\n")
    with pytest.raises(psycopg.DataError, match="04510"):
        db.execute("SELECT id FROM f")
    db.execute("ALTER FOREIGN TABLE f ALTER id TYPE text")
    assert db.value("SELECT id FROM f WHERE year IS NULL") == "04510"

"""INSERT ... SELECT from files.  The oracle is the server's own INSERT, a row at a time."""

import psycopg
import pytest

ROWS = 2500  # in each of two files, so several batches
FIELDS = "id int, name text, amount numeric"
TABLE = f"CREATE TABLE t ({FIELDS})"
ALL = "INSERT INTO t SELECT * FROM {files}"
PARTITIONED = f"""{TABLE} PARTITION BY LIST (mod(id, 3));
    CREATE TABLE t0 PARTITION OF t FOR VALUES IN (0);
    CREATE TABLE t1 (amount numeric, gone int, name text, id int); ALTER TABLE t1 DROP gone;
    ALTER TABLE t ATTACH PARTITION t1 FOR VALUES IN (1, 2)"""
PARENTS = "CREATE TABLE parents (id int PRIMARY KEY); INSERT INTO parents SELECT generate_series"
SEEN = """SET LOCAL check_function_bodies = off; CREATE FUNCTION seen(n int) RETURNS bool
    AS 'SELECT EXISTS (SELECT FROM t WHERE id = n - 1)' LANGUAGE sql"""
AS_WRITER = "CREATE ROLE writer IN ROLE pg_read_server_files; GRANT SELECT ON file_rows TO writer;"

BATCHED = {
    "plain": (TABLE, ALL),
    "filter": (TABLE, f"{ALL} WHERE amount > 100 AND id NOT BETWEEN 1000 AND 3100"),
    "casts and defaults": (
        """CREATE TABLE t (n serial, i int GENERATED ALWAYS AS IDENTITY, gone int, id bigint,
        name varchar(20), unset date, fixed text DEFAULT 'x', amount numeric(8,1), again int,
        twice bigint GENERATED ALWAYS AS (id * 2) STORED); ALTER TABLE t DROP gone""",
        "INSERT INTO t (amount, id, name, again) SELECT amount, id, upper(name), id FROM {files}"
        " WHERE name IS NOT NULL",
    ),
    "large computed values": (
        TABLE,
        "INSERT INTO t SELECT id, repeat(name, 5000) FROM {files} WHERE id < 400",
    ),
    "toasted parameter": (
        f"""{TABLE}; CREATE TABLE big AS SELECT string_agg(md5(n::text), '') v
        FROM generate_series(1, 200) n; CREATE FUNCTION big() RETURNS text STABLE
        AS 'SELECT v FROM big' LANGUAGE sql""",
        "INSERT INTO t SELECT id, big() FROM {files} WHERE id < 20",
    ),
    "stable function sees no new row": (
        f"{TABLE}; CREATE INDEX ON t (id); {SEEN} STABLE",
        f"{ALL} WHERE NOT seen(id)",
    ),
    "constraints": (
        f"""{PARENTS}(1, 5000); {TABLE}; CREATE INDEX ON t (lower(name));
        ALTER TABLE t ADD PRIMARY KEY (id), ADD CHECK (id > 0),
        ADD FOREIGN KEY (id) REFERENCES parents""",
        ALL,
    ),
    "partitions": (PARTITIONED, ALL),
    "column rights": (
        f"{TABLE}; {AS_WRITER} GRANT INSERT (id) ON t TO writer; SET LOCAL ROLE writer",
        "INSERT INTO t (id) SELECT id FROM {files}",
    ),
    "view's rights": (
        f"""{TABLE}; CREATE VIEW v AS SELECT name, id FROM t;
        {AS_WRITER} GRANT INSERT ON v TO writer; SET LOCAL ROLE writer""",
        "INSERT INTO v SELECT name, id FROM {files}",
    ),
    "read-only transaction": (
        f"CREATE TEMP TABLE t ({FIELDS}); SET LOCAL transaction_read_only = on",
        ALL,
    ),
}

ROW_BY_ROW = {
    "returning": (TABLE, f"{ALL} RETURNING id"),
    "on conflict": (f"{TABLE}; CREATE UNIQUE INDEX ON t (name)", f"{ALL} ON CONFLICT DO NOTHING"),
    "limit": (TABLE, f"{ALL} LIMIT 7"),
    "with": (
        f"{PARENTS}(1, 1); {TABLE}; ALTER TABLE t ADD FOREIGN KEY (id) REFERENCES parents",
        f"WITH more AS (INSERT INTO parents SELECT generate_series(2, 5000)) {ALL}",
    ),
    "volatile filter": (f"{TABLE}; {SEEN}", f"{ALL} WHERE id < 50 AND NOT seen(id)"),
    "volatile value": (
        f"{TABLE}; {SEEN}",
        "INSERT INTO t SELECT id, seen(id) FROM {files} WHERE id < 50",
    ),
    "volatile check": (
        f"{TABLE}; {SEEN}; ALTER TABLE t ADD CHECK (id = 1 OR seen(id))",
        f"{ALL} WHERE id < 50",
    ),
    "partition's check": (
        f"{PARTITIONED}; {SEEN}; ALTER TABLE t1 ADD CHECK (id = 1 OR seen(id))",
        f"{ALL} WHERE id < 50",
    ),
    "key to itself": (
        f"{TABLE}; ALTER TABLE t ADD PRIMARY KEY (id), ADD last int DEFAULT 5000 REFERENCES t",
        ALL,
    ),
    "trigger": (
        f"""{PARTITIONED}; CREATE FUNCTION skip() RETURNS trigger AS 'BEGIN RETURN NULL; END'
        LANGUAGE plpgsql;
        CREATE TRIGGER skip BEFORE INSERT ON t1 FOR ROW EXECUTE FUNCTION skip()""",
        ALL,
    ),
}

REFUSED = {
    "not null": (f"{TABLE}; ALTER TABLE t ALTER name SET NOT NULL", ALL),
    "unlisted not null": (f"{TABLE}; ALTER TABLE t ADD more int NOT NULL", ALL),
    "domain": (f"CREATE DOMAIN d int NOT NULL; {TABLE}; ALTER TABLE t ADD more d", ALL),
    "length": (f"{TABLE}; ALTER TABLE t ALTER name TYPE varchar(8)", ALL),
    "check": (f"{TABLE}; ALTER TABLE t ADD CHECK (id <> 4000)", ALL),
    "unique": (f"{TABLE}; CREATE UNIQUE INDEX ON t (mod(id, 4000))", ALL),
    "foreign key": (
        f"{PARENTS}(1, 4000); {TABLE}; ALTER TABLE t ADD FOREIGN KEY (id) REFERENCES parents",
        ALL,
    ),
    "no partition": (f"{PARTITIONED}; DROP TABLE t0", ALL),
    "wrong partition": (PARTITIONED, "INSERT INTO t0 SELECT * FROM {files}"),
    "check option": (
        f"{TABLE}; CREATE VIEW v AS SELECT * FROM t WHERE id < 9 WITH CHECK OPTION",
        "INSERT INTO v SELECT * FROM {files}",
    ),
    "no rights": (f"{TABLE}; {AS_WRITER} SET LOCAL ROLE writer", ALL),
    "policy": (
        f"""{TABLE}; ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t USING (id < 9);
        {AS_WRITER} GRANT INSERT ON t TO writer; SET LOCAL ROLE writer""",
        ALL,
    ),
}


@pytest.fixture
def sources(db, landing):
    """The same rows through a call and through a foreign table, for a FROM clause."""
    for first in (1, 1 + ROWS):
        db.execute(
            f"""COPY (SELECT n id, CASE WHEN mod(n, 7) > 0 THEN 'name ' || n END AS name,
            n / 8.0 amount FROM generate_series({first}, {first + ROWS - 1}) n)
            TO '{landing}/{first}.csv' (FORMAT csv, HEADER)"""
        )
    db.execute(
        f"""CREATE SERVER landing FOREIGN DATA WRAPPER autoloader OPTIONS (url '{landing}');
        GRANT USAGE ON FOREIGN SERVER landing TO PUBLIC;
        CREATE FOREIGN TABLE file_rows ({FIELDS}) SERVER landing"""
    )
    return [f"autoloader.read_files('{landing}') AS f({FIELDS})", "file_rows AS f"]


def outcome(db, writer, setup, insert):
    """The statement's tag and the table's rows, or the error."""
    with db.connection.transaction(force_rollback=True):
        db.execute(f"SET LOCAL autoloader.writer = '{writer}'; {setup}")
        try:
            tag = db.execute(insert).statusmessage
        except psycopg.Error as error:
            return error.sqlstate, error.diag.message_primary, error.diag.message_detail
        db.execute("RESET ROLE")
        return tag, db.rows("SELECT tableoid::regclass::text, md5(t::text) FROM t ORDER BY 1, id")


def scan_of(db, setup, insert):
    with db.connection.transaction(force_rollback=True):
        db.execute(setup)
        node = db.value(f"EXPLAIN (ANALYZE, FORMAT JSON) {insert}")[0]["Plan"]
    while "Files Read" not in node:
        node = node["Plans"][-1]
    return node


def compare(db, sources, cases):
    for name, (setup, template) in cases.items():
        for files in sources:
            insert = template.format(files=files)
            expected = outcome(db, "insert", setup, insert)
            assert outcome(db, "auto", setup, insert) == expected, name
            yield name, setup, insert, expected


def test_batches_give_the_rows_of_an_insert(db, sources):
    for name, setup, insert, (tag, rows, *_) in compare(db, sources, BATCHED):
        assert tag == f"INSERT 0 {len(rows)}", name
        scan = scan_of(db, setup, insert)
        assert scan["Rows Inserted in Batches"] == scan["Actual Rows"] == len(rows) > 0, name


def test_what_could_tell_the_difference_goes_row_by_row(db, sources):
    for name, setup, insert, (tag, rows, *_) in compare(db, sources, ROW_BY_ROW):
        assert tag == f"INSERT 0 {len(rows)}", name
        assert scan_of(db, setup, insert)["Rows Inserted in Batches"] == 0, name


def test_errors_are_those_of_an_insert(db, sources):
    for name, _, _, (sqlstate, *_) in compare(db, sources, REFUSED):
        assert sqlstate.startswith(("22", "23", "42501", "44")), name


def test_whole_rows_and_system_columns(db, sources):
    cases = {
        "whole row": (TABLE, "INSERT INTO t SELECT id, f::text FROM {files}"),
        "tableoid": (TABLE, "INSERT INTO t SELECT id, tableoid::regclass FROM file_rows"),
    }
    assert {tag for *_, (tag, _) in compare(db, sources, cases)} == {f"INSERT 0 {2 * ROWS}"}


def test_the_setting_turns_batches_off(db, sources):
    setup = f"{TABLE}; SET LOCAL autoloader.writer = 'insert'"
    assert scan_of(db, setup, ALL.format(files=sources[0]))["Rows Inserted in Batches"] == 0


def test_a_function_runs_its_plan_again_and_counts_the_rows(db, sources):
    db.execute(
        f"""{TABLE}; CREATE FUNCTION fill(most int) RETURNS int LANGUAGE plpgsql AS $$
        DECLARE n int; BEGIN {ALL.format(files=sources[0])} WHERE id <= most;
        GET DIAGNOSTICS n = ROW_COUNT; RETURN n; END $$"""
    )
    limits = list(range(0, 5000, 500))
    assert db.column("SELECT fill(most) FROM unnest(%s::int[]) most", limits) == limits
    assert db.value("SELECT count(*) FROM t") == sum(limits)

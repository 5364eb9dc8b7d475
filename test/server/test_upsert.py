"""mergeKeys and sequenceBy."""

import random
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from harness.oracle import rejections, write_csv, write_json_lines
from harness.server import wait_until

COLUMNS = "k text, n int, s1 int, s2 text, a int DEFAULT -1, b text"
TABLES = {
    "plain": f"CREATE TABLE t ({COLUMNS}, UNIQUE (n, k)); CREATE INDEX ON t (a)",
    "partitioned": f"""CREATE TABLE t ({COLUMNS}, UNIQUE (k, n)) PARTITION BY RANGE (n);
        CREATE TABLE low (gone int, b text, a int, s2 text, s1 int, n int, k text);
        ALTER TABLE low DROP gone; ALTER TABLE t ATTACH PARTITION low FOR VALUES FROM (0) TO (40);
        CREATE TABLE high PARTITION OF t DEFAULT""",
}


def random_records(rng, count):
    for _ in range(count):
        record = {"k": rng.choice("pqr"), "n": rng.randrange(100)}
        record |= {"s1": rng.randrange(4), "s2": rng.choice("uvw")}
        optional = {"a": rng.choice([None, rng.randrange(999)]), "b": f"b{rng.randrange(999)}"}
        yield record | {name: value for name, value in optional.items() if rng.random() < 0.7}


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("sequence", [[], ["s1"], ["s1", "s2"]])
def test_same_as_applying_each_record_in_turn(writer_db, landing, table, sequence):
    writer_db.execute(TABLES[table])
    rng = random.Random(6)
    options = {"mergeKeys": "k,n"} | ({"sequenceBy": ",".join(sequence)} if sequence else {})
    model = {}
    for number, count in enumerate([150, 1500, 1]):
        records = list(random_records(rng, count))
        for record in records:
            row = model.setdefault((record["k"], record["n"]), {"a": -1, "b": None} | record)
            if [record[name] for name in sequence] >= [row[name] for name in sequence]:
                row |= record
        path = write_json_lines(landing / f"{number}.json", records)
        assert writer_db.copy_into("t", path, **options).rows_loaded == count
        assert writer_db.column("SELECT to_jsonb(t) FROM t ORDER BY k, n") == [
            model[key] for key in sorted(model)
        ]


def test_a_long_file_of_few_keys_writes_each_seldom(writer_db, landing):
    writer_db.execute("CREATE TABLE t (k int PRIMARY KEY, n int, pad text)")
    rows = [(n % 2000, n, "x" * 600) for n in range(40000)]
    rows[5] = (None, 5, "")
    result = writer_db.copy_into("t", write_csv(landing / "a.csv", "k,n,pad", rows), mergeKeys="k")
    assert (result.rows_loaded, result.rows_rejected) == (39999, 1)
    assert writer_db.rows("SELECT count(*), min(n - k) FROM t") == [(2000, 38000)]
    assert writer_db.value("SELECT pg_relation_size('t')") < 2 * 2000 * 700


def hot_keys_with_a_bad_one(db, landing):
    """Key 7 has no parent from line 38009 on.  The sequence counts the rows that are written."""
    db.execute(
        """CREATE TABLE parent (id int PRIMARY KEY); INSERT INTO parent VALUES (1);
           CREATE SEQUENCE writes;
           CREATE TABLE t (k text PRIMARY KEY, n int CHECK (nextval('writes') > 0),
                           p int REFERENCES parent)"""
    )
    rows = [(n % 200, n, 1 + (n % 200 == 7 and n > 38000)) for n in range(40000)]
    return write_csv(landing / "a.csv", "k,n,p", rows)


def test_a_refused_row_has_only_its_own_key_written_often(writer_db, landing):
    path = hot_keys_with_a_bad_one(writer_db, landing)
    assert writer_db.copy_into("t", path, mergeKeys="k").rows_rejected > 0
    assert writer_db.rows("SELECT k, n FROM t WHERE n < 39800") == [("7", 37807)]
    assert set(rejections(writer_db)) <= set(range(38009, 40000, 200))
    assert writer_db.value("SELECT last_value FROM writes") < 4000


def test_failfast_writes_each_key_seldom_and_names_the_line(writer_db, landing):
    path = hot_keys_with_a_bad_one(writer_db, landing)
    with pytest.raises(psycopg.errors.ForeignKeyViolation) as raised:
        writer_db.copy_into("t", path, mergeKeys="k", mode="FAILFAST")
    assert "a.csv" in raised.value.diag.context
    writer_db.execute(
        "INSERT INTO parent VALUES (2); ALTER TABLE t ADD CONSTRAINT one CHECK (n <> 39807)"
    )
    with pytest.raises(psycopg.errors.CheckViolation, match="line 39809"):
        writer_db.copy_into("t", path, mergeKeys="k", mode="FAILFAST")
    writer_db.execute("ALTER TABLE t DROP CONSTRAINT one")
    assert writer_db.copy_into("t", path, mergeKeys="k", mode="FAILFAST").rows_loaded == 40000
    assert writer_db.value("SELECT last_value FROM writes") < 7000


def test_a_value_that_another_key_gave_up_can_be_taken(writer_db, landing):
    writer_db.execute(
        "CREATE TABLE t (k int PRIMARY KEY, u int UNIQUE CHECK (u > 0));INSERT INTO t VALUES (1, 5)"
    )
    path = write_csv(landing / "a.csv", "k,u", [(1, 6), (2, 5), (2, -1)])
    writer_db.copy_into("t", path, mergeKeys="k")
    assert writer_db.rows("SELECT * FROM t ORDER BY k") == [(1, 6), (2, 5)]


def test_an_update_leaves_the_rest_alone(writer_db, landing):
    writer_db.execute(
        """CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, sku text UNIQUE,
               name text NOT NULL, price int, taxed int GENERATED ALWAYS AS (price * 2) STORED,
               manual text, _load_id bigint, _rescued_data jsonb);
           CREATE TABLE child (id int REFERENCES t ON DELETE CASCADE)"""
    )
    manual = random.Random(7).randbytes(9000).hex()
    first = write_csv(landing / "a.csv", "sku,name,price,manual", [("x", "X", "n/a", manual)])
    writer_db.copy_into("t", first, mergeKeys="sku")
    writer_db.execute("INSERT INTO child SELECT id FROM t")
    id_before = writer_db.value("SELECT id FROM t")

    second = write_csv(landing / "b.csv", "id,sku,price", [(77, "x", 5)])
    writer_db.copy_into("t", second, mergeKeys="sku")
    load_id = writer_db.value("SELECT max(load_id) FROM autoloader.loads")
    assert writer_db.rows("SELECT * FROM t") == [
        (id_before, "x", "X", 5, 10, manual, load_id, None)
    ]
    assert writer_db.column("SELECT id FROM child") == [id_before]


def test_refused_rows_do_not_hide_earlier_ones(writer_db, landing):
    writer_db.execute(
        """CREATE TABLE parent (id int PRIMARY KEY); INSERT INTO parent VALUES (1), (2);
           CREATE TABLE t (k int UNIQUE, seq int, a int CHECK (a > 0) REFERENCES parent,
                           u int UNIQUE);
           INSERT INTO t VALUES (1, NULL, 1, 1), (2, 0, 1, 2)"""
    )
    rows = [
        (1, 1, 2, 1),
        (1, 2, -1, 1),
        (None, 1, 1, 7),
        (3, None, 1, 8),
        (2, 1, 9, 2),
        (4, 1, 1, 2),
        (5, 1, 1, 5),
    ]
    path = write_csv(landing / "a.csv", "k,seq,a,u", rows)
    writer_db.copy_into("t", path, mergeKeys="k", sequenceBy="seq")
    assert writer_db.rows("SELECT * FROM t ORDER BY k") == [
        (1, 1, 2, 1),
        (2, 0, 1, 2),
        (5, 1, 1, 5),
    ]
    reasons = rejections(writer_db)
    words = {3: "check", 4: "mergeKeys", 5: "sequenceBy", 6: "foreign key", 7: "unique"}
    assert list(reasons) == list(words)
    assert all(word in reasons[line] for line, word in words.items())


def test_keys_are_equal_as_their_index_says(writer_db, landing):
    writer_db.execute(
        """CREATE SCHEMA elsewhere; CREATE EXTENSION citext SCHEMA elsewhere;
           CREATE TABLE t (k elsewhere.citext, n numeric, a int, b int NOT NULL,
                           PRIMARY KEY (k, n));
           INSERT INTO t VALUES ('Ab', 1, 0, 0)"""
    )
    path = write_csv(landing / "a.csv", "k,n,a", [("ab", "1.0", 1), ("AB", "1.00", 2)])
    writer_db.copy_into("t", path, mergeKeys="k,n", mode="FAILFAST")
    assert writer_db.column("SELECT t::text FROM t") == ["(Ab,1,2,0)"]


def test_a_table_of_keys_alone(writer_db, landing):
    writer_db.execute("CREATE TABLE t (k int PRIMARY KEY); INSERT INTO t VALUES (1)")
    writer_db.copy_into("t", write_csv(landing / "a.csv", "k", [(1,), (2,), (2,)]), mergeKeys="k")
    assert writer_db.column("SELECT k FROM t ORDER BY k") == [1, 2]


def test_through_a_query_with_a_key_that_points_forward(writer_db, landing):
    writer_db.execute(
        """CREATE TABLE t (k int PRIMARY KEY, boss int REFERENCES t, _row_number bigint);
           INSERT INTO t VALUES (0, NULL, 0), (1, NULL, 0)"""
    )
    rows = [(0, 1500), (1, -5)] + [(i, 1500) for i in range(2, 1501)]
    path = write_csv(landing / "a.csv", "person,boss", rows)
    query = "SELECT person AS k, boss FROM source"
    writer_db.copy_into("t", path, query=query, mergeKeys="k", sequenceBy="_row_number")
    assert list(rejections(writer_db)) == [3]
    assert writer_db.rows("SELECT * FROM t WHERE k < 2 ORDER BY k") == [(0, 1500, 1), (1, None, 0)]


@pytest.mark.parametrize(
    "index",
    ["", "CREATE UNIQUE INDEX ON t (k, a)", "CREATE UNIQUE INDEX ON t (k) WHERE a > 0"],
)
def test_the_keys_need_a_unique_index(db, landing, index):
    db.execute(f"CREATE TABLE t (k int, a int); {index}")
    path = write_csv(landing / "a.csv", "k,a", [(1, 1)])
    with pytest.raises(psycopg.errors.InvalidColumnReference) as raised:
        db.copy_into("t", path, mergeKeys="k")
    db.execute(raised.value.diag.message_hint.removeprefix("Run ").removesuffix("."))
    assert db.copy_into("t", path, mergeKeys="k").rows_loaded == 1
    with pytest.raises(psycopg.errors.UndefinedColumn, match="sequenceBy"):
        db.copy_into("t", path, mergeKeys="k", sequenceBy="missing", force=True)


def test_concurrent_loads_do_not_deadlock(writer_db, landing):
    writer_db.execute("CREATE TABLE t (k int PRIMARY KEY, seq int)")

    def load(number):
        rows = [(k, (k + number) % 3) for k in random.Random(number).sample(range(3000), 3000)]
        with writer_db.another() as session:
            path = write_csv(landing / f"{number}.csv", "k,seq", rows)
            return session.copy_into("t", path, mergeKeys="k", sequenceBy="seq").rows_loaded

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(load, range(3))) == [3000] * 3
    assert writer_db.rows("SELECT count(*), min(seq) FROM t") == [(3000, 2)]


def load_behind(db, statement, load):
    """Starts the load while another transaction holds the statement open, then commits that."""
    with db.another() as other, ThreadPoolExecutor(1) as pool:
        other.execute(f"BEGIN; {statement}")
        loading = pool.submit(load)
        wait_until(
            lambda: loading.done() or other.value("SELECT count(*) FROM pg_locks WHERE NOT granted")
        )
        other.execute("COMMIT")
        return loading.result()


@pytest.mark.parametrize(
    "statement, expected",
    [
        ("UPDATE t SET b = 9", [(1, 5, 9), (2, 5, None)]),
        ("DELETE FROM t", [(1, 5, None), (2, 5, None)]),
        ("INSERT INTO t VALUES (2, 0, 9)", [(1, 5, 0), (2, 5, 9)]),
        ("SELECT FROM t FOR UPDATE", [(1, 5, 0), (2, 5, None)]),
    ],
)
def test_waits_for_another_sessions_change(writer_db, landing, statement, expected):
    writer_db.execute(
        "CREATE TABLE t (k int PRIMARY KEY, a int, b int); INSERT INTO t VALUES (1, 0, 0)"
    )
    path = write_csv(landing / "a.csv", "k,a", [(1, 5), (2, 5)])
    load_behind(writer_db, statement, lambda: writer_db.copy_into("t", path, mergeKeys="k"))
    assert writer_db.rows("SELECT * FROM t ORDER BY k") == expected


def test_repeatable_read_does_not_overwrite_what_it_cannot_see(writer_db, landing):
    writer_db.execute("CREATE TABLE t (k int PRIMARY KEY, a int); INSERT INTO t VALUES (1, 0)")
    path = write_csv(landing / "a.csv", "k,a", [(1, 5)])
    writer_db.execute("SET default_transaction_isolation = 'repeatable read'")
    with pytest.raises(psycopg.errors.SerializationFailure):
        load_behind(
            writer_db, "UPDATE t SET a = 9", lambda: writer_db.copy_into("t", path, mergeKeys="k")
        )

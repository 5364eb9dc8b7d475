"""A row that its table refuses is set aside, and its neighbours load."""

import random

import psycopg
import pytest
from harness.oracle import contents, create_twins, insert_each, rejections, write_csv

HEADER = "id,a,b"

PICKY_TRIGGER = """
    CREATE FUNCTION {t}_f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF NEW.a = 13 THEN RAISE 'unlucky'; END IF; RETURN NEW; END $$;"""

TABLES = {
    "not null": "CREATE TABLE {t} (id int, a int NOT NULL, b int NOT NULL)",
    "check": "CREATE TABLE {t} (id int, a int CHECK (a <> 7), b int CHECK (100 / b > 0))",
    "unique": "CREATE TABLE {t} (id int PRIMARY KEY, a int, b int, UNIQUE (a, b))",
    "expression index": "CREATE TABLE {t} (id int, a int, b int); CREATE INDEX ON {t} ((1 / b))",
    "exclusion": """CREATE TABLE {t} (id int, a int, b int,
        EXCLUDE USING gist (int4range(id, id + 1) WITH &&))""",
    "generated": """CREATE TABLE {t} (id int, a int, b int,
        c int NOT NULL GENERATED ALWAYS AS (a / b) STORED)""",
    "domain": "CREATE DOMAIN {t}_d AS int NOT NULL; CREATE TABLE {t} (id int, a {t}_d, b int)",
    "foreign key": """CREATE TABLE {t}_p (a int PRIMARY KEY);
        INSERT INTO {t}_p SELECT generate_series(2, 99);
        CREATE TABLE {t} (id int PRIMARY KEY, a int REFERENCES {t}_p, b int NOT NULL)""",
    "two foreign keys": """CREATE TABLE {t}_p (id int PRIMARY KEY, a int, b int, UNIQUE (b, a));
        INSERT INTO {t}_p SELECT n, n / 100, n % 100 FROM generate_series(100, 9999) n;
        CREATE TABLE {t} (id int REFERENCES {t}_p, a int, b int,
            FOREIGN KEY (b, a) REFERENCES {t}_p (b, a) MATCH FULL)""",
    "deferred foreign key": """CREATE TABLE {t}_p (a int PRIMARY KEY);
        INSERT INTO {t}_p SELECT generate_series(2, 99);
        CREATE TABLE {t} (id int, a int REFERENCES {t}_p INITIALLY DEFERRED, b int)
            PARTITION BY RANGE (b);
        CREATE TABLE {t}_low PARTITION OF {t} FOR VALUES FROM (0) TO (50);
        CREATE TABLE {t}_rest PARTITION OF {t} DEFAULT""",
    "deferred unique": "CREATE TABLE {t} (id int UNIQUE INITIALLY DEFERRED, a int, b int)",
    "partitions": """CREATE TABLE {t} (id int PRIMARY KEY, a int, b int) PARTITION BY RANGE (id);
        CREATE TABLE {t}_low PARTITION OF {t} (a NOT NULL) FOR VALUES FROM (0) TO (700);
        CREATE TABLE {t}_rest PARTITION OF {t} (CHECK (b > 1)) DEFAULT""",
    "a partition itself": """CREATE TABLE {t}_root (id int, a int, b int) PARTITION BY RANGE (a);
        CREATE TABLE {t} PARTITION OF {t}_root FOR VALUES FROM (2) TO (100)""",
    "trigger": "CREATE TABLE {t} (id int PRIMARY KEY, a int, b int);"
    + PICKY_TRIGGER
    + "CREATE TRIGGER t BEFORE INSERT ON {t} FOR EACH ROW EXECUTE FUNCTION {t}_f()",
    "deferred trigger": "CREATE TABLE {t} (id int, a int, b int);"
    + PICKY_TRIGGER
    + """CREATE CONSTRAINT TRIGGER t AFTER INSERT ON {t} INITIALLY DEFERRED
         FOR EACH ROW EXECUTE FUNCTION {t}_f()""",
}


def dirty_rows(count):
    rng = random.Random(4)

    def number():
        return None if rng.random() < 0.01 else rng.randrange(100)

    return [
        (rng.randrange(i) if i > 0 and rng.random() < 0.03 else i, number(), number())
        for i in range(count)
    ]


@pytest.mark.parametrize("table", TABLES)
def test_refuses_what_single_inserts_would(writer_db, landing, table):
    create_twins(writer_db, TABLES[table])
    rows = dirty_rows(1200)
    expected = insert_each(writer_db, HEADER, rows)

    result = writer_db.copy_into("ours", write_csv(landing / "a.csv", HEADER, rows))

    assert (result.rows_loaded, result.rows_rejected) == (1200 - len(expected), len(expected))
    assert contents(writer_db, "ours") == contents(writer_db, "theirs")
    reasons = rejections(writer_db)
    assert list(reasons) == list(expected) != []
    assert [line for line in expected if not reasons[line].startswith(expected[line])] == []


@pytest.mark.parametrize("table", ["not null", "check", "unique", "partitions", "trigger"])
def test_failfast_names_a_refused_line(writer_db, landing, table):
    create_twins(writer_db, TABLES[table])
    rows = dirty_rows(300)
    expected = insert_each(writer_db, HEADER, rows)
    with pytest.raises(psycopg.Error) as raised:
        writer_db.copy_into("ours", write_csv(landing / "a.csv", HEADER, rows), mode="FAILFAST")
    line = int(raised.value.diag.context.rpartition('a.csv", line ')[2].split()[0])
    assert raised.value.diag.message_primary == expected[line]
    assert contents(writer_db, "ours") == []


def test_duplicates_take_no_transaction_ids(db, landing):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, a int NOT NULL CHECK (a > 0), b int)")
    rows = [(i - (i % 100 == 99), None if i % 100 == 50 else 1, i) for i in range(20000)]
    path = write_csv(landing / "a.csv", HEADER, rows)
    before = db.value("SELECT txid_current()")
    assert db.copy_into("t", path).rows_rejected == 400
    assert db.value("SELECT txid_current()") - before < 10
    assert db.value("SELECT count(*) FROM t WHERE id <> b") == 0


def test_a_file_of_known_keys_leaves_few_dead_rows(db, landing):
    db.execute("CREATE TABLE t (id int PRIMARY KEY)")
    db.copy_into("t", write_csv(landing / "a.csv", "id", [(i,) for i in range(20000)]))
    size = db.value("SELECT pg_relation_size('t')")
    again = write_csv(landing / "b.csv", "id", [(i,) for i in range(20001)])
    assert db.copy_into("t", again).rows_loaded == 1
    assert db.value("SELECT pg_relation_size('t')") < size * 1.2


def test_a_key_too_long_for_its_index(writer_db, landing):
    writer_db.execute("CREATE TABLE t (key text PRIMARY KEY)")
    rows = [("a",), (random.Random(5).randbytes(3000).hex(),), ("b",)]
    writer_db.copy_into("t", write_csv(landing / "a.csv", "key", rows))
    assert writer_db.column("SELECT key FROM t") == ["a", "b"]
    assert "index row size" in rejections(writer_db)[3]


def test_a_missing_partition_is_not_the_rows_fault(writer_db, landing):
    writer_db.execute(
        """CREATE TABLE t (id int, a int, b int NOT NULL) PARTITION BY RANGE (a);
           CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10)"""
    )
    rows = [(1, 1, 1), (2, 2, None), (3, None, 1), (4, 15, 1)]
    path = write_csv(landing / "a.csv", HEADER, rows)
    with pytest.raises(psycopg.errors.CheckViolation, match="no partition"):
        writer_db.copy_into("t", path)

    writer_db.execute("CREATE TABLE high PARTITION OF t FOR VALUES FROM (10) TO (20)")
    writer_db.copy_into("t", path)
    assert writer_db.column("SELECT id FROM t ORDER BY id") == [1, 4]
    assert list(rejections(writer_db)) == [3, 4]


def test_an_exhausted_sequence_is_not_the_rows_fault(writer_db, landing):
    writer_db.execute("CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY (MAXVALUE 2), a int)")
    with pytest.raises(psycopg.errors.SequenceGeneratorLimitExceeded):
        writer_db.copy_into("t", write_csv(landing / "a.csv", "a", [(1,), (2,), (3,)]))


@pytest.fixture(params=["plain", "partitioned"])
def tree(writer_db, request):
    columns = "id int PRIMARY KEY, parent int REFERENCES tree, size int NOT NULL"
    writer_db.execute(
        f"CREATE TABLE tree ({columns})"
        if request.param == "plain"
        else f"""CREATE TABLE tree ({columns}) PARTITION BY RANGE (id);
                 CREATE TABLE low PARTITION OF tree FOR VALUES FROM (0) TO (500);
                 CREATE TABLE high PARTITION OF tree DEFAULT"""
    )
    return writer_db


def test_a_key_may_point_forward(tree, landing):
    rows = [(i, (i + 1500) % 2500, 1) for i in range(2500)]
    path = write_csv(landing / "a.csv", "id,parent,size", rows)
    assert tree.copy_into("tree", path, mode="FAILFAST").rows_loaded == 2500


def test_only_orphans_and_their_descendants_are_refused(tree, landing):
    rows = [(i, 2499, 1) for i in range(2500)]
    rows[5] = (5, 2400, 1)
    rows[2400] = (2400, None, None)
    rows[100:200] = [(i, i + 1, 1) for i in range(100, 199)] + [(199, -1, 1)]
    rows[1200:1300] = [(1200, -1, 1)] + [(i, i - 1, 1) for i in range(1201, 1300)]
    tree.copy_into("tree", write_csv(landing / "a.csv", "id,parent,size", rows))

    refused = [5, *range(100, 200), *range(1200, 1300), 2400]
    assert list(rejections(tree)) == [i + 2 for i in refused]
    assert tree.column("SELECT id FROM tree ORDER BY 1") == sorted({*range(2500)} - {*refused})


def test_a_deferred_trigger_sees_the_whole_file(db, landing):
    db.execute(
        """CREATE TABLE journal (entry int, amount int); CREATE INDEX ON journal (entry);
           CREATE FUNCTION balanced() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
               IF (SELECT sum(amount) FROM journal WHERE entry = NEW.entry) <> 0
               THEN RAISE 'unbalanced'; END IF; RETURN NULL; END $$;
           CREATE CONSTRAINT TRIGGER t AFTER INSERT ON journal INITIALLY DEFERRED
               FOR EACH ROW EXECUTE FUNCTION balanced()"""
    )
    rows = [(i, 5) for i in range(700)] + [(i, -4 if i == 3 else -5) for i in range(700)]
    db.copy_into("journal", write_csv(landing / "a.csv", "entry,amount", rows))
    assert list(rejections(db)) == [5, 705]


@pytest.mark.parametrize("mode", ["DEFERRED", "IMMEDIATE"])
def test_the_callers_constraint_mode_is_kept(writer_db, landing, mode):
    writer_db.execute(
        """CREATE TABLE parent (id int PRIMARY KEY); INSERT INTO parent VALUES (1);
           CREATE TABLE t (id int REFERENCES parent DEFERRABLE)"""
    )
    writer_db.execute(f"BEGIN; SET CONSTRAINTS ALL {mode}")
    if mode == "DEFERRED":
        writer_db.execute("INSERT INTO t VALUES (7)")
    result = writer_db.copy_into("t", write_csv(landing / "a.csv", "id", [(1,), (2,)]))
    assert (result.rows_loaded, result.rows_rejected) == (1, 1)

    if mode == "DEFERRED":
        writer_db.execute("INSERT INTO t VALUES (8); INSERT INTO parent VALUES (7), (8); COMMIT")
        assert writer_db.column("SELECT id FROM t ORDER BY 1") == [1, 7, 8]
    else:
        with pytest.raises(psycopg.errors.ForeignKeyViolation):
            writer_db.execute("INSERT INTO t VALUES (8)")

"""Tables that use what PostgreSQL 16 to 18 added, or on older servers the nearest thing."""


def since(db, major, new, old):
    return new if db.connection.info.server_version >= major * 10_000 else old


def test_virtual_generated_columns(writer_db, landing):
    db = writer_db
    kind = since(db, 18, "VIRTUAL", "STORED")
    db.execute(
        f"CREATE TABLE t (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (n * 2) {kind} "
        "NOT NULL CHECK (twice < 100), n int, next int GENERATED ALWAYS AS (n + 1) STORED)"
    )
    (landing / "a.csv").write_text("id,n\n1,1\n2,\n3,50\n4,4\n")
    assert db.copy_into("t", landing).rows_rejected == 2
    (landing / "b.csv").write_text("id,n\n1,7\n4,60\n5,5\n")
    assert db.copy_into("t", landing, mergeKeys="id").rows_rejected == 1
    assert db.rows("SELECT * FROM t ORDER BY id") == [(1, 14, 7, 8), (4, 8, 4, 5), (5, 10, 5, 6)]


def test_keys_without_overlaps(writer_db, landing):
    db = writer_db
    key = since(
        db, 18, "PRIMARY KEY (id, during WITHOUT OVERLAPS)", "EXCLUDE USING gist (during WITH &&)"
    )
    db.execute(f"CREATE TABLE t (id int4range, during int4range, {key})")
    (landing / "a.csv").write_text('id,during\n"[1,2)","[1,5)"\n"[1,2)","[4,6)"\n"[1,2)","[5,9)"\n')
    assert db.copy_into("t", landing).rows_rejected == 1
    assert db.column("SELECT during::text FROM t ORDER BY 1") == ["[1,5)", "[5,9)"]


def test_constraints_that_are_not_enforced(writer_db, landing):
    db = writer_db
    db.execute("CREATE TABLE parent (id int PRIMARY KEY)")
    lax = since(db, 18, "REFERENCES parent NOT ENFORCED CHECK (id > 5) NOT ENFORCED", "")
    db.execute(f"CREATE TABLE t (id int {lax})")
    (landing / "a.csv").write_text("id\n1\n")
    assert db.copy_into("t", landing).rows_loaded == 1


def test_a_heap_only_update_reaches_a_brin_index(writer_db, landing):
    db = writer_db
    db.execute("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1)")
    db.execute("CREATE INDEX ON t USING brin (n); SET enable_seqscan = off")
    (landing / "a.csv").write_text("id,n\n1,99\n")
    db.copy_into("t", landing, mergeKeys="id")
    assert db.column("SELECT id FROM t WHERE n = 99") == [1]
    assert db.value("SELECT count(*) FROM t WHERE id = 1") == 1

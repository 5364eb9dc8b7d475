"""Pipelines whose tables are partitioned, and whose files are in a bucket."""

import psycopg
import pytest
from harness.pipelines import BRONZE, MEDALLION, SILVER, deploy, health, refresh, table
from harness.streams import csv_of, expect, ids, land, run


def test_partitioned_tables(writer_db, landing):
    db = writer_db
    db.execute(
        """CREATE TABLE bronze (id bigint, _load_id bigint) PARTITION BY RANGE (id);
           CREATE TABLE low (_load_id bigint, id bigint);
           ALTER TABLE bronze ATTACH PARTITION low FOR VALUES FROM (0) TO (10);
           CREATE TABLE high PARTITION OF bronze DEFAULT;
           CREATE TABLE silver (id bigint, _load_id bigint) PARTITION BY LIST ((id % 2));
           CREATE TABLE odd PARTITION OF silver FOR VALUES IN (1)"""
    )
    definition = MEDALLION.replace("')", "', allowOverwrites => 'replace')")
    definition += "CREATE STREAMING TABLE of_low AS SELECT * FROM STREAM low"
    land(landing / "a.csv", csv_of(1, 2, 11))
    deploy(db, definition, landing)
    with pytest.raises(psycopg.Error, match='no partition of relation "silver"'):
        run(db, "p")
    db.execute("CREATE TABLE even PARTITION OF silver FOR VALUES IN (0)")
    run(db, "p")
    assert (table(db, "gold"), ids(db, "of_low")) == ([(0, 1), (1, 2)], [1, 2])

    land(landing / "a.csv", csv_of(4, 12, 13))
    run(db, "p")
    assert (table(db, "gold"), ids(db, "of_low")) == ([(0, 2), (1, 1)], [4])
    db.execute("TRUNCATE even")
    run(db, "p")
    assert table(db, "gold") == [(1, 1)]
    refresh(db)
    assert (table(db, "gold"), ids(db, "even")) == ([(0, 2), (1, 1)], [4, 12])
    assert set(health(db).values()) == {"ok"}


def test_a_bucket_as_an_ordinary_role(db, bucket):
    bucket.put("in/a.csv", csv_of(1, 2))
    db.execute("CREATE ROLE etl LOGIN; GRANT CREATE ON SCHEMA public TO etl")
    source = f"{bucket.url}/in"
    with db.another("etl") as etl:
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            deploy(etl, MEDALLION, source)
        db.execute("GRANT USAGE ON FOREIGN SERVER cloud TO etl")
        with pytest.raises(psycopg.errors.UndefinedColumn):
            deploy(etl, BRONZE + SILVER.replace("*", "nope"), source, dry_run=True)
        deploy(etl, MEDALLION, source, schedule="continuous")
        expect(etl, lambda: table(etl, "gold"), [(0, 1), (1, 1)])
        bucket.put("in/b.csv", "id,note\n3,new\n")
        run(etl, "p")
        assert table(etl, "silver", "id, note") == [(1, None), (2, None), (3, "new")]
        refresh(etl)
        assert table(etl, "gold") == [(0, 1), (1, 2)]

"""Streaming tables, flows and expectations; declaring again; refreshing; rights."""

import psycopg
import pytest
from harness.pipelines import (
    BRONZE,
    GOLD,
    MEDALLION,
    SILVER,
    deploy,
    health,
    land_json,
    refresh,
    table,
)
from harness.streams import csv_of, expect, ids, land, run

EVERY_STATEMENT = """
CREATE OR REFRESH STREAMING TABLE raw_sales
AS SELECT *, _metadata.file_path AS source_file FROM STREAM read_files('${landing}/sales', format => 'json');

CREATE FLOW sales_eu AS INSERT INTO raw_sales BY NAME
SELECT * FROM STREAM read_files('${landing}/sales_eu', format => 'csv');

CREATE OR REFRESH STREAMING TABLE sales (
  CONSTRAINT has_key  EXPECT (sale_id IS NOT NULL) ON VIOLATION DROP ROW,
  CONSTRAINT sane     EXPECT (total < 1e9)         ON VIOLATION FAIL UPDATE,
  CONSTRAINT has_shop EXPECT (shop IS NOT NULL)    -- kept and counted
) AS SELECT sale_id, shop, CAST(total AS DECIMAL(12,2)) AS total FROM STREAM raw_sales;

CREATE OR REFRESH MATERIALIZED VIEW by_shop AS SELECT shop, sum(total), count(*) FROM sales GROUP BY shop;

CREATE OR REFRESH STREAMING TABLE people;
CREATE FLOW people_cdc AS AUTO CDC INTO people FROM STREAM(people_changes)
KEYS (id) IGNORE NULL UPDATES APPLY AS DELETE WHEN op = 'd' SEQUENCE BY lsn
COLUMNS * EXCEPT (op) STORED AS SCD TYPE 2 TRACK HISTORY ON * EXCEPT (last_seen);
"""  # noqa: E501


def counts(db):
    rows = db.rows("SELECT name, rows_passed, rows_failed FROM autoloader.expectations")
    return {name: (passed, failed) for name, passed, failed in rows}


@pytest.mark.parametrize("order", [1, -1])
def test_every_kind_of_statement_in_any_order(writer_db, landing, order):
    db = writer_db
    land_json(
        landing / "sales/a.json",
        {"sale_id": 1, "shop": "a", "total": 1.5},
        {"sale_id": None, "shop": "a", "total": 2},
        {"sale_id": 2, "shop": None, "total": 4},
    )
    land(landing / "sales_eu/a.csv", "total,shop,sale_id\n8,a,3\n")
    land(landing / "people/a.csv", "id,op,lsn,city,last_seen\n1,c,1,Oslo,1\n1,u,2,,2\n")
    db.copy_into("people_changes", landing / "people")
    deploy(db, ";".join(EVERY_STATEMENT.split(";")[::order]), landing)
    run(db, "p")

    assert table(db, "raw_sales", "DISTINCT source_file") == [
        (str(landing / "sales/a.json"),),
        (None,),
    ]
    assert table(db, "by_shop") == [("a", 9.5, 2), (None, 4, 1)]
    assert table(db, "people") == [(1, 2, "Oslo", 2, 1, None)]
    assert counts(db) == {"has_key": (3, 1), "sane": (4, 0), "has_shop": (3, 1)}
    assert db.rows("SELECT target, path, fields->'total', reason FROM autoloader.bad_records") == [
        ("sales", str(landing / "sales/a.json"), 2, 'violates expectation "has_key"')
    ]
    assert set(health(db).values()) == {"ok"}


@pytest.mark.parametrize("schedule", ["continuous", "200 milliseconds"])
def test_runs_in_the_background_from_no_file_at_all(db, landing, schedule):
    deploy(db, MEDALLION, landing, schedule)
    for number in range(3):
        land(landing / f"{number}.csv", csv_of(2 * number, 2 * number + 1))
        expect(db, lambda: table(db, "gold"), [(0, number + 1), (1, number + 1)])
    assert set(health(db).values()) == {"ok"}


def test_a_table_added_later_backfills_and_columns_evolve(db, landing):
    land(landing / "a.csv", "id,n\n1,1\n")
    bronze = BRONZE.replace("')", "', schemaEvolutionMode => 'addNewColumnsWithTypeWidening')")
    deploy(db, bronze, landing)
    run(db, "p")
    assert deploy(db, bronze + SILVER, landing) == {"bronze": "unchanged", "silver": "create"}
    run(db, "p")
    land(landing / "b.csv", "id,n,note\n2,2.5,new\n")
    run(db, "p")
    assert table(db, "silver", "id, n, note") == [(1, 1, None), (2, 2.5, "new")]


def test_loads_that_commit_out_of_order_are_each_read_once(db, landing):
    for number in (1, 2, 3):
        land(landing / f"{number}.csv", csv_of(number))
    db.copy_into("bronze", landing / "1.csv")
    deploy(db, SILVER + GOLD, landing)
    run(db, "p")
    with db.another() as slow:
        slow.execute("BEGIN")
        slow.copy_into("bronze", landing / "2.csv")
        db.copy_into("bronze", landing / "3.csv")
        run(db, "p")
        assert ids(db, "silver") == [1, 3]
        slow.execute("COMMIT")
    run(db, "p")
    assert ids(db, "silver") == [1, 2, 3]
    assert table(db, "gold") == [(0, 1), (1, 2)]


def test_a_backfill_waits_for_a_load_that_did_not_know_of_it(db, landing):
    for number in (1, 2):
        land(landing / f"{number}.csv", csv_of(number))
    db.copy_into("bronze", landing / "1.csv")
    db.execute("CREATE INDEX ON bronze (_load_id)")
    with db.another() as slow:
        slow.execute("BEGIN")
        slow.copy_into("bronze", landing / "2.csv")
        deploy(db, SILVER, landing, "continuous")
        waiting = "SELECT count(*) FROM pg_locks WHERE locktype = 'virtualxid' AND NOT granted"
        expect(db, lambda: db.value(waiting), 1)
        slow.execute("COMMIT")
    expect(db, lambda: ids(db, "silver"), [1, 2])


def test_flows_fan_in_and_a_broken_one_stalls_no_other(db, landing):
    db.execute("CREATE TABLE old AS SELECT 'x' AS note, 100::bigint AS id")
    land(landing / "a.csv", csv_of(1, 2))
    deploy(
        db,
        BRONZE
        + """
        CREATE STREAMING TABLE both_ways (
          CONSTRAINT small EXPECT (id < 500) ON VIOLATION FAIL UPDATE);
        CREATE FLOW big AS INSERT INTO both_ways BY NAME SELECT id * 100 AS id FROM STREAM bronze;
        CREATE FLOW small AS INSERT INTO both_ways BY NAME SELECT b.id FROM STREAM(bronze) b;
        CREATE FLOW seed AS INSERT INTO ONCE both_ways BY NAME SELECT * FROM old;
        CREATE STREAMING TABLE copy AS SELECT id FROM STREAM LIVE.both_ways""",
        landing,
    )
    run(db, "p")
    land(landing / "b.csv", csv_of(7))
    with pytest.raises(psycopg.Error, match='violates expectation "small"'):
        run(db, "p")
    assert ids(db, "copy") == [1, 2, 7, 100, 100, 200]
    assert [flow for flow, text in health(db).items() if "small" in text] == ["big"]

    db.execute("DELETE FROM bronze WHERE id = 7")
    run(db, "p")
    assert set(health(db).values()) == {"ok"}


def test_files_can_be_read_once(db, landing):
    land(landing / "a.csv", csv_of(1))
    once = "CREATE FLOW f AS INSERT INTO ONCE t BY NAME SELECT * FROM read_files('${landing}')"
    deploy(db, f"CREATE STREAMING TABLE t; {once}", landing)
    run(db, "p")
    land(landing / "b.csv", csv_of(2))
    run(db, "p")
    assert ids(db) == [1]


def test_expectations_on_files(writer_db, landing):
    db = writer_db
    definition = """
        CREATE STREAMING TABLE t (
          id LONG NOT NULL COMMENT 'the key', tags MAP<STRING, INT>, n INT,
          CONSTRAINT positive EXPECT (10 / n > 0) ON VIOLATION DROP ROW,
          CONSTRAINT small EXPECT (id < ${limit}) ON VIOLATION FAIL UPDATE
        ) COMMENT 'checked' AS SELECT * FROM STREAM read_files('${landing}')"""
    land(landing / "a.csv", "id,n\n1,1\n2,\n3,0\n", mtime=1)
    land(landing / "b.csv", "id,n\n4,-1\n", mtime=2)
    land(landing / "c.csv", "id,n\n5,1\n50,1\n", mtime=3)
    deploy(db, definition, landing, limit=10)
    with pytest.raises(psycopg.Error, match=r'(?s)expectation "small".*c\.csv", line 3'):
        run(db, "p")
    assert ids(db) == [1]
    assert db.value("SELECT autoloader.retry_bad_records('t')") == 0
    assert table(db, "autoloader.bad_records", "raw, reason") == [
        (b"2,", 'violates expectation "positive"'),
        (b"3,0", "division by zero"),
        (b"4,-1", 'violates expectation "positive"'),
    ]

    assert deploy(db, definition, landing, limit=100) == {"t": "alter"}
    run(db, "p")
    assert ids(db) == [1, 5, 50]
    assert counts(db) == {"positive": (3, 2), "small": (2, 0)}
    comments = "SELECT obj_description('t'::regclass), col_description('t'::regclass, 1)"
    assert db.rows(comments) == [("checked", "the key")]


def test_a_scheduled_run_retries(db, landing):
    db.execute("CREATE TABLE allowed (id bigint)")
    db.execute(
        "CREATE FUNCTION is_allowed(bigint) RETURNS bool RETURN $1 IN (SELECT id FROM allowed)"
    )
    land(landing / "a.csv", csv_of(1))
    expectation = "(CONSTRAINT known EXPECT (is_allowed(id)) ON VIOLATION FAIL UPDATE) AS"
    deploy(db, BRONZE.replace("AS", expectation) + SILVER, landing, "continuous")
    expect(db, lambda: "known" in health(db)["bronze"], True)
    db.execute("INSERT INTO allowed VALUES (1)")
    expect(db, lambda: (ids(db, "silver"), health(db)["bronze"]), ([1], "ok"))


def test_a_row_that_the_query_refuses_is_a_bad_record(db, landing):
    land(landing / "a.csv", "id,n\n1,x\n2,y\n3,7\n")
    silver = "CREATE STREAMING TABLE t AS SELECT id, CAST(n AS LONG) AS n FROM STREAM bronze"
    deploy(db, BRONZE + silver, landing)
    run(db, "p")
    assert ids(db) == [3]
    assert db.column("SELECT fields->>'n' FROM autoloader.bad_records ORDER BY 1") == ["x", "y"]
    assert db.value("SELECT autoloader.retry_bad_records('t')") == 0
    assert "full refresh" in db.notices[-1]


def test_a_replaced_file_carries_through(db, landing):
    land(landing / "a.csv", csv_of(1, 2))
    land(landing / "b.csv", csv_of(3))
    deploy(
        db,
        MEDALLION.replace("')", "', allowOverwrites => 'replace')")
        + """CREATE STREAMING TABLE third AS SELECT id FROM STREAM silver;
        CREATE STREAMING TABLE latest;
        APPLY CHANGES INTO latest FROM STREAM bronze KEYS (id) SEQUENCE BY id""",
        landing,
    )
    run(db, "p")
    land(landing / "a.csv", csv_of(40))
    run(db, "p")
    assert ids(db, "third") == [3, 40]
    assert table(db, "gold") == [(0, 1), (1, 1)]
    assert [flow for flow, text in health(db).items() if "full refresh" in text] == ["latest"]

    refresh(db)
    assert ids(db, "latest") == ids(db, "third") == [3, 40]
    assert set(health(db).values()) == {"ok"}


def test_a_full_refresh_refuses_when_files_are_gone(db, landing):
    land(landing / "a.csv", csv_of(1))
    land(landing / "b.csv", csv_of(2))
    deploy(db, MEDALLION, landing)
    deploy(db, "CREATE STREAMING TABLE t AS SELECT id FROM STREAM silver", landing, name="other")
    run(db, "p")
    run(db, "other")
    (landing / "a.csv").unlink()
    with pytest.raises(psycopg.Error, match=r"would lose the rows of .*a\.csv"):
        refresh(db)
    assert ids(db, "silver") == [1, 2]
    refresh(db, force=True)
    run(db, "other")
    assert ids(db, "silver") == ids(db) == [2]
    assert table(db, "gold") == [(0, 1)]


def test_declaring_again(db, landing):
    land(landing / "a.csv", csv_of(1))
    deploy(db, MEDALLION, landing)
    run(db, "p")
    revision = db.value("SELECT revision FROM autoloader.pipeline")
    respelled = GOLD.lower() + "/* note */" + SILVER.replace(" ", "\n ") + BRONZE
    assert set(deploy(db, respelled, landing).values()) == {"unchanged"}
    assert db.value("SELECT revision FROM autoloader.pipeline") == revision

    doubled = SILVER.replace("*", "id, id * 2 AS twice")
    summed = "CREATE MATERIALIZED VIEW gold AS SELECT sum(twice) FROM silver"
    assert deploy(db, BRONZE + doubled + summed, landing) == {
        "bronze": "unchanged",
        "silver": "alter",
        "gold": "alter",
    }
    assert "full refresh" in db.notices[-1]
    land(landing / "b.csv", csv_of(2))
    run(db, "p")
    assert table(db, "gold") == [(4,)]
    refresh(db)
    assert table(db, "gold") == [(6,)]

    assert deploy(db, BRONZE + doubled, landing)["gold"] == "drop"
    assert table(db, "gold") == [(6,)]
    assert db.value("SELECT count(*) FROM pg_trigger WHERE tgname LIKE 'autoloader%'") == 0


@pytest.mark.parametrize(
    ("old", "new", "flow"),
    [("${landing}", "${landing}/*.csv", "bronze"), ("silver AS", "silver (id INT) AS", "silver")],
)
def test_a_change_that_needs_a_full_refresh_holds_the_flow(db, landing, old, new, flow):
    land(landing / "a.csv", csv_of(1))
    deploy(db, MEDALLION, landing)
    run(db, "p")
    assert deploy(db, MEDALLION.replace(old, new), landing)[flow] == "needs a full refresh"
    assert "needs a full refresh" in health(db)[flow]
    land(landing / "b.csv", csv_of(2))
    with pytest.raises(psycopg.Error, match="needs a full refresh"):
        run(db, "p")
    assert ids(db, "silver") == [1]
    refresh(db)
    assert table(db, "gold") == [(0, 1), (1, 1)]
    assert db.types("silver")["id"] == ("integer" if flow == "silver" else "bigint")


def test_a_dry_run_checks_and_leaves_nothing(db, landing):
    land(landing / "a.csv", csv_of(1))
    plan = deploy(db, GOLD + SILVER + BRONZE, landing, dry_run=True)
    assert list(plan.items()) == [("bronze", "create"), ("silver", "create"), ("gold", "create")]
    with pytest.raises(psycopg.errors.UndefinedColumn, match="statement 3"):
        deploy(db, MEDALLION.replace("id %", "nope %"), landing, dry_run=True)
    assert health(db) == {}
    assert table(db, "bronze") is None


def test_dropping_and_declaring_again_repeats_no_row(db, landing):
    land(landing / "a.csv", csv_of(1))
    deploy(db, MEDALLION, landing)
    run(db, "p")
    db.execute("SELECT autoloader.drop('p')")
    land(landing / "b.csv", csv_of(2))
    deploy(db, MEDALLION, landing)
    run(db, "p")
    assert table(db, "gold") == [(0, 1), (1, 1)]

    db.execute("DROP TABLE bronze")
    assert set(health(db)) == {"silver", "gold"}
    assert deploy(db, MEDALLION, landing)["bronze"] == "create"
    run(db, "p")
    assert ids(db, "silver") == [1, 2]

    db.execute("DROP TABLE bronze, silver, gold")
    assert db.column("SELECT relname FROM pg_class WHERE relnamespace = 2200") == []
    for kept in "pipeline flow flow_input flow_inbox flow_progress load".split():
        assert db.value(f"SELECT count(*) FROM autoloader.{kept}") == 0, kept


def test_a_pipeline_has_its_owners_rights(db, landing):
    db.execute(
        "CREATE ROLE etl LOGIN; CREATE ROLE other LOGIN; GRANT CREATE ON SCHEMA public TO etl;"
        "CREATE TABLE secret AS SELECT 1::bigint AS _load_id, 1 AS id"
    )
    land(landing / "a.csv", csv_of(1))
    who = (
        "CREATE STREAMING TABLE t (CONSTRAINT me EXPECT (current_user = 'etl')) "
        "AS SELECT current_user::text AS who FROM STREAM bronze;"
    )
    with db.another("etl") as etl, db.another("other") as other:
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            deploy(etl, BRONZE, landing)
        db.execute("GRANT pg_read_server_files TO etl")
        deploy(etl, BRONZE, landing)
        deploy(db, BRONZE + who, landing)
        run(db, "p")
        assert table(etl, "t", "who") == [("etl",)]
        assert counts(etl) == {"me": (1, 0)}
        assert counts(other) == {}
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            deploy(other, SILVER, landing)
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            deploy(etl, SILVER.replace("bronze", "secret"), landing, name="q")
        deploy(etl, "CREATE MATERIALIZED VIEW v AS SELECT * FROM secret", landing, name="q")
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            run(db, "q")
        assert table(db, "v") == []


@pytest.mark.parametrize("columns", ["*", "*, _metadata, current_timestamp() AS at"])
def test_sources_that_disagree_on_a_type_lose_nothing(db, landing, columns):
    land(landing / "whole/a.csv", "id,total\n1,1\n")
    land(landing / "fraction/a.csv", "id,total\n2,2.5\n")
    flows = [
        f"CREATE FLOW {name} AS INSERT INTO t BY NAME "
        f"SELECT {columns} FROM STREAM read_files('${{landing}}/{name}');"
        for name in ("missing", "whole", "fraction")
    ]
    deploy(db, "CREATE STREAMING TABLE t;" + "".join(flows), landing)
    with pytest.raises(psycopg.errors.UndefinedFile, match="missing"):
        run(db, "p")
    assert table(db, "t", "id, total") == [(1, 1), (2, 2.5)]
    assert columns == "*" or table(db, "t", "DISTINCT _metadata->>'file_name'") == [("a.csv",)]

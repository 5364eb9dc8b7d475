"""The manual's pipelines give the rows that it promises, and go on after a dump and restore."""

import re

from harness.pipelines import health, land_json, table
from harness.server import CHECKOUT
from harness.streams import expect, land, run


def run_the_page(db, landing):
    land(
        landing / "shop/a.csv",
        "id,region,amount,status\n1,north,2.5,paid\n,north,1,\n2,,4,\n",
    )
    land_json(
        landing / "debezium/a.json",
        change("d", 30, before={"id": 1}),
        change("c", 10, after={"id": 1, "email": "a@example.org"}),
        change("c", 20, after={"id": 2, "email": "b@example.org"}),
    )
    page = (CHECKOUT / "docs/pipelines.md").read_text()
    sql = "".join(re.findall(r"^```sql\n(.*?)^```", page, re.M | re.S))
    (landing / "page.sql").write_text(sql.replace("/landing", str(landing)))
    db.server.run("psql", "-Xq", "-vON_ERROR_STOP=1", "-d", db.dbname, "-f", landing / "page.sql")


def change(op, lsn, before=None, after=None):
    return {"before": before, "after": after, "source": {"lsn": lsn}, "op": op}


def test_the_examples(db, landing):
    run_the_page(db, landing)
    assert table(db, "by_region") == [("north", 2.5, 1), (None, 4, 1)]
    assert table(db, "autoloader.expectations", "target, name, rows_failed") == [
        ("orders", "has_id", 1),
        ("orders", "has_region", 1),
        ("orders", "sane", 0),
    ]
    assert table(db, "customers") == [(1, "a@example.org", 10, 30), (2, "b@example.org", 20, None)]
    assert table(db, "paid", "id, file_name") == [(1, "a.csv")]


def test_dump_and_restore(db, landing):
    run_the_page(db, landing)
    db.execute("SELECT autoloader.pause('shop'), autoloader.pause('crm')")
    land(landing / "unread.csv", "id,region,amount\n3,north,10\n")
    db.copy_into("raw_orders", landing / "unread.csv")
    db.server.run("pg_dump", "-Fd", "-f", landing / "_dump", db.dbname)
    db.execute("CREATE DATABASE restored TEMPLATE template0")
    try:
        db.server.run("pg_restore", "-e", "-j", "4", "-d", "restored", landing / "_dump")
        with db.server.connect("restored") as copy:
            assert set(copy.column("SELECT state FROM autoloader.streams")) == {"paused"}
            land(landing / "shop/b.csv", "id,region,amount\n4,north,100\n")
            land_json(landing / "debezium/b.json", change("u", 25, after={"id": 1, "email": "c"}))
            run(copy, "crm")
            assert table(copy, "customers", "email, __end_at") == [
                ("a@example.org", 25),
                ("b@example.org", None),
                ("c", 30),
            ]
            copy.execute("SELECT autoloader.resume('shop')")
            expect(copy, lambda: table(copy, "by_region"), [("north", 112.5, 3), (None, 4, 1)])
            copy.execute("DELETE FROM orders WHERE id < 4")
            expect(copy, lambda: table(copy, "by_region"), [("north", 100, 1)])
            assert set(health(copy, "shop").values()) == {"ok"}
    finally:
        db.execute("DROP DATABASE restored WITH (FORCE)")

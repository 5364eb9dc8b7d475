"""What the tests of pipelines share."""

import json

from harness.streams import land


def deploy(db, definition, landing, schedule="manual", name="p", dry_run=False, **variables):
    """Gives each flow's action, in the plan's order."""
    rows = db.rows(
        "SELECT flow, action FROM autoloader.create_pipeline(%s, %s, %s, %s, %s)",
        *(name, definition, {"landing": str(landing), **variables}, schedule, dry_run),
    )
    return dict(rows)


def refresh(db, name="p", force=False):
    db.execute("CALL autoloader.run(%s, full_refresh => true, force => %s)", name, force)


def land_json(path, *records):
    land(path, "".join(json.dumps(record) + "\n" for record in records))


def health(db, name="p"):
    return dict(db.rows("SELECT flow, health FROM autoloader.streams WHERE name = %s", name))


def table(db, name, columns="*"):
    """Its rows in order; None while it does not exist."""
    if db.value("SELECT to_regclass(%s)", name) is None:
        return None
    return db.rows(f"SELECT * FROM (SELECT {columns} FROM {name}) AS t ORDER BY t")


BRONZE = "CREATE STREAMING TABLE bronze AS SELECT * FROM STREAM read_files('${landing}');"
SILVER = "CREATE STREAMING TABLE silver AS SELECT * FROM STREAM bronze;"
GOLD = "CREATE MATERIALIZED VIEW gold AS SELECT id % 2 AS odd, count(*) FROM silver GROUP BY 1;"
MEDALLION = BRONZE + SILVER + GOLD

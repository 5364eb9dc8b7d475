"""The SQL objects of the extension, and their version."""

import re

import psycopg
import pytest
from harness.server import CHECKOUT

MEMBERS = """SELECT classid, objid, (pg_identify_object(classid, objid, 0)).*
    FROM pg_depend WHERE deptype = 'e'
    AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'pg_autoloader')"""


def definition(db):
    """Every member as pg_dump would make it again, without what differs between databases."""
    dump = db.server.run("pg_dump", "--binary-upgrade", "--schema-only", db.dbname)
    dump = re.sub(r"(?m)^(--|\\).*\n", "", dump)
    dump = re.sub(r"(?ms)^(SELECT pg_catalog.binary_upgrade|UPDATE pg_catalog).*?;$", "", dump)
    dumped = db.rows(
        "SELECT unnest(extconfig)::regclass::text, unnest(extcondition) "
        "FROM pg_extension WHERE extname = 'pg_autoloader' ORDER BY 1"
    )
    return [line for line in dump.splitlines() if line] + dumped


def reinstall(db, version):
    db.execute("DROP EXTENSION pg_autoloader; DROP SCHEMA autoloader")
    db.execute(f"CREATE EXTENSION pg_autoloader VERSION '{version}'")


def test_every_version_updates_to_what_a_fresh_install_has(db):
    fresh = definition(db)
    versions = db.column(
        "SELECT version FROM pg_available_extension_versions WHERE name = 'pg_autoloader'"
    )
    scripts = (CHECKOUT / "src/install/upgrade").glob("*.sql")
    assert {script.stem.split("--")[1] for script in scripts} < set(versions)
    for version in versions:
        reinstall(db, version)
        db.execute("ALTER EXTENSION pg_autoloader UPDATE")
        assert definition(db) == fresh, version


@pytest.mark.parametrize(
    "slip",
    [
        "ALTER FUNCTION autoloader.copy_into STABLE",
        "ALTER VIEW autoloader.loads RESET (security_barrier)",
        "ALTER TABLE autoloader.flow ADD extra int",
        "GRANT DELETE ON autoloader.flow TO PUBLIC",
        "COMMENT ON VIEW autoloader.streams IS NULL",
    ],
)
def test_the_comparison_sees_a_difference(db, slip):
    fresh = definition(db)
    db.execute(slip)
    assert definition(db) != fresh


def test_default_privileges_do_not_open_the_catalog(db):
    rights = """SELECT relname, relkind, privilege_type FROM pg_class, aclexplode(relacl)
        WHERE relnamespace = 'autoloader'::regnamespace AND grantee <> relowner ORDER BY 1"""
    usual = db.rows(rights)
    db.execute("""DROP EXTENSION pg_autoloader;
        ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC, pg_monitor;
        ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO pg_monitor;
        CREATE EXTENSION pg_autoloader""")
    assert db.rows(rights) == usual
    assert {row[1:] for row in usual} == {("v", "SELECT")}


def test_a_schema_that_an_ordinary_role_made_is_refused(db):
    db.execute("""DROP EXTENSION pg_autoloader; DROP SCHEMA autoloader;
        CREATE SCHEMA autoloader AUTHORIZATION pg_monitor""")
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="no superuser owns it"):
        db.execute("CREATE EXTENSION pg_autoloader")


def test_functions_and_views_have_comments(db):
    comments = dict(
        db.rows(
            f"SELECT identity, obj_description(objid, classid::regclass::text) FROM ({MEMBERS}) m "
            "WHERE type IN ('function', 'procedure', 'aggregate', 'view')"
        )
    )
    assert "autoloader.streams" in comments
    assert [name for name, comment in comments.items() if not comment] == []


@pytest.mark.parametrize(
    "call",
    [
        "SELECT autoloader.copy_into('t', %s)",
        "SELECT autoloader.create_stream('t', %s, schedule => 'manual')",
        "SELECT autoloader.skip_files('t', %s)",
        "SELECT autoloader.pause(%s)",
        "SELECT * FROM autoloader.read_files(%s) AS t(id int)",
        "SELECT autoloader.read_files_as(NULL::t, %s)",
        "SELECT autoloader.list_files(%s)",
        "SELECT autoloader.infer_schema(%s)",
        "SELECT autoloader.preview(%s)",
    ],
)
def test_another_sql_version_is_noticed(db, landing, call):
    (landing / "a.csv").write_text("id\n1\n")
    db.copy_into("t", landing)
    db.execute("UPDATE pg_extension SET extversion = '0.0.1' WHERE extname = 'pg_autoloader'")
    with db.another() as session, pytest.raises(psycopg.Error, match="0.0.1(?s:.*)ALTER EXTENSION"):
        session.execute(call, landing)

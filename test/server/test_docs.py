"""The manual's SQL runs, its links lead somewhere, and its reference is complete."""

import gzip
import re

import fastavro
import pyarrow as pa
import pyarrow.parquet
import pytest
from harness.loopback import Answer
from harness.server import CHECKOUT
from harness.streams import land

PAGES = {page.name: page for page in [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]}

ORDERS = "id,customer,cents,status,region,amount\n1,7,250,paid,north,2.50\n"
FILES = {
    "shop/a.csv": ORDERS,
    "shop/orders/b.csv": ORDERS,
    "phone/a.json": '{"id": 2, "region": "south"}\n',
    "debezium/a.json": '{"after": {"id": 1}, "source": {"lsn": 1}, "op": "c"}\n',
    "events/a.json": '{"id": 1, "kind": "click", "amount": 2.5}\n',
    "web/a.json.gz": gzip.compress(b'{"Event Time": "2026-03-25T10:15:00Z", "page": "/"}\n'),
    "books/a.xml": '<shelf><book id="1"><title>Emma</title></book></shelf>',
    "crm/a.csv": "id,name\n1,Zoë\n".encode("windows-1252"),
    "prices/a.csv": "sku,price,changed_at\nA1,2.50,2026-03-25 10:15\n",
    "bank/a.csv": "Statement\nMarch\nday;amount\n2026-03-25;2,50\n",
}

# What a page takes for granted
SETUP = {
    "citus.md": "CREATE FUNCTION create_distributed_table(regclass, text) RETURNS void "
    "BEGIN ATOMIC END",
    "cloud.md": "CREATE ROLE etl",
    "locations.md": "CREATE ROLE etl; GRANT CREATE ON SCHEMA public TO etl",
    "reading.md": "CREATE SCHEMA raw; CREATE TABLE scratch (id bigint)",
    "transforms.md": "CREATE TABLE customers (id bigint, country text)",
}


def sql_of(name):
    return "".join(re.findall(r"^```sql\n(.*?)^```", PAGES[name].read_text(), re.M | re.S))


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


@pytest.fixture
def examples(landing):
    """Stands for the root folder."""
    for name, content in FILES.items():
        land(landing / "landing" / name, content)
    trips, orders = landing / "landing/trips", landing / "landing/orders"
    trips.mkdir()
    orders.mkdir()
    pyarrow.parquet.write_table(pa.table({"fare": [2.5]}), trips / "a.parquet")
    with (orders / "a.avro").open("wb") as file:
        schema = {"type": "record", "name": "r", "fields": [{"name": "id", "type": "long"}]}
        fastavro.writer(file, schema, [{"id": 1}])
    return landing


def redirect(sql, root, endpoint):
    """Leads the examples' folders and cloud addresses to our own."""
    sql = re.sub(r"""(['"])(/landing|/archive)\b""", rf"\1{root}\2", sql)
    sql = re.sub(r"https://[^/]+", endpoint, sql)
    endpoints = f"endpoint '{endpoint}', queue_endpoint '{endpoint}', retries '0'"
    return re.sub(r"url '\w+://[^']*'", rf"\g<0>, {endpoints}", sql)


@pytest.mark.parametrize("name", list(filter(sql_of, PAGES)))
def test_the_examples_run(db, examples, serve, name):
    """In order, in a database that has only what SETUP gives."""
    cloud = serve(lambda request: Answer(403))
    sql = redirect(sql_of(name), examples, cloud.url)
    if "CREATE EXTENSION pg_autoloader" in sql:
        db.execute("DROP EXTENSION pg_autoloader")
    db.execute(SETUP.get(name, "SELECT"))
    script = examples / "page.sql"
    script.write_text(sql)
    db.server.run("psql", "-Xq", "-vON_ERROR_STOP=1", "-d", db.dbname, "-f", script)

    for stream in db.column("SELECT DISTINCT name FROM autoloader.streams WHERE path ~ '^/'"):
        db.execute("CALL autoloader.run(%s)", stream)
    assert db.rows("SELECT path, error FROM autoloader.files WHERE error IS NOT NULL") == []
    assert db.rows("SELECT path, reason FROM autoloader.bad_records") == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each that stays in the project."""
    for link in re.findall(r"\]\((?!https://)([^)]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("name", PAGES)
def test_links_resolve(name):
    for file, anchor in links(PAGES[name]):
        assert file.exists()
        assert not anchor or anchor in anchors(file), file


def test_every_page_is_linked_to():
    linked = {file for page in PAGES.values() for file, _ in links(page) if file != page}
    assert set(PAGES.values()) - linked == {PAGES["README.md"]}


def test_the_reference_gives_every_call_with_its_arguments(db):
    public, internal = PAGES["reference.md"].read_text().split("## Internal")
    documented = {
        name: re.sub(r"\s*\[|\]", "", arguments)
        for name, arguments in re.findall(r"^\| \[?`(\w+)\((.*?)\)`", public, re.M)
    }
    internal_names = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| `.*? \|", internal, re.M)))
    defined = {
        name: re.sub(r"\bIN | text\b|(?<=options) jsonb", "", arguments)
        for name, arguments in db.rows(
            "SELECT proname, pg_get_function_identity_arguments(oid) FROM pg_proc "
            "WHERE pronamespace = 'autoloader'::regnamespace"
        )
    }
    for name in internal_names:
        del defined[name]
    assert documented == defined


def test_the_reference_names_every_view_and_setting(db):
    db.execute("LOAD 'pg_autoloader'")
    defined = db.column(
        "SELECT viewname::text FROM pg_views WHERE schemaname = 'autoloader' "
        "UNION ALL SELECT name FROM pg_settings WHERE name ^@ 'autoloader.'"
    )
    documented = re.findall(r"^\| \[`([\w.]+)`\]", PAGES["reference.md"].read_text(), re.M)
    assert sorted(documented) == sorted(defined)


def test_every_call_and_view_has_a_comment(db):
    assert not db.column(
        "SELECT pg_describe_object(classid, objid, 0) FROM pg_depend, "
        "pg_identify_object(classid, objid, 0) WHERE deptype = 'e' AND schema = 'autoloader' "
        "AND type IN ('function', 'procedure', 'view') "
        "AND obj_description(objid, classid::regclass::name) IS NULL"
    )

"""Damaged input to the parsers that run only in a server.  See docs/development.md."""

import json
import re
import shutil

import pytest
from harness.clouds import create_server, listed, total
from harness.fuzzing import Fuzzer, is_accepted
from harness.pipelines import BRONZE, MEDALLION, SILVER, deploy
from harness.server import wait_until
from harness.streams import create_stream, csv_of, land, run
from test_pipelines import EVERY_STATEMENT

DEFINITIONS = [
    EVERY_STATEMENT,
    MEDALLION,
    BRONZE + SILVER.replace("AS", "(id LONG NOT NULL, m MAP<STRING, INT> COMMENT 'x') AS"),
    f"""{BRONZE} CREATE STREAMING TABLE t; APPLY CHANGES INTO LIVE.t
    FROM (SELECT id, id + ${{n}} AS `a b` FROM STREAM(bronze) b) KEYS (id)
    APPLY AS TRUNCATE WHEN id = 0 SEQUENCE BY STRUCT(id, id) STORED AS SCD TYPE 1""",
    """CREATE STREAMING TABLE t PARTITIONED BY (id) TBLPROPERTIES ('a' = 'b') /* note */
    AS SELECT _metadata, id::DOUBLE, current_timestamp() AS at FROM STREAM
    read_files('${landing}', header => true, schemaHints => "id INT") AS f WHERE f.id > 0;
    CREATE FLOW f AS INSERT INTO ONCE t BY NAME SELECT CAST('1' AS DOUBLE) AS id""",
]

STATEMENTS = [
    "COPY INTO t (id) FROM (SELECT id::LONG FROM '{}') FILEFORMAT = CSV VALIDATE ALL",
    """COPY INTO `t` FROM '{}' FILEFORMAT = CSV VALIDATE 5 ROWS FILES = ('a.csv')
    FORMAT_OPTIONS ('sep' = '\\t', "header" = "true") COPY_OPTIONS ('force' = 'true');""",
]

OPTIONS = {
    "schema": "id BIGINT NOT NULL, m MAP<STRING, ARRAY<INT>>, `a b` timestamp(3) with time zone",
    "schemaHints": 'id DECIMAL(10,2), s STRUCT<a: INT>, "Q" text[]',
    "cloudFiles.schemaInference.sampleSize.numBytes": "10 gb",
    "schemaEvolutionMode": "addNewColumns",
    "columns": "id, b c",
    "pathGlobFilter": "{a,b}*.[a-z]s?",
    "modifiedAfter": "2020-01-01T10:00:00 +02:00",
    "timestampFormat": "dd/MM/yyyy['T'HH:mm:ss.SSSXXX]",
    "timeZone": "UTC+05:30",
    "decimalSeparator": ",",
    "encoding": "ISO-8859-1",
    "sep": "\\t|",
    "quote": "'",
    "skipRows": "1",
    "settleTime": "1 day 5 seconds",
}

URLS = [
    "s3://bucket/a/./b/*.csv?x=1",
    "abfss://container@account.dfs.core.windows.net/a/{b,c}",
    "azure://account.blob.core.windows.net/container/a",
    "gs://bucket/a%20b/../c",
]

VALUES = {
    "jsonb": '{"b": [1, -2.50e3, {"a": null}], "a": "x\\u00e9\\n", "": true, "b": []}',
    "numeric[]": '{{1.5, NULL}, {"2e3", -0.001}}',
    "text[]": '["a", 1, null, "b\\"c"]',
}


@pytest.fixture
def user(db, landing):
    """A role that can read nothing but the landing folder, whatever a path turns into."""
    land(landing / "a.csv", csv_of(1))
    create_server(db, "landing", url=landing)
    db.execute(
        "CREATE ROLE u LOGIN; GRANT USAGE ON FOREIGN SERVER landing TO u;"
        "GRANT CREATE ON SCHEMA public TO u; ALTER ROLE u SET log_min_messages = fatal"
    )
    with db.another("u") as session:
        session.execute("SET client_min_messages = error")
        yield session


def test_pipeline_language(user, landing):
    def declare(text):
        deploy(user, text, landing, dry_run=True, n=1)

    def execute(text):
        with user.connection.transaction(force_rollback=True):
            user.execute("SELECT autoloader.execute(%s)", text)

    land(landing / "people.csv", "id,op,lsn,last_seen\n1,c,1,1\n")
    user.copy_into("people_changes", landing / "people.csv")
    (landing / "people.csv").unlink()
    samples = dict.fromkeys(DEFINITIONS, declare)
    samples |= {statement.format(landing): execute for statement in STATEMENTS}
    for text, call in samples.items():
        call(text)
    fuzzer = Fuzzer(samples)
    accepted = 0
    for _ in fuzzer.rounds(2500):
        text, call = fuzzer.random.choice(list(samples.items()))
        accepted += is_accepted(call, fuzzer.damage(text))
    assert accepted > 10


def test_options(user, landing):
    def use(options):
        with user.connection.transaction(force_rollback=True):
            for call in ("create_stream", "copy_into"):
                user.execute(f"SELECT autoloader.{call}('t', %s, NULL, %s)", landing, options)

    fuzzer = Fuzzer(OPTIONS.values())
    accepted = 0
    for done in fuzzer.rounds(500):
        name, value = fuzzer.random.choice(list(OPTIONS.items()))
        options = {name: fuzzer.damage(value)} if done % 10 else {fuzzer.damage(name): value}
        accepted += is_accepted(use, options)
    assert accepted > 10


def test_paths(user, landing):
    samples = [*URLS, f"{landing}/b/../*.csv", f"file://localhost{landing}/a.csv"]
    fuzzer = Fuzzer(samples)

    def list_inside(path):
        assert set(listed(user, path)) <= {f"{landing}/a.csv"}, path

    paths = (fuzzer.damage(fuzzer.random.choice(samples)) for _ in fuzzer.rounds(2000))
    assert sum(is_accepted(list_inside, path) for path in paths) > 10


def test_nested_values_and_folder_names(user, landing):
    """Text that is read as jsonb must give what the server's own parser makes of it."""
    fuzzer = Fuzzer(VALUES.values())
    compared = 0
    for _ in fuzzer.rounds(30):
        type, sample = fuzzer.random.choice(list(VALUES.items()))
        values = [fuzzer.damage(sample).replace('"', '""') for _ in range(100)]
        name = fuzzer.damage("a%20b%2F1").replace("/", "")[:50]
        land(landing / f"in/k={name}/a.csv", "v,raw\n" + "".join(f'"{v}","{v}"\n' for v in values))
        same = "v = autoloader.try_cast(raw, v)" if type == "jsonb" else "true"
        rows = user.rows(
            f"SELECT raw, {same}, k, _rescued_data FROM autoloader.read_files(%s, 'csv', %s) "
            f"AS t(v {type}, raw text, k text, _rescued_data jsonb) WHERE v IS NOT NULL",
            *(landing / "in", {"sep": ",", "header": True, "escape": ""}),
        )
        assert [row for row in rows if not row[1]] == []
        compared += len(rows)
        shutil.rmtree(landing / "in")
    assert compared > 10


def damage_answers(fuzzer, proxy):
    """One answer in three has its body or a header damaged."""

    def rule(request):
        answer = proxy.forward(request)
        if fuzzer.random.randrange(3) > 0:
            return answer
        name = fuzzer.random.choice(["etag", "content-range", "last-modified"])
        if answer.body and not request.range:
            answer.body = fuzzer.damage(answer.body.decode())
        elif name in answer.headers:
            answer.headers[name] = re.sub("[^ -~]", "", fuzzer.damage(answer.headers[name]))
        return answer

    proxy.rule = rule


def test_answers_of_buckets(db, bucket):
    bucket.put_many(dict.fromkeys(["a.csv", "k=1/b c%20é.csv"], "n\n1\n"))
    fuzzer = Fuzzer(["<Key>a</Key><IsTruncated>true</IsTruncated><NextMarker>m</NextMarker>"])
    damage_answers(fuzzer, bucket.proxy)
    db.execute("SET statement_timeout = '1s'")
    paths = [bucket.url, f"{bucket.url}/*/*.csv", f"{bucket.url}/a.csv", f"{bucket.url}/gone"]
    accepted = 0
    for _ in fuzzer.rounds(60):
        accepted += is_accepted(total, db, fuzzer.random.choice(paths))
        bucket.proxy.requests.clear()
    assert accepted > 0


@pytest.mark.parametrize("queue", ["sqs", "azure_queue"], indirect=True)
def test_messages_of_queues(db, queue):
    """None holds up the good one that follows it."""
    bucket = queue.bucket
    event = queue.event("in/a+b c.csv")
    samples = [event, json.dumps({"Type": "Notification", "Message": event}), f"[{event}]"]
    fuzzer = Fuzzer(samples)
    db.execute("CREATE TABLE t (n int)")
    create_stream(db, "t", f"{bucket.url}/in", "manual", **queue.options)
    for done in fuzzer.rounds(2):
        for _ in range(20):
            text = fuzzer.damage(fuzzer.random.choice(samples)).replace("\x01", "")
            queue.send(text[:10_000] or "empty")
        bucket.put(f"in/{done}.csv", "n\n1\n")
        queue.announce(f"in/{done}.csv")
        run(db, "t")
        assert db.value("SELECT count(*) FROM t") == done + 1
        # On a slow machine a message's lease may end before it is acknowledged.
        wait_until(lambda: queue.remaining() == 0 or run(db, "t"))

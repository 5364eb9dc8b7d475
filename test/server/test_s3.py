"""S3 against MinIO, and through it the HTTP layer that all clouds share."""

import io
import random
import subprocess
import threading
from datetime import UTC, datetime, timedelta

import pyarrow
import pyarrow.orc
import pyarrow.parquet
import pytest
from harness.clouds import (
    KEYS,
    S3Bucket,
    aws_client,
    clean,
    create_server,
    free_port,
    listed,
    total,
)
from harness.loopback import Answer, Proxy
from harness.server import wait_until
from psycopg import errors

NUMBERS = "n\n" + "".join(f"{n}\n" for n in range(300_000))


def page(keys=(), token=None, truncated=None):
    contents = "".join(
        f"<Contents><Key>{key}</Key><ETag>e</ETag><Size>1</Size>"
        "<LastModified>2026-01-01T00:00:00.5Z</LastModified></Contents>"
        for key in keys
    )
    more = "true" if token or truncated else "false"
    return Answer(
        body=f"<ListBucketResult>{contents}<IsTruncated>{more}</IsTruncated>"
        f"<NextContinuationToken>{token or ''}</NextContinuationToken></ListBucketResult>"
    )


def error_page(status, code, more=""):
    return Answer(status, f"<Error><Code>{code}</Code>{more}</Error>")


def test_s3a_is_s3(db, s3):
    s3.put_many({"in/a.csv": "n\n1\n", "in/folder/": ""})
    s3.attach(db)
    assert db.copy_into("t", f"s3a://{s3.name}/in").files_loaded == 1
    assert db.copy_into("t", f"s3://{s3.name}/in/")[:2] == (0, 1)


def test_virtual_hosts(db, s3):
    """libcurl itself takes names under "localhost" for the loopback address."""
    s3.put("a.csv", "n\n1\n")
    s3.attach(db, endpoint=f"http://s3.localhost:{s3.proxy.server_port}", url_style="virtual")
    assert total(db, s3.url) == 1
    assert s3.proxy.reads()[0].headers["Host"].startswith(f"{s3.name}.s3.localhost:")


def test_1001_objects_after_a_page_without_keys(db, s3):
    def start_empty(request):
        if request.is_listing and "continuation-token" not in request.query:
            pages.append(s3.proxy.forward(request))
            return page(token="go on")
        return pages.pop() if request.query.get("continuation-token") == "go on" else None

    pages = []
    s3.put_many({f"{n}.csv": f"n\n{n}\n" for n in range(1001)})
    s3.attach(db)
    s3.proxy.rule = start_empty
    db.execute("CREATE TABLE t (n int)")
    assert db.copy_into("t", s3.url).files_loaded == 1001
    assert db.value("SELECT count(DISTINCT n) FROM t") == 1001


def test_a_broken_listing_is_not_taken_for_a_whole_one(db, s3):
    s3.attach(db)
    for answer in [
        page(truncated=True),
        page(token="always the same"),
        Answer(body="<html>Please log in</html>"),
        Answer(body=page(["a.csv"]).body[:-30]),
        Answer(),
    ]:
        s3.proxy.rule = lambda request, answer=answer: answer
        with pytest.raises(errors.IoError, match="not one that S3 gives"):
            listed(db, s3.url)


def test_a_listing_cannot_lead_outside(db, s3):
    keys = ["in/b.csv", "secret.csv", "in/../secret.csv", "in/a.csv"]
    s3.attach(db, url=f"{s3.url}/in")
    s3.proxy.rule = lambda request: request.is_listing and page(keys)
    assert listed(db, f"{s3.url}/in") == [f"{s3.url}/in/a.csv", f"{s3.url}/in/b.csv"]


def test_the_innermost_server_gives_the_credentials(db, s3):
    s3.put("in/a.csv", "n\n1\n")
    s3.attach(db, KEYS | {"secret_access_key": "wrong"})
    create_server(db, "inner_one", KEYS, url=f"{s3.url}/in", endpoint=s3.endpoint)
    assert total(db, f"{s3.url}/in") == 1


def test_each_role_has_its_own_credentials(db, s3):
    s3.put("a.csv", "n\n1\n")
    s3.attach(db, None)
    options = ", ".join(f"{name} '{value}'" for name, value in KEYS.items())
    db.execute(f"CREATE USER MAPPING FOR postgres SERVER cloud OPTIONS ({options})")
    db.execute("CREATE ROLE etl; GRANT USAGE ON FOREIGN SERVER cloud TO etl")
    assert total(db, s3.url) == 1
    db.execute("SET ROLE etl")
    with pytest.raises(errors.InsufficientPrivilege, match="anonymous"):
        total(db, s3.url)
    s3.make_public()
    assert total(db, s3.url) == 1


def test_wrong_keys_and_buckets_are_named(db, s3):
    for mapping, url, cause in [
        (KEYS | {"access_key_id": "hunter2"}, s3.url, "access key ID is not known"),
        (KEYS | {"secret_access_key": "hunter2"}, s3.url, "secret access key is wrong"),
        (KEYS | {"session_token": "hunter2"}, s3.url, "session token is not valid"),
        (KEYS, "s3://no-such-bucket", "bucket does not exist"),
    ]:
        s3.attach(db, mapping, url=url)
        for path in [url, f"{url}/a.csv"]:
            with pytest.raises(errors.Error, match=cause):
                db.copy_into("t", path)
    assert "hunter2" not in db.server.log.read_text(errors="replace")


def test_an_error_page_is_not_repeated(db, s3):
    s3.attach(db)
    s3.proxy.rule = lambda request: error_page(400, "Odd", "<Message>hunter2</Message>")
    with pytest.raises(errors.Error, match="answered 400 Odd") as error:
        listed(db, s3.url)
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    "refusal",
    [
        Answer(301, headers={"x-amz-bucket-region": "eu-west-1"}),
        error_page(400, "AuthorizationHeaderMalformed", "<Region>eu-west-1</Region>"),
    ],
)
def test_the_region_is_learnt_or_named(db, s3, refusal):
    s3.put("a.csv", "n\n1\n")
    s3.proxy.rule = lambda request: (
        "/eu-west-1/" not in request.headers["Authorization"] and refusal
    )
    s3.attach(db)
    assert total(db, f"{s3.url}/a.csv") == 1
    s3.attach(db, region="us-west-2")
    with pytest.raises(errors.Error, match='in region "eu-west-1", not "us-west-2"'):
        total(db, f"{s3.url}/a.csv")


def test_a_policy_for_one_prefix_is_enough(db, s3):
    def refuse(request):
        if not (request.query.get("prefix", "").startswith("in/") or "/in/" in request.path):
            return error_page(403, "AccessDenied")

    s3.put("in/a.csv", "n\n1\n")
    s3.attach(db)
    s3.proxy.rule = refuse
    assert total(db, f"{s3.url}/in") == 1


def test_an_unreadable_object_is_not_taken_for_a_missing_one(db, s3):
    s3.put("a.csv", "n\n1\n")
    s3.attach(db)
    s3.proxy.rule = lambda request: not request.is_listing and error_page(403, "AccessDenied")
    for path in [s3.url, f"{s3.url}/a.csv"]:
        with pytest.raises(errors.InsufficientPrivilege):
            total(db, path)


def test_redirects_are_not_followed(db, s3, serve):
    elsewhere = serve(lambda request: Answer())
    s3.attach(db)
    s3.proxy.rule = lambda request: Answer(307, headers={"location": elsewhere.url})
    with pytest.raises(errors.Error, match="redirected"):
        listed(db, s3.url)
    assert elsewhere.requests == []


def test_tls_is_verified(db, s3, landing):
    subprocess.run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key -out ca && cat key ca > both",
        shell=True,
        cwd=landing,
        check=True,
        capture_output=True,
    )
    s3.put("a.csv", NUMBERS)
    with Proxy(s3.port, landing / "both") as secure:
        for options in [
            {"endpoint": secure.url},
            {"endpoint": f"localhost:{secure.server_port}", "ca_file": landing / "ca"},
        ]:
            s3.attach(db, **options)
            with pytest.raises(errors.Error, match="certificate"):
                listed(db, s3.url)
        assert secure.requests == []
        s3.attach(db, endpoint=secure.url, ca_file=landing / "ca")
        assert total(db, s3.url) == sum(range(300_000))


def test_retries_come_to_an_end(db, s3):
    s3.attach(db, retries=2)
    s3.proxy.rule = lambda request: error_page(503, "SlowDown")
    with pytest.raises(errors.IoError, match="503 SlowDown"):
        listed(db, s3.url)
    assert len(s3.proxy.requests) == 3
    s3.attach(db, retries=1, endpoint=f"http://127.0.0.1:{free_port()}")
    with pytest.raises(errors.IoError, match="connect"):
        listed(db, s3.url)


def test_a_stall_in_mid_object_is_retried(db, s3):
    def stall(request):
        answer = s3.proxy.forward(request)
        if request.range and request.range.start == 0:
            answer.cut_at, answer.stalls = 1000, True
        return answer

    s3.put("a.csv", NUMBERS)
    s3.attach(db, timeout=1)
    s3.proxy.rule = stall
    assert total(db, s3.url) == sum(range(300_000))
    assert 1000 in [read.range.start for read in s3.proxy.reads()]


def test_a_server_that_ignores_conditions_or_ranges_gives_no_wrong_rows(db, s3):
    s3.attach(db)
    for header, cause in [("Range", "did not send the range"), ("If-Match", "replaced")]:

        def ignore(request, header=header):
            if request.range and request.range.start > 0:
                del request.headers[header]
                if header == "If-Match":
                    s3.put("a.csv", NUMBERS.replace("1", "2"))

        s3.put("a.csv", NUMBERS)
        s3.proxy.rule = ignore
        with pytest.raises(errors.Error, match=cause):
            total(db, s3.url)


@pytest.mark.parametrize("call", ["pg_cancel_backend", "pg_terminate_backend"])
def test_a_request_can_be_interrupted(db, s3, call):
    def interrupt():
        wait_until(s3.proxy.reads)
        db.execute(f"SELECT {call}(%s)", reader.connection.info.backend_pid)

    s3.put("a.csv", NUMBERS)
    s3.attach(db, timeout=999)
    s3.proxy.rule = lambda request: request.range and s3.proxy.stopping.wait() and Answer(500)
    with db.another() as reader:
        interrupter = threading.Thread(target=interrupt)
        interrupter.start()
        with pytest.raises((errors.QueryCanceled, errors.AdminShutdown)):
            total(reader, s3.url)
        interrupter.join()


def test_a_limit_fetches_little(db, s3):
    s3.put("a.csv", NUMBERS + NUMBERS[2:] * 15)
    s3.attach(db)
    assert db.value("SELECT * FROM autoloader.read_files(%s) AS t(n int) LIMIT 1", s3.url) == 0
    assert sum(len(read.range) for read in s3.proxy.reads()) < 4 * len(NUMBERS)


@pytest.mark.parametrize("format", ["parquet", "orc"])
def test_only_the_needed_columns_are_fetched(db, s3, format):
    generator = random.Random(1)
    table = pyarrow.table(
        {name: [generator.getrandbits(40) for _ in range(100_000)] for name in "abcdnefghi"}
    )
    file = io.BytesIO()
    getattr(pyarrow, format).write_table(table, file)
    s3.put(f"a.{format}", file.getvalue())
    s3.attach(db)
    assert total(db, s3.url) == sum(table["n"].to_pylist())
    assert sum(len(read.range) for read in s3.proxy.reads()) < file.tell() / 4

    db.execute(f"CREATE TABLE t ({', '.join(f'{name} bigint' for name in table.column_names)})")
    s3.proxy.requests.clear()
    db.copy_into("t", s3.url)
    assert db.value("SELECT sum(i) FROM t") == sum(table["i"].to_pylist())
    assert sum(len(read.range) for read in s3.proxy.reads()) < file.tell() * 1.3


def test_a_move_goes_only_where_the_same_credentials_do(db, s3, minio):
    s3.put("in/a.csv", "n\n1\n")
    s3.attach(db)
    with S3Bucket(minio) as archive:
        create_server(db, "archive", url=archive.url, endpoint=s3.endpoint)
        with pytest.raises(errors.InvalidParameterValue, match="endpoint and credentials"):
            clean(db, s3.url, archive.url, cleanSource="MOVE")
        create_server(db, "archive", KEYS, url=archive.url, endpoint=s3.endpoint)
        clean(db, s3.url, archive.url, cleanSource="MOVE")
        assert (s3.keys(), archive.keys()) == ([], ["in/a.csv"])


def test_an_object_over_5_gb_is_moved_in_parts(db, s3):
    """Its size is only claimed, and its parts' copies only pretended."""

    def pretend(request):
        if "uploads" in request.query:
            return Answer(body="<Result><UploadId>a/b</UploadId></Result>")
        if "uploadId" in request.query:
            return Answer(body=f" <R><ETag>e{request.query.get('partNumber')}</ETag></R>")
        answer = s3.proxy.forward(request)
        if request.method == "HEAD":
            answer.headers["content-length"] = 6 << 30
        return answer

    s3.put("in/a.csv", "n\n1\n")
    s3.attach(db)
    s3.proxy.rule = pretend
    clean(db, f"{s3.url}/in", f"{s3.url}/done", cleanSource="MOVE")
    *parts, end = [r for r in s3.proxy.requests if r.query.get("uploadId") == "a/b"]
    assert [part.headers["x-amz-copy-source-range"] for part in parts] == [
        f"bytes=0-{(5 << 30) - 1}",
        f"bytes={5 << 30}-{(6 << 30) - 1}",
    ]
    assert end.body.endswith(b"2</PartNumber><ETag>e2</ETag></Part></CompleteMultipartUpload>")
    assert s3.keys() == []


def test_a_copy_that_fails_with_status_200_deletes_nothing(db, s3):
    s3.put("in/a.csv", "n\n1\n")
    s3.attach(db, retries=1)
    s3.proxy.rule = lambda request: request.method == "PUT" and error_page(200, "InternalError")
    clean(db, f"{s3.url}/in", f"{s3.url}/done", cleanSource="MOVE")
    assert [request.method for request in s3.proxy.requests].count("PUT") == 2
    assert s3.keys() == ["in/a.csv"]


@pytest.fixture
def temporary_keys(s3):
    """From MinIO's own STS, so that it checks them."""
    s3.put("a.csv", "n\n1\n")
    role = {"RoleArn": "arn:aws:iam::000000000000:role/dummy", "RoleSessionName": "test"}
    return aws_client("sts", s3.port).assume_role(**role)["Credentials"]


def expiring(keys, seconds=3600):
    expiration = datetime.now(UTC) + timedelta(seconds=seconds)
    return keys | {"Token": keys["SessionToken"], "Expiration": f"{expiration:%Y-%m-%dT%H:%M:%SZ}"}


def test_the_environment_serves_only_where_it_is_turned_on(machine, s3, serve, temporary_keys):
    db = machine(
        AWS_ACCESS_KEY_ID=temporary_keys["AccessKeyId"],
        AWS_SECRET_ACCESS_KEY=temporary_keys["SecretAccessKey"],
        AWS_SESSION_TOKEN=temporary_keys["SessionToken"],
    )
    s3.attach(db, None)
    with pytest.raises(errors.InsufficientPrivilege, match="anonymous"):
        total(db, s3.url)
    s3.attach_as_machine(db, serve(lambda request: Answer(404)))
    assert total(db, s3.url) == 1


def test_web_identity(machine, s3, serve, temporary_keys, landing):
    fields = "".join(f"<{k}>{v}</{k}>" for k, v in expiring(temporary_keys).items())
    sts = serve(lambda request: Answer(body=f"<R><Credentials>{fields}</Credentials></R>"))
    (landing / "token").write_text("dummy.jwt\n")
    db = machine(AWS_WEB_IDENTITY_TOKEN_FILE=str(landing / "token"), AWS_ROLE_ARN="arn:dummy")
    s3.attach_as_machine(db, sts)
    assert [total(db, s3.url), total(db, s3.url)] == [1, 1]
    (request,) = sts.requests
    assert request.form == {
        "Action": "AssumeRoleWithWebIdentity",
        "Version": "2011-06-15",
        "RoleArn": "arn:dummy",
        "RoleSessionName": "pg_autoloader",
        "WebIdentityToken": "dummy.jwt",
    }


def test_a_containers_role(machine, s3, serve, temporary_keys):
    agent = serve(lambda request: Answer(body=expiring(temporary_keys)))
    db = machine(
        AWS_CONTAINER_CREDENTIALS_RELATIVE_URI="/v2/keys", AWS_CONTAINER_AUTHORIZATION_TOKEN="pass"
    )
    s3.attach_as_machine(db, agent)
    assert total(db, s3.url) == 1
    assert [(r.path, r.headers["Authorization"]) for r in agent.requests] == [("/v2/keys", "pass")]


def test_an_instances_role_is_renewed(machine, s3, serve, temporary_keys):
    def metadata(request):
        if (request.method, request.path) == ("PUT", "/latest/api/token"):
            return Answer(body="session")
        if request.headers["X-aws-ec2-metadata-token"] != "session":
            return Answer(401)
        if request.path == "/latest/meta-data/iam/security-credentials/":
            return Answer(body="loader")
        assert request.path == "/latest/meta-data/iam/security-credentials/loader"
        return Answer(body=expiring(temporary_keys, lifetimes.pop(0)))

    lifetimes = [2, 3600, 3600]
    db = machine()
    s3.attach_as_machine(db, serve(metadata))
    wait_until(lambda: total(db, s3.url) == 1 and len(lifetimes) == 1)

    refusals = [error_page(400, "ExpiredToken")]
    s3.proxy.rule = lambda request: refusals and refusals.pop()
    assert total(db, s3.url) == 1 and not lifetimes

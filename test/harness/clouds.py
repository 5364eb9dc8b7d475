"""Emulators of the clouds on 127.0.0.1, and buckets in them.  All credentials are dummies."""

import base64
import contextlib
import hmac
import http.client
import itertools
import json
import os
import socket
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote, urlencode
from xml.etree import ElementTree

import boto3
from botocore.config import Config
from psycopg import sql

from harness.loopback import Answer, Proxy
from harness.server import wait_until

KEYS = {"access_key_id": "dummy-key-id", "secret_access_key": "dummy-secret-key"}
ACCOUNT = "dummyaccount"
ACCOUNT_KEY = base64.b64encode(b"dummy-account-key").decode()

_numbers = itertools.count()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def http_call(port, method, target, body=None, headers=None):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request(method, target, body, headers or {})
        response = connection.getresponse()
        return Answer(response.status, response.read(), response.headers)


def _is_up(port, path):
    try:
        return http_call(port, "GET", path).status < 500
    except ConnectionError:
        return False


@contextlib.contextmanager
def _running(command, ports, health="/", **environment):
    with tempfile.TemporaryDirectory(prefix="autoloader-emulator-") as folder:
        process = subprocess.Popen(
            command.split(),
            cwd=folder,
            env={**os.environ, "HOME": folder, "AWS_EC2_METADATA_DISABLED": "true", **environment},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        try:
            wait_until(lambda: all(_is_up(port, health) for port in ports), timeout=120)
            yield ports[0] if len(ports) == 1 else ports
        finally:
            process.kill()
            process.wait()


def run_minio():
    """Gives its port."""
    port = free_port()
    return _running(
        f"minio server --address 127.0.0.1:{port} data",
        [port],
        "/minio/health/cluster",
        MINIO_ROOT_USER=KEYS["access_key_id"],
        MINIO_ROOT_PASSWORD=KEYS["secret_access_key"],
        MINIO_DOMAIN="s3.localhost",
        MINIO_UPDATE="off",
        MINIO_BROWSER="off",
        MINIO_CALLHOME_ENABLE="off",
    )


def run_moto():
    """Gives its port."""
    port = free_port()
    return _running(f"moto_server -H 127.0.0.1 -p {port}", [port], "/moto-api/")


def run_azurite():
    """Gives the ports for blobs and for queues."""
    blob, queue = free_port(), free_port()
    return _running(
        "azurite --disableTelemetry --inMemoryPersistence --skipApiVersionCheck --silent "
        f"--blobHost 127.0.0.1 --blobPort {blob} --queueHost 127.0.0.1 --queuePort {queue} "
        f"--tableHost 127.0.0.1 --tablePort {free_port()}",
        [blob, queue],
        AZURITE_ACCOUNTS=f"{ACCOUNT}:{ACCOUNT_KEY}",
    )


def aws_client(service, port):
    return boto3.client(
        service,
        endpoint_url=f"http://127.0.0.1:{port}",
        region_name="us-east-1",
        aws_access_key_id=KEYS["access_key_id"],
        aws_secret_access_key=KEYS["secret_access_key"],
        config=Config(proxies={}, s3={"addressing_style": "path"}),
    )


def _options(options):
    given = [f"{name} {sql.quote(str(value))}" for name, value in options.items() if value]
    return f"OPTIONS ({', '.join(given)})" if given else ""


def create_server(db, name, mapping=None, **options):
    """Replaces any server of that name.  The mapping is for PUBLIC."""
    db.execute(f"DROP SERVER IF EXISTS {name} CASCADE")
    db.execute(f"CREATE SERVER {name} FOREIGN DATA WRAPPER autoloader {_options(options)}")
    if mapping:
        db.execute(f"CREATE USER MAPPING FOR PUBLIC SERVER {name} {_options(mapping)}")


def listed(db, path):
    return db.column("SELECT path FROM autoloader.list_files(%s) ORDER BY 1", path)


def total(db, path):
    """Reads the files, and sums their column "n"."""
    return db.value("SELECT sum(n) FROM autoloader.read_files(%s) AS t(n bigint)", path)


def clean(db, path, destination=None, **options):
    """Runs a stream into the table "t" that cleans up at once."""
    options["cleanSource.retentionDuration"] = "0 seconds"
    options |= {"cleanSource.moveDestination": destination} if destination else {}
    db.execute(
        "SELECT autoloader.create_stream('t', %s, options => %s, schedule => 'manual')",
        *(path, options),
    )
    db.execute("CALL autoloader.run('t')")


class Bucket:
    """A new bucket, which the database reaches through a proxy of its own."""

    def __init__(self, port):
        self.name = f"bucket-{next(_numbers)}"
        self.port = port
        self.proxy = Proxy(port)
        self.endpoint = self.proxy.url

    def attach(self, db, mapping=..., **options):
        """Makes the server "cloud"; by default with credentials that work."""
        options = {"url": self.url, "endpoint": self.endpoint, **options}
        create_server(db, "cloud", self.credentials if mapping is ... else mapping, **options)

    def attach_as_machine(self, db, mock, **options):
        """With the machine's credentials, and the mock in place of every source of them."""
        endpoints = {"token_endpoint": mock.url, "metadata_endpoint": mock.url}
        self.attach(db, None, machine_credentials="true", **endpoints, **options)

    def put_many(self, objects):
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(self.put, objects, objects.values()))

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.proxy.__exit__(*error)


class S3Bucket(Bucket):
    credentials = KEYS

    def __init__(self, port, scheme="s3"):
        super().__init__(port)
        self.url = f"{scheme}://{self.name}"
        self.client = aws_client("s3", port)
        self.client.create_bucket(Bucket=self.name)

    def put(self, key, content, encoding=None):
        extra = {"ContentEncoding": encoding} if encoding else {}
        self.client.put_object(Bucket=self.name, Key=key, Body=content, **extra)

    def get(self, key):
        return self.client.get_object(Bucket=self.name, Key=key)["Body"].read()

    def keys(self):
        return [o["Key"] for o in self.client.list_objects_v2(Bucket=self.name).get("Contents", [])]

    def make_public(self):
        resources = [f"arn:aws:s3:::{self.name}", f"arn:aws:s3:::{self.name}/*"]
        rule = {"Effect": "Allow", "Principal": "*", "Action": "s3:*", "Resource": resources}
        policy = json.dumps({"Version": "2012-10-17", "Statement": [rule]})
        self.client.put_bucket_policy(Bucket=self.name, Policy=policy)


def account_sas(permissions="rwdlacup"):
    fields = {"sp": permissions, "ss": "bq", "srt": "sco", "st": "", "se": "2099-01-01T00:00:00Z"}
    fields |= {"sip": "", "spr": "", "sv": "2019-12-12"}
    text = "\n".join([ACCOUNT, *fields.values(), ""])
    fields["sig"] = base64.b64encode(
        hmac.digest(base64.b64decode(ACCOUNT_KEY), text.encode(), "sha256")
    )
    return urlencode({name: value for name, value in fields.items() if value})


def azure_call(port, method, path, query="", body=None, headers=None):
    target = f"/{ACCOUNT}/{quote(path)}?{account_sas()}&{query}"
    answer = http_call(port, method, target, body, headers)
    assert answer.status < 300, answer.body
    return answer.body


class AzureContainer(Bucket):
    credentials = {"account_key": ACCOUNT_KEY}

    def __init__(self, port):
        super().__init__(port)
        self.url = f"abfss://{self.name}@{ACCOUNT}.dfs.core.windows.net"
        self.endpoint += f"/{ACCOUNT}"
        azure_call(port, "PUT", self.name, "restype=container")

    def put(self, key, content, encoding=None, headers=None):
        headers = {"x-ms-blob-type": "BlockBlob", **(headers or {})}
        headers |= {"x-ms-blob-content-encoding": encoding} if encoding else {}
        content = content.encode() if isinstance(content, str) else content
        azure_call(self.port, "PUT", f"{self.name}/{key}", body=content, headers=headers)

    def get(self, key):
        return azure_call(self.port, "GET", f"{self.name}/{key}")

    def keys(self):
        page = azure_call(self.port, "GET", self.name, "restype=container&comp=list")
        return [name.text for name in ElementTree.fromstring(page).iter("Name")]

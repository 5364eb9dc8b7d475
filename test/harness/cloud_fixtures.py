"""Fixtures for the tests of object stores."""

import contextlib

import pytest

from harness import clouds, google
from harness.loopback import Service
from harness.queues import AzureQueue, SqsQueue, Subscription
from harness.server import Server

# What the extension would take for the machine's own credentials.
CREDENTIAL_VARIABLES = """AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_ROLE_ARN
    AWS_WEB_IDENTITY_TOKEN_FILE AWS_CONTAINER_CREDENTIALS_RELATIVE_URI
    AWS_CONTAINER_CREDENTIALS_FULL_URI AZURE_TENANT_ID AZURE_CLIENT_ID AZURE_CLIENT_SECRET
    AZURE_FEDERATED_TOKEN_FILE GOOGLE_APPLICATION_CREDENTIALS""".split()


@pytest.fixture(scope="session")
def minio():
    with clouds.run_minio() as port:
        yield port


@pytest.fixture(scope="session")
def moto():
    with clouds.run_moto() as port:
        yield port


@pytest.fixture(scope="session")
def azurite():
    with clouds.run_azurite() as ports:
        yield ports


@pytest.fixture
def s3(minio):
    with clouds.S3Bucket(minio) as bucket:
        yield bucket


@pytest.fixture
def gcs(minio):
    with clouds.S3Bucket(minio, "gs") as bucket:
        yield bucket


@pytest.fixture
def azure(azurite):
    with clouds.AzureContainer(azurite[0]) as container:
        yield container


@pytest.fixture(params=["s3", "azure"])
def bucket(request, db):
    """A bucket with its server, once for each of the two protocols."""
    bucket = request.getfixturevalue(request.param)
    bucket.attach(db)
    return bucket


@pytest.fixture
def sqs(db, s3, moto):
    queue = SqsQueue(moto, s3)
    s3.attach(db, url=f"{s3.url}/in", queue_endpoint=queue.endpoint)
    return queue


@pytest.fixture
def azure_queue(db, azure, azurite):
    queue = AzureQueue(azurite[1], azure)
    azure.attach(db, url=f"{azure.url}/in", queue_endpoint=queue.endpoint)
    return queue


@pytest.fixture
def pubsub(db, gcs, serve):
    queue = Subscription(serve, gcs)
    google.take_tokens(gcs)
    endpoints = {"queue_endpoint": queue.endpoint, "token_endpoint": serve(google.grant_token).url}
    gcs.attach(
        db, {"service_account_key": google.service_account_key()}, url=f"{gcs.url}/in", **endpoints
    )
    return queue


@pytest.fixture(params=["sqs", "azure_queue", "pubsub"])
def queue(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def serve():
    """Starts a Service for the length of the test."""
    with contextlib.ExitStack() as stack:
        yield lambda answer: stack.enter_context(Service(answer))


@pytest.fixture(scope="session")
def restartable_server():
    with Server() as server:
        with server.connect() as session:
            session.execute("CREATE EXTENSION pg_autoloader")
        yield server


@pytest.fixture
def machine(restartable_server):
    """Gives a session in a server whose environment has these credentials, and no others."""

    def start(**variables):
        restartable_server.stop()
        restartable_server.start(dict.fromkeys(CREDENTIAL_VARIABLES, "") | variables)
        return stack.enter_context(restartable_server.connect())

    with contextlib.ExitStack() as stack:
        yield start

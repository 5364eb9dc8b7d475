"""Fixtures for the tests that run against real servers."""

import itertools
import os
import shutil
from pathlib import Path

import pytest
from harness.server import Server, shared_folder

pytest_plugins = ["harness.cloud_fixtures"]

_database_numbers = itertools.count()


@pytest.fixture(scope="session")
def server():
    """One server for all tests that neither stop nor configure it."""
    os.umask(0o022)
    with Server() as server:
        with server.connect("template1") as session:
            session.execute("CREATE EXTENSION pg_autoloader")
        yield server


@pytest.fixture
def db(server):
    """A superuser's session in a new database that has the extension."""
    name = f"test_{next(_database_numbers)}"
    crashes = server.crashes()
    with server.connect() as admin:
        admin.execute(f"CREATE DATABASE {name} STRATEGY file_copy")
    with server.connect(name) as session:
        yield session
    server.wait_until_ready()
    with server.connect() as admin:
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
        for role in admin.column("SELECT oid::regrole::text FROM pg_roles WHERE oid >= 16384"):
            admin.execute(f"DROP ROLE {role}")
    assert server.crashes() == crashes


@pytest.fixture(params=["auto", "insert"])
def writer_db(db, request):
    """As db, once for each writer."""
    db.execute(f"ALTER DATABASE {db.dbname} SET autoloader.writer = '{request.param}'")
    db.execute(f"SET autoloader.writer = '{request.param}'")
    return db


@pytest.fixture
def landing():
    """An empty folder for files to land in."""
    folder = shared_folder("landing")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def corpus():
    """A copy, readable by the server, of the public files that AUTOLOADER_CORPUS names."""
    folder = shared_folder("corpus")
    source = Path(os.environ["AUTOLOADER_CORPUS"])
    for file in filter(Path.is_file, source.rglob("*")):
        copy = folder / file.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    yield folder
    shutil.rmtree(folder)


def pytest_collection_modifyitems(config, items):
    """The public files are not ours to ship, so their tests run only where they are named."""
    if "AUTOLOADER_CORPUS" not in os.environ:
        items[:] = [item for item in items if "corpus" not in item.fixturenames]

"""Each way to install, done outside the checkout, runs the README's first example."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness.server import CHECKOUT, Server, script, shared_folder

# Debian's own PostgreSQL, as nothing else can have a .deb.
PG_CONFIG = "/usr/bin/pg_config"


def run(*command, cwd=None):
    inherited = {"MAKEFLAGS", "MAKELEVEL", "PG_CONFIG"}
    environment = {name: value for name, value in os.environ.items() if name not in inherited}
    return subprocess.check_output(command, cwd=cwd, env=environment, text=True)


def make(tree, *targets):
    run("make", "-s", f"-j{os.cpu_count()}", f"PG_CONFIG={PG_CONFIG}", *targets, cwd=tree)


def lend_objects(tree):
    """Saves compiling.  A source file or header that the tree lacks still breaks the build."""
    script("stage.sh", PG_CONFIG=PG_CONFIG)
    shutil.copytree(
        CHECKOUT / "build",
        tree / "build",
        copy_function=shutil.copyfile,
        ignore=shutil.ignore_patterns("unit", "fuzz", "*-sanitize", "*.zip", "*.deb"),
    )


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The checkout as it would be if all were committed."""
    folder = tmp_path_factory.mktemp("repository")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    run(*git, "init", "-q", cwd=folder)
    run(*git, f"--work-tree={CHECKOUT}", "add", "-A", cwd=folder)
    run(*git, "commit", "-qm", "All", cwd=folder)
    return folder


@pytest.fixture
def clone(repository, tmp_path):
    run("git", "clone", "-q", repository, tmp_path / "clone")
    return tmp_path / "clone"


@pytest.fixture
def root():
    """Holds a copy of PostgreSQL that lacks the extension."""
    folder = shared_folder("root")
    script("copy_postgres.sh", folder, PG_CONFIG=PG_CONFIG)
    yield folder
    shutil.rmtree(folder)


def check_readme_example(root, landing):
    example = re.search(r"(?s)```sql\n(.*?)```", (CHECKOUT / "README.md").read_text())[1]
    (landing / "a.csv").write_text("id,item\n1,tea\n2,jam\n")
    (landing / "_example.sql").write_text(example.replace("/landing/shop", str(landing)))
    programs = Path(f"{root}{run(PG_CONFIG, '--bindir').strip()}")
    with Server(programs=programs) as server, server.connect() as db:
        output = server.run("psql", "-Xv", "ON_ERROR_STOP=1", "-f", landing / "_example.sql")
        assert "INGESTED" in output
        assert db.rows("SELECT id, item FROM orders ORDER BY id") == [(1, "tea"), (2, "jam")]


def test_git_clone(clone, root, landing):
    lend_objects(clone)
    make(clone, "install", f"DESTDIR={root}")
    assert run("git", "status", "--porcelain", cwd=clone) == ""
    check_readme_example(root, landing)


def test_archive(clone, root, landing, tmp_path):
    make(clone, "dist")
    (archive,) = clone.glob("build/*.zip")
    run("unzip", "-q", archive, cwd=tmp_path)
    tree = tmp_path / archive.stem
    meta = json.loads((tree / "META.json").read_text())
    assert archive.stem == f"{meta['name']}-{meta['version']}"
    lend_objects(tree)
    make(tree, "install", f"DESTDIR={root}")
    check_readme_example(root, landing)


def dpkg(root, *arguments):
    run("dpkg", f"--root={root}", f"--log={root}/dpkg.log", "--force-not-root", *arguments)


def test_debian_package(clone, root, landing):
    """dpkg works in the copy, and judges the dependencies by what this machine has."""
    lend_objects(clone)
    make(clone, "deb")
    (package,) = clone.glob("build/*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends")
    assert depends.startswith("postgresql-") and "libcurl4" in depends
    (root / "var/lib/dpkg").mkdir(parents=True)
    shutil.copy("/var/lib/dpkg/status", root / "var/lib/dpkg")
    dpkg(root, "--install", package)
    check_readme_example(root, landing)
    dpkg(root, "--remove", package.name.split("_")[0])
    assert list(root.glob("usr/**/*autoloader*")) == []


def test_meta_json_has_what_pgxn_requires():
    meta = json.loads((CHECKOUT / "META.json").read_text())
    control = (CHECKOUT / "pg_autoloader.control").read_text()
    extension = meta["provides"]["pg_autoloader"]
    assert {"abstract", "license", "maintainer", "meta-spec", "name", "version"} <= meta.keys()
    assert re.fullmatch(r"\d+\.\d+\.\d+", meta["version"])
    assert f"default_version = '{meta['version']}'" in control
    assert extension["version"] == meta["version"]
    assert f"## {meta['version']}\n" in (CHECKOUT / "CHANGELOG.md").read_text()
    assert (CHECKOUT / extension["file"]).exists() and (CHECKOUT / extension["docfile"]).exists()

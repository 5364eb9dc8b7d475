"""The pg_regress suite in sql/ and expected/, through each writer."""

import os
import shutil
import subprocess

import pytest
from harness.server import CHECKOUT


@pytest.mark.parametrize("writer", ["auto", "insert"])
def test_pg_regress(server, landing, writer):
    for folder in ["sql", "expected"]:
        shutil.copytree(CHECKOUT / folder, landing / folder)
    pgxs = subprocess.check_output([os.environ.get("PG_CONFIG", "pg_config"), "--pgxs"], text=True)
    run = subprocess.run(
        [
            f"{os.path.dirname(pgxs)}/../test/regress/pg_regress",
            *[f"--bindir={server.programs}", f"--host={server.folder}", "--user=postgres"],
            *sorted(file.stem for file in (CHECKOUT / "sql").glob("*.sql")),
        ],
        cwd=landing,
        env={**os.environ, "PGOPTIONS": f"-c autoloader.writer={writer}"},
        capture_output=True,
        text=True,
    )
    diffs = landing / "regression.diffs"
    assert run.returncode == 0, diffs.read_text() if diffs.exists() else run.stdout + run.stderr

"""Runs the benchmarks in cases/ whose names contain an argument, or all of them."""

import importlib
import os
import shutil
import sys
import traceback
from pathlib import Path

from harness.server import Server, shared_folder

# PostgreSQL's defaults, but for those in BENCH_SETTINGS="name=value name=value".
SETTINGS = {
    "fsync": "on",
    "shared_preload_libraries": "pg_autoloader",
    **dict(setting.split("=") for setting in os.environ.get("BENCH_SETTINGS", "").split()),
}


def find_cases(words):
    for path in sorted(Path(__file__).with_name("cases").glob("*.py")):
        for name, case in vars(importlib.import_module(f"bench.cases.{path.stem}")).items():
            if name.startswith("bench_") and any(word in name for word in words):
                yield case


def run_cases(server, cases, folder):
    """Gives the names of those that failed."""
    for case in cases:
        try:
            server.wait_until_ready()
            with server.connect() as db:
                case(db, folder)
        except Exception:
            traceback.print_exc()
            yield case.__name__


def main(words):
    folder = shared_folder("bench")
    try:
        with Server(SETTINGS) as server:
            with server.connect() as db:
                db.execute(
                    "CREATE EXTENSION pg_autoloader; CREATE EXTENSION file_fdw;"
                    "CREATE SERVER file_fdw FOREIGN DATA WRAPPER file_fdw;"
                    f"CREATE SERVER files FOREIGN DATA WRAPPER autoloader OPTIONS (url '{folder}')"
                )
            print("| Work | Against | Ours (s) | Theirs (s) | Ratio | Goal |")
            print("|---|---|--:|--:|--:|--:|")
            failed = list(run_cases(server, find_cases(words), folder))
    finally:
        shutil.rmtree(folder)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:] or [""])

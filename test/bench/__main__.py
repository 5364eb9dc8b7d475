"""Runs the benchmarks in cases/ whose names contain an argument, or all of them."""

import importlib
import shutil
import sys
from pathlib import Path

from harness.server import Server, shared_folder

# Durable, as in production, and sized so that no checkpoint falls inside a run.
SETTINGS = {
    "fsync": "on",
    "shared_buffers": "1GB",
    "max_wal_size": "8GB",
    "min_wal_size": "4GB",
    "shared_preload_libraries": "pg_autoloader",
}


def main(wanted):
    folder = shared_folder("bench")
    try:
        with Server(SETTINGS) as server, server.connect() as db:
            db.execute("CREATE EXTENSION pg_autoloader; CREATE EXTENSION file_fdw")
            db.execute("CREATE SERVER file_fdw FOREIGN DATA WRAPPER file_fdw")
            print("| Work | Against | Ours (s) | Theirs (s) | Ratio | Goal |")
            print("|---|---|--:|--:|--:|--:|")
            for path in sorted(Path(__file__).with_name("cases").glob("*.py")):
                cases = importlib.import_module(f"bench.cases.{path.stem}")
                for name, case in vars(cases).items():
                    if name.startswith("bench_") and any(word in name for word in wanted):
                        case(db, folder)
    finally:
        shutil.rmtree(folder)


main(sys.argv[1:] or [""])

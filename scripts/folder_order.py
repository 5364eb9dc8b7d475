"""Checks that a folder of src/ includes only itself and those above it."""

import re
import sys
from pathlib import Path

STANDALONE = ["base", "codec", "format", "value"]
ORDER = [
    *STANDALONE,
    *["options", "store", "location", "schema", "scan", "backport", "catalog", "write"],
    *["fdw", "load", "pipeline", "worker", "api"],
]
SRC = Path(__file__).resolve().parents[1] / "src"


def problems(file: Path) -> list[str]:
    folder = file.relative_to(SRC).parts[0]
    if folder not in ORDER:
        return [f"folder {folder} has no place in the order"]
    text = file.read_text()
    tests_version = "PG_VERSION_NUM" in text and folder != "backport"
    found = ["version tests belong in compat.h"] if tests_version else []
    for header in re.findall(r'^#include "(.*)"', text, re.MULTILINE):
        home = header.split("/")[0]
        if home in ORDER and (SRC / header).exists():
            if ORDER.index(home) > ORDER.index(folder):
                found.append(f"includes {header}, from below")
        elif folder in STANDALONE:
            found.append(f"includes {header}, which needs the server")
    return found


def main() -> int:
    files = sorted(SRC.glob("*/**/*.[ch]"))
    lines = [f"{file}: {problem}" for file in files for problem in problems(file)]
    print("\n".join(lines) or f"folder order holds in {len(files)} files")
    return 1 if lines else 0


sys.exit(main())

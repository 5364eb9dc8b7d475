#!/usr/bin/env bash
# Runs pytest, with these arguments, against a private copy of PostgreSQL that has the extension.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$(scripts/packages.sh test):$PATH

AUTOLOADER_BINDIR=$(scripts/stage.sh)
export AUTOLOADER_BINDIR

# Many tests spend their time waiting for a server.
pytest -q -n "$(($(nproc) + 1))" --dist loadfile "$@"

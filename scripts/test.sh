#!/usr/bin/env bash
# Unit tests, then pg_regress and the tests that start, kill and race servers.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$(scripts/packages.sh test):$PATH

make -s -j"$(nproc)" unit
AUTOLOADER_BINDIR=$(scripts/stage.sh)
export AUTOLOADER_BINDIR

# Many tests spend their time waiting for a server.
pytest -q -n "$(($(nproc) + 1))" --dist loadfile "$@"

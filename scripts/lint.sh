#!/usr/bin/env bash
# Layout, static analysis and the order of folders.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$(scripts/packages.sh lint):$PATH

find src test -name '*.[ch]' -print0 | xargs -0 clang-format --dry-run -Werror
ruff check -q
ruff format -q --check
shellcheck scripts/*.sh .ci/run
python scripts/folder_order.py

# The analyzer follows far fewer paths a function than it would, unless NODES says otherwise.
find src -name '*.c' -print0 | xargs -0 -P"$(nproc)" -I{} clang-tidy --quiet {} -- \
    -Xclang -analyzer-config -Xclang "max-nodes=${NODES:-10000}" \
    -std=gnu11 -D_GNU_SOURCE -Isrc -DAUTOLOADER_VERSION='"0"' -fno-caret-diagnostics \
    -isystem "$("${PG_CONFIG:-pg_config}" --includedir-server)"

#!/usr/bin/env bash
# Installs the extension into a private copy of PostgreSQL, and prints the copy's bin folder.
set -euo pipefail
umask 022
cd "$(dirname "$0")/.."

export PG_CONFIG=${PG_CONFIG:-pg_config}
bindir=$("$PG_CONFIG" --bindir)
stage=/var/tmp/pg_autoloader-$(id -u)/stage-$(echo "$PWD $bindir${VARIANT:-}" | cksum | cut -d' ' -f1)

# Tests that run side by side may each ask for it, and while servers are using it: hence also -C.
exec 9<Makefile
flock 9

if [ "$bindir/postgres" -nt "$stage/ready" ]; then
    rm -rf "$stage"
    scripts/copy_postgres.sh "$stage"
    touch "$stage/ready"
fi

MAKEFLAGS='' make -s -j"$(nproc)" install DESTDIR="$stage" INSTALL='install -C' >&2
echo "$stage$bindir"

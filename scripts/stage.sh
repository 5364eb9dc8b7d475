#!/usr/bin/env bash
# Installs the extension into a private copy of a PostgreSQL installation, and prints its bin folder.
# PostgreSQL finds its files relative to its programs, so this needs no rights on the real one.
set -euo pipefail
umask 022

pg_config=${PG_CONFIG:-pg_config}
checkout=$(cd "$(dirname "$0")/.." && pwd)
bindir=$("$pg_config" --bindir)
stage=/var/tmp/pg_autoloader-$(id -u)/stage-$(echo "$checkout $bindir" | cksum | cut -d' ' -f1)

if [ "$bindir/postgres" -nt "$stage/ready" ]; then
    rm -rf "$stage"
    for dir in "$bindir" "$("$pg_config" --sharedir)" "$("$pg_config" --pkglibdir)"; do
        mkdir -p "$stage$dir"
        cp -rsn "$dir/." "$stage$dir"
    done
    find "$stage" -type l -name 'pg_autoloader*' -delete
    # These follow links to find out where they are.
    cp --remove-destination "$bindir"/{postgres,initdb,pg_ctl,pg_upgrade} "$stage$bindir"
    touch "$stage/ready"
fi

make -s -C "$checkout" -j"$(nproc)" install PG_CONFIG="$pg_config" DESTDIR="$stage" >&2
echo "$stage$bindir"

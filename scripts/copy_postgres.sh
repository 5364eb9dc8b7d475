#!/usr/bin/env bash
# Copies a PostgreSQL installation, without this extension, under a folder:  copy_postgres.sh FOLDER
# PostgreSQL finds its files relative to its programs, so the copy works and can be installed into.
set -euo pipefail
umask 022

pg_config=${PG_CONFIG:-pg_config}
bindir=$("$pg_config" --bindir)

for dir in "$bindir" "$("$pg_config" --sharedir)" "$("$pg_config" --pkglibdir)"; do
    mkdir -p "$1$dir"
    cp -rsn "$dir/." "$1$dir"
done
find "$1" -type l -name 'pg_autoloader*' -delete

# These follow links to find out where they are.
programs=(postgres initdb pg_ctl pg_upgrade)
cp --remove-destination "${programs[@]/#/$bindir/}" "$1$bindir"

# conda's builds use only the paths that it wrote into them, and it leaves room for longer ones.
if [ -d "$bindir/../conda-meta" ]; then
    PREFIX=${bindir%/bin} COPY=$1 perl -0777 -pi -e \
        'my $n = length $ENV{COPY}; s/(\Q$ENV{PREFIX}\E[^\0]*\0)\0{$n}/$ENV{COPY}$1/g' \
        "${programs[@]/#/$1$bindir/}"
fi

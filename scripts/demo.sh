#!/usr/bin/env bash
# Shows a stream at work on a throwaway server.  Given a folder, loads that one and opens psql.
set -euo pipefail
umask 022

own_folder=${1:+$(realpath -e "$1")}
cd "$(dirname "$0")/.."
scripts/packages.sh build >/dev/null
bin=$(scripts/stage.sh)

home=$(mktemp -d /tmp/autoloader-demo-XXXXXX)
chmod 755 "$home"
cd "$home"

# PostgreSQL refuses to run as root.  It gets the right to read any file, as root's folder may be
# closed to others.
as_server=()
if [ "$(id -u)" = 0 ]; then
    chown nobody "$home"
    as_server=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
    if [ -n "$own_folder" ]; then
        as_server+=(--inh-caps=+dac_read_search --ambient-caps=+dac_read_search)
    fi
fi

stop() {
    "${as_server[@]}" "$bin/pg_ctl" -s -D "$home/data" -m immediate stop 2>/dev/null || true
    rm -rf "$home"
}
trap stop EXIT

# The socket is in the data folder, which nobody else may enter.
export PGHOST=$home/data PGUSER=postgres PGDATABASE=postgres PGPORT=5432
"${as_server[@]}" "$bin/initdb" -N -U postgres -A trust -E UTF8 --no-locale data >/dev/null
"${as_server[@]}" "$bin/pg_ctl" -s -D data -l log start -o \
    "-k $PGHOST -c listen_addresses= -c shared_preload_libraries=pg_autoloader"

landing=${own_folder:-$home/landing}

show() {
    echo
    "$bin/psql" -Xqe -v ON_ERROR_STOP=1 -v landing="$landing" -P pager=off <<<"$1"
}

wait_for_files() {
    local count="SELECT count(*) FROM autoloader.files WHERE ingestion_state = 'INGESTED'"
    for _ in {1..300}; do
        [ "$("$bin/psql" -XAtc "$count")" -lt "$1" ] || return 0
        sleep 0.1
    done
    cat log
    return 1
}

show_files() {
    show "SELECT path, ingestion_state, rows_loaded, rows_rescued, rows_rejected, error
FROM autoloader.cloud_files_state('$1') ORDER BY path LIMIT 20;"
}

show "CREATE EXTENSION pg_autoloader;"

if [ -n "$own_folder" ]; then
    show "SELECT autoloader.create_stream('files', :'landing');
CALL autoloader.run('files');
SELECT to_regclass('files') IS NOT NULL AS made \\gset
\\if :made
SELECT * FROM files LIMIT 10;
\\endif
SELECT name, state, health FROM autoloader.streams;"
    show_files files
    echo "The table \"files\" follows $landing until you leave psql."
    "$bin/psql" -X
    exit
fi

mkdir landing
show "SELECT autoloader.create_stream('orders', :'landing');"

echo "A CSV file lands."
cat >landing/monday.csv <<'END'
Order ID,Customer,Amount,Ordered
1,Ada,19.90,2026-03-02
2,"Grace, Ltd.",5.00,2026-03-02
END
wait_for_files 1

echo "A JSON file lands, with a new field, a value that is no number, and a broken record."
cat >landing/tuesday.json <<'END'
{"order_id": 3, "customer": "Edsger", "amount": 7.5, "ordered": "2026-03-03", "coupon": "SPRING"}
{"order_id": 4, "customer": "Barbara", "amount": "n/a", "ordered": "2026-03-03"}
{"order_id": 5, customer Alan}
END
wait_for_files 2

show "SELECT * FROM orders ORDER BY order_id;"
show_files orders
show "SELECT line, convert_from(raw, 'UTF8') AS raw, reason FROM autoloader.bad_records;"

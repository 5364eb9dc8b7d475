#!/usr/bin/env bash
# Installs what a task lacks, on Debian or Ubuntu:  packages.sh build|test|bench|lint|fuzz|valgrind
# System packages come through apt-get, with sudo unless run as root.  Test tools go in a folder of
# the user's own, whose bin/ is printed.
# "packages.sh postgresql MAJOR" prints instead that version's pg_config.
set -euo pipefail
umask 022

tools=/var/tmp/pg_autoloader-$(id -u)

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

apt_install() {
    local package missing=()
    for package; do
        [ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${missing[@]}"
}

install_build() {
    apt_install gcc make libc6-dev libbrotli-dev libbz2-dev libcurl4-openssl-dev libexpat1-dev \
        libisal-dev libjson-c-dev liblz4-dev liblzma-dev libsnappy-dev libssl-dev liburing-dev \
        libxxhash-dev libzstd-dev zlib1g-dev

    # A PostgreSQL that PG_CONFIG names is the user's own business.
    [ "${PG_CONFIG:-pg_config}" = pg_config ] || return 0
    [ -x "$(pg_config --bindir 2>/dev/null)/postgres" ] || apt_install postgresql
    if [ ! -e "$(pg_config --includedir-server 2>/dev/null)/postgres.h" ]; then
        local major
        major=$(find /usr/lib/postgresql -mindepth 1 -maxdepth 1 -printf '%f\n' | sort -n | tail -n 1)
        apt_install "postgresql-server-dev-$major"
    fi
}

# conda_install NAME PACKAGE...: an environment that is made again when the list changes.
conda_install() {
    local prefix=$tools/$1 conda
    shift
    [ "$(cat "$prefix/packages" 2>/dev/null)" != "$*" ] || return 0
    if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
        echo "The tests take their oracles and emulators from conda-forge: install micromamba." >&2
        exit 1
    fi
    rm -rf "$prefix"
    "$conda" create -y -q -p "$prefix" -c conda-forge "$@"
    echo "$*" >"$prefix/packages"
}

# The environment also has a pg_config, so only what we use goes on the PATH.
install_test() {
    local program
    install_build
    apt_install curl dpkg-dev git gzip procps unzip
    conda_install python python=3.12 boto3 cramjam fastavro flask flask-cors minio-server moto \
        psycopg pyarrow pytest pytest-xdist python-duckdb ruff=0.16 zstandard
    command -v npm >/dev/null || apt_install npm
    [ -e "$tools/node/node_modules/.bin/azurite" ] ||
        npm install --silent --ignore-scripts --prefix "$tools/node" azurite@3.35.0
    mkdir -p "$tools/bin"
    for program in "$tools"/python/bin/{python,pytest,ruff,minio,moto_server} \
        "$tools/node/node_modules/.bin/azurite"; do
        ln -sf "$program" "$tools/bin"
    done
}

install_bench() {
    install_test
    apt_install pgloader
}

install_lint() {
    install_test
    apt_install clang-format clang-tidy shellcheck
}

install_fuzz() {
    install_build
    apt_install clang libclang-rt-dev
}

install_valgrind() {
    apt_install valgrind
}

# Debian's, if the machine has that version; else conda-forge's.
install_postgresql() {
    PG_CONFIG=pg_config install_build
    result=/usr/lib/postgresql/$1/bin/pg_config
    if [ ! -x "/usr/lib/postgresql/$1/bin/postgres" ] || [ ! -d "/usr/include/postgresql/$1" ]; then
        conda_install "postgresql-$1" "postgresql=$1"
        result=$tools/postgresql-$1/bin/pg_config
    fi
}

result=$tools/bin
"install_$1" "${@:2}" >&2
echo "$result"

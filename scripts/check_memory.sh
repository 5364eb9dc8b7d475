#!/usr/bin/env bash
# Runs server tests under a memory checker:  check_memory.sh sanitize|valgrind PYTEST_ARGUMENT...
# The harness fails on any report in a server's log.
set -euo pipefail
cd "$(dirname "$0")/.."

# The server's user may not be able to read the checkout.
readable=$(mktemp -d)
trap 'rm -r "$readable"' EXIT
chmod 755 "$readable"

if [ "$1" = sanitize ]; then
    cc -shared -fPIC -Wl,-z,initfirst test/asan_first.c -o "$readable/asan_first.so"
    export VARIANT=-sanitize COPT="-O1 -g -fsanitize=address,undefined"
    # A backend frees nothing at its end, and tells the depth of its stack by addresses.
    AUTOLOADER_WRAPPER="env LD_PRELOAD=$(cc -print-file-name=libasan.so):$readable/asan_first.so
        ASAN_OPTIONS=detect_leaks=0:detect_stack_use_after_return=0:allocator_may_return_null=1
        UBSAN_OPTIONS=print_stacktrace=1"
else
    scripts/packages.sh valgrind >/dev/null
    suppressions=$readable/valgrind.supp
    install -m 644 test/valgrind.supp "$suppressions"
    # valgrind does not see what the kernel writes through a ring.
    export PGOPTIONS=--autoloader.io_uring=off
    AUTOLOADER_WRAPPER="valgrind -q --vgdb=no --leak-check=no --suppressions=$suppressions
        --error-markers=VALGRIND-BEGIN,VALGRIND-END"
fi
export AUTOLOADER_WRAPPER
scripts/test.sh -m "not no_memory_checker" "${@:2}"

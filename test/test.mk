# Development targets, included by the top Makefile.

SANITIZE = -fsanitize=address,undefined -fno-sanitize-recover=all
STANDALONE_CFLAGS = -std=gnu11 -D_GNU_SOURCE -g -O1 -Wall -Wextra -Werror -Wno-unused-parameter \
	-Isrc -Itest/unit -MMD -MP $(SANITIZE)

UNIT_TESTS = $(patsubst test/unit/%.c,build/unit/%,$(wildcard test/unit/test_*.c))
UNIT_OBJS = $(STANDALONE_SOURCES:%.c=build/unit/%.o)
FUZZERS = $(patsubst test/fuzz/%.c,build/fuzz/%,$(wildcard test/fuzz/fuzz_*.c))
FUZZ_OBJS = $(STANDALONE_SOURCES:%.c=build/fuzz/%.o)
FUZZ_CC ?= clang

# What valgrind has time for: each format, each interface, both writers and a stream.
MAIN_PATHS = test/server/test_database_encodings.py test/server/test_regress.py \
	test/server/test_upsert.py test/server/test_evolution.py test/server/test_insert_select.py

.PHONY: demo test test-server lint bench unit fuzzers fuzz-tools sanitize valgrind
.SECONDARY: $(UNIT_OBJS) $(FUZZ_OBJS)

demo:
	@scripts/demo.sh $(if $(DIR),"$$DIR")

lint:
	@scripts/lint.sh

test:
	@scripts/packages.sh test >/dev/null
	@$(MAKE) -s -j$$(nproc) unit
	@scripts/test.sh

test-server:
	@scripts/test.sh $(or $(ONLY),test/server)

sanitize:
	@scripts/check_memory.sh $@ $(or $(ONLY),test/server)

valgrind:
	@scripts/check_memory.sh $@ $(or $(ONLY),$(MAIN_PATHS))

bench:
	@PATH="$$(scripts/packages.sh bench):$$PATH" PYTHONPATH=test python -m bench $(ONLY)

unit: $(UNIT_TESTS)
	@set -e; for test in $^; do echo $$test; $$test; done

fuzzers: $(FUZZERS)

$(FUZZ_OBJS): | fuzz-tools
fuzz-tools:
	@scripts/packages.sh fuzz >/dev/null

build/unit/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(STANDALONE_CFLAGS) -c $< -o $@

build/fuzz/%.o: %.c
	@mkdir -p $(@D)
	$(FUZZ_CC) $(STANDALONE_CFLAGS) -fsanitize=fuzzer-no-link -c $< -o $@

build/unit/standalone.a: $(UNIT_OBJS)
build/fuzz/standalone.a: $(FUZZ_OBJS)
build/%/standalone.a:
	rm -f $@ && ar rcs $@ $^

build/unit/test_%: test/unit/test_%.c build/unit/standalone.a
	$(CC) $(STANDALONE_CFLAGS) $< build/unit/standalone.a $(STANDALONE_LIBS) -o $@

build/fuzz/fuzz_%: test/fuzz/fuzz_%.c build/fuzz/standalone.a
	$(FUZZ_CC) $(STANDALONE_CFLAGS) -fsanitize=fuzzer $< build/fuzz/standalone.a $(STANDALONE_LIBS) -o $@

-include $(UNIT_OBJS:.o=.d) $(FUZZ_OBJS:.o=.d) $(UNIT_TESTS:=.d) $(FUZZERS:=.d)

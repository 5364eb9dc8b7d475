EXTENSION = pg_autoloader
EXTVERSION = $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(EXTENSION).control)
PG_CONFIG ?= pg_config

MODULE_big = pg_autoloader
SOURCES = $(sort $(wildcard src/*/*.c src/*/*/*.c))
OBJS = $(SOURCES:.c=.o)
DATA_built = $(EXTENSION)--$(EXTVERSION).sql
REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))
EXTRA_CLEAN = $(SOURCES:.c=.d) build

# These folders use no server headers, so they are also built, tested and fuzzed alone.
STANDALONE_SOURCES = $(filter src/base/% src/codec/% src/format/% src/value/%,$(SOURCES))
STANDALONE_LIBS = -lisal -lz -lzstd -lbz2 -llzma -llz4 -lsnappy -lbrotlidec -lexpat -ljson-c -lxxhash -lm

PG_CPPFLAGS = -Isrc -DAUTOLOADER_VERSION='"$(EXTVERSION)"'
PG_CFLAGS = -std=gnu11 -MMD -MP -fno-semantic-interposition -Wextra -Wno-unused-parameter \
	-Wno-declaration-after-statement
SHLIB_LINK = -Wl,--version-script=src/exports.map $(STANDALONE_LIBS) -luring -lcurl -lcrypto

# Nothing here gains from being inlined by the JIT, and bitcode would need clang.
override with_llvm = no

PGXS := $(shell $(PG_CONFIG) --pgxs 2>/dev/null)
-include $(PGXS)
-include $(SOURCES:.c=.d)

$(DATA_built): $(sort $(wildcard src/install/*.sql))
	cat $^ > $@

include test/test.mk

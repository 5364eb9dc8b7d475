EXTENSION = pg_autoloader
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(EXTENSION).control)
PG_CONFIG ?= pg_config

# Each PostgreSQL installation has its own folder of objects, so one checkout serves several.
PG_BINDIR := $(shell $(PG_CONFIG) --bindir 2>/dev/null)
BUILD := build/$(firstword $(shell echo '$(PG_BINDIR)' | cksum))$(VARIANT)

MODULE_big = pg_autoloader
SOURCES := $(sort $(wildcard src/*/*.c src/*/*/*.c))
OBJS = $(SOURCES:%.c=$(BUILD)/%.o)
DATA_built = $(EXTENSION)--$(EXTVERSION).sql
DATA = $(wildcard src/install/upgrade/*.sql)
REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))
EXTRA_CLEAN = build

# These folders use no server headers, so they are also built, tested and fuzzed alone.
STANDALONE_SOURCES = $(filter src/base/% src/codec/% src/format/% src/value/%,$(SOURCES))
STANDALONE_LIBS = -lisal -lz -lzstd -lbz2 -llzma -llz4 -lsnappy -lbrotlidec -lexpat -ljson-c -lxxhash -lm

PG_CPPFLAGS = -Isrc -DAUTOLOADER_VERSION='"$(EXTVERSION)"'
PG_CFLAGS = -std=gnu11 -MMD -MP -fno-semantic-interposition -fno-plt -Wextra -Wno-unused-parameter \
	-Wno-declaration-after-statement
SHLIB_LINK = -Wl,--version-script=src/exports.map $(STANDALONE_LIBS) -luring -lcurl -lcrypto

# Nothing here gains from being inlined by the JIT, and bitcode would need clang.
override with_llvm = no

# "make demo" and "make test" install what is missing, so they must work without PGXS.
PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))
ifdef PGXS
include $(PGXS)
include scripts/toolchain.mk
else
all install:
	$(error $(PG_CONFIG) leads to no server headers: set PG_CONFIG, or run scripts/packages.sh build)
endif

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE.c) -o $@ $<

-include $(OBJS:.o=.d)

# The library is linked again when its list of objects changes.
$(shlib): build/linked
build/linked: FORCE
	@mkdir -p $(@D) && echo $(OBJS) | cksum | cmp -s - $@ || echo $(OBJS) | cksum > $@

$(DATA_built): $(sort $(wildcard src/install/*.sql))
	cat $^ > $@

dist:
	@mkdir -p build
	git archive --prefix=$(EXTENSION)-$(EXTVERSION)/ -o build/$(EXTENSION)-$(EXTVERSION).zip HEAD

deb: all
	scripts/deb.sh $(EXTVERSION)

export PG_CONFIG
.PHONY: FORCE dist deb

include test/test.mk

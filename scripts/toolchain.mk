# PGXS repeats the compiler, flags and headers of the machine that built PostgreSQL.  Where that was
# another kind of machine, as with conda's packages, this fits them to ours.

ifeq ($(shell command -v $(firstword $(CC))),)
CC = cc
endif

UNKNOWN_WARNINGS := $(shell LC_ALL=C $(CC) $(filter -W%,$(CFLAGS)) -fsyntax-only -xc /dev/null 2>&1 | \
	sed -n "s/.*\(unrecognized command.line\|unknown warning\) option '\([^']*\)'.*/\2/p")
override CFLAGS := $(filter-out $(UNKNOWN_WARNINGS),$(CFLAGS))

# Headers beside PostgreSQL's come after the system's: conda's iconv.h is not for the C library's iconv.
prefer_system_headers = $(patsubst -I$(includedir),-idirafter$(includedir),\
	$(subst -isystem $(includedir) ,-I$(includedir) ,$(1) ))
override CFLAGS := $(call prefer_system_headers,$(CFLAGS))
override CPPFLAGS := $(call prefer_system_headers,$(CPPFLAGS))

# The server's headers include xlocale.h if its machine had it; glibc 2.26 merged it into locale.h.
ifneq ($(shell grep -s '^.define HAVE_XLOCALE_H' $(includedir_server)/pg_config.h),)
override CPPFLAGS += -idirafter $(BUILD)/include
$(OBJS): | $(BUILD)/include/xlocale.h
$(BUILD)/include/xlocale.h:
	@mkdir -p $(@D)
	echo '#include <locale.h>' > $@
endif

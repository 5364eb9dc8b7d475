/*
 * columnar_fuzz.h
 *	  What the fuzzers of Parquet and ORC share.
 */
#ifndef TEST_COLUMNAR_FUZZ_H
#define TEST_COLUMNAR_FUZZ_H

#include "columnar_rows.h"
#include "lists.h"

/* A few valid bytes can stand for any number of rows, so the work is cut short. */
#define MAX_OUTPUT_BYTES (64 * 1024)
#define MAX_INTERRUPT_CHECKS 200

static int interrupt_checks;

static bool
worked_long_enough(void)
{
	return ++interrupt_checks > MAX_INTERRUPT_CHECKS;
}

static bool
look_at_bounds(void *scratch, int field, const Cell *min, const Cell *max)
{
	append_checked_cell(scratch, min);
	append_checked_cell(scratch, max);
	return true;
}

static void
fuzz_columnar(OpenFunction open, const uint8_t *data, size_t size)
{
	ReadOptions options = {.datetime_rebase = size % 3, .int96_rebase = size % 3};
	MemoryInput memory;
	Bytes out = {0};
	Fault fault = {0};
	ReadRequest request = {.input = memory_input_init(&memory, (const char *) data, size, size),
						   .options = &options,
						   .may_match = look_at_bounds,
						   .arg = &out};

	interrupt_checks = 0;
	interrupt_hook = worked_long_enough;
	drain_rows(taking_lists(open(&request, &fault), size % 2), MAX_OUTPUT_BYTES, &out, &fault);
	bytes_free(&out);
}

#endif

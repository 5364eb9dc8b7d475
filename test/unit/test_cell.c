/*
 * test_cell.c
 *	  Cells as text and as JSON.
 */
#include <math.h>
#include <time.h>

#include "check.h"
#include "format/cell.h"

static void
check_json(Cell cell, const char *expected)
{
	Bytes out = {0};

	cell_append_json(&out, &cell);
	bytes_append_char(&out, '\0');
	CHECK(strcmp(out.data, expected) == 0, "%s is not %s", out.data, expected);
	bytes_free(&out);
}

#define BYTES(kind_, text) ((Cell){.bytes = (text), .length = sizeof(text) - 1, .kind = (kind_)})
#define INTEGER(kind_, value) ((Cell){.integer = (value), .kind = (kind_)})
#define REAL(kind_, value) ((Cell){.real = (value), .kind = (kind_)})

static void
test_numbers(void)
{
	check_json(INTEGER(CELL_INT, INT64_MIN), "-9223372036854775808");
	check_json((Cell){.integer = -2, .kind = CELL_DECIMAL, .scale = 2}, "-0.02");
	check_json((Cell){.integer = 12, .kind = CELL_DECIMAL, .scale = -2}, "1200");
	check_json(REAL(CELL_FLOAT8, 0.1 + 0.2), "0.30000000000000004");
	check_json(REAL(CELL_FLOAT8, -1234.5), "-1234.5");
	check_json(REAL(CELL_FLOAT8, 1234567890123456), "1.234567890123456e+15");
	check_json(REAL(CELL_FLOAT8, 5e-324), "5e-324");
	check_json(REAL(CELL_FLOAT4, 0.1F), "0.1");
	check_json(REAL(CELL_FLOAT4, 1234567), "1.234567e+06");
	check_json(REAL(CELL_FLOAT8, -INFINITY), "\"-Infinity\"");
	check_json(BYTES(CELL_NUMBER, "NaN"), "\"NaN\"");
}

static void
test_times(void)
{
	uint64_t seed = 1;

	check_json(INTEGER(CELL_DATE, -719163), "\"0001-12-31 BC\"");
	check_json(INTEGER(CELL_TIME, 3723040000), "\"01:02:03.04\"");
	check_json(INTEGER(CELL_TIMESTAMPTZ, -1), "\"1969-12-31 23:59:59.999999+00\"");
	for (int i = 0; i < 20000; i++)
	{
		time_t seconds = (time_t) random_below(&seed, UINT32_MAX) * 61 - INT64_C(30000000000);
		char expected[32];

		strftime(expected, sizeof(expected), "\"%F %T\"", gmtime(&seconds));
		check_json(INTEGER(CELL_TIMESTAMP, seconds * 1000000), expected);
	}
}

static void
test_bytes(void)
{
	check_json(BYTES(CELL_BYTES, "\0\xff"), "\"\\\\x00ff\"");
	check_json(BYTES(CELL_UUID, "0123456789abcdef"), "\"30313233-3435-3637-3839-616263646566\"");
	check_json(BYTES(CELL_TEXT, "é\"\\\n\x01\0\xed\xa0\x80\xe9!"),
			   "\"é\\\"\\\\\\n\\u0001\\u0000\\ud800\\udce9!\"");
}

int
main(void)
{
	test_numbers();
	test_times();
	test_bytes();
	return 0;
}

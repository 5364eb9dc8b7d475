/*
 * test_typed_value.c
 *	  Decimals, time units and calendars of the typed formats.
 */
#include "check.h"
#include "format/typed_value.h"

#define STORED(text) text, sizeof(text) - 1

static Arena arena;
static Fault fault;

static void
check_text(Cell cell, const char *expected)
{
	Bytes text = {0};

	cell_append_text(&text, &cell);
	bytes_append_char(&text, '\0');
	CHECK(strcmp(text.data, expected) == 0, "%s is not %s", text.data, expected);
	bytes_free(&text);
}

static void
check_decimal(const char *bytes, size_t length, int scale, CellKind kind, const char *expected)
{
	Cell cell;

	CHECK(cell_from_decimal_bytes(&cell, bytes, length, scale, &arena, &fault), "%s", expected);
	CHECK(cell.kind == kind, "%s is of kind %d", expected, cell.kind);
	check_text(cell, expected);
}

static void
test_decimals(void)
{
	static char huge[5000] = {1};
	Cell cell;

	check_decimal(STORED(""), 1, CELL_DECIMAL, "0.0");
	check_decimal(STORED("\xff\xff\xff\xff\xff\xff\xff\xff\xff\xfe"), 2, CELL_DECIMAL, "-0.02");
	check_decimal(STORED("\xff\x80\0\0\0\0\0\0\0"), 0, CELL_DECIMAL, "-9223372036854775808");
	check_decimal(STORED("\0\x80\0\0\0\0\0\0\0"), 0, CELL_NUMBER, "9223372036854775808");
	check_decimal(STORED("\xff\0\0\0\0\0\0\0\0"), 22, CELL_NUMBER, "-0.0018446744073709551616");
	check_decimal(STORED("\x36\x35\xc9\xad\xc5\xde\xa0\0\0"), 3, CELL_NUMBER,
				  "1000000000000000000.000");
	CHECK(!cell_from_decimal_bytes(&cell, huge, sizeof(huge), 0, &arena, &fault) &&
			  fault.kind == FAULT_LIMIT,
		  "no limit");
}

static void
test_times(void)
{
	Cell cell;

	check_text(cell_from_time_units(CELL_TIMESTAMP, -1, UNIT_NANOS), "1969-12-31 23:59:59.999999");
	check_text(cell_from_time_units(CELL_TIMESTAMP, INT64_MAX, UNIT_MILLIS), "9223372036854775807");
	check_text(cell_from_time_units(CELL_TIME, 1500, UNIT_MILLIS), "00:00:01.5");
	check_text(cell_from_time_units(CELL_TIME, -5, UNIT_MILLIS), "-5");
	CHECK(cell_from_duration(&cell, "\1\0\0\0\2\0\0\0\xbc\x0b\0\0", &arena, &fault), "duration");
	check_text(cell, "P1M2DT3.004S");
}

/* Walks the Julian calendar back from its last day. */
static void
test_every_julian_day(void)
{
	static const int month_days[] = {0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
	int64_t stored = GREGORIAN_START_DAY - 1;

	for (int year = 1582, month = 10, day = 4; year > 0; stored--)
	{
		bool dropped = month == 2 && day == 29 && year % 100 == 0 && year % 400 != 0;
		Cell cell = {.integer = stored, .kind = CELL_DATE};
		char expected[40];

		snprintf(expected, sizeof(expected), "%04d-%02d-%02d", year, month + dropped,
				 dropped ? 1 : day);
		CHECK(cell_rebase(&cell, REBASE_LEGACY, "option", &fault), "%s", expected);
		check_text(cell, expected);
		if (--day > 0)
			continue;
		year -= month == 1;
		month = month == 1 ? 12 : month - 1;
		day = month_days[month] + (month == 2 && year % 4 == 0);
	}
}

int
main(void)
{
	test_decimals();
	test_times();
	test_every_julian_day();
	arena_free(&arena);
	return 0;
}

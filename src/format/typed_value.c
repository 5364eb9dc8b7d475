/*
 * typed_value.c
 *	  What Parquet, ORC and Avro have in common: decimals, strings and calendars.
 */
#include "format/typed_value.h"

#include <endian.h>
#include <string.h>

#include "base/limits.h"
#include "codec/utf8.h"

#define LIMB_DIGITS 9
#define LIMB_BASE 1000000000

/* From the Julian 0000-03-01 to 1970-01-01.  A year that starts in March ends with its leap day. */
#define JULIAN_DAYS_TO_EPOCH 719470
#define DAYS_IN_FOUR_YEARS 1461

Cell
cell_from_string(const char *bytes, uint32_t length)
{
	return (Cell){.bytes = bytes,
				  .length = length,
				  .kind = CELL_STRING,
				  .flags = utf8_clean_prefix(bytes, length) == length ? 0 : CELL_UNCLEAN};
}

/* Fills 32-bit words, the most significant first, with the number's absolute value. */
static void
load_magnitude(uint32_t *words, size_t count, const uint8_t *bytes, size_t length, bool negative)
{
	unsigned carry = negative;

	memset(words, 0, count * sizeof(uint32_t));
	for (size_t i = 0; i < length; i++)
	{
		unsigned byte = (bytes[length - 1 - i] ^ (negative ? 0xFF : 0)) + carry;

		words[count - 1 - i / 4] |= (byte & 0xFF) << (i % 4 * 8);
		carry = byte >> 8;
	}
}

/* Writes the digits backwards from "end", using up the words, and returns the first of them. */
static char *
write_digits(char *end, uint32_t *words, size_t count)
{
	for (size_t first = 0; first < count;)
	{
		uint64_t rest = 0;

		for (size_t i = first; i < count; i++)
		{
			rest = rest << 32 | words[i];
			words[i] = (uint32_t) (rest / LIMB_BASE);
			rest %= LIMB_BASE;
		}
		while (first < count && words[first] == 0)
			first++;
		for (int i = 0; i < LIMB_DIGITS && (rest > 0 || first < count); i++, rest /= 10)
			*--end = (char) ('0' + rest % 10);
	}
	return end;
}

static bool
wide_decimal(Cell *cell, const uint8_t *bytes, size_t length, int scale, Arena *arena, Fault *fault)
{
	uint32_t words[MAX_DECIMAL_BYTES / 4];
	size_t count = (length + 3) / 4;
	size_t room = length * 3 + scale + 3;
	bool negative = bytes[0] >= 0x80;
	char *text = arena_alloc(arena, room);

	if (text == NULL)
		return fault_out_of_memory(fault);
	load_magnitude(words, count, bytes, length, negative);

	char *end = text + room;
	char *start = write_digits(end, words, count);

	while (end - start <= scale)
		*--start = '0';
	if (scale > 0)
	{
		memmove(start - 1, start, end - start - scale);
		end[-scale - 1] = '.';
		start--;
	}
	if (negative)
		*--start = '-';
	*cell = (Cell){.bytes = start, .length = (uint32_t) (end - start), .kind = CELL_NUMBER};
	return true;
}

bool
cell_from_decimal_bytes(Cell *cell, const char *bytes, size_t length, int scale, Arena *arena,
						Fault *fault)
{
	const uint8_t *at = (const uint8_t *) bytes;
	uint8_t sign = length > 0 && at[0] >= 0x80 ? 0xFF : 0;

	for (; length > 8 && at[0] == sign && (at[1] ^ sign) < 0x80; length--)
		at++;
	if (length > MAX_DECIMAL_BYTES)
		return fault_set(fault, FAULT_LIMIT, "decimal is wider than %d bytes", MAX_DECIMAL_BYTES);
	if (length > 8)
		return wide_decimal(cell, at, length, scale, arena, fault);

	uint64_t value = sign ? UINT64_MAX : 0;

	for (size_t i = 0; i < length; i++)
		value = value << 8 | at[i];
	*cell = (Cell){.integer = (int64_t) value, .kind = CELL_DECIMAL, .scale = (int16_t) scale};
	return true;
}

bool
cell_from_decimal128(Cell *cell, __int128 value, int scale, Arena *arena, Fault *fault)
{
	char bytes[sizeof(value)];

	for (size_t i = sizeof(bytes); i-- > 0; value >>= 8)
		bytes[i] = (char) (value & 0xFF);
	return cell_from_decimal_bytes(cell, bytes, sizeof(bytes), scale, arena, fault);
}

bool
cell_from_duration(Cell *cell, const char *bytes, Arena *arena, Fault *fault)
{
	uint32_t parts[3];

	memcpy(parts, bytes, sizeof(parts));

	const char *text = arena_printf(arena, "P%uM%uDT%u.%03uS", le32toh(parts[0]), le32toh(parts[1]),
									le32toh(parts[2]) / 1000, le32toh(parts[2]) % 1000);

	if (text == NULL)
		return fault_out_of_memory(fault);
	*cell = (Cell){.bytes = text, .length = (uint32_t) strlen(text), .kind = CELL_STRING};
	return true;
}

static bool
key_is(const char *key, size_t length, const char *name)
{
	return length == strlen(name) && memcmp(key, name, length) == 0;
}

/* Spark changed calendars in 3.0, and for INT96 in 3.1.  Since then it marks the old one. */
bool
spark_wrote_legacy_calendar(const char *key, size_t key_length, const char *value,
							size_t value_length, bool int96)
{
	if (key_is(key, key_length, "org.apache.spark.version"))
		return value_length >= 3 && value[1] == '.' && memcmp(value, int96 ? "3.1" : "3.0", 3) < 0;
	return key_is(key, key_length,
				  int96 ? "org.apache.spark.legacyINT96" : "org.apache.spark.legacyDateTime");
}

/*
 * How many days to add so that a Julian date keeps its spelling: the calendars drift by the leap
 * days that the Gregorian one leaves out.  Such a day becomes March 1, as it does in Spark.
 */
static int64_t
julian_drift(int64_t day)
{
	int64_t year = floor_divide(4 * (day + JULIAN_DAYS_TO_EPOCH) + 3, DAYS_IN_FOUR_YEARS);

	return 2 - floor_divide(year, 100) + floor_divide(year, 400);
}

bool
cell_rebase(Cell *cell, RebaseMode mode, const char *option, Fault *fault)
{
	bool is_timestamp = cell->kind == CELL_TIMESTAMP || cell->kind == CELL_TIMESTAMPTZ;
	int64_t per_day = is_timestamp ? MICROS_PER_DAY : 1;

	if (mode == REBASE_CORRECTED || (!is_timestamp && cell->kind != CELL_DATE) ||
		cell->integer >= GREGORIAN_START_DAY * per_day)
		return true;
	if (mode == REBASE_EXCEPTION)
	{
		fault_set(fault, FAULT_OPTION, "date before 1582-10-15 could be in either calendar");
		return fault_hint(fault,
						  "Set %s to LEGACY if the writer used the Julian calendar for such dates, "
						  "or to CORRECTED if it used the Gregorian one.",
						  option);
	}

	/* A day this far back is no date for PostgreSQL in either calendar. */
	if (cell->integer > INT64_MIN / 8)
		cell->integer += julian_drift(floor_divide(cell->integer, per_day)) * per_day;
	return true;
}

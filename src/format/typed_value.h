/*
 * typed_value.h
 *	  What Parquet, ORC and Avro have in common: varints, decimals, time units and calendars.
 */
#ifndef FORMAT_TYPED_VALUE_H
#define FORMAT_TYPED_VALUE_H

#include "base/arena.h"
#include "base/fault.h"
#include "format/cell.h"
#include "format/read_options.h"

#define MICROS_PER_SECOND INT64_C(1000000)
#define MICROS_PER_DAY (86400 * MICROS_PER_SECOND)

/* 1582-10-15.  The legacy calendar is Julian before this day and Gregorian from it. */
#define GREGORIAN_START_DAY INT64_C(-141427)

/* The most that PostgreSQL's numeric keeps.  A reader checks a declared scale against it. */
#define MAX_DECIMAL_SCALE 16383

typedef enum TimeUnit
{
	UNIT_MILLIS,
	UNIT_MICROS,
	UNIT_NANOS
} TimeUnit;

/* Reads a base-128 number and moves past it.  False if it passes "end" or ten bytes. */
static inline bool
varint_read(const uint8_t **next, const uint8_t *end, uint64_t *value)
{
	const uint8_t *at = *next;
	uint64_t result = 0;

	for (int shift = 0; shift < 64 && at < end; shift += 7)
	{
		uint8_t byte = *at++;

		result |= (uint64_t) (byte & 0x7F) << shift;
		if (byte < 0x80)
		{
			*next = at;
			*value = result;
			return true;
		}
	}
	return false;
}

static inline int64_t
zigzag_decode(uint64_t value)
{
	return (int64_t) ((value >> 1) ^ (0 - (value & 1)));
}

/* Rounds towards the past.  "divisor" is positive. */
static inline int64_t
floor_divide(int64_t value, int64_t divisor)
{
	return value / divisor - (value % divisor < 0);
}

/*
 * A time or timestamp of the given kind.  Digits past the microsecond are cut off.  A count that
 * microseconds cannot hold, or a time outside the day, stays a CELL_INT and so can be rescued.
 */
static inline Cell
cell_from_time_units(CellKind kind, int64_t count, TimeUnit unit)
{
	int64_t micros = unit == UNIT_NANOS ? floor_divide(count, 1000) : count;

	if ((unit == UNIT_MILLIS && __builtin_mul_overflow(count, 1000, &micros)) ||
		(kind == CELL_TIME && (micros < 0 || micros > MICROS_PER_DAY)))
		return (Cell){.integer = count, .kind = CELL_INT};
	return (Cell){.integer = micros, .kind = kind};
}

/* A CELL_STRING, marked if it is not clean. */
extern Cell cell_from_string(const char *bytes, uint32_t length);

/*
 * A CELL_DECIMAL or, past 64 bits, a CELL_NUMBER whose text is in the arena.  The bytes are a
 * big-endian two's complement number of any width.  The scale is from 0 to MAX_DECIMAL_SCALE.
 */
extern bool cell_from_decimal_bytes(Cell *cell, const char *bytes, size_t length, int scale,
									Arena *arena, Fault *fault);
extern bool cell_from_decimal128(Cell *cell, __int128 value, int scale, Arena *arena, Fault *fault);

/* Months, days and milliseconds, of four little-endian bytes each, as an ISO 8601 string. */
extern bool cell_from_duration(Cell *cell, const char *bytes, Arena *arena, Fault *fault);

/*
 * Does a key of a file's metadata, with its value, show that Spark wrote the legacy calendar?
 * INT96 timestamps have a rule of their own.
 */
extern bool spark_wrote_legacy_calendar(const char *key, size_t key_length, const char *value,
										size_t value_length, bool int96);

/* The option if it was given, else what the file says; never REBASE_AUTO. */
static inline RebaseMode
rebase_mode_settle(RebaseMode option, bool file_is_legacy)
{
	if (option != REBASE_AUTO)
		return option;
	return file_is_legacy ? REBASE_LEGACY : REBASE_CORRECTED;
}

/*
 * Under REBASE_LEGACY, gives a date or timestamp before 1582-10-15 the Gregorian day that is
 * spelled as its Julian one.  Under REBASE_EXCEPTION such a value is a fault that names "option".
 * Other cells stay as they are.
 */
extern bool cell_rebase(Cell *cell, RebaseMode mode, const char *option, Fault *fault);

#endif

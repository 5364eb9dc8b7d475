/*
 * scalar.c
 *	  Decoding ORC's scalar types into cells.
 */
#include "format/columnar/text.h"
#include "format/orc/column.h"
#include "format/typed_value.h"

/* 2015-01-01 00:00, on the writer's clocks, in seconds since 1970. */
#define ORC_EPOCH INT64_C(1420070400)
#define MAX_SECONDS (INT64_MAX / MICROS_PER_SECOND - 2 * ORC_EPOCH)
#define NANOS_PER_SECOND 1000000000
#define NANOS_PER_MILLI 1000000

#define MAX_SHORT_DECIMAL_DIGITS 18
#define MAX_DECIMAL_VARINT_BYTES 19
#define MAX_INT128 ((__int128) (~(unsigned __int128) 0 >> 1))

static inline StreamContext *
streams_of(const OrcColumn *column)
{
	return &column->stripe->streams;
}

static void
decode_booleans(OrcColumn *column, Cell *cells, int count, Arena *arena)
{
	uint32_t bits[BATCH_ROWS];

	runs_read_bits(column->numbers, bits, count);
	for (int i = 0; i < count; i++)
		cells[i] = (Cell){.integer = bits[i], .kind = CELL_BOOL};
}

/* Integers, dates and short decimals. */
static void
decode_numbers(OrcColumn *column, Cell *cells, int count, Arena *arena)
{
	const DeclaredType *declared = &column->type->declared;
	Cell blank = {.kind = declared->kind, .scale = (int16_t) declared->scale};
	int64_t values[BATCH_ROWS];

	runs_read(column->numbers, values, count);
	for (int i = 0; i < count; i++)
	{
		cells[i] = blank;
		cells[i].integer = values[i];
	}
}

static void
decode_floats(OrcColumn *column, Cell *cells, int count, Arena *arena)
{
	const uint8_t *bytes = stream_take(column->bytes, count * sizeof(float));

	for (int i = 0; bytes != NULL && i < count; i++)
		cells[i] = (Cell){.real = float_from_bits(load_le32(bytes + i * sizeof(float))),
						  .kind = CELL_FLOAT4};
}

static void
decode_doubles(OrcColumn *column, Cell *cells, int count, Arena *arena)
{
	const uint8_t *bytes = stream_take(column->bytes, count * sizeof(double));

	for (int i = 0; bytes != NULL && i < count; i++)
		cells[i] =
			(Cell){.integer = (int64_t) load_le64(bytes + i * sizeof(double)), .kind = CELL_FLOAT8};
}

static inline uint32_t
next_length(OrcColumn *column)
{
	uint64_t length = runs_next(column->lengths);

	if (length <= MAX_RECORD_BYTES)
		return (uint32_t) length;
	if (!streams_failed(streams_of(column)))
		fault_set(&streams_of(column)->fault, FAULT_LIMIT, "value is larger than %zu MB",
				  MAX_RECORD_BYTES / MEGABYTE);
	return 0;
}

static void
decode_strings(OrcColumn *column, Cell *cells, int count, Arena *arena)
{
	CellKind kind = column->type->declared.kind;
	size_t total = 0;

	for (int i = 0; i < count; i++)
		total += cells[i].length;

	const char *bytes = (const char *) stream_take(column->bytes, total);

	for (int i = 0; bytes != NULL && i < count; i++)
	{
		uint32_t length = cells[i].length;

		cells[i] = (Cell){.bytes = bytes,
						  .length = length,
						  .kind = kind,
						  .flags = kind == CELL_STRING ? padded_text_flags(bytes, length) : 0};
		bytes += length;
	}
}

static void
load_dictionary(OrcColumn *column, uint64_t size)
{
	StreamContext *streams = streams_of(column);
	size_t total = size > MAX_BLOCK_BYTES ? SIZE_MAX : size * sizeof(Cell);
	Cell *entries = total <= MAX_BLOCK_BYTES ? arena_alloc(&streams->file->arena, total) : NULL;

	for (uint64_t i = 0; entries != NULL && i < size && !streams_failed(streams); i++)
		total += entries[i].length = next_length(column);
	if (streams_failed(streams))
		return;
	if (total > MAX_BLOCK_BYTES)
		fault_set(&streams->fault, FAULT_LIMIT, "ORC dictionary is larger than %zu MB",
				  MAX_BLOCK_BYTES / MEGABYTE);
	else if (entries == NULL)
		fault_out_of_memory(&streams->fault);
	else if (file_account(streams->file, total, &streams->fault))
		decode_strings(column, column->dictionary = entries, (int) size, NULL);
}

static void
decode_indexes(OrcColumn *column, Cell *cells, int count, Arena *arena)
{
	uint64_t size = column->stripe->layouts[column->type->id].dictionary_size;
	int64_t indexes[BATCH_ROWS];

	if (column->dictionary == NULL)
		load_dictionary(column, size);
	if (column->dictionary == NULL)
		return;
	runs_read(column->numbers, indexes, count);
	for (int i = 0; i < count; i++)
	{
		if ((uint64_t) indexes[i] >= size)
		{
			streams_fail(streams_of(column), "dictionary index");
			return;
		}
		cells[i] = column->dictionary[indexes[i]];
	}
}

static bool
read_wide_varint(OrcStream *stream, __int128 *value)
{
	unsigned __int128 zigzag = 0;

	for (int shift = 0; shift < 128 && stream->next < stream->end; shift += 7)
	{
		unsigned byte = *stream->next++;

		if (shift == 126 && byte > 3)
			return false;
		zigzag |= (unsigned __int128) (byte & 0x7F) << shift;
		if (byte < 0x80)
		{
			*value = (__int128) ((zigzag >> 1) ^ (0 - (zigzag & 1)));
			return true;
		}
	}
	return false;
}

/* A number past 63 bits, or one with a negative scale. */
static bool
decode_rare_decimal(OrcColumn *column, int64_t scale, Cell *cell, Arena *arena)
{
	__int128 value;
	bool valid = read_wide_varint(column->bytes, &value) && scale <= MAX_DECIMAL_SCALE &&
				 scale >= -MAX_DECIMAL_SCALE;

	for (; valid && scale < 0; scale++)
	{
		valid = value <= MAX_INT128 / 10 && value >= -MAX_INT128 / 10;
		value *= valid ? 10 : 1;
	}
	if (!valid)
		streams_fail(streams_of(column), "decimal");
	return valid &&
		   cell_from_decimal128(cell, value, (int) scale, arena, &streams_of(column)->fault);
}

/* Each value has a scale of its own, which may be less than the column's. */
static void
decode_decimals(OrcColumn *column, Cell *cells, int count, Arena *arena)
{
	OrcStream *stream = column->bytes;
	int64_t scales[BATCH_ROWS];

	runs_read(column->secondary, scales, count);
	stream_want(stream, (size_t) count * MAX_DECIMAL_VARINT_BYTES);
	for (int i = 0; i < count; i++)
	{
		const uint8_t *end = stream->end - stream->next > 9 ? stream->next + 9 : stream->end;
		uint64_t zigzag;

		if ((uint64_t) scales[i] <= MAX_DECIMAL_SCALE && varint_read(&stream->next, end, &zigzag))
			cells[i] = (Cell){.integer = zigzag_decode(zigzag),
							  .kind = CELL_DECIMAL,
							  .scale = (int16_t) scales[i]};
		else if (!decode_rare_decimal(column, scales[i], &cells[i], arena))
			return;
	}
}

/* The low three bits tell how many zeros were cut off the end. */
static inline bool
expand_nanos(int64_t stored, int64_t *nanos)
{
	static const int64_t factors[] = {1, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};

	return !__builtin_mul_overflow(stored >> 3, factors[stored & 7], nanos) &&
		   *nanos<NANOS_PER_SECOND && * nanos> - NANOS_PER_SECOND;
}

/* The time that the writer's clocks showed, or for an instant, UTC's. */
static inline Cell
timestamp_cell(const OrcColumn *column, int64_t stored, int64_t nanos)
{
	if (stored > MAX_SECONDS || stored < -MAX_SECONDS)
		return (Cell){.integer = stored, .kind = CELL_INT};

	/* Before 1970, writers round the milliseconds towards zero and still add the fraction. */
	int64_t seconds = stored + column->epoch;

	seconds -= seconds < 0 && nanos >= NANOS_PER_MILLI;
	seconds += column->stripe->writer.is_java ? zone_java_offset(&column->zone, seconds)
											  : zone_offset(&column->zone, seconds);
	return (Cell){.integer = seconds * MICROS_PER_SECOND + floor_divide(nanos, 1000),
				  .kind = column->type->declared.kind};
}

static void
decode_timestamps(OrcColumn *column, Cell *cells, int count, Arena *arena)
{
	int64_t seconds[BATCH_ROWS];
	int64_t nanos[BATCH_ROWS];

	runs_read(column->numbers, seconds, count);
	runs_read(column->secondary, nanos, count);
	for (int i = 0; i < count; i++)
	{
		if (!expand_nanos(nanos[i], &nanos[i]))
		{
			streams_fail(streams_of(column), "nanoseconds");
			return;
		}
		cells[i] = timestamp_cell(column, seconds[i], nanos[i]);
	}
}

static RunDecoder *
open_integers(const OrcColumn *column, StreamKind kind, bool is_signed)
{
	int id = column->type->id;

	return stripe_open_runs(column->stripe, id, kind, column->stripe->layouts[id].integers,
							is_signed);
}

static void
open_strings(OrcColumn *column)
{
	int id = column->type->id;

	column->is_direct_string = !column->stripe->layouts[id].has_dictionary;
	column->decode = column->is_direct_string ? decode_strings : decode_indexes;
	column->lengths = open_integers(column, STREAM_LENGTH, false);
	column->bytes = stripe_open_stream(
		column->stripe, id, column->is_direct_string ? STREAM_DATA : STREAM_DICTIONARY_DATA);
	if (!column->is_direct_string)
		column->numbers = open_integers(column, STREAM_DATA, false);
}

static void
open_decimals(OrcColumn *column)
{
	const OrcType *type = column->type;

	if (column->stripe->writer.short_decimals && type->declared.precision > 0 &&
		type->declared.precision <= MAX_SHORT_DECIMAL_DIGITS)
	{
		column->decode = decode_numbers;
		column->numbers = stripe_open_runs(column->stripe, type->id, STREAM_DATA, RUNS_V2, true);
		return;
	}
	column->decode = decode_decimals;
	column->bytes = stripe_open_stream(column->stripe, type->id, STREAM_DATA);
	column->secondary = open_integers(column, STREAM_SECONDARY, true);
}

static void
open_timestamps(OrcColumn *column)
{
	Stripe *stripe = column->stripe;

	if (column->type->kind == ORC_TIMESTAMP)
		zone_find(&column->zone, stripe->zones, (const char *) stripe->zone_name.next,
				  proto_length(stripe->zone_name), &stripe->streams.fault);
	column->epoch = zone_instant(&column->zone, ORC_EPOCH);
	column->decode = decode_timestamps;
	column->numbers = open_integers(column, STREAM_DATA, true);
	column->secondary = open_integers(column, STREAM_SECONDARY, false);
}

void
orc_open_scalar(OrcColumn *column)
{
	const OrcType *type = column->type;

	switch (type->kind)
	{
		case ORC_BOOLEAN:
		case ORC_BYTE:
			column->decode = type->kind == ORC_BOOLEAN ? decode_booleans : decode_numbers;
			column->numbers =
				stripe_open_runs(column->stripe, type->id, STREAM_DATA, RUNS_OF_BYTES, true);
			break;
		case ORC_FLOAT:
		case ORC_DOUBLE:
			column->decode = type->kind == ORC_FLOAT ? decode_floats : decode_doubles;
			column->bytes = stripe_open_stream(column->stripe, type->id, STREAM_DATA);
			break;
		case ORC_STRING:
		case ORC_BINARY:
			open_strings(column);
			break;
		case ORC_DECIMAL:
			open_decimals(column);
			break;
		case ORC_TIMESTAMP:
		case ORC_INSTANT:
			open_timestamps(column);
			break;
		default:
			column->decode = decode_numbers;
			column->numbers = open_integers(column, STREAM_DATA, true);
	}
}

/* Returns the number of values, and cuts "count" down to the entries that fit the budget. */
static int
measure_strings(OrcColumn *column, Cell *cells, uint32_t *present, int *count, size_t budget)
{
	size_t total = 0;
	int values = 0;
	int entries = 0;

	for (; entries < *count && total <= budget; entries++)
	{
		if ((present[entries] = orc_next_is_present(column)))
			total += cells[values++].length = next_length(column);
	}
	*count = entries;
	return values;
}

static void
rebase_values(OrcColumn *column, Cell *cells, int count)
{
	RebaseMode mode = column->stripe->writer.rebase;
	CellKind kind = column->type->declared.kind;

	if (mode == REBASE_CORRECTED ||
		(kind != CELL_DATE && kind != CELL_TIMESTAMP && kind != CELL_TIMESTAMPTZ))
		return;

	int64_t start = GREGORIAN_START_DAY * (kind == CELL_DATE ? 1 : MICROS_PER_DAY);

	for (int i = 0; i < count; i++)
	{
		if (cells[i].integer < start &&
			!cell_rebase(&cells[i], mode, "datetimeRebaseMode", &streams_of(column)->fault))
			return;
	}
}

int
orc_read_scalars(OrcColumn *column, Cell *cells, int count, size_t budget, Arena *arena)
{
	uint32_t present[BATCH_ROWS];
	int values = 0;

	if (column->is_direct_string)
		values = measure_strings(column, cells, present, &count, budget);
	else if (column->row_present == NULL)
		values = column->present == NULL ? count : runs_read_bits(column->present, present, count);
	else
	{
		for (int i = 0; i < count; i++)
			values += (int) (present[i] = orc_next_is_present(column));
	}
	if (values > 0)
		column->decode(column, cells, values, arena);
	if (streams_failed(streams_of(column)))
		return count;
	rebase_values(column, cells, values);
	spread_values(cells, values, present, 1, count);
	return count;
}

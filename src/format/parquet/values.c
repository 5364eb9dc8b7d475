/*
 * values.c
 *	  Decoding the values of a Parquet page, in any encoding, into cells.
 *
 * A page chooses one decode function, which fills cells with stored values and returns false if the
 * page is invalid.  BYTE_STREAM_SPLIT and ALP pages are first rewritten as PLAIN.
 */
#include "format/parquet/values.h"

static inline size_t
bytes_left(const ValueDecoder *decoder)
{
	return decoder->end - decoder->next;
}

static bool
decode_nothing(ValueDecoder *decoder, Cell *cells, int count)
{
	return false;
}

/* The values at these places, or with none, the first "count".  Inlined to settle which. */
static inline __attribute__((always_inline)) void
load_fixed(const ParquetType *type, const uint8_t *values, const uint32_t *places, Cell *cells,
		   int count)
{
	size_t width = type->width;
	Cell blank = type->blank;

	if (parquet_type_has_bytes(type))
	{
		blank.length = (uint32_t) width;
		for (int i = 0; i < count; i++)
		{
			cells[i] = blank;
			cells[i].bytes = (const char *) values + (places ? places[i] : (size_t) i) * width;
		}
		return;
	}

	/* The shifts extend the sign of a 4-byte value, and leave an 8-byte one alone. */
	int shift = 64 - 8 * (int) width;

	for (int i = 0; i < count; i++)
	{
		uint64_t bits = load_le64(values + (places ? places[i] : (size_t) i) * width);

		cells[i] = blank;
		cells[i].integer = (int64_t) (bits << shift) >> shift;
	}
}

static bool
decode_fixed(ValueDecoder *decoder, Cell *cells, int count)
{
	size_t length = (size_t) count * decoder->type->width;

	if (length > bytes_left(decoder))
		return false;
	load_fixed(decoder->type, decoder->next, NULL, cells, count);
	decoder->next += length;
	return true;
}

static bool
decode_byte_arrays(ValueDecoder *decoder, Cell *cells, int count)
{
	const uint8_t *next = decoder->next;
	const uint8_t *end = decoder->end;
	Cell blank = decoder->type->blank;

	for (int i = 0; i < count; i++)
	{
		uint32_t length = load_le32(next);

		if ((size_t) length + 4 > (size_t) (end - next))
			return false;
		cells[i] = blank;
		cells[i].bytes = (const char *) next + 4;
		cells[i].length = length;
		next += (size_t) length + 4;
	}
	decoder->next = next;
	return true;
}

static bool
decode_booleans(ValueDecoder *decoder, Cell *cells, int count)
{
	uint32_t bits[BATCH_ROWS];

	if (!hybrid_read(&decoder->hybrid, bits, count))
		return false;
	for (int i = 0; i < count; i++)
		cells[i] = (Cell){.integer = bits[i] != 0, .kind = CELL_BOOL};
	return true;
}

static bool
decode_indexes(ValueDecoder *decoder, Cell *cells, int count)
{
	const Cell *entries = decoder->dictionary_cells;
	uint32_t indexes[BATCH_ROWS];
	uint32_t highest = 0;

	if (!hybrid_read(&decoder->hybrid, indexes, count))
		return false;
	for (int i = 0; i < count; i++)
		highest = indexes[i] > highest ? indexes[i] : highest;
	if (highest >= decoder->dictionary_size)
		return false;
	if (entries == NULL)
		load_fixed(decoder->type, decoder->dictionary, indexes, cells, count);
	for (int i = 0; entries != NULL && i < count; i++)
		cells[i] = entries[indexes[i]];
	return true;
}

static bool
decode_deltas(ValueDecoder *decoder, Cell *cells, int count)
{
	bool narrow = decoder->type->physical == PHYSICAL_INT32;
	Cell blank = decoder->type->blank;
	int64_t values[BATCH_ROWS];

	if (!delta_read(&decoder->numbers, values, count))
		return false;
	for (int i = 0; i < count; i++)
	{
		cells[i] = blank;
		cells[i].integer = narrow ? (int32_t) values[i] : values[i];
	}
	return true;
}

static bool
decode_delta_lengths(ValueDecoder *decoder, Cell *cells, int count)
{
	int64_t lengths[BATCH_ROWS];

	if (!delta_read(&decoder->numbers, lengths, count))
		return false;
	for (int i = 0; i < count; i++)
	{
		uint32_t length = (uint32_t) lengths[i];

		if (length > bytes_left(decoder))
			return false;
		cells[i] = decoder->type->blank;
		cells[i].bytes = (const char *) decoder->next;
		cells[i].length = length;
		decoder->next += length;
	}
	return true;
}

/* Puts the start of the previous value in front of the cell's own bytes. */
static bool
prepend_prefix(ValueDecoder *decoder, Cell *cell, const char *previous, uint32_t prefix)
{
	char *whole = arena_alloc(decoder->arena, (size_t) prefix + cell->length + PADDING);

	if (whole == NULL)
	{
		decoder->scratch.bytes.failed = true;
		return false;
	}
	memcpy(whole, previous, prefix);
	memcpy(whole + prefix, cell->bytes, cell->length);
	cell->bytes = whole;
	cell->length += prefix;
	return true;
}

static bool
decode_prefixed(ValueDecoder *decoder, Cell *cells, int count)
{
	Bytes *saved = &decoder->scratch.bytes;
	Cell previous = {.bytes = saved->data, .length = (uint32_t) saved->length};
	int64_t prefixes[BATCH_ROWS];

	if (!delta_read(&decoder->prefixes, prefixes, count) ||
		!decode_delta_lengths(decoder, cells, count))
		return false;
	for (int i = 0; i < count; previous = cells[i++])
	{
		uint32_t prefix = (uint32_t) prefixes[i];

		if (prefix > previous.length || prefix > MAX_BLOCK_BYTES ||
			(prefix > 0 && !prepend_prefix(decoder, &cells[i], previous.bytes, prefix)) ||
			(decoder->type->width > 0 && cells[i].length != decoder->type->width))
			return false;
	}
	saved->length = 0;
	bytes_append(saved, previous.bytes, previous.length);
	return !saved->failed;
}

/* Starts on packed lengths, and reads a copy through to find the greatest and their end. */
static bool
start_lengths(ValueDecoder *decoder, DeltaDecoder *lengths, int32_t count, size_t *longest)
{
	if (!delta_init(lengths, decoder->next, decoder->end) || lengths->left > (uint64_t) count)
		return false;

	DeltaDecoder ahead = *lengths;
	int64_t values[BATCH_ROWS];

	while (ahead.left > 0)
	{
		int step = ahead.left < BATCH_ROWS ? (int) ahead.left : BATCH_ROWS;

		if (!delta_read(&ahead, values, step))
			return false;
		for (int i = 0; longest != NULL && i < step; i++)
			*longest = (uint32_t) values[i] > *longest ? (uint32_t) values[i] : *longest;
	}
	decoder->next = ahead.next;
	return true;
}

static bool
start_plain(ValueDecoder *decoder)
{
	if (decoder->type->physical == PHYSICAL_BOOLEAN)
	{
		hybrid_init_packed(&decoder->hybrid, RUN_PACKED, decoder->next, bytes_left(decoder), 1);
		decoder->decode = decode_booleans;
	}
	else
		decoder->decode = decoder->type->width > 0 ? decode_fixed : decode_byte_arrays;
	return true;
}

static bool
start_indexes(ValueDecoder *decoder)
{
	hybrid_init(&decoder->hybrid, decoder->next + 1, bytes_left(decoder) - 1, *decoder->next);
	decoder->decode = decode_indexes;
	decoder->uses_dictionary = true;
	return decoder->hybrid.width <= 32;
}

static bool
start_boolean_runs(ValueDecoder *decoder)
{
	size_t length = load_le32(decoder->next);

	if (length + 4 > bytes_left(decoder))
		return false;
	hybrid_init(&decoder->hybrid, decoder->next + 4, length, 1);
	decoder->decode = decode_booleans;
	return true;
}

/* The page holds every value's first byte, then every value's second, and so on. */
static bool
join_byte_streams(const uint8_t *bytes, size_t length, size_t width, Bytes *out)
{
	size_t count = length / width;

	if (length % width != 0 || !bytes_reserve(out, length))
		return false;
	for (size_t stream = 0; stream < width; stream++)
	{
		char *target = out->data + stream;

		for (size_t i = 0; i < count; i++)
			target[i * width] = (char) *bytes++;
	}
	out->length = length;
	return true;
}

static bool
start_rewritten(ValueDecoder *decoder, PageEncoding encoding, int32_t count)
{
	Bytes *plain = &decoder->scratch.bytes;
	uint32_t width = decoder->type->width;

	plain->length = 0;
	if (!(encoding == ENCODING_ALP
			  ? alp_expand(decoder->next, bytes_left(decoder), width, count, plain)
			  : join_byte_streams(decoder->next, bytes_left(decoder), width, plain)) ||
		!bytes_reserve(plain, PADDING))
		return false;
	decoder->next = (const uint8_t *) plain->data;
	decoder->end = decoder->next + plain->length;
	return start_plain(decoder);
}

static bool
start_encoding(ValueDecoder *decoder, PageEncoding encoding, int32_t count)
{
	PhysicalType physical = decoder->type->physical;

	switch (encoding)
	{
		case ENCODING_PLAIN:
			return start_plain(decoder);
		case ENCODING_PLAIN_DICTIONARY:
		case ENCODING_RLE_DICTIONARY:
			return start_indexes(decoder);
		case ENCODING_RLE:
			return physical == PHYSICAL_BOOLEAN && start_boolean_runs(decoder);
		case ENCODING_DELTA_BINARY_PACKED:
			decoder->decode = decode_deltas;
			return (physical == PHYSICAL_INT32 || physical == PHYSICAL_INT64) &&
				   delta_init(&decoder->numbers, decoder->next, decoder->end);
		case ENCODING_DELTA_LENGTH_BYTE_ARRAY:
			decoder->decode = decode_delta_lengths;
			return physical == PHYSICAL_BYTE_ARRAY &&
				   start_lengths(decoder, &decoder->numbers, count, NULL);
		case ENCODING_DELTA_BYTE_ARRAY:
			decoder->decode = decode_prefixed;
			return physical >= PHYSICAL_BYTE_ARRAY &&
				   start_lengths(decoder, &decoder->prefixes, count, &decoder->longest_prefix) &&
				   start_lengths(decoder, &decoder->numbers, count, NULL);
		case ENCODING_BYTE_STREAM_SPLIT:
			return decoder->type->width > 0 && start_rewritten(decoder, encoding, count);
		case ENCODING_ALP:
			return (physical == PHYSICAL_FLOAT || physical == PHYSICAL_DOUBLE) &&
				   start_rewritten(decoder, encoding, count);
		default:
			return false;
	}
}

static bool
report_failure(const ValueDecoder *decoder, Fault *fault)
{
	if (decoder->scratch.bytes.failed)
		return fault_out_of_memory(fault);
	return file_damaged(decoder->file, "values", fault);
}

bool
values_start(ValueDecoder *decoder, int32_t encoding, const uint8_t *bytes, size_t length,
			 int32_t count, Fault *fault)
{
	if (encoding < ENCODING_PLAIN || encoding > ENCODING_ALP)
		return fault_set(fault, FAULT_UNSUPPORTED, "Parquet encoding %d is not supported",
						 encoding);
	decoder->next = bytes;
	decoder->end = bytes + length;
	decoder->decode = decode_nothing;
	decoder->uses_dictionary = false;
	decoder->longest_prefix = 0;

	/* A page of nulls may lack even its encoding's header. */
	if (length > 0 && !start_encoding(decoder, encoding, count))
		return report_failure(decoder, fault);
	return file_account(decoder->file, decoder->scratch.bytes.length, fault);
}

bool
values_read(ValueDecoder *decoder, Cell *cells, int count, Arena *arena, Fault *fault)
{
	if (count == 0)
		return true;
	decoder->arena = arena;
	if (!decoder->decode(decoder, cells, count))
		return report_failure(decoder, fault);
	if (decoder->uses_dictionary && decoder->dictionary_cells != NULL)
		return true;
	return parquet_convert(decoder->type, cells, count, arena, fault);
}

static bool
convert_dictionary(ValueDecoder *decoder, Arena *arena, uint32_t count, Fault *fault)
{
	if (count > MAX_BLOCK_BYTES / sizeof(Cell))
		return fault_set(fault, FAULT_LIMIT, "Parquet dictionary is larger than %zu MB",
						 MAX_BLOCK_BYTES / MEGABYTE);
	if ((decoder->dictionary_cells = arena_alloc(arena, count * sizeof(Cell))) == NULL)
		return fault_out_of_memory(fault);
	for (size_t done = 0, counted = 0; done < count; done += BATCH_ROWS)
	{
		int step = count - done < BATCH_ROWS ? (int) (count - done) : BATCH_ROWS;

		if (fault_if_interrupted(fault) ||
			!values_read(decoder, decoder->dictionary_cells + done, step, arena, fault) ||
			!file_account(decoder->file, arena->size - counted, fault))
			return false;
		counted = arena->size;
	}
	return true;
}

bool
values_set_dictionary(ValueDecoder *decoder, Scratch *dictionary, uint32_t count, Fault *fault)
{
	size_t length = dictionary->bytes.length;
	size_t width = decoder->type->width;

	decoder->dictionary = (const uint8_t *) dictionary->bytes.data;
	decoder->dictionary_size = count;
	if (count * width > length || count / 8 > length)
		return file_damaged(decoder->file, "dictionary page", fault);
	return width > 0 || (values_start(decoder, ENCODING_PLAIN, decoder->dictionary, length,
									  (int32_t) count, fault) &&
						 convert_dictionary(decoder, &dictionary->arena, count, fault));
}

/*
 * runs.c
 *	  ORC's run-length encodings of bytes, booleans and integers.
 *
 * The longest possible run is buffered first, so a run is parsed from plain memory.  Each parser
 * returns the number of values, or 0 if the run is invalid or cut short.  Arithmetic wraps around,
 * as it does in the writers.
 */
#include "format/orc/runs.h"

#include "format/typed_value.h"

#define MAX_PATCHES 31
#define MAX_RUN_BYTES (32 + 8 * (MAX_RUN + MAX_PATCHES))
#define MIN_REPEATS 3

/* By a five-bit code. */
static const uint8_t bit_widths[32] = {1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11,
									   12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22,
									   23, 24, 26, 28, 30, 32, 40, 48, 56, 64};

static inline bool
has_bytes(const OrcStream *stream, size_t count)
{
	return (size_t) (stream->end - stream->next) >= count;
}

static inline bool
read_varint(OrcStream *stream, bool is_signed, uint64_t *value)
{
	if (!varint_read(&stream->next, stream->end, value))
		return false;
	if (is_signed)
		*value = zigzag_decode(*value);
	return true;
}

static int
fill_sequence(uint64_t *values, int count, uint64_t first, uint64_t step)
{
	for (int i = 0; i < count; i++, first += step)
		values[i] = first;
	return count;
}

static inline int64_t
signed_byte(uint8_t byte)
{
	return (byte ^ 0x80) - 0x80;
}

static int
parse_byte_run(OrcStream *stream, uint64_t *values)
{
	int header = *stream->next++;
	int literals = header < 0x80 ? 1 : 0x100 - header;

	if (!has_bytes(stream, literals))
		return 0;
	for (int i = 0; i < literals; i++)
		values[i] = signed_byte(*stream->next++);
	return header < 0x80 ? fill_sequence(values, header + MIN_REPEATS, values[0], 0) : literals;
}

static int
parse_v1_run(OrcStream *stream, bool is_signed, uint64_t *values)
{
	int header = *stream->next++;

	if (header >= 0x80)
	{
		for (int i = 0; i < 0x100 - header; i++)
		{
			if (!read_varint(stream, is_signed, &values[i]))
				return 0;
		}
		return 0x100 - header;
	}
	if (!has_bytes(stream, 1))
		return 0;

	int64_t step = signed_byte(*stream->next++);

	return read_varint(stream, is_signed, values)
			   ? fill_sequence(values, header + MIN_REPEATS, values[0], step)
			   : 0;
}

/* The width is one of bit_widths, or whole bytes for a single value. */
static bool
unpack_bits(OrcStream *stream, int width, uint64_t *values, int count)
{
	const uint8_t *bytes = stream->next;
	size_t length = ((size_t) count * width + 7) / 8;

	if (!has_bytes(stream, length))
		return false;
	for (size_t i = 0, bit = 0; i < (size_t) count; i++, bit += width)
		values[i] = load_bits_be(bytes, bit, width);
	stream->next += length;
	return true;
}

static int
parse_short_repeat(OrcStream *stream, bool is_signed, uint64_t *values)
{
	int header = *stream->next++;
	uint64_t value;

	if (!unpack_bits(stream, 8 * ((header >> 3) + 1), &value, 1))
		return 0;
	return fill_sequence(values, (header & 7) + MIN_REPEATS,
						 is_signed ? (uint64_t) zigzag_decode(value) : value, 0);
}

static bool
parse_direct(OrcStream *stream, bool is_signed, int width, uint64_t *values, int count)
{
	if (!unpack_bits(stream, width, values, count))
		return false;
	for (int i = 0; is_signed && i < count; i++)
		values[i] = zigzag_decode(values[i]);
	return true;
}

/* Each patch is the distance from the last patched value, and the bits that this one is missing. */
static bool
apply_patches(OrcStream *stream, const uint8_t *header, int width, uint64_t *values, int count)
{
	int patch_width = bit_widths[header[0] & 0x1F];
	int entry_width = patch_width + (header[1] >> 5) + 1;
	int patch_count = header[1] & 0x1F;
	uint64_t patches[MAX_PATCHES];
	int code = 0;

	if (entry_width > 64 || width == 64)
		return false;
	while (bit_widths[code] < entry_width)
		code++;
	if (!unpack_bits(stream, bit_widths[code], patches, patch_count))
		return false;
	for (uint64_t i = 0, position = 0; i < (uint64_t) patch_count; i++)
	{
		if ((position += patches[i] >> patch_width) >= (uint64_t) count)
			return false;
		values[position] |= (patches[i] & ((UINT64_C(1) << patch_width) - 1)) << width;
	}
	return true;
}

static bool
parse_patched_base(OrcStream *stream, int width, uint64_t *values, int count)
{
	const uint8_t *header = stream->next;
	uint64_t base;

	if (!has_bytes(stream, 2))
		return false;
	stream->next += 2;

	int base_width = 8 * ((header[0] >> 5) + 1);
	uint64_t sign = UINT64_C(1) << (base_width - 1);

	if (!unpack_bits(stream, base_width, &base, 1) || !unpack_bits(stream, width, values, count) ||
		!apply_patches(stream, header, width, values, count))
		return false;
	if (base & sign)
		base = sign - base;
	for (int i = 0; i < count; i++)
		values[i] += base;
	return true;
}

/* A width of 0 means that every step is the same as the first. */
static bool
parse_deltas(OrcStream *stream, bool is_signed, int width, uint64_t *values, int count)
{
	uint64_t first;
	uint64_t step;

	if (!read_varint(stream, is_signed, &first) || !read_varint(stream, true, &step))
		return false;
	fill_sequence(values, width == 0 ? count : 2, first, step);
	if (width == 0)
		return true;
	if (count < 2 || !unpack_bits(stream, width, values + 2, count - 2))
		return false;

	uint64_t direction = (int64_t) step < 0 ? UINT64_MAX : 1;
	uint64_t last = values[1];

	for (int i = 2; i < count; i++)
		values[i] = last += direction * values[i];
	return true;
}

static int
parse_v2_run(OrcStream *stream, bool is_signed, uint64_t *values)
{
	const uint8_t *header = stream->next;
	int kind = header[0] >> 6;

	if (kind == 0)
		return parse_short_repeat(stream, is_signed, values);
	if (!has_bytes(stream, 2))
		return 0;
	stream->next += 2;

	int code = (header[0] >> 1) & 0x1F;
	int width = bit_widths[code];
	int count = ((header[0] & 1) << 8 | header[1]) + 1;

	if (kind == 1)
		return parse_direct(stream, is_signed, width, values, count) ? count : 0;
	if (kind == 2)
		return parse_patched_base(stream, width, values, count) ? count : 0;
	return parse_deltas(stream, is_signed, code == 0 ? 0 : width, values, count) ? count : 0;
}

void
runs_refill(RunDecoder *decoder)
{
	OrcStream *stream = &decoder->stream;
	uint64_t *values = (uint64_t *) decoder->values;

	stream_want(stream, MAX_RUN_BYTES);
	decoder->position = 0;
	if (!has_bytes(stream, 1))
		decoder->count = 0;
	else if (decoder->encoding == RUNS_OF_BYTES)
		decoder->count = parse_byte_run(stream, values);
	else if (decoder->encoding == RUNS_V1)
		decoder->count = parse_v1_run(stream, decoder->is_signed, values);
	else
		decoder->count = parse_v2_run(stream, decoder->is_signed, values);
	if (decoder->count == 0)
	{
		streams_fail(stream->context, "run-length encoding");
		decoder->count = fill_sequence(values, MAX_RUN, 0, 0);
	}
}

void
runs_read(RunDecoder *decoder, int64_t *values, int count)
{
	while (count > 0)
	{
		if (decoder->position == decoder->count)
			runs_refill(decoder);

		int ready = decoder->count - decoder->position;
		int step = ready < count ? ready : count;

		memcpy(values, decoder->values + decoder->position, step * sizeof(int64_t));
		decoder->position += step;
		values += step;
		count -= step;
	}
}

int
runs_read_bits(RunDecoder *decoder, uint32_t *bits, int count)
{
	uint32_t ones = 0;
	int i = 0;

	for (; i < count && decoder->bit_count > 0; i++)
		ones += bits[i] = runs_next_bit(decoder);
	for (; i + 8 <= count; i += 8)
	{
		uint32_t byte = (uint8_t) runs_next(decoder);

#pragma GCC unroll 8
		for (int j = 0; j < 8; j++)
			ones += bits[i + j] = (byte >> (7 - j)) & 1;
	}
	for (; i < count; i++)
		ones += bits[i] = runs_next_bit(decoder);
	return (int) ones;
}

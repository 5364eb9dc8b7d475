/*
 * alp.c
 *	  Parquet's adaptive lossless floating-point encoding.
 *
 * A page is a series of vectors.  Each holds its values as packed integers with two powers of ten
 * to multiply them by, and lists verbatim the values that this would not give back exactly.
 */
#include "format/parquet/values.h"

#define PAGE_HEADER_BYTES 7
#define MAX_FLOAT_EXPONENT 10
#define MAX_DOUBLE_EXPONENT 18

/* The format demands these very constants, and the order in which they are applied. */
static const double powers[] = {1e0,  1e1,	1e2,  1e3,	1e4,  1e5,	1e6,  1e7,	1e8, 1e9,
								1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};
static const double inverses[] = {1e0,	 1e-1,	1e-2,  1e-3,  1e-4,	 1e-5,	1e-6,
								  1e-7,	 1e-8,	1e-9,  1e-10, 1e-11, 1e-12, 1e-13,
								  1e-14, 1e-15, 1e-16, 1e-17, 1e-18};
static const float float_inverses[] = {1e0F,  1e-1F, 1e-2F, 1e-3F, 1e-4F, 1e-5F,
									   1e-6F, 1e-7F, 1e-8F, 1e-9F, 1e-10F};

static void
store_value(char *out, uint32_t width, uint64_t number, int exponent, int factor)
{
	union
	{
		float single;
		double real;
		uint32_t narrow;
		uint64_t wide;
	} value;

	if (width == sizeof(float))
	{
		value.single = (float) (int32_t) number * (float) powers[factor] * float_inverses[exponent];
		value.narrow = htole32(value.narrow);
	}
	else
	{
		value.real = (double) (int64_t) number * powers[factor] * inverses[exponent];
		value.wide = htole64(value.wide);
	}
	memcpy(out, &value, width);
}

static bool
expand_vector(const uint8_t *vector, size_t length, uint32_t width, size_t count, char *out)
{
	size_t header = 5 + width;

	if (length < header)
		return false;

	int exponent = vector[0];
	int factor = vector[1];
	size_t exceptions = load_le(vector + 2, 2);
	uint64_t base = load_le(vector + 4, (int) width);
	uint32_t bits = vector[header - 1];
	size_t packed = (count * bits + 7) / 8;

	if (exponent > (width == sizeof(float) ? MAX_FLOAT_EXPONENT : MAX_DOUBLE_EXPONENT) ||
		factor > exponent || bits > 8 * width ||
		header + packed + exceptions * (2 + width) > length)
		return false;
	for (size_t i = 0; i < count; i++)
		store_value(out + i * width, width,
					base + load_bits_le(vector + header, i * bits, (int) bits), exponent, factor);

	const uint8_t *positions = vector + header + packed;

	for (size_t i = 0; i < exceptions; i++)
	{
		size_t position = load_le(positions + 2 * i, 2);

		if (position >= count)
			return false;
		memcpy(out + position * width, positions + 2 * exceptions + i * width, width);
	}
	return true;
}

bool
alp_expand(const uint8_t *bytes, size_t length, uint32_t width, uint32_t count, Bytes *out)
{
	if (length < PAGE_HEADER_BYTES || bytes[0] != 0 || bytes[1] != 0 || bytes[2] < 3 ||
		bytes[2] > 15)
		return false;

	size_t vector_size = (size_t) 1 << bytes[2];
	size_t left = load_le32(bytes + 3);
	const uint8_t *body = bytes + PAGE_HEADER_BYTES;

	length -= PAGE_HEADER_BYTES;
	if (left > count || left * width > MAX_BLOCK_BYTES ||
		(left + vector_size - 1) / vector_size * 4 > length || !bytes_reserve(out, left * width))
		return false;
	for (const uint8_t *offsets = body; left > 0; offsets += 4)
	{
		size_t offset = load_le32(offsets);
		size_t step = left < vector_size ? left : vector_size;

		if (offset > length ||
			!expand_vector(body + offset, length - offset, width, step, out->data + out->length))
			return false;
		out->length += step * width;
		left -= step;
	}
	return true;
}

/*
 * packed.c
 *	  Parquet's two ways of packing integers: runs mixed with bit packing, and deltas.
 *
 * Writers may leave out the padding of a last run or miniblock, so each counts only as far as its
 * bytes go.
 */
#include "format/parquet/packed.h"

#include "format/typed_value.h"

void
hybrid_init(HybridDecoder *decoder, const uint8_t *bytes, size_t length, int width)
{
	*decoder = (HybridDecoder){.next = bytes, .end = bytes + length, .width = width};
}

void
hybrid_init_packed(HybridDecoder *decoder, RunKind kind, const uint8_t *bytes, size_t length,
				   int width)
{
	hybrid_init(decoder, bytes + length, 0, width);
	decoder->kind = kind;
	decoder->bits = bytes;
	decoder->left = length * 8 / width;
}

/* Moves past "count" packed values, a multiple of 8, and returns how many of them are there. */
static uint64_t
take_packed(const uint8_t **next, const uint8_t *end, uint64_t count, int width)
{
	uint64_t available = end - *next;

	if (count / 8 * width <= available)
	{
		*next += count / 8 * width;
		return count;
	}
	*next = end;
	return available * 8 / width;
}

static bool
start_run(HybridDecoder *decoder)
{
	int value_bytes = (decoder->width + 7) / 8;
	uint64_t header;

	if (!varint_read(&decoder->next, decoder->end, &header) || header > UINT32_MAX)
		return false;
	if (header & 1)
	{
		decoder->kind = RUN_PACKED;
		decoder->bits = decoder->next;
		decoder->bit = 0;
		decoder->left = take_packed(&decoder->next, decoder->end, header / 2 * 8, decoder->width);
		return true;
	}
	if (decoder->end - decoder->next < value_bytes)
		return false;
	decoder->kind = RUN_REPEATED;
	decoder->value = (uint32_t) load_le(decoder->next, value_bytes);
	decoder->left = header / 2;
	decoder->next += value_bytes;
	return true;
}

static void
read_from_run(HybridDecoder *decoder, uint32_t *values, int count)
{
	const uint8_t *bits = decoder->bits;
	uint64_t mask = (UINT64_C(1) << decoder->width) - 1;
	uint32_t value = decoder->value;
	size_t bit = decoder->bit;
	int width = decoder->width;

	if (decoder->kind == RUN_REPEATED)
	{
		for (int i = 0; i < count; i++)
			values[i] = value;
	}
	else if (decoder->kind == RUN_PACKED)
	{
		for (int i = 0; i < count; i++, bit += width)
			values[i] = (uint32_t) ((load_le64(bits + bit / 8) >> (bit % 8)) & mask);
	}
	else
	{
		for (int i = 0; i < count; i++, bit += width)
			values[i] = (uint32_t) load_bits_be(bits, bit, width);
	}
	decoder->bit = bit;
	decoder->left -= count;
}

bool
hybrid_read(HybridDecoder *decoder, uint32_t *values, int count)
{
	while (count > 0)
	{
		if (decoder->left == 0 && !start_run(decoder))
			return false;

		int step = decoder->left < (uint64_t) count ? (int) decoder->left : count;

		read_from_run(decoder, values, step);
		values += step;
		count -= step;
	}
	return true;
}

bool
hybrid_skip_run(HybridDecoder *decoder, uint32_t value, int count)
{
	HybridDecoder ahead = *decoder;

	if ((ahead.left == 0 && !start_run(&ahead)) || ahead.kind != RUN_REPEATED ||
		ahead.value != value || ahead.left < (uint64_t) count)
		return false;
	ahead.left -= count;
	*decoder = ahead;
	return true;
}

bool
delta_init(DeltaDecoder *decoder, const uint8_t *bytes, const uint8_t *end)
{
	uint64_t block_size;

	*decoder = (DeltaDecoder){.next = bytes, .end = end, .at_first = true};
	if (!varint_read(&decoder->next, end, &block_size) ||
		!varint_read(&decoder->next, end, &decoder->miniblocks) ||
		!varint_read(&decoder->next, end, &decoder->left) ||
		!varint_read(&decoder->next, end, &decoder->last) || block_size == 0 ||
		block_size > UINT32_MAX || decoder->miniblocks == 0 || decoder->miniblocks > block_size)
		return false;
	decoder->last = zigzag_decode(decoder->last);
	decoder->miniblock_size = block_size / decoder->miniblocks;
	return block_size % (decoder->miniblocks * 8) == 0;
}

static bool
start_miniblock(DeltaDecoder *decoder)
{
	if (decoder->widths == decoder->widths_end)
	{
		if (!varint_read(&decoder->next, decoder->end, &decoder->min_delta) ||
			decoder->miniblocks > (uint64_t) (decoder->end - decoder->next))
			return false;
		decoder->min_delta = zigzag_decode(decoder->min_delta);
		decoder->widths = decoder->next;
		decoder->widths_end = decoder->next += decoder->miniblocks;
	}
	decoder->width = *decoder->widths++;
	decoder->bits = decoder->next;
	decoder->bit = 0;
	decoder->miniblock_left =
		take_packed(&decoder->next, decoder->end, decoder->miniblock_size, decoder->width);
	return decoder->width <= 64 && decoder->miniblock_left > 0;
}

static void
read_from_miniblock(DeltaDecoder *decoder, int64_t *values, int count)
{
	const uint8_t *bits = decoder->bits;
	uint64_t min_delta = decoder->min_delta;
	uint64_t last = decoder->last;
	size_t bit = decoder->bit;
	int width = decoder->width;

	for (int i = 0; i < count; i++, bit += width)
	{
		last += min_delta + load_bits_le(bits, bit, width);
		values[i] = (int64_t) last;
	}
	decoder->last = last;
	decoder->bit = bit;
	decoder->miniblock_left -= count;
}

bool
delta_read(DeltaDecoder *decoder, int64_t *values, int count)
{
	if ((uint64_t) count > decoder->left)
		return false;
	decoder->left -= count;
	if (decoder->at_first && count > 0)
	{
		decoder->at_first = false;
		*values++ = (int64_t) decoder->last;
		count--;
	}
	while (count > 0)
	{
		if (decoder->miniblock_left == 0 && !start_miniblock(decoder))
			return false;

		int step =
			decoder->miniblock_left < (uint64_t) count ? (int) decoder->miniblock_left : count;

		read_from_miniblock(decoder, values, step);
		values += step;
		count -= step;
	}
	return true;
}

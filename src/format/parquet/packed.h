/*
 * packed.h
 *	  Parquet's two ways of packing integers: runs mixed with bit packing, and deltas.
 *
 * The bytes must be followed by padding.  A function returns false if they are invalid or too few.
 */
#ifndef FORMAT_PARQUET_PACKED_H
#define FORMAT_PARQUET_PACKED_H

#include "format/columnar/file.h"

typedef enum RunKind
{
	RUN_REPEATED,
	RUN_PACKED,
	RUN_PACKED_FROM_TOP /* the deprecated BIT_PACKED encoding of levels */
} RunKind;

typedef struct HybridDecoder
{
	const uint8_t *next; /* the header of the next run */
	const uint8_t *end;
	int width;

	RunKind kind;
	uint64_t left; /* in this run */
	uint32_t value;
	const uint8_t *bits;
	size_t bit;
} HybridDecoder;

typedef struct DeltaDecoder
{
	const uint8_t *next; /* after the current miniblock */
	const uint8_t *end;
	uint64_t miniblocks; /* in a block */
	uint64_t miniblock_size;
	uint64_t left;
	uint64_t last;
	bool at_first;

	uint64_t min_delta;
	const uint8_t *widths; /* of the block's miniblocks that are still to come */
	const uint8_t *widths_end;

	int width;
	uint64_t miniblock_left;
	const uint8_t *bits;
	size_t bit;
} DeltaDecoder;

/* Up to 64 bits that start at a bit, counting from the bottom of each byte. */
static inline uint64_t
load_bits_le(const uint8_t *bytes, size_t bit, int width)
{
	uint64_t value = load_le64(bytes + bit / 8) >> (bit % 8);

	if (width > 56)
		value |= (uint64_t) bytes[bit / 8 + 8] << 1 << (63 - bit % 8);
	return width == 64 ? value : value & ((UINT64_C(1) << width) - 1);
}

/* The width is from 0 to 32. */
extern void hybrid_init(HybridDecoder *decoder, const uint8_t *bytes, size_t length, int width);

/* For bytes that are one packed run, with no header.  The width is at least 1. */
extern void hybrid_init_packed(HybridDecoder *decoder, RunKind kind, const uint8_t *bytes,
							   size_t length, int width);
extern bool hybrid_read(HybridDecoder *decoder, uint32_t *values, int count);

/* Passes over the next "count" values if they are one run of this value. */
extern bool hybrid_skip_run(HybridDecoder *decoder, uint32_t value, int count);

extern bool delta_init(DeltaDecoder *decoder, const uint8_t *bytes, const uint8_t *end);
extern bool delta_read(DeltaDecoder *decoder, int64_t *values, int count);

#endif

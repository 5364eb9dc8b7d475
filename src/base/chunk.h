/*
 * chunk.h
 *	  Sixteen bytes at a time, in the vector instructions that every processor of a kind has.
 *
 * Keys and values are short, so wider vectors would not repay choosing them at run time.
 */
#ifndef BASE_CHUNK_H
#define BASE_CHUNK_H

#include <endian.h>
#include <stdint.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define CHUNK_BYTES 16

/* Signed, so bytes outside ASCII compare below all others. */
typedef signed char Chunk __attribute__((vector_size(CHUNK_BYTES)));

static inline Chunk
chunk_load(const char *bytes)
{
	Chunk chunk;

	memcpy(&chunk, bytes, CHUNK_BYTES);
	return chunk;
}

/* The index of the first byte for which a comparison held, or CHUNK_BYTES. */
static inline unsigned
chunk_first(Chunk matches)
{
#ifdef __SSE2__
	return __builtin_ctz(_mm_movemask_epi8((__m128i) matches) | 1U << CHUNK_BYTES);
#else
	uint64_t halves[2];

	memcpy(halves, &matches, CHUNK_BYTES);
	if (halves[0] != 0)
		return __builtin_ctzll(le64toh(halves[0])) / 8;
	return halves[1] != 0 ? 8 + __builtin_ctzll(le64toh(halves[1])) / 8 : CHUNK_BYTES;
#endif
}

#endif

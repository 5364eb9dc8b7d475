/*
 * marks.c
 *	  Filling the bitmap, 64 bytes at a time: with AVX2 where the processor has it, else in words.
 */
#include "format/csv/marks.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define EVERY_BYTE(byte) (0x0101010101010101ULL * (uint8_t) (byte))

bool marks_portable_only;

static void
fill_portable(uint8_t *marks, const char *text, size_t blocks, const char bytes[MARKED_BYTES])
{
	uint64_t wanted[MARKED_BYTES];

	for (int i = 0; i < MARKED_BYTES; i++)
		wanted[i] = EVERY_BYTE(bytes[i]);
	for (size_t at = 0; at < blocks * 8; at++)
	{
		uint64_t word = load_le64(text + at * 8);
		uint64_t differs = ~(uint64_t) 0;

#pragma GCC unroll 8
		for (int i = 0; i < MARKED_BYTES; i++)
		{
			uint64_t difference = word ^ wanted[i];

			/* Sets the high bit of each byte that is not zero, with no carry between bytes. */
			differs &= ((difference & EVERY_BYTE(0x7F)) + EVERY_BYTE(0x7F)) | difference;
		}

		/* The product gathers the eight high bits in its top byte. */
		marks[at] = ((~differs & EVERY_BYTE(0x80)) * 0x0002040810204081ULL) >> 56;
	}
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static void
fill_avx2(uint8_t *marks, const char *text, size_t blocks, const char bytes[MARKED_BYTES])
{
	__m256i a = _mm256_set1_epi8(bytes[0]), b = _mm256_set1_epi8(bytes[1]);
	__m256i c = _mm256_set1_epi8(bytes[2]), d = _mm256_set1_epi8(bytes[3]);
	__m256i e = _mm256_set1_epi8(bytes[4]);

	for (size_t at = 0; at < blocks * 2; at++)
	{
		__m256i chunk = _mm256_loadu_si256((const __m256i *) text + at);
		uint32_t found =
			_mm256_movemask_epi8(_mm256_cmpeq_epi8(chunk, a) | _mm256_cmpeq_epi8(chunk, b) |
								 _mm256_cmpeq_epi8(chunk, c) | _mm256_cmpeq_epi8(chunk, d) |
								 _mm256_cmpeq_epi8(chunk, e));

		memcpy(marks + at * sizeof(found), &found, sizeof(found));
	}
}
#endif

void
marks_fill(uint8_t *marks, const char *text, size_t length, const char bytes[MARKED_BYTES])
{
	size_t blocks = length / 64 + 1;

#ifdef __x86_64__
	if (!marks_portable_only && __builtin_cpu_supports("avx2"))
		fill_avx2(marks, text, blocks, bytes);
	else
#endif
		fill_portable(marks, text, blocks, bytes);
	memset(marks + blocks * 8, 0, sizeof(uint64_t));
	marks[length / 8] |= 1 << (length % 8);
}

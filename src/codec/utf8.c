/*
 * utf8.c
 *	  Checking that bytes are text.
 *
 * Most text is ASCII, which is passed over a block at a time.  Other characters are checked one by
 * one against the Unicode standard's table of well-formed byte sequences.  Where they are many, the
 * same rules are first tried on 16 bytes at once, each beside the three before it.
 */
#include "codec/utf8.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/chunk.h"

typedef uint8_t Octets __attribute__((vector_size(CHUNK_BYTES)));
typedef uint64_t Words __attribute__((vector_size(16)));

#define EVERY_BYTE(byte) (0x0101010101010101ULL * (byte))
#define BLOCK_BYTES (4 * sizeof(Words))

/* Subtracting one sets the high bit of a NUL, and of no other ASCII byte unless a NUL is near. */
#define SUSPECT_BITS(word) ((((word) -EVERY_BYTE(1)) | (word)) & EVERY_BYTE(0x80))

static inline Words
suspects_at(const uint8_t *bytes)
{
	Words words;

	memcpy(&words, bytes, sizeof(words));
	return SUSPECT_BITS(words);
}

static inline bool
block_is_ascii(const uint8_t *bytes)
{
	Words suspects = suspects_at(bytes) | suspects_at(bytes + 16) | suspects_at(bytes + 32) |
					 suspects_at(bytes + 48);

	return (suspects[0] | suspects[1]) == 0;
}

static inline bool
word_is_ascii(const uint8_t *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return SUSPECT_BITS(word) == 0;
}

static inline bool
in_range(uint8_t byte, uint8_t low, uint8_t high)
{
	return (uint8_t) (byte - low) <= (uint8_t) (high - low);
}

/* The length of the clean character that starts here, or 0. */
static inline size_t
character_length(const uint8_t *bytes, size_t available)
{
	uint8_t lead = bytes[0];

	if (lead < 0x80)
		return lead != 0;
	if (available < 2 || !in_range(bytes[1], 0x80, 0xBF))
		return 0;
	if (lead < 0xE0)
		return lead >= 0xC2 ? 2 : 0;
	if (available < 3 || !in_range(bytes[2], 0x80, 0xBF))
		return 0;

	/* The first two bytes tell overlong forms, surrogates, and what lies past U+10FFFF. */
	unsigned pair = (unsigned) lead << 8 | bytes[1];

	if (lead < 0xF0)
		return pair >= 0xE0A0 && (pair < 0xEDA0 || pair > 0xEDBF) ? 3 : 0;
	if (available < 4 || !in_range(bytes[3], 0x80, 0xBF))
		return 0;
	return pair >= 0xF090 && pair <= 0xF48F ? 4 : 0;
}

static inline Octets
octets_at(const uint8_t *bytes)
{
	Octets octets;

	memcpy(&octets, bytes, sizeof(octets));
	return octets;
}

/* Does each of 16 bytes agree with the three before it? */
static inline bool
chunk_is_clean(const uint8_t *bytes)
{
	Octets byte = octets_at(bytes), before = octets_at(bytes - 1);
	Chunk continues = (Chunk) byte < (signed char) 0xC0;
	Chunk must_continue =
		(before >= 0xC0) | (octets_at(bytes - 2) >= 0xE0) | (octets_at(bytes - 3) >= 0xF0);
	Chunk below_a0 = (Chunk) byte < (signed char) 0xA0,
		  below_90 = (Chunk) byte < (signed char) 0x90;

	return chunk_first((continues ^ must_continue) | (byte == 0) | ((byte & 0xFE) == 0xC0) |
					   (byte >= 0xF5) | ((before == 0xE0) & below_a0) |
					   ((before == 0xED) & ~below_a0) | ((before == 0xF0) & below_90) |
					   ((before == 0xF4) & ~below_90)) == CHUNK_BYTES;
}

/* From a character's start, at least three bytes in, to that of a later one or the same. */
static size_t
skip_clean_chunks(const uint8_t *text, size_t at, size_t length)
{
	size_t end = at;

	while (length - end >= CHUNK_BYTES && chunk_is_clean(text + end))
	{
		end += CHUNK_BYTES;
		if (length - end >= BLOCK_BYTES && block_is_ascii(text + end))
			break;
	}
	if (length - end < CHUNK_BYTES && end > at && chunk_is_clean(text + length - CHUNK_BYTES))
		end = length;

	/* The last character may lack its end. */
	while (end > at && in_range(text[--end], 0x80, 0xBF))
		;
	return end;
}

size_t
utf8_clean_prefix(const char *bytes, size_t length)
{
	const uint8_t *text = (const uint8_t *) bytes;
	size_t at = 0;

	while (at < length)
	{
		while (length - at >= BLOCK_BYTES && block_is_ascii(text + at))
			at += BLOCK_BYTES;
		while (length - at >= sizeof(uint64_t) && word_is_ascii(text + at))
			at += sizeof(uint64_t);

		if (at >= 3)
			at = skip_clean_chunks(text, at, length);
		for (size_t stop = length - at > 3 ? at + 3 : length; at < stop;)
		{
			size_t step = character_length(text + at, length - at);

			if (step == 0)
				return at;
			at += step;
		}
	}
	return length;
}

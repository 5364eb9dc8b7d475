/*
 * utf8.c
 *	  Checking that bytes are text.
 *
 * Most text is ASCII, which is passed over a block at a time.  Other characters are checked one by
 * one against the Unicode standard's table of well-formed byte sequences.
 */
#include "codec/utf8.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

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

		for (size_t stop = length - at > 16 ? at + 16 : length; at < stop;)
		{
			size_t step = character_length(text + at, length - at);

			if (step == 0)
				return at;
			at += step;
		}
	}
	return length;
}

/*
 * digits.h
 *	  Characters and runs of digits, read eight bytes at a time.
 *
 * A "word" holds eight characters with the first in its low byte.  Nothing here reads outside the
 * text that it is given, and nothing depends on the locale.
 */
#ifndef VALUE_DIGITS_H
#define VALUE_DIGITS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/unaligned.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

#define EACH_BYTE(byte) (0x0101010101010101ULL * (byte))

/* The most digits that always fit 64 bits. */
#define WORD_DIGITS 19

extern const uint64_t powers_of_ten[WORD_DIGITS + 1];

/* Text that is read from the front. */
typedef struct Cursor
{
	const char *at;
	const char *end;
} Cursor;

static inline bool
is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool
is_letter(char c)
{
	return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static inline bool
is_blank(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

/* The next character, or NUL at the end. */
static inline char
cursor_peek(const Cursor *text)
{
	return text->at < text->end ? *text->at : '\0';
}

static inline bool
cursor_take(Cursor *text, char c)
{
	if (text->at == text->end || *text->at != c)
		return false;
	text->at++;
	return true;
}

static inline size_t
cursor_left(const Cursor *text)
{
	return (size_t) (text->end - text->at);
}

static inline void
cursor_skip_blanks(Cursor *text)
{
	while (is_blank(cursor_peek(text)))
		text->at++;
}

/* The text without the spaces around it, no-break ones included. */
extern Cursor cursor_trim(Cursor rest);

static inline Cursor
cursor_trimmed(const char *text, size_t length)
{
	if (length == 0)
		return (Cursor){text, text};

	Cursor all = {text, text + length};

	return (signed char) *text > ' ' && (signed char) all.end[-1] > ' ' ? all : cursor_trim(all);
}

static inline bool
cursor_take_string(Cursor *text, const char *string)
{
	Cursor rest = *text;

	for (; *string != '\0'; string++)
		if (!cursor_take(&rest, *string))
			return false;
	*text = rest;
	return true;
}

/* Takes up to "most" digits, which is 18 or less, and returns how many. */
static inline int
cursor_take_digits(Cursor *text, int most, int64_t *value)
{
	const char *at = text->at;
	int64_t sum = 0;
	int count = 0;

	for (; count < most && at < text->end && is_digit(*at); count++)
		sum = sum * 10 + (*at++ - '0');
	text->at = at;
	*value = sum;
	return count;
}

/* Takes a run of ASCII letters, which may be empty. */
static inline Cursor
cursor_take_letters(Cursor *text)
{
	const char *start = text->at;

	while (is_letter(cursor_peek(text)))
		text->at++;
	return (Cursor){start, text->at};
}

/* Is all of the text, in any letter case, this lower-case word?  Or the start of it? */
extern bool cursor_is(Cursor text, const char *word);
extern bool cursor_abbreviates(Cursor text, const char *word);

/* One to eight characters as a word, with zero bytes before them. */
static ALWAYS_INLINE uint64_t
word_load_short(const char *text, size_t length)
{
	if (length >= 4)
		return (uint64_t) load_le32(text) << (8 * (8 - length)) |
			   (uint64_t) load_le32(text + length - 4) << 32;
	return (uint64_t) (uint8_t) text[0] << (8 * (8 - length)) |
		   (uint64_t) (uint8_t) text[length / 2] << (8 * (8 - length + length / 2)) |
		   (uint64_t) (uint8_t) text[length - 1] << 56;
}

/* The first "head" characters of the text, one to eight, as a word with '0's before them. */
static ALWAYS_INLINE uint64_t
word_load_head(const char *text, size_t length, size_t head)
{
	uint64_t word = length > 8 ? load_le64(text) << (8 * (8 - head)) : word_load_short(text, head);

	return word | EACH_BYTE('0') >> 8 >> (8 * (head - 1));
}

/* The high bit of each byte that is no digit. */
static inline uint64_t
word_non_digits(uint64_t word)
{
	uint64_t values = word ^ EACH_BYTE('0');

	return (((values & EACH_BYTE(0x7f)) + EACH_BYTE(0x76)) | values) & EACH_BYTE(0x80);
}

/* Of eight digits; a zero byte counts as '0'. */
static inline uint64_t
word_value(uint64_t word)
{
	word = ((word & EACH_BYTE(0x0f)) * (10 * 0x100 + 1)) >> 8;
	word = ((word & 0x00ff00ff00ff00ffULL) * (100 * 0x10000 + 1)) >> 16;
	return ((word & 0x0000ffff0000ffffULL) * (10000 * 0x100000000ULL + 1)) >> 32;
}

/* False unless the text is one to WORD_DIGITS digits. */
static ALWAYS_INLINE bool
digits_read(const char *text, size_t length, uint64_t *value)
{
	if (length - 1 >= WORD_DIGITS)
		return false;

	if (length <= 8)
	{
		uint64_t all = word_load_head(text, length, length);

		*value = word_value(all);
		return word_non_digits(all) == 0;
	}

	size_t head = (length - 1) % 8 + 1;
	uint64_t word = word_load_head(text, length, head);
	uint64_t wrong = word_non_digits(word);

	*value = word_value(word);
	for (size_t i = head; i < length; i += 8)
	{
		word = load_le64(text + i);
		wrong |= word_non_digits(word);
		*value = *value * 100000000 + word_value(word);
	}
	return wrong == 0;
}

#endif

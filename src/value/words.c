/*
 * words.c
 *	  UUIDs, bytes, and ways to say "nothing".
 */
#include "value/words.h"

#define MAX_NULL_SPELLING_LENGTH 19

static const char *const null_spellings[] = {"n/a",
											 "na",
											 "n.a.",
											 "n.a",
											 "<na>",
											 "n/d",
											 "null",
											 "(null)",
											 "<null>",
											 "[null]",
											 "\\n",
											 "nil",
											 "none",
											 "nat",
											 "missing",
											 "unknown",
											 "undefined",
											 "(blank)",
											 "not available",
											 "not applicable",
											 "-",
											 "--",
											 "---",
											 ".",
											 "..",
											 "...",
											 "?",
											 "\xe2\x80\x93",
											 "\xe2\x80\x94",
											 "#n/a",
											 "#na",
											 "#div/0!",
											 "#value!",
											 "#ref!",
											 "#name?",
											 "#num!",
											 "#null!",
											 "#error!",
											 "0000-00-00",
											 "0000-00-00 00:00:00",
											 NULL};

/* One more than the value of a hexadecimal digit. */
static const uint8_t hex_digits[256] = {
	['0'] = 1,	['1'] = 2,	['2'] = 3,	['3'] = 4,	['4'] = 5,	['5'] = 6,	['6'] = 7,	['7'] = 8,
	['8'] = 9,	['9'] = 10, ['a'] = 11, ['b'] = 12, ['c'] = 13, ['d'] = 14, ['e'] = 15, ['f'] = 16,
	['A'] = 11, ['B'] = 12, ['C'] = 13, ['D'] = 14, ['E'] = 15, ['F'] = 16};

/* Negative unless these are two hexadecimal digits. */
static inline int
hex_pair(const char *text)
{
	return (hex_digits[(uint8_t) text[0]] - 1) * 16 | (hex_digits[(uint8_t) text[1]] - 1);
}

bool
uuid_read(Cursor text, uint8_t *bytes)
{
	bool braced = cursor_take(&text, '{');

	for (int i = 0; i < UUID_BYTES; i += 2)
	{
		if (i > 0)
			cursor_take(&text, '-');
		if (cursor_left(&text) < 4)
			return false;

		int high = hex_pair(text.at), low = hex_pair(text.at + 2);

		if ((high | low) < 0)
			return false;
		bytes[i] = (uint8_t) high;
		bytes[i + 1] = (uint8_t) low;
		text.at += 4;
	}
	return (!braced || cursor_take(&text, '}')) && text.at == text.end;
}

/* The next byte, or a negative number. */
static int
take_hex_byte(Cursor *text)
{
	if (cursor_left(text) < 2)
		return -1;

	int byte = hex_pair(text->at);

	text->at += 2;
	cursor_skip_blanks(text);
	return byte;
}

static int
take_escaped_byte(Cursor *text)
{
	int64_t octal;

	if (!cursor_take(text, '\\'))
		return (uint8_t) *text->at++;
	if (cursor_take(text, '\\'))
		return '\\';
	if (cursor_take_digits(text, 3, &octal) != 3 || octal > 377 || octal / 10 % 10 > 7 ||
		octal % 10 > 7)
		return -1;
	return (int) (octal / 100 * 64 + octal / 10 % 10 * 8 + octal % 10);
}

bool
bytea_read(Cursor text, char *out, size_t *length)
{
	bool hex = cursor_take_string(&text, "\\x");

	if (hex)
		cursor_skip_blanks(&text);
	for (*length = 0; text.at < text.end;)
	{
		int byte = hex ? take_hex_byte(&text) : take_escaped_byte(&text);

		if (byte < 0)
			return false;
		out[(*length)++] = (char) byte;
	}
	return true;
}

bool
is_null_spelling(Cursor text)
{
	if (cursor_left(&text) <= MAX_NULL_SPELLING_LENGTH)
		for (const char *const *spelling = null_spellings; *spelling != NULL; spelling++)
			if (cursor_is(text, *spelling))
				return true;
	return false;
}

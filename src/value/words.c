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

/* 16 if it is no hexadecimal digit. */
static inline uint8_t
hex_value(uint8_t c)
{
	uint8_t digit = c - '0';
	uint8_t letter = (c | 0x20) - 'a';

	return digit <= 9 ? digit : (letter < 6 ? letter : 6) + 10;
}

/* Written without branches, for the compiler to make vector instructions of. */
static bool
read_uuid_digits(const uint8_t *restrict digits, uint8_t *restrict bytes)
{
	uint8_t values[2 * UUID_BYTES];
	uint8_t all = 0;

	for (int i = 0; i < 2 * UUID_BYTES; i++)
	{
		values[i] = hex_value(digits[i]);
		all |= values[i];
	}
	for (int i = 0; i < UUID_BYTES; i++)
		bytes[i] = values[2 * i] * 16 + values[2 * i + 1];
	return all < 16;
}

bool
uuid_read(Cursor text, uint8_t *bytes)
{
	bool braced = cursor_take(&text, '{');
	uint8_t digits[2 * UUID_BYTES];

	for (size_t i = 0; i < sizeof(digits); i += 4, text.at += 4)
	{
		if (i > 0)
			cursor_take(&text, '-');
		if (cursor_left(&text) < 4)
			return false;
		memcpy(digits + i, text.at, 4);
	}
	return (!braced || cursor_take(&text, '}')) && text.at == text.end &&
		   read_uuid_digits(digits, bytes);
}

/* The next byte, or a negative number. */
static int
take_hex_byte(Cursor *text)
{
	if (cursor_left(text) < 2)
		return -1;

	int high = hex_value(text->at[0]), low = hex_value(text->at[1]);

	text->at += 2;
	cursor_skip_blanks(text);
	return (high | low) < 16 ? high * 16 + low : -1;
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
	if (text.at == text.end || cursor_left(&text) > MAX_NULL_SPELLING_LENGTH)
		return false;

	/* The first byte, in either letter case, rules out most. */
	for (const char *const *spelling = null_spellings; *spelling != NULL; spelling++)
		if ((**spelling | 0x20) == (*text.at | 0x20) && cursor_is(text, *spelling))
			return true;
	return false;
}

/*
 * digits.c
 *	  Characters and runs of digits.
 */
#include "value/digits.h"

#define NO_BREAK_SPACE "\xc2\xa0"

const uint64_t powers_of_ten[WORD_DIGITS + 1] = {1ULL,
												 10ULL,
												 100ULL,
												 1000ULL,
												 10000ULL,
												 100000ULL,
												 1000000ULL,
												 10000000ULL,
												 100000000ULL,
												 1000000000ULL,
												 10000000000ULL,
												 100000000000ULL,
												 1000000000000ULL,
												 10000000000000ULL,
												 100000000000000ULL,
												 1000000000000000ULL,
												 10000000000000000ULL,
												 100000000000000000ULL,
												 1000000000000000000ULL,
												 10000000000000000000ULL};

Cursor
cursor_trimmed(const char *text, size_t length)
{
	Cursor rest = {text, length > 0 ? text + length : text};

	do
		cursor_skip_blanks(&rest);
	while (cursor_take_string(&rest, NO_BREAK_SPACE));

	for (;;)
	{
		if (rest.at < rest.end && is_blank(rest.end[-1]))
			rest.end--;
		else if (cursor_left(&rest) >= 2 && memcmp(rest.end - 2, NO_BREAK_SPACE, 2) == 0)
			rest.end -= 2;
		else
			return rest;
	}
}

bool
cursor_take_string(Cursor *text, const char *string)
{
	Cursor rest = *text;

	for (; *string != '\0'; string++)
		if (!cursor_take(&rest, *string))
			return false;
	*text = rest;
	return true;
}

int
cursor_take_digits(Cursor *text, int most, int64_t *value)
{
	int count = 0;

	*value = 0;
	for (; count < most && is_digit(cursor_peek(text)); count++)
		*value = *value * 10 + (*text->at++ - '0');
	return count;
}

Cursor
cursor_take_letters(Cursor *text)
{
	const char *start = text->at;

	while (is_letter(cursor_peek(text)))
		text->at++;
	return (Cursor){start, text->at};
}

bool
cursor_abbreviates(Cursor text, const char *word)
{
	for (; text.at < text.end; text.at++, word++)
		if (*word == '\0' || *word != (is_letter(*text.at) ? *text.at | 0x20 : *text.at))
			return false;
	return true;
}

bool
cursor_is(Cursor text, const char *word)
{
	return cursor_abbreviates(text, word) && word[cursor_left(&text)] == '\0';
}

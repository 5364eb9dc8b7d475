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
cursor_trim(Cursor rest)
{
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

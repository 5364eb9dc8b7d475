/*
 * words.h
 *	  Values that are neither numbers nor dates: booleans, UUIDs, bytes, and ways to say "nothing".
 */
#ifndef VALUE_WORDS_H
#define VALUE_WORDS_H

#include "value/digits.h"

#define UUID_BYTES 16

/* The length of a UUID in its usual form, with four hyphens. */
#define UUID_TEXT_LENGTH 36

/* true, false, t or f, in any letter case. */
static inline bool
boolean_read(const char *text, size_t length, bool *value)
{
	if (length != 1 && length - 4 > 1)
		return false;

	/* Setting this bit lowers a letter. */
	int first = *text | 0x20;

	/* The two values come in no order, so nothing here branches on which it is. */
	static const char words[][9] = {"   false", "    true"};

	*value = first == 't';
	if (length == 1)
		return first == words[*value][3 + *value];
	return length == 5u - *value &&
		   (word_load_short(text, length) | EACH_BYTE(0x20)) == load_le64(words[*value]);
}

/* As PostgreSQL reads one: a hyphen may follow any four digits, and braces surround the whole. */
extern bool uuid_read(Cursor text, uint8_t *bytes);

/* PostgreSQL's hex or escape form of bytea.  "out" has room for as many bytes as the text. */
extern bool bytea_read(Cursor text, char *out, size_t *length);

/* n/a, NULL, \N, a dash, a spreadsheet's error and the like. */
extern bool is_null_spelling(Cursor text);

#endif

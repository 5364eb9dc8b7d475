/*
 * syntax.h
 *	  The characters that have a meaning in a CSV file.
 */
#ifndef FORMAT_CSV_SYNTAX_H
#define FORMAT_CSV_SYNTAX_H

#include "format/lines.h"

/* Equal to no char, signed or not. */
#define NO_CHARACTER (-1000)

typedef enum Escaping
{
	ESCAPING_NONE, /* a quote is doubled, which the others allow too */
	ESCAPING_IN_QUOTES,
	ESCAPING_EVERYWHERE
} Escaping;

typedef struct Syntax
{
	char separator[MAX_SEPARATOR_BYTES + 1];
	size_t separator_length;
	int quote; /* a char, or NO_CHARACTER */
	char escape;
	Escaping escaping;
	bool multi_line;
	bool trim_leading;
	bool trim_trailing;
} Syntax;

extern bool syntax_check_options(const ReadOptions *options, Fault *fault);

/* With RFC 4180's characters where the options name none. */
extern Syntax syntax_from_options(const ReadRequest *request);

extern void syntax_set_separator(Syntax *syntax, const char *separator, size_t length);

/* Whether the options leave it open that more is escaped than the syntax says. */
extern bool syntax_may_escape(const ReadOptions *options, const Syntax *syntax);

#endif

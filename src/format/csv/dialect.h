/*
 * dialect.h
 *	  Finding out how a CSV file was written.
 */
#ifndef FORMAT_CSV_DIALECT_H
#define FORMAT_CSV_DIALECT_H

#include "format/csv/layout.h"

typedef struct Dialect
{
	Layout layout;	/* with no columns if the file holds no table, or none yet */
	bool held_back; /* ... as its first row could go on */
} Dialect;

/* Sets the splitter's syntax, marks its window, and consumes all above the table. */
extern bool dialect_find(Dialect *dialect, Splitter *splitter, const ReadRequest *request,
						 Fault *fault);

/* Whether a file's first bytes read better as lines of text than as a table. */
extern bool dialect_is_prose(const ReadRequest *request, const char *head, size_t length);

#endif

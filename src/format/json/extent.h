/*
 * extent.h
 *	  Where a JSON record that cannot be parsed ends.
 */
#ifndef FORMAT_JSON_EXTENT_H
#define FORMAT_JSON_EXTENT_H

#include <stdbool.h>
#include <stddef.h>

/* What is known of the record's surroundings. */
typedef struct JsonLayout
{
	const char *separator; /* between records, besides space; never empty */
	size_t indent;		   /* of the line that the record starts on */
	bool in_array;		   /* the record is an element of a top-level array */
	bool lines_only;	   /* no record may span lines */
	bool seen_lines;	   /* the last good record took one line */
} JsonLayout;

typedef struct JsonExtent
{
	const char *end;	  /* past the record's first byte, and before any line end */
	const char *examined; /* if this is the end of the text, more text could change the answer */
	bool unfinished;	  /* it has open brackets, and lines that may follow would belong to it */
} JsonExtent;

/* A NUL follows "text_end". */
extern JsonExtent json_find_extent(const char *start, const char *text_end,
								   const JsonLayout *layout);

#endif

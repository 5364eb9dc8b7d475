/*
 * layout.h
 *	  Where in a sample the table begins, whether it has a header, and how wide it is.
 */
#ifndef FORMAT_CSV_LAYOUT_H
#define FORMAT_CSV_LAYOUT_H

#include "format/csv/sample.h"

typedef struct Layout
{
	int top; /* the table's first row; the sample's count if there is none */
	bool has_header;
	bool header_stands_out; /* a row that equals it cannot be data */
	bool underlined;		/* the line after it is only dashes */
	int columns;
	int width;	   /* the fields of most rows: more than "columns" if they end with separators */
	int max_width; /* of those and the header */
	int regular;   /* rows of the table that are well quoted and fit it */
	int irregular;
} Layout;

extern Layout layout_find(const Sample *sample, const Syntax *syntax, const ReadRequest *request);

/* How many of the row's cells name one of the caller's columns. */
extern int layout_known_names(const Sample *sample, int row, const ReadRequest *request);

/* Whether the line begins as only a comment would; "#id" or "#ff0000" might be a field. */
extern bool is_remark(const char *line);

#endif

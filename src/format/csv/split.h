/*
 * split.h
 *	  One row of CSV into its cells, under a given syntax.
 */
#ifndef FORMAT_CSV_SPLIT_H
#define FORMAT_CSV_SPLIT_H

#include "format/csv/marks.h"
#include "format/csv/syntax.h"

/* A quote that stays open for this long may be given up on, so that memory stays bounded. */
#define LONG_QUOTE_BYTES (8 * MEGABYTE)

typedef struct Splitter
{
	Lines lines;
	Syntax syntax; /* after a change to one of its characters, call splitter_mark() */
	Bytes marks;
	char marked[MARKED_BYTES];
	bool is_marked_for_good;
	Arena unescaped; /* the text of cells that differ from their bytes in the file */
	bool out_of_memory;
} Splitter;

typedef enum Quoting
{
	QUOTING_REGULAR,
	QUOTING_STRAY,	 /* a field began with a quote, and others in it were taken as data */
	QUOTING_UNCLOSED /* the row was ended with the line on which the quote opened */
} Quoting;

typedef struct Row
{
	size_t start;
	size_t end;		/* where its line end stands */
	size_t reach;	/* how far the splitter looked */
	int64_t breaks; /* line ends inside it */
	int count;		/* of fields */
	Quoting quoting;
} Row;

/* Where cells go: the first "capacity" of a row, "stride" cells apart. */
typedef struct CellSlots
{
	Cell *cells;
	size_t stride;
	int capacity;
} CellSlots;

/* Nothing, unless in quotes, is null. */
static inline Cell
text_cell(const char *text, size_t start, size_t end, uint8_t flags)
{
	return (Cell){.bytes = text + start,
				  .length = end - start,
				  .kind = end > start || flags != 0 ? CELL_TEXT : CELL_NULL,
				  .flags = flags};
}

/* Whether an unquoted field is simply the text up to a separator or a line end of one byte. */
static inline bool
splitter_is_plain(const Splitter *splitter)
{
	const Syntax *syntax = &splitter->syntax;

	return syntax->separator_length == 1 && splitter->lines.separator == NULL &&
		   !syntax->trim_leading && !syntax->trim_trailing;
}

/* Marks the window; needed again whenever it is refilled. */
extern bool splitter_mark(Splitter *splitter, Fault *fault);
extern void splitter_close(Splitter *splitter);

/* Fills the cell, and returns where the separator or the line end after it stands. */
extern size_t split_field(Splitter *splitter, size_t start, Cell *cell, Row *row);

extern void split_row(Splitter *splitter, size_t start, CellSlots slots, Row *row);

/* Whether the row holds nothing but separators, or nothing but white space. */
extern bool row_is_blank(const Splitter *splitter, const Row *row);

#endif

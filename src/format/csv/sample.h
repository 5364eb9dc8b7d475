/*
 * sample.h
 *	  A file's first rows under one syntax, and what their values look like.
 */
#ifndef FORMAT_CSV_SAMPLE_H
#define FORMAT_CSV_SAMPLE_H

#include "format/csv/split.h"

#define SAMPLE_ROWS 64

typedef struct SampleRow
{
	Row row;
	const char *text;
	int64_t lines_before; /* counted from the sample's start */
	int first_cell;
	int filled;		  /* cells with text */
	int used;		  /* cells up to the last that is not null */
	bool after_blank; /* blank rows are left out */
} SampleRow;

/* Valid until the window is refilled. */
typedef struct Sample
{
	SampleRow rows[SAMPLE_ROWS];
	int count;
	int limit; /* of rows to take */
	Bytes cells;
	bool needs_more; /* the window was too short for it */
	bool held_back;	 /* a last row that could go on was left out */
} Sample;

/* Only enough to tell names from values; value/ decides what a value really is. */
typedef enum Look
{
	LOOK_EMPTY,
	LOOK_WORD,
	LOOK_NUMBER,
	LOOK_YEAR,
	LOOK_OTHER_VALUE /* a date, a time, a truth value or a UUID */
} Look;

/* Takes the rows from the window's start on, under the splitter's syntax. */
extern bool sample_take(Sample *sample, Splitter *splitter, const ReadRequest *request,
						Fault *fault);

static inline const Cell *
sample_cells(const Sample *sample, int row)
{
	return (const Cell *) sample->cells.data + sample->rows[row].first_cell;
}

extern Look cell_look(const Cell *cell);

/* How many of the row's cells look like values. */
extern int sample_value_count(const Sample *sample, int row);
extern bool sample_has_value(const Sample *sample, int row);

/* Whether a space stands at this distance from each of the row's separators, and it has one. */
extern bool sample_row_is_spaced(const Sample *sample, int row, const Syntax *syntax, int distance);

/* Whether the line at "start" begins with the "comment" option. */
static inline bool
is_comment_line(const Lines *lines, size_t start, const char *comment)
{
	return comment != NULL && comment[0] != '\0' &&
		   strncmp(lines->window.data + start, comment, strlen(comment)) == 0;
}

#endif

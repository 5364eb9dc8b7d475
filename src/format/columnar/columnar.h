/*
 * columnar.h
 *	  The reader that Parquet and ORC share: groups of rows, each read a column at a time.
 */
#ifndef FORMAT_COLUMNAR_COLUMNAR_H
#define FORMAT_COLUMNAR_COLUMNAR_H

#include "format/columnar/file.h"
#include "format/reader.h"

typedef struct ColumnSource ColumnSource;
typedef struct ColumnarReader ColumnarReader;

/* One field of one group.  Formats embed this as their first member, and set fill(). */
struct ColumnSource
{
	/*
	 * Decodes from one to "count" rows, and returns how many or -1.  It stops early rather than
	 * hold much more than "budget" bytes.  The cells are valid until the next call.
	 */
	int (*fill)(ColumnSource *source, Cell *cells, int count, Fault *fault);

	size_t budget;
	int64_t rows_left; /* in the group, before this call */
	bool as_lists;	   /* it may give CELL_LISTs */
	Scratch scratch;   /* for fill(); emptied before each call */

	int field;
	Cell *next; /* decoded, and not yet in a batch */
	Cell *end;
	Cell *cells;
};

/* What a group's statistics say of a field. */
typedef struct Bounds
{
	Cell min;
	Cell max;
	bool no_nan;
	RebaseMode rebase; /* that applies to any dates in the field */
} Bounds;

typedef struct ColumnarFormat
{
	FormatKind kind;
	const char *name;
	size_t reader_size;

	/* Adds the fields and sets group_count. */
	bool (*read_footer)(ColumnarReader *reader, Fault *fault);

	/* Moves to the next group, and sets rows_left. */
	bool (*next_group)(ColumnarReader *reader, Fault *fault);

	/* False if the group has no statistics for the field that can be trusted. */
	bool (*get_bounds)(ColumnarReader *reader, int field, Bounds *bounds);

	/* Opens the field's ranges, but leaves reading them to fill(). */
	ColumnSource *(*open_column)(ColumnarReader *reader, int field, Fault *fault);
} ColumnarFormat;

/* Formats embed this as their first member. */
struct ColumnarReader
{
	Reader reader;
	ReadRequest request;
	const ColumnarFormat *format;
	ColumnarFile file;
	int64_t group_count; /* still to come */
	int64_t rows_left;	 /* in the current group */

	ColumnSource **sources;
	int source_count;
	int window;		 /* rows that the sources decode at a time */
	int window_left; /* of those, not yet in a batch */
	Record *records;
	BatchColumn *columns;
};

extern Reader *columnar_open(const ColumnarFormat *format, const ReadRequest *request,
							 Fault *fault);

/* Zeroed memory that lasts as long as the reader. */
extern void *columnar_allocate(ColumnarReader *reader, size_t count, size_t size, Fault *fault);

/* Moves values from the front to the places whose level is "max_level", and makes the rest null. */
extern void spread_values(Cell *cells, int value_count, const uint32_t *levels, uint32_t max_level,
						  int count);

#endif

/*
 * read.h
 *	  All of a source's files as one stream of rows: what the wrapper and read_files execute.
 */
#ifndef FDW_READ_H
#define FDW_READ_H

#include "compat.h"
#include "fdw/listing.h"
#include "fdw/prune.h"
#include "scan/scan.h"

typedef struct ReadSpec
{
	const Source *source;
	const Options *options;
	Schema *schema;
	bool projects; /* only these columns are asked for: */
	List *needed;

	/* Optional: as in prune.h, with a context of their own to run in. */
	List *conditions;
	ExprContext *evaluation;
	bool prunes_folders;
} ReadSpec;

typedef struct ReadColumn
{
	int index;
	bool is_domain;
	const Datum *values; /* of the current batch */
	const uint8 *states;
} ReadColumn;

typedef struct Read
{
	ReadSpec spec;
	MemoryContext context;
	Pruner *pruner; /* NULL without conditions */
	List *comparisons;
	Listing *listing;
	FileScan *scan;
	struct SharedRead *shared; /* in a parallel scan */
	int claim_end;			   /* ... where the files that this process has taken end */

	int next_file;
	bool in_file;
	ReadColumn *columns; /* those asked for */
	int column_count;
	int row;
	int row_count;

	int64 files_read;
	int64 files_pruned; /* by parameters; the listing counts the others */
	int64 groups_pruned;
	int64 rows_inserted; /* by insert_in_batches() */
} Read;

/* Lives in the current memory context.  Nothing is listed or opened yet. */
extern Read *read_begin(const ReadSpec *spec);
extern bool read_next_batch(Read *read);

/* Sets the columns that were asked for.  The values last until the next call. */
static inline bool
read_next(Read *read, Datum *values, bool *isnull)
{
	if (read->row == read->row_count && !read_next_batch(read))
		return false;

	int row = read->row++;
	const ReadColumn *end = read->columns + read->column_count;

	for (const ReadColumn *column = read->columns; column < end; column++)
	{
		values[column->index] = column->values[row];
		isnull[column->index] = column->states[row] != VALUE_PRESENT;
	}
	return true;
}

/* The next row, of a read that does not project, as a palloc'd tuple; NULL at the end. */
extern HeapTuple read_next_tuple(Read *read, TupleDesc desc);

/* Starts again, on the same files. */
extern void read_rewind(Read *read);
extern void read_explain(Read *read, ExplainState *explain);

/* As schema_from_tupdesc(), but a read has nothing to generate a column from. */
extern Schema *read_schema(TupleDesc desc, const Options *options);

/* The columns that a new table for these files would get, but for the loader's. */
extern Schema *read_infer_schema(const Source *source, const Options *options);

#endif

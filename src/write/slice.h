/*
 * slice.h
 *	  Rows on their way to a table: columns, and a selection of the rows that they store.
 *
 * Stages narrow the selection, or swap a column for a changed copy.  None changes a value in place,
 * so any stage can be run again on a part of its rows.
 */
#ifndef WRITE_SLICE_H
#define WRITE_SLICE_H

#include "executor/tuptable.h"

#include "scan/rows.h"

typedef struct Slice
{
	RowsColumn *columns;
	int stored;			/* the length of each column */
	const int *origins; /* for each stored row, the sink's input row that it came from */

	const int *rows; /* the selected rows, in the order of their origins */
	int count;

	/* If set, a writer may leave out a row and put the reason here, under the row's origin. */
	ErrorData **refusals;
} Slice;

static inline ValueState
slice_state(const RowsColumn *column, int row)
{
	return column->values ? column->states[row] : VALUE_ABSENT;
}

static inline int
slice_origin(const Slice *batch, int position)
{
	return batch->origins[batch->rows[position]];
}

/* The same columns with another selection. */
static inline Slice
slice_select(const Slice *batch, const int *rows, int count)
{
	Slice part = *batch;

	part.rows = rows;
	part.count = count;
	return part;
}

/* Selects all of "count" rows, at most BATCH_ROWS, each its own origin. */
extern Slice slice_of(RowsColumn *columns, int count);

/* Do two selected rows have one origin? */
extern bool slice_fans_out(const Slice *batch);

/* Stores a row in a virtual slot that has an attribute for each column. */
extern void slice_store(const Slice *batch, int row, TupleTableSlot *slot);

/* A column of unset values. */
extern RowsColumn slice_new_column(int stored);
extern void slice_resize_column(RowsColumn *column, int stored);

/* A new column of these rows of another. */
extern RowsColumn slice_gather(const RowsColumn *column, const int *rows, int count);

/* Sets a value that an expression gave, as a flat copy in the current memory context. */
extern void slice_set(RowsColumn *column, int row, Datum value, bool isnull,
					  Form_pg_attribute type);

/* A reason for "refusals" that no raised error gave.  "detail" may be NULL. */
extern ErrorData *slice_refusal(int sqlerrcode, char *message, char *detail);

#endif

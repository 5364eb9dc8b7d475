/*
 * recover.h
 *	  Making the best of a row that does not fit its table.
 */
#ifndef FORMAT_CSV_RECOVER_H
#define FORMAT_CSV_RECOVER_H

#include "format/csv/layout.h"

typedef struct Recovery
{
	Splitter *splitter;
	const Layout *layout;
	bool may_escape;
	int64_t doubted_end; /* the offset up to which a reading has been tried and dropped */
} Recovery;

/* Whether the row has the table's fields, give or take the trailing separators that it allows. */
extern bool row_fits(const Layout *layout, const Row *row, CellSlots slots);

/* Like split_row() at the window's start, but tries other readings of a row that does not fit. */
extern void recover_row(Recovery *recovery, CellSlots slots, Row *row);

#endif

/*
 * stages.h
 *	  The inside of a sink, and what it does to a batch.
 */
#ifndef WRITE_STAGES_H
#define WRITE_STAGES_H

#include "write/defaults.h"
#include "write/expect.h"
#include "write/sink.h"
#include "write/transform.h"
#include "write/writer.h"

struct Sink
{
	SinkSpec spec;
	Destination *target;
	Transform *transform; /* NULL without a query */
	Checker *checker;	  /* NULL without expectations */
	MemoryContext batch_context;
	struct Holdback *holdback; /* NULL if rows are written as they come */

	/* Of an ordinary sink */
	Defaults *defaults;
	Writer *writer;

	/* Of a careful sink: holds the executor state of one call of a stage */
	MemoryContext stage_context;

	/* Of the current batch */
	ErrorData **refusals; /* by input row; NULL unless the spec has "reject" */
	TupleTableSlot *row;
	Bitmapset **violated; /* by stored row */
	char **drops;		  /* by input row */
	RowsColumn *filled;
	bool write_is_safe;
	int64 written;
};

extern Writer *stages_open_writer(Destination *target);

/* These go in this order, and each narrows the batch to the rows that pass it. */
extern void stages_leave_out_refused(const Sink *sink, Slice *batch);
extern Slice stages_run_query(Sink *sink, Slice input);
extern void stages_hold_to_expectations(Sink *sink, Slice *batch);
extern void stages_fill_defaults(Sink *sink, Slice *batch);
extern void stages_write(Sink *sink, Slice batch);

/* The last stage by itself, which raises the error of any row. */
extern void stage_write(void *sink, const Slice *rows);

#endif

/*
 * writer.h
 *	  The last stage of a sink: what puts a batch into the table.
 *
 * A writer lives in the memory context and the (sub)transaction that it was opened in, and is not
 * used again after an error.  Its calls run in a short-lived context.  Slices have the table's
 * columns, and have been through defaults_fill().
 */
#ifndef WRITE_WRITER_H
#define WRITE_WRITER_H

#include "write/destination.h"

typedef struct Writer Writer;

struct Writer
{
	/* Gives the number of rows written.  In an upsert, no two rows have the same key. */
	int64 (*put)(Writer *writer, const Slice *batch);

	/*
	 * May be NULL.  Raises those of put()'s errors that can be known without writing.  True if,
	 * given "refusals", put() will then blame no row by raising one.
	 */
	bool (*check)(Writer *writer, const Slice *batch);

	void (*close)(Writer *writer);
};

/* Writes the heaps of a table that is "direct". */
extern Writer *direct_writer_open(Destination *target);

/* Runs an INSERT a batch. */
extern Writer *insert_writer_open(Destination *target);

#endif

/*
 * tuples.h
 *	  Heap tuples, formed a column at a time.
 */
#ifndef WRITE_TUPLES_H
#define WRITE_TUPLES_H

#include "write/slice.h"

/* Memory that is used again for each batch.  The caller sets "context" and zeroes the rest. */
typedef struct Tuples
{
	MemoryContext context;
	char *data;
	size_t data_size;
	int capacity;
	int count;

	/* One for each selected row.  The slots are good only for table_multi_insert() into a heap. */
	struct TupleCarrier *carriers;
	TupleTableSlot **slots;
	size_t total_bytes;
	uint32 longest;
} Tuples;

/* The result is as heap_form_tuple()'s.  No value may be external or expanded. */
extern void tuples_form(Tuples *tuples, TupleDesc desc, const Slice *batch);

/* Adds copies of up to a page of others.  False if it has to be cleared first. */
extern bool tuples_append(Tuples *tuples, const Tuples *more);
extern void tuples_clear(Tuples *tuples);

/* Stores one, with its place in the table if it has been inserted, in a heap tuple slot. */
extern void tuples_store(const Tuples *tuples, int position, TupleTableSlot *slot);

#endif

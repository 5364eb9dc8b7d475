/*
 * leaf.h
 *	  One heap that the direct writer fills: the table, or one of its partitions.
 */
#ifndef WRITE_LEAF_H
#define WRITE_LEAF_H

#include "access/heapam.h"
#include "access/hio.h"
#include "nodes/execnodes.h"

#include "write/destination.h"
#include "write/tuples.h"

/* What the leaves of one writer share. */
typedef struct LeafShared
{
	Destination *target;
	EState *estate;
	Tuples tuples;
	Tuples waiting;				   /* for "bulk_leaf" */
	struct References *references; /* made for the first leaf with foreign keys */
	BulkInsertStateData bulk;	   /* set up by ReleaseBulkInsertStatePin() */
	struct Leaf *bulk_leaf;		   /* whose page "bulk" has pinned */
} LeafShared;

typedef struct Leaf
{
	LeafShared *shared;
	ResultRelInfo *info;
	Relation rel;
	int *sources; /* for each attribute, the target's column, or -1 if it is dropped */

	TupleTableSlot *values_slot; /* virtual */
	TupleTableSlot *tuple_slot;	 /* of a heap tuple */

	bool has_generated;
	bool has_checks;		/* beyond the target's required columns */
	bool has_plain_indexes; /* none can refuse a short row, but as a duplicate */
	List *arbiters;			/* the immediate unique and exclusion indexes */

	/* For the writer, while it sorts a batch by leaf */
	int *rows;
	int count;

	BlockNumber known_pages; /* see extend_ahead() */
	struct Updater *updater; /* made by the first upsert */
} Leaf;

/* Lives in the executor state's memory, and ends with it. */
extern Leaf *leaf_create(LeafShared *shared, ResultRelInfo *info);

/* As a Writer's check() and put(), for rows in the target's layout that belong here. */
extern bool leaf_check(Leaf *leaf, const Slice *batch);
extern int64 leaf_insert(Leaf *leaf, const Slice *batch);

/* Raises an error if the row breaks a NOT NULL, CHECK or partition constraint. */
extern void leaf_check_row(Leaf *leaf, TupleTableSlot *slot);

#endif

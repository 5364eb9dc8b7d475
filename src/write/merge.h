/*
 * merge.h
 *	  mergeKeys and sequenceBy: their columns, and what to do with rows that repeat a key.
 */
#ifndef WRITE_MERGE_H
#define WRITE_MERGE_H

#include "utils/sortsupport.h"

#include "write/destination.h"

typedef struct MergeColumn
{
	int column;
	Oid equal;
	Oid greater;
	SortSupportData order;
} MergeColumn;

typedef struct Merge
{
	MergeColumn *keys;
	int key_count;
	MergeColumn *sequence;
	int sequence_count;
} Merge;

/* Also marks the target's columns.  Raises an error if no unique index covers just the keys. */
extern Merge *merge_create(Destination *target, const Options *options);

/*
 * Is it a usable unique index on just the keys?  "sources" maps a partition's columns, or is NULL.
 */
extern bool merge_is_key_index(const Destination *target, Relation index, const int *sources);

/* Does "row" have a value, maybe NULL, for every column that "other" has one for? */
extern bool merge_covers(const Destination *target, const Slice *batch, int row, int other);

/* Leaves out the rows that another one overrules. */
extern Slice merge_survivors(const Destination *target, const Slice *batch);

/*
 * A list of Slices, none of which repeats a key.  To write them in turn has the effect of writing
 * the rows one by one.
 */
extern List *merge_rounds(const Destination *target, const Slice *batch);

#endif

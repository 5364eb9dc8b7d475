/*
 * bulk.c
 *	  A writer's formed tuples into a leaf's heap.
 *
 * The rows of a small file fill a part of a page, which costs a lock and a WAL record all the same.
 * So, as in COPY, they wait for those of the next files.
 */
#include "postgres.h"

#include "access/heaptoast.h"
#include "access/tableam.h"
#include "access/xact.h"

#include "backport/extend.h"
#include "write/bulk.h"

static void
write_tuples(Leaf *leaf, const Tuples *tuples)
{
	LeafShared *shared = leaf->shared;

	shared->bulk.strategy = destination_ring(shared->target, tuples->total_bytes);
	shared->target->current_row = -1;

	/* There is no telling how much of a long row will stay in the heap. */
	if (tuples->longest <= TOAST_TUPLE_THRESHOLD)
		extend_ahead(leaf->rel, tuples->total_bytes, shared->bulk.strategy, &leaf->known_pages);
	table_multi_insert(leaf->rel, tuples->slots, tuples->count, GetCurrentCommandId(true), 0,
					   &shared->bulk);
}

static void
write_waiting(LeafShared *shared)
{
	if (shared->waiting.count > 0)
		write_tuples(shared->bulk_leaf, &shared->waiting);
	tuples_clear(&shared->waiting);
}

void
bulk_insert(Leaf *leaf)
{
	LeafShared *shared = leaf->shared;

	write_waiting(shared);
	if (shared->bulk_leaf != leaf)
		ReleaseBulkInsertStatePin(&shared->bulk);
	shared->bulk_leaf = leaf;
	write_tuples(leaf, &shared->tuples);
}

/* A leaf's first batch may be its only one.  A long row may be refused, and so must go now. */
void
bulk_insert_soon(Leaf *leaf)
{
	LeafShared *shared = leaf->shared;

	if (!shared->target->may_gather || shared->bulk_leaf != leaf ||
		shared->tuples.total_bytes > BLCKSZ || shared->tuples.longest > TOAST_TUPLE_THRESHOLD)
	{
		bulk_insert(leaf);
		return;
	}
	while (!tuples_append(&shared->waiting, &shared->tuples))
		write_waiting(shared);
}

void
bulk_finish(LeafShared *shared)
{
	write_waiting(shared);
	ReleaseBulkInsertStatePin(&shared->bulk);
}

/*
 * direct.c
 *	  The writer that fills a table's heaps itself: its executor state, and routing to partitions.
 *
 * A batch is sorted by partition and written one partition at a time, so that however many there
 * are, one buffer holds the tuples and one page stays pinned.
 */
#include "postgres.h"

#include "executor/execPartition.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"

#include "compat.h"
#include "write/bulk.h"
#include "write/defaults.h"
#include "write/update.h"
#include "write/writer.h"

typedef struct DirectWriter
{
	Writer writer;
	LeafShared shared;
	ResultRelInfo *root;
	Defaults *defaults; /* for the new rows of an upsert */

	Leaf *only_leaf; /* NULL if the table is partitioned */
	ModifyTableState *modify;
	PartitionTupleRouting *routing;
	TupleTableSlot *routing_slot;
} DirectWriter;

static Leaf *
find_leaf(DirectWriter *self, const Slice *batch, int row)
{
	self->shared.target->current_row = batch->origins[row];
	ResetPerTupleExprContext(self->shared.estate);
	if (self->only_leaf)
		return self->only_leaf;

	slice_store(batch, row, self->routing_slot);

	ResultRelInfo *info = ExecFindPartition(self->modify, self->root, self->routing,
											self->routing_slot, self->shared.estate);

	/* No leaf is a foreign table, so the place for a wrapper's state is free for ours. */
	if (!info->ri_FdwState || info->ri_FdwRoutine)
		info->ri_FdwState = leaf_create(&self->shared, info);
	return info->ri_FdwState;
}

/* The leaves that the rows belong to, with their "rows" and "count" set. */
static List *
sort_by_leaf(DirectWriter *self, const Slice *batch)
{
	Leaf **homes = palloc(batch->count * sizeof(Leaf *));
	int *rows = palloc(batch->count * sizeof(int));
	List *leaves = NIL;
	ListCell *cell;

	for (int i = 0; i < batch->count; i++)
	{
		homes[i] = find_leaf(self, batch, batch->rows[i]);
		if (homes[i]->count++ == 0)
			leaves = lappend(leaves, homes[i]);
	}
	foreach (cell, leaves)
	{
		Leaf *leaf = lfirst(cell);

		leaf->rows = rows;
		rows += leaf->count;
		leaf->count = 0;
	}
	for (int i = 0; i < batch->count; i++)
		homes[i]->rows[homes[i]->count++] = batch->rows[i];
	return leaves;
}

/* The sum of what the action gives for each leaf and its rows. */
static int64
for_each_leaf(DirectWriter *self, const Slice *batch, int64 (*action)(Leaf *, const Slice *))
{
	int64 sum = 0;
	ListCell *cell;

	if (self->only_leaf)
		return action(self->only_leaf, batch);

	List *leaves = sort_by_leaf(self, batch);

	foreach (cell, leaves)
	{
		Leaf *leaf = lfirst(cell);
		Slice part = slice_select(batch, leaf->rows, leaf->count);

		leaf->count = 0;
		sum += action(leaf, &part);
	}
	return sum;
}

static int64
count_risky(Leaf *leaf, const Slice *batch)
{
	return leaf_check(leaf, batch) ? 0 : batch->count;
}

static bool
direct_check(Writer *writer, const Slice *batch)
{
	return for_each_leaf((DirectWriter *) writer, batch, count_risky) == 0;
}

static int64
direct_insert(Writer *writer, const Slice *batch)
{
	return for_each_leaf((DirectWriter *) writer, batch, leaf_insert);
}

/* Gives the rows whose key the table does not have. */
static Slice
update_known_keys(DirectWriter *self, const Slice *batch)
{
	int *rows = palloc(batch->count * sizeof(int));
	int count = 0;
	Leaf *previous = NULL;

	for (int i = 0; i < batch->count; i++)
	{
		Leaf *leaf = find_leaf(self, batch, batch->rows[i]);

		if (previous && previous != leaf)
			update_pause(previous);
		previous = leaf;
		if (!update_existing(leaf, batch, batch->rows[i]))
			rows[count++] = batch->rows[i];
	}
	if (previous)
		update_pause(previous);
	return slice_select(batch, rows, count);
}

/*
 * Loads take turns, but another session may insert a key between our look and our insert.  That is
 * a unique violation, after which the careful sink looks again.
 */
static int64
direct_upsert(Writer *writer, const Slice *batch)
{
	DirectWriter *self = (DirectWriter *) writer;
	Slice fresh = update_known_keys(self, batch);

	if (fresh.count > 0)
	{
		RowsColumn *filled = defaults_reserve(self->shared.target, &fresh, FILL_ALL);

		defaults_fill(self->defaults, &fresh, filled);
		fresh.columns = filled;
		direct_insert(writer, &fresh);
	}
	return batch->count;
}

static void
direct_close(Writer *writer)
{
	DirectWriter *self = (DirectWriter *) writer;
	EState *estate = self->shared.estate;

	bulk_finish(&self->shared);
	ExecResetTupleTable(estate->es_tupleTable, false);
	if (self->routing)
		ExecCleanupTupleRouting(self->modify, self->routing);
	ExecCloseResultRelations(estate);
	ExecCloseRangeTableRelations(estate);
	FreeExecutorState(estate);
}

/* Rights have been checked; the range table is there because the executor's calls look into it. */
static ResultRelInfo *
open_root(EState *estate, Relation rel)
{
	RangeTblEntry *entry = makeNode(RangeTblEntry);
	ResultRelInfo *root = makeNode(ResultRelInfo);

	entry->rtekind = RTE_RELATION;
	entry->relid = RelationGetRelid(rel);
	entry->relkind = rel->rd_rel->relkind;
	entry->rellockmode = RowExclusiveLock;
	compat_init_range_table(estate, entry);
	ExecInitResultRelation(estate, root, 1);
	return root;
}

static void
set_up_routing(DirectWriter *self)
{
	EState *estate = self->shared.estate;

	self->modify = makeNode(ModifyTableState);
	self->modify->ps.state = estate;
	self->modify->operation = CMD_INSERT;
	self->modify->mt_nrels = 1;
	self->modify->resultRelInfo = self->root;
	self->modify->rootResultRelInfo = self->root;
	self->routing = ExecSetupPartitionTupleRouting(estate, self->root->ri_RelationDesc);
	self->routing_slot = ExecInitExtraTupleSlot(estate, self->shared.target->desc, &TTSOpsVirtual);
}

Writer *
direct_writer_open(Destination *target)
{
	EState *estate = CreateExecutorState();
	MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
	DirectWriter *self = palloc0(sizeof(DirectWriter));

	self->shared = (LeafShared){.target = target,
								.estate = estate,
								.tuples.context = estate->es_query_cxt,
								.waiting.context = estate->es_query_cxt};
	self->root = open_root(estate, target->rel);
	if (target->rel->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
		set_up_routing(self);
	else
	{
		ExecOpenIndices(self->root, false);
		self->only_leaf = leaf_create(&self->shared, self->root);
	}

	if (target->merge)
	{
		self->writer = (Writer){.put = direct_upsert, .close = direct_close};
		self->defaults = defaults_create(target);
	}
	else
		self->writer = (Writer){.put = direct_insert, .check = direct_check, .close = direct_close};

	MemoryContextSwitchTo(caller);
	return &self->writer;
}

/*
 * leaf.c
 *	  Inserts into one heap, with the executor's own constraint, index and trigger calls.
 *
 * The rows go in with one table_multi_insert(), and then each gets its index entries and its
 * foreign keys checked.  A table that has neither costs nothing a row beyond forming the tuple.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heaptoast.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "executor/nodeModifyTable.h"

#include "miscadmin.h"
#include "storage/lmgr.h"

#include "compat.h"
#include "write/bulk.h"
#include "write/postponed.h"
#include "write/references.h"

static int *
map_columns(const Destination *target, Relation rel)
{
	TupleDesc desc = RelationGetDescr(rel);
	AttrMap *map = compat_map_attributes_by_name(target->desc, desc);
	int *sources = palloc(desc->natts * sizeof(int));

	for (int i = 0; i < desc->natts; i++)
		sources[i] = map->attnums[i] - 1;
	return sources;
}

/* Routing has checked a partition's bounds, but nothing has if it is the target itself. */
static bool
must_check_bounds(const Leaf *leaf)
{
	return leaf->rel->rd_rel->relispartition && leaf->rel == leaf->shared->target->rel;
}

static bool
has_checks(const Leaf *leaf)
{
	TupleDesc desc = RelationGetDescr(leaf->rel);

	for (int i = 0; i < desc->natts; i++)
		if (TupleDescAttr(desc, i)->attnotnull &&
			!leaf->shared->target->columns[leaf->sources[i]].required)
			return true;
	return (desc->constr && desc->constr->num_check > 0) || must_check_bounds(leaf);
}

static void
survey_indexes(Leaf *leaf)
{
	leaf->has_plain_indexes = true;
	for (int i = 0; i < leaf->info->ri_NumIndices; i++)
	{
		Relation index = leaf->info->ri_IndexRelationDescs[i];
		IndexInfo *info = leaf->info->ri_IndexRelationInfo[i];

		if (info->ii_Expressions || info->ii_Predicate ||
			(info->ii_Am != BTREE_AM_OID && info->ii_Am != BRIN_AM_OID))
			leaf->has_plain_indexes = false;
		if (info->ii_Unique && !info->ii_ExclusionOps)
			BuildSpeculativeIndexInfo(index, info);
		if ((info->ii_Unique || info->ii_ExclusionOps) && info->ii_ReadyForInserts &&
			index->rd_index->indimmediate)
			leaf->arbiters = lappend_oid(leaf->arbiters, RelationGetRelid(index));
	}
}

static bool
has_insert_triggers(const Leaf *leaf)
{
	return leaf->info->ri_TrigDesc && leaf->info->ri_TrigDesc->trig_insert_after_row;
}

/* The postponed ones come last, as they take in some foreign keys. */
static void
arm_triggers(Leaf *leaf)
{
	LeafShared *shared = leaf->shared;

	if (has_insert_triggers(leaf) && !shared->target->merge)
	{
		if (!shared->references)
			shared->references = references_create();
		references_arm(shared->references, leaf->info, shared->estate);
	}
	if (shared->target->postponed)
		postponed_arm(shared->target->postponed, leaf->info, shared->estate);
}

Leaf *
leaf_create(LeafShared *shared, ResultRelInfo *info)
{
	MemoryContext caller = MemoryContextSwitchTo(shared->estate->es_query_cxt);
	Leaf *leaf = palloc0(sizeof(Leaf));
	Relation rel = info->ri_RelationDesc;
	TupleDesc desc = RelationGetDescr(rel);

	/* A partition is not locked until its first row. */
	if (!destination_allows_direct(shared->target, rel))
		ereport(
			ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("partition \"%s\" was changed during the load", RelationGetRelationName(rel)),
			errhint("Try the load again."));

	leaf->shared = shared;
	leaf->info = info;
	leaf->rel = rel;
	leaf->sources = map_columns(shared->target, rel);
	leaf->values_slot = ExecInitExtraTupleSlot(shared->estate, desc, &TTSOpsVirtual);
	leaf->tuple_slot = ExecInitExtraTupleSlot(shared->estate, desc, &TTSOpsHeapTuple);
	leaf->values_slot->tts_tableOid = RelationGetRelid(rel);
	leaf->has_generated = desc->constr && desc->constr->has_generated_stored;
	leaf->has_checks = has_checks(leaf);
	survey_indexes(leaf);
	arm_triggers(leaf);

	MemoryContextSwitchTo(caller);
	return leaf;
}

void
leaf_check_row(Leaf *leaf, TupleTableSlot *slot)
{
	if (RelationGetDescr(leaf->rel)->constr)
		ExecConstraints(leaf->info, slot, leaf->shared->estate);
	if (must_check_bounds(leaf))
		ExecPartitionCheck(leaf->info, slot, leaf->shared->estate, true);
}

static void
begin_row(Leaf *leaf, const Slice *batch, int position)
{
	CHECK_FOR_INTERRUPTS();
	leaf->shared->target->current_row = slice_origin(batch, position);
	ResetPerTupleExprContext(leaf->shared->estate);
}

/* The batch has the leaf's own layout, and room for the generated values. */
static void
generate_and_check(Leaf *leaf, const Slice *batch)
{
	TupleTableSlot *slot = leaf->values_slot;
	TupleDesc desc = slot->tts_tupleDescriptor;

	for (int i = 0; i < batch->count; i++)
	{
		begin_row(leaf, batch, i);
		slice_store(batch, batch->rows[i], slot);
		if (leaf->has_generated)
		{
			ExecComputeStoredGenerated(leaf->info, leaf->shared->estate, slot, CMD_INSERT);
			for (int j = 0; j < desc->natts; j++)
				if (TupleDescAttr(desc, j)->attgenerated)
					slice_set(&batch->columns[j], batch->rows[i], slot->tts_values[j],
							  slot->tts_isnull[j], TupleDescAttr(desc, j));
		}
		leaf_check_row(leaf, slot);
	}
}

static void
form_tuples(Leaf *leaf, const Slice *batch)
{
	TupleDesc desc = RelationGetDescr(leaf->rel);
	Slice own = *batch;

	own.columns = palloc0(desc->natts * sizeof(RowsColumn));
	for (int i = 0; i < desc->natts; i++)
	{
		if (TupleDescAttr(desc, i)->attgenerated)
		{
			own.columns[i] = slice_new_column(batch->stored);
			memset(own.columns[i].states, VALUE_NULL, batch->stored);
		}
		else if (leaf->sources[i] >= 0)
			own.columns[i] = batch->columns[leaf->sources[i]];
	}
	if (leaf->has_generated || leaf->has_checks)
		generate_and_check(leaf, &own);
	leaf->shared->target->current_row = -1;
	tuples_form(&leaf->shared->tuples, desc, &own);
}

bool
leaf_check(Leaf *leaf, const Slice *batch)
{
	form_tuples(leaf, batch);

	/* Below this size a row fits a page, and any part of it an index entry. */
	return leaf->has_plain_indexes && !has_insert_triggers(leaf) &&
		   leaf->shared->tuples.longest <= TOAST_TUPLE_THRESHOLD;
}

/* A query level a row keeps the queue of events short, and tells which row broke a key. */
static void
fire_triggers(Leaf *leaf, List *recheck_indexes)
{
	if (!has_insert_triggers(leaf))
		return;
	AfterTriggerBeginQuery();
	ExecARInsertTriggers(leaf->shared->estate, leaf->info, leaf->tuple_slot, recheck_indexes, NULL);
	AfterTriggerEndQuery(leaf->shared->estate);
}

/* With "conflict", a duplicate key sets that and raises no error. */
static List *
index_row(Leaf *leaf, bool *conflict)
{
	return compat_insert_index_tuples(leaf->info, leaf->tuple_slot, leaf->shared->estate, false,
									  conflict, leaf->arbiters);
}

/* In the words of the error that inserting the row would raise. */
static ErrorData *
describe_conflict(Leaf *leaf, Oid index_oid)
{
	int i = 0;
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];

	while (RelationGetRelid(leaf->info->ri_IndexRelationDescs[i]) != index_oid)
		i++;

	Relation index = leaf->info->ri_IndexRelationDescs[i];
	IndexInfo *info = leaf->info->ri_IndexRelationInfo[i];
	const char *name = RelationGetRelationName(index);

	FormIndexDatum(info, leaf->tuple_slot, leaf->shared->estate, values, nulls);

	const char *key = BuildIndexValueDescription(index, values, nulls);

	if (info->ii_ExclusionOps)
		return slice_refusal(
			ERRCODE_EXCLUSION_VIOLATION,
			psprintf("conflicting key value violates exclusion constraint \"%s\"", name),
			key ? psprintf("Key %s conflicts with an existing key.", key) : NULL);
	return slice_refusal(ERRCODE_UNIQUE_VIOLATION,
						 psprintf("duplicate key value violates unique constraint \"%s\"", name),
						 key ? psprintf("Key %s already exists.", key) : NULL);
}

/* Waits for any transaction that is inserting or deleting the same key. */
static ErrorData *
find_conflict(Leaf *leaf)
{
	ListCell *cell;

	foreach (cell, leaf->arbiters)
		if (compat_index_has_conflict(leaf->info, leaf->tuple_slot, leaf->shared->estate,
									  lfirst_oid(cell)))
			return describe_conflict(leaf, lfirst_oid(cell));
	return NULL;
}

static bool
insert_speculatively(Leaf *leaf)
{
	TransactionId xid = GetCurrentTransactionId();
	uint32 token = SpeculativeInsertionLockAcquire(xid);
	bool conflict = false;

	table_tuple_insert_speculative(leaf->rel, leaf->tuple_slot, GetCurrentCommandId(true), 0, NULL,
								   token);

	List *recheck_indexes = index_row(leaf, &conflict);

	table_tuple_complete_speculative(leaf->rel, leaf->tuple_slot, token, !conflict);
	SpeculativeInsertionLockRelease(xid);
	if (!conflict)
		fire_triggers(leaf, recheck_indexes);
	return !conflict;
}

/* As ON CONFLICT DO NOTHING, but it looks for the key first only if the row is likely to lose. */
static bool
insert_or_refuse(Leaf *leaf, const Slice *batch, int position, bool likely_duplicate)
{
	ErrorData *refusal = likely_duplicate ? find_conflict(leaf) : NULL;

	while (!refusal && !insert_speculatively(leaf))
	{
		CHECK_FOR_INTERRUPTS();
		refusal = find_conflict(leaf);
	}
	batch->refusals[slice_origin(batch, position)] = refusal;
	return !refusal;
}

static void
take_row(Leaf *leaf, const Slice *batch, int position)
{
	begin_row(leaf, batch, position);
	tuples_store(&leaf->shared->tuples, position, leaf->tuple_slot);
}

static int64
insert_one_by_one(Leaf *leaf, const Slice *batch)
{
	int64 written = 0;

	for (int i = 0; i < batch->count; i++)
	{
		take_row(leaf, batch, i);
		written += insert_or_refuse(leaf, batch, i, (i - written) * 8 >= i);
	}
	return written;
}

/* Completes a row that is in the heap.  If its key is taken, it is deleted again. */
static bool
finish_row(Leaf *leaf, const Slice *batch, int position)
{
	bool conflict = false;
	bool may_refuse = batch->refusals && leaf->arbiters;

	take_row(leaf, batch, position);

	List *recheck_indexes = index_row(leaf, may_refuse ? &conflict : NULL);

	if (!conflict)
	{
		fire_triggers(leaf, recheck_indexes);
		return true;
	}
	simple_heap_delete(leaf->rel, &leaf->tuple_slot->tts_tid);
	return insert_or_refuse(leaf, batch, position, true);
}

static int64
insert_together(Leaf *leaf, const Slice *batch)
{
	int64 written = 0;

	if (leaf->info->ri_NumIndices == 0 && !has_insert_triggers(leaf))
	{
		bulk_insert_soon(leaf);
		return batch->count;
	}
	bulk_insert(leaf);

	/* A command cannot delete a row of its own. */
	CommandCounterIncrement();
	for (int i = 0; i < batch->count; i++)
		written += finish_row(leaf, batch, i);
	return written;
}

/*
 * To insert duplicates and delete them again is the fastest way to set a few aside.  But logical
 * decoding would send them on to a subscriber, and a file that is all duplicates would leave as
 * many dead rows.
 */
static bool
must_insert_one_by_one(Leaf *leaf, const Slice *batch)
{
	if (!batch->refusals || !leaf->arbiters)
		return false;
	if (RelationIsLogicallyLogged(leaf->rel))
		return true;
	take_row(leaf, batch, 0);
	return find_conflict(leaf) != NULL;
}

int64
leaf_insert(Leaf *leaf, const Slice *batch)
{
	form_tuples(leaf, batch);
	return must_insert_one_by_one(leaf, batch) ? insert_one_by_one(leaf, batch)
											   : insert_together(leaf, batch);
}

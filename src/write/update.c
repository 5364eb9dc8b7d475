/*
 * update.c
 *	  The direct writer's half of an upsert that changes existing rows.
 *
 * Like ON CONFLICT, it finds the row with a dirty snapshot and waits for whoever is changing it.
 * Unlike it, it keeps one index scan for all rows, and does not lock a row before updating it: if
 * another transaction gets in between, the update fails and the row is looked up again.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "executor/nodeModifyTable.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "write/merge.h"
#include "write/update.h"

typedef struct Updater
{
	Relation index;
	ScanKeyData keys[INDEX_MAX_KEYS];
	SnapshotData dirty;
	IndexScanDesc scan; /* NULL while paused */
	TupleTableSlot *existing;
	int *attributes; /* for each of the target's columns, its index in the leaf */
} Updater;

static void
choose_index(Updater *updater, const Leaf *leaf)
{
	for (int i = 0; i < leaf->info->ri_NumIndices; i++)
	{
		Relation index = leaf->info->ri_IndexRelationDescs[i];
		const IndexInfo *info = leaf->info->ri_IndexRelationInfo[i];

		if (!merge_is_key_index(leaf->shared->target, index, leaf->sources))
			continue;

		updater->index = index;
		for (int j = 0; j < info->ii_NumIndexKeyAttrs; j++)
			ScanKeyEntryInitialize(&updater->keys[j], 0, (AttrNumber) (j + 1),
								   info->ii_UniqueStrats[j], InvalidOid, index->rd_indcollation[j],
								   info->ii_UniqueProcs[j], (Datum) 0);
		return;
	}
	elog(ERROR, "partition \"%s\" has no index on the mergeKeys",
		 RelationGetRelationName(leaf->rel));
}

static Updater *
create_updater(const Leaf *leaf)
{
	EState *estate = leaf->shared->estate;
	MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
	Updater *updater = palloc0(sizeof(Updater));

	choose_index(updater, leaf);
	InitDirtySnapshot(updater->dirty);
	updater->existing = table_slot_create(leaf->rel, &estate->es_tupleTable);
	updater->attributes = palloc(leaf->shared->target->desc->natts * sizeof(int));
	for (int i = 0; i < RelationGetNumberOfAttributes(leaf->rel); i++)
		if (leaf->sources[i] >= 0)
			updater->attributes[leaf->sources[i]] = i;
	CheckCmdReplicaIdentity(leaf->rel, CMD_UPDATE);

	MemoryContextSwitchTo(caller);
	return updater;
}

/* True if the row that was found is being changed, and we have waited for that to end. */
static bool
wait_for_other(const Leaf *leaf)
{
	const SnapshotData *dirty = &leaf->updater->dirty;
	TransactionId other = TransactionIdIsValid(dirty->xmin) ? dirty->xmin : dirty->xmax;

	if (!TransactionIdIsValid(other))
		return false;
	if (dirty->speculativeToken)
		SpeculativeInsertionWait(dirty->xmin, dirty->speculativeToken);
	else
		XactLockTableWait(other, leaf->rel, &leaf->updater->existing->tts_tid,
						  XLTW_InsertIndexUnique);
	return true;
}

static bool
find_existing(Leaf *leaf, const Slice *batch, int row)
{
	Updater *updater = leaf->updater;
	Form_pg_index index = updater->index->rd_index;

	for (int i = 0; i < index->indnkeyatts; i++)
		updater->keys[i].sk_argument =
			batch->columns[leaf->sources[index->indkey.values[i] - 1]].values[row];
	if (!updater->scan)
		updater->scan =
			compat_begin_index_scan(leaf->rel, updater->index, &updater->dirty, index->indnkeyatts);
	do
	{
		CHECK_FOR_INTERRUPTS();
		index_rescan(updater->scan, updater->keys, index->indnkeyatts, NULL, 0);
		if (!index_getnext_slot(updater->scan, ForwardScanDirection, updater->existing))
			return false;
	} while (wait_for_other(leaf));
	return true;
}

/* At REPEATABLE READ and above, a transaction may not act on a row that it cannot see. */
static void
check_visible(const Leaf *leaf)
{
	TupleTableSlot *existing = leaf->updater->existing;
	bool isnull;

	if (IsolationUsesXactSnapshot() &&
		!table_tuple_satisfies_snapshot(leaf->rel, existing, GetTransactionSnapshot()) &&
		!TransactionIdIsCurrentTransactionId(DatumGetTransactionId(
			slot_getsysattr(existing, MinTransactionIdAttributeNumber, &isnull))))
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not serialize access due to concurrent update"));
}

static bool
existing_is_later(const Leaf *leaf, const Slice *batch, int row)
{
	const Merge *merge = leaf->shared->target->merge;
	TupleTableSlot *existing = leaf->updater->existing;

	for (int i = 0; i < merge->sequence_count; i++)
	{
		MergeColumn *part = &merge->sequence[i];
		int attribute = leaf->updater->attributes[part->column];

		if (existing->tts_isnull[attribute])
			return false;

		int order =
			ApplySortComparator(existing->tts_values[attribute], false,
								batch->columns[part->column].values[row], false, &part->order);

		if (order != 0)
			return order > 0;
	}
	return false;
}

/* Leaves the new version in the leaf's tuple slot. */
static void
form_new_version(Leaf *leaf, const Slice *batch, int row)
{
	const TupleTableSlot *existing = leaf->updater->existing;
	TupleTableSlot *slot = leaf->values_slot;
	TupleDesc desc = slot->tts_tupleDescriptor;

	ExecClearTuple(slot);
	for (int i = 0; i < desc->natts; i++)
	{
		int column = leaf->sources[i];
		ValueState state = column < 0 ? VALUE_NULL
						   : destination_updates_column(leaf->shared->target, column)
							   ? slice_state(&batch->columns[column], row)
							   : VALUE_ABSENT;

		slot->tts_isnull[i] = state == VALUE_ABSENT ? existing->tts_isnull[i] : state == VALUE_NULL;
		slot->tts_values[i] =
			state == VALUE_PRESENT ? batch->columns[column].values[row] : existing->tts_values[i];
	}
	ExecStoreVirtualTuple(slot);

	/* As for an insert, since we keep no list of the changed columns. */
	if (leaf->has_generated)
		ExecComputeStoredGenerated(leaf->info, leaf->shared->estate, slot, CMD_INSERT);
	leaf_check_row(leaf, slot);
	ExecStoreHeapTuple(heap_form_tuple(desc, slot->tts_values, slot->tts_isnull), leaf->tuple_slot,
					   true);
}

/* False if another transaction changed the row since it was found. */
static bool
store_new_version(Leaf *leaf)
{
	EState *estate = leaf->shared->estate;
	ItemPointerData old = leaf->updater->existing->tts_tid;
	TM_FailureData failure;
	LockTupleMode lock_mode;
	CompatIndexUpdate update_indexes;
	TM_Result result = table_tuple_update(leaf->rel, &old, leaf->tuple_slot,
										  GetCurrentCommandId(true), SnapshotAny, InvalidSnapshot,
										  true, &failure, &lock_mode, &update_indexes);

	if (result == TM_Updated || result == TM_Deleted)
		return false;
	if (result != TM_Ok)
		elog(ERROR, "unexpected table_tuple_update status: %u", result);

	List *recheck_indexes =
		compat_index_new_version(leaf->info, leaf->tuple_slot, estate, update_indexes);

	if (leaf->info->ri_TrigDesc && leaf->info->ri_TrigDesc->trig_update_after_row)
	{
		AfterTriggerBeginQuery();
		ExecARUpdateTriggers(estate, leaf->info, NULL, NULL, &old, NULL, leaf->tuple_slot,
							 recheck_indexes, NULL, false);
		AfterTriggerEndQuery(estate);
	}
	return true;
}

bool
update_existing(Leaf *leaf, const Slice *batch, int row)
{
	if (!leaf->updater)
		leaf->updater = create_updater(leaf);

	while (find_existing(leaf, batch, row))
	{
		check_visible(leaf);
		slot_getallattrs(leaf->updater->existing);
		if (existing_is_later(leaf, batch, row))
			return true;

		form_new_version(leaf, batch, row);

		bool stored = store_new_version(leaf);

		ExecClearTuple(leaf->tuple_slot);
		if (stored)
			return true;
	}
	return false;
}

void
update_pause(Leaf *leaf)
{
	ExecClearTuple(leaf->updater->existing);
	index_endscan(leaf->updater->scan);
	leaf->updater->scan = NULL;
}

/*
 * direct.c
 *	  Reading and writing the extension's busiest tables without SQL.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heaptoast.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"

#include "backport/extend.h"
#include "catalog/direct.h"
#include "compat.h"

#define MAX_WAITING 128

DirectTable *
direct_open(const char *name)
{
	DirectTable *table = palloc0(sizeof(DirectTable));

	table->relation = table_open(gate_relation(name), AccessShareLock);
	table->context = CurrentMemoryContext;
	return table;
}

void
direct_close(DirectTable *table)
{
	bool wrote = table->estate != NULL;

	if (wrote)
	{
		direct_flush(table);
		ExecCloseIndices(table->info);
		ExecResetTupleTable(table->estate->es_tupleTable, false);
		FreeExecutorState(table->estate);
	}
	table_close(table->relation, NoLock);
	pfree(table);
	if (wrote)
		CommandCounterIncrement();
}

GateResult
direct_first(const char *name, Oid relid, ScanDirection direction,
			 bool (*accepts)(const GateResult *row, const void *arg), const void *arg)
{
	CommandCounterIncrement();

	Relation table = table_open(gate_relation(name), AccessShareLock);
	Relation index = index_open(gate_relation(psprintf("%s_pkey", name)), AccessShareLock);
	GateResult result = {.desc = CreateTupleDescCopyConstr(RelationGetDescr(table)),
						 .rows = palloc(sizeof(HeapTuple))};
	ScanKeyData key;

	ScanKeyInit(&key, index->rd_index->indkey.values[0], BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(relid));
	PushActiveSnapshot(GetLatestSnapshot());

	SysScanDesc scan = systable_beginscan_ordered(table, index, GetActiveSnapshot(), 1, &key);

	while (result.count == 0 &&
		   HeapTupleIsValid(*result.rows = systable_getnext_ordered(scan, direction)))
		result.count = accepts == NULL || accepts(&result, arg);
	if (result.count > 0)
		*result.rows = toast_flatten_tuple(*result.rows, result.desc);
	systable_endscan_ordered(scan);
	PopActiveSnapshot();
	index_close(index, AccessShareLock);
	table_close(table, NoLock);
	return result;
}

bool
direct_has_row(const char *name, Oid relid)
{
	return direct_first(name, relid, ForwardScanDirection, NULL, NULL).count > 0;
}

static void
prepare_to_write(DirectTable *table)
{
	if (table->estate != NULL)
	{
		ResetPerTupleExprContext(table->estate);
		return;
	}
	PreventCommandIfReadOnly("loading");
	LockRelation(table->relation, RowExclusiveLock);

	MemoryContext previous = MemoryContextSwitchTo(table->context);

	table->estate = CreateExecutorState();
	MemoryContextSwitchTo(table->estate->es_query_cxt);
	table->info = makeNode(ResultRelInfo);
	InitResultRelInfo(table->info, table->relation, 0, NULL, 0);
	ExecOpenIndices(table->info, false);
	table->slot =
		ExecAllocTableSlot(&table->estate->es_tupleTable,
						   CreateTupleDescCopy(RelationGetDescr(table->relation)), &TTSOpsVirtual);
	table->waiting = palloc0(MAX_WAITING * sizeof(TupleTableSlot *));
	MemoryContextSwitchTo(previous);
}

static TupleTableSlot *
store_row(DirectTable *table, const GateArg *row)
{
	prepare_to_write(table);

	TupleTableSlot *slot = ExecClearTuple(table->slot);

	for (int i = 0; i < slot->tts_tupleDescriptor->natts; i++)
	{
		Assert(row[i].type == TupleDescAttr(slot->tts_tupleDescriptor, i)->atttypid);
		slot->tts_values[i] = row[i].value;
		slot->tts_isnull[i] = row[i].isnull;
	}
	return ExecStoreVirtualTuple(slot);
}

/* With "conflict", a duplicate key sets it and is no error. */
static void
index_row(DirectTable *table, TupleTableSlot *slot, bool *conflict)
{
	list_free(compat_insert_index_tuples(table->info, slot, table->estate, false, conflict, NIL));
}

/* Does not wait to see if the writer of a duplicate key commits. */
static void
index_row_at_once(DirectTable *table, TupleTableSlot *slot)
{
	bool conflict = false;

	index_row(table, slot, &conflict);
	if (conflict)
		ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
				errmsg("duplicate key in table \"autoloader.%s\"",
					   RelationGetRelationName(table->relation)));
}

void
direct_insert(DirectTable *table, const GateArg *row)
{
	simple_table_tuple_insert(table->relation, store_row(table, row));
	index_row(table, table->slot, NULL);
}

void
direct_flush(DirectTable *table)
{
	int count = table->waiting_count;

	if (count == 0)
		return;
	table->waiting_count = 0;

	MemoryContext previous = MemoryContextSwitchTo(GetPerTupleMemoryContext(table->estate));

	extend_ahead(table->relation, table->waiting_bytes, NULL, &table->known_pages);
	table->waiting_bytes = 0;
	table_multi_insert(table->relation, table->waiting, count, GetCurrentCommandId(true), 0, NULL);
	for (int i = 0; i < count; i++)
		index_row_at_once(table, table->waiting[i]);
	MemoryContextSwitchTo(previous);
}

void
direct_append(DirectTable *table, const GateArg *row)
{
	TupleTableSlot *stored = store_row(table, row);
	TupleTableSlot **slot = &table->waiting[table->waiting_count++];

	if (*slot == NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(table->estate->es_query_cxt);

		*slot = ExecAllocTableSlot(&table->estate->es_tupleTable, stored->tts_tupleDescriptor,
								   &TTSOpsHeapTuple);
		MemoryContextSwitchTo(previous);
	}
	ExecCopySlot(*slot, stored);
	table->waiting_bytes +=
		Min(ExecFetchSlotHeapTuple(*slot, false, NULL)->t_len, TOAST_TUPLE_THRESHOLD);
	if (table->waiting_count == MAX_WAITING)
		direct_flush(table);
}

bool
direct_try_insert(DirectTable *table, const GateArg *row, ItemPointer tid)
{
	TupleTableSlot *slot = store_row(table, row);
	uint32 token = SpeculativeInsertionLockAcquire(GetCurrentTransactionId());
	bool conflict = false;

	table_tuple_insert_speculative(table->relation, slot, GetCurrentCommandId(true), 0, NULL,
								   token);
	index_row(table, slot, &conflict);
	table_tuple_complete_speculative(table->relation, slot, token, !conflict);
	SpeculativeInsertionLockRelease(GetCurrentTransactionId());
	if (!conflict)
		*tid = slot->tts_tid;
	return !conflict;
}

/* A row can be changed only by a later command than the one that wrote it. */
static CommandId
next_command(void)
{
	CommandCounterIncrement();
	return GetCurrentCommandId(true);
}

bool
direct_try_update(DirectTable *table, const GateArg *row, ItemPointer tid, bool wait)
{
	TupleTableSlot *slot = store_row(table, row);
	bool needs_indexing;

#ifdef USE_ASSERT_CHECKING
	/* heap_update() can decline to wait, but asserts that it need not.  So a lock declines here. */
	TupleTableSlot *locked = table_slot_create(table->relation, NULL);
	TM_FailureData failure;
	TM_Result result =
		table_tuple_lock(table->relation, tid, SnapshotAny, locked, next_command(),
						 LockTupleExclusive, wait ? LockWaitBlock : LockWaitSkip, 0, &failure);

	ExecDropSingleTupleTableSlot(locked);
	if (result != TM_Ok)
		return false;
	wait = true;
#endif
	if (!compat_update_row(table->relation, tid, slot, next_command(), wait, &needs_indexing))
		return false;
	if (needs_indexing && table->fails_at_once)
		index_row_at_once(table, slot);
	else if (needs_indexing)
		index_row(table, slot, NULL);
	*tid = slot->tts_tid;
	return true;
}

bool
direct_try_delete(DirectTable *table, ItemPointer tid, bool wait)
{
	TM_FailureData failure;

	prepare_to_write(table);
	return table_tuple_delete(table->relation, tid, next_command(), SnapshotAny, InvalidSnapshot,
							  wait, &failure, false) == TM_Ok;
}

/*
 * direct.c
 *	  Writing the extension's busiest tables without SQL.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/snapmgr.h"

#include "catalog/direct.h"
#include "compat.h"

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
		ExecCloseIndices(table->info);
		ExecDropSingleTupleTableSlot(table->slot);
		FreeExecutorState(table->estate);
	}
	table_close(table->relation, NoLock);
	pfree(table);
	if (wrote)
		CommandCounterIncrement();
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
	table->slot = MakeSingleTupleTableSlot(RelationGetDescr(table->relation), &TTSOpsVirtual);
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
index_row(DirectTable *table, bool *conflict)
{
	list_free(
		compat_insert_index_tuples(table->info, table->slot, table->estate, false, conflict, NIL));
}

void
direct_insert(DirectTable *table, const GateArg *row)
{
	simple_table_tuple_insert(table->relation, store_row(table, row));
	index_row(table, NULL);
}

bool
direct_try_insert(DirectTable *table, const GateArg *row, ItemPointer tid)
{
	TupleTableSlot *slot = store_row(table, row);
	uint32 token = SpeculativeInsertionLockAcquire(GetCurrentTransactionId());
	bool conflict = false;

	table_tuple_insert_speculative(table->relation, slot, GetCurrentCommandId(true), 0, NULL,
								   token);
	index_row(table, &conflict);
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

	if (!compat_update_row(table->relation, tid, slot, next_command(), wait, &needs_indexing))
		return false;
	if (needs_indexing)
		index_row(table, NULL);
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

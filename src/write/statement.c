/*
 * statement.c
 *	  A statement that is planned once, and run with one batch after another as "source".
 *
 * It goes to the executor without SPI or the plan cache: the locks that planning took outlast it,
 * and we need to reach the executor's state.  Most plans read "source" once, as their outermost
 * input.  That scan is handed the rows directly, which spares forming a tuple of each and tells
 * which one an error arose from.  Any other plan finds them in the named tuplestore.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "jit/jit.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"
#include "utils/tuplestore.h"

#include "compat.h"
#include "format/reader.h"
#include "write/statement.h"

typedef struct Cursor
{
	const Statement *statement;
	const Slice *batch;
	int position;
} Cursor;

/* Of the innermost statement that is running, if any */
static const Cursor *running;

Statement *
statement_create(const char *text, TupleDesc source)
{
	Statement *statement = palloc0(sizeof(Statement));

	statement->text = text;
	statement->source = palloc0(sizeof(EphemeralNamedRelationData));
	statement->source->md.name = "source";
	statement->source->md.tupdesc = source;
	statement->source->md.enrtype = ENR_NAMED_TUPLESTORE;
	statement->source->md.enrtuples = BATCH_ROWS;
	statement->environment = create_queryEnv();
	register_ENR(statement->environment, statement->source);
	return statement;
}

void
statement_plan(Statement *statement, Query *query)
{
	ListCell *cell;

	statement->plans = pg_plan_queries(pg_rewrite_query(query), statement->text, 0, NULL);

	/* Code would be compiled again for every batch. */
	foreach (cell, statement->plans)
		lfirst_node(PlannedStmt, cell)->jitFlags = PGJIT_NONE;
}

/* Leaves the slot empty after the last row. */
static bool
read_row(Cursor *cursor, TupleTableSlot *slot)
{
	const Slice *batch = cursor->batch;
	int last = slot->tts_tupleDescriptor->natts - 1;

	ExecClearTuple(slot);
	if (cursor->position == batch->count)
		return false;

	int row = batch->rows[cursor->position++];

	for (int i = 0; i < last; i++)
	{
		int column = cursor->statement->columns[i];
		bool present = column >= 0 && slice_state(&batch->columns[column], row) == VALUE_PRESENT;

		slot->tts_isnull[i] = !present;
		slot->tts_values[i] = present ? batch->columns[column].values[row] : (Datum) 0;
	}
	slot->tts_isnull[last] = false;
	slot->tts_values[last] = Int32GetDatum(batch->origins[row]);
	ExecStoreVirtualTuple(slot);
	return true;
}

static void
fill_tuplestore(Cursor cursor, Tuplestorestate *store)
{
	TupleTableSlot *slot =
		MakeSingleTupleTableSlot(cursor.statement->source->md.tupdesc, &TTSOpsVirtual);

	cursor.position = 0;
	while (read_row(&cursor, slot))
		tuplestore_puttupleslot(store, slot);
	ExecDropSingleTupleTableSlot(slot);
}

static TupleTableSlot *
next_source_row(ScanState *scan)
{
	Cursor *cursor = (Cursor *) scan->ss_currentScanDesc;
	bool found = read_row(cursor, scan->ss_ScanTupleSlot);

	/* What fails after the last row, such as a foreign key, can be blamed only on a sole row. */
	*cursor->statement->current_row =
		found || cursor->batch->count == 1 ? slice_origin(cursor->batch, cursor->position - 1) : -1;
	return scan->ss_ScanTupleSlot;
}

static TupleTableSlot *
scan_source(PlanState *node)
{
	return ExecScan((ScanState *) node, next_source_row, NULL);
}

/* The scan of "source", if it is read just once and each row leaves the plan before the next. */
static ScanState *
find_outermost_scan(PlanState *node)
{
	while (node && (IsA(node, ModifyTableState) || IsA(node, ProjectSetState) ||
					IsA(node, ResultState) || IsA(node, NestLoopState) || IsA(node, HashJoinState)))
		node = outerPlanState(node);
	return node && IsA(node, NamedTuplestoreScanState) ? (ScanState *) node : NULL;
}

static void
connect_source(QueryDesc *query, Cursor *cursor)
{
	const Statement *statement = cursor->statement;
	ScanState *scan = find_outermost_scan(query->planstate);

	*statement->current_row = cursor->batch->count == 1 ? slice_origin(cursor->batch, 0) : -1;
	if (scan && !query->plannedstmt->rowMarks)
	{
		/* This kind of node has no scan descriptor of its own. */
		scan->ss_currentScanDesc = (struct TableScanDescData *) cursor;
		ExecSetExecProcNode(&scan->ps, scan_source);
	}
	else if (tuplestore_tuple_count(statement->source->reldata) == 0)
		fill_tuplestore(*cursor, statement->source->reldata);
}

static int64
run_plan(const Statement *statement, PlannedStmt *plan, const Slice *batch, DestReceiver *receiver)
{
	QueryDesc *query = CreateQueryDesc(plan, statement->text, GetActiveSnapshot(), InvalidSnapshot,
									   receiver, NULL, statement->environment, 0);
	Cursor cursor = {.statement = statement, .batch = batch};
	const Cursor *outer = running;

	ExecutorStart(query, 0);
	if (statement->started)
		statement->started(statement->arg, query, batch);
	connect_source(query, &cursor);
	PG_TRY();
	{
		running = &cursor;
		compat_run_to_end(query);
	}
	PG_FINALLY();
	{
		running = outer;
	}
	PG_END_TRY();
	ExecutorFinish(query);
	*statement->current_row = -1;

	int64 processed = plan->canSetTag ? (int64) query->estate->es_processed : 0;

	ExecutorEnd(query);
	FreeQueryDesc(query);
	return processed;
}

int64
statement_run(const Statement *statement, const Slice *batch, DestReceiver *receiver)
{
	int64 processed = 0;
	ListCell *cell;

	/* The batch is in memory as it is, so nothing would be gained by spilling it. */
	statement->source->reldata = tuplestore_begin_heap(false, false, MAX_KILOBYTES);
	PushCopiedSnapshot(GetTransactionSnapshot());
	foreach (cell, statement->plans)
	{
		PlannedStmt *plan = lfirst_node(PlannedStmt, cell);

		CommandCounterIncrement();
		UpdateActiveSnapshotCommandId();
		if (plan->utilityStmt) /* a rule's NOTIFY */
			ProcessUtility(plan, statement->text, true, PROCESS_UTILITY_QUERY, NULL,
						   statement->environment, receiver, NULL);
		else
			processed += run_plan(statement, plan, batch, receiver);
	}
	PopActiveSnapshot();
	tuplestore_end(statement->source->reldata);
	return processed;
}

void
statement_return_rows(FunctionCallInfo fcinfo)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	if (!running)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("autoloader.current_batch() is only for the loader's own use"));
	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);

	/* The executor checks this against the caller's column list. */
	MemoryContext caller = MemoryContextSwitchTo(result->econtext->ecxt_per_query_memory);

	result->setDesc = CreateTupleDescCopy(running->statement->source->md.tupdesc);
	MemoryContextSwitchTo(caller);
	fill_tuplestore(*running, result->setResult);
}

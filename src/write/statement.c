/*
 * statement.c
 *	  A statement that is planned once, and run with one batch after another as "source".
 *
 * It goes to the executor without SPI or the plan cache: the locks that planning took outlast it,
 * and we need to reach the executor's state, to blame a row and to postpone triggers.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "jit/jit.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"
#include "utils/tuplestore.h"

#include "format/reader.h"
#include "write/statement.h"

typedef struct Progress
{
	TupleTableSlot *source_row;
	int *current_row;
} Progress;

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

static Tuplestorestate *
store_batch(const Statement *statement, const Slice *batch)
{
	TupleDesc desc = statement->source->md.tupdesc;
	int last = desc->natts - 1;
	Datum *values = palloc0(desc->natts * sizeof(Datum));
	bool *nulls = palloc0(desc->natts * sizeof(bool));

	/* The batch is in memory as it is, so nothing would be gained by spilling it. */
	Tuplestorestate *store = tuplestore_begin_heap(false, false, MAX_KILOBYTES);

	for (int i = 0; i < batch->count; i++)
	{
		int row = batch->rows[i];

		for (int j = 0; j < last; j++)
		{
			int column = statement->columns[j];

			nulls[j] = column < 0 || slice_state(&batch->columns[column], row) != VALUE_PRESENT;
			if (!nulls[j])
				values[j] = batch->columns[column].values[row];
		}
		values[last] = Int32GetDatum(batch->origins[row]);
		tuplestore_putvalues(store, desc, values, nulls);
	}
	return store;
}

/* The slot of the scan of "source", if each row leaves the plan before the next is read. */
static TupleTableSlot *
find_source_row(PlanState *node)
{
	while (node && (IsA(node, ModifyTableState) || IsA(node, ProjectSetState) ||
					IsA(node, ResultState) || IsA(node, NestLoopState) || IsA(node, HashJoinState)))
		node = outerPlanState(node);
	return node && IsA(node, NamedTuplestoreScanState) ? ((ScanState *) node)->ss_ScanTupleSlot
													   : NULL;
}

/* An error context callback that adds nothing, but runs before those that ask for the row. */
static void
note_progress(void *arg)
{
	Progress *progress = arg;
	TupleTableSlot *slot = progress->source_row;
	bool isnull;

	if (slot)
		*progress->current_row =
			TTS_EMPTY(slot)
				? -1
				: DatumGetInt32(slot_getattr(slot, slot->tts_tupleDescriptor->natts, &isnull));
}

static int64
run_plan(const Statement *statement, PlannedStmt *plan, const Slice *batch, DestReceiver *receiver)
{
	QueryDesc *query = CreateQueryDesc(plan, statement->text, GetActiveSnapshot(), InvalidSnapshot,
									   receiver, NULL, statement->environment, 0);
	Progress progress = {.current_row = statement->current_row};
	ErrorContextCallback callback = {
		.previous = error_context_stack, .callback = note_progress, .arg = &progress};

	ExecutorStart(query, 0);
	if (statement->started)
		statement->started(statement->arg, query, batch);

	*statement->current_row = batch->count == 1 ? slice_origin(batch, 0) : -1;
	if (batch->count > 1)
		progress.source_row = find_source_row(query->planstate);
	error_context_stack = &callback;
	ExecutorRun(query, ForwardScanDirection, 0, true);
	ExecutorFinish(query);
	error_context_stack = callback.previous;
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

	statement->source->reldata = store_batch(statement, batch);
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

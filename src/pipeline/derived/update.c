/*
 * update.c
 *	  One update of a flow that reads tables: what the three kinds of such flows share.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "parser/analyze.h"
#include "tcop/tcopprot.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/tuplestore.h"

#include "load/target.h"
#include "pipeline/derived/update.h"
#include "write/expect.h"
#include "write/query.h"

typedef struct Stager
{
	DestReceiver receiver;
	TupleDesc desc;
	Checker *checker;
	Tuplestorestate *rows;
	MemoryContext scratch;
	History *history;
	LoadRecord load; /* that its bad records belong to */
} Stager;

Query *
update_analyze(const char *sql)
{
	ErrorContextCallback callback = {error_context_stack, query_point_into, (char *) sql};

	error_context_stack = &callback;

	Query *query = parse_analyze_fixedparams(linitial(pg_parse_query(sql)), sql, NULL, 0, NULL);

	error_context_stack = callback.previous;
	if (query->commandType != CMD_SELECT || query->hasModifyingCTE)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("query must not create or change a table"));
	return query;
}

TupleDesc
update_describe(const char *sql)
{
	return ExecCleanTypeFromTL(update_analyze(sql)->targetList);
}

int64
update_run(const Update *update, const char *format, ...)
{
	StringInfoData sql;
	va_list arguments;
	int needed = 0;

	initStringInfo(&sql);
	do
	{
		enlargeStringInfo(&sql, needed);
		va_start(arguments, format);
		needed = appendStringInfoVA(&sql, format, arguments);
		va_end(arguments);
	} while (needed > 0);

	SPI_connect();
	if (update->staged != NULL)
		SPI_register_relation(update->staged);
	if (SPI_execute_snapshot(SPI_prepare(sql.data, 0, NULL), NULL, NULL, update->snapshot,
							 InvalidSnapshot, false, true, 0) < 0)
		elog(ERROR, "could not run \"%s\"", sql.data);

	int64 count = (int64) SPI_processed;

	SPI_finish();
	return count;
}

void
update_keep_bad_row(History *history, LoadRecord *load, const char *json, const char *reason)
{
	BadRecord record = {
		.row_number = ++load->rows.rejected,
		.fields = DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(json))),
		.reason = reason,
	};

	history_add_bad_record(history, load, &record);
}

static bool
stage_row(TupleTableSlot *row, DestReceiver *receiver)
{
	Stager *stager = (Stager *) receiver;
	MemoryContext caller = MemoryContextSwitchTo(stager->scratch);
	const char *reason = checker_settle(stager->checker, checker_judge(stager->checker, row), row);

	if (reason == NULL)
		tuplestore_puttupleslot(stager->rows, row);
	else
	{
		if (stager->load.load_id == 0)
			stager->load.load_id = history_next_load_id(stager->history);
		update_keep_bad_row(stager->history, &stager->load, row_as_json(row, stager->desc), reason);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(stager->scratch);
	return true;
}

static void
run_into(const Update *update, const char *sql, DestReceiver *receiver)
{
	CommandCounterIncrement();
	PushCopiedSnapshot(update->snapshot);
	UpdateActiveSnapshotCommandId();
	SPI_connect();
	if (SPI_execute_extended(sql, &(SPIExecuteOptions){.read_only = true, .dest = receiver}) < 0)
		elog(ERROR, "could not run \"%s\"", sql);
	SPI_finish();
	PopActiveSnapshot();
}

void
update_stage(Update *update, const char *sql, List *expectations)
{
	TupleDesc desc = update_describe(sql);
	Stager stager = {
		.receiver = *None_Receiver,
		.desc = desc,
		.checker = checker_create(expectations, desc),
		.rows = tuplestore_begin_heap(false, false, work_mem),
		.scratch =
			AllocSetContextCreate(CurrentMemoryContext, "staged row", ALLOCSET_DEFAULT_SIZES),
		.history = history_open(load_history_owner(update->def->target)),
		.load = {.stream_name = update->def->name, .is_derived = true},
	};

	stager.receiver.receiveSlot = stage_row;
	stager.receiver.mydest = DestTuplestore;
	checker_start(stager.checker);
	run_into(update, sql, &stager.receiver);
	checker_finish(stager.checker);
	if (stager.load.rows.rejected > 0)
		history_add_load(stager.history, &stager.load);
	history_close(stager.history);
	update->rows.rejected += stager.load.rows.rejected;

	update->staged = palloc(sizeof(EphemeralNamedRelationData));
	*update->staged = (EphemeralNamedRelationData){
		.md = {.name = "__staged",
			   .tupdesc = desc,
			   .enrtype = ENR_NAMED_TUPLESTORE,
			   .enrtuples = (double) tuplestore_tuple_count(stager.rows)},
		.reldata = stager.rows,
	};
}

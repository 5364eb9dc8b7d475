/*
 * streams.c
 *	  The calls that make, run and watch streams and pipelines.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_authid.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/syscache.h"
#include "utils/tuplestore.h"

#include "catalog/gate.h"
#include "api/arguments.h"
#include "compat.h"
#include "location/location.h"
#include "pipeline/control.h"
#include "pipeline/deploy.h"
#include "pipeline/stream.h"
#include "worker/board.h"
#include "worker/launcher.h"
#include "worker/manual.h"
#include "worker/pool.h"

PG_FUNCTION_INFO_V1(autoloader_create_stream);
PG_FUNCTION_INFO_V1(autoloader_create_pipeline);
PG_FUNCTION_INFO_V1(autoloader_run);
PG_FUNCTION_INFO_V1(autoloader_pause);
PG_FUNCTION_INFO_V1(autoloader_resume);
PG_FUNCTION_INFO_V1(autoloader_drop);
PG_FUNCTION_INFO_V1(autoloader_flow_status);

static bool
can_log_in(Oid role)
{
	HeapTuple tuple = SearchSysCache1(AUTHOID, ObjectIdGetDatum(role));

	if (!HeapTupleIsValid(tuple))
		return true;

	bool can = ((Form_pg_authid) GETSTRUCT(tuple))->rolcanlogin;

	ReleaseSysCache(tuple);
	return can;
}

static void
start_in_background(const PipelineDef *pipeline)
{
	launcher_announce_change();
	if (pipeline->schedule == SCHEDULE_MANUAL)
		return;
	if (!can_log_in(pipeline->owner))
		ereport(
			WARNING,
			errmsg("\"%s\" cannot run in the background, as its owner cannot log in",
				   pipeline->name),
			errhint("Workers connect as the owner.  Run ALTER ROLE %s LOGIN; it needs no password.",
					quote_identifier(GetUserNameFromId(pipeline->owner, false))));
	if (!launcher_is_preloaded())
		ereport(NOTICE,
				errmsg("\"%s\" will not resume by itself after a server restart", pipeline->name),
				errhint("Add pg_autoloader to shared_preload_libraries, or call autoloader.resume "
						"after each restart."));
}

static bool
argument_flag(FunctionCallInfo fcinfo, int number)
{
	return !PG_ARGISNULL(number) && PG_GETARG_BOOL(number);
}

Datum
autoloader_create_stream(PG_FUNCTION_ARGS)
{
	gate_check_version();

	Flow flow = {
		.target = argument_target(fcinfo, 0),
		.source = location_resolve(argument_required(fcinfo, 1, "path")),
		.options = argument_options(fcinfo, 2, SCOPE_STREAM),
		.query = argument_text(fcinfo, 4),
		.stream_name = argument_text(fcinfo, 6),
	};
	const PipelineDef *pipeline = stream_declare(&flow, schedule_parse(argument_text(fcinfo, 5)));

	if (pipeline->started)
		start_in_background(pipeline);
	PG_RETURN_TEXT_P(cstring_to_text(pipeline->name));
}

Datum
autoloader_create_pipeline(PG_FUNCTION_ARGS)
{
	gate_check_version();

	Deployment deployment = {
		.pipeline = pipeline_from_session(argument_required(fcinfo, 0, "name"),
										  schedule_parse(argument_text(fcinfo, 3))),
		.definition = argument_required(fcinfo, 1, "definition"),
		.variables = PG_ARGISNULL(2) ? NULL : PG_GETARG_JSONB_P(2),
		.dry_run = argument_flag(fcinfo, 4),
	};
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach (cell, pipeline_deploy(&deployment))
	{
		const PlanStep *step = lfirst(cell);
		Datum values[] = {CStringGetTextDatum(step->flow), CStringGetTextDatum(step->target),
						  CStringGetTextDatum(step->kind), CStringGetTextDatum(step->reads),
						  CStringGetTextDatum(step->action)};
		bool nulls[lengthof(values)] = {0};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	if (deployment.pipeline.started && !deployment.dry_run)
		start_in_background(&deployment.pipeline);
	return (Datum) 0;
}

Datum
autoloader_run(PG_FUNCTION_ARGS)
{
	gate_check_version();

	if (fcinfo->context == NULL || !IsA(fcinfo->context, CallContext) ||
		castNode(CallContext, fcinfo->context)->atomic)
		ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
				errmsg("autoloader.run cannot be called inside a transaction block"),
				errdetail("It commits as it goes."),
				errhint("To load within a transaction, use autoloader.copy_into."));

	SPI_connect_ext(SPI_OPT_NONATOMIC);
	manual_run(argument_required(fcinfo, 0, "name"), argument_flag(fcinfo, 1),
			   argument_flag(fcinfo, 2));
	SPI_finish();
	PG_RETURN_VOID();
}

Datum
autoloader_pause(PG_FUNCTION_ARGS)
{
	pipeline_pause(argument_required(fcinfo, 0, "name"));
	launcher_announce_stop();
	PG_RETURN_VOID();
}

Datum
autoloader_resume(PG_FUNCTION_ARGS)
{
	start_in_background(pipeline_resume(argument_required(fcinfo, 0, "name")));
	PG_RETURN_VOID();
}

Datum
autoloader_drop(PG_FUNCTION_ARGS)
{
	gate_check_version();

	pipeline_drop(argument_required(fcinfo, 0, "name"), argument_flag(fcinfo, 1));
	launcher_announce_stop();
	PG_RETURN_VOID();
}

static bool
may_see_errors(int64 flow)
{
	const FlowDef *def = definitions_find_flow(flow);

	return def != NULL &&
		   (has_privs_of_role(GetUserId(), def->pipeline.owner) ||
			(OidIsValid(def->target) && compat_owns_table(def->target, GetUserId())));
}

/* A flow that is yet to be read onto the board is in the hands of its database's survey. */
static void
copy_status(int64 flow, Job *status)
{
	const Board *board = board_lock();
	const Job *job = job_find(MyDatabaseId, flow);
	const Job *survey = job_find(MyDatabaseId, SURVEY);

	if (job != NULL)
		*status = *job;
	if (!status->scheduled && survey != NULL)
	{
		status->scheduled = true;
		status->running = survey->running;
		status->due_at = survey->due_at;
	}
	status->scheduled &= board->launcher_registered;
	board_unlock();
}

static bool
has_slow_worker(int64 flow)
{
	TimestampTz limit = GetCurrentTimestamp() - (int64) slow_batch_time * 1000;
	const Board *board = board_lock();
	bool slow = false;

	for (const Seat *seat = board->seats; seat < board->seats + MAX_SEATS; seat++)
		slow |= seat->state == SEAT_BUSY && seat->database == MyDatabaseId && seat->flow == flow &&
				seat->since < limit;
	board_unlock();
	return slow;
}

Datum
autoloader_flow_status(PG_FUNCTION_ARGS)
{
	int64 flow = PG_GETARG_INT64(0);
	Job *status = palloc0(sizeof(Job));
	Interval overdue = {0};
	TupleDesc desc;

	copy_status(flow, status);
	if (status->scheduled && !status->running && status->due_at != DT_NOEND)
		overdue.time = GetCurrentTimestamp() - status->due_at;

	const FlowNotes *notes = &status->notes;
	const char *error = status->error[0]		 ? status->error
						: notes->list_trouble[0] ? notes->list_trouble
												 : notes->tidy_trouble;
	Datum values[] = {BoolGetDatum(status->scheduled),		 IntervalPGetDatum(&overdue),
					  BoolGetDatum(error[0] != '\0'),		 CStringGetTextDatum(error),
					  TimestampTzGetDatum(notes->listed_at), Int64GetDatum(notes->queue_depth),
					  BoolGetDatum(has_slow_worker(flow))};
	bool nulls[] = {false,
					false,
					false,
					error[0] == '\0' || !may_see_errors(flow),
					notes->listed_at == 0,
					notes->measured_at == 0 || notes->queue_depth < 0,
					false};

	get_call_result_type(fcinfo, NULL, &desc);
	PG_RETURN_DATUM(HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(desc), values, nulls)));
}

/*
 * control.c
 *	  What streams and pipelines are told alike.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "pgtime.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat.h"
#include "load/target.h"
#include "pipeline/control.h"
#include "pipeline/locks.h"
#include "pipeline/view/changes.h"
#include "scan/guard.h"

#define LONGEST_SCHEDULE (100 * 366 * USECS_PER_DAY)

/* A name goes into every ledger row and notification. */
#define MAX_NAME_LENGTH 200

typedef struct ScheduleText
{
	const char *text;
	double microseconds;
} ScheduleText;

static bool
read_interval(void *arg)
{
	ScheduleText *schedule = arg;
	Interval *interval =
		DatumGetIntervalP(DirectFunctionCall3(interval_in, CStringGetDatum(schedule->text),
											  ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));

	schedule->microseconds =
		(double) interval->time +
		((double) interval->month * DAYS_PER_MONTH + interval->day) * USECS_PER_DAY;
	return true;
}

int64
schedule_parse(const char *text)
{
	ScheduleText schedule = {text, 0};

	if (text == NULL || pg_strcasecmp(text, "continuous") == 0)
		return SCHEDULE_CONTINUOUS;
	if (pg_strcasecmp(text, "manual") == 0)
		return SCHEDULE_MANUAL;
	if (guarded(read_interval, &schedule) != NULL || schedule.microseconds < 1000 ||
		schedule.microseconds > (double) LONGEST_SCHEDULE)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid schedule \"%s\"", text),
				errhint("Give 'continuous', 'manual', or an interval such as '5 minutes', "
						"from 1 millisecond to 100 years."));
	return (int64) schedule.microseconds;
}

void
pipeline_check_name(const char *name)
{
	if (name[0] == '\0' || strlen(name) > MAX_NAME_LENGTH)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
				errmsg("a stream's or pipeline's name must be from 1 to %d bytes long",
					   MAX_NAME_LENGTH));
}

/* Temporary tables come last, so that those of a session that calls run() hide nothing. */
PipelineDef
pipeline_from_session(const char *name, int64 schedule)
{
	StringInfoData path;
	ListCell *cell;

	initStringInfo(&path);
	foreach (cell, fetch_search_path(false))
		if (!isAnyTempNamespace(lfirst_oid(cell)))
			appendStringInfo(&path, "%s, ", quote_identifier(get_namespace_name(lfirst_oid(cell))));
	appendStringInfoString(&path, "pg_temp");
	return (PipelineDef){
		.name = name,
		.owner = GetUserId(),
		.schedule = schedule,
		.search_path = path.data,
		.time_zone = pg_get_timezone_name(session_timezone),
	};
}

static const PipelineDef *
pipeline_of(List *flows)
{
	return &((FlowDef *) linitial(flows))->pipeline;
}

/* What a dropped role left behind falls to the owner of its tables. */
static bool
may_manage(List *flows)
{
	Oid owner = pipeline_of(flows)->owner;
	bool owns_tables = true;
	ListCell *cell;

	if (has_privs_of_role(GetUserId(), owner))
		return true;
	foreach (cell, flows)
	{
		Oid table = ((FlowDef *) lfirst(cell))->target;

		owns_tables &= OidIsValid(table) && compat_owns_table(table, GetUserId());
	}
	return owns_tables && !SearchSysCacheExists1(AUTHOID, ObjectIdGetDatum(owner));
}

List *
pipeline_find_owned(const char *name, bool missing_ok)
{
	List *flows = definitions_flows_of(name);

	if (flows == NIL && !missing_ok)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("stream or pipeline \"%s\" does not exist", name),
				errhint("Their names are in autoloader.streams."));
	if (flows != NIL && !may_manage(flows))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be owner of stream or pipeline \"%s\"", name));
	return flows;
}

List *
pipeline_find_for_change(const char *name, bool missing_ok)
{
	PreventCommandIfReadOnly("changing a stream or pipeline");
	(void) pipeline_find_owned(name, missing_ok);
	pipeline_lock(LOCK_PIPELINE_NAME,
				  (int64) hash_bytes_extended((const unsigned char *) name, (int) strlen(name), 0),
				  ExclusiveLock);
	return pipeline_find_owned(name, missing_ok);
}

void
pipeline_quiesce(const PipelineDef *pipeline)
{
	pipeline_lock(LOCK_PIPELINE, pipeline->id, ExclusiveLock);
}

void
pipeline_pause(const char *name)
{
	const PipelineDef *pipeline = pipeline_of(pipeline_find_for_change(name, false));

	pipeline_quiesce(pipeline);
	definitions_set_started(pipeline->id, false);
}

const PipelineDef *
pipeline_resume(const char *name)
{
	const PipelineDef *pipeline = pipeline_of(pipeline_find_for_change(name, false));

	definitions_set_started(pipeline->id, true);
	return pipeline;
}

void
pipeline_drop(const char *name, bool missing_ok)
{
	List *flows = pipeline_find_for_change(name, missing_ok);
	ListCell *cell;

	if (flows == NIL)
	{
		ereport(NOTICE, errmsg("stream or pipeline \"%s\" does not exist, skipping", name));
		return;
	}
	pipeline_quiesce(pipeline_of(flows));
	definitions_drop_pipeline(pipeline_of(flows)->id);
	changes_unwatch_unread();
	foreach (cell, flows)
	{
		const FlowDef *flow = lfirst(cell);

		if (OidIsValid(flow->target))
			definitions_disown_files(flow, load_history_owner(flow->target));
	}
}

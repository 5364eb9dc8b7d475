/*
 * survey.c
 *	  Reading a database's definitions onto the board.
 *
 * A survey is asked for before the change that calls for it has committed.  So it is done again, a
 * little later each time, until it has run with no such transaction open.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "catalog/definitions.h"
#include "pipeline/locks.h"
#include "worker/board.h"
#include "worker/survey.h"

#define SOONEST_REPEAT (5 * INT64CONST(1000))
#define LATEST_REPEAT (250 * INT64CONST(1000))

static bool
is_undefined(const Job *job, void *flows)
{
	ListCell *cell;

	foreach (cell, (List *) flows)
		if (((FlowDef *) lfirst(cell))->id == job->flow)
			return false;
	return job->flow != SURVEY;
}

static void
post_flow(const FlowDef *def)
{
	const PipelineDef *pipeline = &def->pipeline;
	Job *job = job_find_or_add(MyDatabaseId, def->id);
	bool scheduled = pipeline->started && pipeline->schedule != SCHEDULE_MANUAL;

	if (scheduled != job->scheduled || (scheduled && job->revision != pipeline->revision))
	{
		job->failures = 0;
		job->error[0] = '\0';
		job->due_at = GetCurrentTimestamp();
	}
	job->owner = pipeline->owner;
	job->revision = pipeline->revision;
	job->scheduled = scheduled;
}

void
survey_take(Turn *turn)
{
	bool is_final = pipeline_lock_is_free(LOCK_DEFINITIONS, 0, false);
	List *flows = gate_is_installed() ? definitions_all_flows() : NIL;
	TimestampTz now = GetCurrentTimestamp();
	ListCell *cell;

	board_lock();
	jobs_remove(MyDatabaseId, is_undefined, flows);
	foreach (cell, flows)
		post_flow(lfirst(cell));
	board_unlock();

	turn->withdrawn = is_final;
	turn->due_at =
		is_final ? DT_NOEND : now + Min(Max(now - MyStartTimestamp, SOONEST_REPEAT), LATEST_REPEAT);
}

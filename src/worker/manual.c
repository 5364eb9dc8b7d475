/*
 * manual.c
 *	  CALL run: turns in the caller's session, with help from the pool.
 *
 * It may overlap with the flow's scheduled turns; claims keep them apart.  Its error is raised, and
 * also left on the board for the view.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "scan/guard.h"
#include "pipeline/control.h"
#include "pipeline/refresh.h"
#include "pipeline/runner.h"
#include "worker/board.h"
#include "worker/launcher.h"
#include "worker/manual.h"

static void
ask_for_help(const Turn *turn, int count)
{
	board_ask_for_help(turn, count);
	(void) launcher_ensure();
}

static void
begin_turn(const FlowDef *def, Turn *turn)
{
	board_lock();

	Job *job = job_find_or_add(MyDatabaseId, def->id);

	job->owner = def->pipeline.owner;
	job_begin_turn(job, turn);
	board_unlock();
	turn->ask_for_help = ask_for_help;
}

/* A scheduled job keeps its own notes, and looks at once for what this turn may have left. */
static void
finish_turn(const Turn *turn, const char *error)
{
	board_lock();

	Job *job = job_find(MyDatabaseId, turn->flow);

	if (job != NULL && job->scheduled)
	{
		job->notes.listed_at = Max(job->notes.listed_at, turn->notes.listed_at);
		job->notes.open_claim = turn->notes.open_claim;
		job->notes.tidy_due = Min(job->notes.tidy_due, turn->notes.tidy_due);
		job->due_at = Min(job->due_at, GetCurrentTimestamp());
	}
	else if (job != NULL)
	{
		job->notes = turn->notes;
		job->helpers_wanted = 0;
		note_text(job->error, error);
	}
	board_wake_launcher();
	board_unlock();
}

static void
run_flow(const FlowDef *def, bool full_refresh)
{
	MemoryContext context = CurrentMemoryContext;
	Turn *turn = palloc0(sizeof(Turn));

	turn->kind = TURN_MANUAL;
	begin_turn(def, turn);
	if (full_refresh)
		refresh_flow(turn);
	PG_TRY();
	{
		turn_take(turn);
	}
	PG_CATCH();
	{
		LWLockReleaseAll();
		MemoryContextSwitchTo(context);

		ErrorData *error = CopyErrorData();

		finish_turn(turn, error->sqlerrcode == ERRCODE_QUERY_CANCELED ? "" : error_summary(error));
		PG_RE_THROW();
	}
	PG_END_TRY();
	finish_turn(turn, "");
	if (turn->notes.list_trouble[0] != '\0')
		ereport(WARNING, errmsg_internal("%s", turn->notes.list_trouble));
}

void
manual_run(const char *name, bool full_refresh)
{
	ListCell *cell;

	foreach (cell, pipeline_find_owned(name, false))
		run_flow(lfirst(cell), full_refresh);
}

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

/* Gives an error that need not keep other flows from running, or NULL. */
static ErrorData *
run_flow(const FlowDef *def)
{
	MemoryContext context = CurrentMemoryContext;
	Turn *turn = palloc0(sizeof(Turn));

	turn->kind = TURN_MANUAL;
	begin_turn(def, turn);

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
	finish_turn(turn, turn->failure ? error_summary(turn->failure) : "");
	if (turn->notes.list_trouble[0] != '\0')
		ereport(WARNING, errmsg_internal("%s", turn->notes.list_trouble));
	return turn->failure;
}

void
manual_run(const char *name, bool full_refresh, bool force)
{
	List *flows = pipeline_find_owned(name, false);
	ErrorData *first_failure = NULL;
	ListCell *cell;

	if (full_refresh)
	{
		refresh_pipeline(linitial(flows), force);
		launcher_announce_change();
	}
	foreach (cell, flows)
	{
		ErrorData *failure = run_flow(lfirst(cell));

		first_failure = first_failure ? first_failure : failure;
	}
	if (first_failure != NULL)
		ReThrowError(first_failure);
}

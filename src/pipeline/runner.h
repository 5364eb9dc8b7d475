/*
 * runner.h
 *	  The transactions of a turn, which run as the pipeline's owner and with its settings.
 */
#ifndef PIPELINE_RUNNER_H
#define PIPELINE_RUNNER_H

#include "catalog/definitions.h"
#include "load/load.h"
#include "pipeline/turn.h"

typedef struct Runner
{
	Turn *turn;
	MemoryContext context; /* lasts the turn */
	TimestampTz started_at;
	FlowDef *def;
	Flow flow;
	bool interrupted; /* by a change to the definition */

	/* To go back to, before each commit */
	Oid caller;
	int caller_security;
	int guc_level;
} Runner;

/* autoloader.poll_interval, in milliseconds */
extern int poll_interval;

extern void runner_define_settings(void);

/* Reads the definition.  False if the flow has nothing to do in this turn. */
extern bool runner_open(Runner *runner, Turn *turn);
extern void runner_close(Runner *runner);

typedef enum Durability
{
	COMMIT_LAZY,  /* may be lost in a crash, since a listing would find the same again */
	COMMIT_LOCAL, /* on this server's disk */
	COMMIT_USUAL  /* as synchronous_commit says */
} Durability;

/* Starts the next transaction too.  There is an active snapshot before and after. */
extern void runner_commit(Runner *runner, Durability durability);

/*
 * The same, and then waits until that commit and all before it are on the disks of the synchronous
 * standbys too.  False if they have not said so within a few seconds.
 */
extern bool runner_commit_everywhere(Runner *runner);

/* Around a wait or a listing, which must hold no snapshot. */
extern void runner_drop_snapshot(void);
extern void runner_take_snapshot(void);

/* For CALL run: commits and sleeps until a file has settled.  False at once if that is far off. */
extern bool runner_wait_for_settling(Runner *runner, TimestampTz time);

/*
 * Keeps pause, drop and alterations waiting, across commits, until it is let go.  False, with the
 * next turn due soon, if one of those has come first.
 */
extern bool runner_hold_definition(Runner *runner);
extern void runner_let_go_definition(Runner *runner);

/* Turns of one flow work side by side.  False, with the turn due again soon, if it is kept out. */
extern bool runner_join_flow(Runner *runner);
extern void runner_leave_flow(Runner *runner);

/* Having joined: commits, waits for the flow's other turns to end, and keeps new ones out. */
extern void runner_exclude_others(Runner *runner);
extern void runner_admit_others(Runner *runner);

/* Keeps an error whose work has been undone, to be raised when the turn is over. */
extern void runner_fail(Runner *runner, ErrorData *error);

/* Makes the next turn due no later than this. */
extern void runner_due_by(Runner *runner, TimestampTz time);

/* For pg_stat_activity. */
extern void runner_report(const Runner *runner, const char *format, ...) pg_attribute_printf(2, 3);

/* Tells listeners on the channel "autoloader", at commit.  "totals" may be NULL. */
extern void notify_listeners(const FlowDef *def, const char *event, const LoadTotals *totals);

/* Copies a message into a text of the notes, cut at a character's edge. */
extern void note_text(char note[TURN_TEXT_SIZE], const char *message);

#endif

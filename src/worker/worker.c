/*
 * worker.c
 *	  A process that takes the turns that the launcher gives it, as one owner in one database.
 *
 * A turn that ends in an error costs nothing but a back-off: the worker rolls back, frees the
 * batch and goes on.  One that ends in FATAL leaves its message on the board; the launcher sees
 * the process go, and the next turn finds the batch abandoned.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "storage/proc.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "scan/guard.h"
#include "pipeline/runner.h"
#include "worker/board.h"
#include "worker/pool.h"
#include "worker/survey.h"

/* Unless the owner has set one: a stream that waits for a lock keeps others from its worker. */
#define LOCK_TIMEOUT "3s"

static Ticket ticket;
static char last_words[TURN_TEXT_SIZE];
static emit_log_hook_type next_log_hook;

PGDLLEXPORT void autoloader_worker_main(Datum argument);

/* NULL, though with the lock held, if our launcher is no more. */
static Seat *
lock_seat(void)
{
	Board *board = board_lock();

	return board->generation == ticket.generation ? &board->seats[ticket.seat] : NULL;
}

static void
note_last_words(ErrorData *error)
{
	if (error->elevel >= FATAL && error->message != NULL)
		note_text(last_words, error->message);
	if (next_log_hook != NULL)
		next_log_hook(error);
}

static void
leave_seat(int code, Datum argument)
{
	LWLockReleaseAll();

	Seat *seat = lock_seat();
	Job *job = seat && seat->state == SEAT_BUSY ? job_find(seat->database, seat->flow) : NULL;

	if (job != NULL && last_words[0] != '\0')
		strlcpy(job->error, last_words, sizeof(job->error));
	if (seat != NULL && seat->state == SEAT_IDLE)
		seat->state = SEAT_LEAVING;
	board_unlock();
}

/* Gives the seat's state, having filled in the turn if that is SEAT_BUSY. */
static SeatState
fetch_turn(Turn *turn)
{
	Seat *seat = lock_seat();
	Job *job = seat && seat->state == SEAT_BUSY ? job_find(seat->database, seat->flow) : NULL;

	if (job != NULL)
	{
		*turn = (Turn){.kind = seat->helping ? TURN_HELPING : TURN_SCHEDULED};
		job_begin_turn(job, turn);
	}
	else if (seat != NULL && seat->state == SEAT_BUSY)
	{
		seat_leave_job(seat);
		board_wake_launcher();
	}

	SeatState state = seat ? seat->state : SEAT_LEAVING;

	board_unlock();
	return state;
}

/* The job's own turn sees to what helpers leave behind: errors, retries and tidying. */
static void
finish_helping(Job *job, const Turn *turn, const char *error)
{
	TimestampTz now = GetCurrentTimestamp();

	job->help_wanted_at = now;
	if (error != NULL || turn->due_at > now)
		job->helpers_wanted = 0;
	job_due_by(job, now);
}

static bool
is_this_job(const Job *job, void *other)
{
	return job == other;
}

static void
finish_scheduled(Job *job, const Turn *turn, const char *error)
{
	job->notes = turn->notes;
	job->events_lost |= turn->events_size > 0;
	if (error != NULL)
	{
		job_fail(job, error);
		return;
	}
	job->failures = 0;
	job->error[0] = '\0';
	job->spec = turn->spec;

	/* If it was asked for again meanwhile, it may have been defined again too. */
	if (turn->withdrawn && job->due_at == DT_NOEND)
		jobs_remove(job->database, is_this_job, job);
	else
		job_due_by(job, Max(turn->due_at, GetCurrentTimestamp()));
}

static void
finish_turn(const Turn *turn, const char *error)
{
	Seat *seat = lock_seat();
	Job *job = seat ? job_find(seat->database, seat->flow) : NULL;

	if (job != NULL && seat->helping)
		finish_helping(job, turn, error);
	else if (job != NULL)
	{
		job->last_length = GetCurrentTimestamp() - seat->since;
		finish_scheduled(job, turn, error);
	}
	if (seat != NULL)
		seat_leave_job(seat);
	board_wake_launcher();
	board_unlock();
}

static bool
is_new_error(const Turn *turn, const char *error)
{
	board_lock();

	const Job *job = job_find(MyDatabaseId, turn->flow);
	bool is_new = job == NULL || strcmp(job->error, error) != 0;

	board_unlock();
	return is_new;
}

/* An error that repeats is logged once. */
static void
recover(Turn *turn, MemoryContext context, char error[TURN_TEXT_SIZE])
{
	LWLockReleaseAll();
	HOLD_INTERRUPTS();
	MemoryContextSwitchTo(context);
	note_text(error, error_summary(CopyErrorData()));

	bool is_news = is_new_error(turn, error);

	if (is_news)
		EmitErrorReport();
	AbortOutOfAnyTransaction();
	FlushErrorState();
	RESUME_INTERRUPTS();
	if (turn->flow == SURVEY)
		return;

	StartTransactionCommand();
	PushActiveSnapshot(GetTransactionSnapshot());
	turn_recover(turn, is_news);
	PopActiveSnapshot();
	CommitTransactionCommand();
}

static void
take_turn(Turn *turn, MemoryContext context)
{
	static char error[TURN_TEXT_SIZE];

	error[0] = '\0';
	PG_TRY();
	{
		SetCurrentStatementStartTimestamp();
		StartTransactionCommand();
		MemoryContextSwitchTo(context);
		pgstat_report_activity(STATE_RUNNING, "autoloader: looking for work");
		if (turn->flow == SURVEY)
			survey_take(turn);
		else
			turn_take(turn);
		CommitTransactionCommand();
	}
	PG_CATCH();
	{
		recover(turn, context, error);
	}
	PG_END_TRY();
	pgstat_report_activity(STATE_IDLE, NULL);
	(void) pgstat_report_stat(false);
	finish_turn(turn, error[0] ? error : NULL);
}

static void
connect_as_owner(void)
{
	Seat *seat = lock_seat();
	Seat mine = seat ? *seat : (Seat){.state = SEAT_FREE};

	if (seat != NULL)
		seat->latch = MyLatch;
	board_unlock();
	if (mine.state == SEAT_FREE)
		proc_exit(0);

	next_log_hook = emit_log_hook;
	emit_log_hook = note_last_words;
	before_shmem_exit(leave_seat, (Datum) 0);
	BackgroundWorkerInitializeConnectionByOid(mine.database, mine.owner, 0);
	pgstat_report_appname("pg_autoloader");
	if (LockTimeout == 0)
		SetConfigOption("lock_timeout", LOCK_TIMEOUT, PGC_USERSET, PGC_S_SESSION);
}

/* Statistics are sent before a rest, so that autovacuum learns of the new rows. */
static void
rest(void)
{
	long timeout = pgstat_report_stat(false);

	if (WaitLatch(MyLatch, WL_LATCH_SET | WL_EXIT_ON_PM_DEATH | (timeout > 0 ? WL_TIMEOUT : 0),
				  Min(timeout, 1000), PG_WAIT_EXTENSION) &
		WL_LATCH_SET)
		ResetLatch(MyLatch);
}

void
autoloader_worker_main(Datum argument)
{
	MemoryContext context =
		AllocSetContextCreate(TopMemoryContext, "autoloader worker", ALLOCSET_DEFAULT_SIZES);
	static Turn turn;

	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	memcpy(&ticket, MyBgworkerEntry->bgw_extra, sizeof(ticket));
	connect_as_owner();

	for (;;)
	{
		handle_idle_signals();
		MemoryContextSwitchTo(context);
		MemoryContextReset(context);

		SeatState state = fetch_turn(&turn);

		if (state == SEAT_LEAVING)
			proc_exit(0);
		if (state == SEAT_BUSY)
			take_turn(&turn, context);
		else
			rest();
	}
}

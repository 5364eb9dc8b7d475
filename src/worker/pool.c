/*
 * pool.c
 *	  The launcher's side of the workers: who gets a seat, and for which job.
 *
 *	  FREE --started for a job--> BUSY <--> IDLE --its seat is needed, or time is up--> LEAVING
 *		^							|													   |
 *		+------ the process died ---+------------------- it exited ------------------------+
 *
 * A worker serves one owner in one database.  The job that has waited longest goes next, and a turn
 * is short, so all share the pool.  An idle worker stays a while, as a warm one is quicker to load.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "postmaster/interrupt.h"
#include "storage/lock.h"
#include "storage/sinval.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "worker/board.h"
#include "worker/pool.h"

#define LINGER (30 * USECS_PER_SEC)

/* How often to look for a DROP DATABASE that waits for our workers, or for a free process slot. */
#define TICK (500 * INT64CONST(1000))

int slow_batch_time = 15 * SECS_PER_MINUTE * 1000;

static int max_workers = 4;
static BackgroundWorkerHandle *handles[MAX_SEATS];

typedef struct Request
{
	Job *job;
	bool helping;
	TimestampTz since;
} Request;

void
pool_define_settings(void)
{
	DefineCustomIntVariable("autoloader.max_workers",
							"Sets how many workers may run streams at once, in all databases.",
							NULL, &max_workers, max_workers, 1, MAX_SEATS, PGC_SIGHUP, 0, NULL,
							NULL, NULL);
	DefineCustomIntVariable("autoloader.slow_batch_time",
							"Sets how long a worker may spend on one batch before health says so.",
							NULL, &slow_batch_time, slow_batch_time, 1, INT_MAX, PGC_USERSET,
							GUC_UNIT_MS, NULL, NULL, NULL);
}

BackgroundWorker
describe_process(const char *role, const char *function)
{
	BackgroundWorker process = {
		.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
		.bgw_start_time = BgWorkerStart_RecoveryFinished,
		.bgw_restart_time = BGW_NEVER_RESTART,
		.bgw_library_name = "pg_autoloader",
	};

	snprintf(process.bgw_name, BGW_MAXLEN, "autoloader %s", role);
	strlcpy(process.bgw_type, process.bgw_name, BGW_MAXLEN);
	strlcpy(process.bgw_function_name, function, BGW_MAXLEN);
	return process;
}

void
handle_idle_signals(void)
{
	/* A cancel that comes between turns has nothing to cancel. */
	QueryCancelPending = false;
	CHECK_FOR_INTERRUPTS();
	if (ConfigReloadPending)
	{
		ConfigReloadPending = false;
		ProcessConfigFile(PGC_SIGHUP);
	}
	if (catchupInterruptPending)
		ProcessCatchupInterrupt();
}

void
pool_dismiss_all(void)
{
	for (int i = 0; i < MAX_SEATS; i++)
		if (handles[i] != NULL)
			TerminateBackgroundWorker(handles[i]);
}

static void
send_away(Seat *seat)
{
	seat->state = SEAT_LEAVING;
	SetLatch(seat->latch);
}

/* A worker that died in a turn took its events with it. */
static void
free_seat(Board *board, int number)
{
	Seat *seat = &board->seats[number];
	Job *job = seat->state == SEAT_BUSY ? job_find(seat->database, seat->flow) : NULL;

	if (job != NULL)
	{
		seat_leave_job(seat);
		job->events_lost = true;
		job_fail(job, job->error[0] ? NULL : "its worker could not start, or ended without a word");
	}
	*seat = (Seat){.state = SEAT_FREE};
	pfree(handles[number]);
	handles[number] = NULL;
}

/* DROP DATABASE, and the like, take this lock and then wait some seconds for sessions to leave. */
static bool
database_is_wanted_alone(Oid database)
{
	LOCKTAG tag;

	SET_LOCKTAG_OBJECT(tag, InvalidOid, DatabaseRelationId, database, 0);
	if (LockAcquire(&tag, RowExclusiveLock, true, true) == LOCKACQUIRE_NOT_AVAIL)
		return true;
	LockRelease(&tag, RowExclusiveLock, true);
	return false;
}

static bool
seat_has_jobs(const Seat *seat)
{
	foreach_job (job)
		if (job->database == seat->database && job->owner == seat->owner &&
			(job->scheduled || job->helpers_wanted > 0))
			return true;
	return false;
}

/* Gives true if any seat is taken. */
static bool
review_seats(Board *board, TimestampTz now)
{
	bool any = false;

	for (int i = 0; i < MAX_SEATS; i++)
	{
		Seat *seat = &board->seats[i];
		pid_t pid;

		if (seat->state == SEAT_FREE)
			continue;
		if (GetBackgroundWorkerPid(handles[i], &pid) == BGWH_STOPPED)
		{
			free_seat(board, i);
			continue;
		}
		any = true;

		bool unwelcome = database_is_wanted_alone(seat->database);

		if (seat->state == SEAT_BUSY && unwelcome)
			TerminateBackgroundWorker(handles[i]);
		if (seat->state == SEAT_IDLE &&
			(unwelcome || now - seat->since >= LINGER || i >= max_workers || !seat_has_jobs(seat)))
			send_away(seat);
	}
	return any;
}

static Request
longest_waiting(void)
{
	Request best = {.since = DT_NOEND};

	foreach_job (job)
	{
		if (job->scheduled && !job->running && job->due_at < best.since)
			best = (Request){job, false, job->due_at};
		if (job->helpers < job->helpers_wanted && job->help_wanted_at < best.since)
			best = (Request){job, true, job->help_wanted_at};
	}
	return best;
}

static void
assign(Seat *seat, const Request *request, TimestampTz now)
{
	Job *job = request->job;

	*seat =
		(Seat){SEAT_BUSY, job->database, job->owner, job->flow, request->helping, now, seat->latch};
	if (request->helping)
	{
		job->helpers++;
		job->help_wanted_at = now;
	}
	else
	{
		job->running = true;
		job->due_at = DT_NOEND;
	}
	if (seat->latch != NULL)
		SetLatch(seat->latch);
}

static bool
start_worker(Board *board, int number)
{
	BackgroundWorker worker = describe_process("worker", "autoloader_worker_main");
	Ticket ticket = {number, board->generation};
	MemoryContext previous = MemoryContextSwitchTo(TopMemoryContext);

	memcpy(worker.bgw_extra, &ticket, sizeof(ticket));
	worker.bgw_notify_pid = MyProcPid;

	bool started = RegisterDynamicBackgroundWorker(&worker, &handles[number]);

	MemoryContextSwitchTo(previous);
	return started;
}

/* NULL if the job must wait, in which case another's idle worker may have been sent away. */
static Seat *
find_seat(Board *board, const Job *job)
{
	Seat *idlest = NULL;
	bool is_one_leaving = false;
	int vacant = -1;

	for (int i = 0; i < max_workers; i++)
	{
		Seat *seat = &board->seats[i];

		if (seat->state == SEAT_IDLE && seat->database == job->database &&
			seat->owner == job->owner)
			return seat;
		if (seat->state == SEAT_IDLE && (idlest == NULL || seat->since < idlest->since))
			idlest = seat;
		if (seat->state == SEAT_FREE && vacant < 0)
			vacant = i;
		is_one_leaving |= seat->state == SEAT_LEAVING;
	}
	if (vacant >= 0 && start_worker(board, vacant))
		return &board->seats[vacant];
	if (idlest != NULL && !is_one_leaving)
		send_away(idlest);
	return NULL;
}

static bool
database_exists(Oid database)
{
	ScanKeyData key;

	StartTransactionCommand();
	ScanKeyInit(&key, Anum_pg_database_oid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(database));

	Relation catalog = table_open(DatabaseRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 1, &key);
	bool exists = HeapTupleIsValid(systable_getnext(scan));

	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	CommitTransactionCommand();
	return exists;
}

static bool
has_worker_in(const Board *board, Oid database)
{
	for (int i = 0; i < MAX_SEATS; i++)
		if (board->seats[i].state != SEAT_FREE && board->seats[i].database == database)
			return true;
	return false;
}

/* Removes the jobs of a database that was dropped.  Lets go of the lock for a moment. */
static void
check_database(Oid database)
{
	board_unlock();

	bool exists = database_exists(database);

	board_lock();
	if (!exists)
		jobs_remove(database, NULL, NULL);
}

TimestampTz
pool_schedule(void)
{
	Board *board = board_lock();
	TimestampTz now = GetCurrentTimestamp();
	bool ticking = review_seats(board, now);
	Oid checked = InvalidOid;
	Request request;

	while ((request = longest_waiting()).job != NULL && request.since <= now)
	{
		if (request.job->database != checked && !has_worker_in(board, request.job->database))
		{
			checked = request.job->database;
			check_database(checked);
			continue;
		}

		Seat *seat = find_seat(board, request.job);

		ticking = true;
		if (seat == NULL)
			break;
		assign(seat, &request, now);
	}
	board_unlock();
	return Min(request.since > now ? request.since : DT_NOEND, ticking ? now + TICK : DT_NOEND);
}

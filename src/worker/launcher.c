/*
 * launcher.c
 *	  The one process that decides which flow runs when, in all databases.
 *
 * It connects to no database and reads no file.  It keeps the inotify watches and the timers, so an
 * idle stream needs no worker at all.  Without preloading the first call that needs it starts it,
 * and it leaves when there are no streams.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "pipeline/locks.h"
#include "worker/board.h"
#include "worker/launcher.h"
#include "worker/pool.h"
#include "worker/watches.h"

#define LONGEST_SLEEP_MS 10000

/* After events, so that a burst of them is taken in at once. */
#define EVENT_REST_MS 2

static bool preloaded;

PGDLLEXPORT void autoloader_launcher_main(Datum argument);

static BackgroundWorker
describe_launcher(void)
{
	BackgroundWorker launcher = describe_process("launcher", "autoloader_launcher_main");

	launcher.bgw_restart_time = 1;
	return launcher;
}

void
launcher_init(void)
{
	pool_define_settings();
	preloaded = process_shared_preload_libraries_in_progress;

	/* pg_upgrade has read the next transaction id by now, and would lose what we committed. */
	if (preloaded && !IsBinaryUpgrade)
	{
		BackgroundWorker launcher = describe_launcher();

		RegisterBackgroundWorker(&launcher);
	}
}

bool
launcher_is_preloaded(void)
{
	return preloaded;
}

bool
launcher_ensure(void)
{
	BackgroundWorker launcher = describe_launcher();
	Board *board = board_lock();

	if (!board->launcher_registered)
		board->launcher_registered = preloaded || RegisterDynamicBackgroundWorker(&launcher, NULL);

	bool registered = board->launcher_registered;

	board_wake_launcher();
	board_unlock();
	return registered;
}

static void
request_survey(Oid database)
{
	Job *job = job_find_or_add(database, SURVEY);

	job->scheduled = true;
	job->failures = 0;
	job_due_by(job, GetCurrentTimestamp());
}

/* A survey repeats for as long as this lock is held, which covers prepared transactions too. */
static void
request_survey_here(void)
{
	pipeline_lock(LOCK_DEFINITIONS, 0, RowExclusiveLock);
	board_lock();
	request_survey(MyDatabaseId);
	board_wake_launcher();
	board_unlock();
}

void
launcher_announce_stop(void)
{
	request_survey_here();
}

void
launcher_announce_change(void)
{
	request_survey_here();
	if (!launcher_ensure())
		ereport(WARNING, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("streams cannot run in the background, as no worker process is free"),
				errhint("Raise max_worker_processes, or call autoloader.resume once one is."));
}

static void
survey_all_databases(void)
{
	List *databases = NIL;
	HeapTuple tuple;
	ListCell *cell;

	StartTransactionCommand();

	Relation catalog = table_open(DatabaseRelationId, AccessShareLock);
	TableScanDesc scan = table_beginscan_catalog(catalog, 0, NULL);

	while (HeapTupleIsValid(tuple = heap_getnext(scan, ForwardScanDirection)))
	{
		Form_pg_database database = (Form_pg_database) GETSTRUCT(tuple);

		if (database->datallowconn && !database->datistemplate)
			databases = lappend_oid(databases, database->oid);
	}
	table_endscan(scan);
	table_close(catalog, AccessShareLock);

	Board *board = board_lock();

	foreach (cell, databases)
		request_survey(lfirst_oid(cell));
	board->surveyed = true;
	board_unlock();
	CommitTransactionCommand();
}

static void
resign(int code, Datum argument)
{
	LWLockReleaseAll();

	Board *board = board_lock();

	if (board->launcher == MyLatch)
		board->launcher = NULL;
	board_unlock();
	pool_dismiss_all();
}

/* After a crash the postmaster restarts the old launcher, while a session may start another. */
static bool
take_office(void)
{
	Board *board = board_lock();
	bool vacant = board->launcher == NULL;

	if (vacant)
	{
		board->launcher = MyLatch;
		board->launcher_registered = true;
		board->generation++;
		memset(board->seats, 0, sizeof(board->seats));
		foreach_job (job)
		{
			job->running = job->watched = false;
			job->helpers = 0;
			job->events_lost = true;
			job->due_at = GetCurrentTimestamp();
		}
	}

	bool surveyed = board->surveyed;

	board_unlock();
	if (vacant)
		before_shmem_exit(resign, (Datum) 0);
	if (vacant && !surveyed)
		survey_all_databases();
	return vacant;
}

static bool
retire_if_idle(void)
{
	Board *board = board_lock();
	bool idle = !preloaded;

	foreach_job (job)
		idle &= !job->scheduled && job->helpers_wanted == 0;
	for (int i = 0; i < MAX_SEATS; i++)
		idle &= board->seats[i].state == SEAT_FREE;
	if (idle)
	{
		board->launcher = NULL;
		board->launcher_registered = false;
	}
	board_unlock();
	return idle;
}

static void
sleep_until(TimestampTz time, bool has_had_events)
{
	long timeout = has_had_events ? EVENT_REST_MS : LONGEST_SLEEP_MS;
	TimestampTz now = GetCurrentTimestamp();

	if (time < now + timeout * 1000)
		timeout = TimestampDifferenceMilliseconds(now, time);
	(void) WaitLatchOrSocket(MyLatch,
							 WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH |
								 (has_had_events ? 0 : WL_SOCKET_READABLE),
							 watches_descriptor(), timeout, PG_WAIT_EXTENSION);
	ResetLatch(MyLatch);
}

void
autoloader_launcher_main(Datum argument)
{
	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnection(NULL, NULL, 0);
	if (!take_office())
		proc_exit(0);

	while (!ShutdownRequestPending)
	{
		handle_idle_signals();
		watches_follow_jobs();

		bool has_had_events = watches_collect();
		TimestampTz next = pool_schedule();

		if (retire_if_idle())
			proc_exit(0);
		sleep_until(next, has_had_events);
	}

	/* Unless the server is stopping, this has the postmaster start it again. */
	proc_exit(1);
}

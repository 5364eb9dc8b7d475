/*
 * board.c
 *	  What the launcher, the workers and the sessions share.
 *
 * The fixed part is small enough to come out of the shared memory that the server keeps spare, so
 * it needs no preloading.  The jobs are in dynamic shared memory.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/shmem.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "worker/board.h"

#define EVENT_SPACE ((size_t) 256 * 1024)
#define LONGEST_BACKOFF (16 * USECS_PER_SEC)

static Board *board;
static dsa_area *area;

static void
attach_board(void)
{
	bool found;

	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);

	Board *shared = ShmemInitStruct("pg_autoloader", sizeof(Board), &found);

	if (!found)
	{
		memset(shared, 0, sizeof(Board));
		LWLockInitialize(&shared->lock, LWLockNewTrancheId());
	}
	LWLockRelease(AddinShmemInitLock);
	LWLockRegisterTranche(shared->lock.tranche, "pg_autoloader");
	board = shared;
}

static void
attach_area(void)
{
	MemoryContext previous = MemoryContextSwitchTo(TopMemoryContext);

	if (board->area != DSM_HANDLE_INVALID)
		area = dsa_attach(board->area);
	else
	{
		area = dsa_create(board->lock.tranche);
		dsa_pin(area);
		board->area = dsa_get_handle(area);
	}
	dsa_pin_mapping(area);
	MemoryContextSwitchTo(previous);
}

Board *
board_lock(void)
{
	if (board == NULL)
		attach_board();
	LWLockAcquire(&board->lock, LW_EXCLUSIVE);
	if (area == NULL)
		attach_area();
	return board;
}

void
board_unlock(void)
{
	LWLockRelease(&board->lock);
}

void
board_wake_launcher(void)
{
	if (board->launcher != NULL)
		SetLatch(board->launcher);
}

Job *
job_after(const Job *job)
{
	return dsa_get_address(area, job ? job->next : board->jobs);
}

Job *
job_find(Oid database, int64 flow)
{
	foreach_job (job)
		if (job->database == database && job->flow == flow)
			return job;
	return NULL;
}

Job *
job_find_or_add(Oid database, int64 flow)
{
	Job *job = job_find(database, flow);

	if (job != NULL)
		return job;

	dsa_pointer pointer = dsa_allocate0(area, sizeof(Job));

	job = dsa_get_address(area, pointer);
	job->next = board->jobs;
	job->database = database;
	job->flow = flow;
	job->due_at = DT_NOEND;
	board->jobs = pointer;
	return job;
}

static void
drop_events(Job *job)
{
	if (DsaPointerIsValid(job->events))
		dsa_free(area, job->events);
	job->events = InvalidDsaPointer;
	job->events_size = 0;
}

void
jobs_remove(Oid database, bool (*doomed)(const Job *job, void *arg), void *arg)
{
	for (dsa_pointer *link = &board->jobs; DsaPointerIsValid(*link);)
	{
		dsa_pointer pointer = *link;
		Job *job = dsa_get_address(area, pointer);

		if (job->database != database || (doomed != NULL && !doomed(job, arg)))
		{
			link = &job->next;
			continue;
		}
		*link = job->next;
		drop_events(job);
		dsa_free(area, pointer);
		board_wake_launcher();
	}
}

void
job_due_by(Job *job, TimestampTz time)
{
	if (job->failures == 0 || job->running)
		job->due_at = Min(job->due_at, time);
}

void
job_fail(Job *job, const char *error)
{
	int64 delay = USECS_PER_SEC << Min(job->failures, 10);

	if (error != NULL)
		strlcpy(job->error, error, sizeof(job->error));
	job->failures++;
	job->due_at = GetCurrentTimestamp() + Min(delay, LONGEST_BACKOFF);
	job->helpers_wanted = 0;
}

/* A file that is being written gives an event for each write. */
static bool
is_repeat(const char *events, size_t size, const char *url)
{
	size_t recent = Min(size, 4096);

	return memmem(events + size - recent, recent, url, strlen(url) + 1) != NULL;
}

void
job_add_event(Job *job, const char *url, TimestampTz closed_at)
{
	size_t size = FILE_EVENT_SIZE(url);

	if (!DsaPointerIsValid(job->events))
		job->events = dsa_allocate_extended(area, EVENT_SPACE, DSA_ALLOC_NO_OOM);
	if (!DsaPointerIsValid(job->events) || job->events_size + size > EVENT_SPACE)
	{
		job->events_lost = true;
		return;
	}

	char *events = dsa_get_address(area, job->events);
	FileEvent *event = (FileEvent *) (events + job->events_size);

	if (closed_at == 0 && is_repeat(events, job->events_size, url))
		return;
	event->closed_at = closed_at;
	memcpy(event->url, url, strlen(url) + 1);
	job->events_size += size;
}

static void
wake_flow(int64 flow)
{
	board_lock();

	Job *job = job_find(MyDatabaseId, flow);

	if (job != NULL && job->scheduled)
	{
		job_due_by(job, GetCurrentTimestamp());
		board_wake_launcher();
	}
	board_unlock();
}

void
job_begin_turn(Job *job, Turn *turn)
{
	turn->flow = job->flow;
	turn->notes = job->notes;
	turn->despite_pause =
		turn->kind == TURN_MANUAL || (turn->kind == TURN_HELPING && job->help_despite_pause);
	turn->ask_for_help = board_ask_for_help;
	turn->wake = wake_flow;
	if (turn->kind != TURN_SCHEDULED)
		return;

	turn->spec = job->spec;
	turn->watched = job->watched;
	if (job->events_size > 0)
		turn->events =
			memcpy(palloc(job->events_size), dsa_get_address(area, job->events), job->events_size);
	turn->events_size = job->events_size;
	if (job->events_lost)
		turn->notes.list_due = turn->notes.full_list_due = 0;
	job->events_lost = false;
	drop_events(job);
}

void
seat_leave_job(Seat *seat)
{
	Job *job = job_find(seat->database, seat->flow);

	if (job != NULL && seat->helping)
		job->helpers = Max(job->helpers - 1, 0);
	else if (job != NULL)
		job->running = false;
	seat->state = SEAT_IDLE;
	seat->since = GetCurrentTimestamp();
}

void
board_ask_for_help(const Turn *turn, int count)
{
	board_lock();

	Job *job = job_find(MyDatabaseId, turn->flow);

	if (job != NULL)
	{
		if (job->helpers_wanted == 0)
			job->help_wanted_at = GetCurrentTimestamp();
		job->helpers_wanted = count;
		job->help_despite_pause = turn->despite_pause;
		board_wake_launcher();
	}
	board_unlock();
}

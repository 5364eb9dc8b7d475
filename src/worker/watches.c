/*
 * watches.c
 *	  The launcher's inotify watches, one a job.
 *
 * A job whose watch opens or breaks lists its source, and one that has no watch polls.
 */
#include "postgres.h"

#include <sys/epoll.h>

#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "store/watch.h"
#include "worker/board.h"
#include "worker/watches.h"

#define REOPEN_MISSING (10 * USECS_PER_SEC)
#define REOPEN_REFUSED (5 * USECS_PER_MINUTE)

/*
 * A file that is still open is looked at no sooner than this, nor for more than a part of the time.
 */
#define WRITING_DELAY (500 * INT64CONST(1000))
#define WRITING_REST 4
#define LONGEST_WRITING_DELAY (30 * USECS_PER_SEC)

typedef struct JobWatch
{
	Oid database;
	int64 flow;
	WatchSpec spec;
	bool wanted;
	MemoryContext context; /* which holds the watch */
	Watch *watch;
	TimestampTz reopen_at;
} JobWatch;

static List *watches;

int
watches_descriptor(void)
{
	static int descriptor = -1;

	if (descriptor < 0 && (descriptor = epoll_create1(EPOLL_CLOEXEC)) < 0)
		ereport(FATAL, errmsg("could not create an epoll instance: %m"));
	return descriptor;
}

static void
tell_job(const JobWatch *entry)
{
	board_lock();

	Job *job = job_find(entry->database, entry->flow);

	if (job != NULL)
	{
		job->watched = entry->watch != NULL;
		job->events_lost = true;
		job_due_by(job, GetCurrentTimestamp());
	}
	board_unlock();
}

static void
close_watch(JobWatch *entry)
{
	MemoryContextReset(entry->context);
	entry->watch = NULL;
}

static Watch *
watch_for(const WatchSpec *spec, Fault *fault)
{
	Source *source = palloc0(sizeof(Source));
	Options *options = palloc0(sizeof(Options));

	source->root = spec->root;
	source->pattern = spec->pattern[0] ? spec->pattern : NULL;
	source->url = source->pattern ? url_join(spec->root, spec->pattern) : spec->root;
	options->recursive = spec->recursive;
	return local_watch_open(source, options, fault);
}

static void
open_watch(JobWatch *entry)
{
	MemoryContext previous = MemoryContextSwitchTo(entry->context);
	struct epoll_event interest = {.events = EPOLLIN, .data.ptr = entry};
	Fault fault = {.kind = FAULT_LIMIT, .message = "it cannot be waited for"};

	entry->watch = watch_for(&entry->spec, &fault);
	MemoryContextSwitchTo(previous);
	if (entry->watch != NULL &&
		epoll_ctl(watches_descriptor(), EPOLL_CTL_ADD, entry->watch->descriptor, &interest) == 0)
	{
		tell_job(entry);
		return;
	}
	close_watch(entry);
	entry->reopen_at =
		GetCurrentTimestamp() + (fault.kind == FAULT_LIMIT ? REOPEN_REFUSED : REOPEN_MISSING);
	if (fault.kind == FAULT_LIMIT)
		ereport(LOG, errmsg("polling \"%s\", which cannot be watched: %s", entry->spec.root,
							fault.message));
}

static void
want_watch(Job *job)
{
	ListCell *cell;

	foreach (cell, watches)
	{
		JobWatch *entry = lfirst(cell);

		if (entry->flow == job->flow && entry->database == job->database &&
			watch_specs_are_equal(&entry->spec, &job->spec))
		{
			entry->wanted = true;
			job->watched = entry->watch != NULL;
			return;
		}
	}

	MemoryContext previous = MemoryContextSwitchTo(TopMemoryContext);
	JobWatch *entry = palloc(sizeof(JobWatch));

	*entry = (JobWatch){
		.database = job->database,
		.flow = job->flow,
		.spec = job->spec,
		.wanted = true,
		.context =
			AllocSetContextCreate(TopMemoryContext, "autoloader watch", ALLOCSET_SMALL_SIZES),
	};
	watches = lappend(watches, entry);
	MemoryContextSwitchTo(previous);
}

void
watches_follow_jobs(void)
{
	TimestampTz now = GetCurrentTimestamp();
	ListCell *cell;

	board_lock();
	foreach_job (job)
	{
		job->watched = false;
		if (job->scheduled && job->spec.root[0] != '\0')
			want_watch(job);
	}
	board_unlock();

	foreach (cell, watches)
	{
		JobWatch *entry = lfirst(cell);

		if (!entry->wanted)
		{
			watches = foreach_delete_current(watches, cell);
			MemoryContextDelete(entry->context);
			pfree(entry);
			continue;
		}
		entry->wanted = false;
		if (entry->watch == NULL && now >= entry->reopen_at)
			open_watch(entry);
	}
}

static void
pass_on(const JobWatch *entry, const WatchEvent *event)
{
	TimestampTz now = GetCurrentTimestamp();

	board_lock();

	Job *job = job_find(entry->database, entry->flow);

	if (job != NULL)
	{
		bool closed = event->kind == WATCH_COMPLETE;
		int64 delay =
			Min(Max(job->last_length * WRITING_REST, WRITING_DELAY), LONGEST_WRITING_DELAY);

		job_add_event(job, event->url, closed ? now : 0);
		job_due_by(job, closed ? now : now + delay);
	}
	board_unlock();
}

bool
watches_collect(void)
{
	struct epoll_event ready[64];
	int count = epoll_wait(watches_descriptor(), ready, lengthof(ready), 0);

	for (int i = 0; i < count; i++)
	{
		JobWatch *entry = ready[i].data.ptr;
		WatchEvent event;
		Fault fault;
		int found;

		while ((found = entry->watch->next(entry->watch, &event, &fault)) > 0)
			pass_on(entry, &event);
		if (found < 0)
		{
			close_watch(entry);
			open_watch(entry);
			tell_job(entry);
		}
	}
	return count > 0;
}

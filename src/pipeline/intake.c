/*
 * intake.c
 *	  How files come into a flow's backlog: by listing, from inotify, or from a queue.
 *
 * Events only make files known sooner.  Whenever one may have been lost, a listing falls due.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "load/discover.h"
#include "load/target.h"
#include "scan/guard.h"
#include "pipeline/pending.h"
#include "pipeline/contact.h"
#include "pipeline/file_flow.h"
#include "pipeline/intake.h"
#include "scan/raise.h"

#define LOCAL_BACKFILL USECS_PER_MINUTE
#define QUEUE_BACKFILL USECS_PER_HOUR
#define MEASURE_INTERVAL (10 * USECS_PER_SEC)

/* Unless told otherwise, a flow waits this many times as long as its last listing took. */
#define POLL_REST 10
#define BACKFILL_REST 200

static int64
backfill_interval(const Runner *runner)
{
	const Options *options = runner->flow.options;

	if (options->backfill_interval != 0)
		return options->backfill_interval;
	return Max(uses_queue(options) ? QUEUE_BACKFILL : LOCAL_BACKFILL,
			   runner->turn->notes.list_cost * BACKFILL_REST);
}

static int64
polling_interval(const Runner *runner)
{
	return Max((int64) poll_interval * 1000, runner->turn->notes.list_cost * POLL_REST);
}

static TimestampTz
next_listing(const Runner *runner, TimestampTz began)
{
	const Options *options = runner->flow.options;
	int64 schedule = runner->def->pipeline.schedule;

	if (runner->turn->watched || uses_queue(options))
		return began + backfill_interval(runner);
	if (schedule != SCHEDULE_CONTINUOUS)
		return began + Max(schedule, 0);
	return began + Min(polling_interval(runner), backfill_interval(runner));
}

static void
list_again_soon(Runner *runner)
{
	FlowNotes *notes = &runner->turn->notes;

	notes->list_due = Min(notes->list_due, GetCurrentTimestamp() + polling_interval(runner));
	notes->full_list_due = 0;
}

static bool
raise_refusal(void *sieve)
{
	sieve_raise_refusal(sieve);
	return true;
}

/* Gives false if some files must be looked at again. */
static bool
sift_into_backlog(Runner *runner, Sieve *sieve, int64 *cost)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "autoloader intake", ALLOCSET_DEFAULT_SIZES);
	int helpers = file_flow_workers(runner->flow.options) - 1;
	int64 found = 0;
	bool all = true;
	Discovery part;

	for (;;)
	{
		TimestampTz start = GetCurrentTimestamp();

		runner_drop_snapshot();

		bool more = sieve_next(sieve, &part);

		runner_take_snapshot();
		*cost += GetCurrentTimestamp() - start;
		if (!more)
			return all;
		if (part.count == 0)
			continue;
		MemoryContextSwitchTo(scratch);
		all &= pending_add(runner, &part);
		runner_commit(runner, COMMIT_LAZY);
		MemoryContextReset(scratch);

		/* Helpers start on a backlog while the rest of it is listed. */
		if (helpers > 0 && (found += part.count) >= runner->flow.options->max_files_per_trigger)
			runner->turn->ask_for_help(runner->turn, helpers);
	}
}

typedef struct Vanishing
{
	const Flow *flow;
	const Sieve *sieve;
	MemoryContext context;
	List *entries;
} Vanishing;

static bool
collect_unlisted(void *arg, LedgerEntry *entry)
{
	Vanishing *vanishing = arg;
	const Flow *flow = vanishing->flow;
	MemoryContext previous = MemoryContextSwitchTo(vanishing->context);

	if (entry->loaded.kind == PART_NONE && !sieve_saw_failed(vanishing->sieve, &entry->file) &&
		source_covers(flow->source, flow->options, entry->file.url))
		vanishing->entries = lappend(vanishing->entries, ledger_entry_copy(entry));
	MemoryContextSwitchTo(previous);
	return true;
}

/* Taking a FAILED file away is one way to deal with it.  It keeps its error. */
static void
note_vanished_failures(Runner *runner, const Sieve *sieve)
{
	Store *store = runner->flow.source->store;
	Ledger *ledger = ledger_open(load_history_owner(runner->flow.relid), false);
	Vanishing vanishing = {&runner->flow, sieve, CurrentMemoryContext, NIL};
	ListCell *cell;

	ledger_each_in_state(ledger, FILE_FAILED, collect_unlisted, &vanishing);
	foreach (cell, vanishing.entries)
	{
		LedgerEntry *entry = lfirst(cell);
		FileInfo file;
		Fault fault;

		if (store->stat(store, entry->file.url, &file, &fault) || fault.kind != FAULT_MISSING)
			continue;
		entry->state = FILE_MISSING;
		(void) ledger_put(ledger, entry);
	}
	ledger_close(ledger);
	if (vanishing.entries != NIL)
		runner_commit(runner, COMMIT_LAZY);
}

static void
list_source(Runner *runner)
{
	FlowNotes *notes = &runner->turn->notes;
	TimestampTz began = GetCurrentTimestamp();
	bool full = !runner->flow.options->incremental_listing || runner->turn->watched ||
				runner->turn->kind == TURN_MANUAL || began >= notes->full_list_due ||
				notes->last_url[0] == '\0';

	runner_report(runner, "listing");

	MemoryContext context =
		AllocSetContextCreate(runner->context, "autoloader listing", ALLOCSET_DEFAULT_SIZES);

	MemoryContextSwitchTo(context);
	runner_drop_snapshot();

	Sieve *sieve = sieve_open(&runner->flow, full ? NULL : pstrdup(notes->last_url));
	int64 cost = 0;

	runner_take_snapshot();

	bool all = sift_into_backlog(runner, sieve, &cost);
	ErrorData *refusal = guarded(raise_refusal, sieve);

	if (full && refusal == NULL)
		note_vanished_failures(runner, sieve);
	note_text(notes->list_trouble, refusal ? error_summary(refusal) : "");
	if (sieve_last_url(sieve) != NULL)
		strlcpy(notes->last_url, sieve_last_url(sieve), sizeof(notes->last_url));
	MemoryContextSwitchTo(runner->context);
	MemoryContextDelete(context);

	notes->listed_at = began;
	notes->list_cost = cost;
	notes->list_due = next_listing(runner, began);
	if (full)
		notes->full_list_due = began + backfill_interval(runner);
	if (!all || refusal != NULL)
		list_again_soon(runner);
}

/* NULL for a local file that is gone, or is not the flow's. */
static FileInfo *
look_up(const Flow *flow, const char *url)
{
	Store *store = flow->source->store;
	FileInfo *file = palloc(sizeof(FileInfo));
	Fault fault;

	if (!source_covers(flow->source, flow->options, url))
		return NULL;
	if (store->stat(store, url, file, &fault))
		return source_covers_time(flow->options, file) ? file : NULL;
	if (fault.kind != FAULT_MISSING && fault.kind != FAULT_DENIED)
		fault_raise(&fault, url);
	return NULL;
}

HashSet
intake_closed_files(Runner *runner, List **announced)
{
	const Turn *turn = runner->turn;
	HashSet closed = {.context = runner->context};

	for (size_t at = 0; at < turn->events_size;)
	{
		const FileEvent *event = (const FileEvent *) (turn->events + at);
		FileInfo *file = look_up(&runner->flow, event->url);

		at += FILE_EVENT_SIZE(event->url);
		if (file == NULL)
			continue;

		/* It may have been opened and written to again since. */
		file->complete = event->closed_at != 0 && file->modified <= event->closed_at;
		if (file->complete)
			hash_set_add(&closed, ledger_version_key(file));
		*announced = lappend(*announced, file);
	}
	return closed;
}

static bool
add_announced(Runner *runner, List *announced)
{
	FileInfo *files = palloc(list_length(announced) * sizeof(FileInfo));

	for (int i = 0; i < list_length(announced); i++)
		files[i] = *(FileInfo *) list_nth(announced, i);
	return pending_add(runner, &(Discovery){.files = files, .count = list_length(announced)});
}

static bool
is_time_to_measure(const Runner *runner)
{
	return GetCurrentTimestamp() - runner->turn->notes.measured_at >= MEASURE_INTERVAL ||
		   runner->turn->kind == TURN_MANUAL;
}

/* Waiting keeps a shared worker, so a flow that soon asks again does it rarely, and never idly. */
static bool
is_worth_waiting(const Runner *runner)
{
	return runner->turn->kind == TURN_MANUAL ||
		   runner->def->pipeline.schedule != SCHEDULE_CONTINUOUS ||
		   (runner->turn->notes.queue_depth != 0 && is_time_to_measure(runner));
}

static void
measure_queue(Runner *runner, Watch *queue)
{
	FlowNotes *notes = &runner->turn->notes;

	if (queue->depth != NULL && is_time_to_measure(runner))
	{
		notes->queue_depth = queue->depth(queue);
		notes->measured_at = GetCurrentTimestamp();
	}
}

static List *
look_up_objects(const Flow *flow, List *urls)
{
	Store *store = flow->source->store;
	FileInfo *files = palloc(list_length(urls) * sizeof(FileInfo));
	List *found = NIL;
	Fault fault;
	int count = store->stat_many(store, urls, files, &fault);

	if (count < 0)
		fault_raise(&fault, flow->source->url);
	for (int i = 0; i < count; i++)
		if (source_covers_time(flow->options, &files[i]))
			found = lappend(found, &files[i]);
	return found;
}

/* Gives the announced files that are the flow's. */
static List *
receive_round(Runner *runner, Watch *queue)
{
	List *urls = NIL;
	WatchEvent event;
	Fault fault;
	int found;

	runner_drop_snapshot();
	queue->is_patient = is_worth_waiting(runner);
	while ((found = queue->next(queue, &event, &fault)) > 0)
	{
		if (event.kind == WATCH_LOST)
			runner->turn->notes.list_due = 0;
		else if (source_covers(runner->flow.source, runner->flow.options, event.url))
			urls = lappend(urls, pstrdup(event.url));
	}
	if (found < 0)
		fault_raise(&fault, runner->flow.source->url);

	List *announced = look_up_objects(&runner->flow, urls);

	runner_take_snapshot();
	return announced;
}

/* Gives true if the queue may hold more. */
static bool
read_queue(Runner *runner)
{
	Watch *queue = contact_queue(runner);
	Fault fault;

	runner_report(runner, "reading its queue");

	List *announced = receive_round(runner, queue);

	if (!add_announced(runner, announced))
	{
		contact_expire(runner->def->id);
		return false;
	}
	if (announced != NIL && !runner_commit_everywhere(runner))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("queue messages cannot be acknowledged until a synchronous standby has "
					   "confirmed their files"));
	if (queue->acknowledge != NULL && !queue->acknowledge(queue, &fault))
		fault_raise(&fault, runner->flow.source->url);
	measure_queue(runner, queue);
	return queue->had_messages;
}

static void
follow_queue(Runner *runner)
{
	FlowNotes *notes = &runner->turn->notes;
	int64 schedule = runner->def->pipeline.schedule;

	if (runner->turn->kind == TURN_MANUAL)
	{
		while (read_queue(runner))
			continue;
		return;
	}
	if (runner->started_at >= notes->queue_due && !read_queue(runner))
		notes->queue_due =
			runner->started_at + (schedule ? schedule : (int64) poll_interval * 1000);
	runner_due_by(runner, notes->queue_due);
}

void
intake_run(Runner *runner, List *announced)
{
	FlowNotes *notes = &runner->turn->notes;
	bool queued = uses_queue(runner->flow.options);

	if (GetCurrentTimestamp() >= notes->list_due || (runner->turn->kind == TURN_MANUAL && !queued))
		list_source(runner);
	if (announced != NIL)
	{
		if (!add_announced(runner, announced))
			list_again_soon(runner);
		runner_commit(runner, COMMIT_LAZY);
	}
	runner->turn->events_size = 0;
	if (queued)
		follow_queue(runner);
	runner_due_by(runner, notes->list_due);
}

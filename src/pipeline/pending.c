/*
 * pending.c
 *	  A flow's queue of files, which is the ledger's PENDING rows.
 *
 *	  listed or announced		 claimed, committed				loaded
 *	  -----------------> PENDING -----------------> PROCESSING --------> INGESTED, FAILED, ...
 *							^							|
 *							+---------------------------+ an error, or its process died
 *
 * A batch's rows carry its claim as their processed_at, and its process holds a lock of that
 * number. Rows whose lock is free were abandoned.  Such a file is from then on tried alone, so
 * that the blame for further deaths is its own, and after too many it is FAILED.  Claims only
 * share out the work: what keeps a file from loading twice is the ledger row that commits with its
 * rows.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"

#include "base/limits.h"
#include "load/discover.h"
#include "load/target.h"
#include "pipeline/pending.h"
#include "pipeline/locks.h"

/* Small enough that workers share a backlog evenly, and that a pause takes effect soon. */
#define CLAIM_BYTES ((int64) (16 * MEGABYTE))

/* How many files of one modification time are put in order of name. */
#define MAX_TIES 2000

static Ledger *
open_ledger(Oid target)
{
	return ledger_open(load_history_owner(target), false);
}

static bool
is_ours(const Flow *flow, const LedgerEntry *entry)
{
	return entry->stream_name != NULL && strcmp(entry->stream_name, flow->stream_name) == 0;
}

/* A local file that has been closed need not wait out its settleTime. */
static bool
ends_wait(const Flow *flow, const LedgerEntry *entry, const FileInfo *file)
{
	return file->complete && flow->source->store->is_local && entry->retry_at != 0;
}

static bool
needs_queuing(const Flow *flow, const LedgerEntry *entry, const FileInfo *file)
{
	if (entry->state != FILE_PENDING && entry->state != FILE_PROCESSING)
		return discover_wants(flow, entry, file);
	if (!ledger_has_version(entry, file))
		return true;
	return entry->state == FILE_PENDING && (!is_ours(flow, entry) || ends_wait(flow, entry, file));
}

static void
make_pending(const Flow *flow, LedgerEntry *entry, const FileInfo *file)
{
	if (!ledger_has_version(entry, file))
	{
		entry->attempts = entry->crashes = 0;
		entry->error = NULL;
	}
	if (!ledger_has_version(entry, file) || ends_wait(flow, entry, file))
		entry->retry_at = 0;
	if (entry->discovered_at == 0)
		entry->discovered_at = GetCurrentTimestamp();
	entry->file = *file;
	entry->state = FILE_PENDING;
	entry->stream_name = flow->stream_name;
	entry->role = GetUserId();
}

/* A file that is FAILED or CHANGED, and is no stream's, should show in this one's health. */
static void
queue_or_adopt(const Flow *flow, LedgerEntry *entry, const FileInfo *file)
{
	if (ledger_is_settled(entry, file) && entry->stream_name == NULL &&
		(entry->state == FILE_FAILED || flow->options->overwrites == OVERWRITE_REPORT))
		entry->stream_name = flow->stream_name;
	else
		make_pending(flow, entry, file);
}

bool
pending_add(Runner *runner, const FileInfo *files, int count)
{
	const Flow *flow = &runner->flow;
	Ledger *ledger = open_ledger(flow->relid);
	bool pinned = false;
	bool all = true;

	for (int i = 0; i < count; i++)
	{
		LedgerEntry entry;
		LedgerLookup lookup = ledger_find(ledger, files[i].url, &entry);

		if (lookup == LEDGER_FOUND && !needs_queuing(flow, &entry, &files[i]))
			continue;
		if (lookup == LEDGER_BUSY || entry.state == FILE_PROCESSING)
		{
			all = false;
			continue;
		}
		if (!pinned && !definitions_pin_flow(runner->def))
		{
			all = false;
			runner->interrupted = true;
			break;
		}
		pinned = true;
		queue_or_adopt(flow, &entry, &files[i]);
		all &= ledger_put(ledger, &entry);
	}
	ledger_close(ledger);
	return all;
}

typedef struct Sweep
{
	Ledger *ledger;
	const Runner *runner; /* NULL to touch only the orderly claim */
	TimestampTz orderly_claim;
	TimestampTz live_claim;
	bool has_own_live_claim;
	int64 failed;
} Sweep;

/* Where the whole server has been restarted since, the file is less likely to be the cause. */
static void
blame_for_crash(LedgerEntry *entry)
{
	entry->crashes += entry->processed_at < PgStartTime ? 1 : 2;
	if (entry->crashes < 2 * MAX_CRASHES)
		return;
	entry->state = FILE_FAILED;
	entry->error =
		psprintf("the process that was loading this file died again and again, in %d attempts",
				 entry->attempts);
}

static bool
sweep_entry(void *arg, LedgerEntry *entry)
{
	Sweep *sweep = arg;
	TimestampTz claim = entry->processed_at;
	bool crashed = claim != sweep->orderly_claim;

	if (crashed && sweep->runner == NULL)
		return true;
	if (crashed && (claim == sweep->live_claim || !pipeline_lock_is_free(LOCK_CLAIM, claim, false)))
	{
		sweep->live_claim = claim;
		sweep->has_own_live_claim |= is_ours(&sweep->runner->flow, entry);
		return true;
	}

	entry->state = FILE_PENDING;
	entry->retry_at = 0;
	if (crashed)
		blame_for_crash(entry);
	if (ledger_put(sweep->ledger, entry) && entry->state == FILE_FAILED)
		sweep->failed++;
	return true;
}

void
pending_return(Oid target, TimestampTz claim)
{
	Sweep sweep = {.ledger = open_ledger(target), .orderly_claim = claim};

	ledger_each_in_state(sweep.ledger, FILE_PROCESSING, sweep_entry, &sweep);
	ledger_close(sweep.ledger);
}

typedef struct Choosing
{
	const Runner *runner;
	TimestampTz now;
	TimestampTz horizon;
	FileBatch *batch;
	MemoryContext context;

	List *entries;
	int64 bytes;
	int ties;
} Choosing;

/* A link can take a local file anywhere within the location, whose bounds the store keeps. */
static bool
is_within_reach(const Flow *flow, const char *url)
{
	if (flow->source->store->is_local)
		return url[0] == '/';
	return url_below(flow->source->root, url) != NULL;
}

static bool
is_full(const Options *options, int count, int64 bytes)
{
	int64 most_bytes =
		options->max_bytes_per_trigger ? options->max_bytes_per_trigger : CLAIM_BYTES;

	return count >= options->max_files_per_trigger || bytes >= most_bytes;
}

/* A manual run tries each file once, whatever its back-off. */
static bool
is_due(Choosing *choosing, const LedgerEntry *entry)
{
	const Runner *runner = choosing->runner;
	FileBatch *batch = choosing->batch;

	if (entry->retry_at <= choosing->now || (runner->turn->kind == TURN_MANUAL && entry->error &&
											 entry->processed_at < runner->started_at))
		return true;
	batch->next_retry = Min(batch->next_retry, entry->retry_at);
	if (entry->error == NULL)
		batch->settled_by = Max(batch->settled_by, entry->retry_at);
	return false;
}

static bool
consider_entry(void *arg, LedgerEntry *entry)
{
	Choosing *choosing = arg;
	const Flow *flow = &choosing->runner->flow;

	if (!is_ours(flow, entry) || entry->discovered_at > choosing->horizon ||
		!is_within_reach(flow, entry->file.url) || !is_due(choosing, entry))
		return true;
	if (is_full(flow->options, list_length(choosing->entries), choosing->bytes) &&
		(entry->file.modified != ((LedgerEntry *) llast(choosing->entries))->file.modified ||
		 ++choosing->ties > MAX_TIES))
	{
		choosing->batch->more = true;
		return false;
	}

	MemoryContext previous = MemoryContextSwitchTo(choosing->context);

	choosing->entries = lappend(choosing->entries, ledger_entry_copy(entry));
	choosing->bytes += entry->file.size;
	MemoryContextSwitchTo(previous);
	return true;
}

static int
compare_entries(const ListCell *a, const ListCell *b)
{
	return compare_load_order(&((LedgerEntry *) lfirst(a))->file,
							  &((LedgerEntry *) lfirst(b))->file);
}

static TimestampTz
take_new_claim(void)
{
	TimestampTz claim = GetCurrentTimestamp();

	while (!pipeline_hold(LOCK_CLAIM, claim, ExclusiveLock, false))
		claim++;
	return claim;
}

static void
claim_entries(Ledger *ledger, const Options *options, List *entries, FileBatch *batch)
{
	bool alone = false;
	int64 bytes = 0;
	ListCell *cell;

	list_sort(entries, compare_entries);
	batch->claim = take_new_claim();
	batch->files = palloc(list_length(entries) * sizeof(FileInfo));
	foreach (cell, entries)
	{
		LedgerEntry *entry = lfirst(cell);

		alone |= entry->crashes > 0;
		if (batch->count > 0 && (alone || is_full(options, batch->count, bytes)))
		{
			batch->more = true;
			break;
		}
		entry->state = FILE_PROCESSING;
		entry->attempts++;
		entry->processed_at = batch->claim;
		if (!ledger_put(ledger, entry))
			continue;
		batch->files[batch->count++] = entry->file;
		bytes += entry->file.size;
	}
	if (batch->count == 0)
		pending_finish(batch);
}

FileBatch
pending_claim(Runner *runner, TimestampTz horizon)
{
	FileBatch batch = {.next_retry = DT_NOEND};

	pipeline_lock(LOCK_CLAIMING, runner->def->id, ExclusiveLock);

	Ledger *ledger = open_ledger(runner->flow.relid);
	Sweep sweep = {
		.ledger = ledger, .runner = runner, .orderly_claim = runner->turn->notes.open_claim};
	Choosing choosing = {
		.runner = runner,
		.now = GetCurrentTimestamp(),
		.horizon = horizon,
		.batch = &batch,
		.context = CurrentMemoryContext,
	};

	ledger_each_in_state(ledger, FILE_PROCESSING, sweep_entry, &sweep);
	if (sweep.failed > 0)
		notify_listeners(runner->def, "failed", &(LoadTotals){.files_failed = sweep.failed});

	/* A row cannot be updated by the command that wrote it. */
	CommandCounterIncrement();
	ledger_each_in_state(ledger, FILE_PENDING, consider_entry, &choosing);
	batch.others_at_work = sweep.has_own_live_claim || ledger_left_out_busy(ledger);
	if (choosing.entries != NIL)
		claim_entries(ledger, runner->flow.options, choosing.entries, &batch);
	ledger_close(ledger);
	return batch;
}

void
pending_finish(const FileBatch *batch)
{
	pipeline_let_go(LOCK_CLAIM, batch->claim, ExclusiveLock);
}

typedef struct Search
{
	const Flow *flow;
	bool found;
} Search;

static bool
find_work(void *arg, LedgerEntry *entry)
{
	Search *search = arg;

	search->found |= entry->state == FILE_PROCESSING || is_ours(search->flow, entry);
	return !search->found;
}

bool
pending_is_empty(Runner *runner)
{
	Ledger *ledger = open_ledger(runner->flow.relid);
	Search search = {&runner->flow, false};

	ledger_each_in_state(ledger, FILE_PENDING, find_work, &search);
	ledger_each_in_state(ledger, FILE_PROCESSING, find_work, &search);
	search.found |= ledger_left_out_busy(ledger);
	ledger_close(ledger);
	return !search.found;
}

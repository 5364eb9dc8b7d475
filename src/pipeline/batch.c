/*
 * batch.c
 *	  Sharing a flow's PENDING files out among processes.
 *
 * A batch's claim is one row that names its files, and its process holds a lock of that number.  A
 * claim whose lock is free was abandoned.  Each of its files is from then on tried alone, so that
 * the blame for further deaths is its own, and after too many it is FAILED.  Claims only share out
 * the work: what keeps a file from loading twice is the ledger row that commits with its rows.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/limits.h"
#include "catalog/claims.h"
#include "load/target.h"
#include "pipeline/batch.h"
#include "pipeline/blame.h"
#include "pipeline/locks.h"
#include "pipeline/pending.h"

/* Small enough that workers share a backlog evenly, and that a pause takes effect soon. */
#define CLAIM_BYTES ((int64) (16 * MEGABYTE))

/* How many files of one modification time are put in order of name. */
#define MAX_TIES 2000

bool
batch_has_file(const HashSet *claimed, const char *url)
{
	pg_uuid_t hash = ledger_url_hash(url);

	return hash_set_has(claimed, ledger_short_hash(&hash));
}

static bool
is_live(const Claim *claim)
{
	return !pipeline_lock_is_free(LOCK_CLAIM, claim->claimed_at, false);
}

static void
add_claimed(HashSet *claimed, const Claim *claim)
{
	for (int i = 0; i < claim->count; i++)
		hash_set_add(claimed, ledger_short_hash(&claim->url_hashes[i]));
}

HashSet
batch_files_at_work(const Runner *runner)
{
	HashSet claimed = {.context = CurrentMemoryContext};
	ListCell *cell;

	foreach (cell, claims_of(runner->def->id, load_history_owner(runner->flow.relid)))
	{
		if (is_live(lfirst(cell)))
			add_claimed(&claimed, lfirst(cell));
	}
	return claimed;
}

static void
blame_file(LedgerEntry *entry, int blame, TimestampTz claimed_at)
{
	entry->attempts++;
	entry->crashes += blame;
	entry->processed_at = claimed_at;
	entry->retry_at = 0;
	if (entry->crashes < MAX_BLAME)
		return;
	entry->state = FILE_FAILED;
	entry->error =
		psprintf("the process that was loading this file died again and again, in %d attempts",
				 entry->attempts);
}

static void
blame_files(const Runner *runner, Ledger *ledger, const Claim *claim)
{
	int blame = blame_for_death(claim->claimed_at);
	LoadTotals totals = {0};

	for (int i = 0; i < claim->count; i++)
	{
		LedgerEntry entry;

		if (ledger_find_url_hash(ledger, &claim->url_hashes[i], &entry) != LEDGER_FOUND ||
			entry.state != FILE_PENDING)
			continue;
		blame_file(&entry, blame, claim->claimed_at);
		totals.files_failed += ledger_put(ledger, &entry) && entry.state == FILE_FAILED;
	}
	if (totals.files_failed > 0)
		notify_listeners(runner->def, "failed", &totals);
}

/* A claim that is no longer there to remove was ended by its process, just now. */
static void
clear_abandoned(const Runner *runner, Ledger *ledger, const Claim *claim)
{
	if (claims_remove(claim->claimed_at) && claim->claimed_at != runner->turn->notes.open_claim)
		blame_files(runner, ledger, claim);
}

typedef struct Choosing
{
	const Runner *runner;
	TimestampTz now;
	TimestampTz horizon;
	HashSet claimed;
	FileBatch *batch;
	MemoryContext context;

	List *entries;
	int64 bytes;
	int ties;
	bool has_suspect; /* a file that is to be tried alone, and so ends the batch */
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

	if (!entry_is_ours(flow, entry) || entry->discovered_at > choosing->horizon ||
		!is_within_reach(flow, entry->file.url) ||
		batch_has_file(&choosing->claimed, entry->file.url) || !is_due(choosing, entry))
		return true;
	if ((choosing->has_suspect ||
		 is_full(flow->options, list_length(choosing->entries), choosing->bytes)) &&
		(entry->file.modified != ((LedgerEntry *) llast(choosing->entries))->file.modified ||
		 ++choosing->ties > MAX_TIES))
	{
		choosing->batch->more = true;
		return false;
	}

	MemoryContext previous = MemoryContextSwitchTo(choosing->context);

	choosing->entries = lappend(choosing->entries, ledger_entry_copy(entry));
	choosing->bytes += entry->file.size;
	choosing->has_suspect |= entry->crashes > 0;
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
	blame_watch(claim);
	return claim;
}

static void
claim_entries(const Runner *runner, List *entries, FileBatch *batch)
{
	Claim claim = {
		.claimed_at = take_new_claim(),
		.flow = runner->def->id,
		.url_hashes = palloc(list_length(entries) * sizeof(pg_uuid_t)),
	};
	bool alone = false;
	int64 bytes = 0;
	ListCell *cell;

	list_sort(entries, compare_entries);
	batch->claim = claim.claimed_at;
	batch->all_new = true;
	batch->files = palloc(list_length(entries) * sizeof(FileInfo));
	batch->places = palloc(list_length(entries) * sizeof(ItemPointerData));
	batch->seen_since = DT_NOEND;
	foreach (cell, entries)
	{
		LedgerEntry *entry = lfirst(cell);

		alone |= entry->crashes > 0;
		if (batch->count > 0 && (alone || is_full(runner->flow.options, batch->count, bytes)))
		{
			batch->more = true;
			break;
		}
		claim.url_hashes[claim.count++] = ledger_url_hash(entry->file.url);
		batch->places[batch->count] = entry->tid;
		batch->files[batch->count++] = entry->file;
		batch->seen_since = Min(batch->seen_since, entry->discovered_at);
		batch->all_new &= entry->loaded.kind == PART_NONE;
		bytes += entry->file.size;
	}
	claims_add(&claim, load_history_owner(runner->flow.relid));
}

FileBatch
batch_claim(Runner *runner, TimestampTz horizon)
{
	FileBatch batch = {.next_retry = DT_NOEND};
	Choosing choosing = {
		.runner = runner,
		.now = GetCurrentTimestamp(),
		.horizon = horizon,
		.claimed.context = CurrentMemoryContext,
		.batch = &batch,
		.context = CurrentMemoryContext,
	};
	ListCell *cell;

	pipeline_lock(LOCK_CLAIMING, runner->def->id, ExclusiveLock);

	Ledger *ledger = ledger_open(load_history_owner(runner->flow.relid), false);

	foreach (cell, claims_of(runner->def->id, load_history_owner(runner->flow.relid)))
	{
		const Claim *claim = lfirst(cell);
		bool is_own = claim->flow == runner->def->id;

		if (claim->claimed_at != runner->turn->notes.open_claim && is_live(claim))
		{
			add_claimed(&choosing.claimed, claim);
			batch.others_at_work |= is_own;
		}
		else if (is_own)
			clear_abandoned(runner, ledger, claim);
	}

	ledger_each_in_state(ledger, FILE_PENDING, consider_entry, &choosing);
	batch.others_at_work |= ledger_left_out_busy(ledger);
	if (choosing.entries != NIL)
		claim_entries(runner, choosing.entries, &batch);
	ledger_close(ledger);
	return batch;
}

void
batch_finish(const FileBatch *batch)
{
	blame_unwatch();
	pipeline_let_go(LOCK_CLAIM, batch->claim, ExclusiveLock);
}

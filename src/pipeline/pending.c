/*
 * pending.c
 *	  A flow's queue of files, which is the ledger's PENDING rows.
 *
 *	  listed or announced		 claimed, committed				loaded
 *	  -----------------> PENDING -----------------> PROCESSING --------> INGESTED, FAILED, ...
 *							^							|
 *							+---------------------------+ an error, or its process died
 */
#include "postgres.h"

#include "miscadmin.h"

#include "load/target.h"
#include "pipeline/batch.h"
#include "pipeline/pending.h"
#include "scan/guard.h"

/* A local file that has been closed need not wait out its settleTime. */
static bool
ends_wait(const Flow *flow, const LedgerEntry *entry, const FileInfo *file)
{
	return file->complete && flow->source->store->is_local && entry->retry_at != 0;
}

static bool
needs_queuing(const Flow *flow, const LedgerEntry *entry, const FileInfo *file)
{
	if (entry->state != FILE_PENDING)
		return discover_wants(flow, entry, file);
	return !ledger_has_version(entry, file) || !entry_is_ours(flow, entry) ||
		   ends_wait(flow, entry, file);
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

static bool
pin_flow(Runner *runner)
{
	bool pinned = definitions_pin_flow(runner->def);

	runner->interrupted |= !pinned;
	return pinned;
}

static bool
add_one_by_one(Runner *runner, const Discovery *found)
{
	const Flow *flow = &runner->flow;
	Ledger *ledger = ledger_open(load_history_owner(flow->relid), false);
	HashSet claimed = batch_files_at_work(runner);
	bool pinned = false;
	bool all = true;

	for (const FileInfo *file = found->files; file < found->files + found->count; file++)
	{
		LedgerEntry entry;
		LedgerLookup lookup = ledger_find(ledger, file->url, &entry);

		if (lookup == LEDGER_FOUND && !needs_queuing(flow, &entry, file))
			continue;
		if (lookup == LEDGER_BUSY || batch_has_file(&claimed, file->url))
		{
			all &= ledger_has_version(&entry, file);
			continue;
		}
		if (!pinned && !pin_flow(runner))
		{
			all = false;
			break;
		}
		pinned = true;
		queue_or_adopt(flow, &entry, file);
		all &= ledger_put(ledger, &entry);
	}
	ledger_close(ledger);
	return all;
}

typedef struct Newcomers
{
	const Flow *flow;
	const Discovery *found;
} Newcomers;

static bool
add_together(void *arg)
{
	const Newcomers *new = arg;
	Ledger *ledger = ledger_open(load_history_owner(new->flow->relid), false);

	for (int i = 0; i < new->found->count; i++)
	{
		LedgerEntry entry = {0};

		make_pending(new->flow, &entry, &new->found->files[i]);
		ledger_append(ledger, &entry);
	}
	ledger_close(ledger);
	return true;
}

bool
pending_add(Runner *runner, const Discovery *found)
{
	if (found->all_new && !pin_flow(runner))
		return false;
	if (found->all_new && guarded(add_together, &(Newcomers){&runner->flow, found}) == NULL)
		return true;
	return add_one_by_one(runner, found);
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

	search->found = entry_is_ours(search->flow, entry);
	return !search->found;
}

bool
pending_is_empty(Runner *runner)
{
	Ledger *ledger = ledger_open(load_history_owner(runner->flow.relid), false);
	Search search = {&runner->flow, false};

	ledger_each_in_state(ledger, FILE_PENDING, find_work, &search);
	search.found |= ledger_left_out_busy(ledger);
	ledger_close(ledger);
	return !search.found;
}

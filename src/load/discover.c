/*
 * discover.c
 *	  Which files of a source a table has not dealt with yet.
 *
 * Each listed file is looked up in the ledger.  Once the lookups have cost about what reading the
 * whole ledger would, that is read into a set of hashes, which answers for the files that are done.
 * The set only saves lookups, so it stops growing at maintenance_work_mem.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "load/discover.h"
#include "load/hash_set.h"
#include "load/target.h"
#include "scan/raise.h"

#define PART_FILES 1000
#define PAGES_PER_LOOKUP 4

struct Sieve
{
	const Flow *flow;
	Lister *lister; /* NULL after the end */
	MemoryContext part_context;
	StringInfoData last_url;
	Fault refusal;

	int64 lookups;
	bool found_no_history; /* at the start, so there is nothing to look up */
	bool has_read_ledger;
	HashSet done;
	HashSet failed;
};

/*
 * Names tend to follow time, so a backlog that is queued by name has each batch's entries together.
 * Later listings are not worth sorting, as they find mostly what is loaded.
 */
static bool
may_find_backlog(const Flow *flow)
{
	return flow->stream_name != NULL && OidIsValid(flow->relid) &&
		   ledger_is_empty(load_history_owner(flow->relid));
}

Sieve *
sieve_open(const Flow *flow, const char *start_after)
{
	Sieve *sieve = palloc0(sizeof(Sieve));
	SourceFilter filter = {.start_after = start_after, .any_order = !may_find_backlog(flow)};
	Fault fault;

	sieve->flow = flow;
	sieve->done.context = sieve->failed.context = CurrentMemoryContext;
	sieve->part_context =
		AllocSetContextCreate(CurrentMemoryContext, "autoloader sieve", ALLOCSET_DEFAULT_SIZES);
	initStringInfo(&sieve->last_url);
	InvalidateCatalogSnapshot();
	sieve->lister = source_list(flow->source, flow->options, &filter, &fault);
	if (sieve->lister == NULL)
		fault_raise(&fault, flow->source->url);
	return sieve;
}

static bool
next_listed(Sieve *sieve, FileInfo *file)
{
	const Flow *flow = sieve->flow;
	Fault fault;
	int found;

	while ((found = sieve->lister->next(sieve->lister, file, &fault)) < 0)
	{
		if (flow->stream_name == NULL || !flow->source->store->is_local ||
			fault.kind != FAULT_DENIED)
			fault_raise(&fault, flow->source->url);
		sieve->refusal = fault;
	}
	if (found == 0)
	{
		sieve->lister->close(sieve->lister);
		sieve->lister = NULL;
	}
	else if (strcmp(file->url, sieve->last_url.data) > 0)
	{
		resetStringInfo(&sieve->last_url);
		appendStringInfoString(&sieve->last_url, file->url);
	}
	return found > 0;
}

static void
list_part(Sieve *sieve, Discovery *part)
{
	FileInfo file;

	/* A listing can take long, and must not hold back vacuum. */
	InvalidateCatalogSnapshot();
	while (part->count < PART_FILES && next_listed(sieve, &file))
	{
		if (sieve->done.count > 0 && hash_set_has(&sieve->done, ledger_version_key(&file)))
			part->settled++;
		else
		{
			MemoryContext previous = MemoryContextSwitchTo(sieve->part_context);

			part->files[part->count++] = file_info_copy(&file);
			MemoryContextSwitchTo(previous);
		}
	}
}

bool
discover_wants(const Flow *flow, const LedgerEntry *entry, const FileInfo *file)
{
	if (!ledger_is_settled(entry, file))
		return true;

	/* copy_into reports these each time, and a stream adopts those of no other. */
	if (flow->stream_name == NULL || entry->stream_name == NULL)
		return entry->state == FILE_FAILED || entry->state == FILE_CHANGED;

	/* It may have been found changed under other options, so it gets one more try. */
	return entry->state == FILE_CHANGED && flow->options->overwrites != OVERWRITE_REPORT &&
		   entry->attempts < 2;
}

static bool
remember_done(void *arg, uint64 key)
{
	HashSet *done = arg;

	hash_set_add(done, key);
	return done->capacity * sizeof(uint64) * 2 <= (size_t) maintenance_work_mem * 1024 ||
		   done->count < done->capacity / 4 * 3;
}

static void
sift_part(Sieve *sieve, Discovery *part)
{
	MemoryContext previous = MemoryContextSwitchTo(sieve->part_context);
	Ledger *ledger = ledger_open(load_history_owner(sieve->flow->relid), false);
	int kept = 0;

	sieve->lookups += part->count;
	if (!sieve->has_read_ledger && sieve->lookups * PAGES_PER_LOOKUP > ledger_pages(ledger) &&
		part->count > PART_FILES / 10)
	{
		ledger_each_done(ledger, remember_done, &sieve->done);
		sieve->has_read_ledger = true;
	}
	for (int i = 0; i < part->count; i++)
	{
		const FileInfo *file = &part->files[i];
		LedgerEntry entry;

		if (hash_set_has(&sieve->done, ledger_version_key(file)))
			continue;

		LedgerLookup lookup = ledger_find(ledger, file->url, &entry);

		if (lookup != LEDGER_FOUND || discover_wants(sieve->flow, &entry, file))
		{
			part->files[kept++] = *file;
			part->all_new &= lookup == LEDGER_ABSENT;
		}
		else if (entry.state == FILE_FAILED)
			hash_set_add(&sieve->failed, ledger_version_key(file));
	}
	part->settled += part->count - kept;
	part->count = kept;
	ledger_close(ledger);
	MemoryContextSwitchTo(previous);
}

/* Asked only where the answer could save many lookups. */
static bool
has_history(Sieve *sieve, const Discovery *part)
{
	if (!sieve->found_no_history && sieve->lookups == 0 && part->count == PART_FILES)
		sieve->found_no_history = ledger_is_empty(load_history_owner(sieve->flow->relid));
	return !sieve->found_no_history;
}

bool
sieve_next(Sieve *sieve, Discovery *part)
{
	if (sieve->lister == NULL)
		return false;
	MemoryContextReset(sieve->part_context);
	*part =
		(Discovery){.files = MemoryContextAlloc(sieve->part_context, PART_FILES * sizeof(FileInfo)),
					.all_new = !sieve->flow->options->force};
	list_part(sieve, part);
	if (part->count > 0 && OidIsValid(sieve->flow->relid) && !sieve->flow->options->force &&
		has_history(sieve, part))
		sift_part(sieve, part);
	return true;
}

const char *
sieve_last_url(const Sieve *sieve)
{
	return sieve->last_url.len > 0 ? sieve->last_url.data : NULL;
}

bool
sieve_saw_failed(const Sieve *sieve, const FileInfo *file)
{
	return hash_set_has(&sieve->failed, ledger_version_key(file));
}

void
sieve_raise_refusal(const Sieve *sieve)
{
	if (sieve->refusal.kind != FAULT_NONE)
		fault_raise(&sieve->refusal, sieve->flow->source->url);
}

int
compare_load_order(const void *a, const void *b)
{
	const FileInfo *first = a;
	const FileInfo *second = b;

	if (first->modified != second->modified)
		return first->modified < second->modified ? -1 : 1;
	return strcmp(first->url, second->url);
}

Discovery
discover_files(const Flow *flow)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "autoloader discovery", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Sieve *sieve = sieve_open(flow, NULL);
	size_t capacity = 16;
	Discovery part;

	MemoryContextSwitchTo(caller);

	Discovery all = {.files = palloc(capacity * sizeof(FileInfo)), .all_new = true};

	while (sieve_next(sieve, &part))
	{
		if ((size_t) all.count + part.count > capacity)
		{
			capacity = capacity * 2 + part.count;
			all.files = repalloc_huge(all.files, capacity * sizeof(FileInfo));
		}
		for (int i = 0; i < part.count; i++)
			all.files[all.count++] = file_info_copy(&part.files[i]);
		all.settled += part.settled;
		all.all_new &= part.all_new;
	}
	MemoryContextDelete(context);
	qsort(all.files, all.count, sizeof(FileInfo), compare_load_order);
	return all;
}

/*
 * rename.c
 *	  Following local files that were renamed.
 *
 * A file is the same if its identity (inode and birth time) and its loaded content are.  Its
 * history then moves to the new path.  Log rotation renames a chain of files and puts a new one at
 * the first name, and we may meet these in any order, so a path whose file seems changed makes us
 * look for where the old one went.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/hsearch.h"

#include "load/piece.h"
#include "scan/raise.h"

typedef struct Listed
{
	uint64 identity;
	FileInfo file;
} Listed;

typedef struct Listing
{
	HTAB *by_identity;
} Listing;

/* Without the flow's glob and filters: app.log becomes app.log.1, which *.log no longer takes. */
static Listing *
list_around(const Group *group)
{
	MemoryContext previous = MemoryContextSwitchTo(group->context);
	Source source = *group->flow->source;
	Options *options = options_parse(NULL, NULL, SCOPE_READ);
	Listing *listing = palloc(sizeof(Listing));
	HASHCTL control = {
		.keysize = sizeof(uint64), .entrysize = sizeof(Listed), .hcxt = group->context};
	FileInfo file;
	Fault fault;

	source.pattern = NULL;
	if (source.store->stat(source.store, source.root, &file, &fault))
	{
		source.root = pnstrdup(source.root, Max(strrchr(source.root, '/') - source.root, 1));
		options->recursive = false;
	}
	source.url = source.root;
	listing->by_identity =
		hash_create("files by identity", 256, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);

	Lister *lister = source_list(&source, options, NULL, &fault);
	int status = lister ? 1 : -1;

	while (status > 0 && (status = lister->next(lister, &file, &fault)) > 0)
	{
		Listed *listed = hash_search(listing->by_identity, &file.identity, HASH_ENTER, NULL);

		listed->file = file_info_copy(&file);
		CHECK_FOR_INTERRUPTS();
	}
	if (status < 0 && fault.kind != FAULT_DENIED)
		fault_raise(&fault, source.root);
	if (lister != NULL)
		lister->close(lister);
	MemoryContextSwitchTo(previous);
	return listing;
}

/* The file that the entry's history belongs to, if it now has another name. */
static const FileInfo *
find_renamed(Group *group, const LedgerEntry *entry)
{
	if (entry->loaded.identity == 0)
		return NULL;
	if (group->around == NULL)
		group->around = list_around(group);

	Listed *listed =
		hash_search(group->around->by_identity, &entry->loaded.identity, HASH_FIND, NULL);

	if (listed == NULL || strcmp(listed->file.url, entry->file.url) == 0 ||
		compare_content(group, &listed->file, &entry->loaded) == LIKE_OTHER)
		return NULL;
	return &listed->file;
}

static bool
is_queued(const LedgerEntry *entry)
{
	return entry->state == FILE_PENDING;
}

/* The version is left blank, so that the next look at the path compares its content. */
static void
take_history(LedgerEntry *entry, const FileInfo *file, const LedgerEntry *from)
{
	LedgerEntry taken = *from;

	taken.tid = entry->tid;
	taken.was_load = entry->was_load;
	taken.file = *file;
	taken.file.version = "";
	if (is_queued(entry))
	{
		taken.state = entry->state;
		taken.stream_name = entry->stream_name;
		taken.retry_at = entry->retry_at;
	}
	else if (is_queued(from) || from->state == FILE_DISPLACED)
	{
		taken.state = FILE_INGESTED;
		taken.retry_at = 0;
	}
	*entry = taken;
}

/* A listing can miss a file that is on the move, so its history waits for it. */
static bool
set_aside(Group *group, LedgerEntry entry)
{
	if (entry.loaded.identity == 0)
		return true;
	ledger_entry_displace(&entry);
	return ledger_put(group->ledger, &entry);
}

/* Sends a history that has been put out of its path after its file, and so on down the chain. */
static Setback
forward(Group *group, LedgerEntry displaced)
{
	const FileInfo *file;

	while ((file = find_renamed(group, &displaced)) != NULL)
	{
		LedgerEntry entry;

		if (ledger_find(group->ledger, file->url, &entry) == LEDGER_BUSY)
			return SETBACK_OVERTAKEN;

		LedgerEntry next = entry;

		take_history(&entry, file, &displaced);
		if (!ledger_put(group->ledger, &entry))
			return SETBACK_OVERTAKEN;
		displaced = next;
	}
	return set_aside(group, displaced) ? SETBACK_NONE : SETBACK_OVERTAKEN;
}

/* A path that waits in a stream's queue stays there, for whatever file it has now. */
static bool
vacate(Group *group, LedgerEntry *entry)
{
	entry->loaded = (LoadedPart){0};
	entry->reload = false;
	entry->committed_at = 0;
	return is_queued(entry) ? ledger_put(group->ledger, entry)
							: ledger_remove(group->ledger, entry);
}

Setback
rename_depart(Group *group, LedgerEntry *entry)
{
	LedgerEntry departed = *entry;

	if (find_renamed(group, entry) == NULL)
		return SETBACK_NONE;
	if (!vacate(group, entry))
		return SETBACK_OVERTAKEN;
	entry->discovered_at = 0;
	return forward(group, departed);
}

/* The rows stay with the path, as those of any version that it has had. */
Setback
rename_remember(Group *group, LedgerEntry *entry)
{
	LedgerEntry former = *entry;

	former.loaded.file_id = 0;
	former.loaded.rows = (RowCounts){0};
	entry->loaded.identity = 0;
	return ledger_put(group->ledger, entry) && set_aside(group, former) ? SETBACK_NONE
																		: SETBACK_OVERTAKEN;
}

static bool
has_identity(const Group *group, const char *url, uint64 identity)
{
	Store *store = group->flow->source->store;
	FileInfo file;
	Fault fault;

	return store->stat(store, url, &file, &fault) && file.identity == identity &&
		   strcmp(file.url, url) == 0;
}

Setback
rename_arrive(Group *group, FileInfo *file, LedgerEntry *entry)
{
	LedgerEntry former;
	LedgerLookup lookup = ledger_find_identity(group->ledger, file->identity, &former);

	if (lookup != LEDGER_FOUND)
		return lookup == LEDGER_BUSY ? SETBACK_OVERTAKEN : SETBACK_NONE;

	/* A second hard link: the file loads under its first name only. */
	if (has_identity(group, former.file.url, file->identity))
	{
		/* Or it has been renamed to there since we saw it, which opening it will show. */
		if (!has_identity(group, file->url, file->identity))
			return SETBACK_NONE;
		file->identity = 0;
		if (entry->loaded.file_id == 0)
			entry->loaded = (LoadedPart){.kind = PART_UNREAD, .size = file->size};
		return SETBACK_NONE;
	}

	/* A recycled inode, or a file rewritten as well as renamed, is a new file. */
	if (compare_content(group, file, &former.loaded) == LIKE_OTHER)
	{
		former.loaded.identity = 0;
		return ledger_put(group->ledger, &former) ? SETBACK_NONE : SETBACK_OVERTAKEN;
	}

	LedgerEntry displaced = *entry;

	take_history(entry, file, &former);
	if (!vacate(group, &former) || !ledger_put(group->ledger, entry))
		return SETBACK_OVERTAKEN;
	return forward(group, displaced);
}

/*
 * clean.c
 *	  cleanSource: moving or deleting files that are safely loaded.
 *
 * A file is touched only after a later commit than its load's has reached every synchronous
 * standby, and after the ledger says "archived".  After a crash in between, the file is still
 * there for the next round; the other order would leave the ledger expecting it, and a new file of
 * that name would count as CHANGED.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "load/target.h"
#include "location/location.h"
#include "pipeline/clean.h"
#include "scan/raise.h"

/* How soon to look again at a file that another stream has yet to load, or that would not go. */
#define RETRY_INTERVAL (5 * USECS_PER_SEC)

#define MAX_NAME_CLASHES 1000

typedef struct Claimant
{
	Oid history_owner; /* InvalidOid while it has no table */
	Source source;
	const Options *options;
} Claimant;

static void
check_writable(const Source *source)
{
	if (!source->writable)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied to move or delete files at \"%s\"", printable(source->url)),
			errhint("cleanSource needs a server with the option \"writable\", or the role "
					"pg_write_server_files."));
}

const Source *
clean_check(const Source *source, const Options *options)
{
	check_writable(source);
	if (options->clean_source != CLEAN_MOVE)
		return NULL;

	Source *destination = location_resolve(options->move_destination);
	const char *problem = NULL;

	check_writable(destination);
	if (destination->pattern != NULL)
		problem = "is a pattern";
	else if (destination->store->is_local != source->store->is_local)
		problem = "is not in the same kind of store as the source";
	else if (!source->store->is_local &&
			 !source->store->can_move_to(source->store, destination->store))
		problem = "does not have the source's endpoint and credentials";
	else if (url_below(source->root, destination->root) != NULL)
		problem = "is within the source, where its files would be found again";
	if (problem != NULL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("cleanSource.moveDestination \"%s\" %s", printable(destination->url), problem));
	return destination;
}

/* Only its names are asked about, so it needs no store and no rights. */
static Claimant *
claimant_of(const FlowDef *def)
{
	Claimant *claimant = palloc(sizeof(Claimant));
	size_t length = glob_literal_length(def->path);

	*claimant = (Claimant){
		.history_owner = OidIsValid(def->target) ? load_history_owner(def->target) : InvalidOid,
		.source = {.root = pnstrdup(def->path, Max(length, 1)),
				   .pattern = def->path[length] ? def->path + length + 1 : NULL,
				   .url = def->path},
		.options = options_parse(NULL, def->options, SCOPE_STREAM),
	};
	return claimant;
}

Cleaner *
clean_begin(Runner *runner)
{
	const Source *source = runner->flow.source;
	Cleaner *cleaner = palloc(sizeof(Cleaner));
	ListCell *cell;

	*cleaner = (Cleaner){
		.runner = runner,
		.destination = clean_check(source, runner->flow.options),
		.due = DT_NOEND,
	};
	foreach (cell, definitions_all_flows())
	{
		const FlowDef *def = lfirst(cell);

		if (def->id != runner->def->id)
			cleaner->claimants = lappend(cleaner->claimants, claimant_of(def));
	}
	return cleaner;
}

static bool
is_done_with(const Claimant *claimant, const FileInfo *file)
{
	LedgerEntry entry;

	if (!source_covers(&claimant->source, claimant->options, file->url) ||
		!source_covers_time(claimant->options, file))
		return true;
	if (!OidIsValid(claimant->history_owner))
		return false;

	Ledger *ledger = ledger_open(claimant->history_owner, false);
	bool done = ledger_find(ledger, file->url, &entry) == LEDGER_FOUND &&
				ledger_is_settled(&entry, file) &&
				(entry.state == FILE_INGESTED || entry.state == FILE_SKIPPED);

	ledger_close(ledger);
	return done;
}

static void
retry_later(Cleaner *cleaner)
{
	cleaner->due = Min(cleaner->due, GetCurrentTimestamp() + RETRY_INTERVAL);
}

static bool
is_ready(Cleaner *cleaner, const LedgerEntry *entry, const FileInfo *file)
{
	const Flow *flow = &cleaner->runner->flow;
	TimestampTz due = entry->committed_at + flow->options->retention;
	ListCell *cell;

	/* A file reached through a link is not the source's to give away. */
	if (!source_covers(flow->source, flow->options, file->url))
		return false;
	if (entry->state == FILE_PENDING)
		retry_later(cleaner);
	if (entry->state != FILE_INGESTED || !ledger_is_settled(entry, file))
		return false;

	/* A local file may be an upload that has only paused. */
	TimestampTz settled = Min(file->modified, entry->committed_at) + flow->options->settle_time;

	if (!file->complete && settled > Max(due, GetCurrentTimestamp()))
	{
		due = settled;
		cleaner->settled_by = Max(cleaner->settled_by, settled);
	}
	if (due > GetCurrentTimestamp())
	{
		cleaner->due = Min(cleaner->due, due);
		return false;
	}
	foreach (cell, cleaner->claimants)
	{
		if (!is_done_with(lfirst(cell), file))
		{
			retry_later(cleaner);
			return false;
		}
	}
	return true;
}

/* A move that copied the file but could not delete it must not make a new copy each time. */
static bool
is_taken(const Cleaner *cleaner, const FileInfo *file, const char *name)
{
	Store *source = cleaner->runner->flow.source->store;
	Store *store = cleaner->destination->store;
	FileInfo there;
	Fault fault;

	return store->stat(store, name, &there, &fault) &&
		   !(source->is_copy != NULL && there.size == file->size &&
			 source->is_copy(source, file, name));
}

/* The same path below the destination; where that is taken, with a number before its extension. */
static const char *
free_destination(const Cleaner *cleaner, const FileInfo *file)
{
	const char *url = file->url;
	const char *below = url_below(cleaner->runner->flow.source->root, url);
	const char *wanted =
		url_join(cleaner->destination->root, *below ? below : strrchr(url, '/') + 1);
	const char *extension = strchrnul(strrchr(wanted, '/'), '.');
	const char *name = wanted;

	for (int i = 1; i < MAX_NAME_CLASHES && is_taken(cleaner, file, name); i++)
		name = psprintf("%.*s-%d%s", (int) (extension - wanted), wanted, i, extension);
	return name;
}

static void
set_archived(LedgerEntry *entry, TimestampTz time, const char *mode, const char *location)
{
	entry->archived_at = time;
	entry->archive_mode = mode;
	entry->move_location = location;
}

/* Another stream's table must not expect the file either. */
static void
mark_for_claimants(const Cleaner *cleaner, const LedgerEntry *marked)
{
	ListCell *cell;

	foreach (cell, cleaner->claimants)
	{
		const Claimant *claimant = lfirst(cell);
		LedgerEntry entry;

		if (!OidIsValid(claimant->history_owner) ||
			!source_covers(&claimant->source, claimant->options, marked->file.url))
			continue;

		Ledger *ledger = ledger_open(claimant->history_owner, false);

		if (ledger_find(ledger, marked->file.url, &entry) == LEDGER_FOUND &&
			entry.archived_at != marked->archived_at)
		{
			set_archived(&entry, marked->archived_at, marked->archive_mode, marked->move_location);
			(void) ledger_put(ledger, &entry);
		}
		ledger_close(ledger);
	}
}

static bool
find_ready(Cleaner *cleaner, Ledger *ledger, const FileInfo *file, LedgerEntry *entry)
{
	LedgerLookup lookup = ledger_find(ledger, file->url, entry);

	if (lookup == LEDGER_BUSY)
		retry_later(cleaner);
	return lookup == LEDGER_FOUND && is_ready(cleaner, entry, file);
}

static List *
ready_files(Cleaner *cleaner, const FileInfo *files, int count)
{
	Ledger *ledger = ledger_open(load_history_owner(cleaner->runner->flow.relid), false);
	List *ready = NIL;
	LedgerEntry entry;

	for (int i = 0; i < count; i++)
		if (find_ready(cleaner, ledger, &files[i], &entry))
			ready = lappend(ready, unconstify(FileInfo *, &files[i]));
	ledger_close(ledger);
	return ready;
}

/* Gives the entries that now say "archived", each with its file as listed. */
static List *
mark_files(Cleaner *cleaner, List *files)
{
	Ledger *ledger = ledger_open(load_history_owner(cleaner->runner->flow.relid), false);
	List *marked = NIL;
	ListCell *cell;

	foreach (cell, files)
	{
		const FileInfo *file = lfirst(cell);
		LedgerEntry entry;

		if (!find_ready(cleaner, ledger, file, &entry))
			continue;
		entry.file = *file;
		entry.error = NULL;
		set_archived(&entry, GetCurrentTimestamp(), cleaner->destination ? "MOVE" : "DELETE",
					 cleaner->destination ? free_destination(cleaner, file) : NULL);
		if (!ledger_put(ledger, &entry))
			continue;
		mark_for_claimants(cleaner, &entry);
		marked = lappend(marked, ledger_entry_copy(&entry));
	}
	ledger_close(ledger);
	return marked;
}

static void
unmark(Cleaner *cleaner, const LedgerEntry *marked, const Fault *fault)
{
	Ledger *ledger = ledger_open(load_history_owner(cleaner->runner->flow.relid), true);
	const char *trouble = NULL;
	LedgerEntry entry;

	if (fault->kind != FAULT_REWRITTEN)
		trouble = psprintf("cleanSource could not %s \"%s\": %s",
						   cleaner->destination ? "move" : "delete", printable(marked->file.url),
						   printable(fault->message));
	if (trouble != NULL && cleaner->trouble == NULL)
		cleaner->trouble = MemoryContextStrdup(cleaner->runner->context, trouble);
	if (ledger_find(ledger, marked->file.url, &entry) == LEDGER_FOUND)
	{
		set_archived(&entry, 0, NULL, NULL);
		if (entry.state == FILE_INGESTED)
			entry.error = trouble;
		(void) ledger_put(ledger, &entry);
		mark_for_claimants(cleaner, &entry);
	}
	ledger_close(ledger);
	retry_later(cleaner);
}

static void
archive_files(Cleaner *cleaner, List *marked)
{
	Store *store = cleaner->runner->flow.source->store;
	ListCell *cell;

	foreach (cell, marked)
	{
		const LedgerEntry *entry = lfirst(cell);
		Fault fault;
		bool done = entry->move_location
						? store->move(store, &entry->file, entry->move_location, &fault)
						: store->remove(store, &entry->file, &fault);

		CHECK_FOR_INTERRUPTS();
		if (done)
			cleaner->cleaned++;
		else
			unmark(cleaner, entry, &fault);
	}
}

void
clean_files(Cleaner *cleaner, const FileInfo *files, int count)
{
	MemoryContext context = CurrentMemoryContext;
	List *ready = cleaner->stalled ? NIL : ready_files(cleaner, files, count);

	if (ready == NIL)
		return;
	cleaner->stalled = !runner_commit_everywhere(cleaner->runner);
	if (cleaner->stalled)
	{
		cleaner->trouble = "cleanSource is waiting for a synchronous standby";
		retry_later(cleaner);
		return;
	}
	MemoryContextSwitchTo(context);

	List *marked = mark_files(cleaner, ready);

	runner_commit(cleaner->runner, COMMIT_LOCAL);
	MemoryContextSwitchTo(context);
	archive_files(cleaner, marked);
	runner_commit(cleaner->runner, COMMIT_LAZY);
}

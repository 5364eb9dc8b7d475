/*
 * amend.c
 *	  Changing what the ledger says of files, at the word of the table's owner.
 */
#include "postgres.h"

#include "base/glob.h"
#include "catalog/history.h"
#include "load/amend.h"
#include "load/discover.h"
#include "load/target.h"
#include "location/location.h"
#include "scan/raise.h"

typedef enum Verdict
{
	LEAVE,
	STORE,
	REMOVE
} Verdict;

typedef struct Amendment Amendment;

struct Amendment
{
	Verdict (*change)(const Amendment *amendment, LedgerEntry *entry);
	const char *old_prefix;
	const char *new_prefix;

	Ledger *ledger;
	Glob *glob;
	int64 count;
};

static bool
is_absolute(const char *pattern)
{
	return pattern[0] == '/' || strstr(pattern, "://") != NULL;
}

static bool
matches(const Amendment *amendment, const char *url)
{
	if (amendment->glob == NULL)
		return true;
	while (glob_match(amendment->glob, url).length < 0)
	{
		url = strchr(url, '/');
		if (url++ == NULL)
			return false;
	}
	return true;
}

static void
amend_entry(void *arg, LedgerEntry *entry)
{
	Amendment *amendment = arg;
	const char *url = entry->file.url;

	if (!matches(amendment, ledger_entry_path(entry)))
		return;

	/* If a load has changed the entry since, it is judged again as it now stands. */
	do
	{
		Verdict verdict = amendment->change(amendment, entry);

		if (verdict == LEAVE)
			return;
		if (verdict == STORE ? ledger_put(amendment->ledger, entry)
							 : ledger_remove(amendment->ledger, entry))
		{
			amendment->count += entry->state != FILE_DISPLACED;
			return;
		}
	} while (ledger_find(amendment->ledger, url, entry) == LEDGER_FOUND);
}

static int64
amend(Oid relid, const char *pattern, Amendment amendment)
{
	if (pattern != NULL)
	{
		pattern = is_absolute(pattern) ? location_canonical(pattern) : path_from_text(pattern);
		amendment.glob = glob_compile(palloc(glob_size(pattern)), pattern);
	}
	amendment.ledger = ledger_open(load_history_owner(relid), true);
	ledger_each(amendment.ledger, amend_entry, &amendment);
	ledger_close(amendment.ledger);
	if (amendment.count == 0 && pattern != NULL && strchr(pattern, '%') != NULL)
		ereport(NOTICE, errmsg("no file was changed"),
				errhint("The pattern is a glob: write * for any text, not %%."));
	return amendment.count;
}

static Verdict
queue(LedgerEntry *entry)
{
	entry->state = FILE_PENDING;
	entry->attempts = 0;
	entry->crashes = 0;
	entry->error = NULL;
	entry->retry_at = 0;
	return STORE;
}

/* Skipped files are left alone, since they may be in the table already. */
static Verdict
retry_entry(const Amendment *amendment, LedgerEntry *entry)
{
	bool stuck = entry->state == FILE_FAILED || entry->state == FILE_MISSING ||
				 entry->state == FILE_CHANGED || (entry->state == FILE_PENDING && entry->error);

	return stuck ? queue(entry) : LEAVE;
}

int64
amend_retry(Oid relid, const char *pattern)
{
	return amend(relid, pattern, (Amendment){.change = retry_entry});
}

static Verdict
skip_entry(const Amendment *amendment, LedgerEntry *entry)
{
	FileInfo file = entry->file;

	if (entry->state == FILE_INGESTED || entry->state == FILE_SKIPPED ||
		entry->state == FILE_DISPLACED)
		return LEAVE;
	ledger_mark_skipped(entry, &file);
	return STORE;
}

int64
amend_skip_unknown(const Flow *flow)
{
	Discovery found = discover_files(flow);
	Ledger *ledger = ledger_open(load_history_owner(flow->relid), true);
	int64 count = 0;

	for (int i = 0; i < found.count; i++)
	{
		FileInfo *file = &found.files[i];
		LedgerEntry entry;

		/* One that it knows by another name is a rename, which the next load follows. */
		if (ledger_find(ledger, file->url, &entry) == LEDGER_FOUND ||
			(file->identity != 0 &&
			 ledger_find_identity(ledger, file->identity, &entry) == LEDGER_FOUND))
			continue;
		ledger_mark_skipped(&entry, file);
		entry.stream_name = flow->stream_name;
		count += ledger_put(ledger, &entry);
	}
	ledger_close(ledger);
	target_begin_history(flow);
	return count;
}

/* Files that the ledger does not know yet can be found only if the pattern says where they are. */
static int64
skip_listed(Oid relid, const char *path)
{
	Flow flow = {
		.relid = relid,
		.source = location_resolve(path),
		.options = options_parse(NULL, NULL, SCOPE_COPY),
	};

	return amend_skip_unknown(&flow);
}

int64
amend_skip(Oid relid, const char *pattern)
{
	int64 count = amend(relid, pattern, (Amendment){.change = skip_entry});

	return count + (pattern != NULL && is_absolute(pattern) ? skip_listed(relid, pattern) : 0);
}

static Verdict
reload_entry(const Amendment *amendment, LedgerEntry *entry)
{
	if (entry->archived_at != 0 || entry->state == FILE_DISPLACED)
		return LEAVE;
	entry->reload = true;
	return queue(entry);
}

int64
amend_reload(Oid relid, const char *pattern)
{
	return amend(relid, pattern, (Amendment){.change = reload_entry});
}

/* Its bad records go too, or retrying them after the next load would give each row twice. */
static Verdict
forget_entry(const Amendment *amendment, LedgerEntry *entry)
{
	if (entry->loaded.file_id != 0)
		history_drop_bad_records(entry->loaded.file_id);
	return REMOVE;
}

int64
amend_forget(Oid relid, const char *pattern)
{
	return amend(relid, pattern, (Amendment){.change = forget_entry});
}

const char *
url_relocate(const char *url, const char *old_prefix, const char *new_prefix)
{
	const char *below = url_below(old_prefix, url);

	if (below == NULL)
		return NULL;
	return *below == '\0' ? new_prefix : url_join(new_prefix, below);
}

static Verdict
relocate_entry(const Amendment *amendment, LedgerEntry *entry)
{
	const char *url = url_relocate(entry->file.url, amendment->old_prefix, amendment->new_prefix);
	LedgerEntry there;

	if (url == NULL)
		return LEAVE;
	while (ledger_find(amendment->ledger, url, &there) == LEDGER_FOUND)
	{
		if (there.loaded.file_id != 0)
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("\"%s\" has already been loaded under its new name", printable(url)),
					errhint("Drop the history of one of its names with autoloader.forget_files."));
		(void) ledger_remove(amendment->ledger, &there);
	}
	entry->file.url = url;
	return STORE;
}

int64
amend_relocate(Oid relid, const char *old_prefix, const char *new_prefix)
{
	return amend(
		relid, NULL,
		(Amendment){.change = relocate_entry, .old_prefix = old_prefix, .new_prefix = new_prefix});
}

/*
 * decide.c
 *	  What to do with a file, given what the ledger knows of its path.
 *
 * Only content counts.  A new time or inode merely makes us compare hashes.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/timestamp.h"

#include "load/locks.h"
#include "load/piece.h"
#include "scan/raise.h"

void
entry_touch(LedgerEntry *entry, const Flow *flow, const FileInfo *file)
{
	TimestampTz now = GetCurrentTimestamp();

	entry->attempts = ledger_has_version(entry, file) ? entry->attempts + 1 : 1;
	if (entry->discovered_at == 0)
		entry->discovered_at = now;
	if (flow->stream_name != NULL)
		entry->stream_name = flow->stream_name;
	entry->file = *file;
	entry->crashes = 0;
	entry->role = GetUserId();
	entry->processed_at = now;
	entry->retry_at = 0;
	entry->error = NULL;
}

/* A file's time may come from another machine's clock, so having waited for it counts too. */
bool
is_unsettled(const Group *group, const FileInfo *file, const LedgerEntry *entry)
{
	TimestampTz quiet_since = file->modified;

	if (!group->is_stream || file->complete)
		return false;
	if (entry->loaded.held_back && entry->loaded.size == file->size)
		quiet_since = Min(quiet_since, entry->committed_at);
	return GetCurrentTimestamp() - quiet_since < group->flow->options->settle_time;
}

/* Another load may have seen the file later than we did, and so have found more in it. */
static void
confirm_shorter(Group *group, const FileInfo *file, int64 size)
{
	Store *store = group->flow->source->store;
	FileInfo now;
	Fault fault;

	if (!store->is_local || (store->stat(store, file->url, &now, &fault) && now.size < size &&
							 (file->identity == 0 || now.identity == file->identity)))
		return;
	group->phase = PHASE_READ;
	fault_set(&fault, FAULT_REWRITTEN, "the file has changed since it was listed");
	fault_raise(&fault, file->url);
}

Likeness
compare_content(Group *group, const FileInfo *file, const LoadedPart *part)
{
	pg_uuid_t prefix;
	pg_uuid_t whole;

	if (part->kind == PART_UNREAD)
		return file->size == part->size ? LIKE_SAME : LIKE_OTHER;
	if (file->size < part->size)
	{
		confirm_shorter(group, file, part->size);
		return LIKE_OTHER;
	}

	group->phase = PHASE_READ;
	scan_fingerprint(group->flow->source, file, part->size, &prefix, &whole);
	group->phase = PHASE_SETUP;
	if (memcmp(&prefix, &part->hash, sizeof(prefix)) != 0)
		return LIKE_OTHER;
	return file->size == part->size ? LIKE_SAME : LIKE_GROWN;
}

static void
count_unloaded(Group *group, const LedgerEntry *entry)
{
	LoadTotals *totals = &group->totals;

	if (entry->state == FILE_FAILED)
	{
		totals->files_failed_before++;
		keep_first(&totals->first_failure, group->context, entry->error);
	}
	if (entry->state == FILE_CHANGED)
	{
		totals->files_changed++;
		keep_first(&totals->first_change, group->context, printable(entry->file.url));
	}
	totals->files_skipped++;
}

static Setback
settle(Group *group, const FileInfo *file, LedgerEntry *entry, FileState state, const char *why)
{
	TimestampTz processed_at = entry->processed_at;

	entry_touch(entry, group->flow, file);
	entry->state = state;
	entry->error = why;
	entry->reload = false;
	if (state == FILE_INGESTED && processed_at != 0)
		entry->processed_at = processed_at;
	count_unloaded(group, entry);
	return ledger_put(group->ledger, entry) ? SETBACK_NONE : SETBACK_OVERTAKEN;
}

static Setback
replace_or_report(Group *group, const Task *task, LedgerEntry *entry, Action *action)
{
	if (entry->loaded.file_id == 0)
	{
		*action = ACTION_LOAD;
		return SETBACK_NONE;
	}

	const char *obstacle =
		task->irreplaceable ? task->irreplaceable : replace_obstacle(group->flow);

	if (obstacle != NULL)
		return settle(group, &task->file, entry, FILE_CHANGED,
					  psprintf("%s, and its rows cannot be replaced: %s",
							   task->continued
								   ? "the file's last record went on after it was loaded"
								   : "the file is to be loaded anew",
							   obstacle));
	if (!ledger_is_in_snapshot(group->ledger, entry))
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not serialize access due to a concurrent load of \"%s\"",
					   printable(task->file.url)));
	*action = ACTION_REPLACE;
	return SETBACK_NONE;
}

/* With skipDuplicateContent, a copy takes on the original's place in its content. */
static Setback
decide_new(Group *group, const FileInfo *file, LedgerEntry *entry, Action *action)
{
	LedgerEntry original;
	pg_uuid_t prefix;
	pg_uuid_t hash;

	entry->loaded = (LoadedPart){0};
	*action = ACTION_LOAD;
	if (!group->flow->options->skip_duplicate_content || file->size == 0)
		return SETBACK_NONE;

	lock_for_loading(LOCK_CONTENTS, group->owner, 0);
	group->phase = PHASE_READ;
	scan_fingerprint(group->flow->source, file, 0, &prefix, &hash);
	group->phase = PHASE_SETUP;

	LedgerLookup lookup = ledger_find_content(group->ledger, &hash, &original);

	if (lookup == LEDGER_BUSY)
		return SETBACK_OVERTAKEN;
	if (lookup == LEDGER_ABSENT)
		return SETBACK_NONE;

	*action = ACTION_NONE;
	entry->loaded = original.loaded;
	entry->loaded.file_id = 0;
	entry->loaded.identity = file->identity;
	entry->loaded.held_back = false;
	entry->loaded.rows = (RowCounts){0};
	return settle(group, file, entry, FILE_SKIPPED,
				  psprintf("same content as \"%s\"", printable(ledger_entry_path(&original))));
}

static Setback
decide_other_content(Group *group, const Task *task, LedgerEntry *entry, Action *action)
{
	const LoadedPart *part = &entry->loaded;
	bool is_another_file = part->identity != 0 && part->identity != task->file.identity;

	if (is_another_file)
	{
		Setback setback = rename_depart(group, entry);

		if (setback != SETBACK_NONE)
			return setback;
	}

	/* The path is free if its file has moved on or was archived, or never gave a record. */
	if (part->kind == PART_NONE || entry->archived_at != 0 ||
		(part->kind == PART_READ && (part->records == 0 || part->file_id == 0)))
		return decide_new(group, &task->file, entry, action);

	switch (group->flow->options->overwrites)
	{
		case OVERWRITE_APPEND:
			*action = ACTION_LOAD;
			return is_another_file ? rename_remember(group, entry) : SETBACK_NONE;
		case OVERWRITE_REPLACE:
			return replace_or_report(group, task, entry, action);
		default:
			return settle(group, &task->file, entry, FILE_CHANGED,
						  "the file's content is not what was loaded; see the option "
						  "\"allowOverwrites\", or call autoloader.reload_files or skip_files");
	}
}

static Setback
decide_known(Group *group, const Task *task, LedgerEntry *entry, Action *action)
{
	const FileInfo *file = &task->file;
	LoadedPart *part = &entry->loaded;
	Likeness likeness = compare_content(group, file, part);

	if (likeness == LIKE_OTHER)
		return decide_other_content(group, task, entry, action);
	if (likeness == LIKE_GROWN || part->held_back)
	{
		*action = ACTION_RESUME;
		return SETBACK_NONE;
	}

	part->identity = file->identity;
	entry->archived_at = 0;
	entry->archive_mode = NULL;
	entry->move_location = NULL;

	bool ingested = part->kind == PART_READ && part->file_id != 0;

	return settle(group, file, entry, ingested ? FILE_INGESTED : FILE_SKIPPED, NULL);
}

Setback
decide(Group *group, Task *task, LedgerEntry *entry, Action *action)
{
	const Options *options = group->flow->options;
	const FileInfo *file = &task->file;

	*action = ACTION_NONE;
	if (group->presumes_new && !group->is_stream)
	{
		*entry = (LedgerEntry){0};
		return decide_new(group, file, entry, action);
	}
	if (ledger_find_at(group->ledger, file->url, task->place, entry) == LEDGER_BUSY)
		return SETBACK_OVERTAKEN;
	if (!options->force && ledger_is_settled(entry, file) &&
		(entry->state != FILE_CHANGED || options->overwrites == OVERWRITE_REPORT))
	{
		count_unloaded(group, entry);
		return SETBACK_NONE;
	}

	if (file->identity != 0 && file->identity != entry->loaded.identity &&
		!(group->presumes_new && entry->loaded.kind == PART_NONE))
	{
		Setback setback = rename_arrive(group, &task->file, entry);

		if (setback != SETBACK_NONE)
			return setback;
	}

	if (entry->reload || task->continued ||
		(options->force && options->overwrites == OVERWRITE_REPLACE))
		return replace_or_report(group, task, entry, action);
	if (options->force)
	{
		*action = ACTION_LOAD;
		return SETBACK_NONE;
	}
	if (entry->loaded.kind == PART_NONE)
		return decide_new(group, file, entry, action);
	return decide_known(group, task, entry, action);
}

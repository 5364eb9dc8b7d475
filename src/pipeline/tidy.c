/*
 * tidy.c
 *	  Housekeeping for a flow: cleanSource, maxFileAge, and old bad records.
 *
 * One listing serves both: the files that are still there are those to clean, and only the history
 * of the others may be dropped.
 */
#include "postgres.h"

#include "utils/guc.h"
#include "utils/memutils.h"

#include "catalog/retention.h"
#include "load/hash_set.h"
#include "load/target.h"
#include "pipeline/clean.h"
#include "pipeline/locks.h"
#include "pipeline/tidy.h"
#include "scan/raise.h"

#define PART_FILES 1000

/* A flow rests this many times as long as its last round took. */
#define TIDY_REST 10

/* In minutes; 0 is for ever. */
static int bad_record_retention;

typedef struct Tidying
{
	Runner *runner;
	Lister *lister;
	HashSet present; /* the URLs and identities of the listed files */
	bool complete;
} Tidying;

void
tidy_define_settings(void)
{
	DefineCustomIntVariable("autoloader.bad_record_retention",
							"Sets how long the bad records of streams are kept.",
							"Zero keeps them for ever.", &bad_record_retention, 0, 0, INT_MAX,
							PGC_SUSET, GUC_UNIT_MIN, NULL, NULL, NULL);
}

static uint64
url_key(const char *url)
{
	return ledger_version_key(&(FileInfo){.url = url, .version = ""});
}

/* Fills "files" with up to PART_FILES of them, and gives their number. */
static int
list_part(Tidying *tidying, FileInfo *files)
{
	const Flow *flow = &tidying->runner->flow;
	int count = 0;
	FileInfo file;
	Fault fault;

	runner_drop_snapshot();
	for (int found; count < PART_FILES &&
					(found = tidying->lister->next(tidying->lister, &file, &fault)) != 0;)
	{
		if (found < 0 && !(flow->source->store->is_local && fault.kind == FAULT_DENIED))
			fault_raise(&fault, flow->source->url);
		tidying->complete &= found > 0;
		if (found > 0)
			files[count++] = file_info_copy(&file);
	}
	runner_take_snapshot();
	return count;
}

static void
go_through_files(Tidying *tidying, Cleaner *cleaner)
{
	const Flow *flow = &tidying->runner->flow;
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "autoloader tidying", ALLOCSET_DEFAULT_SIZES);
	SourceFilter filter = {.any_order = true};
	Fault fault;
	int count;

	tidying->lister = source_list(flow->source, flow->options, &filter, &fault);

	/* Cleaning a source that is one file leaves nothing to list. */
	tidying->complete = tidying->lister != NULL;
	if (tidying->lister == NULL)
		return;
	do
	{
		MemoryContextSwitchTo(context);

		FileInfo *files = palloc(PART_FILES * sizeof(FileInfo));

		count = list_part(tidying, files);
		for (int i = 0; i < count && flow->options->max_file_age != 0; i++)
		{
			hash_set_add(&tidying->present, url_key(files[i].url));
			hash_set_add(&tidying->present, files[i].identity);
		}
		if (cleaner != NULL)
			clean_files(cleaner, files, count);
		MemoryContextSwitchTo(tidying->runner->context);
		MemoryContextReset(context);
	} while (count == PART_FILES);
	tidying->lister->close(tidying->lister);
}

typedef struct Pruning
{
	const Tidying *tidying;
	Ledger *ledger;
	TimestampTz before;
	ArrayBuildState *file_ids;
} Pruning;

/* An empty folder may be a file system that is not mounted, so it proves nothing. */
static bool
is_gone(const Tidying *tidying, const LedgerEntry *entry)
{
	Store *store = tidying->runner->flow.source->store;
	const HashSet *present = &tidying->present;
	FileInfo file;
	Fault fault;

	if ((present->count == 0 && entry->archived_at == 0) ||
		hash_set_has(present, url_key(entry->file.url)) ||
		(entry->loaded.identity != 0 && hash_set_has(present, entry->loaded.identity)))
		return false;
	return !store->stat(store, entry->file.url, &file, &fault) && fault.kind == FAULT_MISSING;
}

static void
prune_entry(void *arg, LedgerEntry *entry)
{
	Pruning *pruning = arg;
	const Flow *flow = &pruning->tidying->runner->flow;
	int64 file_id = entry->loaded.file_id;

	if (entry->state == FILE_PENDING ||
		Max(entry->processed_at, entry->committed_at) >= pruning->before ||
		!source_covers(flow->source, flow->options, ledger_entry_path(entry)) ||
		!is_gone(pruning->tidying, entry) || !ledger_remove(pruning->ledger, entry))
		return;
	if (file_id != 0)
		accumArrayResult(pruning->file_ids, Int64GetDatum(file_id), false, INT8OID, NULL);
}

static void
prune_history(const Tidying *tidying)
{
	const Flow *flow = &tidying->runner->flow;
	Pruning pruning = {
		.tidying = tidying,
		.ledger = ledger_open(load_history_owner(flow->relid), false),
		.before = GetCurrentTimestamp() - flow->options->max_file_age,
		.file_ids = initArrayResult(INT8OID, CurrentMemoryContext, true),
	};

	ledger_each(pruning.ledger, prune_entry, &pruning);
	ledger_close(pruning.ledger);
	if (pruning.file_ids->nelems > 0)
		retention_drop_loads(makeArrayResult(pruning.file_ids, CurrentMemoryContext));
}

/* Gives the time by which files that are left only because they are fresh can be cleaned, or 0. */
static TimestampTz
tidy(Runner *runner)
{
	const Flow *flow = &runner->flow;
	const Options *options = flow->options;
	FlowNotes *notes = &runner->turn->notes;
	TimestampTz began = GetCurrentTimestamp();
	Tidying tidying = {.runner = runner, .present.context = runner->context};
	Cleaner *cleaner = options->clean_source != CLEAN_OFF ? clean_begin(runner) : NULL;
	TimestampTz due = began + USECS_PER_HOUR;

	runner_report(runner, "tidying");
	if (cleaner != NULL || options->max_file_age != 0)
		go_through_files(&tidying, cleaner);
	if (options->max_file_age != 0)
	{
		if (tidying.complete)
			prune_history(&tidying);
		due = Min(due, began + Max(options->max_file_age / 2, USECS_PER_SEC));
	}
	if (bad_record_retention != 0)
		retention_drop_bad_records(load_history_owner(flow->relid), flow->stream_name,
								   began - bad_record_retention * USECS_PER_MINUTE);
	runner_commit(runner, COMMIT_LAZY);

	note_text(notes->tidy_trouble, cleaner && cleaner->trouble ? cleaner->trouble : "");
	if (runner->turn->kind == TURN_MANUAL && notes->tidy_trouble[0] != '\0')
		ereport(WARNING, errmsg_internal("%s", notes->tidy_trouble));

	bool did_more_than_list = cleaner != NULL && (cleaner->cleaned > 0 || cleaner->stalled);

	notes->tidy_earliest =
		began + (GetCurrentTimestamp() - began) * (did_more_than_list ? 1 : TIDY_REST);
	notes->tidy_due = cleaner ? Min(due, cleaner->due) : due;
	return cleaner ? cleaner->settled_by : 0;
}

void
tidy_after_load(Runner *runner)
{
	const Options *options = runner->flow.options;
	FlowNotes *notes = &runner->turn->notes;

	if (options->clean_source != CLEAN_OFF)
		notes->tidy_due = Min(notes->tidy_due, GetCurrentTimestamp() + options->retention);
}

void
tidy_if_due(Runner *runner)
{
	const Options *options = runner->flow.options;
	const FlowNotes *notes = &runner->turn->notes;

	if (options->clean_source == CLEAN_OFF && options->max_file_age == 0 &&
		bad_record_retention == 0)
		return;
	if ((runner->turn->kind == TURN_MANUAL ||
		 GetCurrentTimestamp() >= Max(notes->tidy_due, notes->tidy_earliest)) &&
		runner_hold_definition(runner))
	{
		if (pipeline_hold(LOCK_TIDYING, runner->def->id, ExclusiveLock,
						  runner->turn->kind == TURN_MANUAL))
		{
			TimestampTz settled_by = tidy(runner);

			if (runner->turn->kind == TURN_MANUAL && settled_by != 0 &&
				runner_wait_for_settling(runner, settled_by))
				tidy(runner);
			pipeline_let_go(LOCK_TIDYING, runner->def->id, ExclusiveLock);
		}
		runner_let_go_definition(runner);
	}
	runner_due_by(runner, Max(Max(notes->tidy_due, notes->tidy_earliest),
							  runner->started_at + USECS_PER_SEC / 10));
}

/*
 * load.c
 *	  Files in groups, a subtransaction each, and what to do when one goes wrong.
 *
 * Loading is optimistic.  When a file stops its group, the group is rolled back, the files before
 * that one are loaded again, and the file gets what it needs: a new column, a careful writer, a
 * fresh look, or a mark in the ledger.  Groups then start small again, so that many bad files cost
 * no more than a few times what good ones do.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/backend_progress.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "load/duplicates.h"
#include "load/evolve.h"
#include "load/piece.h"
#include "scan/guard.h"
#include "scan/raise.h"
#include "write/expect.h"

#define GROUP_FILES 1000
#define GROUP_BYTES ((int64) (16 * MEGABYTE))

/* How often a file may be found rewritten, or its claim lost, before we give up for now. */
#define MAX_RETRIES 10
#define MAX_CLAIMS_LOST 100

/* From this many new files on, they are presumed to stay so until something says otherwise. */
#define MANY_FILES 100

#define MAX_BACKOFF_SECONDS 60

typedef struct Load
{
	LoadRun *run;
	const FileInfo *files;
	int count;
	Task *tasks;
	MemoryContext context; /* for one try at one group */

	int start; /* the group */
	int end;
	int current;
	Group group;
	Setback setback;
	Hindsights hindsights;

	bool presumes_new;
	bool careful;		   /* some row has been refused, so more will be */
	ErrorData *lock_error; /* a stream could not lock the table to evolve it */
	bool evolution_has_read;
} Load;

static void
add_totals(LoadRun *run, const LoadTotals *part)
{
	LoadTotals *totals = &run->totals;
	MemoryContext previous = MemoryContextSwitchTo(run->context);
	ListCell *cell;

	totals->files_loaded += part->files_loaded;
	totals->files_skipped += part->files_skipped;
	totals->files_failed += part->files_failed;
	totals->files_failed_before += part->files_failed_before;
	totals->files_changed += part->files_changed;
	totals->files_deferred += part->files_deferred;
	totals->rows.loaded += part->rows.loaded;
	totals->rows.rescued += part->rows.rescued;
	totals->rows.rejected += part->rows.rejected;
	keep_first(&totals->first_rescue, run->context, part->first_rescue);
	keep_first(&totals->first_rejection, run->context, part->first_rejection);
	keep_first(&totals->first_change, run->context, part->first_change);
	keep_first(&totals->first_failure, run->context, part->first_failure);
	foreach (cell, part->samples)
		totals->samples = lappend(totals->samples, pstrdup(lfirst(cell)));
	MemoryContextSwitchTo(previous);
}

static Setback
settle_file(Load *load)
{
	Store *store = load->run->flow->source->store;
	Task *task = &load->tasks[load->current];
	LedgerEntry entry;
	Action action;
	Setback setback = decide(&load->group, task, &entry, &action);

	if (setback != SETBACK_NONE || action == ACTION_NONE)
		return setback;
	if (store->will_open != NULL && task->retries == 0)
		store->will_open(store, &load->files[load->current], load->count - load->current);
	return pour_file(&load->group, task, &entry, action);
}

static bool
load_group(void *arg)
{
	Load *load = arg;
	Group *group = &load->group;
	MemoryContext per_file = AllocSetContextCreate(load->context, "file", ALLOCSET_DEFAULT_SIZES);

	sink_take_turn(group->flow->relid, group->flow->options);
	group->ledger = ledger_open(group->owner, !group->is_stream);
	if (group->presumes_new)
		ledger_presume_new(group->ledger);
	if (group->presumes_new && !duplicates_may_be_sought(group->owner))
		ledger_spare_contents(group->ledger);
	group->history = history_open(group->owner);
	for (; load->current < load->end; load->current++)
	{
		CHECK_FOR_INTERRUPTS();

		/* Sorting has left the names all over memory. */
		if (load->current + 1 < load->end)
			__builtin_prefetch(load->tasks[load->current + 1].file.url);
		MemoryContextSwitchTo(per_file);
		load->setback = settle_file(load);
		MemoryContextSwitchTo(load->context);
		MemoryContextReset(per_file);
		if (load->setback != SETBACK_NONE)
			return false;
	}
	load->current = load->end - 1;
	load->setback = group_finish(group);
	if (load->setback != SETBACK_NONE)
		return false;
	history_close(group->history);
	ledger_close(group->ledger);
	return true;
}

static ErrorData *
try_group(Load *load)
{
	ErrorData *error;

	MemoryContextReset(load->hindsights.context);
	load->hindsights.list = NIL;
	do
	{
		MemoryContextSwitchTo(load->context);
		MemoryContextReset(load->context);
		load->current = load->start;
		load->setback = SETBACK_NONE;
		load->group = (Group){
			.flow = load->run->flow,
			.owner = load->run->owner,
			.is_stream = load->run->commit != NULL,
			.careful = load->careful,
			.presumes_new = load->presumes_new,
			.context = load->context,
			.hindsights = &load->hindsights,
		};
		error = guarded(load_group, load);
	} while (load->setback == SETBACK_HINDSIGHT);
	return error;
}

/* Notes in the ledger why the file did not load.  A file that another has taken is left to it. */
static void
mark_file(Load *load, FileState state, const ErrorData *error)
{
	const Flow *flow = load->run->flow;
	const FileInfo *file = &load->tasks[load->current].file;
	Ledger *ledger = ledger_open(load->run->owner, !load->group.is_stream);
	char *summary = error_summary(error);
	LoadTotals totals = {0};
	LedgerEntry entry;

	if (ledger_find(ledger, file->url, &entry) != LEDGER_BUSY && !ledger_is_settled(&entry, file))
	{
		entry_touch(&entry, flow, file);
		entry.state = state;
		entry.error = summary;
		if (state == FILE_MISSING && entry.loaded.kind != PART_NONE)
		{
			entry.state = entry.loaded.file_id != 0 ? FILE_INGESTED : FILE_SKIPPED;
			entry.file.version = "";
		}
		if (state == FILE_PENDING)
			entry.retry_at =
				entry.processed_at +
				USECS_PER_SEC * Min(1 << Min(entry.attempts - 1, 8), MAX_BACKOFF_SECONDS);
		(void) ledger_put(ledger, &entry);
	}
	ledger_close(ledger);

	totals.files_failed = state == FILE_FAILED;
	totals.files_deferred = state == FILE_PENDING;
	totals.files_skipped = state == FILE_MISSING;
	totals.first_failure = state == FILE_MISSING ? NULL : summary;
	if (flow->options->dry_run && state == FILE_FAILED)
		totals.samples = list_make1(summary);
	add_totals(load->run, &totals);
}

/* Will the same error come again for as long as the file, the table and the options stay? */
static bool
blames_file(const ErrorData *error, Phase phase)
{
	int class = ERRCODE_TO_CATEGORY(error->sqlerrcode);

	if (phase == PHASE_SETUP)
		return false;
	if (phase == PHASE_READ)
		return class == ERRCODE_DATA_EXCEPTION || class == ERRCODE_PROGRAM_LIMIT_EXCEEDED ||
			   class == ERRCODE_FEATURE_NOT_SUPPORTED ||
			   error->sqlerrcode == ERRCODE_UNDEFINED_COLUMN;
	return sink_blames_row(error) || class == ERRCODE_PROGRAM_LIMIT_EXCEEDED;
}

static bool
is_lock_trouble(const ErrorData *error)
{
	return error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE ||
		   ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_TRANSACTION_ROLLBACK;
}

/* The file is not going to load now: marks it, or raises the error. */
static void
give_up(Load *load, ErrorData *error)
{
	const Options *options = load->run->flow->options;
	const Group *group = &load->group;
	bool uploading = error->sqlerrcode == ERRCODE_FILE_TRUNCATED &&
					 is_unsettled(group, &load->tasks[load->current].file, &(LedgerEntry){0});

	if (error->sqlerrcode == ERRCODE_EXPECTATION_FAILED && group->is_stream)
		load->run->halted = error_copy(error, load->run->context);
	else if (error->sqlerrcode == ERRCODE_FILE_MISSING && group->phase == PHASE_READ &&
			 (group->is_stream || options->ignore_missing_files))
		mark_file(load, FILE_MISSING, error);
	else if (blames_file(error, group->phase) && !uploading &&
			 (group->is_stream || options->ignore_corrupt_files || options->dry_run))
		mark_file(load, FILE_FAILED, error);
	else if (group->is_stream && (group->phase != PHASE_SETUP || is_lock_trouble(error)))
		mark_file(load, FILE_PENDING, error);
	else
		ReThrowError(error);
}

static bool
look_again(void *arg)
{
	Load *load = arg;
	Store *store = load->run->flow->source->store;
	Task *task = &load->tasks[load->current];
	FileInfo file;
	Fault fault;

	if (!store->stat(store, task->file.url, &file, &fault))
		fault_raise(&fault, task->file.url);
	MemoryContextSwitchTo(MemoryContextGetParent(load->context));
	*task = (Task){.file = file_info_copy(&file), .retries = task->retries};
	return true;
}

static bool
evolve_for_file(void *arg)
{
	Load *load = arg;

	evolve(load->run->flow, &load->files[load->current], load->count - load->current,
		   load->group.is_stream, &load->evolution_has_read);
	return true;
}

/* A stream commits first, so that it holds the table's lock for the ALTER alone. */
static ErrorData *
try_evolution(Load *load)
{
	LoadRun *run = load->run;

	load->tasks[load->current].evolved = true;
	load->evolution_has_read = false;
	load->group.phase = PHASE_SETUP;
	if (load->lock_error != NULL)
		return load->lock_error;
	if (run->commit != NULL)
		run->commit();
	MemoryContextSwitchTo(MemoryContextGetParent(load->context));

	ErrorData *error = guarded(evolve_for_file, load);

	if (run->commit != NULL)
		run->commit();
	MemoryContextSwitchTo(load->context);
	if (error == NULL)
		return NULL;
	if (error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE)
		load->lock_error = error;

	/* A query that is wrong, or is refused, is no fault of this file. */
	if (ERRCODE_TO_CATEGORY(error->sqlerrcode) != ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION &&
		!(error->sqlerrcode == ERRCODE_FEATURE_NOT_SUPPORTED && load->evolution_has_read))
		load->group.phase = PHASE_READ;
	return error;
}

/* These two give true if the file is to be tried again, and false if it is done with. */
static bool
recover_from_error(Load *load, ErrorData *error)
{
	Task *task = &load->tasks[load->current];
	Phase phase = load->group.phase;

	if (phase == PHASE_REPLACE && sink_blames_row(error))
	{
		task->irreplaceable =
			MemoryContextStrdup(MemoryContextGetParent(load->context), error->message);
		return true;
	}
	if (phase == PHASE_READ && error->sqlerrcode == ERRCODE_FILE_REWRITTEN &&
		task->retries++ < MAX_RETRIES)
		error = guarded(look_again, load);
	if (error != NULL)
		give_up(load, error);
	return error == NULL;
}

static bool
recover_from_setback(Load *load)
{
	Task *task = &load->tasks[load->current];
	ErrorData *error;

	switch (load->setback)
	{
		case SETBACK_EVOLUTION:
			error = try_evolution(load);
			return error == NULL || recover_from_error(load, error);
		case SETBACK_MISREAD:
			task->survey_first = true;
			return true;
		case SETBACK_CONTINUED:
			task->continued = true;
			return true;
		default:
			/* copy_into waits for the other's claim when it looks again; a stream moves on. */
			if (++task->claims_lost > MAX_CLAIMS_LOST)
				ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
						errmsg("could not claim \"%s\", as other loads keep changing its history",
							   printable(task->file.url)),
						errhint("Try again."));
			load->run->totals.files_deferred += load->group.is_stream;
			return !load->group.is_stream;
	}
}

static int
group_end(const Load *load, int most_files)
{
	int64 bytes = load->tasks[load->start].file.size;
	int end = load->start + 1;

	for (; end < load->count && end - load->start < most_files; end++)
	{
		bytes += load->tasks[end].file.size;
		if (bytes > GROUP_BYTES)
			break;
	}
	return end;
}

/* Under FAILFAST, only an upsert needs another try, to find the line of the row. */
static bool
calls_for_care(const Load *load, const ErrorData *error)
{
	const Options *options = load->run->flow->options;
	Phase phase = load->group.phase;

	return error != NULL && !load->careful && (phase == PHASE_WRITE || phase == PHASE_FINISH) &&
		   (options->mode != PARSE_FAIL_FAST || options->merge_keys != NIL) &&
		   sink_blames_row(error);
}

static void
load_groups(Load *load)
{
	int most_files = GROUP_FILES;
	int suspect = -1; /* a file that stopped a group, and so gets one to itself */

	while (load->start < load->count && load->run->halted == NULL)
	{
		load->end =
			group_end(load, suspect < load->start ? most_files : Max(suspect - load->start, 1));

		ErrorData *error = try_group(load);
		bool alone = load->end - load->start == 1;

		if (error == NULL && load->setback == SETBACK_NONE)
		{
			add_totals(load->run, &load->group.totals);
			load->start = load->end;
			most_files = Min(most_files * 2, GROUP_FILES);
			continue;
		}
		pgstat_progress_end_command();
		if (error != NULL && ledger_lost_race(error))
		{
			load->setback = SETBACK_OVERTAKEN;
			error = NULL;
		}

		if (load->presumes_new)
			load->presumes_new = false;
		else if (calls_for_care(load, error))
			load->careful = true;
		else if (error != NULL && load->group.phase == PHASE_FINISH && !alone)
		{
			most_files = (load->end - load->start) / 2;
			suspect = -1;
		}
		else if (load->current > load->start)
			suspect = load->current;
		else
		{
			if (!(error ? recover_from_error(load, error) : recover_from_setback(load)))
				load->start++;
			most_files = 1;
		}
	}
}

void
load_files(LoadRun *run, const FileInfo *files, int count)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext context = AllocSetContextCreate(run->context, "load", ALLOCSET_DEFAULT_SIZES);
	Load load = {
		.run = run,
		.files = files,
		.count = count,
		.presumes_new = run->all_new && count >= MANY_FILES,
		.tasks = MemoryContextAllocHuge(context, count * sizeof(Task)),
		.context = AllocSetContextCreate(context, "group", ALLOCSET_DEFAULT_SIZES),
		.hindsights.context = AllocSetContextCreate(context, "hindsight", ALLOCSET_SMALL_SIZES),
	};

	for (int i = 0; i < count; i++)
	{
		load.tasks[i] = (Task){.file = files[i]};
		if (run->places != NULL)
			load.tasks[i].place = run->places[i];
	}
	load_groups(&load);

	/* A commit may have deleted the caller's context. */
	MemoryContextSwitchTo(run->commit != NULL ? run->context : caller);
	MemoryContextDelete(context);
}

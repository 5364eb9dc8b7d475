/*
 * file_flow.c
 *	  A turn of a flow whose source is files: find them, load them in batches, and tidy up.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "catalog/claims.h"
#include "catalog/expectations.h"
#include "pipeline/batch.h"
#include "pipeline/contact.h"
#include "pipeline/file_flow.h"
#include "pipeline/first_table.h"
#include "pipeline/intake.h"
#include "pipeline/pending.h"
#include "pipeline/tidy.h"
#include "scan/raise.h"
#include "schema/types_notation.h"

/* A worker starts no further batch after this long, so that other flows get their turn. */
#define TURN_LENGTH (250 * INT64CONST(1000))

/* A look at a file is as good as a new one for this long: less than a batch may take. */
#define FRESH_LOOK (500 * INT64CONST(1000))

typedef struct Loading
{
	Runner *runner;
	HashSet closed;
	TimestampTz horizon; /* files found later are not this turn's */
	LoadRun run;
	LoadTotals recorded; /* the part of the run's totals that has been committed */
} Loading;

/* For the commit callback, which has no argument. */
static Loading *current;

void
file_flow_open(Runner *runner)
{
	FlowDef *def = runner->def;
	Jsonb *given = options_with_default(def->options, "timeZone", session_zone_option());

	/* The table may have been renamed. */
	if (OidIsValid(def->target) && get_rel_name(def->target) != NULL)
	{
		def->target_schema = get_namespace_name(get_rel_namespace(def->target));
		def->target_name = get_rel_name(def->target);
	}
	runner->flow = (Flow){
		.target = makeRangeVar(pstrdup(def->target_schema), pstrdup(def->target_name), -1),
		.relid = def->target,
		.source = contact_source(runner),
		.options = options_parse(NULL, given, SCOPE_STREAM),
		.query = def->query,
		.stream_name = def->name,
		.expectations = def->declaration ? expectations_of(def->id) : NIL,
	};
}

/* Upserts go in the order of their files, and a search for duplicates must see all before it. */
int
file_flow_workers(const Options *options)
{
	return options->merge_keys != NIL || options->skip_duplicate_content
			   ? 1
			   : (int) Min(options->workers, INT_MAX);
}

static void
commit_progress(void)
{
	const LoadTotals *all = &current->run.totals;
	const LoadTotals *before = &current->recorded;
	const FlowDef *def = current->runner->def;
	LoadTotals new = {
		.files_loaded = all->files_loaded - before->files_loaded,
		.files_failed = all->files_failed - before->files_failed,
		.rows = {all->rows.loaded - before->rows.loaded, all->rows.rescued - before->rows.rescued,
				 all->rows.rejected - before->rows.rejected},
	};

	if (new.files_loaded > 0 || new.rows.loaded > 0)
	{
		definitions_add_progress(def->id, &new.rows);
		notify_listeners(def, "loaded", &new);
	}
	if (new.files_failed > 0)
		notify_listeners(def, "failed", &new);
	current->recorded = *all;
	runner_commit(current->runner, COMMIT_USUAL);
}

/* An object's version is checked as it is read, which saves a request. */
static void
look_again(Loading *loading, FileBatch *batch)
{
	const Flow *flow = &loading->runner->flow;
	Store *store = flow->source->store;
	int64 age = GetCurrentTimestamp() - batch->seen_since;
	bool is_fresh = batch->all_new && age < Min(FRESH_LOOK, flow->options->settle_time / 4);

	if (store->refresh != NULL && !is_fresh)
		store->refresh(store, batch->files, batch->count);
	for (FileInfo *file = batch->files; file < batch->files + batch->count; file++)
		file->complete =
			!store->is_local || hash_set_has(&loading->closed, ledger_version_key(file));
}

static void
report_to_caller(const LoadTotals *totals)
{
	if (totals->files_failed + totals->files_deferred > 0 && totals->first_failure != NULL)
		ereport(WARNING, errmsg("not all files were loaded; the first: %s", totals->first_failure),
				errhint("See autoloader.cloud_files_state."));
}

static void
load_batch(Loading *loading, FileBatch *batch)
{
	Runner *runner = loading->runner;
	Turn *turn = runner->turn;
	int helpers = file_flow_workers(runner->flow.options) - 1;

	turn->notes.open_claim = batch->claim;
	if (batch->more && helpers > 0 && turn->kind != TURN_HELPING)
		turn->ask_for_help(turn, helpers);
	MemoryContextSwitchTo(loading->run.context);
	runner_report(runner, "loading %d file(s), from %s on", batch->count,
				  printable(batch->files[0].url));
	look_again(loading, batch);

	current = loading;
	loading->run.all_new = batch->all_new;
	loading->run.places = batch->places;
	loading->recorded = loading->run.totals = (LoadTotals){0};
	LockRelationOid(runner->flow.relid, RowExclusiveLock);
	load_files(&loading->run, batch->files, batch->count);
	if (loading->run.halted != NULL)
		runner_fail(runner, loading->run.halted);
	(void) claims_remove(batch->claim);
	commit_progress();
	batch_finish(batch);
	turn->notes.open_claim = 0;

	if (turn->kind == TURN_MANUAL)
		report_to_caller(&loading->run.totals);
	if (loading->run.totals.files_loaded > 0)
		tidy_after_load(runner);
}

/* Trouble with the table is met before the claim, since it is no attempt at any file. */
static bool
check_target(Loading *loading)
{
	Flow *flow = &loading->runner->flow;

	LockRelationOid(flow->relid, RowExclusiveLock);
	return get_rel_name(flow->relid) != NULL && load_prepare_target(&loading->run, NULL, 0);
}

/* The batch has no files if there were none to load. */
static FileBatch
load_next_batch(Loading *loading)
{
	Runner *runner = loading->runner;
	FileBatch batch = {.next_retry = DT_NOEND};

	MemoryContextReset(loading->run.context);
	MemoryContextSwitchTo(loading->run.context);
	if (runner->turn->failure == NULL && !pending_is_empty(runner) &&
		runner_hold_definition(runner))
	{
		if (check_target(loading))
			batch = batch_claim(runner, loading->horizon);
		runner_commit(runner, COMMIT_LOCAL);
		if (batch.count > 0)
			load_batch(loading, &batch);
		runner_let_go_definition(runner);
	}
	MemoryContextSwitchTo(runner->context);
	return batch;
}

static void
load_for_a_while(Loading *loading)
{
	Runner *runner = loading->runner;
	TimestampTz end = GetCurrentTimestamp() + TURN_LENGTH;
	FileBatch batch;

	do
		batch = load_next_batch(loading);
	while (batch.count > 0 && GetCurrentTimestamp() < end);

	if (batch.count > 0)
		runner_due_by(runner, GetCurrentTimestamp());
	else if (runner->turn->kind == TURN_SCHEDULED)
	{
		runner_due_by(runner, batch.next_retry);

		/* They may roll back or die, and then nothing else would tell us. */
		if (batch.others_at_work)
			runner_due_by(runner, GetCurrentTimestamp() + USECS_PER_SEC);
	}
}

static bool
wait_for_settling(Runner *runner, TimestampTz settled_by)
{
	if (runner_wait_for_settling(runner, settled_by))
		return true;
	ereport(NOTICE, errmsg("a file ends in mid-line, so its last record is left for a later run"),
			errhint("It is taken once the file has been quiet for settleTime."));
	return false;
}

/* Gives the batch that was found empty. */
static FileBatch
drain(Loading *loading)
{
	FileBatch batch;

	do
		batch = load_next_batch(loading);
	while (batch.count > 0);
	return batch;
}

/* What another turn has yet to commit cannot be seen, so the last look is taken alone. */
static TimestampTz
load_what_is_due(Loading *loading)
{
	(void) drain(loading);
	runner_exclude_others(loading->runner);

	TimestampTz settled_by = drain(loading).settled_by;

	runner_admit_others(loading->runner);
	return settled_by;
}

static void
load_all(Loading *loading)
{
	TimestampTz settled_by = load_what_is_due(loading);

	if (settled_by != 0 && wait_for_settling(loading->runner, settled_by))
		(void) load_what_is_due(loading);
}

static WatchSpec
wanted_watch(const Runner *runner)
{
	const Source *source = runner->flow.source;
	const char *pattern = source->pattern ? source->pattern : "";
	WatchSpec spec = {0};

	if (runner->def->pipeline.schedule == SCHEDULE_CONTINUOUS && source->store->is_local &&
		runner->flow.options->use_notifications != CHOICE_NO &&
		strlen(source->root) < sizeof(spec.root) && strlen(pattern) < sizeof(spec.pattern) &&
		local_is_watchable(source->root, &spec.folder))
	{
		strlcpy(spec.root, source->root, sizeof(spec.root));
		strlcpy(spec.pattern, pattern, sizeof(spec.pattern));
		spec.recursive = runner->flow.options->recursive;
	}
	return spec;
}

/* The watch must be set before the listing, or a file could fall between the two. */
static bool
asks_for_other_watch(Runner *runner)
{
	WatchSpec spec = wanted_watch(runner);

	if (watch_specs_are_equal(&spec, &runner->turn->spec))
		return false;
	runner->turn->spec = spec;
	runner_due_by(runner, runner->started_at);
	return true;
}

static bool
find_table(Runner *runner, const HashSet *closed)
{
	Turn *turn = runner->turn;
	int64 schedule = runner->def->pipeline.schedule;

	if (OidIsValid(runner->flow.relid) || first_table_make(runner, closed))
		return true;
	if (turn->kind == TURN_MANUAL)
		return turn->due_at != DT_NOEND && !runner->interrupted &&
			   wait_for_settling(runner, turn->due_at) && first_table_make(runner, closed);

	/* Polling also finds a table that is made by other means. */
	turn->events_size = 0;
	runner_due_by(runner,
				  runner->started_at + (schedule ? schedule : (int64) poll_interval * 1000));
	return false;
}

static void
find_and_load(Runner *runner)
{
	TurnKind kind = runner->turn->kind;
	List *announced = NIL;
	Loading loading = {
		.runner = runner,
		.horizon = DT_NOEND,
		.run = {.flow = &runner->flow,
				.context = AllocSetContextCreate(runner->context, "autoloader batch",
												 ALLOCSET_DEFAULT_SIZES),
				.commit = commit_progress},
	};

	if (kind == TURN_HELPING)
	{
		if (OidIsValid(runner->flow.relid))
			load_for_a_while(&loading);
		return;
	}
	if (kind == TURN_SCHEDULED && asks_for_other_watch(runner))
		return;
	loading.closed = intake_closed_files(runner, &announced);
	if (!find_table(runner, &loading.closed))
	{
		if (kind == TURN_MANUAL && !runner->interrupted)
			ereport(NOTICE, errmsg("table \"%s\" is not made yet, as no file has a record",
								   runner->def->target_name));
		return;
	}
	intake_run(runner, announced);
	if (kind == TURN_MANUAL)
	{
		loading.horizon = GetCurrentTimestamp();
		load_all(&loading);
	}
	else
		load_for_a_while(&loading);
	tidy_if_due(runner);
}

void
file_flow_step(Runner *runner)
{
	if (!runner_join_flow(runner))
		return;

	/* A batch that is under way has its files as they were before this call. */
	if (runner->turn->kind == TURN_MANUAL)
	{
		runner_exclude_others(runner);
		runner_admit_others(runner);
		runner->started_at = GetCurrentTimestamp();
	}
	find_and_load(runner);
	runner_leave_flow(runner);
}

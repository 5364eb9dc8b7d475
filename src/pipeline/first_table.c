/*
 * first_table.c
 *	  Waiting for the files that a stream's table is made from.
 *
 * Without a table there is no ledger, so each turn lists, and crashes are counted for the flow.
 */
#include "postgres.h"

#include "catalog/namespace.h"

#include "load/discover.h"
#include "scan/guard.h"
#include "pipeline/blame.h"
#include "pipeline/first_table.h"

typedef struct Making
{
	LoadRun run;
	Discovery part;
} Making;

static bool
ends_with_line(Store *store, const FileInfo *file)
{
	Fault fault;
	Input *input = store->open(store, file, &fault);
	char last;

	if (input == NULL)
		return false;

	bool ends = input->read_at(input, file->size - 1, &last, 1, &fault) && last == '\n';

	input->close(input);
	return ends;
}

/* Half a header would give the table a column for good, so such a file waits until it settles. */
static void
keep_usable(Runner *runner, Discovery *part, const HashSet *closed)
{
	TimestampTz now = GetCurrentTimestamp();
	int kept = 0;

	for (int i = 0; i < part->count; i++)
	{
		const FileInfo *file = &part->files[i];
		TimestampTz settled = file->modified + runner->flow.options->settle_time;

		if (file->size == 0)
			continue;
		if (file->complete || settled <= now || file->modified > now + USECS_PER_SEC ||
			hash_set_has(closed, ledger_version_key(file)) ||
			ends_with_line(runner->flow.source->store, file))
			part->files[kept++] = *file;
		else
			runner_due_by(runner, settled);
	}
	part->count = kept;
	qsort(part->files, kept, sizeof(FileInfo), compare_load_order);
}

static bool
prepare_target(void *arg)
{
	Making *making = arg;

	return load_prepare_target(&making->run, making->part.files, making->part.count);
}

static void
try_making(Runner *runner, Making *making)
{
	int64 flow = runner->def->id;

	/* Each try is blamed ahead, and cleared if it lives. */
	if (blame_was_bystander(flow))
		definitions_count_creation(flow, BLAME_BYSTANDER - BLAME_OWN);
	if (definitions_count_creation(flow, BLAME_OWN) > MAX_BLAME)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the process that was making table \"%s\" from its first files died %d times",
				   runner->def->target_name, MAX_CRASHES),
			errhint("Create the table yourself, or call autoloader.resume to try again."));
	runner_commit(runner, COMMIT_LOCAL);
	blame_watch(flow);

	ErrorData *error = guarded(prepare_target, making);

	definitions_count_creation(flow, -BLAME_OWN);
	if (error == NULL && OidIsValid(runner->flow.relid))
		definitions_bind_target(flow, runner->flow.relid);
	runner_commit(runner, COMMIT_USUAL);
	blame_unwatch();
	if (error != NULL)
		ReThrowError(error);
}

static void
make_from_listing(Runner *runner, const HashSet *closed)
{
	Making making = {.run = {.flow = &runner->flow, .context = runner->context}};
	TimestampTz began = GetCurrentTimestamp();
	Sieve *sieve = sieve_open(&runner->flow, NULL);

	runner_report(runner, "waiting for a first file");
	while (!OidIsValid(runner->flow.relid) && sieve_next(sieve, &making.part))
	{
		keep_usable(runner, &making.part, closed);
		if (making.part.count > 0)
			try_making(runner, &making);
	}
	if (!OidIsValid(runner->flow.relid))
		sieve_raise_refusal(sieve);
	runner->turn->notes.listed_at = began;
}

bool
first_table_make(Runner *runner, const HashSet *closed)
{
	Flow *flow = &runner->flow;

	if (!runner_hold_definition(runner))
		return false;
	flow->relid = RangeVarGetRelid(flow->target, AccessShareLock, true);
	if (OidIsValid(flow->relid))
		definitions_bind_target(runner->def->id, flow->relid);
	else
		make_from_listing(runner, closed);
	runner_commit(runner, COMMIT_USUAL);
	runner_let_go_definition(runner);
	return OidIsValid(flow->relid);
}

/*
 * trial.c
 *	  Checking a pipeline's queries by making its tables, and then undoing that.
 *
 * The tables that stay are made by the flows' first turns, which wait for files that are whole.
 */
#include "postgres.h"

#include "access/table.h"
#include "utils/rel.h"

#include "load/discover.h"
#include "load/evolve.h"
#include "pipeline/derived/table_flow.h"
#include "pipeline/trial.h"
#include "scan/guard.h"
#include "write/expect.h"

typedef struct Trial
{
	List *candidates;
	bool asks_clouds;
} Trial;

static bool
shape_from_files(void *arg)
{
	Candidate *candidate = arg;
	Flow flow = candidate->flow;
	LoadRun run = {.flow = &flow, .context = CurrentMemoryContext};

	flow.relid = InvalidOid;

	Discovery found = discover_files(&flow);

	if (found.count == 0 || !load_prepare_target(&run, found.files, found.count))
		return false;
	evolve(&flow, found.files, found.count, true, &(bool){false});

	definitions_bind_target(candidate->def.id, flow.relid);

	Relation table = table_open(flow.relid, AccessShareLock);

	(void) checker_create(candidate->spec->table->expectations, RelationGetDescr(table));
	table_close(table, AccessShareLock);
	return true;
}

/* Trouble with a file or a lock is no fault of the definition, and is for a run to report. */
static bool
try_files(Candidate *candidate)
{
	ErrorData *error = guarded(shape_from_files, candidate);
	int class = error ? ERRCODE_TO_CATEGORY(error->sqlerrcode) : 0;

	if (class == ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION ||
		class == ERRCODE_FEATURE_NOT_SUPPORTED)
		ReThrowError(error);
	return error == NULL;
}

/* False if its table may be unlike what it will be, so that later flows cannot be judged. */
static bool
try_flow(const Trial *trial, Candidate *candidate)
{
	if (candidate->def.state == FLOW_OUTGROWN)
		return false;
	if (candidate->def.state != FLOW_ACTIVE ||
		(!candidate->is_changed && OidIsValid(candidate->def.target)))
		return true;
	if (candidate->def.kind != FLOW_FILES)
		table_flow_try(candidate->def.id);
	else if (!(candidate->flow.source->store->is_local || trial->asks_clouds) ||
			 !try_files(candidate))
		return !OidIsValid(candidate->def.target);
	return true;
}

static bool
try_flows(void *arg)
{
	const Trial *trial = arg;
	bool is_sure = true;
	ListCell *cell;

	foreach (cell, trial->candidates)
	{
		Candidate *candidate = lfirst(cell);
		ErrorContextCallback context = {error_context_stack, place_report,
										(void *) &candidate->spec->place};

		error_context_stack = &context;
		is_sure = is_sure && try_flow(trial, candidate);
		error_context_stack = context.previous;
	}
	return false;
}

void
trial_run(List *candidates, bool asks_clouds)
{
	ErrorData *error = guarded(try_flows, &(Trial){candidates, asks_clouds});

	if (error != NULL)
		ReThrowError(error);
}

/*
 * wrapper.c
 *	  The foreign-data wrapper's callbacks for planning and running a scan.
 */
#include "postgres.h"

#include "access/table.h"
#include "executor/executor.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "compat.h"
#include "fdw/insert.h"
#include "fdw/parallel.h"
#include "fdw/plan.h"
#include "fdw/table.h"

typedef struct TablePlan
{
	ReadEstimate estimate;
	List *needed;
} TablePlan;

/* The members of a ForeignScan's fdw_private */
enum
{
	PRIVATE_NEEDED,
	PRIVATE_MAY_HAVE_KEYS,
	PRIVATE_USER /* a list of one OID: a view's owner, or invalid for the current user */
};

static Oid
user_or_current(Oid user)
{
	return OidIsValid(user) ? user : GetUserId();
}

static void
estimate_size(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	TablePlan *plan = rel->fdw_private = palloc(sizeof(TablePlan));
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "autoloader plan", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Relation relation = table_open(relid, NoLock);
	ReadSpec spec = table_read_spec(relation, user_or_current(rel->userid));
	bool whole_row;

	table_close(relation, NoLock);
	plan->estimate = plan_estimate(spec.source, spec.options, spec.schema);
	MemoryContextSwitchTo(caller);
	plan->needed = plan_needed_columns(rel, rel->baserestrictinfo, spec.schema, &whole_row);
	MemoryContextDelete(context);

	/* ANALYZE has counted the rows, and their number follows the bytes from there. */
	if (rel->tuples > 0 && rel->pages > 0)
	{
		if (!plan->estimate.is_complete)
			plan->estimate.bytes = (double) rel->pages * BLCKSZ;
		plan->estimate.rows = clamp_row_est(rel->tuples * plan_pages(&plan->estimate) / rel->pages);
	}
	rel->tuples = plan->estimate.rows;
	rel->rows = clamp_row_est(
		rel->tuples * clauselist_selectivity(root, rel->baserestrictinfo, 0, JOIN_INNER, NULL));
}

static Path *
make_path(PlannerInfo *root, RelOptInfo *rel, int workers)
{
	Path *path = compat_foreign_scan_path(root, rel);

	path->parallel_aware = workers > 0;
	path->parallel_workers = workers;
	plan_cost(path, &((TablePlan *) rel->fdw_private)->estimate);
	return path;
}

static void
add_paths(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	int workers = plan_workers(rel, &((TablePlan *) rel->fdw_private)->estimate);

	add_path(rel, make_path(root, rel, 0));
	if (workers > 0)
		add_partial_path(rel, make_path(root, rel, workers));
}

static ForeignScan *
make_plan(PlannerInfo *root, RelOptInfo *rel, Oid relid, ForeignPath *path, List *targets,
		  List *restrictions, Plan *outer)
{
	const TablePlan *plan = rel->fdw_private;
	List *private = list_make3(plan->needed, makeBoolean(plan->estimate.may_have_keys),
							   list_make1_oid(rel->userid));

	return make_foreignscan(targets, extract_actual_clauses(restrictions, false), rel->relid,
							plan_conditions(rel), private, NIL, NIL, outer);
}

static bool
is_parallel_safe(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *entry)
{
	Relation relation = table_open(entry->relid, NoLock);
	bool safe = plan_is_parallel_safe(RelationGetDescr(relation));

	table_close(relation, NoLock);
	return safe;
}

static void
begin_scan(ForeignScanState *node, int flags)
{
	ForeignScan *plan = (ForeignScan *) node->ss.ps.plan;
	TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "autoloader read", ALLOCSET_DEFAULT_SIZES));
	Oid user = linitial_oid(list_nth(plan->fdw_private, PRIVATE_USER));
	ReadSpec spec = table_read_spec(node->ss.ss_currentRelation, user_or_current(user));

	spec.projects = true;
	spec.needed = list_nth(plan->fdw_private, PRIVATE_NEEDED);
	spec.conditions = plan->fdw_exprs;
	spec.prunes_folders = boolVal(list_nth(plan->fdw_private, PRIVATE_MAY_HAVE_KEYS));
	spec.evaluation = CreateExprContext(node->ss.ps.state);
	node->fdw_state = read_begin(&spec);
	plan_check_parallel_mode(node->ss.ps.state->es_plannedstmt, slot->tts_tupleDescriptor);
	memset(slot->tts_isnull, true, slot->tts_tupleDescriptor->natts);
	MemoryContextSwitchTo(caller);
}

static TupleTableSlot *
next_row(ForeignScanState *node)
{
	Read *read = node->fdw_state;

	if (unlikely(read->next_file == 0) && !((ForeignScan *) node->ss.ps.plan)->fsSystemCol)
		insert_in_batches(&node->ss, read);

	TupleTableSlot *slot = ExecClearTuple(node->ss.ss_ScanTupleSlot);

	if (read_next(read, slot->tts_values, slot->tts_isnull))
		ExecStoreVirtualTuple(slot);
	return slot;
}

static void
rescan(ForeignScanState *node)
{
	read_rewind(node->fdw_state);
}

/* The read closes its files with the query's memory. */
static void
end_scan(ForeignScanState *node)
{
}

static void
explain_scan(ForeignScanState *node, ExplainState *explain)
{
	read_explain(node->fdw_state, explain);
}

static Size
estimate_shared(ForeignScanState *node, ParallelContext *context)
{
	return parallel_estimate(node->fdw_state);
}

static void
initialize_shared(ForeignScanState *node, ParallelContext *context, void *memory)
{
	parallel_initialize(node->fdw_state, memory);
}

static void
reinitialize_shared(ForeignScanState *node, ParallelContext *context, void *memory)
{
	parallel_reinitialize(node->fdw_state, memory);
}

static void
attach_worker(ForeignScanState *node, shm_toc *toc, void *memory)
{
	parallel_attach(node->fdw_state, memory);
}

static void
shut_down(ForeignScanState *node)
{
	parallel_detach(node->fdw_state);
}

PG_FUNCTION_INFO_V1(autoloader_fdw_handler);

Datum
autoloader_fdw_handler(PG_FUNCTION_ARGS)
{
	FdwRoutine *routine = makeNode(FdwRoutine);

	routine->GetForeignRelSize = estimate_size;
	routine->GetForeignPaths = add_paths;
	routine->GetForeignPlan = make_plan;
	routine->BeginForeignScan = begin_scan;
	routine->IterateForeignScan = next_row;
	routine->ReScanForeignScan = rescan;
	routine->EndForeignScan = end_scan;
	routine->ExplainForeignScan = explain_scan;
	routine->AnalyzeForeignTable = table_analyze;
	routine->ImportForeignSchema = table_import;
	routine->IsForeignScanParallelSafe = is_parallel_safe;
	routine->EstimateDSMForeignScan = estimate_shared;
	routine->InitializeDSMForeignScan = initialize_shared;
	routine->ReInitializeDSMForeignScan = reinitialize_shared;
	routine->InitializeWorkerForeignScan = attach_worker;
	routine->ShutdownForeignScan = shut_down;
	PG_RETURN_POINTER(routine);
}

bool
is_our_server(Oid server)
{
	Oid handler = GetForeignDataWrapper(GetForeignServer(server)->fdwid)->fdwhandler;
	FmgrInfo function;

	if (!OidIsValid(handler))
		return false;
	fmgr_info(handler, &function);
	return function.fn_addr == autoloader_fdw_handler;
}

/*
 * function_plan.c
 *	  Puts a custom scan in the place of a function scan of read_files.
 *
 * The planner calls the functions' support function before it makes paths.  That loads this
 * library, so the hook is in time even for a session's first query.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/typcache.h"

#include "catalog/gate.h"
#include "fdw/function.h"
#include "fdw/plan.h"

static set_rel_pathlist_hook_type next_hook;

PG_FUNCTION_INFO_V1(autoloader_read_support);

Datum
autoloader_read_support(PG_FUNCTION_ARGS)
{
	gate_check_version();
	PG_RETURN_POINTER(NULL);
}

static RangeTblFunction *
function_of(PlannerInfo *root, RelOptInfo *rel)
{
	return linitial(planner_rt_fetch(rel->relid, root)->functions);
}

static List *
arguments_of(const RangeTblFunction *function)
{
	List *all = castNode(FuncExpr, function->funcexpr)->args;

	return list_copy_tail(all, list_length(all) - READ_ARGUMENTS);
}

/* NULL if the function does not give rows. */
static TupleDesc
columns_of(const RangeTblFunction *function)
{
	TupleDesc desc;

	if (function->funccolnames != NIL)
		return BuildDescFromLists(function->funccolnames, function->funccoltypes,
								  function->funccoltypmods, function->funccolcollations);
	return get_expr_result_type(function->funcexpr, NULL, &desc) == TYPEFUNC_COMPOSITE ? desc
																					   : NULL;
}

static List *
add_target(List *targets, void *expression, const char *name)
{
	return lappend(targets, makeTargetEntry(expression, (AttrNumber) (list_length(targets) + 1),
											pstrdup(name), false));
}

static List *
scan_targets(RelOptInfo *rel, TupleDesc desc, Oid whole_row_type)
{
	List *targets = NIL;

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(desc, i);
		void *expression = makeNullConst(INT4OID, -1, InvalidOid);

		if (!column->attisdropped)
			expression = makeVar((int) rel->relid, (AttrNumber) (i + 1), column->atttypid,
								 column->atttypmod, column->attcollation, 0);
		targets = add_target(targets, expression, NameStr(column->attname));
	}
	if (OidIsValid(whole_row_type))
		targets = add_target(
			targets, makeVar((int) rel->relid, 0, whole_row_type, -1, InvalidOid, 0), "row");
	return targets;
}

static Plan *
make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets, List *restrictions,
		  List *children)
{
	RangeTblFunction *function = function_of(root, rel);
	FuncExpr *call = (FuncExpr *) function->funcexpr;
	TupleDesc desc = columns_of(function);
	CustomScan *plan = makeNode(CustomScan);
	bool whole_row;
	List *needed =
		plan_needed_columns(rel, restrictions, read_schema(desc, &(Options){0}), &whole_row);

	plan->scan.plan.targetlist = targets;
	plan->scan.plan.qual = extract_actual_clauses(restrictions, false);
	plan->methods = &function_scan_methods;
	plan->flags = path->flags;
	plan->custom_scan_tlist =
		scan_targets(rel, desc, whole_row ? call->funcresulttype : InvalidOid);
	plan->custom_exprs = list_concat(arguments_of(function), plan_conditions(rel));
	plan->custom_private = list_make4(needed, list_make1_oid(call->funcresulttype),
									  makeBoolean(whole_row), linitial(path->custom_private));

	/* The call itself is not in the plan, so what the plan rests on has to be said. */
	record_plan_function_dependency(root, call->funcid);
	root->glob->dependsOnRole = true;
	if (call->funcresulttype != RECORDOID)
		root->glob->relationOids =
			lappend_oid(root->glob->relationOids, get_typ_typrelid(call->funcresulttype));
	return &plan->scan.plan;
}

static Path *
make_path(PlannerInfo *root, RelOptInfo *rel, const ReadEstimate *estimate, int workers)
{
	static const CustomPathMethods methods = {.CustomName = FUNCTION_SCAN_NAME,
											  .PlanCustomPath = make_plan};
	CustomPath *custom = makeNode(CustomPath);
	Path *path = &custom->path;

	custom->methods = &methods;
	custom->custom_private = list_make1(makeBoolean(estimate->may_have_keys));
	custom->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	path->pathtype = T_CustomScan;
	path->parent = rel;
	path->pathtarget = rel->reltarget;
	path->param_info = get_baserel_parampathinfo(root, rel, rel->lateral_relids);
	path->parallel_safe = rel->consider_parallel;
	path->parallel_aware = workers > 0;
	path->parallel_workers = workers;
	plan_cost(path, estimate);
	return path;
}

static ReadEstimate
estimate_call(PlannerInfo *root, const RangeTblFunction *function, TupleDesc desc)
{
	NullableDatum arguments[READ_ARGUMENTS];
	List *expressions = arguments_of(function);

	for (int i = 0; i < READ_ARGUMENTS; i++)
	{
		Const *value = (Const *) estimate_expression_value(root, list_nth(expressions, i));

		if (!IsA(value, Const))
			return plan_estimate(NULL, NULL, NULL);
		arguments[i] = (NullableDatum){value->constvalue, value->constisnull};
	}

	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "autoloader plan", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	ReadSpec spec = function_read_spec(arguments, desc);
	ReadEstimate estimate = plan_estimate(spec.source, spec.options, spec.schema);

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	return estimate;
}

static bool
is_read_function(Oid function)
{
	Oid support = get_func_support(function);
	FmgrInfo info;

	if (!OidIsValid(support))
		return false;
	fmgr_info(support, &info);
	return info.fn_addr == autoloader_read_support;
}

/* What is left to a function scan gives the same rows, or the proper error. */
static bool
can_replace(PlannerInfo *root, RelOptInfo *rel, const RangeTblEntry *entry)
{
	if (entry->rtekind != RTE_FUNCTION || list_length(entry->functions) != 1 ||
		entry->funcordinality || root->rowMarks != NIL || IS_DUMMY_REL(rel))
		return false;

	FuncExpr *call = (FuncExpr *) function_of(root, rel)->funcexpr;

	return IsA(call, FuncExpr) && is_read_function(call->funcid) &&
		   DatumGetBool(DirectFunctionCall2(has_function_privilege_id,
											ObjectIdGetDatum(call->funcid),
											CStringGetTextDatum("EXECUTE")));
}

static void
replace_paths(PlannerInfo *root, RelOptInfo *rel, Index index, RangeTblEntry *entry)
{
	TupleDesc desc = can_replace(root, rel, entry) ? columns_of(function_of(root, rel)) : NULL;

	if (desc != NULL)
	{
		ReadEstimate estimate = estimate_call(root, function_of(root, rel), desc);

		rel->tuples = estimate.rows;
		rel->rows = clamp_row_est(
			rel->tuples * clauselist_selectivity(root, rel->baserestrictinfo, 0, JOIN_INNER, NULL));
		rel->consider_parallel &= plan_is_parallel_safe(desc);
		rel->pathlist = rel->ppilist = NIL;

		int workers = plan_workers(rel, &estimate);

		add_path(rel, make_path(root, rel, &estimate, 0));
		if (workers > 0)
			add_partial_path(rel, make_path(root, rel, &estimate, workers));
	}
	if (next_hook != NULL)
		next_hook(root, rel, index, entry);
}

void
function_scan_install(void)
{
	RegisterCustomScanMethods(&function_scan_methods);
	next_hook = set_rel_pathlist_hook;
	set_rel_pathlist_hook = replace_paths;
}

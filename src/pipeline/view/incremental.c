/*
 * incremental.c
 *	  The queries whose result can be brought up to date from new rows alone.
 */
#include "postgres.h"

#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/ruleutils.h"

#include "compat.h"
#include "pipeline/derived/delta.h"
#include "pipeline/view/incremental.h"

AggregateKind
aggregate_kind(const Aggref *aggregate)
{
	static const char *const names[] = {[AGGREGATE_COUNT] = "count",
										[AGGREGATE_SUM] = "sum",
										[AGGREGATE_AVG] = "avg",
										[AGGREGATE_MIN] = "min",
										[AGGREGATE_MAX] = "max"};

	if (aggregate->aggdistinct != NIL || aggregate->aggorder != NIL ||
		get_func_namespace(aggregate->aggfnoid) != PG_CATALOG_NAMESPACE)
		return AGGREGATE_OTHER;
	for (AggregateKind kind = AGGREGATE_COUNT; kind <= AGGREGATE_MAX; kind++)
		if (strcmp(get_func_name(aggregate->aggfnoid), names[kind]) == 0)
			return kind;
	return AGGREGATE_OTHER;
}

/* Gathers the aggregates.  True at anything that a group's totals would not tell. */
static bool
find_obstacle(Node *node, Incremental *plan)
{
	if (node == NULL || list_member(plan->groups, node))
		return false;
	if (IsA(node, Aggref))
	{
		plan->aggregates = list_append_unique(plan->aggregates, node);
		return aggregate_kind((Aggref *) node) == AGGREGATE_OTHER;
	}
	return IsA(node, Var) || IsA(node, GroupingFunc) ||
		   expression_tree_walker(node, find_obstacle, plan);
}

static bool
is_unsteady(Oid function, void *unused)
{
	static const char *const unsteady[] = {"now", "statement_timestamp", "transaction_timestamp",
										   "age", "current_setting"};

	if (func_volatile(function) == PROVOLATILE_IMMUTABLE)
		return false;
	for (size_t i = 0; i < lengthof(unsteady); i++)
		if (strcmp(get_func_name(function), unsteady[i]) == 0)
			return true;
	return func_volatile(function) == PROVOLATILE_VOLATILE ||
		   get_func_namespace(function) != PG_CATALOG_NAMESPACE;
}

/*
 * Would the expression give the same for an old row today?  The server's own stable functions, such
 * as date_trunc on a timestamptz, do: a pipeline keeps its time zone.
 */
static bool
may_vary(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var))
		return ((Var *) node)->varattno <= 0;
	return IsA(node, SQLValueFunction) || check_functions_in_node(node, is_unsteady, NULL) ||
		   expression_tree_walker(node, may_vary, NULL);
}

static Oid
sole_table(const Query *query)
{
	const List *from = query->jointree->fromlist;

	if (list_length(from) != 1 || !IsA(linitial(from), RangeTblRef))
		return InvalidOid;

	const RangeTblEntry *entry = linitial(query->rtable);

	if (entry->rtekind != RTE_RELATION || !entry->inh || entry->tablesample != NULL ||
		!delta_is_possible(entry->relid) ||
		check_enable_rls(entry->relid, InvalidOid, true) == RLS_ENABLED)
		return InvalidOid;
	return entry->relid;
}

static bool
is_simple(const Query *query)
{
	return !query->hasWindowFuncs && !query->hasTargetSRFs && !query->hasSubLinks &&
		   !query->cteList && !query->groupingSets && !query->distinctClause &&
		   !query->limitCount && !query->limitOffset && !query->rowMarks && !query->setOperations;
}

Incremental *
incremental_plan(Query *query)
{
	Incremental *plan = palloc0(sizeof(Incremental));
	ListCell *cell;

	if (!is_simple(query) || !OidIsValid(plan->table = sole_table(query)))
		return NULL;
	compat_flatten_groups(query);
	if (may_vary((Node *) list_make3(query->targetList, query->jointree->quals, query->havingQual),
				 NULL))
		return NULL;
	plan->query = query;
	plan->is_grouped = query->hasAggs || query->groupClause || query->havingQual;
	foreach (cell, query->groupClause)
	{
		if (!OidIsValid(lfirst_node(SortGroupClause, cell)->sortop))
			return NULL;
		plan->groups =
			lappend(plan->groups, get_sortgroupclause_expr(lfirst(cell), query->targetList));
	}
	if (plan->is_grouped &&
		find_obstacle((Node *) list_make2(query->targetList, query->havingQual), plan))
		return NULL;
	return plan;
}

char *
incremental_deparse(Node *expression, Oid relid)
{
	return deparse_expression(expression, deparse_context_for("rows", relid), true, false);
}

char *
incremental_from(const Incremental *plan, const char *select)
{
	Node *filter = plan->query->jointree->quals;

	return psprintf("FROM (%s) AS rows WHERE %s", select,
					filter ? incremental_deparse(filter, plan->table) : "true");
}

char *
incremental_results(List *targets, Oid relid)
{
	StringInfoData list;
	ListCell *cell;

	initStringInfo(&list);
	foreach (cell, targets)
	{
		const TargetEntry *entry = lfirst(cell);

		if (!entry->resjunk)
			appendStringInfo(&list, "%s%s AS %s", list.len > 0 ? ", " : "",
							 incremental_deparse((Node *) entry->expr, relid),
							 quote_identifier(entry->resname));
	}
	return list.data;
}

/*
 * totals.c
 *	  The running totals behind a grouped view.
 *
 * Its columns are group_N for each expression of GROUP BY, and total_N for each aggregate.  For an
 * average there are sum_N and count_N too.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "load/target.h"
#include "load/user_sql.h"
#include "pipeline/derived/delta.h"
#include "pipeline/derived/shape.h"
#include "pipeline/view/totals.h"

typedef struct Mapping
{
	const Incremental *plan;
	Oid totals;
} Mapping;

static void
append_average_parts(StringInfo list, const Aggref *average, int number, Oid table)
{
	const char *value =
		incremental_deparse((Node *) linitial_node(TargetEntry, average->args)->expr, table);
	const char *filter =
		average->aggfilter ? incremental_deparse((Node *) average->aggfilter, table) : "true";

	appendStringInfo(list,
					 ", pg_catalog.sum((%1$s)::%2$s) FILTER (WHERE %3$s) AS sum_%4$d,"
					 " pg_catalog.count(%1$s) FILTER (WHERE %3$s) AS count_%4$d",
					 value, format_type_be(average->aggtype), filter, number);
}

/* The totals of a SELECT's rows.  Without GROUP BY there is one row, and a constant is its key. */
static char *
select_totals(const Incremental *plan, const char *select)
{
	StringInfoData list;
	StringInfoData groups;
	ListCell *cell;

	initStringInfo(&list);
	initStringInfo(&groups);
	appendStringInfoString(&list, plan->groups == NIL ? ", true AS group_0" : "");
	foreach (cell, plan->groups)
	{
		int number = foreach_current_index(cell);

		appendStringInfo(&list, ", %s AS group_%d", incremental_deparse(lfirst(cell), plan->table),
						 number);
		appendStringInfo(&groups, "%s%d", number > 0 ? ", " : "", number + 1);
	}
	foreach (cell, plan->aggregates)
	{
		int number = foreach_current_index(cell);

		appendStringInfo(&list, ", %s AS total_%d", incremental_deparse(lfirst(cell), plan->table),
						 number);
		if (aggregate_kind(lfirst(cell)) == AGGREGATE_AVG)
			append_average_parts(&list, lfirst(cell), number, plan->table);
	}
	return psprintf("SELECT %s %s GROUP BY %s", list.data + 1, incremental_from(plan, select),
					plan->groups ? groups.data : "()");
}

static char *
group_columns(const Incremental *plan)
{
	char *list = "group_0";

	for (int i = 1; i < list_length(plan->groups); i++)
		list = psprintf("%s, group_%d", list, i);
	return list;
}

bool
totals_shape(const Update *update, const Incremental *plan)
{
	const char *sql = select_totals(plan, delta_select(update, true));
	const Schema *columns = shape_of(update_describe(sql));
	Oid relid = shape_find_companion(update->def);

	if (OidIsValid(relid) && !update->inbox.backfill && !shape_match(relid, columns))
		return false;
	shape_drop_companion(update->def);
	user_sql(psprintf("CREATE UNIQUE INDEX ON %s (%s) NULLS NOT DISTINCT",
					  target_sql_name(shape_make_companion(update->def, columns)),
					  group_columns(plan)),
			 NULL);
	return true;
}

static char *
add_sums(const char *name, int number)
{
	return psprintf("coalesce(t.%1$s_%2$d + excluded.%1$s_%2$d, t.%1$s_%2$d, excluded.%1$s_%2$d)",
					name, number);
}

static char *
combine(const Aggref *aggregate, int number)
{
	AggregateKind kind = aggregate_kind(aggregate);

	if (kind == AGGREGATE_MIN || kind == AGGREGATE_MAX)
		return psprintf("total_%1$d = %2$s(t.total_%1$d, excluded.total_%1$d)", number,
						kind == AGGREGATE_MIN ? "least" : "greatest");
	if (kind == AGGREGATE_AVG)
		return psprintf("sum_%1$d = %2$s, count_%1$d = %3$s, total_%1$d = %2$s / nullif(%3$s, 0)",
						number, add_sums("sum", number), add_sums("count", number));
	return psprintf("total_%d = %s", number, add_sums("total", number));
}

char *
totals_add(const Update *update, const Incremental *plan, const char *select)
{
	StringInfoData action;
	ListCell *cell;

	initStringInfo(&action);
	foreach (cell, plan->aggregates)
		appendStringInfo(&action, "%s%s", action.len == 0 ? "UPDATE SET " : ", ",
						 combine(lfirst(cell), foreach_current_index(cell)));
	return psprintf("INSERT INTO %s AS t %s ON CONFLICT (%s) DO %s RETURNING *",
					target_sql_name(shape_find_companion(update->def)), select_totals(plan, select),
					group_columns(plan), action.len > 0 ? action.data : "NOTHING");
}

static Node *
find_column(const Mapping *mapping, List *expressions, const char *prefix, Node *node)
{
	ListCell *cell;

	foreach (cell, expressions)
		if (equal(lfirst(cell), node))
			return (Node *) makeVar(
				1,
				get_attnum(mapping->totals, psprintf("%s_%d", prefix, foreach_current_index(cell))),
				exprType(node), exprTypmod(node), exprCollation(node), 0);
	return NULL;
}

static Node *
map_to_totals(Node *node, Mapping *mapping)
{
	Node *column = find_column(mapping, mapping->plan->groups, "group", node);

	if (column == NULL)
		column = find_column(mapping, mapping->plan->aggregates, "total", node);
	return column ? column : expression_tree_mutator(node, map_to_totals, mapping);
}

char *
totals_select(const Update *update, const Incremental *plan, const char *totals)
{
	Mapping mapping = {plan, shape_find_companion(update->def)};
	Node *having = map_to_totals(plan->query->havingQual, &mapping);

	return psprintf(
		"SELECT %s FROM %s AS rows WHERE %s",
		incremental_results((List *) map_to_totals((Node *) plan->query->targetList, &mapping),
							mapping.totals),
		totals, having ? incremental_deparse(having, mapping.totals) : "true");
}

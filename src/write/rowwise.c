/*
 * rowwise.c
 *	  Makes sure that a query works row by row, and finds the way from its results to "source".
 *
 * The query runs once a batch, so its result must not depend on which rows share one.  "source" is
 * therefore read just once, in FROM, maybe through subqueries or WITH; and no level on the way down
 * to it may group, sort, limit or combine rows.  Other subqueries are free to.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_relation.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"

#include "compat.h"
#include "write/rowwise.h"

void
rowwise_refuse_statement(const char *message)
{
	ereport(
		ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg_internal("%s", message),
		errhint("Write one SELECT ... FROM source, where \"source\" stands for the files' rows."));
}

static void
refuse(const char *what)
{
	ereport(
		ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		errmsg("query must work row by row, and cannot have %s", what),
		errdetail("The query is run on one batch of records at a time."),
		errhint("Load the rows with a plain SELECT ... FROM source, then work on the table or "
				"define a view. For the latest row of each key, use mergeKeys and sequenceBy."));
}

static bool
count_source_reads(Node *node, int *count)
{
	if (!node)
		return false;
	if (IsA(node, RangeTblEntry))
	{
		*count += ((RangeTblEntry *) node)->rtekind == RTE_NAMEDTUPLESTORE;
		return false;
	}
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, count_source_reads, count,
								 QTW_EXAMINE_RTES_BEFORE);
	return expression_tree_walker(node, count_source_reads, count);
}

static int
source_reads(Query *query)
{
	int count = 0;

	count_source_reads((Node *) query, &count);
	return count;
}

/* "scopes" holds the levels whose WITH lists are in scope, innermost first. */
static CommonTableExpr *
find_cte(const RangeTblEntry *entry, const List *scopes)
{
	ListCell *cell;

	foreach (cell, list_nth_node(Query, scopes, entry->ctelevelsup)->cteList)
		if (strcmp(lfirst_node(CommonTableExpr, cell)->ctename, entry->ctename) == 0)
			return lfirst(cell);
	elog(ERROR, "could not find CTE \"%s\"", entry->ctename);
}

/* The query behind a subquery or a CTE, and its scopes; or NULL. */
static Query *
enter(const RangeTblEntry *entry, List **scopes)
{
	Query *inner = entry->subquery;

	if (entry->rtekind == RTE_CTE && !entry->self_reference)
	{
		inner = castNode(Query, find_cte(entry, *scopes)->ctequery);
		*scopes = list_copy_tail(*scopes, (int) entry->ctelevelsup);
	}
	if (inner)
		*scopes = lcons(inner, list_copy(*scopes));
	return inner;
}

/* The index of the range table entry through which the innermost scope reads "source", or 0. */
static int
find_way_down(List *scopes)
{
	ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	foreach (cell, linitial_node(Query, scopes)->rtable)
	{
		const RangeTblEntry *entry = lfirst(cell);
		List *inner_scopes = scopes;

		if (entry->rtekind == RTE_NAMEDTUPLESTORE ||
			(enter(entry, &inner_scopes) && find_way_down(inner_scopes) > 0))
			return foreach_current_index(cell) + 1;
	}
	return 0;
}

/* Would an outer join make up a row for a batch that has no match? */
static bool
is_null_extended(Node *node, int index, bool nullable)
{
	if (IsA(node, RangeTblRef))
		return nullable && ((RangeTblRef *) node)->rtindex == index;

	const JoinExpr *join = castNode(JoinExpr, node);
	JoinType type = join->jointype;

	return is_null_extended(join->larg, index,
							nullable || type == JOIN_RIGHT || type == JOIN_FULL) ||
		   is_null_extended(join->rarg, index, nullable || type == JOIN_LEFT || type == JOIN_FULL);
}

static void
check_level(const Query *query, int index)
{
	ListCell *cell;

	if (query->setOperations)
		refuse("UNION, INTERSECT or EXCEPT");
	if (query->hasAggs || query->groupClause || query->groupingSets || query->havingQual)
		refuse("aggregates or GROUP BY");
	if (query->hasWindowFuncs || query->windowClause)
		refuse("window functions");
	if (query->distinctClause)
		refuse("DISTINCT");
	if (query->limitCount || query->limitOffset)
		refuse("LIMIT or OFFSET");
	if (query->sortClause)
		refuse("ORDER BY");
	if (query->rowMarks)
		refuse("FOR UPDATE or FOR SHARE");
	foreach (cell, query->jointree->fromlist)
		if (is_null_extended(lfirst(cell), index, false))
			refuse("an outer join that keeps rows with no match in source");
}

/* Spells out a whole-row reference, so that it stays the same when hidden columns are added. */
static Node *
expand_whole_row(Var *var, replace_rte_variables_context *context)
{
	if (var->varattno != InvalidAttrNumber)
		return (Node *) copyObject(var);

	RowExpr *row = makeNode(RowExpr);

	compat_expand_whole_row(context->callback_arg, var, &row->colnames, &row->args);
	row->row_typeid = RECORDOID;
	row->row_format = COERCE_IMPLICIT_CAST;
	row->location = var->location;
	return (Node *) row;
}

static Level *
take_level(List *scopes)
{
	Level *level = palloc0(sizeof(Level));
	Query *query = linitial(scopes);

	level->query = query;
	level->index = find_way_down(scopes);
	if (level->index == 0)
		refuse("source in a subquery outside FROM");
	check_level(query, level->index);
	*query = *(Query *) replace_rte_variables((Node *) query, level->index, 0, expand_whole_row,
											  rt_fetch(level->index, query->rtable), NULL);

	const RangeTblEntry *entry = rt_fetch(level->index, query->rtable);

	if (entry->rtekind == RTE_CTE)
		level->cte = find_cte(entry, scopes);
	if (level->cte && level->cte->cterefcount > 1)
		refuse("more than one reference to source");
	return level;
}

List *
rowwise_path(Query *query)
{
	List *scopes = list_make1(query);
	List *path = NIL;
	int reads = source_reads(query);
	Level *level;

	if (reads == 0)
		rowwise_refuse_statement("query does not read from source");
	if (reads > 1)
		refuse(query->setOperations ? "UNION, INTERSECT or EXCEPT"
									: "more than one reference to source");
	do
	{
		level = take_level(scopes);
		path = lappend(path, level);
	} while (enter(rt_fetch(level->index, level->query->rtable), &scopes));
	return path;
}

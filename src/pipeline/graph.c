/*
 * graph.c
 *	  Which of a pipeline's flows fills which table, and which must run before which.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "pipeline/graph.h"

typedef struct Ordering
{
	const Script *script;
	List *done; /* tables */
	List *path; /* the tables being visited, each read by the one before */
	List *flows;
} Ordering;

static TableSpec *
find_table(List *tables, const RangeVar *name)
{
	ListCell *cell;

	foreach (cell, tables)
	{
		TableSpec *table = lfirst(cell);
		const char *schema = table->name->schemaname;

		if (strcmp(table->name->relname, name->relname) == 0 &&
			(name->schemaname
				 ? strcmp(name->schemaname, schema) == 0
				 : list_member_oid(fetch_search_path(false), get_namespace_oid(schema, false))))
			return table;
	}
	return NULL;
}

static void
locate_table(TableSpec *table)
{
	ErrorContextCallback context = {error_context_stack, place_report, &table->place};

	error_context_stack = &context;

	Oid relid = RangeVarGetRelid(table->name, NoLock, true);
	Oid schema = OidIsValid(relid)
					 ? get_rel_namespace(relid)
					 : RangeVarGetAndCheckCreationNamespace(table->name, NoLock, NULL);

	error_context_stack = context.previous;
	if (isAnyTempNamespace(schema))
		place_refuse(&table->place, "a pipeline cannot fill a temporary table", NULL);
	table->name->schemaname = get_namespace_name(schema);
}

static void
check_siblings(const FlowSpec *flow, const FlowSpec *earlier)
{
	if (strcmp(flow->name, earlier->name) == 0)
		place_refuse(&flow->place, psprintf("there are two flows named \"%s\"", flow->name),
					 "A table's own query, or an APPLY CHANGES, is a flow with the table's name.");
	if (flow->table != earlier->table || (flow->kind != FLOW_CDC && earlier->kind != FLOW_CDC))
		return;
	if (flow->kind != earlier->kind || flow->cdc.keeps_history != earlier->cdc.keeps_history)
		place_refuse(&flow->place,
					 psprintf("table \"%s\" can be filled by AUTO CDC of one type, or by appending",
							  flow->target->relname),
					 NULL);
	if (!same_tokens(flow->cdc.clauses, earlier->cdc.clauses))
		place_refuse(&flow->place, "the AUTO CDC flows into one table must have the same clauses",
					 "Give their sources the same columns, with subqueries.");
}

static void
attach_flow(const Script *script, FlowSpec *flow, int earlier_flows)
{
	if (flow->table == NULL)
	{
		flow->table = find_table(script->tables, flow->target);
		if (flow->table == NULL || flow->table->is_view)
			place_refuse(
				&flow->place,
				psprintf("\"%s\" is not a streaming table of this pipeline", flow->target->relname),
				"Declare it with CREATE OR REFRESH STREAMING TABLE.");
	}
	for (int i = 0; i < earlier_flows; i++)
		check_siblings(flow, list_nth(script->flows, i));
}

static void
refuse_cycle(const Ordering *ordering, const TableSpec *table, const FlowSpec *reader)
{
	StringInfoData cycle;
	ListCell *cell;

	initStringInfo(&cycle);
	foreach (cell, ordering->path)
		if (cycle.len > 0 || lfirst(cell) == table)
			appendStringInfo(&cycle, "\"%s\" reads ", ((TableSpec *) lfirst(cell))->name->relname);
	place_refuse(&reader->place,
				 psprintf("the pipeline has a cycle: %s\"%s\"", cycle.data, table->name->relname),
				 NULL);
}

static void visit_table(Ordering *ordering, TableSpec *table);

static void
visit_flow(Ordering *ordering, FlowSpec *flow)
{
	ListCell *cell;

	foreach (cell, flow->query.reads)
	{
		TableSpec *input = find_table(ordering->script->tables, lfirst(cell));

		if (input == NULL)
			continue;
		if (list_member_ptr(ordering->path, input))
			refuse_cycle(ordering, input, flow);
		visit_table(ordering, input);
	}
	ordering->flows = lappend(ordering->flows, flow);
}

/* The table's own query goes first, so that its columns do. */
static void
visit_table(Ordering *ordering, TableSpec *table)
{
	List *flows = NIL;
	ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (list_member_ptr(ordering->done, table))
		return;
	foreach (cell, ordering->script->flows)
	{
		FlowSpec *flow = lfirst(cell);

		if (flow->table == table)
			flows = flow->place.number == table->place.number ? lcons(flow, flows)
															  : lappend(flows, flow);
	}
	if (flows == NIL)
		place_refuse(&table->place, psprintf("no flow fills table \"%s\"", table->name->relname),
					 "Give it a query with AS, or add a CREATE FLOW.");
	ordering->path = lappend(ordering->path, table);
	foreach (cell, flows)
		visit_flow(ordering, lfirst(cell));
	ordering->path = list_delete_last(ordering->path);
	ordering->done = lappend(ordering->done, table);
}

List *
graph_order(const Script *script)
{
	Ordering ordering = {.script = script};
	List *located = NIL;
	ListCell *cell;

	foreach (cell, script->tables)
	{
		TableSpec *table = lfirst(cell);

		locate_table(table);
		if (find_table(located, table->name) != NULL)
			place_refuse(&table->place,
						 psprintf("table \"%s\" is declared twice", table->name->relname), NULL);
		located = lappend(located, table);
	}
	foreach (cell, script->flows)
		attach_flow(script, lfirst(cell), foreach_current_index(cell));
	foreach (cell, script->tables)
		visit_table(&ordering, lfirst(cell));
	return ordering.flows;
}

/*
 * view.c
 *	  A materialized view, which is a table that is changed by DELETE and INSERT alone.
 *
 * So readers are never blocked.  New loads are added to a view that filters, and to the totals of
 * one that groups; after any other change, and for any other query, it is computed again.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/namespace.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "load/target.h"
#include "load/user_sql.h"
#include "pipeline/derived/delta.h"
#include "pipeline/derived/shape.h"
#include "pipeline/view/totals.h"
#include "write/expect.h"

typedef struct View
{
	Schema *columns;
	Incremental *plan; /* NULL if it can only be computed again */
	Schema *keys;	   /* if each group has one row that can be found and changed by itself */
	bool is_reshaped;
} View;

static Schema *
find_keys(const Update *update, const View *view)
{
	const Query *query = view->plan->query;
	Schema *keys = schema_create();
	ListCell *cell;

	if (query->groupClause == NIL || query->havingQual != NULL || update->expectations != NIL ||
		update->spec->table->elements != NULL)
		return NULL;
	foreach (cell, query->groupClause)
	{
		const TargetEntry *entry = get_sortgroupclause_tle(lfirst(cell), query->targetList);

		if (entry->resjunk)
			return NULL;
		shape_add(keys, entry->resname, InvalidOid, -1);
	}
	return keys;
}

/* Called while the view is empty. */
static void
shape_key_index(const Update *update, const View *view)
{
	const FlowDef *def = update->def;
	const char *name = shape_companion_name(def, "key");
	Oid index = get_relname_relid(name, get_rel_namespace(def->target));
	const char *keys = view->keys ? shape_join(view->keys, "%s", ", ") : "";
	GateResult indexed =
		GATE("SELECT coalesce(string_agg(quote_ident(attname), ', ' ORDER BY attnum), '')"
			 " FROM pg_attribute WHERE attrelid = $1::oid",
			 ARG_TABLE(index));

	if (strcmp(gate_string(&indexed, 0, 0), keys) == 0)
		return;
	if (OidIsValid(index))
		user_sql(psprintf("DROP INDEX %s", target_sql_name(index)), NULL);
	if (view->keys != NULL)
		user_sql(psprintf("CREATE UNIQUE INDEX %2$s ON %1$s (%3$s) NULLS NOT DISTINCT",
						  target_sql_name(def->target), quote_identifier(name), keys),
				 NULL);
}

static void
shape_view(Update *update)
{
	const TableSpec *table = update->spec->table;
	View *view = update->own = palloc0(sizeof(View));
	TupleDesc results = update_describe(update->spec->query.sql);

	view->columns = shape_of(results);
	view->plan = incremental_plan(update_analyze(update->spec->query.sql));
	view->keys = view->plan ? find_keys(update, view) : NULL;
	update->upstream = view->plan ? view->plan->table : InvalidOid;
	(void) checker_create(update->expectations, results);

	shape_make(update->def, table, view->columns);

	/* Its columns change only together with its rows. */
	if (table->elements == NULL && update->snapshot == NULL)
		return;
	view->is_reshaped = table->elements ? shape_grow(update->def->target, view->columns, false)
										: shape_match(update->def->target, view->columns);
}

static void
insert_rows(Update *update, const View *view, const char *select)
{
	if (update->expectations != NIL)
	{
		update_stage(update, select, update->expectations);
		select = "TABLE __staged";
	}
	update->rows.loaded =
		update_run(update, "INSERT INTO %s (%s) (%s)", target_sql_name(update->def->target),
				   shape_join(view->columns, "%s", ", "), select);
}

static void
replace_rows(Update *update, const View *view, const char *select)
{
	const FlowDef *def = update->def;

	if (update->expectations != NIL)
	{
		expectations_reset(def->id);
		history_replace_derived(def->target, def->name, NULL, false);
	}
	update_run(update, "DELETE FROM %s", target_sql_name(def->target));
	shape_key_index(update, view);
	insert_rows(update, view, select);
}

static void
update_groups(Update *update, const View *view, bool whole)
{
	const Incremental *plan = view->plan;

	whole |= totals_shape(update, plan);

	const char *totals = target_sql_name(shape_find_companion(update->def));
	const char *addition = totals_add(update, plan, delta_select(update, whole));

	if (whole)
		update_run(update, "DELETE FROM %s", totals);

	int level = delta_begin(update, whole);

	if (whole || view->keys == NULL)
		update_run(update, "WITH touched AS (%s) SELECT", addition);
	else
		update->rows.loaded = update_run(
			update, "WITH touched AS (%s) INSERT INTO %s %s ON CONFLICT (%s) DO UPDATE SET %s",
			addition, target_sql_name(update->def->target), totals_select(update, plan, "touched"),
			shape_join(view->keys, "%s", ", "),
			shape_join(view->columns, "%1$s = excluded.%1$s", ", "));
	delta_end(level);
	if (whole || view->keys == NULL)
		replace_rows(update, view, totals_select(update, plan, totals));
}

static void
add_filtered_rows(Update *update, const View *view)
{
	const Incremental *plan = view->plan;
	int level = delta_begin(update, false);

	insert_rows(update, view,
				psprintf("SELECT %s %s", incremental_results(plan->query->targetList, plan->table),
						 incremental_from(plan, delta_select(update, false))));
	delta_end(level);
}

static void
apply_view(Update *update)
{
	const View *view = update->own;
	const Inbox *inbox = &update->inbox;
	bool whole = view->plan == NULL || view->is_reshaped || inbox->backfill || inbox->changed ||
				 inbox->emptied || inbox->replaced != NULL || inbox->loaded == NULL;

	if (view->plan != NULL && view->plan->is_grouped)
		update_groups(update, view, whole);
	else if (whole)
	{
		shape_drop_companion(update->def);
		replace_rows(update, view, update->spec->query.sql);
	}
	else
		add_filtered_rows(update, view);
}

const FlowMethods view_methods = {shape_view, apply_view};

/*
 * change.c
 *	  One flow of a pipeline's definition against the stored one: what differs, and storing it.
 *
 * Flows are matched with the stored ones by name and table.  A change that would leave a table's
 * old and new rows at odds is stored too, but holds the flow until a full refresh.
 */
#include "postgres.h"

#include "catalog/namespace.h"

#include "catalog/expectations.h"
#include "catalog/history.h"
#include "catalog/inbox.h"
#include "load/target.h"
#include "location/location.h"
#include "pipeline/change.h"
#include "pipeline/derived/shape.h"
#include "pipeline/stream.h"

static bool
is_same_flow(const FlowDef *old, const FlowDef *new)
{
	return strcmp(old->name, new->name) == 0 &&
		   (OidIsValid(old->target) ? old->target == new->target
									: strcmp(old->target_schema, new->target_schema) == 0 &&
										  strcmp(old->target_name, new->target_name) == 0);
}

/* Of several sources, the first to have a file gives the table its types; others may widen them. */
static Options *
file_options(const FlowSpec *spec, List *specs, Oid target)
{
	Options *options = options_parse(NULL, spec->query.options, SCOPE_STREAM);
	bool has_sibling = false;
	ListCell *cell;

	foreach (cell, specs)
		has_sibling |= lfirst(cell) != spec && ((FlowSpec *) lfirst(cell))->table == spec->table;
	if (!has_sibling || spec->table->elements != NULL || options->schema != NULL ||
		options->merge_schema == CHOICE_NO ||
		(OidIsValid(target) && !history_find_schema(target, "").made_table))
		return options;
	return options_parse(NULL,
						 options_with_default(options->given, "schemaEvolutionMode",
											  "addNewColumnsWithTypeWidening"),
						 SCOPE_STREAM);
}

static Candidate
make_candidate(const FlowSpec *spec, List *specs, int position)
{
	RangeVar *table = spec->table->name;
	Candidate new = {
		.spec = spec,
		.def = {.name = spec->name,
				.target = RangeVarGetRelid(table, NoLock, true),
				.target_schema = table->schemaname,
				.target_name = table->relname,
				.query = spec->query.is_plain ? NULL : spec->query.sql,
				.kind = spec->kind,
				.position = position,
				.declaration = script_of_flow(spec),
				.state = FLOW_ACTIVE},
		.is_changed = true,
	};

	if (spec->kind != FLOW_FILES)
		return new;
	new.flow = (Flow){.target = table,
					  .relid = new.def.target,
					  .source = location_resolve(spec->query.path),
					  .options = file_options(spec, specs, new.def.target),
					  .query = new.def.query,
					  .stream_name = spec->name};
	new.def.path = new.flow.source->url;
	new.def.options = new.flow.options->given;
	return new;
}

static bool
reads_same_table(const FlowSpec *old, const FlowSpec *new)
{
	if (old->query.table == NULL || new->query.table == NULL)
		return old->query.table == new->query.table;
	return RangeVarGetRelid(old->query.table, NoLock, true) ==
		   RangeVarGetRelid(new->query.table, NoLock, true);
}

static void
hold(Change *change, FlowState state, const char *reason)
{
	change->new.def.state = change->new.def.state == FLOW_OUTGROWN ? FLOW_OUTGROWN : state;
	change->refresh_reason = reason;
}

static void
judge_change(Change *change)
{
	const FlowDef *def = change->old;
	const FlowSpec *old = script_restore_flow(def->declaration);
	const FlowSpec *new = change->new.spec;
	bool appends = new->kind == FLOW_FILES || new->kind == FLOW_APPEND;

	if (old->kind != new->kind)
		hold(change, FLOW_OUTGROWN, "it is another kind of flow now");
	else if (!same_tokens(old->table->elements, new->table->elements))
		hold(change, FLOW_OUTGROWN, "its table's columns are declared otherwise now");
	else if (!same_tokens(old->cdc.clauses, new->cdc.clauses))
		hold(change, FLOW_OUTGROWN, "its AUTO CDC clauses have changed");
	else if (new->kind == FLOW_FILES
				 ? strcmp(def->path, change->new.def.path) != 0 &&
					   definitions_has_history(def, load_history_owner(def->target))
				 : !reads_same_table(old, new))
		hold(change, FLOW_HELD, "it reads another source now");
	else if (new->kind != FLOW_VIEW && !same_tokens(old->query.sql, new->query.sql))
		ereport(NOTICE,
				errmsg("the changed query of flow \"%s\" applies to new %s", def->name,
					   appends ? "rows" : "changes"),
				errhint("To apply it to all, run the pipeline with a full refresh."));
}

Change *
change_plan(FlowSpec *spec, List *specs, int position, List **unmatched)
{
	ErrorContextCallback context = {error_context_stack, place_report, &spec->place};
	Change *change = palloc0(sizeof(Change));
	FlowDef *def = &change->new.def;
	ListCell *cell;

	error_context_stack = &context;
	change->new = make_candidate(spec, specs, position);
	foreach (cell, *unmatched)
	{
		if (!is_same_flow(lfirst(cell), def))
			continue;
		change->old = lfirst(cell);
		*unmatched = foreach_delete_current(*unmatched, cell);
	}
	error_context_stack = context.previous;
	if (change->old == NULL)
		return change;

	def->id = change->old->id;
	def->state = change->old->state;
	change->new.is_changed = !same_tokens(change->old->declaration, def->declaration);
	if (!change->new.is_changed)
		def->path = change->old->path; /* which relocate_files may have changed */
	else if (OidIsValid(change->old->target))
		judge_change(change);
	return change;
}

void
change_store(Change *change, const PipelineDef *pipeline)
{
	Candidate *new = &change->new;
	FlowDef *def = &new->def;
	ErrorContextCallback context = {error_context_stack, place_report, (void *) &new->spec->place};

	def->pipeline = *pipeline;
	definitions_store_flow(def);
	if (!new->is_changed)
		return;
	error_context_stack = &context;
	expectations_store(def->id, new->spec->table->expectations);
	if (change->refresh_reason != NULL)
	{
		definitions_set_state(def->id, def->state, change->refresh_reason);
		ereport(
			WARNING,
			errmsg("flow \"%s\" needs a full refresh, as %s", def->name, change->refresh_reason),
			errdetail("It does nothing until then."));
	}
	if (def->kind == FLOW_FILES && def->state == FLOW_ACTIVE)
	{
		shape_make_declared(def, new->spec->table);
		new->flow.relid = def->target;
		stream_prepare_flow(&new->flow, change->old == NULL);
	}
	if (def->kind == FLOW_VIEW || (def->kind != FLOW_FILES && change->old == NULL))
		inbox_ask_for_backfill(def->id);
	if (OidIsValid(def->target) && def->state != FLOW_OUTGROWN)
	{
		shape_check_claim(def);
		shape_comment(def->target, new->spec->table);
	}
	error_context_stack = context.previous;
}

/*
 * deploy.c
 *	  Declaring a pipeline, or declaring it again.
 *
 * Flows are matched with the stored ones by name and table.  A change that would leave a table's
 *old and new rows at odds is stored too, but holds the flow until a full refresh.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "catalog/expectations.h"
#include "catalog/history.h"
#include "catalog/inbox.h"
#include "load/target.h"
#include "location/location.h"
#include "pipeline/control.h"
#include "pipeline/deploy.h"
#include "pipeline/derived/shape.h"
#include "pipeline/graph.h"
#include "pipeline/stream.h"
#include "pipeline/trial.h"
#include "pipeline/view/changes.h"
#include "scan/guard.h"
#include "scan/raise.h"

typedef struct Change
{
	Candidate new;
	const FlowDef *old; /* NULL for a new flow */
	const char *refresh_reason;
} Change;

typedef struct Deploying
{
	Deployment *deployment;
	List *specs;
	List *changes;
	List *dropped; /* of FlowDef */
	List *plan;
} Deploying;

static bool
is_same_flow(const FlowDef *old, const FlowDef *new)
{
	return strcmp(old->name, new->name) == 0 &&
		   (OidIsValid(old->target) ? old->target == new->target
									: strcmp(old->target_schema, new->target_schema) == 0 &&
										  strcmp(old->target_name, new->target_name) == 0);
}

/* Whichever of several sources has a file first gives the table its types; the others may widen
 * them. */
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

static Change *
plan_change(Deploying *deploying, FlowSpec *spec)
{
	ErrorContextCallback context = {error_context_stack, place_report, &spec->place};
	Change *change = palloc0(sizeof(Change));
	FlowDef *def = &change->new.def;
	ListCell *cell;

	error_context_stack = &context;
	change->new = make_candidate(spec, deploying->specs, list_length(deploying->changes));
	foreach (cell, deploying->dropped)
	{
		if (!is_same_flow(lfirst(cell), def))
			continue;
		change->old = lfirst(cell);
		deploying->dropped = foreach_delete_current(deploying->dropped, cell);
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

static void
store_change(Change *change, const PipelineDef *pipeline)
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

/* The owner's tables are made with the owner's rights, whoever declares them. */
static void
store_flows(const Deploying *deploying)
{
	const PipelineDef *pipeline = &deploying->deployment->pipeline;
	int guc_level = NewGUCNestLevel();
	List *candidates = NIL;
	ListCell *cell;
	Oid user;
	int security;

	GetUserIdAndSecContext(&user, &security);
	if (user != pipeline->owner)
		SetUserIdAndSecContext(pipeline->owner, security | SECURITY_LOCAL_USERID_CHANGE |
													SECURITY_RESTRICTED_OPERATION);
	foreach (cell, deploying->dropped)
	{
		const FlowDef *def = lfirst(cell);

		definitions_drop_flow(def->id);
		if (OidIsValid(def->target))
			definitions_disown_files(def, load_history_owner(def->target));
	}
	foreach (cell, deploying->changes)
	{
		store_change(lfirst(cell), pipeline);
		candidates = lappend(candidates, &((Change *) lfirst(cell))->new);
	}
	trial_run(candidates, deploying->deployment->dry_run);
	AtEOXact_GUC(false, guc_level);
	SetUserIdAndSecContext(user, security);
}

static const char *
describe_reads(const Candidate *candidate)
{
	StringInfoData reads;
	ListCell *cell;

	initStringInfo(&reads);
	if (candidate->def.path != NULL)
		appendStringInfoString(&reads, printable(candidate->def.path));
	foreach (cell, candidate->spec->query.reads)
	{
		const RangeVar *table = lfirst(cell);

		appendStringInfo(&reads, "%s%s", reads.len > 0 ? ", " : "",
						 quote_qualified_identifier(table->schemaname, table->relname));
	}
	return reads.data;
}

static void
add_step(Deploying *deploying, const FlowDef *def, const char *kind, const char *reads,
		 const char *action)
{
	PlanStep *step = palloc(sizeof(PlanStep));
	bool is_visible =
		list_member_oid(fetch_search_path(false), get_namespace_oid(def->target_schema, true));

	*step = (PlanStep){
		def->name,
		quote_qualified_identifier(is_visible ? NULL : def->target_schema, def->target_name), kind,
		reads, action};
	deploying->plan = lappend(deploying->plan, step);
}

static const char *
describe_kind(FlowKind kind)
{
	return kind == FLOW_FILES	 ? "files"
		   : kind == FLOW_APPEND ? "append"
		   : kind == FLOW_CDC	 ? "cdc"
								 : "materialized view";
}

/* Gives whether any flow differs from the stored ones. */
static bool
plan_flows(Deploying *deploying, List *stored)
{
	bool differs = false;
	ListCell *cell;

	deploying->dropped = list_copy(stored);
	deploying->changes = deploying->plan = NIL;
	foreach (cell, deploying->specs)
	{
		Change *change = plan_change(deploying, lfirst(cell));
		const FlowDef *def = &change->new.def;

		deploying->changes = lappend(deploying->changes, change);
		add_step(deploying, def, describe_kind(def->kind), describe_reads(&change->new),
				 change->old == NULL									  ? "create"
				 : def->state == FLOW_HELD || def->state == FLOW_OUTGROWN ? "needs a full refresh"
				 : change->new.is_changed								  ? "alter"
																		  : "unchanged");
		differs |= change->new.is_changed;
	}
	foreach (cell, deploying->dropped)
		add_step(deploying, lfirst(cell), describe_kind(((FlowDef *) lfirst(cell))->kind), "",
				 "drop");
	return differs || deploying->dropped != NIL;
}

static bool
is_as_stored(const Deploying *deploying, List *stored)
{
	const PipelineDef *old = &((FlowDef *) linitial(stored))->pipeline;
	ListCell *cell;

	foreach (cell, deploying->specs)
	{
		const FlowDef *def =
			list_nth(stored, Min(foreach_current_index(cell), list_length(stored) - 1));

		if (!same_tokens(def->declaration, script_of_flow(lfirst(cell))))
			return false;
	}
	return list_length(stored) == list_length(deploying->specs) &&
		   old->schedule == deploying->deployment->pipeline.schedule;
}

/* The owner and the time zone stay as they were.  False if nothing is to be stored. */
static bool
plan_alteration(Deploying *deploying, List *stored)
{
	PipelineDef *pipeline = &deploying->deployment->pipeline;
	const PipelineDef *old = &((FlowDef *) linitial(stored))->pipeline;
	bool has_owner = SearchSysCacheExists1(AUTHOID, ObjectIdGetDatum(old->owner));

	if (((FlowDef *) linitial(stored))->declaration == NULL)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("\"%s\" is the name of a stream", pipeline->name));
	pipeline->id = old->id;
	pipeline->started = old->started;
	pipeline->time_zone = old->time_zone;
	pipeline->owner = has_owner ? old->owner : pipeline->owner;
	if (has_owner && is_as_stored(deploying, stored) && !plan_flows(deploying, stored))
		return false;
	pipeline_quiesce(old);
	return plan_flows(deploying, definitions_flows_of(pipeline->name)) || !has_owner ||
		   old->schedule != pipeline->schedule;
}

/* Gives false for a dry run, so that guarded() undoes it. */
static bool
deploy(void *arg)
{
	Deploying *deploying = arg;
	PipelineDef *pipeline = &deploying->deployment->pipeline;
	List *stored = pipeline_find_for_change(pipeline->name, true);

	if (stored != NIL ? !plan_alteration(deploying, stored) : !plan_flows(deploying, NIL))
		return false;
	definitions_store_pipeline(pipeline);
	if (stored == NIL)
		definitions_set_started(pipeline->id, pipeline->started = true);
	store_flows(deploying);
	if (deploying->dropped != NIL)
		changes_unwatch_unread();
	return !deploying->deployment->dry_run;
}

List *
pipeline_deploy(Deployment *deployment)
{
	Jsonb *variables = deployment->variables
						   ? deployment->variables
						   : DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum("{}")));

	pipeline_check_name(deployment->pipeline.name);
	if (!JB_ROOT_IS_OBJECT(variables))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("vars must be a JSON object"));

	Script script = script_parse(deployment->definition, variables);
	Deploying deploying = {.deployment = deployment, graph_order(&script)};
	ErrorData *error = guarded(deploy, &deploying);

	if (error != NULL)
		ReThrowError(error);
	return deploying.plan;
}

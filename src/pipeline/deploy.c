/*
 * deploy.c
 *	  Declaring a pipeline, or declaring it again.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "load/target.h"
#include "pipeline/change.h"
#include "pipeline/control.h"
#include "pipeline/deploy.h"
#include "pipeline/graph.h"
#include "pipeline/stream.h"
#include "pipeline/trial.h"
#include "pipeline/view/changes.h"
#include "scan/guard.h"
#include "scan/raise.h"

typedef struct Deploying
{
	Deployment *deployment;
	List *specs;
	List *changes;
	List *dropped; /* of FlowDef */
	List *plan;
} Deploying;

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
		change_store(lfirst(cell), pipeline);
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
		Change *change = change_plan(lfirst(cell), deploying->specs, foreach_current_index(cell),
									 &deploying->dropped);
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

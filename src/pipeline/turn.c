/*
 * turn.c
 *	  One spell of work on one flow.
 */
#include "postgres.h"

#include "catalog/claims.h"
#include "catalog/inbox.h"
#include "location/location.h"
#include "pipeline/contact.h"
#include "pipeline/derived/shape.h"
#include "pipeline/derived/table_flow.h"
#include "pipeline/file_flow.h"
#include "pipeline/pending.h"
#include "scan/guard.h"
#include "scan/raise.h"

static bool
probe_source(void *arg)
{
	const FlowDef *def = arg;
	const Source *source = location_resolve_url(def->path);
	Fault fault;

	if (!source->store->is_local)
		return true;

	Lister *lister =
		source_list(source, options_parse(NULL, def->options, SCOPE_STREAM), NULL, &fault);

	if (lister == NULL)
		fault_raise(&fault, source->url);
	lister->close(lister);
	return true;
}

/* A pipeline's flow from files is a stream's, save for what its statements say of the table. */
static void
step_declared_files(Runner *runner)
{
	FlowDef *def = runner->def;
	const FlowSpec *spec = script_restore_flow(def->declaration);
	const FlowNotes *notes = &runner->turn->notes;
	bool had_table = OidIsValid(def->target);

	/* An error from within the step would end CALL run for the other flows too. */
	ErrorData *error = runner->turn->kind == TURN_MANUAL ? guarded(probe_source, def) : NULL;

	if (error != NULL)
	{
		runner_fail(runner, error);
		return;
	}

	file_flow_open(runner);
	file_flow_step(runner);
	if (!OidIsValid(runner->flow.relid))
		return;
	if (!had_table)
		shape_comment(runner->flow.relid, spec->table);
	if (spec->once && notes->listed_at >= def->pipeline.revision &&
		notes->list_trouble[0] == '\0' && !runner->interrupted && pending_is_empty(runner))
		definitions_set_state(def->id, FLOW_FINISHED, NULL);
}

static bool
refuse_held_flow(void *arg)
{
	const FlowDef *def = arg;

	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("flow \"%s\" needs a full refresh, as %s", def->name, def->refresh_reason),
			errhint("Run CALL autoloader.run(%s, full_refresh => true).",
					quote_literal_cstr(def->pipeline.name)));
}

static void
wake_followers(Runner *runner)
{
	int count;
	const int64 *flows = inbox_flows_to_wake(runner->def->id, &count);

	if (count > 0)
		runner_commit(runner, COMMIT_USUAL);
	for (int i = 0; i < count; i++)
		runner->turn->wake(flows[i]);
}

static void
step(Runner *runner)
{
	const FlowDef *def = runner->def;

	if (def->state != FLOW_ACTIVE)
	{
		if (def->state != FLOW_FINISHED && runner->turn->kind == TURN_MANUAL)
			runner_fail(runner, guarded(refuse_held_flow, runner->def));
		runner->turn->withdrawn = true;
		return;
	}
	if (def->kind != FLOW_FILES)
		table_flow_step(runner);
	else if (def->declaration != NULL)
		step_declared_files(runner);
	else
	{
		file_flow_open(runner);
		file_flow_step(runner);
	}
	wake_followers(runner);
}

void
turn_take(Turn *turn)
{
	Runner runner;

	/* CALL run goes on under a definition that changed beneath it. */
	do
	{
		if (!runner_open(&runner, turn))
			return;
		step(&runner);
		runner_close(&runner);
	} while (runner.interrupted && turn->kind == TURN_MANUAL && turn->failure == NULL);
	if (turn->failure != NULL && turn->kind != TURN_MANUAL)
		ReThrowError(turn->failure);
}

void
turn_recover(Turn *turn, bool is_news)
{
	FlowDef *def = gate_is_installed() ? definitions_find_flow(turn->flow) : NULL;

	contact_expire(turn->flow);
	if (def != NULL && turn->notes.open_claim != 0)
		(void) claims_remove(turn->notes.open_claim);
	if (def != NULL && is_news)
		notify_listeners(def, "failed", NULL);
}

/*
 * table_flow.c
 *	  A turn of a flow whose source is tables.
 *
 * A flow first commits which tables it follows.  A writer that looked before that has left it no
 * entry, so a backfill waits for the writers of that time, as CREATE INDEX CONCURRENTLY does.  From
 * then on, every load is either in the backfill's snapshot with its entry, or in neither.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/tuplestore.h"

#include "catalog/expectations.h"
#include "load/target.h"
#include "pipeline/derived/delta.h"
#include "pipeline/derived/table_flow.h"
#include "pipeline/locks.h"
#include "pipeline/view/changes.h"
#include "scan/guard.h"

/* In one transaction; a view takes all. */
#define MOST_LOADS 1000

/* A view that cannot tell whether its inputs changed rests this many times as long as it worked. */
#define REST_FACTOR 10

typedef struct Following
{
	Update update;
	const FlowMethods *methods;
	List *inputs;
	bool is_ready;
	bool is_blind; /* some input could change without its knowing */
} Following;

static void
name_flow(void *arg)
{
	const FlowDef *def = arg;

	errcontext("flow \"%s\" of pipeline \"%s\"", def->name, def->pipeline.name);
}

static bool
awaits_table(const RangeVar *table)
{
	ListCell *cell;

	if (OidIsValid(RangeVarGetRelid(table, NoLock, true)))
		return false;
	foreach (cell, definitions_all_flows())
	{
		const FlowDef *other = lfirst(cell);

		if (!OidIsValid(other->target) && strcmp(other->target_name, table->relname) == 0 &&
			(table->schemaname == NULL || strcmp(other->target_schema, table->schemaname) == 0))
			return true;
	}
	return false;
}

static bool
changes_rows(const FlowDef *def)
{
	return def->kind == FLOW_CDC || def->kind == FLOW_VIEW ||
		   (def->options != NULL &&
			getKeyJsonValueFromContainer(&def->options->root, "mergeKeys", strlen("mergeKeys"),
										 NULL) != NULL);
}

static Oid
open_upstream(const RangeVar *table)
{
	Oid relid = RangeVarGetRelid(table, AccessShareLock, false);
	AclResult right = pg_class_aclcheck(relid, GetUserId(), ACL_SELECT);
	bool only_grows = delta_is_possible(relid);
	ListCell *cell;

	if (right != ACLCHECK_OK)
		aclcheck_error(right, OBJECT_TABLE, table->relname);
	foreach (cell, definitions_flows_into(load_history_owner(relid)))
		only_grows &= !changes_rows(lfirst(cell));
	if (!only_grows)
		ereport(
			ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("cannot read \"%s\" as a STREAM", table->relname),
			errdetail("That needs a table that loads only add to, with a column _load_id bigint."),
			errhint("Read it in a materialized view, or in a flow that runs ONCE."));
	return relid;
}

static Following
open_flow(int64 id)
{
	FlowDef *def = definitions_find_flow(id);
	Following following = {0};
	ListCell *cell;

	if (def == NULL || def->state != FLOW_ACTIVE)
		return following;
	following.update =
		(Update){.def = def, script_restore_flow(def->declaration), expectations_of(id)};
	following.methods = def->kind == FLOW_APPEND ? &append_methods
						: def->kind == FLOW_CDC	 ? &cdc_methods
												 : &view_methods;
	foreach (cell, following.update.spec->query.reads)
		if (awaits_table(lfirst(cell)))
			return following;
	if (following.update.spec->query.table != NULL)
		following.update.upstream = open_upstream(following.update.spec->query.table);
	following.is_ready = true;
	return following;
}

void
table_flow_try(int64 flow)
{
	Following following = open_flow(flow);

	following.update.snapshot = GetActiveSnapshot();
	if (following.is_ready)
		following.methods->shape(&following.update);
}

static bool
follow_inputs(void *arg)
{
	Following *following = arg;
	Update *update = &following->update;

	*following = open_flow(update->def->id);
	if (!following->is_ready)
		return true;
	if (update->def->kind == FLOW_VIEW)
		following->inputs = changes_watch(update, &following->is_blind);
	else if (OidIsValid(update->upstream) && !update->spec->once)
		following->inputs = list_make1_oid(load_history_owner(update->upstream));

	(void) inbox_follow(update->def->id, following->inputs);
	if (following->is_blind)
		inbox_ask_for_backfill(update->def->id);
	if (!inbox_has_backfill(update->def->id))
		return true;

	/* Apart from the long work, since this takes locks that stop readers or loads. */
	following->methods->shape(update);
	if (OidIsValid(update->upstream) && !update->spec->once)
		delta_make_index(update->upstream);
	return true;
}

static void
wait_for_writers(List *inputs)
{
	List *tags = NIL;
	ListCell *input;
	ListCell *cell;

	foreach (input, inputs)
		foreach (cell, find_all_inheritors(lfirst_oid(input), NoLock, NULL))
		{
			LOCKTAG *tag = palloc(sizeof(LOCKTAG));

			SET_LOCKTAG_RELATION(*tag, MyDatabaseId, lfirst_oid(cell));
			tags = lappend(tags, tag);
		}
	WaitForLockersMultiple(tags, ShareLock, false);
}

/* An update's statements run once, so they are not worth compiling; and they are maintenance. */
static void
tune_planner(void)
{
	set_config_option("jit", "off", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
	set_config_option("work_mem", psprintf("%d", Max(work_mem, maintenance_work_mem)), PGC_USERSET,
					  PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

/* A table that was rewritten after the snapshot was taken would look empty in it. */
static void
lock_tables(const Following *following)
{
	const Update *update = &following->update;
	List *tables =
		list_concat(list_make2_oid(update->def->target, update->upstream), following->inputs);
	ListCell *cell;

	foreach (cell, update->spec->query.reads)
		tables = lappend_oid(tables, RangeVarGetRelid(lfirst(cell), NoLock, false));
	foreach (cell, tables)
	{
		if (!OidIsValid(lfirst_oid(cell)))
			continue;
		LockRelationOid(lfirst_oid(cell), AccessShareLock);
		(void) find_all_inheritors(lfirst_oid(cell), AccessShareLock, NULL);
	}
}

static void
record_progress(const Update *update)
{
	if (update->spec->once)
		definitions_set_state(update->def->id, FLOW_FINISHED, NULL);
	definitions_add_progress(update->def->id, &update->rows);
	notify_listeners(update->def, "loaded", &(LoadTotals){.rows = update->rows});
}

/*
 * The shape is seen to under the locks that keep it, and after the snapshot, so it fits every load.
 */
static bool
apply_inbox(void *arg)
{
	Following *following = arg;
	Update *update = &following->update;
	int64 flow = update->def->id;
	int guc_level = NewGUCNestLevel();

	if (inbox_has_backfill(flow) && !following->is_blind)
		wait_for_writers(following->inputs);

	tune_planner();
	lock_tables(following);
	update->snapshot = RegisterSnapshot(GetLatestSnapshot());
	update->inbox = inbox_take(flow, update->snapshot,
							   update->def->kind == FLOW_VIEW ? PG_INT64_MAX : MOST_LOADS);
	following->methods->shape(update);
	following->methods->apply(update);
	if (update->staged != NULL)
		tuplestore_end(update->staged->reldata);
	UnregisterSnapshot(update->snapshot);
	record_progress(update);
	AtEOXact_GUC(false, guc_level);
	return true;
}

static bool
attempt(Runner *runner, bool (*work)(void *arg), Following *following)
{
	ErrorContextCallback context = {error_context_stack, name_flow, runner->def};

	error_context_stack = &context;

	ErrorData *error = guarded(work, following);

	error_context_stack = context.previous;
	if (error != NULL)
		runner_fail(runner, error);
	return error == NULL;
}

/* Gives whether more is to be done at once. */
static bool
update_once(Runner *runner)
{
	Following following = {.update.def = runner->def};
	MemoryContext context = CurrentMemoryContext;
	int64 flow = runner->def->id;

	if (!attempt(runner, follow_inputs, &following) || !following.is_ready || inbox_is_empty(flow))
		return false;
	runner_commit(runner, COMMIT_USUAL);
	MemoryContextSwitchTo(context);
	runner_report(runner, "updating \"%s\"", runner->def->target_name);
	if (!attempt(runner, apply_inbox, &following))
		return false;

	TimestampTz now = GetCurrentTimestamp();

	if (following.is_blind)
		runner->turn->due_at =
			Max(runner->turn->due_at, now + REST_FACTOR * (now - runner->started_at));
	return following.update.inbox.loaded_count == MOST_LOADS;
}

static void
update_in_turn(Runner *runner)
{
	MemoryContext context =
		AllocSetContextCreate(runner->context, "autoloader update", ALLOCSET_DEFAULT_SIZES);
	bool more;

	do
	{
		MemoryContextSwitchTo(context);
		more = update_once(runner);
		runner_commit(runner, COMMIT_USUAL);
		MemoryContextReset(context);
	} while (more && runner->turn->kind == TURN_MANUAL);
	if (more)
		runner_due_by(runner, GetCurrentTimestamp());
}

/* Loads wake the flow; looking by the clock finds those of copy_into, and other changes. */
void
table_flow_step(Runner *runner)
{
	const FlowDef *def = runner->def;
	const char *name = quote_qualified_identifier(def->target_schema, def->target_name);
	int64 key = (int64) hash_bytes_extended((const unsigned char *) name, (int) strlen(name), 0);
	int64 schedule = def->pipeline.schedule;

	runner_due_by(runner,
				  runner->started_at + (schedule > 0 ? schedule : (int64) poll_interval * 1000));
	if (!runner_hold_definition(runner))
		return;
	if (pipeline_hold(LOCK_TARGET, key, ExclusiveLock, runner->turn->kind == TURN_MANUAL))
	{
		update_in_turn(runner);
		pipeline_let_go(LOCK_TARGET, key, ExclusiveLock);
	}
	else
		runner_due_by(runner, GetCurrentTimestamp() + USECS_PER_SEC / 5);
	runner_let_go_definition(runner);
}

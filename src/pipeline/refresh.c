/*
 * refresh.c
 *	  A full refresh: emptying a pipeline's tables and their history, so that all is read again.
 *
 * A table is truncated, which keeps its grants, indexes and dependent views, unless its definition
 * has outgrown it.  A materialized view keeps its rows until it has been computed again.
 */
#include "postgres.h"

#include "storage/lmgr.h"
#include "utils/lsyscache.h"

#include "catalog/expectations.h"
#include "catalog/inbox.h"
#include "catalog/retention.h"
#include "load/target.h"
#include "load/user_sql.h"
#include "pipeline/control.h"
#include "pipeline/derived/shape.h"
#include "pipeline/file_flow.h"
#include "pipeline/refresh.h"
#include "scan/raise.h"

#define GO_ON_HINT "To go on without such files, call autoloader.run with force => true."

typedef struct Refresh
{
	Runner runner;
	List *flows;
	List *sources; /* a Flow for each that fills the current table from files */
} Refresh;

static const Flow *
find_source(const Refresh *refresh, const LedgerEntry *entry)
{
	ListCell *cell;

	foreach (cell, refresh->sources)
	{
		const Flow *flow = lfirst(cell);

		if (source_covers(flow->source, flow->options, ledger_entry_path(entry)))
			return flow;
	}
	return NULL;
}

static void
check_reloadable(void *arg, LedgerEntry *entry)
{
	const Refresh *refresh = arg;
	FileInfo file;
	Fault fault;

	if (entry->loaded.rows.loaded == 0)
		return;

	const Flow *flow = find_source(refresh, entry);

	if (flow == NULL ||
		!flow->source->store->stat(flow->source->store, entry->file.url, &file, &fault))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("a full refresh of \"%s\" would lose the rows of \"%s\"",
					   refresh->runner.def->pipeline.name, printable(ledger_entry_path(entry))),
				entry->state == FILE_DISPLACED ? errdetail("Another file has taken its name.")
				: flow ? errdetail("The file cannot be read again: %s.", printable(fault.message))
					   : errdetail("The file is not in its source."),
				errhint(GO_ON_HINT));
}

static void
check_files(Refresh *refresh, Oid relid)
{
	Ledger *ledger = ledger_open(relid, true);
	ListCell *cell;

	refresh->sources = NIL;
	foreach (cell, refresh->flows)
	{
		Runner *opened = palloc(sizeof(Runner));

		*opened = refresh->runner;
		opened->def = lfirst(cell);
		if (opened->def->target != relid || opened->def->kind != FLOW_FILES)
			continue;
		file_flow_open(opened);
		refresh->sources = lappend(refresh->sources, &opened->flow);
	}
	ledger_each(ledger, check_reloadable, refresh);
	ledger_close(ledger);
}

/* The rows that another's flow made from tables would not come again. */
static void
check_other_flows(const FlowDef *def)
{
	ListCell *cell;

	foreach (cell, definitions_flows_into(def->target))
	{
		const FlowDef *other = lfirst(cell);

		if (other->pipeline.id != def->pipeline.id && other->kind != FLOW_FILES)
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("a full refresh of \"%s\" would lose the rows of pipeline \"%s\"",
						   def->pipeline.name, other->pipeline.name),
					errhint(GO_ON_HINT));
	}
}

/* Unbinds its flows if it is, so that they are not dropped with it. */
static bool
release_if_outgrown(const Refresh *refresh, Oid relid)
{
	bool outgrown = false;
	ListCell *cell;

	foreach (cell, refresh->flows)
		outgrown |= ((FlowDef *) lfirst(cell))->target == relid &&
					((FlowDef *) lfirst(cell))->state == FLOW_OUTGROWN;
	if (!outgrown || !shape_is_ours(relid))
		return false;
	foreach (cell, refresh->flows)
	{
		FlowDef *def = lfirst(cell);

		if (def->target != relid)
			continue;
		def->target = InvalidOid;
		definitions_store_flow(def);
	}
	return true;
}

static void
empty_table(Refresh *refresh, FlowDef *def, bool force)
{
	Oid relid = def->target;

	target_check_owner(relid);
	if (load_history_owner(relid) != relid)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot refresh a partition, whose history is that of its whole table"));
	if (def->kind == FLOW_VIEW && def->state != FLOW_OUTGROWN)
		return;
	LockRelationOid(relid, AccessExclusiveLock);
	if (!force)
	{
		check_files(refresh, relid);
		check_other_flows(def);
	}
	shape_drop_companion(def);
	retention_drop_all(relid);
	(void) definitions_revise_for(relid);
	user_sql(psprintf("%s TABLE %s", release_if_outgrown(refresh, relid) ? "DROP" : "TRUNCATE",
					  target_sql_name(relid)),
			 NULL);
}

static void
restart_flow(FlowDef *def)
{
	definitions_set_state(def->id, FLOW_ACTIVE, NULL);
	expectations_reset(def->id);
	inbox_clear(def->id);
	if (def->kind != FLOW_FILES)
		inbox_ask_for_backfill(def->id);
	else if (def->declaration != NULL)
		shape_make_declared(def, script_restore_flow(def->declaration)->table);
}

void
refresh_pipeline(const FlowDef *flow, bool force)
{
	Turn turn = {.flow = flow->id, .kind = TURN_MANUAL, .despite_pause = true};
	Refresh refresh;
	List *emptied = NIL;
	ListCell *cell;

	if (!runner_open(&refresh.runner, &turn))
		return;
	pipeline_quiesce(&flow->pipeline);
	refresh.flows = definitions_flows_of(flow->pipeline.name);
	foreach (cell, refresh.flows)
	{
		FlowDef *def = lfirst(cell);

		if (!OidIsValid(def->target) || list_member_oid(emptied, def->target))
			continue;
		emptied = lappend_oid(emptied, def->target);
		empty_table(&refresh, def, force);
	}
	foreach (cell, refresh.flows)
		restart_flow(lfirst(cell));
	definitions_store_pipeline(&refresh.runner.def->pipeline);
	runner_close(&refresh.runner);
}

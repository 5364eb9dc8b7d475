/*
 * changes.c
 *	  How a materialized view learns that a table of its own was changed otherwise than by a load.
 *
 * Each table gets a statement trigger.  It is an internal one, as a foreign key's are, so it is in
 * no dump and goes with the extension.  A view that finds one missing makes it, and starts afresh.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_trigger.h"
#include "catalog/catalog.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

#include "load/target.h"
#include "pipeline/view/changes.h"
#include "write/destination.h"

static Oid
trigger_function(void)
{
	GateResult function = gate_execute("SELECT 'autoloader.note_change'::regproc::oid", 0, NULL);

	return DatumGetObjectId(gate_value(&function, 0, 0));
}

/* How the table's trigger is enabled, or 0 if it has none. */
static char
trigger_state(Oid relid)
{
	Relation table = table_open(relid, AccessShareLock);
	char state = 0;

	for (int i = 0; table->trigdesc && i < table->trigdesc->numtriggers; i++)
		if (trigger_notes_changes(&table->trigdesc->triggers[i]))
			state = table->trigdesc->triggers[i].tgenabled;
	table_close(table, NoLock);
	return state;
}

static void
add_trigger(Oid relid)
{
	CreateTrigStmt *statement = makeNode(CreateTrigStmt);
	ObjectAddress function;

	ObjectAddressSet(function, ProcedureRelationId, trigger_function());
	statement->trigname = CHANGE_TRIGGER;
	statement->timing = TRIGGER_TYPE_AFTER;
	statement->events =
		TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE | TRIGGER_TYPE_TRUNCATE;

	ObjectAddress trigger = CreateTriggerFiringOn(statement, NULL, relid, InvalidOid, InvalidOid,
												  InvalidOid, function.objectId, InvalidOid, NULL,
												  true, false, TRIGGER_FIRES_ALWAYS);

	recordDependencyOn(&trigger, &function, DEPENDENCY_AUTO);
	CommandCounterIncrement();
}

/* Logical replication fires no statement triggers. */
static bool
is_replicated(Oid relid)
{
	return GATE("SELECT FROM pg_subscription_rel WHERE srrelid = $1::oid", ARG_TABLE(relid)).count >
		   0;
}

/* False if it cannot be watched. */
static bool
watch_table(const Update *update, Oid relid)
{
	char kind = get_rel_relkind(relid);

	if ((kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE) ||
		IsCatalogRelationOid(relid) || is_replicated(relid))
		return false;
	if (trigger_state(relid) == 0 &&
		pg_class_aclcheck(relid, GetUserId(), ACL_TRIGGER) == ACLCHECK_OK)
	{
		LockRelationOid(relid, ShareRowExclusiveLock);
		if (trigger_state(relid) == 0)
			add_trigger(relid);
		inbox_announce(load_history_owner(relid), INBOX_CHANGED);
		inbox_ask_for_backfill(update->def->id);
	}
	return trigger_state(relid) != 0 && trigger_state(relid) != TRIGGER_DISABLED;
}

/* Those behind views and row security too. */
static List *
relations_read(const char *sql)
{
	List *relations;
	List *functions;
	bool has_row_security;

	extract_query_dependencies((Node *) QueryRewrite(update_analyze(sql)), &relations, &functions,
							   &has_row_security);
	return relations;
}

/* A statement may name any table of a partition tree, so all of them are watched. */
List *
changes_watch(const Update *update, bool *is_blind)
{
	List *tables = NIL;
	ListCell *cell;

	foreach (cell, relations_read(update->spec->query.sql))
		if (get_rel_relkind(lfirst_oid(cell)) != RELKIND_VIEW)
			tables = list_concat(tables, find_all_inheritors(load_history_owner(lfirst_oid(cell)),
															 AccessShareLock, NULL));
	list_sort(tables, list_oid_cmp);
	list_deduplicate_oid(tables);
	foreach (cell, tables)
		*is_blind |= !watch_table(update, lfirst_oid(cell));
	return tables;
}

void
changes_unwatch_unread(void)
{
	GateResult unread =
		GATE("SELECT t.oid, t.tgrelid FROM pg_trigger t WHERE t.tgfoid = $1 AND NOT EXISTS ("
			 " SELECT FROM autoloader.flow_input i JOIN autoloader.flow f ON f.id = i.flow"
			 " WHERE i.input = t.tgrelid AND f.kind = 'v')",
			 ARG(OIDOID, ObjectIdGetDatum(trigger_function())));

	for (uint64 row = 0; row < unread.count; row++)
	{
		Oid relid = DatumGetObjectId(gate_value(&unread, row, 1));
		ObjectAddress trigger;

		ObjectAddressSet(trigger, TriggerRelationId, DatumGetObjectId(gate_value(&unread, row, 0)));
		if (pg_class_aclcheck(relid, GetUserId(), ACL_TRIGGER) == ACLCHECK_OK &&
			ConditionalLockRelationOid(relid, AccessExclusiveLock) && trigger_state(relid) != 0)
			performDeletion(&trigger, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
	}
}

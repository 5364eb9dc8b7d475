/*
 * target.c
 *	  The table that a flow fills: whether it may be filled, and what files are read into.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/catalog.h"
#include "catalog/namespace.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "catalog/history.h"
#include "compat.h"
#include "load/create.h"
#include "load/duplicates.h"
#include "load/target.h"
#include "load/user_sql.h"
#include "write/managed.h"

Oid
load_history_owner(Oid relid)
{
	List *ancestors = get_rel_relispartition(relid) ? get_partition_ancestors(relid) : NIL;

	return ancestors == NIL ? relid : llast_oid(ancestors);
}

char *
target_sql_name(Oid relid)
{
	return quote_qualified_identifier(get_namespace_name(get_rel_namespace(relid)),
									  get_rel_name(relid));
}

/* The table and all its partitions. */
static List *
table_tree(Oid relid)
{
	if (get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE)
		return list_make1_oid(relid);
	return find_all_inheritors(relid, NoLock, NULL);
}

static void
check_durable(Oid relid)
{
	char kind = get_rel_relkind(relid);
	const char *problem = NULL;

	if (kind == RELKIND_FOREIGN_TABLE)
		problem = "a foreign table";
	else if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE)
		problem = "not a table";
	else if (IsCatalogRelationOid(relid))
		problem = "a system catalog";
	else if (get_rel_persistence(relid) == RELPERSISTENCE_UNLOGGED)
		problem = "an unlogged table";
	else if (get_rel_persistence(relid) == RELPERSISTENCE_TEMP)
		problem = "a temporary table";

	if (problem != NULL)
		ereport(
			ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("cannot load into \"%s\", which is %s", get_rel_name(relid), problem),
			errdetail("Rows must commit and survive together with the record of their file."),
			errhint("Use INSERT INTO ... SELECT * FROM autoloader.read_files(...), which keeps no "
					"history."));
}

void
target_check(Oid relid)
{
	ListCell *cell;

	/* The writer knows which columns it fills, and checks those. */
	if (pg_class_aclcheck(relid, GetUserId(), ACL_INSERT) != ACLCHECK_OK &&
		pg_attribute_aclcheck_all(relid, GetUserId(), ACL_INSERT, ACLMASK_ANY) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, get_rel_name(relid));
	foreach (cell, table_tree(relid))
		check_durable(lfirst_oid(cell));
}

void
target_check_owner(Oid relid)
{
	if (!compat_owns_table(relid, GetUserId()))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, get_rel_name(relid));
}

static bool
leaf_has_row(Oid relid, const char *column)
{
	Relation relation = try_table_open(relid, AccessShareLock);

	if (relation == NULL)
		return false;

	AttrNumber attnum = column ? get_attnum(relid, column) : InvalidAttrNumber;
	TupleTableSlot *slot = table_slot_create(relation, NULL);
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	TableScanDesc scan = table_beginscan(relation, snapshot, 0, NULL);
	bool found = false;

	while (!found && table_scan_getnextslot(scan, ForwardScanDirection, slot))
	{
		CHECK_FOR_INTERRUPTS();
		found = attnum == InvalidAttrNumber || !slot_attisnull(slot, attnum);
	}
	table_endscan(scan);
	UnregisterSnapshot(snapshot);
	ExecDropSingleTupleTableSlot(slot);
	table_close(relation, AccessShareLock);
	return found;
}

static bool
may_select(Oid relid)
{
	return pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK;
}

/*
 * Any row, or one where the column is not null.  Loading needs no SELECT, so this uses SQL only for
 * rows on other machines.
 */
static bool
has_row(Oid relid, const char *column)
{
	ListCell *cell;

	if (managed_by_citus(relid) && may_select(relid))
		return user_sql(psprintf("SELECT FROM %s WHERE %s IS NOT NULL LIMIT 1",
								 target_sql_name(relid), column ? column : "true"),
						NULL) > 0;
	foreach (cell, find_all_inheritors(relid, NoLock, NULL))
	{
		if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_RELATION &&
			leaf_has_row(lfirst_oid(cell), column))
			return true;
	}
	return false;
}

bool
target_is_empty(Oid relid)
{
	return !has_row(relid, NULL) && (!managed_by_citus(relid) || may_select(relid));
}

static bool
has_loaded_row(Oid relid)
{
	if (get_attnum(relid, "_load_id") != InvalidAttrNumber)
		return has_row(relid, "_load_id");
	return history_is_with_root(relid) && has_row(relid, NULL);
}

/* A table restored or detached on its own has lost its ledger, so its files would load twice. */
static void
check_history(const Flow *flow, Oid root)
{
	if (get_rel_relkind(root) == RELKIND_PARTITIONED_TABLE)
		history_adopt(root, list_delete_first(table_tree(root)));

	/* History is read again last, as the rows may be those of a first load that just committed. */
	if (flow->options->force || history_find_schema(root, "").has_history ||
		!has_loaded_row(flow->relid) || history_find_schema(root, "").has_history)
		return;
	ereport(
		ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
		errmsg("table \"%s\" holds loaded rows, but has no history of their files",
			   get_rel_name(flow->relid)),
		errdetail("It was restored, copied or detached on its own, so its files would load twice."),
		errhint("Mark the files that it holds with autoloader.skip_files(target, path), or load "
				"them anyway with the option \"force\"."));
}

/*
 * The table is left unlocked, so that a caller who then waits for another's claim does not keep
 * that other from adding a column.
 */
bool
load_prepare_target(LoadRun *run, const FileInfo *files, int count)
{
	Flow *flow = run->flow;

	if (!OidIsValid(flow->relid))
		flow->relid = RangeVarGetRelid(flow->target, NoLock, true);
	if (!OidIsValid(flow->relid) && !create_target(flow, files, count))
		return false;

	Relation table = relation_open(flow->relid, AccessShareLock);

	target_check(flow->relid);
	run->owner = load_history_owner(flow->relid);
	check_history(flow, run->owner);
	relation_close(table, AccessShareLock);
	if (flow->options->skip_duplicate_content)
		duplicates_prepare_search(run->owner);
	return true;
}

/* A query's "source" is inferred afresh for another path, or other instructions on types. */
static const char *
source_scope(const Flow *flow)
{
	const Options *options = flow->options;

	return psprintf("%s\n%s\n%s\n%d", flow->source->url, options->schema ? options->schema : "",
					options->schema_hints ? options->schema_hints : "",
					options->values.infer_types);
}

static EvolutionMode
table_mode(const Flow *flow, const Schema *table, bool made_table)
{
	const Options *options = flow->options;

	if (options->evolution != EVOLVE_DEFAULT)
		return options->evolution;
	if (options->merge_schema == CHOICE_YES)
		return EVOLVE_ADD;
	if (made_table && options->merge_schema != CHOICE_NO && options->schema == NULL &&
		compat_owns_table(flow->relid, GetUserId()))
		return EVOLVE_ADD;
	return schema_find_role(table, COLUMN_RESCUED) >= 0 ? EVOLVE_RESCUE : EVOLVE_FAIL;
}

Layout
layout_for_new_table(const Flow *flow)
{
	Layout layout = {.table = schema_for_new_table(flow->options), .scope = "", .mode = EVOLVE_ADD};

	layout.input = layout.table;
	if (flow->query != NULL)
	{
		layout.input = schema_for_query(flow->options);
		layout.scope = source_scope(flow);
	}
	return layout;
}

static void
mark_serial_columns(Schema *schema, Relation table)
{
	const TupleConstr *constraints = RelationGetDescr(table)->constr;

	for (int i = 0; constraints != NULL && i < constraints->num_defval; i++)
	{
		Node *value = strip_implicit_coercions(stringToNode(constraints->defval[i].adbin));

		if (IsA(value, FuncExpr) && ((FuncExpr *) value)->funcid == F_NEXTVAL)
			schema->columns[constraints->defval[i].adnum - 1].is_identity = true;
	}
}

Layout
layout_open(const Flow *flow, LOCKMODE lock)
{
	Relation table = try_table_open(flow->relid, lock);

	if (table == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("table \"%s\" was dropped during the load", flow->target->relname));

	Layout layout = {
		.table = schema_from_tupdesc(RelationGetDescr(table), flow->options),
		.scope = flow->query ? source_scope(flow) : "",
	};
	KnownSchema known = history_find_schema(load_history_owner(flow->relid), layout.scope);

	mark_serial_columns(layout.table, table);
	table_close(table, NoLock);
	layout.mode = table_mode(flow, layout.table, known.made_table);
	layout.input = flow->query ? schema_for_query(flow->options) : layout.table;
	layout.is_stored = known.columns != NULL;
	if (layout.is_stored && flow->query != NULL)
		schema_restore(layout.input, known.columns);
	else if (layout.is_stored)
		schema_recall(layout.input, known.columns, flow->relid);
	return layout;
}

/* A query chooses its fields, so "source" may grow even where the table's columns are fixed. */
EvolutionMode
layout_input_mode(const Layout *layout, const Flow *flow)
{
	const Options *options = flow->options;

	if (flow->query != NULL && options->evolution == EVOLVE_DEFAULT && options->schema == NULL)
		return EVOLVE_ADD;
	return layout->mode;
}

void
layout_store(const Layout *layout, const Flow *flow, const char *change, const char *url)
{
	SchemaVersion version = {
		.scope = layout->scope,
		.columns = schema_to_jsonb(layout->input, flow->query ? InvalidOid : flow->relid),
		.change = change,
		.url = url,
	};

	history_add_schema(load_history_owner(flow->relid), &version);
}

void
target_begin_history(const Flow *flow)
{
	Flow plain = *flow;

	plain.query = NULL;

	Layout layout = layout_open(&plain, AccessShareLock);

	if (!layout.is_stored)
		layout_store(&layout, &plain, "first seen", NULL);
}

/*
 * destination.c
 *	  Looks the table over: its columns, the user's rights, and which writer it needs.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/transam.h"
#include "access/xlog.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "rewrite/rewriteHandler.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rls.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "base/limits.h"
#include "write/managed.h"
#include "write/merge.h"
#include "write/postponed.h"
#include "write/destination.h"

static bool
is_users_volatile_function(Oid function, void *context)
{
	if (function < FirstNormalObjectId)
		return false;

	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for function %u", function);

	Form_pg_proc form = (Form_pg_proc) GETSTRUCT(tuple);
	bool result = form->provolatile == PROVOLATILE_VOLATILE && form->prolang != ClanguageId;

	ReleaseSysCache(tuple);
	return result;
}

/* Such a default may count on seeing the rows before its own, so it cannot be computed ahead. */
static bool
may_read_table(Node *node, void *context)
{
	return node && (check_functions_in_node(node, is_users_volatile_function, NULL) ||
					expression_tree_walker(node, may_read_table, NULL));
}

static void
describe_columns(Destination *target)
{
	for (int i = 0; i < target->desc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(target->desc, i);
		DestinationColumn *column = &target->columns[i];

		if (attribute->attisdropped || attribute->attgenerated)
			continue;

		Node *value = build_column_default(target->rel, i + 1);

		if (may_read_table(value, NULL))
			target->direct = false;
		column->default_value = value ? expression_planner((Expr *) value) : NULL;
		column->checked_domain = DomainHasConstraints(attribute->atttypid);
	}
}

static bool
is_builtin_constraint(const Trigger *trigger)
{
	return trigger->tgisinternal && (RI_FKey_trigger_type(trigger->tgfoid) != RI_TRIGGER_NONE ||
									 trigger->tgfoid == F_UNIQUE_KEY_RECHECK);
}

static bool
would_fire(const Destination *target, const Trigger *trigger)
{
	return trigger->tgenabled != TRIGGER_DISABLED && !trigger_notes_changes(trigger) &&
		   (TRIGGER_FOR_INSERT(trigger->tgtype) ||
			(target->merge && TRIGGER_FOR_UPDATE(trigger->tgtype)));
}

static bool
is_heap_or_partitioned(char kind, Oid access_method)
{
	return kind == RELKIND_PARTITIONED_TABLE ||
		   (kind == RELKIND_RELATION && access_method == HEAP_TABLE_AM_OID);
}

bool
destination_allows_direct(const Destination *target, Relation rel)
{
	for (int i = 0; rel->trigdesc && i < rel->trigdesc->numtriggers; i++)
	{
		const Trigger *trigger = &rel->trigdesc->triggers[i];

		if (would_fire(target, trigger) && !is_builtin_constraint(trigger))
			return false;
	}
	return is_heap_or_partitioned(rel->rd_rel->relkind, rel->rd_rel->relam);
}

static void
survey_relation(Destination *target, Relation rel)
{
	target->direct &= destination_allows_direct(target, rel);
	for (int i = 0; !target->postponed && rel->trigdesc && i < rel->trigdesc->numtriggers; i++)
	{
		const Trigger *trigger = &rel->trigdesc->triggers[i];

		if (would_fire(target, trigger) && postponed_takes(rel, trigger))
			target->postponed = postponed_create(target);
	}
}

/*
 * A load touches few of many partitions, so those without triggers are neither opened nor locked.
 */
static void
survey_partition(Destination *target, Oid relid)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));

	if (!HeapTupleIsValid(tuple))
		return;

	Form_pg_class form = (Form_pg_class) GETSTRUCT(tuple);
	bool has_triggers = form->relhastriggers;

	target->direct &= is_heap_or_partitioned(form->relkind, form->relam);
	target->partitions_add_checks |= form->relchecks > target->rel->rd_rel->relchecks;
	ReleaseSysCache(tuple);

	Relation partition = has_triggers ? try_table_open(relid, AccessShareLock) : NULL;

	if (partition)
	{
		survey_relation(target, partition);
		table_close(partition, AccessShareLock);
	}
}

static void
survey_table(Destination *target)
{
	Relation rel = target->rel;
	ListCell *cell;

	target->managed = managed_tables_possible();
	if (target->managed || rel->rd_rules ||
		check_enable_rls(RelationGetRelid(rel), InvalidOid, false) == RLS_ENABLED)
		target->direct = false;

	survey_relation(target, rel);
	if (rel->rd_rel->relkind != RELKIND_PARTITIONED_TABLE)
		return;

	List *tree = find_all_inheritors(RelationGetRelid(rel), NoLock, NULL);

	for_each_from (cell, tree, 1)
		survey_partition(target, lfirst_oid(cell));
}

/* A NULL key that fits no partition must not be taken for a partition that is yet to be made. */
static void
require_partition_keys(Destination *target)
{
	PartitionKey key = RelationGetPartitionKey(target->rel);
	PartitionBoundInfo bounds = RelationGetPartitionDesc(target->rel, true)->boundinfo;
	bool null_fits = key->strategy != PARTITION_STRATEGY_RANGE ||
					 (bounds && partition_bound_has_default(bounds));

	for (int i = 0; i < key->partnatts; i++)
	{
		int column = key->partattrs[i] - 1;

		if (column >= 0 && (!null_fits || TupleDescAttr(target->desc, column)->attnotnull))
			target->columns[column].required = true;
	}
}

static void
require_columns(Destination *target)
{
	for (int i = 0; i < target->desc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(target->desc, i);
		DestinationColumn *column = &target->columns[i];

		/* Under INSERT, a trigger may yet give the column a value. */
		column->required = column->merge_key || column->sequence ||
						   (target->direct && attribute->attnotnull && !attribute->attgenerated);
	}
	if (target->rel->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
		require_partition_keys(target);
}

/* On the table, or else on the column; on any column if that is -1. */
static void
check_right(const Destination *target, int column, AclMode right)
{
	Oid relid = RelationGetRelid(target->rel);
	AclResult result = pg_class_aclcheck(relid, GetUserId(), right);

	if (result != ACLCHECK_OK)
		result = column < 0
					 ? pg_attribute_aclcheck_all(relid, GetUserId(), right, ACLMASK_ANY)
					 : pg_attribute_aclcheck(relid, (AttrNumber) (column + 1), GetUserId(), right);
	if (result != ACLCHECK_OK)
		aclcheck_error(result, get_relkind_objtype(target->rel->rd_rel->relkind),
					   RelationGetRelationName(target->rel));
}

static Destination *
open_table(Oid relid, bool direct)
{
	Destination *target = palloc0(sizeof(Destination));

	target->rel = table_open(relid, RowExclusiveLock);
	target->desc = RelationGetDescr(target->rel);
	target->columns = palloc0(target->desc->natts * sizeof(DestinationColumn));
	target->direct = direct;
	target->context = CurrentMemoryContext;
	target->current_row = -1;
	return target;
}

Destination *
destination_open(Oid relid, const Options *options, bool force_insert)
{
	PreventCommandIfReadOnly("INSERT");

	Destination *target = open_table(relid, !force_insert);

	target->schema = schema_from_tupdesc(target->desc, options);
	check_right(target, -1, ACL_INSERT);

	describe_columns(target);
	if (options->merge_keys)
		target->merge = merge_create(target, options);
	survey_table(target);
	require_columns(target);
	return target;
}

static bool
has_volatile_check(const TupleConstr *constraints)
{
	for (int i = 0; constraints && i < constraints->num_check; i++)
		if (contain_volatile_functions(stringToNode(constraints->check[i].ccbin)))
			return true;
	return false;
}

/* A batch is checked before any of it is written, which a volatile CHECK could notice. */
Destination *
destination_open_for_insert(Oid relid)
{
	Destination *target = open_table(relid, true);

	/* Through a view, the policies in force are not the current user's. */
	if (target->rel->rd_rel->relrowsecurity || has_volatile_check(target->desc->constr))
		target->direct = false;
	else
		survey_table(target);
	target->direct &= !target->postponed && !target->partitions_add_checks;
	return target;
}

void
destination_close(Destination *target)
{
	table_close(target->rel, NoLock);
}

void
destination_check_rights(Destination *target, const Slice *batch)
{
	for (int i = 0; i < target->desc->natts; i++)
	{
		DestinationColumn *column = &target->columns[i];

		if (column->permitted ||
			!(batch->columns[i].values || column->merge_key || column->sequence))
			continue;

		check_right(target, i, ACL_INSERT);
		if (target->merge)
			check_right(target, i, ACL_SELECT);
		if (target->merge && destination_updates_column(target, i))
			check_right(target, i, ACL_UPDATE);
		column->permitted = true;
	}
}

/*
 * Left alone, the loading process would write and flush nearly all of its WAL itself, as the
 * buffers fill long before the WAL writer next looks.  This hands the work to that process, and so
 * to another core.  The commit waits for the flush as ever.
 */
static void
wake_wal_writer(void)
{
	XLogSetAsyncXactLSN(XactLastRecEnd);
}

/*
 * With a ring, the loading process must write out every page itself.  So, like a sequential scan,
 * it takes one only when it has filled a quarter of the shared buffers.
 */
BufferAccessStrategy
destination_ring(Destination *target, size_t bytes)
{
	if (target->bytes_written % MEGABYTE + bytes >= MEGABYTE)
		wake_wal_writer();
	target->bytes_written += bytes;
	if (!target->ring && target->bytes_written / BLCKSZ > (uint64) NBuffers / 4)
	{
		MemoryContext caller = MemoryContextSwitchTo(target->context);

		target->ring = GetAccessStrategy(BAS_BULKWRITE);
		MemoryContextSwitchTo(caller);
	}
	return target->ring;
}

bool
destination_updates_column(const Destination *target, int column)
{
	return !target->columns[column].merge_key && !TupleDescAttr(target->desc, column)->attidentity;
}

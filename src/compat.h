/*
 * compat.h
 *	  All differences between the supported PostgreSQL versions, 15 to 18.
 */
#ifndef COMPAT_H
#define COMPAT_H

#if PG_VERSION_NUM < 150000
#error "pg_autoloader needs PostgreSQL 15 or later"
#endif

#include "access/attmap.h"
#include "access/genam.h"
#include "access/tableam.h"
#include "catalog/pg_foreign_server.h"
#include "commands/explain.h"
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "parser/parse_relation.h"
#include "parser/parse_type.h"
#include "utils/acl.h"
#include "utils/datetime.h"
#include "utils/snapmgr.h"

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif
#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif

static inline bool
compat_owns_table(Oid relid, Oid role)
{
#if PG_VERSION_NUM >= 160000
	return object_ownercheck(RelationRelationId, relid, role);
#else
	return pg_class_ownercheck(relid, role);
#endif
}

static inline bool
compat_may_use_server(Oid server, Oid role)
{
#if PG_VERSION_NUM >= 160000
	return object_aclcheck(ForeignServerRelationId, server, role, ACL_USAGE) == ACLCHECK_OK;
#else
	return pg_foreign_server_aclcheck(server, role, ACL_USAGE) == ACLCHECK_OK;
#endif
}

static inline TypeName *
compat_parse_type_name(const char *text)
{
#if PG_VERSION_NUM >= 160000
	return typeStringToTypeName(text, NULL);
#else
	return typeStringToTypeName(text);
#endif
}

/* The name is in lower case.  Sets "zone" if the offset has changed over time, else "offset". */
static inline bool
compat_find_zone_abbreviation(char *name, int *offset, pg_tz **zone)
{
#if PG_VERSION_NUM >= 160000
	DateTimeErrorExtra extra;
	int type;

	return DecodeTimezoneAbbrev(0, name, &type, offset, zone, &extra) == 0 && type != UNKNOWN_FIELD;
#else
	return DecodeTimezoneAbbrev(0, name, offset, zone) != UNKNOWN_FIELD;
#endif
}

/* Must follow any change made through TupleDescAttr(). */
static inline void
compat_attribute_changed(TupleDesc desc, int index)
{
#if PG_VERSION_NUM >= 180000
	populate_compact_attribute(desc, index);
#endif
}

static inline AttrMap *
compat_map_attributes_by_name(TupleDesc from, TupleDesc to)
{
#if PG_VERSION_NUM >= 160000
	return build_attrmap_by_name(from, to, false);
#else
	return build_attrmap_by_name(from, to);
#endif
}

/* The names and Vars of the columns for which a whole-row Var stands. */
static inline void
compat_expand_whole_row(RangeTblEntry *entry, const Var *row, List **names, List **vars)
{
#if PG_VERSION_NUM >= 180000
	expandRTE(entry, row->varno, (int) row->varlevelsup, row->varreturningtype, row->location,
			  false, names, vars);
#else
	expandRTE(entry, row->varno, (int) row->varlevelsup, row->location, false, names, vars);
#endif
}

/* Makes this the range table's only entry. */
static inline void
compat_init_range_table(EState *estate, RangeTblEntry *entry)
{
#if PG_VERSION_NUM >= 160000
	List *permissions = NIL;

	addRTEPermissionInfo(&permissions, entry);
#endif
#if PG_VERSION_NUM >= 180000
	ExecInitRangeTable(estate, list_make1(entry), permissions, bms_make_singleton(1));
#elif PG_VERSION_NUM >= 160000
	ExecInitRangeTable(estate, list_make1(entry), permissions);
#else
	ExecInitRangeTable(estate, list_make1(entry));
#endif
}

static inline void
compat_run_to_end(QueryDesc *query)
{
#if PG_VERSION_NUM >= 180000
	ExecutorRun(query, ForwardScanDirection, 0);
#else
	ExecutorRun(query, ForwardScanDirection, 0, true);
#endif
}

static inline IndexScanDesc
compat_begin_index_scan(Relation table, Relation index, Snapshot snapshot, int keys)
{
#if PG_VERSION_NUM >= 180000
	return index_beginscan(table, index, snapshot, NULL, keys, 0);
#else
	return index_beginscan(table, index, snapshot, keys, 0);
#endif
}

/* Whether a row that is not yet in the table would conflict with one that is. */
static inline bool
compat_index_has_conflict(ResultRelInfo *info, TupleTableSlot *slot, EState *estate, Oid index)
{
	ItemPointerData other;

#if PG_VERSION_NUM >= 180000
	ItemPointerData none;

	ItemPointerSetInvalid(&none);
	return !ExecCheckIndexConstraints(info, slot, estate, &other, &none, list_make1_oid(index));
#else
	return !ExecCheckIndexConstraints(info, slot, estate, &other, list_make1_oid(index));
#endif
}

/* With "conflict", a duplicate in the arbiters, or if NIL in any index, sets it and is no error. */
static inline List *
compat_insert_index_tuples(ResultRelInfo *info, TupleTableSlot *slot, EState *estate, bool update,
						   bool *conflict, List *arbiters)
{
#if PG_VERSION_NUM >= 160000
	return ExecInsertIndexTuples(info, slot, estate, update, conflict != NULL, conflict, arbiters,
								 false);
#else
	return ExecInsertIndexTuples(info, slot, estate, update, conflict != NULL, conflict, arbiters);
#endif
}

/* What table_tuple_update() says of the indexes that need the new version. */
#if PG_VERSION_NUM >= 160000
typedef TU_UpdateIndexes CompatIndexUpdate;
#else
typedef bool CompatIndexUpdate;
#endif

static inline List *
compat_index_new_version(ResultRelInfo *info, TupleTableSlot *slot, EState *estate,
						 CompatIndexUpdate update)
{
#if PG_VERSION_NUM >= 160000
	if (update == TU_None)
		return NIL;
	return ExecInsertIndexTuples(info, slot, estate, false, false, NULL, NIL,
								 update == TU_Summarizing);
#else
	return update ? ExecInsertIndexTuples(info, slot, estate, false, false, NULL, NIL) : NIL;
#endif
}

/* For a table with only B-trees.  False if another transaction has changed the row, or is to. */
static inline bool
compat_update_row(Relation relation, ItemPointer tid, TupleTableSlot *slot, CommandId command,
				  bool wait, bool *needs_indexing)
{
#if PG_VERSION_NUM >= 160000
	TU_UpdateIndexes indexes = TU_None;
#else
	bool indexes = false;
#endif
	TM_FailureData failure;
	LockTupleMode mode;
	TM_Result result = table_tuple_update(relation, tid, slot, command, SnapshotAny,
										  InvalidSnapshot, wait, &failure, &mode, &indexes);

	*needs_indexing = indexes != 0;
	return result == TM_Ok;
}

/* The plain path of a foreign table, with its rows and costs yet to be set. */
static inline Path *
compat_foreign_scan_path(PlannerInfo *root, RelOptInfo *rel)
{
	Relids outer = rel->lateral_relids;

#if PG_VERSION_NUM >= 180000
	return &create_foreignscan_path(root, rel, NULL, 0, 0, 0, 0, NIL, outer, NULL, NIL, NIL)->path;
#elif PG_VERSION_NUM >= 170000
	return &create_foreignscan_path(root, rel, NULL, 0, 0, 0, NIL, outer, NULL, NIL, NIL)->path;
#else
	return &create_foreignscan_path(root, rel, NULL, 0, 0, 0, NIL, outer, NULL, NIL)->path;
#endif
}

/* Puts the expressions of GROUP BY back where the query uses them. */
static inline void
compat_flatten_groups(Query *query)
{
#if PG_VERSION_NUM >= 180000
	if (!query->hasGroupRTE)
		return;
	query->targetList = (List *) flatten_group_exprs(NULL, query, (Node *) query->targetList);
	query->havingQual = flatten_group_exprs(NULL, query, query->havingQual);
#endif
}

#endif

/*
 * compat.h
 *	  All differences between the supported PostgreSQL versions, 15 to 18.
 */
#ifndef COMPAT_H
#define COMPAT_H

#if PG_VERSION_NUM < 150000
#error "pg_autoloader needs PostgreSQL 15 or later"
#endif

#include "access/tableam.h"
#include "executor/executor.h"
#include "optimizer/pathnode.h"
#include "utils/acl.h"
#include "utils/snapmgr.h"

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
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

/* Updates a row that we have locked, in a table with only B-trees.  True if they need the row. */
static inline bool
compat_update_row(Relation relation, ItemPointer tid, TupleTableSlot *slot)
{
#if PG_VERSION_NUM >= 160000
	TU_UpdateIndexes indexes;

	simple_table_tuple_update(relation, tid, slot, SnapshotAny, &indexes);
	return indexes == TU_All;
#else
	bool indexes;

	simple_table_tuple_update(relation, tid, slot, SnapshotAny, &indexes);
	return indexes;
#endif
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

#endif

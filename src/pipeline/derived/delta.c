/*
 * delta.c
 *	  Finding the rows of some loads in a table of any size.
 *
 * A BRIN index matches every range that it has not summarized, and only VACUUM would do that, some
 * day.  So each update summarizes what was added since the last, and reads just that once more.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "compat.h"
#include "load/target.h"
#include "load/user_sql.h"
#include "pipeline/derived/delta.h"

bool
delta_is_possible(Oid relid)
{
	char kind = get_rel_relkind(relid);

	return (kind == RELKIND_RELATION || kind == RELKIND_PARTITIONED_TABLE) &&
		   get_atttype(relid, get_attnum(relid, "_load_id")) == INT8OID;
}

/* An index that starts with _load_id, or InvalidOid. */
static Oid
find_index(Oid relid, bool *is_brin)
{
	Relation table = table_open(relid, AccessShareLock);
	Oid found = InvalidOid;
	ListCell *cell;

	foreach (cell, RelationGetIndexList(table))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);
		Oid method = index->rd_rel->relam;

		if (index->rd_index->indisvalid && (method == BRIN_AM_OID || method == BTREE_AM_OID) &&
			index->rd_index->indkey.values[0] == get_attnum(relid, "_load_id") &&
			RelationGetIndexPredicate(index) == NIL)
		{
			found = lfirst_oid(cell);
			*is_brin = method == BRIN_AM_OID;
		}
		index_close(index, AccessShareLock);
	}
	table_close(table, NoLock);
	return found;
}

/* Looks again under a lock that keeps out a sibling with the same idea. */
void
delta_make_index(Oid relid)
{
	bool is_brin;

	if (!compat_owns_table(relid, GetUserId()) || OidIsValid(find_index(relid, &is_brin)))
		return;
	LockRelationOid(relid, ShareRowExclusiveLock);
	if (!OidIsValid(find_index(relid, &is_brin)))
		user_sql(psprintf("CREATE INDEX ON %s USING brin (_load_id) WITH (pages_per_range = 64)",
						  target_sql_name(relid)),
				 NULL);
}

/* If the lock is taken, whoever has it is VACUUM or a sibling, and does the same. */
static void
summarize(Oid relid)
{
	bool is_brin;
	Oid index =
		get_rel_relkind(relid) == RELKIND_RELATION ? find_index(relid, &is_brin) : InvalidOid;

	if (!OidIsValid(index) || !is_brin || !compat_owns_table(relid, GetUserId()) ||
		!ConditionalLockRelationOid(relid, ShareUpdateExclusiveLock))
		return;
	DirectFunctionCall1(brin_summarize_new_values, ObjectIdGetDatum(index));
	UnlockRelationOid(relid, ShareUpdateExclusiveLock);
}

Schema *
delta_schema(const char *sql)
{
	return schema_from_tupdesc(update_describe(sql), options_parse(NULL, NULL, SCOPE_STREAM));
}

/* The index would be searched once for each id of a list, so it gets only their range. */
char *
delta_select(const Update *update, bool whole)
{
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "SELECT * FROM %s", target_sql_name(update->upstream));
	if (whole)
		return sql.data;

	const int64 *ids = update->inbox.loaded;
	int count = update->inbox.loaded_count;

	appendStringInfo(&sql, " WHERE _load_id BETWEEN " INT64_FORMAT " AND " INT64_FORMAT, ids[0],
					 ids[count - 1]);
	if (ids[count - 1] - ids[0] == count - 1)
		return sql.data;
	for (int i = 0; i < count; i++)
		appendStringInfo(&sql, "%s" INT64_FORMAT, i == 0 ? " AND _load_id + 0 = ANY ('{" : ",",
						 ids[i]);
	appendStringInfoString(&sql, "}')");
	return sql.data;
}

/* The statistics lag behind the newest loads, so the planner cannot be left to choose. */
int
delta_begin(const Update *update, bool whole)
{
	int level = NewGUCNestLevel();
	ListCell *cell;

	if (!OidIsValid(update->upstream))
		return level;
	foreach (cell, find_all_inheritors(update->upstream, AccessShareLock, NULL))
		summarize(lfirst_oid(cell));
	if (!whole)
		set_config_option("enable_seqscan", "off", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE,
						  true, 0, false);
	return level;
}

void
delta_end(int level)
{
	AtEOXact_GUC(true, level);
}

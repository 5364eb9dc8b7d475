/*
 * replace.c
 *	  Taking a file's earlier rows out of the table.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"

#include "load/piece.h"
#include "load/user_sql.h"

static bool
has_load_id(const Flow *flow)
{
	return get_attnum(flow->relid, "_load_id") != InvalidAttrNumber;
}

const char *
replace_obstacle(const Flow *flow)
{
	if (!has_load_id(flow))
		return flow->options->merge_keys
				   ? NULL
				   : "the table has no column \"_load_id\", and no \"mergeKeys\" "
					 "are given";
	if (pg_class_aclmask(flow->relid, GetUserId(), ACL_SELECT | ACL_DELETE, ACLMASK_ALL) !=
		(ACL_SELECT | ACL_DELETE))
		return "that needs SELECT and DELETE on the table";
	if (check_enable_rls(flow->relid, InvalidOid, true) == RLS_ENABLED)
		return "row security may hide some of them";
	return NULL;
}

/* A table whose rows a DELETE on this one would delete or change, or NULL. */
static char *
cascade_destination(Oid relid)
{
	GateResult result = GATE("SELECT conrelid::regclass::text FROM pg_constraint "
							 "WHERE contype = 'f' AND confdeltype IN ('c', 'n', 'd')"
							 "  AND (confrelid = $1 OR confrelid IN ("
							 "    SELECT relid FROM pg_partition_tree($1))) LIMIT 1",
							 ARG_TABLE(relid));

	return result.count > 0 ? gate_string(&result, 0, 0) : NULL;
}

uint64
replace_delete_rows(const Flow *flow, ArrayType *load_ids)
{
	if (!has_load_id(flow))
		return 0;

	GateArg ids = arg_pointer(INT8ARRAYOID, load_ids);
	char *rows = psprintf("FROM %s WHERE _load_id::pg_catalog.int8 OPERATOR(pg_catalog.=) ANY ($1)",
						  target_sql_name(flow->relid));
	char *destination = cascade_destination(flow->relid);

	if (destination == NULL)
		return user_sql(psprintf("DELETE %s", rows), &ids);
	if (user_sql(psprintf("SELECT %s LIMIT 1", rows), &ids) > 0)
		ereport(ERROR, errcode(ERRCODE_FOREIGN_KEY_VIOLATION),
				errmsg("deleting them would cascade to table %s", destination));
	return 0;
}

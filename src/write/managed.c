/*
 * managed.c
 *	  Extensions that keep a table's rows elsewhere than in its heap, where only SQL reaches them.
 */
#include "postgres.h"

#include "catalog/pg_namespace.h"
#include "commands/extension.h"
#include "utils/lsyscache.h"

#include "catalog/gate.h"
#include "write/managed.h"

bool
managed_tables_possible(void)
{
	static const char *const extensions[] = {"citus", "timescaledb", "pg_pathman"};

	for (size_t i = 0; i < lengthof(extensions); i++)
		if (OidIsValid(get_extension_oid(extensions[i], true)))
			return true;
	return false;
}

bool
managed_by_citus(Oid relid)
{
	if (!OidIsValid(get_relname_relid("pg_dist_partition", PG_CATALOG_NAMESPACE)))
		return false;
	return GATE("SELECT FROM pg_dist_partition WHERE logicalrelid = $1", ARG_TABLE(relid)).count >
		   0;
}

void
managed_refuse_citus(Oid relid, const char *what, const char *hint)
{
	if (managed_by_citus(relid))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("%s cannot use Citus table \"%s\"", what, get_rel_name(relid)),
				errhint("%s", hint));
}

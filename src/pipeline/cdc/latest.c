/*
 * latest.c
 *	  AUTO CDC where only a key's latest event counts: type 1 without IGNORE NULL UPDATES.
 *
 * A row of the table is its key's latest event, so only deletes and truncations are kept apart.
 */
#include "postgres.h"

#include "pipeline/cdc/cdc.h"

static void
keep_tombstones(const Update *update, const Cdc *cdc)
{
	update_run(
		update,
		"INSERT INTO %1$s (%2$s, __sequence, __delete, __truncate)"
		" SELECT %2$s, __sequence, __delete, __truncate FROM __staged WHERE __delete OR __truncate",
		cdc->kept, shape_join(cdc->keys, "%s", ", "));
	if (cdc->spec->truncate_when != NULL)
		update_run(update,
				   "WITH t AS MATERIALIZED (SELECT __sequence AS at FROM __staged WHERE __truncate"
				   "  ORDER BY 1 DESC LIMIT 1)"
				   " DELETE FROM %1$s e WHERE EXISTS (TABLE t) AND e.%2$s <= (TABLE t)",
				   cdc->target, cdc->stored_sequence);
}

/* Each key's latest new event, unless a truncation overrules it. */
static char *
select_winners(const Cdc *cdc)
{
	return psprintf("SELECT DISTINCT ON (%1$s) * FROM __staged e WHERE %2$s ORDER BY %1$s, "
					"__sequence DESC, %3$s",
					shape_join(cdc->keys, "%s", ", "), cdc_after_truncation(cdc),
					cdc_tie_order(cdc));
}

/* Asked only for a key that has no row, since a row is later than its key's deletes. */
static const char *
is_buried(const Cdc *cdc)
{
	if (cdc->spec->delete_when == NULL)
		return "false";
	return psprintf(
		"EXISTS (SELECT FROM %s k WHERE %s AND k.__delete AND k.__sequence >= e.__sequence)",
		cdc->kept, shape_join(cdc->keys, "k.%1$s = e.%1$s", " AND "));
}

int64
cdc_apply_latest(const Update *update, const Cdc *cdc)
{
	Schema *written = shape_of(schema_tupdesc(cdc->columns));

	if (strcmp(cdc->stored_sequence, "__sequence") == 0)
		shape_add(written, "__sequence", InvalidOid, -1);
	if (cdc->spec->delete_when != NULL || cdc->spec->truncate_when != NULL)
		keep_tombstones(update, cdc);
	return update_run(update,
					  "MERGE INTO %1$s t USING (%2$s) e ON %3$s"
					  " WHEN MATCHED AND e.__delete AND e.%4$s >= t.%4$s THEN DELETE"
					  " WHEN MATCHED AND NOT e.__delete AND (e.%4$s > t.%4$s"
					  "  OR e.%4$s = t.%4$s AND ROW(%5$s)::record > ROW(%6$s)::record)"
					  "  THEN UPDATE SET %7$s"
					  " WHEN NOT MATCHED AND NOT e.__delete AND NOT %10$s"
					  "  THEN INSERT (%8$s) VALUES (%9$s)",
					  cdc->target, select_winners(cdc),
					  shape_join(cdc->keys, "t.%1$s = e.%1$s", " AND "), cdc->stored_sequence,
					  cdc_tie_values(cdc, "e", ""), cdc_tie_values(cdc, "t", ""),
					  shape_join(written, "%1$s = e.%1$s", ", "), shape_join(written, "%s", ", "),
					  shape_join(written, "e.%s", ", "), is_buried(cdc));
}

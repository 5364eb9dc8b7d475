/*
 * replay.c
 *	  AUTO CDC where earlier events count too: type 2, and IGNORE NULL UPDATES.
 *
 * A late event can split a version, or change what a later NULL stood for.  So all events are kept,
 * and the rows of each key that has a new one are worked out again; only those that differ are
 * written.
 */
#include "postgres.h"

#include "pipeline/cdc/cdc.h"

/* A condition on "e".  A truncation touches every key. */
static char *
is_touched(const Cdc *cdc, bool truncates)
{
	return truncates
			   ? "true"
			   : psprintf("(%s) IN (SELECT %s FROM __staged)", shape_join(cdc->keys, "e.%s", ", "),
						  shape_join(cdc->keys, "%s", ", "));
}

/* One event for each key and sequence. */
static char *
select_events(const Cdc *cdc, bool truncates)
{
	return psprintf("SELECT DISTINCT ON (%1$s, __sequence) * FROM %2$s e WHERE %3$s AND %4$s"
					" ORDER BY %1$s, __sequence, %5$s",
					shape_join(cdc->keys, "%s", ", "), cdc->kept, is_touched(cdc, truncates),
					cdc_after_truncation(cdc), cdc_tie_order(cdc));
}

/* Each value, and each delete, starts a run in its column; the NULLs after it take its value. */
static char *
fill_nulls(const Cdc *cdc, const char *events)
{
	const char *keys = shape_join(cdc->keys, "%s", ", ");
	StringInfoData runs;
	StringInfoData values;

	initStringInfo(&runs);
	initStringInfo(&values);
	for (int i = 0; i < cdc->columns->count; i++)
	{
		const char *name = cdc->columns->columns[i].name;
		const char *quoted = quote_identifier(name);

		if (!shape_find(cdc->null_ignoring, name) || shape_find(cdc->keys, name))
		{
			appendStringInfo(&values, ", %s", quoted);
			continue;
		}
		appendStringInfo(
			&runs, ", count(*) FILTER (WHERE __delete OR num_nonnulls(%s) > 0) OVER w AS __run_%d",
			quoted, i);
		appendStringInfo(&values,
						 ", first_value(CASE WHEN NOT __delete THEN %1$s END)"
						 " OVER (PARTITION BY %2$s, __run_%3$d ORDER BY __sequence) AS %1$s",
						 quoted, keys, i);
	}
	return psprintf("SELECT __sequence, __delete%s FROM ("
					"SELECT *%s FROM (%s) e WINDOW w AS (PARTITION BY %s ORDER BY __sequence)) e",
					values.data, runs.data, events, keys);
}

static char *
select_current(const Cdc *cdc, const char *events)
{
	return psprintf("SELECT * FROM (SELECT DISTINCT ON (%1$s) * FROM (%2$s) e"
					" ORDER BY %1$s, __sequence DESC) e WHERE NOT __delete",
					shape_join(cdc->keys, "%s", ", "), events);
}

static char *
or_tracked_change(const Cdc *cdc)
{
	StringInfoData sql;

	initStringInfo(&sql);
	for (int i = 0; i < cdc->tracked->count; i++)
		appendStringInfo(&sql, " OR %1$s IS DISTINCT FROM lag(%1$s) OVER w",
						 cdc_comparable(cdc, cdc->tracked->columns[i].name));
	return sql.data;
}

/*
 * A version runs from a change in a tracked column to the next, with the last values of the others.
 */
static char *
select_versions(const Cdc *cdc, const char *events)
{
	const char *keys = shape_join(cdc->keys, "%s", ", ");
	const char *window = psprintf("WINDOW w AS (PARTITION BY %s ORDER BY __sequence)", keys);
	const char *marked =
		psprintf("SELECT *, __delete OR lag(__delete, 1, true) OVER w%s AS __starts,"
				 " lead(__sequence) OVER w AS __end_at FROM (%s) e %s",
				 or_tracked_change(cdc), events, window);

	return psprintf("SELECT DISTINCT ON (%1$s, __version) *,"
					" first_value(__sequence) OVER (PARTITION BY %1$s, __version ORDER BY "
					"__sequence) AS __start_at"
					" FROM (SELECT *, count(*) FILTER (WHERE __starts) OVER w AS __version FROM "
					"(%2$s) e %3$s) e"
					" WHERE NOT __delete ORDER BY %1$s, __version, __sequence DESC",
					keys, marked, window);
}

int64
cdc_replay(const Update *update, const Cdc *cdc)
{
	Schema *identity = shape_of(schema_tupdesc(cdc->keys));
	Schema *written = shape_of(schema_tupdesc(cdc->columns));
	bool truncates = cdc->spec->truncate_when != NULL &&
					 update_run(update, "SELECT FROM __staged WHERE __truncate LIMIT 1") > 0;
	const char *events = fill_nulls(cdc, select_events(cdc, truncates));

	if (cdc->spec->keeps_history)
	{
		shape_add(identity, "__start_at", InvalidOid, -1);
		shape_add(written, "__start_at", InvalidOid, -1);
		shape_add(written, "__end_at", InvalidOid, -1);
	}
	update_run(update,
			   "INSERT INTO %1$s (%2$s, __sequence, __delete, __truncate) SELECT * FROM __staged",
			   cdc->kept, shape_join(cdc->columns, "%s", ", "));
	return update_run(
		update,
		"WITH rows AS MATERIALIZED (%1$s),"
		" gone AS (DELETE FROM %2$s e WHERE %3$s AND NOT EXISTS (SELECT FROM rows r WHERE %4$s))"
		" INSERT INTO %2$s AS t (%5$s) SELECT %5$s FROM rows ON CONFLICT (%6$s)"
		" DO UPDATE SET %7$s WHERE ROW(%8$s)::record *<> ROW(%9$s)::record",
		cdc->spec->keeps_history ? select_versions(cdc, events) : select_current(cdc, events),
		cdc->target, is_touched(cdc, truncates), shape_join(identity, "r.%1$s = e.%1$s", " AND "),
		shape_join(written, "%s", ", "), shape_join(identity, "%s", ", "),
		shape_join(written, "%1$s = excluded.%1$s", ", "), shape_join(written, "t.%s", ", "),
		shape_join(written, "excluded.%s", ", "));
}

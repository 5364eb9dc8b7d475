/*
 * create.c
 *	  Making a flow's table from its first files.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "common/hashfn.h"
#include "utils/lsyscache.h"

#include "catalog/history.h"
#include "load/create.h"
#include "load/evolve.h"
#include "load/locks.h"
#include "load/target.h"
#include "load/user_sql.h"

Schema *
schema_for_new_table(const Options *options)
{
	TupleDesc desc = CreateTemplateTupleDesc(2);

	TupleDescInitEntry(desc, 1, "_load_id", INT8OID, -1, 0);
	TupleDescInitEntry(desc, 2, options->rescued_column, JSONBOID, -1, 0);
	return schema_from_tupdesc(desc, options);
}

static void
append_primary_key(StringInfo sql, const Schema *table, const Options *options)
{
	ListCell *cell;

	foreach (cell, options->merge_keys)
	{
		int index = schema_match(table, lfirst(cell), options);

		if (index < 0)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("merge key \"%s\" is not among the columns", (char *) lfirst(cell)));
		appendStringInfo(sql, "%s%s", foreach_current_index(cell) == 0 ? ", PRIMARY KEY (" : ", ",
						 quote_identifier(table->columns[index].name));
	}
	if (options->merge_keys != NIL)
		appendStringInfoChar(sql, ')');
}

/* The two columns that the schema began with go last. */
static char *
create_table_sql(const char *name, const Schema *table, const Options *options)
{
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "CREATE TABLE %s (", name);
	for (int i = 0; i < table->count; i++)
		appendStringInfo(&sql, "%s%s", i > 0 ? ", " : "",
						 column_sql(&table->columns[(i + 2) % table->count]));
	append_primary_key(&sql, table, options);
	appendStringInfoChar(&sql, ')');
	return sql.data;
}

static void
record_creation(const Flow *flow, const Layout *layout)
{
	SchemaVersion version = {
		.scope = "",
		.columns = schema_to_jsonb(layout->table, InvalidOid),
		.change = "created table",
		.made_table = true,
	};

	history_add_schema(flow->relid, &version);

	/* Stored again now that the columns have their places, by which renames are followed. */
	Layout created = flow->query ? *layout : layout_open(flow, AccessShareLock);

	layout_store(&created, flow, NULL, NULL);
}

bool
create_target(Flow *flow, const FileInfo *files, int count)
{
	const char *name = flow->target->relname;

	if (count == 0 && flow->options->schema == NULL)
		return false;

	Oid namespace = RangeVarGetAndCheckCreationNamespace(flow->target, NoLock, NULL);
	Layout layout = layout_for_new_table(flow);
	List *fields = scan_infer(flow->source, flow->options, layout.input, files, count,
							  flow->stream_name != NULL ? INFER_WHILE_WRITTEN : 0);

	if (fields == NIL)
		return false;

	/* Of two first loads, the second waits here and then finds the table. */
	lock_for_loading(LOCK_TABLE_NAME, namespace,
					 hash_bytes((const unsigned char *) name, (int) strlen(name)));
	flow->relid = get_relname_relid(name, namespace);
	if (OidIsValid(flow->relid))
		return true;

	schema_apply(layout.input, fields);
	if (flow->query != NULL)
		schema_apply(layout.table, evolve_unmatched_results(flow, &layout));
	user_sql(create_table_sql(quote_qualified_identifier(get_namespace_name(namespace), name),
							  layout.table, flow->options),
			 NULL);
	flow->relid = get_relname_relid(name, namespace);
	record_creation(flow, &layout);
	return true;
}

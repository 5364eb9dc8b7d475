/*
 * shape.c
 *	  Making a pipeline's tables, and keeping their columns in step with its queries.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "commands/defrem.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/relcache.h"

#include "catalog/history.h"
#include "compat.h"
#include "load/create.h"
#include "load/evolve.h"
#include "load/target.h"
#include "load/user_sql.h"
#include "pipeline/derived/shape.h"

Schema *
shape_of(TupleDesc desc)
{
	Schema *schema = schema_create();

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(desc, i);

		if (!attribute->attisdropped)
			shape_add(schema, NameStr(attribute->attname), attribute->atttypid,
					  attribute->atttypmod);
	}
	return schema;
}

void
shape_add(Schema *schema, const char *name, Oid type, int32 typmod)
{
	schema_append(schema, &(Column){.name = pstrdup(name), .type = type, .typmod = typmod});
}

const Column *
shape_find(const Schema *schema, const char *name)
{
	for (int i = 0; i < schema->count; i++)
		if (strcmp(schema->columns[i].name, name) == 0)
			return &schema->columns[i];
	return NULL;
}

char *
shape_join(const Schema *columns, const char *format, const char *separator)
{
	StringInfoData list;

	initStringInfo(&list);
	for (int i = 0; i < columns->count; i++)
	{
		appendStringInfoString(&list, i > 0 ? separator : "");
		appendStringInfo(&list, format, quote_identifier(columns->columns[i].name));
	}
	return list.data;
}

static Schema *
table_shape(Oid relid)
{
	Relation table = table_open(relid, AccessShareLock);
	Schema *schema = shape_of(RelationGetDescr(table));

	table_close(table, NoLock);
	return schema;
}

static void
alter_table(Oid relid, const char *action, const char *column)
{
	user_sql(psprintf("ALTER TABLE %s %s %s", target_sql_name(relid), action, column), NULL);
}

static Oid
create_table(const char *schema, const char *name, const char *elements, const Schema *columns)
{
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "CREATE TABLE %s (%s", quote_qualified_identifier(schema, name),
					 elements ? elements : "");
	for (int i = 0; !elements && i < columns->count; i++)
		appendStringInfo(&sql, "%s%s", i > 0 ? ", " : "", column_sql(&columns->columns[i]));
	appendStringInfoChar(&sql, ')');
	user_sql(sql.data, NULL);

	Oid relid = get_relname_relid(name, get_namespace_oid(schema, false));
	Relation table = table_open(relid, NoLock);
	bool has_key = OidIsValid(RelationGetReplicaIndex(table));

	/* Or a publication that covers the table would refuse the flow's updates and deletes. */
	table_close(table, NoLock);
	if (!has_key)
		alter_table(relid, "REPLICA IDENTITY", "FULL");
	return relid;
}

/* The scope under which a table's history says that a pipeline made it, and for what. */
static const char *
maker_scope(FlowKind kind)
{
	return kind == FLOW_VIEW  ? "materialized view"
		   : kind == FLOW_CDC ? "auto cdc"
							  : "streaming table";
}

static bool
was_made_for(Oid relid, FlowKind kind)
{
	return history_find_schema(relid, maker_scope(kind)).columns != NULL;
}

bool
shape_is_ours(Oid relid)
{
	return history_find_schema(relid, "").made_table || was_made_for(relid, FLOW_APPEND) ||
		   was_made_for(relid, FLOW_CDC) || was_made_for(relid, FLOW_VIEW);
}

void
shape_check_claim(const FlowDef *def)
{
	bool rewrites = def->kind == FLOW_VIEW || def->kind == FLOW_CDC;
	ListCell *cell;

	target_check(def->target);
	if (rewrites ? !was_made_for(def->target, def->kind)
				 : was_made_for(def->target, FLOW_VIEW) || was_made_for(def->target, FLOW_CDC))
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
				errmsg("table \"%s\" already exists, and was not made for this kind of flow",
					   def->target_name),
				errhint("Drop it, or give the pipeline's table another name."));
	foreach (cell, rewrites ? definitions_flows_into(def->target) : NIL)
	{
		const PipelineDef *other = &((FlowDef *) lfirst(cell))->pipeline;

		if (other->id != def->pipeline.id)
			ereport(
				ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
				errmsg("table \"%s\" is already filled by \"%s\"", def->target_name, other->name));
	}
}

static void
comment_on(const char *kind, const char *name, const char *comment)
{
	user_sql(psprintf("COMMENT ON %s %s IS %s", kind, name, quote_literal_cstr(comment)), NULL);
}

void
shape_comment(Oid relid, const TableSpec *table)
{
	ListCell *cell;

	if (table->comment != NULL)
		comment_on("TABLE", target_sql_name(relid), table->comment);
	foreach (cell, table->column_comments)
		comment_on("COLUMN",
				   psprintf("%s.%s", target_sql_name(relid),
							quote_identifier(lfirst_node(DefElem, cell)->defname)),
				   defGetString(lfirst(cell)));
}

static void
create_target_table(FlowDef *def, const TableSpec *table, const Schema *results)
{
	def->target = create_table(def->target_schema, def->target_name, table->elements, results);
	if (table->elements != NULL && (def->kind == FLOW_FILES || def->kind == FLOW_APPEND))
		shape_grow(def->target,
				   schema_for_new_table(options_parse(NULL, def->options, SCOPE_STREAM)), true);
	history_add_schema(def->target, &(SchemaVersion){.scope = maker_scope(def->kind),
													 .columns = schema_to_jsonb(
														 table_shape(def->target), InvalidOid),
													 .change = "created table",
													 .made_table = table->elements == NULL});
	shape_comment(def->target, table);
}

bool
shape_make(FlowDef *def, const TableSpec *table, const Schema *results)
{
	if (OidIsValid(def->target))
		return false;
	def->target = get_relname_relid(def->target_name, get_namespace_oid(def->target_schema, false));

	bool is_new = !OidIsValid(def->target);

	if (is_new)
		create_target_table(def, table, results);
	else
		shape_check_claim(def);
	definitions_bind_target(def->id, def->target);
	return is_new;
}

void
shape_make_declared(FlowDef *def, const TableSpec *table)
{
	if (table->elements != NULL)
		shape_make(def, table, NULL);
}

/* Would the column drop something of the result's values, which a wider type would keep? */
static bool
is_too_narrow(const Column *column, const Column *result)
{
	if (column->type == result->type)
		return column->typmod >= 0 && column->typmod != result->typmod;
	return evolve_is_narrower(column->type, result->type);
}

bool
shape_grow(Oid relid, const Schema *results, bool may_change)
{
	const Schema *table = table_shape(relid);
	bool changed = false;

	for (int i = 0; i < results->count; i++)
	{
		const Column *result = &results->columns[i];
		const Column *column = shape_find(table, result->name);

		if (column == NULL && !may_change)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("the query gives a column \"%s\", which table \"%s\" does not have",
						   result->name, get_rel_name(relid)),
					errhint("Add the column, or name the result with AS."));
		if (column == NULL)
			alter_table(relid, "ADD COLUMN", column_sql(result));
		else if (may_change && is_too_narrow(column, result))
			alter_table(relid, psprintf("ALTER COLUMN %s TYPE", quote_identifier(column->name)),
						column_type_name(&(Column){.type = result->type, .typmod = -1}));
		else
			continue;
		changed = true;
	}
	return changed;
}

/* The leading columns that are as they were stay, for the sake of views on them. */
bool
shape_match(Oid relid, const Schema *results)
{
	const Schema *table = table_shape(relid);
	int same = 0;

	while (same < Min(table->count, results->count) &&
		   strcmp(column_sql(&table->columns[same]), column_sql(&results->columns[same])) == 0)
		same++;
	for (int i = same; i < table->count; i++)
		alter_table(relid, "DROP COLUMN", quote_identifier(table->columns[i].name));
	for (int i = same; i < results->count; i++)
		alter_table(relid, "ADD COLUMN", column_sql(&results->columns[i]));
	return same < Max(table->count, results->count);
}

/* Long names that start alike are kept apart by a hash. */
char *
shape_companion_name(const FlowDef *def, const char *purpose)
{
	const char *name = def->target_name;
	size_t length = strlen(name);

	if (length + strlen(purpose) + strlen("___") < NAMEDATALEN)
		return psprintf("__%s_%s", name, purpose);
	return makeObjectName(
		psprintf("__%s", name), NULL,
		psprintf("%08x_%s", hash_bytes((const unsigned char *) name, (int) length), purpose));
}

Oid
shape_find_companion(const FlowDef *def)
{
	return get_relname_relid(shape_companion_name(def, "state"),
							 get_namespace_oid(def->target_schema, false));
}

Oid
shape_make_companion(const FlowDef *def, const Schema *columns)
{
	ObjectAddress companion;
	ObjectAddress target;

	ObjectAddressSet(
		companion, RelationRelationId,
		create_table(def->target_schema, shape_companion_name(def, "state"), NULL, columns));
	ObjectAddressSet(target, RelationRelationId, def->target);
	recordDependencyOn(&companion, &target, DEPENDENCY_AUTO);
	CommandCounterIncrement();
	return companion.objectId;
}

void
shape_drop_companion(const FlowDef *def)
{
	Oid relid = def->declaration ? shape_find_companion(def) : InvalidOid;

	if (OidIsValid(relid))
		user_sql(psprintf("DROP TABLE %s", target_sql_name(relid)), NULL);
}

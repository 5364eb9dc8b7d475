/*
 * schema.c
 *	  Making and changing schemas.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/memutils.h"

#include "compat.h"
#include "schema/names.h"
#include "schema/schema.h"

#define LOADER_COLUMN(column_role, column_name, column_type)                                       \
	[(column_role) -COLUMN_LOAD_ID] = {                                                            \
		.name = (column_name), .type = (column_type), .typmod = -1, .role = (column_role)}

static const Column loader_columns[] = {
	LOADER_COLUMN(COLUMN_LOAD_ID, "_load_id", INT8OID),
	LOADER_COLUMN(COLUMN_FILE_PATH, "_file_path", TEXTOID),
	LOADER_COLUMN(COLUMN_FILE_NAME, "_file_name", TEXTOID),
	LOADER_COLUMN(COLUMN_FILE_SIZE, "_file_size", INT8OID),
	LOADER_COLUMN(COLUMN_FILE_MODIFIED, "_file_modification_time", TIMESTAMPTZOID),
	LOADER_COLUMN(COLUMN_ROW_NUMBER, "_row_number", INT8OID),
	LOADER_COLUMN(COLUMN_INGESTED_AT, "_ingested_at", TIMESTAMPTZOID),
	LOADER_COLUMN(COLUMN_RESCUED, "_rescued_data", JSONBOID),
};

const Column *
schema_loader_column(ColumnRole role)
{
	return &loader_columns[role - COLUMN_LOAD_ID];
}

Schema *
schema_create(void)
{
	Schema *schema = palloc0(sizeof(Schema));

	schema->columns = palloc(0);
	return schema;
}

void
schema_append(Schema *schema, const Column *column)
{
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(schema->columns));
	Column copy = *column;
	ListCell *cell;

	copy.name = pstrdup(column->name);
	copy.fields = NIL;
	foreach (cell, column->fields)
		copy.fields = lappend(copy.fields, pstrdup(lfirst(cell)));
	schema->columns = repalloc(schema->columns, (schema->count + 1) * sizeof(Column));
	schema->columns[schema->count++] = copy;
	MemoryContextSwitchTo(caller);
}

static ColumnRole
role_of_attribute(Form_pg_attribute attribute, const Options *options)
{
	if (attribute->attisdropped)
		return COLUMN_DROPPED;
	if (attribute->attgenerated)
		return COLUMN_GENERATED;
	return role_of_name(NameStr(attribute->attname), options);
}

Schema *
schema_from_tupdesc(TupleDesc desc, const Options *options)
{
	Schema *schema = schema_create();

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(desc, i);

		schema_append(schema, &(Column){
								  .name = NameStr(attribute->attname),
								  .type = attribute->atttypid,
								  .typmod = attribute->atttypmod,
								  .role = role_of_attribute(attribute, options),
								  .is_identity = attribute->attidentity != '\0',
							  });
	}
	return schema;
}

void
schema_append_rescued(Schema *schema, const Options *options)
{
	Column column = *schema_loader_column(COLUMN_RESCUED);

	column.name = options->rescued_column;
	schema_append(schema, &column);
}

Schema *
schema_for_query(const Options *options)
{
	Schema *schema = schema_create();

	for (ColumnRole role = COLUMN_LOAD_ID; role < COLUMN_RESCUED; role++)
		schema_append(schema, schema_loader_column(role));
	schema_append_rescued(schema, options);
	return schema;
}

TupleDesc
schema_tupdesc(const Schema *schema)
{
	TupleDesc desc = CreateTemplateTupleDesc(schema->count);

	for (int i = 0; i < schema->count; i++)
	{
		const Column *column = &schema->columns[i];
		bool dropped = column->role == COLUMN_DROPPED;

		TupleDescInitEntry(desc, (AttrNumber) (i + 1), column->name,
						   dropped ? INT4OID : column->type, dropped ? -1 : column->typmod, 0);
		TupleDescAttr(desc, i)->attisdropped = dropped;
		compat_attribute_changed(desc, i);
	}
	return desc;
}

int
schema_find_role(const Schema *schema, ColumnRole role)
{
	for (int i = 0; i < schema->count; i++)
	{
		if (schema->columns[i].role == role)
			return i;
	}
	return -1;
}

bool
schema_is_provisional(const Schema *schema)
{
	for (int i = 0; i < schema->count; i++)
	{
		if (schema->columns[i].provisional)
			return true;
	}
	return false;
}

bool
column_has_field(const Column *column, const char *field)
{
	ListCell *cell;

	foreach (cell, column->fields)
	{
		if (strcmp(lfirst(cell), field) == 0)
			return true;
	}
	return false;
}

void
schema_apply(Schema *schema, List *changes)
{
	ListCell *cell;

	foreach (cell, changes)
	{
		const SchemaChange *change = lfirst(cell);

		if (change->widens < 0)
			schema_append(schema, &change->column);
		else
		{
			Column *column = &schema->columns[change->widens];

			column->type = change->column.type;
			column->typmod = change->column.typmod;
			column->spelling |= change->column.spelling;
			column->provisional = false;
		}
	}
}

/*
 * stored.c
 *	  A schema as jsonb, and back.
 *
 * A stored column is found again by its name.  Only when that is gone does its number tell a rename
 * from a drop, and only in the very table that it was stored for: a restore renumbers columns.
 */
#include "postgres.h"

#include "parser/parse_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/numeric.h"

#include "schema/name_map.h"
#include "schema/schema.h"

typedef struct StoredColumn
{
	Column column; /* without its type */
	const char *type_name;
	Oid relid;
	int number;
} StoredColumn;

char *
column_type_name(const Column *column)
{
	return format_type_extended(column->type, column->typmod,
								FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY);
}

static JsonbValue
string_value(const char *string)
{
	return (JsonbValue){.type = jbvString,
						.val.string = {(int) strlen(string), unconstify(char *, string)}};
}

static JsonbValue
number_value(int64 number)
{
	return (JsonbValue){.type = jbvNumeric, .val.numeric = int64_to_numeric(number)};
}

static JsonbValue
bool_value(bool value)
{
	return (JsonbValue){.type = jbvBool, .val.boolean = value};
}

static void
push(JsonbParseState **state, JsonbIteratorToken token, JsonbValue value)
{
	pushJsonbValue(state, token, &value);
}

static void
push_member(JsonbParseState **state, const char *key, JsonbValue value)
{
	push(state, WJB_KEY, string_value(key));
	push(state, WJB_VALUE, value);
}

static void
push_column(JsonbParseState **state, const Column *column, Oid relid)
{
	ListCell *cell;

	pushJsonbValue(state, WJB_BEGIN_OBJECT, NULL);
	push_member(state, "name", string_value(column->name));
	push_member(state, "type", string_value(column_type_name(column)));
	push_member(state, "inferred", bool_value(column->inferred));
	push_member(state, "provisional", bool_value(column->provisional));
	push_member(state, "numbered", bool_value(column->numbered));
	push_member(state, "spelling", number_value(column->spelling));
	push_member(state, "relid", number_value(relid));
	push_member(state, "attnum", number_value(get_attnum(relid, column->name)));
	push(state, WJB_KEY, string_value("fields"));
	pushJsonbValue(state, WJB_BEGIN_ARRAY, NULL);
	foreach (cell, column->fields)
		push(state, WJB_ELEM, string_value(lfirst(cell)));
	pushJsonbValue(state, WJB_END_ARRAY, NULL);
	pushJsonbValue(state, WJB_END_OBJECT, NULL);
}

Jsonb *
schema_to_jsonb(const Schema *schema, Oid relid)
{
	JsonbParseState *state = NULL;

	pushJsonbValue(&state, WJB_BEGIN_ARRAY, NULL);
	for (int i = 0; i < schema->count; i++)
	{
		if (schema->columns[i].role == COLUMN_DATA)
			push_column(&state, &schema->columns[i], relid);
	}
	return JsonbValueToJsonb(pushJsonbValue(&state, WJB_END_ARRAY, NULL));
}

static JsonbValue *
expect(JsonbValue *value, enum jbvType type)
{
	if (value == NULL || value->type != type)
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED), errmsg("stored schema is damaged"));
	return value;
}

static JsonbValue *
member(JsonbContainer *object, const char *key, enum jbvType type)
{
	return expect(getKeyJsonValueFromContainer(object, key, (int) strlen(key), NULL), type);
}

static JsonbValue *
element(JsonbContainer *array, uint32 index, enum jbvType type)
{
	return expect(getIthJsonbValueFromContainer(array, index), type);
}

static char *
as_string(const JsonbValue *value)
{
	return pnstrdup(value->val.string.val, value->val.string.len);
}

static int64
number_member(JsonbContainer *object, const char *key)
{
	Numeric number = member(object, key, jbvNumeric)->val.numeric;

	return DatumGetInt64(DirectFunctionCall1(numeric_int8, NumericGetDatum(number)));
}

static StoredColumn
read_column(Jsonb *stored, uint32 index)
{
	JsonbContainer *object = element(&stored->root, index, jbvBinary)->val.binary.data;
	JsonbContainer *fields = member(object, "fields", jbvBinary)->val.binary.data;
	StoredColumn result = {
		.column.name = as_string(member(object, "name", jbvString)),
		.column.inferred = member(object, "inferred", jbvBool)->val.boolean,
		.column.provisional = member(object, "provisional", jbvBool)->val.boolean,
		.column.numbered = member(object, "numbered", jbvBool)->val.boolean,
		.column.spelling = (Spelling) number_member(object, "spelling"),
		.type_name = as_string(member(object, "type", jbvString)),
		.relid = (Oid) number_member(object, "relid"),
		.number = (int) number_member(object, "attnum"),
	};

	for (uint32 i = 0; i < JsonContainerSize(fields); i++)
		result.column.fields =
			lappend(result.column.fields, as_string(element(fields, i, jbvString)));
	return result;
}

static void
recall_column(Schema *schema, int index, const StoredColumn *stored, Oid relid)
{
	Column *column = &schema->columns[index];
	bool same_name = strcmp(column->name, stored->column.name) == 0;
	bool same_type = strcmp(column_type_name(column), stored->type_name) == 0;

	column->fields = stored->column.fields;
	column->spelling = stored->column.spelling;
	column->inferred = stored->column.inferred && same_type;
	column->provisional = stored->column.provisional && same_type;
	column->numbered = stored->column.numbered && same_name;
	if (!same_name || stored->relid != relid)
		schema->learned = true;
}

/* A column that the user adds under a field's very name takes that field over. */
static void
release_claimed_fields(Column *column, NameMap *names, const bool *recalled)
{
	ListCell *cell;

	foreach (cell, column->fields)
	{
		int namesake = name_map_get(names, lfirst(cell));

		if (namesake >= 0 && !recalled[namesake])
			column->fields = foreach_delete_current(column->fields, cell);
	}
}

void
schema_recall(Schema *schema, Jsonb *stored, Oid relid)
{
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(schema->columns));
	int count = (int) JB_ROOT_COUNT(stored);
	StoredColumn *columns = palloc(count * sizeof(StoredColumn));
	bool *recalled = palloc0(schema->count * sizeof(bool));
	NameMap *names = name_map_create();
	int unfound = 0;

	for (int i = 0; i < schema->count; i++)
	{
		if (schema->columns[i].role == COLUMN_DATA)
			name_map_set(names, schema->columns[i].name, i);
	}
	for (int i = 0; i < count; i++)
	{
		StoredColumn column = read_column(stored, i);
		int index = name_map_get(names, column.column.name);

		if (index < 0)
			columns[unfound++] = column;
		else
		{
			recall_column(schema, index, &column, relid);
			recalled[index] = true;
		}
	}
	for (int i = 0; i < unfound; i++)
	{
		int index = columns[i].number - 1;

		if (columns[i].relid == relid && index >= 0 && index < schema->count &&
			schema->columns[index].role == COLUMN_DATA && !recalled[index])
		{
			recall_column(schema, index, &columns[i], relid);
			recalled[index] = true;
		}
	}
	for (int i = 0; i < schema->count; i++)
		release_claimed_fields(&schema->columns[i], names, recalled);
	MemoryContextSwitchTo(caller);
}

void
schema_restore(Schema *schema, Jsonb *stored)
{
	for (uint32 i = 0; i < JB_ROOT_COUNT(stored); i++)
	{
		StoredColumn read = read_column(stored, i);

		parseTypeString(read.type_name, &read.column.type, &read.column.typmod, 0);
		schema_append(schema, &read.column);
	}
}

/*
 * schema.c
 *	  An Avro schema from its JSON.
 *
 * As the specification asks, a logical type that is unknown or invalid is read as the type under
 * it.
 */
#include "format/avro/schema.h"

#include <json-c/json.h>

#define MAX_SCHEMA_BYTES (16 * MEGABYTE)
#define MAX_NUMERIC_PRECISION 1000

typedef struct SchemaParser
{
	Arena *arena;
	json_object *names; /* full name to the type's address, as a hash table */
	Fault *fault;
} SchemaParser;

static const AvroType plain_types[] = {
	{AVRO_NULL, CELL_NULL, .name = "null"},		{AVRO_BOOLEAN, CELL_BOOL, .name = "boolean"},
	{AVRO_INT, CELL_INT, .name = "int"},		{AVRO_LONG, CELL_INT, .name = "long"},
	{AVRO_FLOAT, CELL_FLOAT4, .name = "float"}, {AVRO_DOUBLE, CELL_FLOAT8, .name = "double"},
	{AVRO_BYTES, CELL_BYTES, .name = "bytes"},	{AVRO_STRING, CELL_STRING, .name = "string"},
	{AVRO_RECORD, CELL_JSON, .name = "record"}, {AVRO_ENUM, CELL_STRING, .name = "enum"},
	{AVRO_FIXED, CELL_BYTES, .name = "fixed"},	{AVRO_ARRAY, CELL_JSON, .name = "array"},
	{AVRO_MAP, CELL_JSON, .name = "map"},		{AVRO_UNION, CELL_ABSENT, .name = "union"},
};

static const struct
{
	const char *name;
	AvroKind kind;
	CellKind cell;
	TimeUnit unit;
	AvroLogical logical;
	int size;
} logical_types[] = {
	{"date", AVRO_INT, .cell = CELL_DATE},
	{"time-millis", AVRO_INT, CELL_TIME, .unit = UNIT_MILLIS},
	{"time-micros", AVRO_LONG, CELL_TIME, .unit = UNIT_MICROS},
	{"timestamp-millis", AVRO_LONG, CELL_TIMESTAMPTZ, .unit = UNIT_MILLIS},
	{"timestamp-micros", AVRO_LONG, CELL_TIMESTAMPTZ, .unit = UNIT_MICROS},
	{"timestamp-nanos", AVRO_LONG, CELL_TIMESTAMPTZ, .unit = UNIT_NANOS},
	{"local-timestamp-millis", AVRO_LONG, CELL_TIMESTAMP, .unit = UNIT_MILLIS},
	{"local-timestamp-micros", AVRO_LONG, CELL_TIMESTAMP, .unit = UNIT_MICROS},
	{"local-timestamp-nanos", AVRO_LONG, CELL_TIMESTAMP, .unit = UNIT_NANOS},
	{"uuid", AVRO_STRING, .cell = CELL_UUID},
	{"uuid", AVRO_FIXED, CELL_UUID, .size = 16},
	{"duration", AVRO_FIXED, CELL_STRING, .logical = LOGICAL_DURATION, .size = 12},
	{"big-decimal", AVRO_BYTES, CELL_DECIMAL, .logical = LOGICAL_BIG_DECIMAL},
};

static const AvroType *parse_type(SchemaParser *parser, json_object *json, const char *namespace);

/* NULL unless the object has that key with a value of that type. */
static json_object *
typed_attribute(json_object *object, const char *key, json_type type)
{
	json_object *value = NULL;

	json_object_object_get_ex(object, key, &value);
	return json_object_is_type(value, type) ? value : NULL;
}

const char *
avro_attribute(json_object *object, const char *key)
{
	return json_object_get_string(typed_attribute(object, key, json_type_string));
}

static bool
fail(SchemaParser *parser, const char *problem, const char *name)
{
	return fault_set(parser->fault, FAULT_CORRUPT, "Avro schema is invalid: \"%.100s\" %s", name,
					 problem);
}

/* Passes on an allocation, with the fault set if it is NULL. */
static void *
checked(SchemaParser *parser, void *memory)
{
	if (memory == NULL)
		fault_out_of_memory(parser->fault);
	return memory;
}

static char *
qualify(SchemaParser *parser, const char *name, const char *namespace)
{
	if (strchr(name, '.') != NULL || *namespace == '\0')
		return checked(parser, arena_copy(parser->arena, name, strlen(name)));
	return checked(parser, arena_printf(parser->arena, "%.1000s.%s", namespace, name));
}

static const AvroType *
find_named(SchemaParser *parser, const char *name, const char *namespace)
{
	const char *full_name = qualify(parser, name, namespace);
	json_object *entry;

	if (full_name == NULL)
		return NULL;
	if (json_object_object_get_ex(parser->names, full_name, &entry) ||
		json_object_object_get_ex(parser->names, name, &entry))
		return json_object_get_userdata(entry);
	fail(parser, "is not a known type", name);
	return NULL;
}

/* Names the type, and changes "namespace" to the one that holds within it. */
static bool
define_name(SchemaParser *parser, AvroType *type, const char **namespace)
{
	const char *name = avro_attribute(type->definition, "name");
	const char *own_namespace = avro_attribute(type->definition, "namespace");

	if (name == NULL)
		return fail(parser, "has no name", type->name);
	if ((type->name = qualify(parser, name, own_namespace ? own_namespace : *namespace)) == NULL)
		return false;

	const char *dot = strrchr(type->name, '.');
	json_object *entry = json_object_new_boolean(true);

	if (entry == NULL || json_object_object_add(parser->names, type->name, entry) != 0)
	{
		json_object_put(entry);
		return fault_out_of_memory(parser->fault);
	}
	json_object_set_userdata(entry, type, NULL);
	*namespace = checked(parser, arena_copy(parser->arena, type->name, dot ? dot - type->name : 0));
	return *namespace != NULL;
}

static bool
parse_member(SchemaParser *parser, const AvroType *owner, json_object *json, const char *namespace,
			 AvroMember *member)
{
	if (owner->kind == AVRO_UNION)
	{
		if ((member->type = parse_type(parser, json, namespace)) == NULL)
			return false;
		return member->type->kind != AVRO_UNION || fail(parser, "holds a union", owner->name);
	}

	const char *name =
		owner->kind == AVRO_ENUM ? json_object_get_string(json) : avro_attribute(json, "name");

	if (name == NULL)
		return fail(parser, "has a member with no name", owner->name);
	member->definition = json;
	member->name = checked(parser, arena_copy(parser->arena, name, strlen(name)));
	if (member->name == NULL || owner->kind == AVRO_ENUM)
		return member->name != NULL;
	member->type = parse_type(parser, json_object_object_get(json, "type"), namespace);
	return member->type != NULL;
}

static bool
parse_members(SchemaParser *parser, AvroType *type, json_object *list, const char *namespace)
{
	if (list == NULL)
		return fail(parser, "lacks its list of fields or symbols", type->name);
	type->member_count = (int) json_object_array_length(list);
	type->members =
		checked(parser, arena_calloc(parser->arena, type->member_count, sizeof(AvroMember)));
	for (int i = 0; i < type->member_count && type->members != NULL; i++)
	{
		if (!parse_member(parser, type, json_object_array_get_idx(list, i), namespace,
						  &type->members[i]))
			return false;
	}
	return type->members != NULL;
}

static void
apply_decimal(AvroType *type)
{
	int precision = json_object_get_int(json_object_object_get(type->definition, "precision"));
	int scale = json_object_get_int(json_object_object_get(type->definition, "scale"));

	if (precision < 1 || scale < 0 || scale > precision || scale > MAX_DECIMAL_SCALE)
		return;
	type->cell = CELL_DECIMAL;
	type->precision = precision <= MAX_NUMERIC_PRECISION ? precision : 0;
	type->scale = scale;
}

static void
apply_logical_type(AvroType *type)
{
	const char *name = avro_attribute(type->definition, "logicalType");

	if (name == NULL)
		return;
	if (strcmp(name, "decimal") == 0 && (type->kind == AVRO_BYTES || type->kind == AVRO_FIXED))
		apply_decimal(type);
	for (size_t i = 0; i < sizeof(logical_types) / sizeof(*logical_types); i++)
	{
		if (logical_types[i].kind == type->kind && logical_types[i].size == type->size &&
			strcmp(logical_types[i].name, name) == 0)
		{
			type->cell = logical_types[i].cell;
			type->unit = logical_types[i].unit;
			type->logical = logical_types[i].logical;
		}
	}
}

static bool
parse_attributes(SchemaParser *parser, AvroType *type, const char *namespace)
{
	json_object *json = type->definition;
	json_object *size = typed_attribute(json, "size", json_type_int);

	switch (type->kind)
	{
		case AVRO_RECORD:
		case AVRO_ENUM:
			json = typed_attribute(json, type->kind == AVRO_ENUM ? "symbols" : "fields",
								   json_type_array);
			return define_name(parser, type, &namespace) &&
				   parse_members(parser, type, json, namespace);
		case AVRO_UNION:
			return parse_members(parser, type, json, namespace);
		case AVRO_FIXED:
			if (size == NULL || (type->size = json_object_get_int64(size)) < 0)
				return fail(parser, "has no valid size", type->name);
			return define_name(parser, type, &namespace);
		case AVRO_ARRAY:
		case AVRO_MAP:
			json = json_object_object_get(json, type->kind == AVRO_MAP ? "values" : "items");
			return (type->items = parse_type(parser, json, namespace)) != NULL;
		default:
			return true;
	}
}

/* The type of that name among the kinds before "limit", or NULL. */
static const AvroType *
find_plain(const char *name, AvroKind limit)
{
	for (AvroKind kind = 0; kind < limit; kind++)
	{
		if (strcmp(plain_types[kind].name, name) == 0)
			return &plain_types[kind];
	}
	return limit > AVRO_RECORD && strcmp(name, "error") == 0 ? &plain_types[AVRO_RECORD] : NULL;
}

static const AvroType *
parse_type(SchemaParser *parser, json_object *json, const char *namespace)
{
	const char *name = avro_attribute(json, "type");
	const AvroType *plain = name != NULL ? find_plain(name, AVRO_UNION) : NULL;

	if (json_object_is_type(json, json_type_string))
	{
		name = json_object_get_string(json);
		plain = find_plain(name, AVRO_RECORD);
		return plain != NULL ? plain : find_named(parser, name, namespace);
	}
	if (json_object_is_type(json, json_type_array))
		plain = &plain_types[AVRO_UNION];
	else if (!json_object_is_type(json, json_type_object))
	{
		fail(parser, "stands where a type should", json_object_to_json_string(json));
		return NULL;
	}
	if (plain == NULL)
		return parse_type(parser, json_object_object_get(json, "type"), namespace);

	AvroType *type = checked(parser, arena_alloc(parser->arena, sizeof(AvroType)));

	if (type == NULL)
		return NULL;
	*type = *plain;
	type->definition = json;
	if (!parse_attributes(parser, type, namespace))
		return NULL;
	apply_logical_type(type);
	return type;
}

static bool
parse_json(const char *text, size_t length, json_object **json, Fault *fault)
{
	if (length > MAX_SCHEMA_BYTES)
		return fault_set(fault, FAULT_LIMIT, "Avro schema is larger than %zu MB",
						 MAX_SCHEMA_BYTES / MEGABYTE);

	json_tokener *tokener = json_tokener_new_ex(MAX_NESTING);

	if (tokener == NULL)
		return fault_out_of_memory(fault);
	*json = json_tokener_parse_ex(tokener, text, (int) length);

	enum json_tokener_error error = json_tokener_get_error(tokener);

	json_tokener_free(tokener);
	if (error == json_tokener_error_depth)
		return fault_set(fault, FAULT_LIMIT, "Avro schema is nested more than %d deep",
						 MAX_NESTING);
	return error == json_tokener_success ||
		   fault_set(fault, FAULT_CORRUPT, "Avro schema is not JSON: %s",
					 json_tokener_error_desc(
						 error == json_tokener_continue ? json_tokener_error_parse_eof : error));
}

const AvroType *
avro_parse_schema(const char *text, size_t length, Arena *arena, json_object **json, Fault *fault)
{
	SchemaParser parser = {.arena = arena, .fault = fault};

	if (!parse_json(text, length, json, fault) ||
		(parser.names = checked(&parser, json_object_new_object())) == NULL)
		return NULL;

	const AvroType *type = parse_type(&parser, *json, "");

	json_object_put(parser.names);
	return type;
}

static DeclaredType declare(const AvroType *type, bool in_list);

static bool
is_real(DeclaredType type)
{
	return !type.is_list && (type.kind == CELL_FLOAT4 || type.kind == CELL_FLOAT8);
}

/* The one type that holds every branch; JSON if no other does. */
static DeclaredType
declare_union(const AvroType *type, bool in_list)
{
	DeclaredType common = {0};

	for (int i = 0; i < type->member_count; i++)
	{
		DeclaredType branch = declare(type->members[i].type, in_list);

		if (branch.kind == CELL_ABSENT)
			continue;
		if (common.kind == CELL_ABSENT)
			common = branch;
		else if (is_real(common) && is_real(branch))
			common.kind = CELL_FLOAT8;
		else if (common.is_list || branch.is_list || common.kind != branch.kind ||
				 common.kind == CELL_DECIMAL)
			return (DeclaredType){.kind = CELL_JSON};
		else if (common.kind == CELL_INT)
			common.width = sizeof(int64_t);
	}
	return common;
}

static DeclaredType
declare(const AvroType *type, bool in_list)
{
	if (type->kind == AVRO_UNION)
		return declare_union(type, in_list);
	if (type->kind == AVRO_NULL || type->kind == AVRO_MISMATCH)
		return (DeclaredType){0};
	if (type->kind == AVRO_ARRAY && !in_list)
	{
		DeclaredType item = declare(type->items, true);

		item.is_list = true;
		if (item.kind != CELL_ABSENT && item.kind != CELL_JSON)
			return item;
	}
	return (DeclaredType){.kind = type->cell,
						  .width = type->cell != CELL_INT	? 0
								   : type->kind == AVRO_INT ? sizeof(int32_t)
															: sizeof(int64_t),
						  .precision = type->precision,
						  .scale = type->precision > 0 ? type->scale : 0};
}

DeclaredType
avro_declared_type(const AvroType *type)
{
	return declare(type, false);
}

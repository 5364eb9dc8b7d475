/*
 * schema.c
 *	  An ORC file's types, as a tree.
 *
 * The footer lists them depth first, and each names its children by their places in that list.
 * Insisting on that order rules out cycles and shared children.
 */
#include "format/orc/schema.h"

#include "format/typed_value.h"

/* Fields of Footer, Type, Encryption and EncryptionVariant in orc_proto.proto. */
enum
{
	FOOTER_TYPES = 4,
	FOOTER_ENCRYPTION = 10,
	TYPE_KIND = 1,
	TYPE_SUBTYPES = 2,
	TYPE_FIELD_NAMES = 3,
	TYPE_PRECISION = 5,
	TYPE_SCALE = 6,
	ENCRYPTION_VARIANTS = 3,
	VARIANT_ROOT = 1
};

typedef struct SchemaBuilder
{
	ColumnarReader *reader;
	OrcSchema *schema;
	Proto footer;
	int built;
	int unclaimed; /* types that none has counted among its children yet */
	Fault *fault;
} SchemaBuilder;

static const DeclaredType declared_types[] = {
	[ORC_BOOLEAN] = {.kind = CELL_BOOL},
	[ORC_BYTE] = {.kind = CELL_INT, .width = 2},
	[ORC_SHORT] = {.kind = CELL_INT, .width = 2},
	[ORC_INT] = {.kind = CELL_INT, .width = 4},
	[ORC_LONG] = {.kind = CELL_INT, .width = 8},
	[ORC_FLOAT] = {.kind = CELL_FLOAT4},
	[ORC_DOUBLE] = {.kind = CELL_FLOAT8},
	[ORC_STRING] = {.kind = CELL_STRING},
	[ORC_BINARY] = {.kind = CELL_BYTES},
	[ORC_TIMESTAMP] = {.kind = CELL_TIMESTAMP},
	[ORC_LIST] = {.kind = CELL_JSON},
	[ORC_MAP] = {.kind = CELL_JSON},
	[ORC_STRUCT] = {.kind = CELL_JSON},
	[ORC_UNION] = {.kind = CELL_JSON},
	[ORC_DECIMAL] = {.kind = CELL_DECIMAL},
	[ORC_DATE] = {.kind = CELL_DATE},
	[ORC_INSTANT] = {.kind = CELL_TIMESTAMPTZ},
};

static bool build_type(SchemaBuilder *builder, int depth);

static bool
invalid(const SchemaBuilder *builder)
{
	return file_damaged(&builder->reader->file, "schema", builder->fault);
}

static bool
describe(OrcType *type, Proto message)
{
	uint64_t kind = proto_get(message, TYPE_KIND).number;
	uint64_t child;

	if (kind == ORC_VARCHAR || kind == ORC_CHAR)
		kind = ORC_STRING;
	type->kind = kind > ORC_INSTANT ? ORC_BINARY : (OrcKind) kind;
	type->declared = declared_types[type->kind];
	if (type->kind == ORC_DECIMAL)
	{
		uint64_t precision = proto_get(message, TYPE_PRECISION).number;
		uint64_t scale = proto_get(message, TYPE_SCALE).number;

		if (precision > INT32_MAX || scale > MAX_DECIMAL_SCALE)
			return false;
		type->declared.precision = (int32_t) precision;
		type->declared.scale = (int32_t) scale;
	}
	for (ProtoField field = {0}; proto_next_number(&message, TYPE_SUBTYPES, &field, &child);)
		type->child_count++;
	if (type->kind == ORC_STRUCT || type->kind == ORC_UNION)
		return !message.failed;
	return !message.failed && type->child_count == (type->kind == ORC_LIST	? 1
													: type->kind == ORC_MAP ? 2
																			: 0);
}

static bool
build_children(SchemaBuilder *builder, OrcType *type, Proto message, int depth)
{
	Proto names = message;
	ProtoField ids = {0};

	for (int i = 0; i < type->child_count; i++)
	{
		ProtoField name = {0};
		uint64_t id;

		if (!proto_next_number(&message, TYPE_SUBTYPES, &ids, &id) ||
			id != (uint64_t) builder->built ||
			(type->kind == ORC_STRUCT &&
			 (!proto_find(&names, TYPE_FIELD_NAMES, &name) || name.bytes.next == NULL)))
			return invalid(builder);
		type->children[i] = &builder->schema->types[id];
		type->children[i]->name = name.bytes;
		if (!build_type(builder, depth + 1))
			return false;
	}
	return true;
}

static bool
build_type(SchemaBuilder *builder, int depth)
{
	OrcType *type = &builder->schema->types[builder->built];
	ProtoField field;

	if (depth > MAX_NESTING)
		return fault_set(builder->fault, FAULT_LIMIT, "schema is nested more than %d levels deep",
						 MAX_NESTING);
	type->id = builder->built++;
	if (!proto_find(&builder->footer, FOOTER_TYPES, &field) || !describe(type, field.bytes) ||
		(builder->unclaimed -= type->child_count) < 0)
		return invalid(builder);
	type->children =
		columnar_allocate(builder->reader, type->child_count, sizeof(OrcType *), builder->fault);
	if (type->children == NULL || !build_children(builder, type, field.bytes, depth))
		return false;
	if (type->kind == ORC_LIST && !orc_type_is_nested(type->children[0]))
	{
		type->declared = type->children[0]->declared;
		type->declared.is_list = true;
	}
	return true;
}

/* Without the key, such a column reads as a mask of its values, which must not pass for them. */
static void
mark_encrypted(OrcSchema *schema, Proto footer)
{
	Proto encryption = proto_get(footer, FOOTER_ENCRYPTION).bytes;

	for (ProtoField variant; proto_find(&encryption, ENCRYPTION_VARIANTS, &variant);)
	{
		uint64_t id = proto_get(variant.bytes, VARIANT_ROOT).number;

		schema->types[id < (uint64_t) schema->count ? id : 0].encrypted = true;
	}
}

/* The root is nearly always a struct.  Any other is a single field. */
static bool
add_fields(OrcSchema *schema, Reader *reader, Fault *fault)
{
	const OrcType *root = schema->types;

	if (root->kind != ORC_STRUCT)
	{
		schema->fields = &schema->types;
		return reader_add_field(reader, "value", strlen("value"), root->declared, fault) >= 0;
	}
	schema->fields = root->children;
	for (int i = 0; i < root->child_count; i++)
	{
		OrcType *field = root->children[i];

		field->encrypted |= root->encrypted;
		if (reader_add_field(reader, (const char *) field->name.next, proto_length(field->name),
							 field->declared, fault) < 0)
			return false;
	}
	return true;
}

bool
orc_schema_read(OrcSchema *schema, ColumnarReader *reader, Proto footer, Fault *fault)
{
	int64_t count = proto_count(footer, FOOTER_TYPES);
	SchemaBuilder builder = {reader, schema, footer, 0, (int) count - 1, fault};

	if (count <= 0)
		return invalid(&builder);
	if (count > MAX_SCHEMA_NODES)
		return fault_set(fault, FAULT_LIMIT, "schema has more than %d nodes", MAX_SCHEMA_NODES);
	schema->count = (int) count;
	schema->types = columnar_allocate(reader, count, sizeof(OrcType), fault);
	if (schema->types == NULL || !build_type(&builder, 0))
		return false;
	if (builder.unclaimed > 0)
		return invalid(&builder);
	mark_encrypted(schema, footer);
	return add_fields(schema, &reader->reader, fault);
}

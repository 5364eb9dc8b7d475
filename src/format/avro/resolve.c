/*
 * resolve.c
 *	  Reading Avro data through a schema other than its own, by the rules of the specification.
 *
 * The result has the writer's shape, since that is what the bytes follow, with the reader's names
 * and kinds of cell.  Decoding needs to know nothing more of it.
 */
#include <json-c/json.h>

#include "format/avro/schema.h"

/* Every pair of records is resolved once, which also ends the recursion of recursive ones. */
typedef struct ResolvedRecord
{
	const AvroType *writer;
	const AvroType *reader;
	const AvroType *result;
	struct ResolvedRecord *next;
} ResolvedRecord;

typedef struct Resolver
{
	Arena *arena;
	ResolvedRecord *records;
	int depth;
	Fault *fault;
} Resolver;

static const AvroType *resolve(Resolver *resolver, const AvroType *writer, const AvroType *reader,
							   const char *field);

static void *
allocate(Resolver *resolver, size_t count, size_t size)
{
	void *memory = arena_calloc(resolver->arena, count, size);

	if (memory == NULL)
		fault_out_of_memory(resolver->fault);
	return memory;
}

static const char *
short_name(const char *name)
{
	const char *dot = strrchr(name, '.');

	return dot != NULL ? dot + 1 : name;
}

static bool
has_alias(json_object *definition, const char *name)
{
	json_object *aliases = json_object_object_get(definition, "aliases");
	size_t count =
		json_object_is_type(aliases, json_type_array) ? json_object_array_length(aliases) : 0;

	for (size_t i = 0; i < count; i++)
	{
		const char *alias = json_object_get_string(json_object_array_get_idx(aliases, i));

		if (alias != NULL && strcmp(short_name(alias), name) == 0)
			return true;
	}
	return false;
}

static bool
is_same_type(const AvroType *writer, const AvroType *reader)
{
	const char *name = short_name(writer->name);

	return writer->kind == reader->kind && writer->size == reader->size &&
		   (strcmp(name, short_name(reader->name)) == 0 || has_alias(reader->definition, name));
}

/* Records of different names match here too: outside a union, nothing else could be meant. */
static bool
is_readable_as(const AvroType *writer, const AvroType *reader)
{
	if (writer->kind >= AVRO_INT && writer->kind <= AVRO_DOUBLE)
		return reader->kind >= writer->kind && reader->kind <= AVRO_DOUBLE;
	if (writer->kind == AVRO_BYTES || writer->kind == AVRO_STRING)
		return reader->kind == AVRO_BYTES || reader->kind == AVRO_STRING;
	return writer->kind == reader->kind && writer->size == reader->size;
}

/* The reader's type, or the branch of its union, that takes a type that is no union; or NULL. */
static const AvroType *
find_match(const AvroType *writer, const AvroType *reader)
{
	const AvroType *promoted = NULL;

	if (reader->kind != AVRO_UNION)
		return is_readable_as(writer, reader) ? reader : NULL;
	for (int i = 0; i < reader->member_count; i++)
	{
		const AvroType *branch = reader->members[i].type;

		if (is_same_type(writer, branch))
			return branch;
		if (promoted == NULL && is_readable_as(writer, branch) &&
			(writer->kind < AVRO_RECORD || reader->member_count <= 2))
			promoted = branch;
	}
	return promoted;
}

/* Schemas mostly list their members alike, so the search starts at "likely". */
static int
find_member(const AvroType *type, const char *name, int likely)
{
	for (int i = 0; i < type->member_count; i++)
	{
		if (strcmp(type->members[(likely + i) % type->member_count].name, name) == 0)
			return (likely + i) % type->member_count;
	}
	for (int i = 0; i < type->member_count && type->kind == AVRO_RECORD; i++)
	{
		if (has_alias(type->members[i].definition, name))
			return i;
	}
	return -1;
}

static bool
add_default(Resolver *resolver, AvroType *result, const AvroMember *field)
{
	AvroMember *member = &result->members[result->member_count++];
	json_object *value;
	Bytes encoded = {0};

	if (!json_object_object_get_ex(field->definition, "default", &value))
		return fault_set(resolver->fault, FAULT_OPTION,
						 "field \"%s\" of \"avroSchema\" is not in the file, and has no default",
						 field->name);

	bool valid = avro_encode_default(field->type, value, &encoded);

	*member = *field;
	member->constant_length = encoded.length;
	if (!encoded.failed)
		member->constant = (uint8_t *) arena_copy(resolver->arena, encoded.data, encoded.length);
	bytes_free(&encoded);
	if (member->constant == NULL)
		return fault_out_of_memory(resolver->fault);
	return valid ||
		   fault_set(resolver->fault, FAULT_OPTION,
					 "default of field \"%s\" in \"avroSchema\" is not of its type", field->name);
}

static bool
resolve_fields(Resolver *resolver, AvroType *result, const AvroType *writer, const AvroType *reader)
{
	bool *matched = allocate(resolver, reader->member_count, sizeof(bool));
	ResolvedRecord *entry = allocate(resolver, 1, sizeof(ResolvedRecord));

	if (matched == NULL || entry == NULL)
		return false;
	*entry = (ResolvedRecord){writer, reader, result, resolver->records};
	resolver->records = entry;
	for (int i = 0; i < writer->member_count; i++)
	{
		AvroMember *member = &result->members[i];
		int match = find_member(reader, writer->members[i].name, i);

		member->type = writer->members[i].type;
		if (match < 0 || matched[match])
			continue;
		matched[match] = true;
		member->name = reader->members[match].name;
		member->type = resolve(resolver, member->type, reader->members[match].type, member->name);
		if (member->type == NULL)
			return false;
	}
	for (int i = 0; i < reader->member_count; i++)
	{
		if (!matched[i] && !add_default(resolver, result, &reader->members[i]))
			return false;
	}
	return true;
}

static void
resolve_symbols(AvroType *result, const AvroType *writer, const AvroType *reader)
{
	const char *fallback = avro_attribute(reader->definition, "default");

	for (int i = 0; i < writer->member_count; i++)
	{
		int match = find_member(reader, writer->members[i].name, i);

		if (match < 0 && fallback != NULL)
			match = find_member(reader, fallback, 0);
		result->members[i].name = match < 0 ? NULL : reader->members[match].name;
	}
}

/* A branch with no match is an error only in a record that takes it. */
static bool
resolve_branches(Resolver *resolver, AvroType *result, const AvroType *writer,
				 const AvroType *reader, const char *field)
{
	for (int i = 0; i < writer->member_count; i++)
	{
		const AvroType *branch = writer->members[i].type;
		AvroType *mismatch;

		if (find_match(branch, reader) != NULL)
			branch = resolve(resolver, branch, reader, field);
		else if ((mismatch = allocate(resolver, 1, sizeof(AvroType))) != NULL)
		{
			*mismatch = (AvroType){.kind = AVRO_MISMATCH, .name = branch->name};
			branch = mismatch;
		}
		else
			return false;
		if ((result->members[i].type = branch) == NULL)
			return false;
	}
	return true;
}

/* What the writer meant by its numbers stays; the reader can only give meaning to plain ones. */
static void
resolve_scalar(AvroType *result, const AvroType *writer, const AvroType *reader)
{
	bool is_plain = writer->cell == CELL_INT || writer->cell == CELL_FLOAT4 ||
					writer->cell == CELL_BYTES || writer->kind == AVRO_STRING;

	if (!is_plain)
		return;
	*result = *reader;

	/* An int is encoded as a long is. */
	if (writer->kind != AVRO_INT || reader->kind != AVRO_LONG)
		result->kind = writer->kind;
}

static bool
resolve_parts(Resolver *resolver, AvroType *result, const AvroType *writer, const AvroType *reader,
			  const char *field)
{
	result->members =
		allocate(resolver, writer->member_count + reader->member_count, sizeof(AvroMember));
	if (result->members == NULL)
		return false;
	switch (writer->kind)
	{
		case AVRO_UNION:
			return resolve_branches(resolver, result, writer, reader, field);
		case AVRO_RECORD:
			return resolve_fields(resolver, result, writer, reader);
		case AVRO_ARRAY:
		case AVRO_MAP:
			return (result->items = resolve(resolver, writer->items, reader->items, field)) != NULL;
		case AVRO_ENUM:
			resolve_symbols(result, writer, reader);
			return true;
		default:
			resolve_scalar(result, writer, reader);
			return true;
	}
}

static const AvroType *
find_resolved(const Resolver *resolver, const AvroType *writer, const AvroType *reader)
{
	for (const ResolvedRecord *done = resolver->records; done != NULL; done = done->next)
	{
		if (done->writer == writer && done->reader == reader)
			return done->result;
	}
	return NULL;
}

static bool
may_descend(Resolver *resolver)
{
	if (resolver->depth >= MAX_NESTING)
		return fault_set(resolver->fault, FAULT_LIMIT, "Avro schema is nested more than %d deep",
						 MAX_NESTING);
	return !fault_if_interrupted(resolver->fault);
}

static const AvroType *
resolve(Resolver *resolver, const AvroType *writer, const AvroType *reader, const char *field)
{
	const char *reader_name = reader->name;

	if (writer->kind != AVRO_UNION && (reader = find_match(writer, reader)) == NULL)
	{
		fault_set(resolver->fault, FAULT_OPTION,
				  "\"%s\" has type %s in the file, which \"avroSchema\" cannot read as %s", field,
				  writer->name, reader_name);
		return NULL;
	}

	const AvroType *done =
		writer->kind == AVRO_RECORD ? find_resolved(resolver, writer, reader) : NULL;

	if (done != NULL)
		return done;

	AvroType *result = may_descend(resolver) ? allocate(resolver, 1, sizeof(AvroType)) : NULL;

	if (result == NULL)
		return NULL;
	*result = *writer;
	resolver->depth++;

	bool resolved = resolve_parts(resolver, result, writer, reader, field);

	resolver->depth--;
	return resolved ? result : NULL;
}

const AvroType *
avro_resolve(const AvroType *writer, const AvroType *reader, Arena *arena, Fault *fault)
{
	Resolver resolver = {.arena = arena, .fault = fault};

	return resolve(&resolver, writer, reader, "value");
}

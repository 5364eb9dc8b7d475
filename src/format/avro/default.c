/*
 * default.c
 *	  The default of an Avro field, from JSON to the binary form, so that it is decoded like data.
 */
#include <endian.h>
#include <json-c/json.h>

#include "format/avro/schema.h"

static bool encode(const AvroType *type, json_object *value, int depth, Bytes *out);

static void
append_long(Bytes *out, int64_t value)
{
	uint64_t rest = ((uint64_t) value << 1) ^ (uint64_t) (value >> 63);

	for (; rest >= 0x80; rest >>= 7)
		bytes_append_char(out, (char) (rest | 0x80));
	bytes_append_char(out, (char) rest);
}

static void
append_sized(Bytes *out, const char *bytes, size_t length)
{
	append_long(out, (int64_t) length);
	bytes_append(out, bytes, length);
}

static void
append_real(Bytes *out, double value, bool single)
{
	union
	{
		float single;
		double real;
		uint32_t half;
		uint64_t word;
	} bits = {.real = value};

	if (single)
		bits.single = (float) value;

	uint64_t stored = htole64(single ? bits.half : bits.word);

	bytes_append(out, &stored, single ? sizeof(float) : sizeof(double));
}

/* Each character up to U+00FF stands for a byte. */
static bool
encode_bytes(const AvroType *type, const uint8_t *text, int length, Bytes *out)
{
	int64_t count = 0;

	for (int i = 0; i < length; i += text[i] < 0x80 ? 1 : 2, count++)
	{
		if (text[i] > 0xc3)
			return false;
	}
	if (type->kind == AVRO_BYTES)
		append_long(out, count);
	for (int i = 0; i < length; i += text[i] < 0x80 ? 1 : 2)
		bytes_append_char(out,
						  (char) (text[i] < 0x80 ? text[i] : text[i] << 6 | (text[i + 1] & 0x3f)));
	return type->kind == AVRO_BYTES || count == type->size;
}

static bool
encode_string(const AvroType *type, json_object *value, Bytes *out)
{
	const char *text = json_object_get_string(value);
	int length = json_object_get_string_len(value);

	if (type->kind == AVRO_BYTES || type->kind == AVRO_FIXED)
		return encode_bytes(type, (const uint8_t *) text, length, out);
	if (type->kind == AVRO_STRING)
		append_sized(out, text, length);
	for (int i = 0; type->kind == AVRO_ENUM && i < type->member_count; i++)
	{
		if (strcmp(type->members[i].name, text) == 0)
		{
			append_long(out, i);
			return true;
		}
	}
	return type->kind == AVRO_STRING;
}

static bool
encode_number(const AvroType *type, json_object *value, Bytes *out)
{
	if (type->kind == AVRO_FLOAT || type->kind == AVRO_DOUBLE)
	{
		append_real(out, json_object_get_double(value), type->kind == AVRO_FLOAT);
		return true;
	}
	append_long(out, json_object_get_int64(value));
	return (type->kind == AVRO_INT || type->kind == AVRO_LONG) &&
		   json_object_is_type(value, json_type_int);
}

static bool
encode_record(const AvroType *type, json_object *object, int depth, Bytes *out)
{
	for (int i = 0; i < type->member_count; i++)
	{
		const AvroMember *field = &type->members[i];
		json_object *value;

		if (!(json_object_object_get_ex(object, field->name, &value) ||
			  json_object_object_get_ex(field->definition, "default", &value)) ||
			!encode(field->type, value, depth + 1, out))
			return false;
	}
	return true;
}

/* Arrays and maps are written as blocks of one item. */
static bool
encode_map(const AvroType *type, json_object *object, int depth, Bytes *out)
{
	json_object_iter item;

	json_object_object_foreachC(object, item)
	{
		append_long(out, 1);
		append_sized(out, item.key, strlen(item.key));
		if (!encode(type->items, item.val, depth + 1, out))
			return false;
	}
	append_long(out, 0);
	return true;
}

static bool
encode_array(const AvroType *type, json_object *array, int depth, Bytes *out)
{
	for (size_t i = 0; i < json_object_array_length(array); i++)
	{
		append_long(out, 1);
		if (!encode(type->items, json_object_array_get_idx(array, i), depth + 1, out))
			return false;
	}
	append_long(out, 0);
	return true;
}

static bool
encode_union(const AvroType *type, json_object *value, int depth, Bytes *out)
{
	size_t start = out->length;

	for (int i = 0; i < type->member_count; i++)
	{
		out->length = start;
		append_long(out, i);
		if (encode(type->members[i].type, value, depth + 1, out))
			return true;
	}
	return false;
}

static bool
encode(const AvroType *type, json_object *value, int depth, Bytes *out)
{
	/* The defaults of a recursive record can refer to each other without end. */
	if (depth > MAX_NESTING || out->length > MAX_RECORD_BYTES || fault_if_interrupted(&(Fault){0}))
		return false;
	if (type->kind == AVRO_UNION)
		return encode_union(type, value, depth, out);
	switch (json_object_get_type(value))
	{
		case json_type_null:
			return type->kind == AVRO_NULL;
		case json_type_boolean:
			bytes_append_char(out, (char) json_object_get_boolean(value));
			return type->kind == AVRO_BOOLEAN;
		case json_type_int:
		case json_type_double:
			return encode_number(type, value, out);
		case json_type_string:
			return encode_string(type, value, out);
		case json_type_array:
			return type->kind == AVRO_ARRAY && encode_array(type, value, depth, out);
		default:
			return type->kind == AVRO_MAP
					   ? encode_map(type, value, depth, out)
					   : type->kind == AVRO_RECORD && encode_record(type, value, depth, out);
	}
}

bool
avro_encode_default(const AvroType *type, json_object *value, Bytes *out)
{
	return encode(type, value, 0, out);
}

/*
 * decode.c
 *	  Avro's binary encoding to cells.
 *
 * A field that nests becomes JSON.  A union leaves no trace: it is the value of its branch.
 */
#include "format/avro/decode.h"

#include <inttypes.h>

#include "base/chunk.h"
#include "format/avro/primitives.h"

/* As many as the largest record could hold if each took two bytes of JSON. */
#define MAX_NESTED_VALUES ((int64_t) MAX_RECORD_BYTES / 2)
#define STEPS_BETWEEN_INTERRUPT_CHECKS 65536

static bool write_json(AvroDecoder *decoder, const AvroType *type, int depth);

static inline __attribute__((always_inline)) bool
decode_integer(AvroDecoder *decoder, const AvroType *type, Cell *cell)
{
	int64_t value;

	if (!read_long(decoder, &value))
		return false;
	*cell = (Cell){.integer = value, .kind = type->cell};
	switch (type->cell)
	{
		case CELL_INT:
			return true;
		case CELL_FLOAT4:
		case CELL_FLOAT8:
			cell->real = type->cell == CELL_FLOAT4 ? (float) value : (double) value;
			return true;
		case CELL_DATE:
			break;
		default:
			*cell = cell_from_time_units(type->cell, value, type->unit);
	}
	return decoder->rebase == REBASE_CORRECTED ||
		   cell_rebase(cell, decoder->rebase, "datetimeRebaseMode", decoder->fault);
}

static inline bool
decode_real(AvroDecoder *decoder, const AvroType *type, Cell *cell)
{
	const char *bytes = take(decoder, type->kind == AVRO_FLOAT ? sizeof(float) : sizeof(double));

	if (bytes == NULL)
		return false;

	uint32_t low = load_le32(bytes);
	float single;

	*cell = (Cell){.kind = type->cell};
	if (type->kind == AVRO_DOUBLE)
		cell->integer = (int64_t) ((uint64_t) load_le32(bytes + sizeof(low)) << 32 | low);
	else
		cell->real = *(float *) memcpy(&single, &low, sizeof(single));
	return true;
}

/* Its bytes hold the digits as bytes, then the scale. */
static bool
make_big_decimal(AvroDecoder *decoder, const char *bytes, int64_t length, Cell *cell)
{
	AvroDecoder inner = {(const uint8_t *) bytes, (const uint8_t *) bytes + length,
						 .fault = decoder->fault};
	int64_t scale;

	if (!read_long(&inner, &length) || (bytes = take(&inner, length)) == NULL ||
		!read_long(&inner, &scale))
		return false;
	if (!cell_from_decimal_bytes(cell, bytes, length, 0, &decoder->arena, decoder->fault))
		return false;

	Bytes text = {0};

	cell_append_text(&text, cell);
	bytes_printf(&text, "e%s%" PRIu64, scale > 0 ? "-" : "",
				 scale > 0 ? (uint64_t) scale : -(uint64_t) scale);
	*cell = (Cell){.length = (uint32_t) text.length, .kind = CELL_NUMBER};
	cell->bytes = text.failed ? NULL : arena_copy(&decoder->arena, text.data, text.length);
	bytes_free(&text);
	return cell->bytes != NULL || fault_out_of_memory(decoder->fault);
}

/* Of the bytes just taken.  False is also the answer too near the data's end to look quickly. */
static inline bool
is_plain_ascii(const AvroDecoder *decoder, const char *bytes, int64_t length)
{
	if (decoder->end - decoder->next < CHUNK_BYTES)
		return false;
	for (;; bytes += CHUNK_BYTES, length -= CHUNK_BYTES)
	{
		unsigned plain = chunk_first(chunk_load(bytes) <= 0);

		if (plain >= length || plain < CHUNK_BYTES)
			return plain >= length;
	}
}

static inline __attribute__((always_inline)) bool
decode_bytes(AvroDecoder *decoder, const AvroType *type, Cell *cell)
{
	int64_t length = type->size;
	const char *bytes;

	if ((type->kind != AVRO_FIXED && !read_long(decoder, &length)) ||
		(bytes = take(decoder, length)) == NULL)
		return false;
	if (type->logical == LOGICAL_DURATION)
		return cell_from_duration(cell, bytes, &decoder->arena, decoder->fault);
	if (type->logical == LOGICAL_BIG_DECIMAL)
		return make_big_decimal(decoder, bytes, length, cell);
	if (type->cell == CELL_DECIMAL)
		return cell_from_decimal_bytes(cell, bytes, length, type->scale, &decoder->arena,
									   decoder->fault);
	if (type->cell == CELL_BYTES || type->kind == AVRO_FIXED)
		*cell = (Cell){.bytes = bytes, .length = (uint32_t) length, .kind = type->cell};
	else if (is_plain_ascii(decoder, bytes, length))
		*cell = (Cell){.bytes = bytes, .length = (uint32_t) length, .kind = CELL_STRING};
	else
		*cell = cell_from_string(bytes, (uint32_t) length);
	return true;
}

static bool
not_in_reader_schema(AvroDecoder *decoder, const char *what, const char *name)
{
	return fault_set(decoder->fault, FAULT_OPTION,
					 "file has %s %s that \"avroSchema\" has no place for", what, name);
}

static bool
decode_symbol(AvroDecoder *decoder, const AvroType *type, Cell *cell)
{
	const AvroMember *symbol = read_member(decoder, type);

	if (symbol == NULL)
		return false;
	if (symbol->name == NULL)
		return not_in_reader_schema(decoder, "a symbol of enum", type->name);
	*cell = cell_from_string(symbol->name, (uint32_t) strlen(symbol->name));
	return true;
}

static bool
decode_nested(AvroDecoder *decoder, const AvroType *type, Cell *cell)
{
	Bytes *json = &decoder->json;

	json->length = 0;
	decoder->steps = 0;
	if (!write_json(decoder, type, 0))
		return false;
	*cell = (Cell){.length = (uint32_t) json->length, .kind = CELL_JSON};
	cell->bytes = json->failed ? NULL : arena_copy(&decoder->arena, json->data, json->length);
	return cell->bytes != NULL || fault_out_of_memory(decoder->fault);
}

static inline bool
decode_boolean(AvroDecoder *decoder, Cell *cell)
{
	const char *byte = take(decoder, 1);

	if (byte == NULL)
		return false;
	*cell = (Cell){.integer = *byte, .kind = CELL_BOOL};
	return (uint8_t) *byte <= 1 || damaged(decoder, "a boolean is neither 0 nor 1");
}

/* The type is no union.  A switch would be an indirect jump, which is predicted worse. */
static inline __attribute__((always_inline)) bool
decode_value(AvroDecoder *decoder, const AvroType *type, Cell *cell)
{
	AvroKind kind = type->kind;

	if (kind == AVRO_INT || kind == AVRO_LONG)
		return decode_integer(decoder, type, cell);
	if (kind == AVRO_STRING || kind == AVRO_BYTES || kind == AVRO_FIXED)
		return decode_bytes(decoder, type, cell);
	if (kind == AVRO_FLOAT || kind == AVRO_DOUBLE)
		return decode_real(decoder, type, cell);
	if (kind == AVRO_BOOLEAN)
		return decode_boolean(decoder, cell);
	if (type->cell == CELL_JSON)
		return decode_nested(decoder, type, cell);
	if (kind == AVRO_ENUM)
		return decode_symbol(decoder, type, cell);
	*cell = (Cell){.kind = CELL_NULL};
	return kind == AVRO_NULL || not_in_reader_schema(decoder, "a value of type", type->name);
}

/* Points the decoder at a field's default, or back at the data. */
static void
swap_source(AvroDecoder *decoder, AvroMember *other)
{
	const uint8_t *next = other->constant;
	size_t length = other->constant_length;

	other->constant = decoder->next;
	other->constant_length = decoder->end - decoder->next;
	decoder->next = next;
	decoder->end = next + length;
}

static bool
write_field(AvroDecoder *decoder, AvroMember field, int depth)
{
	Bytes *out = &decoder->json;
	size_t start = out->length;

	if (field.name != NULL)
	{
		json_append_string(out, field.name, strlen(field.name));
		bytes_append_char(out, ':');
	}
	if (field.constant != NULL)
		swap_source(decoder, &field);
	if (!write_json(decoder, field.type, depth))
		return false;
	if (field.constant != NULL)
		swap_source(decoder, &field);
	bytes_append_char(out, ',');
	if (field.name == NULL)
		out->length = start;
	return true;
}

/* Arrays and maps come in blocks.  A negative count says that the block's size follows. */
static inline bool
for_each_item(AvroDecoder *decoder, const AvroType *type, int depth,
			  bool (*action)(AvroDecoder *decoder, const AvroType *type, int depth))
{
	int64_t count;
	int64_t size;

	while (read_long(decoder, &count) && (count >= 0 || read_long(decoder, &size)))
	{
		if (count == 0)
			return true;
		for (; count != 0; count += count < 0 ? 1 : -1)
		{
			if (!action(decoder, type, depth))
				return false;
		}
	}
	return false;
}

static bool
write_item(AvroDecoder *decoder, const AvroType *type, int depth)
{
	static const AvroType key_type = {.kind = AVRO_STRING, .cell = CELL_STRING};

	if (type->kind == AVRO_MAP)
	{
		if (!write_json(decoder, &key_type, depth))
			return false;
		bytes_append_char(&decoder->json, ':');
	}
	if (!write_json(decoder, type->items, depth))
		return false;
	bytes_append_char(&decoder->json, ',');
	return true;
}

static bool
write_container(AvroDecoder *decoder, const AvroType *type, int depth)
{
	Bytes *out = &decoder->json;

	if (depth >= MAX_NESTING)
		return fault_set(decoder->fault, FAULT_LIMIT, "value is nested more than %d deep",
						 MAX_NESTING);
	bytes_append_char(out, type->kind == AVRO_ARRAY ? '[' : '{');

	size_t start = out->length;

	if (type->kind != AVRO_RECORD && !for_each_item(decoder, type, depth + 1, write_item))
		return false;
	for (int i = 0; i < type->member_count; i++)
	{
		if (!write_field(decoder, type->members[i], depth + 1))
			return false;
	}

	/* Every item was given a comma. */
	out->length -= out->length > start;
	bytes_append_char(out, type->kind == AVRO_ARRAY ? ']' : '}');
	return true;
}

/* Before each value within another: stops one that grows too large. */
static inline bool
take_step(AvroDecoder *decoder)
{
	if (++decoder->steps > MAX_NESTED_VALUES || decoder->json.length > MAX_RECORD_BYTES)
		return fault_set(decoder->fault, FAULT_LIMIT, "nested value is larger than %zu MB",
						 MAX_RECORD_BYTES / MEGABYTE);
	return decoder->steps % STEPS_BETWEEN_INTERRUPT_CHECKS != 0 ||
		   !fault_if_interrupted(decoder->fault);
}

static bool
write_json(AvroDecoder *decoder, const AvroType *type, int depth)
{
	Cell cell;

	if (!take_step(decoder) || (type = choose_branch(decoder, type)) == NULL)
		return false;
	if (type->cell == CELL_JSON)
		return write_container(decoder, type, depth);
	if (!decode_value(decoder, type, &cell))
		return false;
	cell_append_json(&decoder->json, &cell);
	return true;
}

static bool
add_element(AvroDecoder *decoder, const AvroType *type, int depth)
{
	Bytes *out = &decoder->json;

	if (!take_step(decoder) || (type = choose_branch(decoder, type->items)) == NULL)
		return false;
	if (!bytes_reserve(out, sizeof(Cell)))
		return fault_out_of_memory(decoder->fault);
	out->length += sizeof(Cell);
	return decode_value(decoder, type, (Cell *) (out->data + out->length) - 1);
}

static bool
decode_list(AvroDecoder *decoder, const AvroType *type, Cell *cell)
{
	Bytes *out = &decoder->json;

	out->length = 0;
	decoder->steps = 0;
	if (!for_each_item(decoder, type, 0, add_element))
		return false;
	*cell = (Cell){.length = (uint32_t) (out->length / sizeof(Cell)), .kind = CELL_LIST};
	cell->elements = (Cell *) arena_copy(&decoder->arena, out->data, out->length);
	return cell->elements != NULL || fault_out_of_memory(decoder->fault);
}

static bool
decode_default(AvroDecoder *decoder, AvroMember field, Cell *cell)
{
	swap_source(decoder, &field);

	const AvroType *type = choose_branch(decoder, field.type);
	bool decoded = type != NULL && decode_value(decoder, type, cell);

	swap_source(decoder, &field);
	return decoded;
}

static inline __attribute__((always_inline)) bool
decode_field(AvroDecoder *decoder, const AvroMember *field, Cell *cell)
{
	if (field->constant != NULL)
		return decode_default(decoder, *field, cell);

	const AvroType *type = choose_branch(decoder, field->type);

	if (type == NULL)
		return false;
	if (type->kind == AVRO_NULL)
	{
		*cell = (Cell){.kind = CELL_NULL};
		return true;
	}
	if (field->as_list && type->kind == AVRO_ARRAY)
		return decode_list(decoder, type, cell);
	return decode_value(decoder, type, cell);
}

bool
avro_decode_fields(AvroDecoder *decoder, const AvroType *record, Cell *cells, size_t stride)
{
	const AvroMember *end = record->members + record->member_count;

	for (const AvroMember *field = record->members; field < end; field++, cells += stride)
	{
		if (!decode_field(decoder, field, cells))
			return false;
	}
	return true;
}

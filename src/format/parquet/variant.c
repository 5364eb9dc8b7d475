/*
 * variant.c
 *	  Parquet's binary encoding of VARIANT values, as JSON.
 *
 * A value's first byte holds its basic type and six more bits: a primitive's type, a short string's
 * length, or the sizes of a container's counts and offsets.  Members are named by their places in
 * the metadata's list of names.
 */
#include "format/parquet/variant.h"

#include "format/typed_value.h"

enum
{
	BASIC_PRIMITIVE,
	BASIC_SHORT_STRING,
	BASIC_OBJECT,
	BASIC_ARRAY
};

#define VARIANT_VERSION 1
#define PRIMITIVE_TRUE 1

/* By primitive type.  A string's size is that of its length, and a decimal's includes its scale. */
static const struct
{
	CellKind kind;
	int size;
	TimeUnit unit;
} primitives[] = {
	{.kind = CELL_NULL},
	{.kind = CELL_BOOL},
	{.kind = CELL_BOOL},
	{.kind = CELL_INT, .size = 1},
	{.kind = CELL_INT, .size = 2},
	{.kind = CELL_INT, .size = 4},
	{.kind = CELL_INT, .size = 8},
	{.kind = CELL_FLOAT8, .size = 8},
	{.kind = CELL_DECIMAL, .size = 5},
	{.kind = CELL_DECIMAL, .size = 9},
	{.kind = CELL_DECIMAL, .size = 17},
	{.kind = CELL_DATE, .size = 4},
	{.kind = CELL_TIMESTAMPTZ, .size = 8, .unit = UNIT_MICROS},
	{.kind = CELL_TIMESTAMP, .size = 8, .unit = UNIT_MICROS},
	{.kind = CELL_FLOAT4, .size = 4},
	{.kind = CELL_BYTES, .size = 4},
	{.kind = CELL_STRING, .size = 4},
	{.kind = CELL_TIME, .size = 8, .unit = UNIT_MICROS},
	{.kind = CELL_TIMESTAMPTZ, .size = 8, .unit = UNIT_NANOS},
	{.kind = CELL_TIMESTAMP, .size = 8, .unit = UNIT_NANOS},
	{.kind = CELL_UUID, .size = 16},
};

/* A value, and maybe other bytes after it. */
typedef struct Encoded
{
	const uint8_t *bytes;
	size_t length;
} Encoded;

static bool write_value(const VariantWriter *writer, Encoded value, int depth);

static bool
invalid(const VariantWriter *writer)
{
	return fault_set(writer->text->fault, FAULT_CORRUPT, "Parquet file has an invalid variant");
}

/* Takes "count" bytes off the front, or returns NULL. */
static const uint8_t *
take_bytes(Encoded *value, uint64_t count)
{
	if (count > value->length)
		return NULL;
	value->bytes += count;
	value->length -= count;
	return value->bytes - count;
}

bool
variant_start(VariantWriter *writer, const Cell *metadata, NestedText *text, Arena *arena)
{
	Encoded rest = {(const uint8_t *) metadata->bytes, metadata->length};
	const uint8_t *header = take_bytes(&rest, 1);

	*writer = (VariantWriter){.text = text, .arena = arena};
	if (header == NULL || (*header & 0x0F) != VARIANT_VERSION)
		return invalid(writer);
	writer->offset_size = (*header >> 6) + 1;
	if (take_bytes(&rest, writer->offset_size) == NULL)
		return invalid(writer);
	writer->name_count = load_le(header + 1, writer->offset_size);
	writer->name_offsets = take_bytes(&rest, (writer->name_count + 1) * writer->offset_size);
	writer->names = rest.bytes;
	writer->names_length = rest.length;
	return writer->name_offsets != NULL || writer->name_count == 0 || invalid(writer);
}

static bool
begin_member(const VariantWriter *writer, uint64_t id, bool first)
{
	int size = writer->offset_size;

	if (id >= writer->name_count)
		return invalid(writer);

	uint64_t start = load_le(writer->name_offsets + id * size, size);
	uint64_t end = load_le(writer->name_offsets + (id + 1) * size, size);

	if (start > end || end > writer->names_length)
		return invalid(writer);
	return nested_begin_member(writer->text, first, (const char *) writer->names + start,
							   end - start);
}

/* The members of an object or the elements of an array, with no brackets. */
static bool
write_items(const VariantWriter *writer, int header, Encoded body, bool first, int depth)
{
	bool is_object = (header & 3) == BASIC_OBJECT;
	int offset_size = ((header >> 2) & 3) + 1;
	int id_size = is_object ? ((header >> 4) & 3) + 1 : 0;
	int count_size = header & (is_object ? 0x40 : 0x10) ? 4 : 1;
	const uint8_t *count_bytes = take_bytes(&body, count_size);
	uint64_t count = count_bytes == NULL ? 0 : load_le(count_bytes, count_size);
	const uint8_t *ids = take_bytes(&body, count * id_size);
	const uint8_t *offsets = take_bytes(&body, (count + 1) * offset_size);

	if (count_bytes == NULL || ids == NULL || offsets == NULL)
		return invalid(writer);
	for (uint64_t i = 0; i < count; i++, first = false)
	{
		Encoded item = body;

		if (take_bytes(&item, load_le(offsets + i * offset_size, offset_size)) == NULL)
			return invalid(writer);
		if (!(is_object ? begin_member(writer, load_le(ids + i * id_size, id_size), first)
						: nested_begin_item(writer->text, first)) ||
			!write_value(writer, item, depth + 1))
			return false;
	}
	return true;
}

static bool
decimal_cell(const VariantWriter *writer, const uint8_t *bytes, int size, Cell *cell)
{
	char big_endian[16];

	for (int i = 1; i < size; i++)
		big_endian[i - 1] = (char) bytes[size - i];
	return cell_from_decimal_bytes(cell, big_endian, size - 1, bytes[0], writer->arena,
								   writer->text->fault);
}

static bool
bytes_cell(const VariantWriter *writer, CellKind kind, Encoded body, uint64_t length, Cell *cell)
{
	*cell = (Cell){.bytes = (const char *) body.bytes, .length = (uint32_t) length, .kind = kind};
	return length <= body.length || invalid(writer);
}

static Cell
number_cell(int type, const uint8_t *bytes)
{
	CellKind kind = primitives[type].kind;
	int shift = 64 - 8 * primitives[type].size;

	if (kind == CELL_NULL || kind == CELL_BOOL)
		return (Cell){.integer = type == PRIMITIVE_TRUE, .kind = kind};

	int64_t number = (int64_t) (load_le(bytes, primitives[type].size) << shift) >> shift;

	if (kind == CELL_FLOAT4)
		return (Cell){.real = float_from_bits((uint32_t) number), .kind = kind};
	if (kind == CELL_TIME || kind == CELL_TIMESTAMP || kind == CELL_TIMESTAMPTZ)
		return cell_from_time_units(kind, number, primitives[type].unit);
	return (Cell){.integer = number, .kind = kind};
}

static bool
primitive_cell(const VariantWriter *writer, int type, Encoded body, Cell *cell)
{
	if (type >= (int) (sizeof(primitives) / sizeof(primitives[0])))
		return fault_set(writer->text->fault, FAULT_UNSUPPORTED,
						 "Parquet variant type %d is not supported", type);

	CellKind kind = primitives[type].kind;
	int size = primitives[type].size;

	if (kind == CELL_UUID)
		return bytes_cell(writer, kind, body, size, cell);

	const uint8_t *bytes = take_bytes(&body, size);

	if (bytes == NULL)
		return invalid(writer);
	if (kind == CELL_STRING || kind == CELL_BYTES)
		return bytes_cell(writer, kind, body, load_le(bytes, size), cell);
	if (kind == CELL_DECIMAL)
		return decimal_cell(writer, bytes, size, cell);
	*cell = number_cell(type, bytes);
	return true;
}

static bool
write_value(const VariantWriter *writer, Encoded value, int depth)
{
	Bytes *out = writer->text->out;
	const uint8_t *header = take_bytes(&value, 1);
	Cell cell;

	if (header == NULL)
		return invalid(writer);
	if (depth > MAX_NESTING)
		return fault_set(writer->text->fault, FAULT_LIMIT,
						 "variant is nested more than %d levels deep", MAX_NESTING);

	int basic = *header & 3;

	if (basic == BASIC_OBJECT || basic == BASIC_ARRAY)
	{
		bytes_append_char(out, basic == BASIC_OBJECT ? '{' : '[');
		if (!write_items(writer, *header, value, true, depth))
			return false;
		bytes_append_char(out, basic == BASIC_OBJECT ? '}' : ']');
		return true;
	}
	if (!(basic == BASIC_SHORT_STRING ? bytes_cell(writer, CELL_STRING, value, *header >> 2, &cell)
									  : primitive_cell(writer, *header >> 2, value, &cell)))
		return false;
	cell_append_json(out, &cell);
	return true;
}

bool
variant_write(const VariantWriter *writer, const Cell *value)
{
	return write_value(writer, (Encoded){(const uint8_t *) value->bytes, value->length}, 0);
}

bool
variant_write_members(const VariantWriter *writer, const Cell *object, bool first)
{
	Encoded body = {(const uint8_t *) object->bytes, object->length};
	const uint8_t *header = take_bytes(&body, 1);

	if (header == NULL || (*header & 3) != BASIC_OBJECT)
		return invalid(writer);
	return write_items(writer, *header, body, first, 0);
}

/*
 * thrift.c
 *	  A cursor over Thrift's compact protocol.
 */
#include "format/parquet/thrift.h"

#include "format/typed_value.h"

#define MAX_SKIP_DEPTH 32
#define MAX_VARINT_BYTES 10

enum
{
	TYPE_STOP,
	TYPE_TRUE,
	TYPE_FALSE,
	TYPE_BYTE,
	TYPE_I16,
	TYPE_I32,
	TYPE_I64,
	TYPE_DOUBLE,
	TYPE_BINARY,
	TYPE_LIST,
	TYPE_SET,
	TYPE_MAP,
	TYPE_STRUCT,
	TYPE_UUID
};

static void skip_value(Thrift *thrift, int type, int depth);

static int
fail(Thrift *thrift, bool ran_out)
{
	if (!thrift->failed)
		thrift->ran_out = ran_out;
	thrift->failed = true;
	thrift->next = thrift->end;
	return 0;
}

static inline int
read_byte(Thrift *thrift)
{
	return thrift->next < thrift->end ? *thrift->next++ : fail(thrift, true);
}

static inline uint64_t
read_varint(Thrift *thrift)
{
	uint64_t value;

	if (varint_read(&thrift->next, thrift->end, &value))
		return value;
	return fail(thrift, thrift->end - thrift->next < MAX_VARINT_BYTES);
}

/* The count, if at least that many bytes are left. */
static size_t
checked_count(Thrift *thrift, uint64_t count)
{
	return count <= (uint64_t) (thrift->end - thrift->next) ? count : (size_t) fail(thrift, true);
}

static size_t
skip_bytes(Thrift *thrift, uint64_t count)
{
	size_t length = checked_count(thrift, count);

	thrift->next += length;
	return length;
}

bool
thrift_next_field(Thrift *thrift, ThriftField *field)
{
	int header = read_byte(thrift);

	field->type = header & 0x0F;
	if (field->type == TYPE_STOP)
		return false;
	if (header >> 4)
		field->id = (int16_t) (field->id + (header >> 4));
	else
		field->id = (int16_t) zigzag_decode(read_varint(thrift));
	return true;
}

static size_t
read_list_header(Thrift *thrift, int *element_type)
{
	int header = read_byte(thrift);

	*element_type = header & 0x0F;
	return checked_count(thrift, header >> 4 == 15 ? read_varint(thrift) : (uint64_t) header >> 4);
}

/* A boolean field is part of its header, but a boolean element takes a byte. */
static void
skip_element(Thrift *thrift, int type, int depth)
{
	skip_value(thrift, type == TYPE_TRUE || type == TYPE_FALSE ? TYPE_BYTE : type, depth);
}

static void
skip_container(Thrift *thrift, int type, int depth)
{
	int element;

	if (depth > MAX_SKIP_DEPTH)
		fail(thrift, false);
	else if (type == TYPE_STRUCT)
	{
		for (ThriftField field = {0}; thrift_next_field(thrift, &field);)
			skip_value(thrift, field.type, depth);
	}
	else if (type == TYPE_MAP)
	{
		size_t count = checked_count(thrift, read_varint(thrift));

		for (element = count > 0 ? read_byte(thrift) : 0; count > 0 && !thrift->failed; count--)
		{
			skip_element(thrift, element >> 4, depth);
			skip_element(thrift, element & 0x0F, depth);
		}
	}
	else
	{
		for (size_t count = read_list_header(thrift, &element); count > 0 && !thrift->failed;
			 count--)
			skip_element(thrift, element, depth);
	}
}

static void
skip_value(Thrift *thrift, int type, int depth)
{
	switch (type)
	{
		case TYPE_TRUE:
		case TYPE_FALSE:
			break;
		case TYPE_BYTE:
			read_byte(thrift);
			break;
		case TYPE_I16:
		case TYPE_I32:
		case TYPE_I64:
			read_varint(thrift);
			break;
		case TYPE_DOUBLE:
		case TYPE_UUID:
			skip_bytes(thrift, type == TYPE_DOUBLE ? 8 : 16);
			break;
		case TYPE_BINARY:
			skip_bytes(thrift, read_varint(thrift));
			break;
		case TYPE_LIST:
		case TYPE_SET:
		case TYPE_MAP:
		case TYPE_STRUCT:
			skip_container(thrift, type, depth + 1);
			break;
		default:
			fail(thrift, false);
	}
}

void
thrift_skip(Thrift *thrift, ThriftField field)
{
	skip_value(thrift, field.type, 0);
}

int
thrift_skip_fields(Thrift *thrift, ThriftField field)
{
	while (thrift_next_field(thrift, &field))
		thrift_skip(thrift, field);
	return field.id;
}

bool
thrift_bool(Thrift *thrift, ThriftField field)
{
	if (field.type != TYPE_TRUE && field.type != TYPE_FALSE)
		fail(thrift, false);
	return field.type == TYPE_TRUE;
}

int64_t
thrift_int64(Thrift *thrift, ThriftField field)
{
	if (field.type == TYPE_BYTE)
		return (read_byte(thrift) ^ 0x80) - 0x80;
	if (field.type < TYPE_I16 || field.type > TYPE_I64)
		return fail(thrift, false);
	return zigzag_decode(read_varint(thrift));
}

int32_t
thrift_int32(Thrift *thrift, ThriftField field)
{
	int64_t value = thrift_int64(thrift, field);

	return value == (int32_t) value ? (int32_t) value : fail(thrift, false);
}

ThriftString
thrift_string(Thrift *thrift, ThriftField field)
{
	if (field.type != TYPE_BINARY)
		fail(thrift, false);

	size_t length = skip_bytes(thrift, read_varint(thrift));

	return (ThriftString){(const char *) thrift->next - length, length};
}

ThriftField
thrift_struct(Thrift *thrift, ThriftField field)
{
	if (field.type != TYPE_STRUCT)
		fail(thrift, false);
	return (ThriftField){0};
}

int32_t
thrift_struct_list(Thrift *thrift, ThriftField field)
{
	int element;
	size_t count = read_list_header(thrift, &element);

	if (field.type != TYPE_LIST || count > INT32_MAX || (count > 0 && element != TYPE_STRUCT))
		return fail(thrift, false);
	return (int32_t) count;
}

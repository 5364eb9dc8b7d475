/*
 * protobuf.c
 *	  A cursor over a Protocol Buffers message.
 */
#include "format/orc/protobuf.h"

#include "format/columnar/file.h"
#include "format/typed_value.h"

enum
{
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	WIRE_FIXED32 = 5
};

static bool
read_value(Proto *message, uint64_t wire, ProtoField *field)
{
	uint64_t length = wire == WIRE_FIXED64 ? 8 : 4;

	if (wire == WIRE_VARINT)
		return varint_read(&message->next, message->end, &field->number);
	if (wire == WIRE_BYTES ? !varint_read(&message->next, message->end, &length)
						   : wire != WIRE_FIXED64 && wire != WIRE_FIXED32)
		return false;
	if (length > proto_length(*message))
		return false;
	if (wire == WIRE_BYTES)
		field->bytes = (Proto){.next = message->next, .end = message->next + length};
	else
		field->number = load_le(message->next, (int) length);
	message->next += length;
	return true;
}

static bool
proto_next(Proto *message, ProtoField *field)
{
	uint64_t tag;

	*field = (ProtoField){0};
	if (message->next == message->end)
		return false;
	if (varint_read(&message->next, message->end, &tag) && tag >= 8 &&
		read_value(message, tag & 7, field))
	{
		field->id = tag >> 3;
		return true;
	}
	message->failed = true;
	message->next = message->end;
	return false;
}

bool
proto_find(Proto *message, uint64_t id, ProtoField *field)
{
	while (proto_next(message, field))
	{
		if (field->id == id)
			return true;
	}
	return false;
}

ProtoField
proto_get(Proto message, uint64_t id)
{
	ProtoField field;

	return proto_find(&message, id, &field) ? field : (ProtoField){0};
}

int64_t
proto_count(Proto message, uint64_t id)
{
	int64_t count = 0;

	for (ProtoField field; proto_find(&message, id, &field);)
		count++;
	return message.failed ? -1 : count;
}

bool
proto_next_number(Proto *message, uint64_t id, ProtoField *field, uint64_t *number)
{
	while (field->bytes.next == field->bytes.end)
	{
		if (!proto_find(message, id, field))
			return false;
		if (field->bytes.next == NULL)
		{
			*number = field->number;
			return true;
		}
	}
	message->failed |= !varint_read(&field->bytes.next, field->bytes.end, number);
	return !message->failed;
}

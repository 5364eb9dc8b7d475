/*
 * protobuf.h
 *	  A cursor over a Protocol Buffers message, in which ORC writes its metadata.
 */
#ifndef FORMAT_ORC_PROTOBUF_H
#define FORMAT_ORC_PROTOBUF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Proto
{
	const uint8_t *next; /* NULL if the field was not there */
	const uint8_t *end;
	bool failed;
} Proto;

typedef struct ProtoField
{
	uint64_t id;
	uint64_t number; /* of a varint, or the bits of a fixed-width value */
	Proto bytes;	 /* of a string, a message or a packed list */
} ProtoField;

/* Steps to the next field with this id.  Anything invalid ends the message and marks it failed. */
extern bool proto_find(Proto *message, uint64_t id, ProtoField *field);

/* The first field with this id, or all zeros. */
extern ProtoField proto_get(Proto message, uint64_t id);

/* How many fields have this id, or -1 if the message is invalid. */
extern int64_t proto_count(Proto message, uint64_t id);

/* Takes the next number of a repeated field, packed or not.  "field" starts as all zeros. */
extern bool proto_next_number(Proto *message, uint64_t id, ProtoField *field, uint64_t *number);

static inline size_t
proto_length(Proto bytes)
{
	return bytes.end - bytes.next;
}

#endif

/*
 * thrift.h
 *	  A cursor over Thrift's compact protocol, in which Parquet writes its metadata.
 *
 * After anything invalid the cursor is marked as failed and yields zeros and empty values, so a
 * caller checks once, at the end.
 */
#ifndef FORMAT_PARQUET_THRIFT_H
#define FORMAT_PARQUET_THRIFT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Thrift
{
	const uint8_t *next;
	const uint8_t *end;
	bool failed;
	bool ran_out; /* it failed for want of more bytes */
} Thrift;

/* The field of a struct that the cursor stands at.  All zeros is before the first. */
typedef struct ThriftField
{
	int id;
	int type;
} ThriftField;

typedef struct ThriftString
{
	const char *bytes; /* NULL if the field was not there */
	size_t length;
} ThriftString;

/* Steps to a struct's next field, whose value the caller must read or skip.  False at its end. */
extern bool thrift_next_field(Thrift *thrift, ThriftField *field);

extern void thrift_skip(Thrift *thrift, ThriftField field);
extern bool thrift_bool(Thrift *thrift, ThriftField field);
extern int32_t thrift_int32(Thrift *thrift, ThriftField field);
extern int64_t thrift_int64(Thrift *thrift, ThriftField field);
extern ThriftString thrift_string(Thrift *thrift, ThriftField field);

/* Enters a struct: returns the place before its first field. */
extern ThriftField thrift_struct(Thrift *thrift, ThriftField field);

/* Enters a list of structs: returns their number, which is at most that of the bytes left. */
extern int32_t thrift_struct_list(Thrift *thrift, ThriftField field);

/* Skips the fields that a struct has left, and returns the id of the last.  Reads a plain union. */
extern int thrift_skip_fields(Thrift *thrift, ThriftField field);

#endif

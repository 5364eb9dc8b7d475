/*
 * value_type.h
 *	  The types that we choose among, and their order.
 */
#ifndef VALUE_VALUE_TYPE_H
#define VALUE_VALUE_TYPE_H

#include "format/reader.h"

/*
 * Within the integers, the floats and the dates, a later kind holds the values of an earlier one.
 */
typedef enum ValueKind
{
	KIND_UNKNOWN,
	KIND_INT2,
	KIND_INT4,
	KIND_INT8,
	KIND_NUMERIC,
	KIND_FLOAT4,
	KIND_FLOAT8,
	KIND_DATE,
	KIND_TIMESTAMP,
	KIND_TIMESTAMPTZ,
	KIND_TIME,
	KIND_BOOLEAN,
	KIND_UUID,
	KIND_BYTES,
	KIND_TEXT,
	KIND_JSON
} ValueKind;

#define MAX_DECLARED_PRECISION 1000

typedef struct ValueType
{
	ValueKind kind;
	bool is_list;
	int32_t precision; /* of an integer or numeric; 0 if unbounded */
	int32_t scale;
} ValueType;

extern ValueType value_type_declared(const DeclaredType *declared);

/* The narrowest type that holds the values of both. */
extern ValueType value_type_merge(ValueType a, ValueType b);

/* Makes a column's type hold "needed" too, if that changes it and keeps its values as they are. */
extern bool value_type_widen(ValueType *type, ValueType needed);

#endif

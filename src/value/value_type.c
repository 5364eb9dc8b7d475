/*
 * value_type.c
 *	  The types that we choose among, and their order.
 */
#include "value/value_type.h"

/* A number of more digits than these was not written from a float. */
#define FLOAT4_DIGITS 9

static bool
is_exact(ValueKind kind)
{
	return kind >= KIND_INT2 && kind <= KIND_NUMERIC;
}

static bool
is_float(ValueKind kind)
{
	return kind == KIND_FLOAT4 || kind == KIND_FLOAT8;
}

static bool
is_dated(ValueKind kind)
{
	return kind >= KIND_DATE && kind <= KIND_TIMESTAMPTZ;
}

static int64_t
larger(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

static ValueType
numeric_type(int64_t precision, int64_t scale)
{
	if (precision < 1 || precision > MAX_DECLARED_PRECISION || scale < -MAX_DECLARED_PRECISION ||
		scale > MAX_DECLARED_PRECISION)
		return (ValueType){.kind = KIND_NUMERIC};
	return (ValueType){
		.kind = KIND_NUMERIC, .precision = (int32_t) precision, .scale = (int32_t) scale};
}

static ValueType
declared_scalar(const DeclaredType *declared)
{
	static const ValueKind kinds[] = {[CELL_TEXT] = KIND_TEXT,
									  [CELL_STRING] = KIND_TEXT,
									  [CELL_NUMBER] = KIND_NUMERIC,
									  [CELL_BOOL] = KIND_BOOLEAN,
									  [CELL_FLOAT4] = KIND_FLOAT4,
									  [CELL_FLOAT8] = KIND_FLOAT8,
									  [CELL_DATE] = KIND_DATE,
									  [CELL_TIME] = KIND_TIME,
									  [CELL_TIMESTAMP] = KIND_TIMESTAMP,
									  [CELL_TIMESTAMPTZ] = KIND_TIMESTAMPTZ,
									  [CELL_UUID] = KIND_UUID,
									  [CELL_BYTES] = KIND_BYTES,
									  [CELL_JSON] = KIND_JSON};

	if (declared->kind == CELL_DECIMAL)
		return numeric_type(declared->precision, declared->scale);
	if (declared->kind != CELL_INT)
		return (ValueType){.kind = kinds[declared->kind]};
	if (declared->width == 2)
		return (ValueType){.kind = KIND_INT2, .precision = 5};
	if (declared->width == 4)
		return (ValueType){.kind = KIND_INT4, .precision = 10};
	return (ValueType){.kind = KIND_INT8, .precision = 19};
}

ValueType
value_type_declared(const DeclaredType *declared)
{
	ValueType type = declared_scalar(declared);

	if (declared->is_list && (type.kind == KIND_UNKNOWN || type.kind == KIND_JSON))
		return (ValueType){.kind = KIND_JSON};
	type.is_list = declared->is_list;
	return type;
}

/* "a" is not of a later kind than "b". */
static ValueType
merge_scalars(ValueType a, ValueType b)
{
	if (b.kind == KIND_NUMERIC)
	{
		int64_t scale = larger(a.scale, b.scale);
		int64_t whole = larger(a.precision - a.scale, b.precision - b.scale);

		return numeric_type(a.precision == 0 || b.precision == 0 ? 0 : whole + scale, scale);
	}
	if (is_exact(a.kind) && is_float(b.kind))
		return (ValueType){.kind = a.kind <= KIND_INT4 ? KIND_FLOAT8 : KIND_NUMERIC};
	if (a.kind == b.kind || b.kind <= KIND_FLOAT8 || (is_dated(a.kind) && is_dated(b.kind)) ||
		b.kind == KIND_JSON)
		return b;
	return (ValueType){.kind =
						   a.kind == KIND_BYTES && b.kind == KIND_TEXT ? KIND_BYTES : KIND_TEXT};
}

ValueType
value_type_merge(ValueType a, ValueType b)
{
	if (a.kind > b.kind)
		return value_type_merge(b, a);
	if (a.kind == KIND_UNKNOWN)
		return b;
	if (a.is_list != b.is_list)
		return (ValueType){.kind = KIND_JSON};

	ValueType merged = merge_scalars(a, b);

	merged.is_list = a.is_list;
	return merged;
}

static ValueType
widened(ValueType type, ValueType needed)
{
	if (type.kind == KIND_DATE && needed.kind == KIND_TIMESTAMP)
		return needed;
	if (type.kind == KIND_FLOAT4 &&
		(needed.kind == KIND_FLOAT8 ||
		 (is_exact(needed.kind) && (needed.precision == 0 || needed.precision > FLOAT4_DIGITS))))
		return (ValueType){.kind = KIND_FLOAT8};
	if (!is_exact(type.kind) || (!is_exact(needed.kind) && !is_float(needed.kind)))
		return type;

	/* With no bounds, so that an integer column is rewritten once and not for each new digit. */
	if (type.kind < KIND_NUMERIC && needed.kind >= KIND_NUMERIC)
		return (ValueType){.kind = KIND_NUMERIC};
	return type.kind < KIND_NUMERIC && needed.kind <= type.kind ? type
																: value_type_merge(type, needed);
}

bool
value_type_widen(ValueType *type, ValueType needed)
{
	ValueType wider = widened(*type, needed);

	if (type->is_list != needed.is_list ||
		(wider.kind == type->kind && wider.precision == type->precision &&
		 wider.scale == type->scale))
		return false;
	*type = wider;
	type->is_list = needed.is_list;
	return true;
}

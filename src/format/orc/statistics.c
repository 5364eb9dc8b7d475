/*
 * statistics.c
 *	  The bounds of a column in an ORC stripe.
 */
#include "format/orc/statistics.h"

#include <math.h>

#include "format/typed_value.h"

/* Fields of ColumnStatistics and its parts in orc_proto.proto. */
enum
{
	STATISTICS_INTEGER = 2,
	STATISTICS_DOUBLE = 3,
	STATISTICS_STRING = 4,
	STATISTICS_DECIMAL = 6,
	STATISTICS_DATE = 7,
	STATISTICS_TIMESTAMP = 9,
	DOUBLE_SUM = 3,
	BOUND_MIN = 1,
	BOUND_MIN_UTC = 3 /* each maximum is the field after its minimum */
};

/* The writer versions from which these are right. */
#define STRING_BOUNDS_FIXED 1
#define TIMESTAMP_BOUNDS_FIXED 6
#define JAVA_DECIMAL_BOUNDS_FIXED 7

/* Timestamp bounds are in milliseconds, and before 1970 may be a second off as the values are. */
#define TIMESTAMP_MARGIN_MILLIS 1001

/* Only a plain decimal that fits 64 bits. */
static bool
parse_decimal(Proto text, Cell *cell)
{
	bool negative = text.next < text.end && *text.next == '-';
	bool after_point = false;
	int digits = 0;

	*cell = (Cell){.kind = CELL_DECIMAL};
	for (const uint8_t *at = negative ? text.next + 1 : text.next; at < text.end; at++)
	{
		if (*at == '.' && !after_point)
			after_point = true;
		else if (*at < '0' || *at > '9' || ++digits > 18)
			return false;
		else
		{
			cell->integer = cell->integer * 10 + (negative ? '0' - *at : *at - '0');
			cell->scale += after_point;
		}
	}
	return digits > 0;
}

/* "side" is 0 for the minimum and 1 for the maximum. */
static bool
read_bound(Proto part, CellKind kind, int side, Cell *cell)
{
	bool is_timestamp = kind == CELL_TIMESTAMP || kind == CELL_TIMESTAMPTZ;
	ProtoField field;

	if (!proto_find(&part, (is_timestamp ? BOUND_MIN_UTC : BOUND_MIN) + side, &field))
		return false;
	if (kind == CELL_DECIMAL)
		return parse_decimal(field.bytes, cell);
	if (kind == CELL_STRING)
	{
		if (field.bytes.next != NULL)
			*cell = cell_from_string((const char *) field.bytes.next, proto_length(field.bytes));
		return field.bytes.next != NULL;
	}
	*cell = (Cell){.integer = zigzag_decode(field.number), .kind = kind};
	if (kind == CELL_FLOAT4 || kind == CELL_FLOAT8)
		cell->integer = (int64_t) field.number;
	return !is_timestamp ||
		   (!__builtin_add_overflow(cell->integer, (2 * side - 1) * TIMESTAMP_MARGIN_MILLIS,
									&cell->integer) &&
			!__builtin_mul_overflow(cell->integer, 1000, &cell->integer));
}

/* The field with the bounds of this kind of value, or 0. */
static uint64_t
trusted_part(CellKind kind, const OrcWriter *writer)
{
	switch (kind)
	{
		case CELL_INT:
			return STATISTICS_INTEGER;
		case CELL_FLOAT4:
		case CELL_FLOAT8:
			return STATISTICS_DOUBLE;
		case CELL_DATE:
			return STATISTICS_DATE;
		case CELL_STRING:
			return writer->version >= STRING_BOUNDS_FIXED ? STATISTICS_STRING : 0;
		case CELL_DECIMAL:
			return !writer->is_java || writer->version >= JAVA_DECIMAL_BOUNDS_FIXED
					   ? STATISTICS_DECIMAL
					   : 0;
		case CELL_TIMESTAMP:
		case CELL_TIMESTAMPTZ:
			return writer->version >= TIMESTAMP_BOUNDS_FIXED ? STATISTICS_TIMESTAMP : 0;
		default:
			return 0;
	}
}

/* Writers lose track of the bounds after a NaN, which shows in the sum. */
static bool
rules_out_nan(Proto doubles)
{
	ProtoField sum = proto_get(doubles, DOUBLE_SUM);

	return sum.id != 0 && !isnan((Cell){.integer = (int64_t) sum.number}.real);
}

bool
orc_read_bounds(Proto statistics, const OrcType *type, const OrcWriter *writer, Bounds *bounds)
{
	CellKind kind = type->declared.kind;
	Proto part = proto_get(statistics, trusted_part(kind, writer)).bytes;

	bounds->rebase = writer->rebase;
	bounds->no_nan = true;
	if ((kind == CELL_FLOAT4 || kind == CELL_FLOAT8) && !rules_out_nan(part))
		return false;
	return !orc_type_is_nested(type) && !type->encrypted &&
		   read_bound(part, kind, 0, &bounds->min) && read_bound(part, kind, 1, &bounds->max);
}

/*
 * types.c
 *	  What a Parquet column's stored values mean.
 *
 * Most types need no work: the decoder copies a blank cell of the right kind and scale and drops
 * the stored number into it.  The rest get one more pass.
 */
#include "format/parquet/types.h"

#include <math.h>

#include "format/columnar/file.h"
#include "format/columnar/text.h"

#define JULIAN_DAY_OF_EPOCH 2440588
#define UINT64_DIGITS 20

static void
declare(ParquetType *type, CellKind kind, ValueConversion conversion)
{
	type->declared = (DeclaredType){.kind = kind};
	type->blank.kind = kind;
	type->conversion = conversion;
}

static void
declare_physical(ParquetType *type, const WriterCalendar *calendar)
{
	static const struct
	{
		uint32_t width;
		CellKind kind;
		ValueConversion conversion;
	} plain[] = {
		[PHYSICAL_BOOLEAN] = {0, CELL_BOOL, CONVERSION_NONE},
		[PHYSICAL_INT32] = {4, CELL_INT, CONVERSION_NONE},
		[PHYSICAL_INT64] = {8, CELL_INT, CONVERSION_NONE},
		[PHYSICAL_INT96] = {12, CELL_TIMESTAMP, CONVERSION_INT96},
		[PHYSICAL_FLOAT] = {4, CELL_FLOAT4, CONVERSION_FLOAT32},
		[PHYSICAL_DOUBLE] = {8, CELL_FLOAT8, CONVERSION_NONE},
		[PHYSICAL_BYTE_ARRAY] = {0, CELL_BYTES, CONVERSION_NONE},
		[PHYSICAL_FIXED] = {0, CELL_BYTES, CONVERSION_NONE},
	};

	type->width = plain[type->physical].width;
	declare(type, plain[type->physical].kind, plain[type->physical].conversion);
	if (type->declared.kind == CELL_INT)
		type->declared.width = (uint8_t) type->width;
	if (type->physical == PHYSICAL_INT96)
	{
		declare(type, calendar->int96_is_utc ? CELL_TIMESTAMPTZ : CELL_TIMESTAMP, CONVERSION_INT96);
		type->rebase = calendar->int96_rebase;
	}
}

static void
declare_decimal(ParquetType *type, int32_t precision, int32_t scale, ValueConversion conversion)
{
	declare(type, CELL_DECIMAL, conversion);
	type->declared.precision = precision;
	type->declared.scale = scale;
	type->blank.scale = (int16_t) scale;
}

static void
declare_integer(ParquetType *type, const Annotation *annotation)
{
	if (type->physical == PHYSICAL_INT64)
	{
		if (annotation->is_unsigned)
			declare_decimal(type, UINT64_DIGITS, 0, CONVERSION_UINT64);
	}
	else if (annotation->bits == 8 || (annotation->bits == 16 && !annotation->is_unsigned))
		type->declared.width = 2;
	else if (annotation->bits != 16 && annotation->is_unsigned)
	{
		type->conversion = CONVERSION_UINT32;
		type->declared.width = 8;
	}
}

static void
annotate_number(ParquetType *type, const Annotation *annotation, const WriterCalendar *calendar)
{
	type->unit = annotation->unit;
	switch (annotation->type)
	{
		case LOGICAL_INTEGER:
			declare_integer(type, annotation);
			break;
		case LOGICAL_DECIMAL:
			declare_decimal(type, annotation->precision, annotation->scale, CONVERSION_NONE);
			break;
		case LOGICAL_DATE:
			declare(type, CELL_DATE, CONVERSION_NONE);
			type->rebase = calendar->rebase;
			break;
		case LOGICAL_TIME:
			declare(type, CELL_TIME, CONVERSION_TIME_UNITS);
			break;
		case LOGICAL_TIMESTAMP:
			declare(type, annotation->is_utc ? CELL_TIMESTAMPTZ : CELL_TIMESTAMP,
					type->unit == UNIT_MICROS ? CONVERSION_NONE : CONVERSION_TIME_UNITS);

			/* Spark's zoneless timestamps are newer than its change of calendar. */
			type->rebase = annotation->is_utc ? calendar->rebase : REBASE_CORRECTED;
			break;
		default:
			break;
	}
}

static void
annotate_bytes(ParquetType *type, const Annotation *annotation)
{
	LogicalType logical = annotation->type;

	if (logical == LOGICAL_STRING || logical == LOGICAL_ENUM)
		declare(type, CELL_STRING, CONVERSION_STRING);
	else if (logical == LOGICAL_JSON)
	{
		/* Nothing vouches for the text, so it is left for the column's type to parse. */
		declare(type, CELL_JSON, CONVERSION_STRING);
		type->blank.kind = CELL_TEXT;
	}
	else if (logical == LOGICAL_DECIMAL)
		declare_decimal(type, annotation->precision, annotation->scale, CONVERSION_DECIMAL);
	else if (logical == LOGICAL_UUID && type->width == 16)
		declare(type, CELL_UUID, CONVERSION_NONE);
	else if (logical == LOGICAL_FLOAT16 && type->width == 2)
		declare(type, CELL_FLOAT4, CONVERSION_FLOAT16);
	else if (logical == LOGICAL_INTERVAL && type->width == 12)
		declare(type, CELL_STRING, CONVERSION_INTERVAL);
}

bool
parquet_type_init(ParquetType *type, const SchemaElement *element, const WriterCalendar *calendar)
{
	const Annotation *annotation = &element->annotation;

	if (element->physical < PHYSICAL_BOOLEAN || element->physical > PHYSICAL_FIXED ||
		(element->physical == PHYSICAL_FIXED && element->length <= 0) ||
		(annotation->type == LOGICAL_DECIMAL &&
		 (annotation->precision < 0 || annotation->scale < 0 ||
		  annotation->scale > MAX_DECIMAL_SCALE)))
		return false;
	*type = (ParquetType){
		.physical = element->physical, .rebase = REBASE_CORRECTED, .zone = &calendar->zone};
	declare_physical(type, calendar);
	if (type->physical == PHYSICAL_FIXED)
		type->width = element->length;

	if (annotation->type == LOGICAL_NULL)
		type->declared = (DeclaredType){.kind = CELL_ABSENT};
	else if (type->physical == PHYSICAL_INT32 || type->physical == PHYSICAL_INT64)
		annotate_number(type, annotation, calendar);
	else if (type->physical >= PHYSICAL_BYTE_ARRAY)
		annotate_bytes(type, annotation);
	return true;
}

static double
float16_value(uint16_t bits)
{
	int exponent = (bits >> 10) & 0x1F;
	int fraction = bits & 0x3FF;
	double magnitude = exponent == 0 ? ldexp(fraction, -24) : ldexp(fraction + 1024, exponent - 25);

	if (exponent == 0x1F)
		magnitude = fraction == 0 ? INFINITY : NAN;
	return bits & 0x8000 ? -magnitude : magnitude;
}

/*
 * Nanoseconds of the day, then the Julian day number.  Spark lets the sum wrap around when it
 * writes the last years that it knows, so it wraps back here.  Days beyond even that stay bytes.
 */
static Cell
int96_cell(const Cell *stored)
{
	int64_t micros = floor_divide((int64_t) load_le64(stored->bytes), 1000);
	int64_t day = (int32_t) load_le32(stored->bytes + 8);

	if (day > INT64_MAX / MICROS_PER_DAY || day < INT64_MIN / MICROS_PER_DAY)
		return (Cell){.bytes = stored->bytes, .length = stored->length, .kind = CELL_BYTES};
	return (Cell){.integer = (int64_t) ((uint64_t) (day - JULIAN_DAY_OF_EPOCH) * MICROS_PER_DAY +
										(uint64_t) micros),
				  .kind = stored->kind,
				  .flags = stored->kind == CELL_TIMESTAMPTZ ? CELL_ZONE_IMPLIED : 0};
}

static inline bool
convert_decimal(Cell *cell, Arena *arena, Fault *fault)
{
	if (cell->length == 0 || cell->length > 8)
		return cell_from_decimal_bytes(cell, cell->bytes, cell->length, cell->scale, arena, fault);
	cell->integer = (int64_t) load_be64(cell->bytes) >> (64 - 8 * cell->length);
	cell->length = 0;
	return true;
}

/* The conversions that are too rare to deserve a loop of their own. */
static bool
convert_cell(ValueConversion conversion, Cell *cell, Arena *arena, Fault *fault)
{
	switch (conversion)
	{
		case CONVERSION_UINT32:
			cell->integer = (uint32_t) cell->integer;
			return true;
		case CONVERSION_UINT64:
			return cell->integer >= 0 ||
				   cell_from_decimal128(cell, (uint64_t) cell->integer, 0, arena, fault);
		case CONVERSION_FLOAT16:
			*cell = (Cell){.real = float16_value(load_le((const uint8_t *) cell->bytes, 2)),
						   .kind = CELL_FLOAT4};
			return true;
		case CONVERSION_INT96:
			*cell = int96_cell(cell);
			return true;
		default:
			return cell_from_duration(cell, cell->bytes, arena, fault);
	}
}

static bool
convert_values(const ParquetType *type, Cell *cells, int count, Arena *arena, Fault *fault)
{
	bool ok = true;

	switch (type->conversion)
	{
		case CONVERSION_NONE:
			break;
		case CONVERSION_STRING:
			for (int i = 0; i < count; i++)
				cells[i].flags = padded_text_flags(cells[i].bytes, cells[i].length);
			break;
		case CONVERSION_FLOAT32:
			for (int i = 0; i < count; i++)
				cells[i].real = float_from_bits((uint32_t) cells[i].integer);
			break;
		case CONVERSION_TIME_UNITS:
			for (int i = 0; i < count; i++)
				cells[i] = cell_from_time_units(type->blank.kind, cells[i].integer, type->unit);
			break;
		case CONVERSION_DECIMAL:
			for (int i = 0; i < count && ok; i++)
				ok = convert_decimal(&cells[i], arena, fault);
			break;
		default:
			for (int i = 0; i < count && ok; i++)
				ok = convert_cell(type->conversion, &cells[i], arena, fault);
	}
	return ok;
}

/* Spark's legacy timestamps keep their spelling on the clocks of the writer's zone. */
static bool
rebase(const ParquetType *type, Cell *cell, Fault *fault)
{
	const char *option =
		type->physical == PHYSICAL_INT96 ? "int96RebaseMode" : "datetimeRebaseMode";

	if (cell->kind != CELL_TIMESTAMPTZ || type->rebase != REBASE_LEGACY ||
		cell->integer >= JAVA_ZONE_HISTORY_START * MICROS_PER_SECOND ||
		cell->integer < INT64_MIN / 2)
		return cell_rebase(cell, type->rebase, option, fault);

	cell->integer += type->zone->standard_offset * MICROS_PER_SECOND;
	if (!cell_rebase(cell, REBASE_LEGACY, option, fault))
		return false;

	int64_t clock = floor_divide(cell->integer, MICROS_PER_SECOND);

	cell->integer += (zone_instant(type->zone, clock) - clock) * MICROS_PER_SECOND;
	return true;
}

bool
parquet_convert(const ParquetType *type, Cell *cells, int count, Arena *arena, Fault *fault)
{
	if (!convert_values(type, cells, count, arena, fault))
		return false;
	for (int i = 0; type->rebase != REBASE_CORRECTED && i < count; i++)
	{
		if (!rebase(type, &cells[i], fault))
			return false;
	}
	return true;
}

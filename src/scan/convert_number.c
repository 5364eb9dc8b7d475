/*
 * convert_number.c
 *	  Cells to integers, floats and numeric.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"

#include "scan/convert_numeric.h"
#include "scan/convert_private.h"

static pg_attribute_always_inline Verdict
settle_decimal_mark(Number *number, Conversion *pass)
{
	SpellingState *spelling = pass->spelling;

	if (number->doubt == SPELLING_DECIMAL_POINT && spelling_trusts_point(spelling))
	{
		spelling->assumed |= SPELLING_DECIMAL_POINT;
		return FITS;
	}

	Spelling mark = conversion_choose(pass, SPELLING_DECIMAL_MARK);

	number_settle(number, mark);
	return mark != 0 ? FITS : MISFIT_DECIMAL_MARK;
}

static Verdict
read_written_number(const Converter *converter, const Cell *cell, Conversion *pass, Number *number)
{
	if (!number_read(&converter->notation.marks, cell->bytes, cell->length, number))
		return MISFIT_INVALID;
	if (converter->strict && cell->kind == CELL_STRING)
		return MISFIT_STRING;
	if (converter->strict && (number->flags & NUMBER_CODE) && !(cell->flags & CELL_PADDED))
		return MISFIT_CODE;
	pass->spelling->shown |= number->shows;
	return number->doubt != 0 ? settle_decimal_mark(number, pass) : FITS;
}

static Verdict
read_number(const Converter *converter, const Cell *cell, Conversion *pass, Number *number)
{
	if (cell->kind == CELL_TEXT && (cell->flags & CELL_NAN))
		return number_read(&plain_marks, "NaN", 3, number) ? FITS : MISFIT_INVALID;
	if (cell_is_text(cell))
		return read_written_number(converter, cell, pass, number);
	if (cell->kind == CELL_INT || cell->kind == CELL_DECIMAL)
	{
		*number = number_from_integer(cell->integer, cell->kind == CELL_INT ? 0 : cell->scale);
		return FITS;
	}
	if (cell->kind != CELL_NUMBER && cell->kind != CELL_FLOAT4 && cell->kind != CELL_FLOAT8)
		return MISFIT_INVALID;

	Cursor text = cell_text(cell, pass->arena);

	return number_read(&plain_marks, text.at, cursor_left(&text), number) ? FITS : MISFIT_INVALID;
}

static inline bool
has_number_text(const Converter *converter, const Cell *cell)
{
	return (cell->kind == CELL_TEXT && !(cell->flags & CELL_NAN)) || cell->kind == CELL_NUMBER ||
		   (cell->kind == CELL_STRING && !converter->strict);
}

static pg_attribute_always_inline bool
read_usual_number(const Converter *converter, const Cell *cell, Conversion *pass, Number *number)
{
	if (!has_number_text(converter, cell))
	{
		*number = number_from_integer(cell->integer, cell->kind == CELL_INT ? 0 : cell->scale);
		return cell->kind == CELL_INT || cell->kind == CELL_DECIMAL;
	}
	if (!number_read_usual(cell->bytes, cell->length, number))
		return false;
	if (cell->kind == CELL_NUMBER)
		return true;
	if (unlikely(converter->notation.marks.decimal != 0))
		return number_has_mark(number, converter->notation.marks.decimal);
	if (unlikely(number->shows & ~pass->spelling->shown))
		pass->spelling->shown |= number->shows;
	return number->doubt == 0 || settle_decimal_mark(number, pass) == FITS;
}

/* A Datum holds an integer of any width alike: with its sign extended. */
static inline bool
integer_fits(Oid type, int64 integer)
{
	return type == INT8OID ||
		   (type == INT4OID ? integer == (int32) integer : integer == (int16) integer);
}

static Verdict
convert_integer(Converter *converter, const Cell *cell, Conversion *pass, Datum *value)
{
	Number number;
	int64 integer;
	Verdict verdict = read_number(converter, cell, pass, &number);

	if (verdict != FITS)
		return verdict;
	if (number.flags & NUMBER_NAN)
		return MISFIT_INVALID;
	if (!number_to_integer(&number, &integer))
		return number.scale > 0 ? MISFIT_FRACTION : MISFIT_RANGE;

	/* The shortest text of a large float is not its exact value. */
	if (cell->kind == CELL_FLOAT4 || cell->kind == CELL_FLOAT8)
	{
		if (!FLOAT8_FITS_IN_INT64(cell->real))
			return MISFIT_RANGE;
		integer = (int64) cell->real;
	}
	*value = Int64GetDatum(integer);
	return integer_fits(converter->type, integer) ? FITS : MISFIT_RANGE;
}

static pg_attribute_always_inline bool
usual_integer(const Converter *converter, const Cell *cell, Conversion *pass, Datum *value)
{
	int64 integer = cell->integer;

	if (cell->kind != CELL_INT)
	{
		if (!has_number_text(converter, cell) || cell->length == 0)
			return false;

		bool negative = *cell->bytes == '-';
		const char *digits = cell->bytes + negative;
		size_t length = cell->length - negative;
		uint64 magnitude;

		if (!digits_read(digits, length, &magnitude) || magnitude > PG_INT64_MAX ||
			((*digits == '0') & (length > 1)))
			return false;
		integer = negative ? -(int64) magnitude : (int64) magnitude;
	}
	*value = Int64GetDatum(integer);
	return integer_fits(converter->type, integer);
}

DEFINE_CONVERT_USUAL(convert_usual_integers, usual_integer)

static bool
float_from_number(Oid type, const Number *number, Datum *value)
{
	float8 wide;
	float4 narrow;

	if (type == FLOAT8OID ? !number_to_double(number, &wide) : !number_to_float(number, &narrow))
		return false;
	*value = type == FLOAT8OID ? Float8GetDatum(wide) : Float4GetDatum(narrow);
	return true;
}

static inline bool
float_from_real(Oid type, float8 real, Datum *value)
{
	float4 narrow = (float4) real;

	*value = type == FLOAT8OID ? Float8GetDatum(real) : Float4GetDatum(narrow);
	return type == FLOAT8OID || (!isinf(narrow) == !isinf(real) && (narrow == 0) == (real == 0));
}

static Verdict
convert_float(Converter *converter, const Cell *cell, Conversion *pass, Datum *value)
{
	if (cell->kind == CELL_FLOAT4 || cell->kind == CELL_FLOAT8)
		return float_from_real(converter->type, cell->real, value) ? FITS : MISFIT_RANGE;

	Number number;
	Verdict verdict = read_number(converter, cell, pass, &number);

	if (verdict != FITS)
		return verdict;
	return float_from_number(converter->type, &number, value) ? FITS : MISFIT_RANGE;
}

static pg_attribute_always_inline bool
usual_float(const Converter *converter, const Cell *cell, Conversion *pass, Datum *value)
{
	Number number;
	float8 wide;

	if (cell->kind == CELL_FLOAT4 || cell->kind == CELL_FLOAT8)
		return float_from_real(converter->type, cell->real, value);
	if (!read_usual_number(converter, cell, pass, &number))
		return false;
	if (converter->type == FLOAT8OID && number_to_double_usual(&number, &wide))
	{
		*value = Float8GetDatum(wide);
		return true;
	}

	/* A copy, so that the number itself can stay in registers. */
	Number copy = {.mantissa = number.mantissa, .scale = number.scale, .negative = number.negative};

	return float_from_number(converter->type, &copy, value);
}

DEFINE_CONVERT_USUAL(convert_usual_floats, usual_float)

static inline bool
give_numeric(Numeric numeric, Datum *value)
{
	if (numeric == NULL)
		return false;
	*value = varlena_shorten(numeric);
	return true;
}

static Verdict
convert_numeric(Converter *converter, const Cell *cell, Conversion *pass, Datum *value)
{
	Number number;
	Verdict verdict = read_number(converter, cell, pass, &number);

	if (verdict != FITS)
		return verdict;
	return give_numeric(numeric_from_number(&number, converter->typmod, pass->arena), value)
			   ? FITS
			   : MISFIT_RANGE;
}

static pg_attribute_always_inline bool
usual_numeric(const Converter *converter, const Cell *cell, Conversion *pass, Datum *value)
{
	Number number;

	return read_usual_number(converter, cell, pass, &number) &&
		   give_numeric(numeric_from_word(number.negative, number.mantissa, number.scale,
										  converter->typmod, pass->arena),
						value);
}

DEFINE_CONVERT_USUAL(convert_usual_numerics, usual_numeric)

bool
number_converter_init(Converter *converter)
{
	StaticAssertStmt(FLOAT8PASSBYVAL, "pg_autoloader needs a 64-bit platform");

	switch (converter->type)
	{
		case INT2OID:
		case INT4OID:
		case INT8OID:
			converter->convert = convert_integer;
			converter->convert_usual = convert_usual_integers;
			break;
		case FLOAT4OID:
		case FLOAT8OID:
			converter->convert = convert_float;
			converter->convert_usual = convert_usual_floats;
			break;
		case NUMERICOID:
			converter->convert = convert_numeric;
			converter->convert_usual = convert_usual_numerics;
			break;
		default:
			return false;
	}
	converter->has_spelling = true;
	return true;
}

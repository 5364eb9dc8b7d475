/*
 * convert_private.h
 *	  What the converters of the different types have in common.
 *
 * A type has one function that takes any cell, and may have a loop for its usual cells, such as ISO
 * dates, which leaves all others to that function.  The rule of what fits is in the former alone.
 */
#ifndef SCAN_CONVERT_PRIVATE_H
#define SCAN_CONVERT_PRIVATE_H

#include "scan/convert.h"
#include "scan/convert_memory.h"
#include "value/notation.h"

typedef enum Verdict
{
	FITS,
	FITS_AS_NULL,
	MISFIT_INVALID,
	MISFIT_RANGE,
	MISFIT_FRACTION,
	MISFIT_CODE,
	MISFIT_STRING,
	MISFIT_DECIMAL_MARK,
	MISFIT_DATE_ORDER,
	MISFIT_NO_MOMENT,
	MISFIT_TIME_OF_DAY,
	MISFIT_DATE,
	MISFIT_ZONE,
	MISFIT_LENGTH,
	MISFIT_BYTES,
	MISFIT_CHARACTER,
	MISFIT_JSON,
	MISFIT_SHAPE,
	MISFIT_CONSTRAINT,
	MISFIT_RAISED
} Verdict;

/* One pass over a batch. */
typedef struct Conversion
{
	SpellingState *spelling;
	Arena *arena;
	bool unsettled;		/* a value has two readings, and nothing has told which */
	Verdict verdict;	/* on the latest misfit */
	const char *detail; /* ... with its constraint's name, or its error's message */
} Conversion;

typedef Verdict (*ConvertCell)(Converter *converter, const Cell *cell, Conversion *pass,
							   Datum *value);

/* Leaves VALUE_MISFIT for the cells that it does not handle, and returns their number. */
typedef int (*ConvertUsual)(Converter *converter, const Cell *cells, int count, Conversion *pass,
							RowsColumn *out);

struct Converter
{
	Oid type;
	int32 typmod;
	bool strict; /* the type was inferred, so a value must look like one */
	const ValueRules *rules;
	Notation notation;

	/* Set by the type */
	ConvertCell convert;		/* never given a null, nor blank text unless "takes_blanks" */
	ConvertUsual convert_usual; /* may be NULL */
	bool takes_blanks;
	bool has_spelling; /* its values can show a Spelling */
	Spelling told;	   /* the order of day and month, if the options give it */
	bool may_raise;	   /* it runs code that answers a misfit with an error */
	Converter *inner;  /* of an array's elements, a domain's base or a range's bounds */
	void *state;
};

/* Each sets up the converter and returns true, if the type is one of its own. */
extern bool number_converter_init(Converter *converter);
extern bool moment_converter_init(Converter *converter);
extern bool text_converter_init(Converter *converter);
extern bool word_converter_init(Converter *converter);
extern bool array_converter_init(Converter *converter);
extern bool domain_converter_init(Converter *converter);

/* For any type. */
extern void input_converter_init(Converter *converter);

/* Creates converter->inner, and takes over what follows from it. */
extern void converter_nest(Converter *converter, Oid type, int32 typmod);

/* One cell of any kind.  May raise an error if converter->may_raise. */
extern Verdict convert_cell(Converter *converter, const Cell *cell, Conversion *pass, Datum *value);

/* Does a value, or a null, pass the constraints of a domain's converter? */
extern Verdict domain_verdict(Converter *converter, Datum value, bool is_null, Conversion *pass);

/* Converts cells only for what that leaves in the pass. */
extern void convert_and_discard(Converter *converter, const Cell *cells, int count,
								Conversion *pass);

/* Which of a value's two readings to take; 0 if that cannot be told. */
extern Spelling conversion_choose(Conversion *pass, Spelling question);

/* The cell's own text, or that of its value in the arena. */
extern Cursor cell_text(const Cell *cell, Arena *arena);

/* The same in the database's encoding, if it can be. */
extern Verdict cell_server_text(const Cell *cell, Arena *arena, Cursor *text);

static inline bool
cell_is_text(const Cell *cell)
{
	return cell->kind == CELL_TEXT || cell->kind == CELL_STRING;
}

static inline bool
cell_is_blank(const Cell *cell)
{
	if (!cell_is_text(cell))
		return false;

	Cursor text = cursor_trimmed(cell->bytes, cell->length);

	return text.at == text.end;
}

/*
 * The body of a ConvertUsual.  "convert" is inlined, and returns false for a cell that is unusual.
 */
static pg_attribute_always_inline int
convert_each(bool (*convert)(const Converter *, const Cell *, Conversion *, Datum *),
			 const Converter *converter, const Cell *cells, int count, Conversion *pass,
			 RowsColumn *out)
{
	Datum *restrict values = out->values;
	uint8 *restrict states = out->states;
	int left = 0;

	for (int i = 0; i < count; i++)
	{
		if (cells[i].kind <= CELL_NULL)
			states[i] = cells[i].kind == CELL_NULL ? VALUE_NULL : VALUE_ABSENT;
		else if (likely(convert(converter, &cells[i], pass, &values[i])))
			states[i] = VALUE_PRESENT;
		else
		{
			states[i] = VALUE_MISFIT;
			left++;
		}
	}
	return left;
}

/* Defines the ConvertUsual "name" from a function for one cell. */
#define DEFINE_CONVERT_USUAL(name, convert)                                                        \
	static int name(Converter *converter, const Cell *cells, int count, Conversion *pass,          \
					RowsColumn *out)                                                               \
	{                                                                                              \
		return convert_each(convert, converter, cells, count, pass, out);                          \
	}

#endif

/*
 * convert.c
 *	  Cells to Datums: what is the same for every type.
 *
 * Most types are converted by our own code, which answers a misfit with a Verdict.  An input
 * function or a domain's check raises an error instead, so those run in a subtransaction: one for
 * a batch, and one more after each failure.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"

#include "scan/convert_private.h"
#include "scan/guard.h"
#include "schema/types_notation.h"

void
raise_out_of_memory(void)
{
	ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	pg_unreachable();
}

Converter *
converter_create(Oid type, int32 typmod, bool inferred, const ValueRules *rules)
{
	Converter *converter = palloc(sizeof(Converter));

	check_stack_depth();
	*converter = (Converter){.type = type, .typmod = typmod, .strict = inferred, .rules = rules};
	notation_from_rules(&converter->notation, rules);
	if (!number_converter_init(converter) && !text_converter_init(converter) &&
		!moment_converter_init(converter) && !word_converter_init(converter) &&
		!domain_converter_init(converter) && !array_converter_init(converter))
		input_converter_init(converter);
	return converter;
}

void
converter_nest(Converter *converter, Oid type, int32 typmod)
{
	converter->inner = converter_create(type, typmod, false, converter->rules);
	converter->has_spelling = converter->inner->has_spelling;
	converter->told = converter->inner->told;
	converter->may_raise |= converter->inner->may_raise;
}

bool
converter_is_parallel_safe(Oid type)
{
	static const ValueRules defaults;

	return !converter_create(type, -1, false, &defaults)->may_raise;
}

Verdict
convert_cell(Converter *converter, const Cell *cell, Conversion *pass, Datum *value)
{
	if (cell->kind <= CELL_NULL || (!converter->takes_blanks && cell_is_blank(cell)))
		return FITS_AS_NULL;
	return converter->convert(converter, cell, pass, value);
}

Spelling
conversion_choose(Conversion *pass, Spelling question)
{
	Spelling answers = spelling_answers(pass->spelling, question);

	pass->unsettled |= answers == 0;
	if (answers == question)
		return 0;
	pass->spelling->assumed |= answers;
	return answers;
}

/* The cells of a batch that are not usual, and so are still VALUE_MISFIT. */
typedef struct Remainder
{
	Converter *converter;
	const Cell *cells;
	int count;
	int next; /* after an error, the cell that raised it */
	Conversion *pass;
	RowsColumn *out;
} Remainder;

static bool
convert_remainder(void *arg)
{
	Remainder *rest = arg;

	for (; rest->next < rest->count; rest->next++)
	{
		int i = rest->next;

		if (rest->out->states[i] != VALUE_MISFIT)
			continue;
		CHECK_FOR_INTERRUPTS();

		Verdict verdict =
			convert_cell(rest->converter, &rest->cells[i], rest->pass, &rest->out->values[i]);

		if (verdict == FITS)
			rest->out->states[i] = VALUE_PRESENT;
		else if (verdict == FITS_AS_NULL)
			rest->out->states[i] = VALUE_NULL;
		else
			rest->pass->verdict = verdict;
	}
	return true;
}

/* Input functions raise errors of many classes, so it is the others that are listed. */
static bool
error_blames_value(int sqlstate)
{
	switch (ERRCODE_TO_CATEGORY(sqlstate))
	{
		case ERRCODE_CONNECTION_EXCEPTION:
		case ERRCODE_INVALID_TRANSACTION_STATE:
		case ERRCODE_TRANSACTION_ROLLBACK:
		case ERRCODE_INSUFFICIENT_RESOURCES:
		case ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE:
		case ERRCODE_OPERATOR_INTERVENTION:
		case ERRCODE_SYSTEM_ERROR:
			return false;
		default:
			return sqlstate != ERRCODE_INSUFFICIENT_PRIVILEGE &&
				   sqlstate != ERRCODE_DATA_CORRUPTED && sqlstate != ERRCODE_INDEX_CORRUPTED;
	}
}

static void
convert_remainder_guarded(Remainder *rest)
{
	for (ErrorData *error; (error = guarded(convert_remainder, rest)) != NULL; rest->next++)
	{
		if (!error_blames_value(error->sqlerrcode) || rest->next >= rest->count)
			ReThrowError(error);
		rest->pass->verdict = MISFIT_RAISED;
		rest->pass->detail = error->message;
	}
}

static pg_attribute_always_inline bool
nothing_is_usual(const Converter *converter, const Cell *cell, Conversion *pass, Datum *value)
{
	return false;
}

static int
convert_batch(Converter *converter, const Cell *cells, int count, Conversion *pass, RowsColumn *out)
{
	int left = converter->convert_usual
				   ? converter->convert_usual(converter, cells, count, pass, out)
				   : convert_each(nothing_is_usual, converter, cells, count, pass, out);
	Remainder rest = {converter, cells, count, 0, pass, out};
	int misfits = 0;

	if (left == 0)
		return 0;
	if (converter->may_raise && !IsInParallelMode())
		convert_remainder_guarded(&rest);
	else
		convert_remainder(&rest);
	for (int i = 0; i < count; i++)
		misfits += out->states[i] == VALUE_MISFIT;
	return misfits;
}

int
converter_run(Converter *converter, const Cell *cells, int count, SpellingState *spelling,
			  Arena *arena, RowsColumn *out)
{
	SpellingState before = *spelling;
	Conversion pass = {.spelling = spelling, .arena = arena};
	int misfits = convert_batch(converter, cells, count, &pass, out);

	/* A later cell has told how to read an earlier one. */
	if (spelling->shown != before.shown && (pass.unsettled || spelling_misread(spelling)))
	{
		spelling->assumed = before.assumed;
		pass.unsettled = false;
		misfits = convert_batch(converter, cells, count, &pass, out);
	}
	if (spelling->surveyed)
		spelling->assumed = before.assumed;
	return pass.unsettled && !spelling->surveyed ? CONVERT_NEEDS_SURVEY : misfits;
}

void
convert_and_discard(Converter *converter, const Cell *cells, int count, Conversion *pass)
{
	RowsColumn out = {palloc(count * sizeof(Datum)), palloc(count)};

	pass->arena = palloc0(sizeof(Arena));
	PG_TRY();
	{
		convert_batch(converter, cells, count, pass, &out);
	}
	PG_FINALLY();
	{
		arena_free(pass->arena);
	}
	PG_END_TRY();
	pfree(pass->arena);
	pfree(out.values);
	pfree(out.states);
}

Spelling
converter_told(const Converter *converter)
{
	return converter->told;
}

Spelling
converter_survey(Converter *converter, const Cell *cells, int count)
{
	SpellingState spelling = {0};

	if (converter->has_spelling)
		convert_and_discard(converter, cells, count, &(Conversion){.spelling = &spelling});
	return spelling.shown;
}

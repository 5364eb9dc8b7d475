/*
 * convert_explain.c
 *	  Why a value does not fit, and what would help.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "scan/convert_private.h"
#include "scan/raise.h"
#include "value/words.h"

#define EXCERPT_BYTES 100

static const struct
{
	const char *reason;
	const char *hint;
} explanations[] = {
	[MISFIT_INVALID] = {"it is not a value of that type"},
	[MISFIT_RANGE] = {"it is out of range"},
	[MISFIT_FRACTION] = {"its fraction would be lost"},
	[MISFIT_CODE] = {"it reads like a code, whose zeros or marks would be lost",
					 "Make the column text, or declare its type in the option schemaHints."},
	[MISFIT_STRING] =
		{"the file has it as a string",
		 "Declare the column's type in the option schemaHints to have strings converted."},
	[MISFIT_DECIMAL_MARK] = {"its mark may stand before decimals or between thousands, and the "
							 "option decimalSeparator is not set",
							 "Set the option decimalSeparator to \".\" or \",\"."},
	[MISFIT_DATE_ORDER] = {"the order of day and month is ambiguous, and the option dateFormat "
						   "does not settle it",
						   "Set the option dateFormat, for example to dd/MM/yyyy or MM/dd/yyyy."},
	[MISFIT_NO_MOMENT] = {"it is not a valid date or time",
						  "The options dateFormat and timestampFormat describe other forms."},
	[MISFIT_TIME_OF_DAY] = {"its time of day would be lost", "Make the column a timestamp."},
	[MISFIT_DATE] = {"its date would be lost", "Make the column a timestamp."},
	[MISFIT_ZONE] = {"its time zone would be lost", "Give the column a type with a time zone."},
	[MISFIT_LENGTH] = {"it is too long"},
	[MISFIT_BYTES] =
		{"it holds a NUL, or bytes that are not valid UTF-8",
		 "If the file is not in UTF-8, name its character set in the option encoding."},
	[MISFIT_CHARACTER] = {"it holds a character that the database's encoding lacks"},
	[MISFIT_JSON] = {"it is not JSON that PostgreSQL can store"},
	[MISFIT_SHAPE] = {"it is not an array, or its rows differ in length"},
};

static const char *
misfit_reason(const Conversion *pass, const char **hint)
{
	if (pass->verdict == MISFIT_RAISED)
		return pass->detail;
	if (pass->verdict == MISFIT_CONSTRAINT)
		return pass->detail ? psprintf("it violates check constraint \"%s\"", pass->detail)
							: "it holds a null, which the domain does not allow";
	*hint = explanations[pass->verdict].hint;
	return explanations[pass->verdict].reason;
}

static const char *
excerpt(const Cell *cell)
{
	Cell start = *cell;
	Bytes text = {0};
	char kept[EXCERPT_BYTES + 1] = "";

	if (cell_is_text(cell) || cell->kind == CELL_JSON || cell->kind == CELL_BYTES)
		start.length = Min(cell->length, sizeof(kept));
	cell_append_text(&text, &start);

	size_t length = Min(text.length, sizeof(kept));

	if (length > 0)
		memcpy(kept, text.data, length);
	bytes_free(&text);
	if (length <= EXCERPT_BYTES)
		return printable_text(kept, length);

	/* Cut between characters. */
	for (length = EXCERPT_BYTES; length > 0 && (kept[length] & 0xc0) == 0x80;)
		length--;
	return psprintf("%s...", printable_text(kept, length));
}

char *
converter_explain(Converter *converter, const Cell *cell, const SpellingState *spelling,
				  const char **hint)
{
	SpellingState copy = *spelling;
	Conversion pass = {.spelling = &copy, .verdict = MISFIT_INVALID};

	*hint = NULL;
	convert_and_discard(converter, cell, 1, &pass);

	const char *reason = misfit_reason(&pass, hint);

	if (cell->kind == CELL_TEXT && !(cell->flags & (CELL_QUOTED | CELL_REPEATABLE)) &&
		is_null_spelling(cursor_trimmed(cell->bytes, cell->length)))
		*hint = "If it stands for NULL, name it in the option nullValue.";
	return psprintf("value \"%s\" does not fit type %s: %s", excerpt(cell),
					format_type_with_typemod(converter->type, converter->typmod), reason);
}

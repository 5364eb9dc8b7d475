/*
 * convert_input.c
 *	  Cells to any other type, through its input function.
 *
 * A few built-in input functions drop or guess without a word, and get a look at the text first.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "lib/stringinfo.h"
#include "utils/json.h"
#include "utils/lsyscache.h"
#include "utils/pg_locale.h"

#include "scan/convert_private.h"

typedef struct InputFunction
{
	FmgrInfo function;
	Oid parameter;
} InputFunction;

/* money passes over a thousands mark wherever it stands, so that 1,5 would be fifteen. */
static bool
has_stray_thousands_mark(const char *text)
{
	char mark = *PGLC_localeconv()->mon_decimal_point == ',' ? '.' : ',';

	for (const char *at = strchr(text, mark); at != NULL; at = strchr(at + 1, mark))
		if (strspn(at + 1, "0123456789") != 3)
			return true;
	return false;
}

static Verdict
check_text(Oid type, const char *text)
{
	if (type == NAMEOID && strlen(text) >= NAMEDATALEN)
		return MISFIT_LENGTH;
	if (type == CHAROID && strlen(text) > 1 &&
		(*text != '\\' || strlen(text) != 4 || strspn(text + 1, "01234567") != 3))
		return MISFIT_LENGTH;
	return type == MONEYOID && has_stray_thousands_mark(text) ? MISFIT_INVALID : FITS;
}

static Verdict
call_input(const Converter *converter, char *text, Datum *value)
{
	InputFunction *input = converter->state;
	Verdict verdict = check_text(converter->type, text);

	if (verdict == FITS)
		*value = InputFunctionCall(&input->function, text, input->parameter, converter->typmod);
	return verdict;
}

static Verdict
convert_by_input(Converter *converter, const Cell *cell, Conversion *pass, Datum *value)
{
	Cursor text;
	Verdict verdict = cell_server_text(cell, pass->arena, &text);

	return verdict == FITS ? call_input(converter, pnstrdup(text.at, cursor_left(&text)), value)
						   : verdict;
}

static bool
is_range_syntax(char c)
{
	return c != '\0' && strchr("[](){},\"", c) != NULL;
}

/* Appends a bound in ISO form, if it fits the range's subtype. */
static Verdict
append_bound(Converter *bounds, Cursor text, Conversion *pass, StringInfo out)
{
	Cell cell = {.bytes = text.at, .length = (uint32) cursor_left(&text), .kind = CELL_TEXT};
	const int utc = 0;
	Datum value;

	if (cursor_is(cursor_trimmed(cell.bytes, cell.length), "empty"))
	{
		appendStringInfoString(out, "empty");
		return FITS;
	}

	Verdict verdict = convert_cell(bounds, &cell, pass, &value);

	if (verdict == FITS)
		appendStringInfoString(out, JsonEncodeDateTime(NULL, value, bounds->type, &utc));
	return verdict == FITS_AS_NULL ? FITS : verdict;
}

/*
 * The bounds of a range of dates or timestamps follow the same rules as such values on their own.
 */
static Verdict
convert_moment_range(Converter *converter, const Cell *cell, Conversion *pass, Datum *value)
{
	Cursor text = cell_text(cell, pass->arena);
	Verdict verdict = FITS;
	StringInfoData rewritten;

	initStringInfo(&rewritten);
	while (text.at < text.end)
	{
		bool quoted = cursor_take(&text, '"');
		Cursor bound = text;

		while (text.at < text.end && (quoted ? *text.at != '"' : !is_range_syntax(*text.at)))
			text.at++;
		bound.end = text.at;

		Verdict on_bound = append_bound(converter->inner, bound, pass, &rewritten);

		if (on_bound != FITS)
			verdict = on_bound;
		if (quoted)
			cursor_take(&text, '"');
		else if (text.at < text.end && *text.at != '"')
			appendStringInfoChar(&rewritten, *text.at++);
	}
	return verdict == FITS ? call_input(converter, rewritten.data, value) : verdict;
}

void
input_converter_init(Converter *converter)
{
	InputFunction *input = palloc(sizeof(InputFunction));
	Oid range = get_multirange_range(converter->type);
	Oid subtype = get_range_subtype(OidIsValid(range) ? range : converter->type);
	Oid function;
	char category;
	bool preferred;

	getTypeInputInfo(converter->type, &function, &input->parameter);
	fmgr_info(function, &input->function);
	get_type_category_preferred(converter->type, &category, &preferred);
	converter->state = input;
	converter->convert = convert_by_input;
	converter->takes_blanks = category == TYPCATEGORY_STRING;
	converter->may_raise = true;
	if (subtype == DATEOID || subtype == TIMESTAMPOID || subtype == TIMESTAMPTZOID)
	{
		converter->convert = convert_moment_range;
		converter_nest(converter, subtype, -1);
	}
}

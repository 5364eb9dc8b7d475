/*
 * notation.c
 *	  The user's options for numbers and dates, checked and ready for the parsers.
 */
#include "value/notation.h"

#include "value/moment_parts.h"
#include "value/pattern.h"

static Spelling
mark_spelling(const char *mark)
{
	if (mark != NULL && strcmp(mark, ".") == 0)
		return SPELLING_DECIMAL_POINT;
	return mark != NULL && strcmp(mark, ",") == 0 ? SPELLING_DECIMAL_COMMA : 0;
}

static bool
init_marks(NumberMarks *marks, const ValueRules *rules, Fault *fault)
{
	Spelling thousands = mark_spelling(rules->thousands_separator);

	*marks = (NumberMarks){mark_spelling(rules->decimal_separator), rules->thousands_separator};
	if (rules->decimal_separator != NULL && marks->decimal == 0)
		return fault_set(fault, FAULT_OPTION, "option \"decimalSeparator\" must be \".\" or \",\"");
	if (marks->thousands != NULL && strpbrk(marks->thousands, "0123456789eE+-") != NULL)
		return fault_set(fault, FAULT_OPTION,
						 "option \"thousandsSeparator\" must not hold a digit, a sign or \"e\"");
	if (thousands != 0 && thousands == marks->decimal)
		return fault_set(fault, FAULT_OPTION,
						 "options \"decimalSeparator\" and \"thousandsSeparator\" must differ");

	/* The decimal mark is the other one. */
	if (thousands != 0)
		marks->decimal =
			thousands == SPELLING_DECIMAL_POINT ? SPELLING_DECIMAL_COMMA : SPELLING_DECIMAL_POINT;
	return true;
}

static bool
add_pattern(MomentFormats *formats, const char *pattern, const char *option, Fault *fault)
{
	if (pattern == NULL)
		return true;
	formats->patterns[formats->patterns[0] != NULL] = pattern;
	return pattern_check(pattern, option, &formats->order, fault);
}

bool
notation_init(Notation *notation, const ValueRules *rules, bool (*is_zone_name)(Cursor name),
			  Fault *fault)
{
	notation->formats = (MomentFormats){.is_zone_name = is_zone_name};
	return init_marks(&notation->marks, rules, fault) &&
		   add_pattern(&notation->formats, rules->date_format, "dateFormat", fault) &&
		   add_pattern(&notation->formats, rules->timestamp_format, "timestampFormat", fault);
}

bool
zone_option_offset(const char *option, int32_t *seconds_east)
{
	Cursor text = cursor_trimmed(option, strlen(option));
	Cursor word = cursor_take_letters(&text);

	*seconds_east = 0;
	if (cursor_is(word, "z"))
		return text.at == text.end;
	return (word.at == word.end || cursor_is(word, "utc") || cursor_is(word, "gmt")) &&
		   take_offset(&text, seconds_east) && text.at == text.end;
}

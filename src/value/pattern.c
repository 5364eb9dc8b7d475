/*
 * pattern.c
 *	  Dates and times by a Java pattern.
 *
 * A pattern is short, so it is followed as it stands and not compiled.  A number may have fewer
 * digits than its letters, unless another number follows at once.
 */
#include "value/pattern.h"

#include "base/limits.h"
#include "value/moment_parts.h"

#define SUPPORTED_LETTERS "yuMLdDEaHkhKmsSXxZzVO"
#define MAX_PATTERN_LENGTH 200

/* As in Java, "yy" is a year from this on. */
#define SHORT_YEAR_BASE 2000

typedef struct Fields
{
	int64_t year;
	int64_t month;
	int64_t day;
	int64_t day_of_year; /* or -1 */
	Clock clock;
	Moment moment;
	const char *number_end; /* where in the text the last number ended */
} Fields;

static int
run_length(const char *pattern)
{
	int count = 1;

	while (pattern[count] == *pattern)
		count++;
	return count;
}

static bool
is_number_field(const char *pattern)
{
	if (*pattern == 'M' || *pattern == 'L')
		return run_length(pattern) <= 2;
	return *pattern != '\0' && strchr("yudDHkhKmsS", *pattern) != NULL;
}

static bool
take_year(Cursor *text, int letters, Fields *fields)
{
	int digits = letters == 2 ? 2 : 4;

	fields->moment.flags |= MOMENT_DATE;
	if (cursor_take_digits(text, digits, &fields->year) != digits)
		return false;
	fields->year += letters == 2 ? SHORT_YEAR_BASE : 0;
	return true;
}

static bool
take_number_field(Cursor *text, const char *pattern, int letters, Fields *fields)
{
	bool fixed = is_number_field(pattern + letters);
	int64_t *field = &fields->clock.hour;

	switch (*pattern)
	{
		case 'y':
		case 'u':
			return take_year(text, letters, fields);
		case 'S':
			return take_fraction(text, fixed ? (size_t) letters : SIZE_MAX, &fields->clock.micros);
		case 'D':
			return cursor_take_digits(text, 3, &fields->day_of_year) >= (fixed ? 3 : 1);
		case 'M':
		case 'L':
			field = &fields->month;
			break;
		case 'd':
			field = &fields->day;
			break;
		case 'm':
			field = &fields->clock.minute;
			break;
		case 's':
			field = &fields->clock.second;
			break;
		default:
			fields->moment.flags |= MOMENT_TIME;
	}

	/* Without a separator on either side, a missing digit would shift the others. */
	bool touches = fixed || fields->number_end == text->at;
	int digits = cursor_take_digits(text, 2, field);

	if (*pattern == 'k' && *field == 24)
		*field = 0;
	return digits >= (touches ? 2 : 1);
}

/* Java's GMT+2 is east of Greenwich. */
static bool
take_pattern_zone(Cursor *text, const MomentFormats *formats, Moment *moment)
{
	Cursor rest = *text;

	if ((cursor_take_string(&rest, "GMT") || cursor_take_string(&rest, "UTC")) &&
		take_offset(&rest, &moment->offset))
	{
		moment->flags |= MOMENT_OFFSET;
		*text = rest;
		return true;
	}
	return take_zone(text, formats, moment);
}

static bool
take_named_field(Cursor *text, char letter, const MomentFormats *formats, Fields *fields)
{
	switch (letter)
	{
		case 'M':
		case 'L':
			return (fields->month = take_month_name(text)) > 0;
		case 'E':
			return take_weekday_name(text);
		case 'a':
			return (fields->clock.meridiem = take_meridiem(text)) != MERIDIEM_NONE;
		default:
			return take_pattern_zone(text, formats, &fields->moment);
	}
}

static bool
take_field(Cursor *text, const char *pattern, const MomentFormats *formats, Fields *fields)
{
	if (!is_number_field(pattern))
		return take_named_field(text, *pattern, formats, fields);

	bool taken = take_number_field(text, pattern, run_length(pattern), fields);

	fields->number_end = text->at;
	return taken;
}

/* A quote opens or closes literal text, and two of them stand for one. */
static bool
toggles_quoting(const char **pattern)
{
	if (**pattern != '\'')
		return false;
	return *++*pattern != '\'';
}

/* Follows the pattern to the end of its section, which it passes even after a mismatch. */
static bool
take_section(const char **pattern, const MomentFormats *formats, Cursor *text, Fields *fields)
{
	bool quoted = false;
	bool matches = true;

	while (**pattern != '\0' && (quoted || **pattern != ']'))
	{
		const char *at = *pattern;

		if (toggles_quoting(pattern))
			quoted = !quoted;
		else if (!quoted && *at == '[')
		{
			Cursor rest = *text;
			Fields more = *fields;

			++*pattern;
			if (take_section(pattern, formats, &rest, &more))
			{
				*text = rest;
				*fields = more;
			}
			*pattern += **pattern == ']';
		}
		else if (!quoted && is_letter(*at))
		{
			*pattern += run_length(at);
			matches = matches && take_field(text, at, formats, fields);
		}
		else
		{
			matches = matches && cursor_take(text, **pattern);
			++*pattern;
		}
	}
	return matches;
}

static bool
set_date(const Fields *fields, Moment *moment)
{
	if (fields->year == 0 || !calendar_has_day(fields->year, fields->month, fields->day))
		return false;
	moment->days = calendar_days(fields->year, fields->month, fields->day);
	if (fields->day_of_year < 0)
		return true;
	moment->days += fields->day_of_year - 1;
	return fields->day_of_year > 0 && moment->days <= calendar_days(fields->year, 12, 31);
}

PatternMatch
pattern_read(const char *pattern, const MomentFormats *formats, Cursor text, Moment *moment)
{
	Fields fields = {.month = 1, .day = 1, .day_of_year = -1, .number_end = text.end};

	if (!take_section(&pattern, formats, &text, &fields) || text.at != text.end ||
		(fields.moment.flags & (MOMENT_DATE | MOMENT_TIME)) == 0)
		return PATTERN_OTHER_FORM;
	*moment = fields.moment;
	moment->flags |= MOMENT_PATTERN;
	if (((moment->flags & MOMENT_DATE) && !set_date(&fields, moment)) ||
		((moment->flags & MOMENT_TIME) && !clock_to_moment(&fields.clock, moment)))
		return PATTERN_NO_SUCH_MOMENT;
	return PATTERN_READ;
}

/* Writes a letter for each field of the pattern, in order.  Returns what is wrong, or NULL. */
static const char *
list_fields(const char *pattern, char *letters)
{
	bool quoted = false;
	int depth = 0;

	while (*pattern != '\0' && depth >= 0)
	{
		if (toggles_quoting(&pattern))
			quoted = !quoted;
		else if (!quoted && is_letter(*pattern))
		{
			*letters++ = *pattern;
			pattern += run_length(pattern);
		}
		else
		{
			depth += quoted ? 0 : (*pattern == '[') - (*pattern == ']');
			pattern++;
		}
	}
	*letters = '\0';
	return quoted ? "a quote is not closed" : depth != 0 ? "its brackets do not match" : NULL;
}

/* Patterns that Java would follow to a wrong result, mostly for a letter in the wrong case. */
static const char *
find_slip(const char *letters)
{
	bool year = strpbrk(letters, "yu"), month = strpbrk(letters, "ML"), day = strchr(letters, 'd');
	bool hour = strpbrk(letters, "HkhK"), minute = strchr(letters, 'm');

	if (minute && (!hour || (day && !month)))
		return "\"mm\" is the minute, and \"MM\" the month";
	if (!minute && (strstr(letters, "HM") || strstr(letters, "hM")))
		return "\"MM\" is the month, and \"mm\" the minute";
	if (strchr(letters, 'D') && (month || day))
		return "\"DD\" is the day of the year, and \"dd\" the day of the month";
	if (strchr(letters, 'S') && !strchr(letters, 's'))
		return "\"SS\" is a fraction of a second, and \"ss\" the second";
	if (strpbrk(letters, "hK") && !strchr(letters, 'a'))
		return "\"hh\" needs \"a\" for AM or PM, and \"HH\" is the hour of the day";
	if (day && !month)
		return "it has no month";
	return year || (hour && !month && !strchr(letters, 'D')) ? NULL : "it has no year";
}

bool
pattern_check(const char *pattern, const char *option, Spelling *order, Fault *fault)
{
	char letters[MAX_PATTERN_LENGTH + 1] = "";
	const char *wrong = strlen(pattern) > MAX_PATTERN_LENGTH
							? "it is longer than " LIMIT_TEXT(MAX_PATTERN_LENGTH) " bytes"
							: list_fields(pattern, letters);
	char unsupported = letters[strspn(letters, SUPPORTED_LETTERS)];

	if (wrong == NULL && unsupported != '\0')
		fault_set(fault, FAULT_OPTION, "pattern letter \"%c\" in option \"%s\" is not supported",
				  unsupported, option);
	else if (wrong != NULL || (wrong = find_slip(letters)) != NULL)
		fault_set(fault, FAULT_OPTION, "invalid pattern in option \"%s\": %s", option, wrong);
	else
	{
		const char *day = strchr(letters, 'd'), *month = strpbrk(letters, "ML");

		if (day != NULL && strpbrk(letters, "yu") > day)
			*order |= day < month ? SPELLING_DAY_FIRST : SPELLING_MONTH_FIRST;
		return true;
	}
	return fault_hint(fault,
					  "Write a Java pattern, such as dd/MM/yyyy or yyyy-MM-dd'T'HH:mm:ss.SSSXXX.");
}

/*
 * moment.c
 *	  Dates and times in free text.
 *
 * The text is taken apart into up to three parts of a date, a clock and a zone, in whichever order
 * they come.  Only then is it decided which part is the year, the month and the day.
 */
#include "value/moment_parts.h"
#include "value/pattern.h"
#include "value/spelling.h"

/* No date is longer; this spares long text a closer look. */
#define MAX_MOMENT_LENGTH 128

#define JULIAN_DAY_OF_1970 2440588

/* A year of two digits is one of the hundred from this on, as in PostgreSQL. */
#define FIRST_SHORT_YEAR 1970

typedef struct DatePart
{
	int64_t value;
	int digits;		/* 0 for the name of a month */
	char separator; /* after it, or NUL */
} DatePart;

typedef struct Pieces
{
	const MomentFormats *formats;
	DatePart parts[3];
	int count;
	bool has_clock;
	bool clock_follows; /* after a T */
	bool before_christ;
	Clock clock;
	Moment *moment;
} Pieces;

static bool
date_is_complete(const Pieces *pieces)
{
	return pieces->count == 3 || (pieces->count == 1 && pieces->parts[0].digits == 8);
}

static inline bool
is_date_separator(char c)
{
	return c == '-' || c == '/' || c == '.';
}

static inline void
skip_gap(Cursor *text)
{
	while (text->at < text->end)
	{
		if (is_blank(*text->at) || *text->at == ',')
			text->at++;
		else if (!cursor_take_string(text, "\xc2\xa0") && !cursor_take_string(text, "\xe2\x80\xaf"))
			return;
	}
}

static bool
add_date_part(Cursor *text, Pieces *pieces, int64_t value, int digits)
{
	char next = cursor_peek(text);

	if (date_is_complete(pieces))
		return false;

	DatePart *part = &pieces->parts[pieces->count++];

	*part = (DatePart){value, digits, '\0'};
	if (!date_is_complete(pieces) && is_date_separator(next))
		part->separator = *text->at++;

	/* Web servers write 10/Oct/2026:13:55:36. */
	if (pieces->count == 3 && digits == 4)
		pieces->clock_follows = cursor_take(text, ':');
	return true;
}

static void
skip_ordinal_suffix(Cursor *text)
{
	Cursor rest = *text;
	Cursor word = cursor_take_letters(&rest);

	if (cursor_left(&word) == 2 && (cursor_is(word, "st") || cursor_is(word, "nd") ||
									cursor_is(word, "rd") || cursor_is(word, "th")))
		*text = rest;
}

static bool
take_optional_fraction(Cursor *text, Clock *clock)
{
	if (cursor_left(text) < 2 || (*text->at != '.' && *text->at != ',') || !is_digit(text->at[1]))
		return true;
	text->at++;
	return take_fraction(text, SIZE_MAX, &clock->micros);
}

/* 1015 or 101500. */
static bool
set_compact_clock(Clock *clock, int64_t value, int digits)
{
	if (digits == 4)
		value *= 100;
	*clock = (Clock){.hour = value / 10000, .minute = value / 100 % 100, .second = value % 100};
	return digits == 4 || digits == 6;
}

/* What follows a clock's first number. */
static bool
take_clock(Cursor *text, Clock *clock, int64_t first, int digits)
{
	bool bare_hour = digits <= 2 && !cursor_take(text, ':');

	clock->hour = first;
	if (digits > 2)
	{
		if (!set_compact_clock(clock, first, digits) ||
			(digits == 6 && !take_optional_fraction(text, clock)))
			return false;
	}
	else if (!bare_hour &&
			 (cursor_take_digits(text, 2, &clock->minute) == 0 ||
			  (cursor_take(text, ':') && (cursor_take_digits(text, 2, &clock->second) == 0 ||
										  !take_optional_fraction(text, clock)))))
		return false;
	if (is_digit(cursor_peek(text)))
		return false;
	skip_gap(text);
	if (is_letter(cursor_peek(text)))
		clock->meridiem = take_meridiem(text);
	return !bare_hour || clock->meridiem != MERIDIEM_NONE;
}

static bool
take_number(Cursor *text, Pieces *pieces)
{
	int64_t value;
	int digits = cursor_take_digits(text, 9, &value);

	if (digits == 9)
		return false;
	if (!pieces->clock_follows && !date_is_complete(pieces) &&
		(digits > 2 || cursor_peek(text) != ':'))
	{
		skip_ordinal_suffix(text);
		return add_date_part(text, pieces, value, digits);
	}
	if (pieces->has_clock)
		return false;

	/* Two numbers side by side may be anything. */
	if (digits > 2 && !pieces->clock_follows)
		pieces->moment->flags |= MOMENT_LOOSE;
	pieces->has_clock = true;
	pieces->clock_follows = false;
	return take_clock(text, &pieces->clock, value, digits);
}

/* A zone after an offset, as in "+01:00[Europe/Paris]" or "+0100 (CET)", only says it again. */
static bool
take_any_zone(Cursor *text, Pieces *pieces)
{
	Moment again = {0};

	if (!pieces->has_clock && !date_is_complete(pieces))
		return false;
	if (!pieces->has_clock)
		pieces->moment->flags |= MOMENT_LOOSE;
	if ((pieces->moment->flags & MOMENT_ZONED) == 0)
		return take_zone(text, pieces->formats, pieces->moment);
	if ((pieces->moment->flags & MOMENT_OFFSET) == 0)
		return false;
	if ((*text->at == '[' && text->end[-1] == ']') || (*text->at == '(' && text->end[-1] == ')'))
	{
		text->at = text->end;
		return true;
	}
	return is_letter(*text->at) && take_zone(text, pieces->formats, &again) &&
		   (again.flags == MOMENT_ZONE_NAME || again.offset == pieces->moment->offset);
}

static bool
take_word(Cursor *text, Pieces *pieces)
{
	int month = date_is_complete(pieces) ? 0 : take_month_name(text);

	if (month > 0)
		return add_date_part(text, pieces, month, 0);
	if (take_weekday_name(text))
	{
		cursor_take(text, '.');
		return true;
	}

	Cursor rest = *text;
	Cursor word = cursor_take_letters(&rest);

	if (cursor_is(word, "t") || cursor_is(word, "at"))
		pieces->clock_follows = true;
	else if (cursor_is(word, "bc"))
		pieces->before_christ = true;
	else if (!cursor_is(word, "ad") && !cursor_is(word, "of"))
		return take_any_zone(text, pieces);
	*text = rest;
	return true;
}

/* A shortcut through the three parts of 3/4/2026 or 03.04.2026. */
static void
take_usual_parts(Cursor *text, Pieces *pieces)
{
	Cursor rest = *text;
	DatePart *parts = pieces->parts;

	for (int i = 0; i < 2; i++)
	{
		parts[i].digits = cursor_take_digits(&rest, 2, &parts[i].value);
		parts[i].separator = cursor_peek(&rest);
		if (parts[i].digits == 0 || !is_date_separator(parts[i].separator))
			return;
		rest.at++;
	}
	parts[2].digits = cursor_take_digits(&rest, 4, &parts[2].value);
	if (parts[2].digits == 4 && (rest.at == rest.end || *rest.at == ' '))
	{
		pieces->count = 3;
		*text = rest;
	}
}

static bool
take_pieces(Cursor text, Pieces *pieces)
{
	take_usual_parts(&text, pieces);
	skip_gap(&text);
	for (; text.at < text.end; skip_gap(&text))
	{
		bool taken = is_digit(*text.at)	   ? take_number(&text, pieces)
					 : is_letter(*text.at) ? take_word(&text, pieces)
										   : take_any_zone(&text, pieces);

		if (!taken)
			return false;
	}
	return !pieces->clock_follows;
}

static ALWAYS_INLINE bool
find_days(const Pieces *pieces, DatePart year, DatePart month, DatePart day, int64_t *days)
{
	if (year.digits == 2 && !pieces->before_christ)
		year.value = FIRST_SHORT_YEAR + (year.value + 100 - FIRST_SHORT_YEAR % 100) % 100;
	if (year.value == 0 || (year.digits != 2 && year.digits < 4) || month.digits > 2 ||
		day.digits < 1 || day.digits > 2)
		return false;
	if (pieces->before_christ)
		year.value = 1 - year.value;
	if (!calendar_has_day(year.value, month.value, day.value))
		return false;
	*days = calendar_days(year.value, month.value, day.value);
	return true;
}

/* Three numbers, with the year last. */
static bool
find_day_and_month(const Pieces *pieces, Moment *moment)
{
	const DatePart *parts = pieces->parts;
	Spelling orders = 0;
	int64_t unused;

	if (find_days(pieces, parts[2], parts[1], parts[0], &moment->days))
		orders |= SPELLING_DAY_FIRST;
	if (find_days(pieces, parts[2], parts[0], parts[1], &moment->days_if_month_first))
		orders |= SPELLING_MONTH_FIRST;
	if (orders == SPELLING_MONTH_FIRST)
		moment->days = moment->days_if_month_first;

	/* 24/01/31 may also have its year first. */
	if ((orders == SPELLING_DATE_ORDER && parts[0].value != parts[1].value) ||
		(parts[0].separator != '.' && find_days(pieces, parts[0], parts[1], parts[2], &unused)))
		moment->doubt = orders;
	else if (orders != SPELLING_DATE_ORDER)
		moment->shows = orders;
	return orders != 0;
}

/* Could these three numbers as well be a version, or a code such as 12-10-26? */
static bool
numbers_are_loose(const DatePart *parts)
{
	bool padded = parts[0].digits >= 2 && parts[1].digits == 2 && parts[2].digits >= 2;

	if (parts[0].separator == '\0' || parts[0].digits > 4 || parts[2].digits > 4)
		return true;
	if (parts[0].separator == '.')
		return !padded && parts[2].digits != 4;
	return parts[0].separator == '-' && parts[0].digits != 4 && parts[2].digits != 4;
}

static bool
find_date_of_three(const Pieces *pieces, Moment *moment)
{
	const DatePart *parts = pieces->parts;

	if (parts[0].digits == 0)
		return find_days(pieces, parts[2], parts[0], parts[1], &moment->days);
	if (parts[1].digits > 0)
	{
		if (parts[0].separator != parts[1].separator)
			return false;
		if (numbers_are_loose(parts))
			moment->flags |= MOMENT_LOOSE;
	}
	if (parts[0].digits > 2)
		return find_days(pieces, parts[0], parts[1], parts[2], &moment->days);
	if (parts[1].digits == 0)
		return find_days(pieces, parts[2], parts[1], parts[0], &moment->days);
	return find_day_and_month(pieces, moment);
}

/* 20260304, or the day of the year as in 2026.063. */
static bool
find_compact_date(const Pieces *pieces, Moment *moment)
{
	int64_t value = pieces->parts[0].value;
	DatePart first = {1, 1, '\0'};
	int64_t last_day;

	if (!pieces->has_clock)
		moment->flags |= MOMENT_LOOSE;
	if (pieces->count == 1)
		return pieces->parts[0].digits == 8 &&
			   find_days(pieces, (DatePart){value / 10000, 4, '\0'},
						 (DatePart){value / 100 % 100, 2, '\0'}, (DatePart){value % 100, 2, '\0'},
						 &moment->days);
	if (pieces->parts[0].digits != 4 || pieces->parts[0].separator == '\0' ||
		pieces->parts[1].digits != 3 || pieces->parts[1].value == 0 ||
		!find_days(pieces, pieces->parts[0], first, first, &moment->days) ||
		!find_days(pieces, pieces->parts[0], (DatePart){12, 2, '\0'}, (DatePart){31, 2, '\0'},
				   &last_day))
		return false;
	moment->days += pieces->parts[1].value - 1;
	return moment->days <= last_day;
}

static bool
read_keyword(Cursor text, Moment *moment)
{
	bool negative = cursor_take(&text, '-');
	bool has_sign = negative || cursor_take(&text, '+');
	int64_t day;

	if (cursor_is(text, "infinity"))
		*moment = (Moment){.days = negative ? -1 : 1, .flags = MOMENT_DATE | MOMENT_INFINITE};
	else if (!has_sign && cursor_is(text, "epoch"))
		*moment = (Moment){.flags = MOMENT_DATE | MOMENT_LOOSE};
	else if (!has_sign && cursor_take(&text, 'J') && cursor_take_digits(&text, 9, &day) > 0 &&
			 text.at == text.end)
		*moment = (Moment){.days = day - JULIAN_DAY_OF_1970, .flags = MOMENT_DATE | MOMENT_LOOSE};
	else
		return false;
	return true;
}

static bool
read_free_text(const MomentFormats *formats, Cursor text, Moment *moment)
{
	Pieces pieces = {.formats = formats, .moment = moment};
	const DatePart *first = &pieces.parts[0];

	*moment = (Moment){0};
	if (!take_pieces(text, &pieces))
		return read_keyword(text, moment);
	if (pieces.count == 1 && first->digits == (int) cursor_left(&text) &&
		set_compact_clock(&pieces.clock, first->value, first->digits))
		return clock_to_moment(&pieces.clock, moment);
	if (pieces.has_clock && !clock_to_moment(&pieces.clock, moment))
		return false;
	if (pieces.count == 0)
		return pieces.has_clock && !pieces.before_christ;
	moment->flags |= MOMENT_DATE;
	return pieces.count == 3 ? find_date_of_three(&pieces, moment)
							 : find_compact_date(&pieces, moment);
}

/* A pattern that puts the day first does so too for dates with other separators, or with a time. */
static bool
apply_order(Moment *moment, Spelling order)
{
	if (order == 0 || order == SPELLING_DATE_ORDER)
		return true;

	bool agrees = moment->doubt != 0 ? moment_settle(moment, order) : (moment->shows & ~order) == 0;

	moment->doubt = moment->shows = 0;
	return agrees;
}

bool
moment_read(const MomentFormats *formats, const char *text, size_t length, Moment *moment)
{
	Cursor trimmed = cursor_trimmed(text, length);

	if (cursor_left(&trimmed) > MAX_MOMENT_LENGTH)
		return false;
	for (int i = 0; i < 2 && formats->patterns[i] != NULL; i++)
	{
		PatternMatch match = pattern_read(formats->patterns[i], formats, trimmed, moment);

		if (match != PATTERN_OTHER_FORM)
			return match == PATTERN_READ;
	}
	return moment_read_usual(trimmed.at, cursor_left(&trimmed), moment) ||
		   (read_free_text(formats, trimmed, moment) && apply_order(moment, formats->order));
}

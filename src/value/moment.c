/*
 * moment.c
 *	  Dates and times in free text.
 *
 * The text is taken apart into up to three parts of a date, a clock and a zone, in whichever order
 * they come.  Only then does date_parts.c decide which part is the year, the month and the day.
 */
#include "value/date_parts.h"
#include "value/moment_parts.h"
#include "value/pattern.h"
#include "value/spelling.h"

/* No date is longer; this spares long text a closer look. */
#define MAX_MOMENT_LENGTH 128

#define JULIAN_DAY_OF_1970 2440588

typedef struct Pieces
{
	const MomentFormats *formats;
	DateParts date;
	bool has_clock;
	bool clock_follows; /* after a T */
	Clock clock;
	Moment *moment;
} Pieces;

static bool
date_is_complete(const Pieces *pieces)
{
	return pieces->date.count == 3 ||
		   (pieces->date.count == 1 && pieces->date.parts[0].digits == 8);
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

	DatePart *part = &pieces->date.parts[pieces->date.count++];

	*part = (DatePart){value, digits, '\0'};
	if (!date_is_complete(pieces) && is_date_separator(next))
		part->separator = *text->at++;

	/* Web servers write 10/Oct/2026:13:55:36. */
	if (pieces->date.count == 3 && digits == 4)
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
		pieces->date.before_christ = true;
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
	DatePart *parts = pieces->date.parts;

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
		pieces->date.count = 3;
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
	const DatePart *first = &pieces.date.parts[0];

	*moment = (Moment){0};
	if (!take_pieces(text, &pieces))
		return read_keyword(text, moment);
	if (pieces.date.count == 1 && first->digits == (int) cursor_left(&text) &&
		set_compact_clock(&pieces.clock, first->value, first->digits))
		return clock_to_moment(&pieces.clock, moment);
	if (pieces.has_clock && !clock_to_moment(&pieces.clock, moment))
		return false;
	if (pieces.date.count == 0)
		return pieces.has_clock && !pieces.date.before_christ;
	moment->flags |= MOMENT_DATE;
	if (pieces.date.count < 3 && !pieces.has_clock)
		moment->flags |= MOMENT_LOOSE;
	return date_parts_resolve(&pieces.date, moment);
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

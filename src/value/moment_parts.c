/*
 * moment_parts.c
 *	  The pieces of a date or time that free text and patterns have in common.
 */
#include "value/moment_parts.h"

#include <math.h>

/* More digits than a double holds exactly cannot change the microseconds that PostgreSQL finds. */
#define FRACTION_DIGITS 15

#define MAX_OFFSET_HOURS 15

static const char *const month_names[] = {"january",  "february", "march",	"april",	 "may",
										  "june",	  "july",	  "august", "september", "october",
										  "november", "december", NULL};

static const char *const weekday_names[] = {"monday", "tuesday",  "wednesday", "thursday",
											"friday", "saturday", "sunday",	   NULL};

bool
clock_to_moment(const Clock *clock, Moment *moment)
{
	int64_t hour = clock->hour;

	/* A leap second runs over into the next minute, and 24:00:00 into the next day. */
	if (hour > (clock->meridiem == MERIDIEM_NONE ? 24 : 12) || clock->minute > 59 ||
		clock->second > 60)
		return false;
	if (clock->meridiem != MERIDIEM_NONE)
		hour = hour % 12 + (clock->meridiem == MERIDIEM_PM ? 12 : 0);
	moment->micros =
		(hour * 3600 + clock->minute * 60 + clock->second) * MICROS_PER_SECOND + clock->micros;
	moment->flags |= MOMENT_TIME;
	return moment->micros <= MICROS_PER_DAY;
}

static int
take_name(Cursor *text, const char *const *names)
{
	Cursor rest = *text;
	Cursor word = cursor_take_letters(&rest);

	for (int i = 0; cursor_left(&word) >= 3 && names[i] != NULL; i++)
	{
		if ((*word.at | 0x20) == *names[i] && cursor_abbreviates(word, names[i]))
		{
			*text = rest;
			return i + 1;
		}
	}
	return 0;
}

int
take_month_name(Cursor *text)
{
	return take_name(text, month_names);
}

bool
take_weekday_name(Cursor *text)
{
	return take_name(text, weekday_names) > 0;
}

Meridiem
take_meridiem(Cursor *text)
{
	Cursor rest = *text;
	Meridiem meridiem = MERIDIEM_AM;

	if (cursor_take(&rest, 'p') || cursor_take(&rest, 'P'))
		meridiem = MERIDIEM_PM;
	else if (!cursor_take(&rest, 'a') && !cursor_take(&rest, 'A'))
		return MERIDIEM_NONE;

	bool dotted = cursor_take(&rest, '.');

	if (!cursor_is(cursor_take_letters(&rest), "m") || (dotted && !cursor_take(&rest, '.')))
		return MERIDIEM_NONE;
	*text = rest;
	return meridiem;
}

bool
take_fraction(Cursor *text, size_t most, int64_t *micros)
{
	int64_t digits;
	int count =
		cursor_take_digits(text, most < FRACTION_DIGITS ? (int) most : FRACTION_DIGITS, &digits);

	for (size_t taken = count; taken < most && is_digit(cursor_peek(text)); taken++)
		text->at++;
	*micros = (int64_t) rint((double) digits / (double) powers_of_ten[count] * 1e6);
	return count > 0;
}

bool
take_offset(Cursor *text, int32_t *offset)
{
	Cursor rest = *text;
	bool west = cursor_take(&rest, '-');
	int64_t hours, minutes = 0, seconds = 0;

	if (!west && !cursor_take(&rest, '+'))
		return false;

	int count = cursor_take_digits(&rest, 4, &hours);

	if (count > 2)
	{
		minutes = hours % 100;
		hours /= 100;
	}
	else if (cursor_take(&rest, ':') &&
			 (cursor_take_digits(&rest, 2, &minutes) != 2 ||
			  (cursor_take(&rest, ':') && cursor_take_digits(&rest, 2, &seconds) != 2)))
		return false;
	if (count == 0 || is_digit(cursor_peek(&rest)) || hours > MAX_OFFSET_HOURS || minutes > 59 ||
		seconds > 59)
		return false;
	*offset = (int32_t) (hours * 3600 + minutes * 60 + seconds) * (west ? -1 : 1);
	*text = rest;
	return true;
}

/* A word, or a path such as America/Port-au-Prince or Etc/GMT+5. */
static Cursor
take_zone_name(Cursor *text)
{
	Cursor name = cursor_take_letters(text);

	if (cursor_peek(text) == '/')
		for (char c = '/'; is_letter(c) || is_digit(c) || (c != '\0' && strchr("/_+-", c));
			 c = cursor_peek(text))
			name.end = ++text->at;
	return name;
}

/*
 * GMT+0200 is east of Greenwich.  GMT+2 is east to most people but west to POSIX, so it is not
 * read.
 */
static bool
take_offset_after_gmt(Cursor *text, int32_t *offset)
{
	const char *start = text->at;

	*offset = 0;
	return !take_offset(text, offset) || *offset == 0 || (text->at - start == 5 && start[2] != ':');
}

bool
take_zone(Cursor *text, const MomentFormats *formats, Moment *moment)
{
	Cursor rest = *text;

	if (take_offset(&rest, &moment->offset))
		moment->flags |= MOMENT_OFFSET;
	else
	{
		Cursor name = take_zone_name(&rest);

		if (cursor_is(name, "z") || cursor_is(name, "utc") || cursor_is(name, "gmt"))
		{
			if (!take_offset_after_gmt(&rest, &moment->offset))
				return false;
			moment->flags |= MOMENT_OFFSET;
		}
		else if (cursor_left(&name) > 0 && formats->is_zone_name(name))
		{
			moment->zone_name = name;
			moment->flags |= MOMENT_ZONE_NAME;
		}
		else
			return false;
	}
	*text = rest;
	return true;
}

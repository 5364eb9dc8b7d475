/*
 * date_parts.c
 *	  Which of the parts of a date is the year, which the month and which the day.
 */
#include "value/date_parts.h"

#include "value/spelling.h"

/* A year of two digits is one of the hundred from this on, as in PostgreSQL. */
#define FIRST_SHORT_YEAR 1970

static ALWAYS_INLINE bool
find_days(const DateParts *date, DatePart year, DatePart month, DatePart day, int64_t *days)
{
	if (year.digits == 2 && !date->before_christ)
		year.value = FIRST_SHORT_YEAR + (year.value + 100 - FIRST_SHORT_YEAR % 100) % 100;
	if (year.value == 0 || (year.digits != 2 && year.digits < 4) || month.digits > 2 ||
		day.digits < 1 || day.digits > 2)
		return false;
	if (date->before_christ)
		year.value = 1 - year.value;
	if (!calendar_has_day(year.value, month.value, day.value))
		return false;
	*days = calendar_days(year.value, month.value, day.value);
	return true;
}

/* Three numbers, with the year last. */
static bool
find_day_and_month(const DateParts *date, Moment *moment)
{
	const DatePart *parts = date->parts;
	Spelling orders = 0;
	int64_t unused;

	if (find_days(date, parts[2], parts[1], parts[0], &moment->days))
		orders |= SPELLING_DAY_FIRST;
	if (find_days(date, parts[2], parts[0], parts[1], &moment->days_if_month_first))
		orders |= SPELLING_MONTH_FIRST;
	if (orders == SPELLING_MONTH_FIRST)
		moment->days = moment->days_if_month_first;

	/* 24/01/31 may also have its year first. */
	if ((orders == SPELLING_DATE_ORDER && parts[0].value != parts[1].value) ||
		(parts[0].separator != '.' && find_days(date, parts[0], parts[1], parts[2], &unused)))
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
find_date_of_three(const DateParts *date, Moment *moment)
{
	const DatePart *parts = date->parts;

	if (parts[0].digits == 0)
		return find_days(date, parts[2], parts[0], parts[1], &moment->days);
	if (parts[1].digits > 0)
	{
		if (parts[0].separator != parts[1].separator)
			return false;
		if (numbers_are_loose(parts))
			moment->flags |= MOMENT_LOOSE;
	}
	if (parts[0].digits > 2)
		return find_days(date, parts[0], parts[1], parts[2], &moment->days);
	if (parts[1].digits == 0)
		return find_days(date, parts[2], parts[1], parts[0], &moment->days);
	return find_day_and_month(date, moment);
}

/* 20260304, or the day of the year as in 2026.063. */
static bool
find_compact_date(const DateParts *date, Moment *moment)
{
	int64_t value = date->parts[0].value;
	DatePart first = {1, 1, '\0'};
	int64_t last_day;

	if (date->count == 1)
		return date->parts[0].digits == 8 &&
			   find_days(date, (DatePart){value / 10000, 4, '\0'},
						 (DatePart){value / 100 % 100, 2, '\0'}, (DatePart){value % 100, 2, '\0'},
						 &moment->days);
	if (date->parts[0].digits != 4 || date->parts[0].separator == '\0' ||
		date->parts[1].digits != 3 || date->parts[1].value == 0 ||
		!find_days(date, date->parts[0], first, first, &moment->days) ||
		!find_days(date, date->parts[0], (DatePart){12, 2, '\0'}, (DatePart){31, 2, '\0'},
				   &last_day))
		return false;
	moment->days += date->parts[1].value - 1;
	return moment->days <= last_day;
}

bool
date_parts_resolve(const DateParts *date, Moment *moment)
{
	return date->count == 3 ? find_date_of_three(date, moment) : find_compact_date(date, moment);
}

/*
 * calendar.h
 *	  The proleptic Gregorian calendar.  The year 0 is 1 BC.
 */
#ifndef VALUE_CALENDAR_H
#define VALUE_CALENDAR_H

#include <stdbool.h>
#include <stdint.h>

#define MICROS_PER_SECOND INT64_C(1000000)
#define MICROS_PER_DAY (86400 * MICROS_PER_SECOND)

/* A little wider than PostgreSQL's dates; the first is a multiple of 400. */
#define CALENDAR_FIRST_YEAR (-4800)
#define CALENDAR_LAST_YEAR 6000000

static inline bool
calendar_has_day(int64_t year, int64_t month, int64_t day)
{
	static const uint8_t longest[] = {31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};

	if (year <= CALENDAR_FIRST_YEAR || year > CALENDAR_LAST_YEAR || month < 1 || month > 12 ||
		day < 1 || day > longest[month - 1])
		return false;
	return month * 32 + day != 2 * 32 + 29 ||
		   (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

/* Days since 1970-01-01, of a day that the calendar has. */
static inline int64_t
calendar_days(int64_t year, int64_t month, int64_t day)
{
	/* Years that start in March have their leap day last. */
	static const uint16_t since_march[] = {306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275};
	const int64_t days_to_1970 = 2472632;
	uint32_t years = (uint32_t) (year - CALENDAR_FIRST_YEAR - (month <= 2));
	uint32_t centuries = years / 100;

	return (int64_t) years * 365 + years / 4 - centuries + centuries / 4 + since_march[month - 1] +
		   day - 1 - days_to_1970;
}

#endif

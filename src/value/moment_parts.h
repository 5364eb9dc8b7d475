/*
 * moment_parts.h
 *	  The pieces of a date or time that free text and patterns have in common.
 */
#ifndef VALUE_MOMENT_PARTS_H
#define VALUE_MOMENT_PARTS_H

#include "value/moment.h"

typedef enum Meridiem
{
	MERIDIEM_NONE,
	MERIDIEM_AM,
	MERIDIEM_PM
} Meridiem;

typedef struct Clock
{
	int64_t hour;
	int64_t minute;
	int64_t second;
	int64_t micros;
	Meridiem meridiem;
} Clock;

/* False if no clock shows this. */
extern bool clock_to_moment(const Clock *clock, Moment *moment);

/* Each of these takes its piece from the front of the text, or returns 0 and takes nothing. */

/* An English name, whole or cut to three letters or more.  January is 1. */
extern int take_month_name(Cursor *text);
extern bool take_weekday_name(Cursor *text);
extern Meridiem take_meridiem(Cursor *text);

/* Up to "most" digits of a second's fraction, rounded as PostgreSQL does. */
extern bool take_fraction(Cursor *text, size_t most, int64_t *micros);

/* +1, +01, +0130, +01:30 or +01:30:15, as seconds east of Greenwich. */
extern bool take_offset(Cursor *text, int32_t *offset);

/* An offset, Z, UTC, or a name that the formats know. */
extern bool take_zone(Cursor *text, const MomentFormats *formats, Moment *moment);

#endif

/*
 * date_parts.h
 *	  Which of the parts of a date is the year, which the month and which the day.
 */
#ifndef VALUE_DATE_PARTS_H
#define VALUE_DATE_PARTS_H

#include "value/moment.h"

typedef struct DatePart
{
	int64_t value;
	int digits;		/* 0 for the name of a month */
	char separator; /* after it, or NUL */
} DatePart;

/* In the order of the text. */
typedef struct DateParts
{
	DatePart parts[3];
	int count;
	bool before_christ;
} DateParts;

/* Sets the moment's day, and what it shows or leaves in doubt.  False if there is no such day. */
extern bool date_parts_resolve(const DateParts *date, Moment *moment);

#endif

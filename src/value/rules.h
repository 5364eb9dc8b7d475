/*
 * rules.h
 *	  What decides how text is read as a value: the user's options, and what a column has shown.
 */
#ifndef VALUE_RULES_H
#define VALUE_RULES_H

#include "format/read_options.h"

/* options/ fills these; all zeros gives the defaults.  Strings are NULL when not given. */
typedef struct ValueRules
{
	const char *date_format; /* Java patterns */
	const char *timestamp_format;
	const char *time_zone; /* for times that name none; else the session's */
	const char *decimal_separator;
	const char *thousands_separator;
	Choice infer_types;
	Choice infer_timestamps; /* from JSON strings */
} ValueRules;

/*
 * Some text has two readings: 03/04/2026, 1,234.  Other values of the column tell which is meant,
 * and a Spelling is the set of what they have shown.  The ledger stores these bits.
 */
typedef uint8_t Spelling;

#define SPELLING_DAY_FIRST 0x01
#define SPELLING_MONTH_FIRST 0x02
#define SPELLING_DECIMAL_POINT 0x04
#define SPELLING_DECIMAL_COMMA 0x08

#endif

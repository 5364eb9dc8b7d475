/*
 * notation.h
 *	  The user's options for numbers and dates, checked and ready for the parsers.
 */
#ifndef VALUE_NOTATION_H
#define VALUE_NOTATION_H

#include "base/fault.h"
#include "value/moment.h"
#include "value/number.h"

typedef struct Notation
{
	NumberMarks marks;
	MomentFormats formats;
} Notation;

/* The notation points into the rules' strings.  FAULT_OPTION if one of them is wrong. */
extern bool notation_init(Notation *notation, const ValueRules *rules,
						  bool (*is_zone_name)(Cursor name), Fault *fault);

/*
 * Is the option timeZone an offset?  +02:00 and UTC+2 lie east of Greenwich, as in Java;
 * PostgreSQL's setting would put them west.
 */
extern bool zone_option_offset(const char *option, int32_t *seconds_east);

/* Does moment_read_usual() agree with it? */
static inline bool
notation_has_usual_moments(const Notation *notation)
{
	return notation->formats.patterns[0] == NULL;
}

#endif

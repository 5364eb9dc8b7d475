/*
 * types_notation.h
 *	  What the parsers of value/ need of the server: its time zones, and its errors.
 */
#ifndef SCHEMA_TYPES_NOTATION_H
#define SCHEMA_TYPES_NOTATION_H

#include "datatype/timestamp.h"
#include "pgtime.h"

#include "value/notation.h"

/* Raises an error if the rules are wrong. */
extern void notation_from_rules(Notation *notation, const ValueRules *rules);

/* The zone of times that name none: the option's, or else the session's. */
extern pg_tz *zone_from_rules(const ValueRules *rules);

/* The value of the option timeZone that means the session's zone. */
extern const char *session_zone_option(void);

/* Seconds east of Greenwich at this local time in the zone. */
extern int zone_offset(pg_tz *zone, Timestamp local);

/* The same for a name that moment_read() has accepted. */
extern int named_zone_offset(Cursor name, Timestamp local);

#endif

/*
 * zone.h
 *	  The time zones that ORC and Spark name in their files.
 */
#ifndef FORMAT_COLUMNAR_ZONE_H
#define FORMAT_COLUMNAR_ZONE_H

#include <stddef.h>

#include "base/fault.h"

/* 1900-01-01 00:00 UTC, before which Java's old time zone classes know no history. */
#define JAVA_ZONE_HISTORY_START INT64_C(-2208988800)

/* The time zone database, which the host provides. */
typedef struct ZoneDatabase
{
	const void *(*find)(const char *name);				   /* NULL if there is no such zone */
	int32_t (*offset)(const void *rules, int64_t seconds); /* east of UTC, at that instant */
} ZoneDatabase;

/* All zeros is UTC. */
typedef struct Zone
{
	const ZoneDatabase *database;
	const void *rules; /* NULL if the offset is fixed */
	int32_t standard_offset;
} Zone;

/* Finds a zone by any name that Java has for it.  Without a database only fixed ones are known. */
extern bool zone_find(Zone *zone, const ZoneDatabase *database, const char *name, size_t length,
					  Fault *fault);

/* Seconds east of UTC at an instant. */
static inline int32_t
zone_offset(const Zone *zone, int64_t seconds)
{
	return zone->rules == NULL ? zone->standard_offset
							   : zone->database->offset(zone->rules, seconds);
}

/* The same as java.util.TimeZone has it: today's standard time in place of local mean time. */
static inline int32_t
zone_java_offset(const Zone *zone, int64_t seconds)
{
	return seconds < JAVA_ZONE_HISTORY_START ? zone->standard_offset : zone_offset(zone, seconds);
}

/* The instant at which the zone's clocks show this time. */
static inline int64_t
zone_instant(const Zone *zone, int64_t clock)
{
	return clock - zone_offset(zone, clock - zone_offset(zone, clock));
}

#endif

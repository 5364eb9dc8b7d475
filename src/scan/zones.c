/*
 * zones.c
 *	  The server's time zone database, for the readers.
 */
#include "postgres.h"

#include "pgtime.h"

#include "scan/zones.h"

static const void *
find_zone(const char *name)
{
	return pg_tzset(name);
}

static int32_t
offset_at(const void *rules, int64_t seconds)
{
	pg_time_t instant = seconds;
	pg_time_t next_change;
	long offset = 0;
	long next_offset;
	int is_dst;

	pg_next_dst_boundary(&instant, &offset, &is_dst, &next_change, &next_offset, &is_dst, rules);
	return (int32_t) offset;
}

const ZoneDatabase server_zones = {find_zone, offset_at};

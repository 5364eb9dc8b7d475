/*
 * types_notation.c
 *	  What the parsers of value/ need of the server: its time zones, and its errors.
 */
#include "postgres.h"

#include "utils/datetime.h"

#include "compat.h"
#include "schema/types.h"
#include "schema/types_notation.h"

/* An abbreviation, or the name of a zone. */
typedef struct NamedZone
{
	char name[TZ_STRLEN_MAX + 1];
	bool is_abbreviation;
	pg_tz *zone; /* NULL if the offset is fixed */
	int offset;
} NamedZone;

static bool
find_named_zone(Cursor name, NamedZone *found)
{
	size_t length = cursor_left(&name);

	if (length > TZ_STRLEN_MAX)
		return false;
	for (size_t i = 0; i < length; i++)
		found->name[i] = (char) pg_ascii_tolower(name.at[i]);
	found->name[length] = '\0';
	found->is_abbreviation = length <= TOKMAXLEN && compat_find_zone_abbreviation(
														found->name, &found->offset, &found->zone);
	if (found->is_abbreviation)
		return true;

	/* pg_tzset() would make up a zone for any word with a number in it, and keep it for good. */
	if (strpbrk(found->name, "0123456789") && strncmp(found->name, "etc/gmt", 7) != 0)
		return false;

	/* It searches the disk each time for a name that it does not know. */
	static char last_unknown[TZ_STRLEN_MAX + 1];

	found->zone = strcmp(found->name, last_unknown) == 0 ? NULL : pg_tzset(found->name);
	if (found->zone == NULL)
		strlcpy(last_unknown, found->name, sizeof(last_unknown));
	return found->zone != NULL;
}

static bool
is_zone_name(Cursor name)
{
	NamedZone found;

	return find_named_zone(name, &found);
}

static struct pg_tm
local_fields(Timestamp local)
{
	struct pg_tm fields = {0};
	fsec_t fraction;

	/* It fails only before the first Julian day, where a zone has no offset anyway. */
	(void) timestamp2tm(local, NULL, &fields, &fraction, NULL, NULL);
	return fields;
}

int
zone_offset(pg_tz *zone, Timestamp local)
{
	struct pg_tm fields = local_fields(local);

	return -DetermineTimeZoneOffset(&fields, zone);
}

int
named_zone_offset(Cursor name, Timestamp local)
{
	struct pg_tm fields = local_fields(local);
	NamedZone found;

	if (!find_named_zone(name, &found))
		elog(ERROR, "time zone is no longer known");
	if (found.zone == NULL)
		return found.offset;
	return found.is_abbreviation ? -DetermineTimeZoneAbbrevOffset(&fields, found.name, found.zone)
								 : zone_offset(found.zone, local);
}

pg_tz *
zone_from_rules(const ValueRules *rules)
{
	const char *option = rules->time_zone;
	int32 offset;

	if (option == NULL)
		return session_timezone;

	pg_tz *zone = zone_option_offset(option, &offset) ? pg_tzset_offset(-offset) : pg_tzset(option);

	if (zone == NULL || !pg_tz_acceptable(zone))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("time zone \"%s\" in option \"timeZone\" is not recognized", option),
				errhint("Give a name from pg_timezone_names, or an offset such as +02:00."));
	return zone;
}

const char *
session_zone_option(void)
{
	const char *name = pg_get_timezone_name(session_timezone);
	int32 west;

	return zone_option_offset(name, &west) ? pg_get_timezone_name(pg_tzset_offset(west)) : name;
}

void
notation_from_rules(Notation *notation, const ValueRules *rules)
{
	Fault fault = {0};

	if (!notation_init(notation, rules, is_zone_name, &fault))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("%s", fault.message),
				fault.hint[0] ? errhint("%s", fault.hint) : 0);
}

void
value_rules_check(const ValueRules *rules)
{
	Notation notation;

	notation_from_rules(&notation, rules);
	zone_from_rules(rules);
}

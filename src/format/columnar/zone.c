/*
 * zone.c
 *	  The time zones that ORC and Spark name in their files.
 */
#include "format/columnar/zone.h"

#include <string.h>

#include "codec/utf8.h"

#define MAX_ZONE_NAME 64

/* A winter and a summer day of 2037, the last year for which zones list their changes. */
#define FUTURE_JANUARY INT64_C(2115590400)
#define FUTURE_JULY INT64_C(2131228800)

/* Java's three-letter names that the time zone database lacks. */
static const char *const java_aliases[][2] = {
	{"ACT", "Australia/Darwin"},
	{"AET", "Australia/Sydney"},
	{"AGT", "America/Argentina/Buenos_Aires"},
	{"ART", "Africa/Cairo"},
	{"AST", "America/Anchorage"},
	{"BET", "America/Sao_Paulo"},
	{"BST", "Asia/Dhaka"},
	{"CAT", "Africa/Harare"},
	{"CNT", "America/St_Johns"},
	{"CST", "America/Chicago"},
	{"CTT", "Asia/Shanghai"},
	{"EAT", "Africa/Addis_Ababa"},
	{"ECT", "Europe/Paris"},
	{"IET", "America/Indiana/Indianapolis"},
	{"IST", "Asia/Kolkata"},
	{"JST", "Asia/Tokyo"},
	{"MIT", "Pacific/Apia"},
	{"NET", "Asia/Yerevan"},
	{"NST", "Pacific/Auckland"},
	{"PLT", "Asia/Karachi"},
	{"PNT", "America/Phoenix"},
	{"PRT", "America/Puerto_Rico"},
	{"PST", "America/Los_Angeles"},
	{"SST", "Pacific/Guadalcanal"},
	{"VST", "Asia/Ho_Chi_Minh"},
};

static const char *
database_name(const char *name)
{
	for (size_t i = 0; i < sizeof(java_aliases) / sizeof(java_aliases[0]); i++)
	{
		if (strcmp(name, java_aliases[i][0]) == 0)
			return java_aliases[i][1];
	}
	return name;
}

static int
two_digits(const char *text)
{
	return strspn(text, "0123456789") == 2 ? (text[0] - '0') * 10 + text[1] - '0' : -1;
}

/* UTC, or an offset such as GMT+05:30, whose sign is the opposite of POSIX's. */
static bool
parse_fixed(const char *name, int32_t *offset)
{
	if (strncmp(name, "GMT", 3) == 0 || strncmp(name, "UTC", 3) == 0)
		name += 3;
	if (name[0] == '\0' || strcmp(name, "Z") == 0 || strcmp(name, "Etc/UTC") == 0)
		return true;
	if ((name[0] != '+' && name[0] != '-') || strlen(name) != 6 || name[3] != ':' ||
		two_digits(name + 1) < 0 || two_digits(name + 4) < 0)
		return false;
	*offset = (two_digits(name + 1) * 60 + two_digits(name + 4)) * (name[0] == '+' ? 60 : -60);
	return true;
}

static bool
look_up(Zone *zone, const char *name)
{
	if (zone->database == NULL || (zone->rules = zone->database->find(database_name(name))) == NULL)
		return false;

	int32_t january = zone_offset(zone, FUTURE_JANUARY);
	int32_t july = zone_offset(zone, FUTURE_JULY);

	zone->standard_offset = january < july ? january : july;
	return true;
}

bool
zone_find(Zone *zone, const ZoneDatabase *database, const char *name, size_t length, Fault *fault)
{
	char text[MAX_ZONE_NAME] = "";
	size_t shown = utf8_clean_prefix(name, length < sizeof(text) ? length : sizeof(text) - 1);

	*zone = (Zone){.database = database};
	if (shown > 0)
		memcpy(text, name, shown);
	if (shown == length && (parse_fixed(text, &zone->standard_offset) || look_up(zone, text)))
		return true;
	return fault_set(fault, FAULT_UNSUPPORTED, "writer's time zone \"%s\" is not known", text);
}

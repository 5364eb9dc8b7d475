/*
 * test_value_moment.c
 *	  Dates and times: in free text, by pattern, and against the C library's calendar.
 */
#include <time.h>

#include "check.h"
#include "value/notation.h"

static bool
is_zone_name(Cursor name)
{
	return cursor_is(name, "cet") || cursor_is(name, "europe/paris");
}

/* In ISO form, with a question mark for doubt and a tilde for looseness; "" if it is not read. */
static const char *
describe(const char *pattern, const char *text)
{
	static char out[100];
	Notation notation;
	Fault fault = {0};
	Moment moment;

	CHECK(notation_init(&notation, &(ValueRules){.date_format = pattern}, is_zone_name, &fault),
		  "%s", fault.message);
	if (!moment_read(&notation.formats, text, strlen(text), &moment))
		return "";

	time_t seconds = moment.days * 86400 + moment.micros / MICROS_PER_SECOND;
	const char *formats[] = {"", "%F", "%T", "%F %T"};
	char *at = out + strftime(out, 40, formats[moment.flags & (MOMENT_DATE | MOMENT_TIME)],
							  gmtime(&seconds));

	if (moment.micros % MICROS_PER_SECOND != 0)
		at += sprintf(at, ".%06d", (int) (moment.micros % MICROS_PER_SECOND));
	if (moment.flags & MOMENT_OFFSET)
		at += sprintf(at, " %+d", moment.offset / 60);
	if (moment.flags & MOMENT_ZONE_NAME)
		at += sprintf(at, " %.*s", (int) cursor_left(&moment.zone_name), moment.zone_name.at);
	sprintf(at, "%s%s", moment.doubt ? "?" : "", moment.flags & MOMENT_LOOSE ? "~" : "");
	return out;
}

static void
test_forms(void)
{
	static const char *const forms[][3] = {
		{" 2026-03-04 ", "2026-03-04"},
		{"2026/3/4", "2026-03-04"},
		{"25/03/2026", "2026-03-25"},
		{"3/25/2026 1:05 PM", "2026-03-25 13:05:00"},
		{"25. 3. 2026", "2026-03-25"},
		{"03/04/2026", "2026-04-03?"},
		{"03.04.2026", "2026-04-03?"},
		{"04/04/2026", "2026-04-04"},
		{"1/31/24", "2024-01-31"},
		{"24/01/31", "2031-01-24?"},
		{"31-Jan-24", "2024-01-31"},
		{"March 4th, 2026 at 12:30 a.m.", "2026-03-04 00:30:00"},
		{"4 Sept. 2026", "2026-09-04"},
		{"Wed, 04 Mar 2026 10:15:00 GMT", "2026-03-04 10:15:00 +0"},
		{"Wed Mar 04 10:15:00 CET 2026", "2026-03-04 10:15:00 CET"},
		{"Wed Mar 04 2026 10:15:00 GMT+0100 (Central European Time)", "2026-03-04 10:15:00 +60"},
		{"04/Mar/2026:10:15:00 -0700", "2026-03-04 10:15:00 -420"},
		{"2026-03-04T10:15:00,1234567+05:30", "2026-03-04 10:15:00.123457 +330"},
		{"2026-03-04T10:15+01:00[Europe/Paris]", "2026-03-04 10:15:00 +60"},
		{"2026-03-04 10:15:00 +0000 UTC", "2026-03-04 10:15:00 +0"},
		{"20260304T101500Z", "2026-03-04 10:15:00 +0"},
		{"20260304", "2026-03-04~"},
		{"1.2.26", "2026-02-01?~"},
		{"10:15", "10:15:00"},
		{"2026-02-29", ""},
		{"13/13/2026", ""},
		{"2026-03/04", ""},
		{"2026-03", ""},
		{"March 2026", ""},
		{"2026-03-04 25:00", ""},
		{"2026-03-04 13:00 PM", ""},
		{"2026-03-04 10:15 sharp", ""},
		{"2026-03-04 10:15 GMT+2", ""},
		{"2026-03-04 10:15 +01 +02", ""},
		{"today", ""},
		{"03/04/2026", "2026-03-04", "MM/dd/yyyy"},
		{"3.4.2026 10:15", "2026-03-04 10:15:00", "MM/dd/yyyy"},
		{"25/03/2026", "", "MM/dd/yyyy"},
		{"25.03.2026", "", "MM/dd/yyyy"},
		{"2026-03-04", "2026-03-04", "dd/MM/yyyy"},
		{"2026-03-25", "", "yyyy-dd-MM"},
		{"04032026", "2026-03-04", "ddMMyyyy"},
		{"202634", "20:26:34", "yyyyMMdd"},
		{"2026063", "2026-03-04", "yyyyDDD"},
		{"Mar '99", "2099-03-01", "MMM ''yy"},
		{"4.3.2026 um 10h15", "2026-03-04 10:15:00", "d.M.yyyy[ 'um' HH'h'mm[:ss]]"},
		{"4.3.2026", "2026-03-04", "d.M.yyyy[ 'um' HH'h'mm[:ss]]"},
		{"26-03-04 1:15:00.5 PM GMT+2", "2026-03-04 13:15:00.500000 +120",
		 "yy-MM-dd h:mm:ss.SSS a O"},
	};

	for (size_t i = 0; i < sizeof(forms) / sizeof(*forms); i++)
	{
		const char *found = describe(forms[i][2], forms[i][0]);

		CHECK(strcmp(found, forms[i][1]) == 0, "%s gave %s", forms[i][0], found);
	}
}

static void
test_wrong_patterns(void)
{
	static const char *const patterns[] = {
		"YYYY-MM-dd",		"yyyy-mm-dd",		"yyyy-MM-DD",		   "dd/MM",	   "",
		"yyyy-MM-dd hh:mm", "yyyy-MM-dd HH:MM", "yyyy-MM-dd HH:mm:SS", "yyyy[-MM", "yyyy]",
		"yyyy 'at"};
	Notation notation;

	for (size_t i = 0; i < sizeof(patterns) / sizeof(*patterns); i++)
	{
		Fault fault = {0};

		CHECK(!notation_init(&notation, &(ValueRules){.date_format = patterns[i]}, NULL, &fault) &&
				  strstr(fault.message, "dateFormat"),
			  "%s", patterns[i]);
	}
}

static void
test_calendar(void)
{
	for (int64_t days = -2400000; days < 3000000; days += 7)
	{
		time_t seconds = days * 86400;
		const struct tm *day = gmtime(&seconds);
		int year = day->tm_year + 1900;

		CHECK(calendar_has_day(year, day->tm_mon + 1, day->tm_mday) &&
				  calendar_days(year, day->tm_mon + 1, day->tm_mday) == days,
			  "day %lld", (long long) days);
	}
}

int
main(void)
{
	test_forms();
	test_wrong_patterns();
	test_calendar();
	return 0;
}

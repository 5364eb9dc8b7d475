/*
 * assign.c
 *	  From an option's text to its field.
 */
#include "postgres.h"

#include "common/int.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "options/table.h"
#include "value/notation.h"

static void refuse(const OptionDef *def, const char *text, const char *expected)
	__attribute__((noreturn));

static void
refuse(const OptionDef *def, const char *text, const char *expected)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid value for option \"%s\": \"%s\"", def->name, text),
			errhint("Use %s.", expected));
	pg_unreachable();
}

static bool
parse_flag(const OptionDef *def, const char *text)
{
	bool flag;

	if (!parse_bool(text, &flag))
		refuse(def, text, "true or false");
	return flag;
}

static int
parse_word(const OptionDef *def, const char *text)
{
	const char *folded = option_fold(text);
	StringInfoData expected;

	initStringInfo(&expected);
	for (const OptionWord *word = def->words; word->word != NULL; word++)
	{
		if (strcmp(option_fold(word->word), folded) == 0)
			return word->value;
		appendStringInfo(&expected, "%s%s", word == def->words ? "one of " : ", ", word->word);
	}
	refuse(def, text, expected.data);
}

/* A whole number; a size may end in k, m, g or t, with or without b. */
static int64
parse_amount(const OptionDef *def, const char *text)
{
	static const char units[] = "kmgt";
	char *rest;

	errno = 0;

	int64 amount = strtoll(text, &rest, 10);
	bool valid = errno == 0 && rest != text;

	if (def->type == OPTION_SIZE)
	{
		rest += strspn(rest, " ");

		const char *unit = *rest ? strchr(units, pg_ascii_tolower(*rest)) : NULL;

		if (unit != NULL)
		{
			valid &= !pg_mul_s64_overflow(amount, INT64CONST(1024) << 10 * (unit - units), &amount);
			rest++;
		}
		rest += pg_ascii_tolower(*rest) == 'b';
	}
	if (!valid || *rest != '\0' || amount < def->minimum)
		refuse(def, text,
			   def->type == OPTION_SIZE
				   ? "a size such as 500m or 10g"
				   : psprintf("a whole number of at least %lld", (long long) def->minimum));
	return amount;
}

static int64
parse_duration(const OptionDef *def, const char *text)
{
	const double thousand_years = 1000 * DAYS_PER_YEAR * USECS_PER_DAY;
	Interval *interval = DatumGetIntervalP(DirectFunctionCall3(
		interval_in, CStringGetDatum(text), ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
	double duration = (double) interval->time +
					  (interval->day + (double) interval->month * DAYS_PER_MONTH) * USECS_PER_DAY;

	if (duration < (double) def->minimum || duration > thousand_years)
		refuse(def, text, "a positive interval such as \"10 seconds\" or \"30 days\"");
	return (int64) duration;
}

/* Such a date would be read by DateStyle, which a stream's worker need not share with its maker. */
static bool
has_day_or_month_first(const char *text)
{
	text += strspn(text, " ");

	size_t digits = strspn(text, "0123456789");

	return digits > 0 && digits < 3 && strspn(text + digits, "./- ") > 0 &&
		   isdigit((unsigned char) text[digits + 1]);
}

static TimestampTz
parse_time(const OptionDef *def, const char *text, const char *zone)
{
	if (has_day_or_month_first(text))
		refuse(def, text, "a time with the year first, such as \"2026-04-03 12:00\"");

	int guc_level = NewGUCNestLevel();
	int32 east;

	if (zone != NULL)
		set_config_option("timezone",
						  zone_option_offset(zone, &east) ? psprintf("INTERVAL '%d seconds'", east)
														  : zone,
						  PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);

	Datum time = DirectFunctionCall3(timestamptz_in, CStringGetDatum(text),
									 ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));

	AtEOXact_GUC(true, guc_level);
	return DatumGetTimestampTz(time);
}

/* "a, b": the items between the commas, without the spaces around them. */
static List *
split_list(const char *text)
{
	List *items = NIL;

	while (*(text += strspn(text, ", ")) != '\0')
	{
		size_t length = strcspn(text, ",");

		while (text[length - 1] == ' ')
			length--;
		items = lappend(items, pnstrdup(text, length));
		text += length;
	}
	return items;
}

void
option_assign(Options *options, const OptionDef *def, const char *text, List *items)
{
	void *field = (char *) options + def->offset;

	switch (def->type)
	{
		case OPTION_BOOL:
			*(bool *) field = parse_flag(def, text);
			break;
		case OPTION_CHOICE:
			*(Choice *) field = parse_flag(def, text) ? CHOICE_YES : CHOICE_NO;
			break;
		case OPTION_ENUM:
			*(int *) field = parse_word(def, text);
			break;
		case OPTION_STRING:
			*(const char **) field = text;
			break;
		case OPTION_UTF8:
			*(const char **) field = pg_server_to_any(text, (int) strlen(text), PG_UTF8);
			break;
		case OPTION_LIST:
			*(List **) field = text != NULL ? split_list(text) : items;
			options->partition_columns_given |= field == &options->partition_columns;
			break;
		case OPTION_COUNT:
		case OPTION_SIZE:
			*(int64 *) field = parse_amount(def, text);
			break;
		case OPTION_DURATION:
			*(int64 *) field = parse_duration(def, text);
			break;
		case OPTION_TIME:
			*(TimestampTz *) field = parse_time(def, text, options->values.time_zone);
			break;
		case OPTION_MOOT:
			ereport(NOTICE, errmsg("option \"%s\" is not needed and has no effect", def->name),
					errdetail_internal("%s", def->why_moot));
			break;
	}
}

/*
 * convert_moment.c
 *	  Cells to dates, times and timestamps.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "utils/date.h"
#include "utils/timestamp.h"

#include "scan/convert_private.h"
#include "schema/types_notation.h"

#define DAYS_1970_TO_2000 (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE)

/* About eleven years. */
#define CACHED_DAYS 4096

/* For the zone used last: days on which its offset does not change. */
static struct
{
	pg_tz *zone;
	struct
	{
		uint32 day_plus_one; /* of the Julian calendar, so that 0 is an empty slot */
		int32 offset;
	} days[CACHED_DAYS];
} offset_cache;

static pg_noinline int
find_local_offset(pg_tz *zone, Timestamp local, uint32 day)
{
	Timestamp midnight = ((int64) day - POSTGRES_EPOCH_JDATE) * USECS_PER_DAY;
	int offset = zone_offset(zone, midnight);

	if (offset != zone_offset(zone, midnight + USECS_PER_DAY - 1))
		return zone_offset(zone, local);
	if (offset_cache.zone != zone)
	{
		memset(&offset_cache, 0, sizeof(offset_cache));
		offset_cache.zone = zone;
	}
	offset_cache.days[day % CACHED_DAYS].day_plus_one = day + 1;
	offset_cache.days[day % CACHED_DAYS].offset = offset;
	return offset;
}

/* Of a valid timestamp. */
static inline int
local_offset(pg_tz *zone, Timestamp local)
{
	uint32 day = (uint32) (((uint64) local - (uint64) MIN_TIMESTAMP) / USECS_PER_DAY);

	if (offset_cache.zone == zone && offset_cache.days[day % CACHED_DAYS].day_plus_one == day + 1)
		return offset_cache.days[day % CACHED_DAYS].offset;
	return find_local_offset(zone, local, day);
}

/* To the column's precision, half away from zero. */
static inline int64
round_micros(int64 micros, int32 typmod)
{
	if (likely(typmod < 0 || typmod >= MAX_TIMESTAMP_PRECISION))
		return micros;

	int64 unit = (int64) powers_of_ten[MAX_TIMESTAMP_PRECISION - typmod];

	return (micros + (micros < 0 ? -unit : unit) / 2) / unit * unit;
}

static pg_attribute_always_inline Verdict
make_date(const Converter *converter, const Moment *moment, Datum *value)
{
	int64 date = moment->days - DAYS_1970_TO_2000;

	if (moment->micros != 0)
		return MISFIT_TIME_OF_DAY;
	if (moment->flags & MOMENT_ZONED)
		return MISFIT_ZONE;
	*value = DateADTGetDatum((DateADT) date);
	return IS_VALID_DATE(date) ? FITS : MISFIT_RANGE;
}

static pg_attribute_always_inline Verdict
make_timestamp(const Converter *converter, const Moment *moment, Datum *value)
{
	int64 date = moment->days - DAYS_1970_TO_2000;

	if (date < -POSTGRES_EPOCH_JDATE || date >= TIMESTAMP_END_JULIAN - POSTGRES_EPOCH_JDATE)
		return MISFIT_RANGE;

	Timestamp result = date * USECS_PER_DAY + moment->micros;

	if (converter->type == TIMESTAMPOID)
	{
		if (moment->flags & MOMENT_ZONED)
			return MISFIT_ZONE;
	}
	else if (moment->flags & MOMENT_OFFSET)
		result -= moment->offset * USECS_PER_SEC;
	else if (moment->flags & MOMENT_ZONE_NAME)
		result -= named_zone_offset(moment->zone_name, result) * USECS_PER_SEC;
	else
		result -= local_offset(converter->state, result) * USECS_PER_SEC;
	result = round_micros(result, converter->typmod);
	*value = TimestampGetDatum(result);
	return IS_VALID_TIMESTAMP(result) ? FITS : MISFIT_RANGE;
}

/* A time without a date has the offset that its zone has today, as in PostgreSQL. */
static int
offset_today(const Converter *converter, const Moment *moment)
{
	TimestampTz now = GetCurrentTransactionStartTimestamp();
	Timestamp local = now - now % USECS_PER_DAY + moment->micros;

	if (moment->flags & MOMENT_OFFSET)
		return moment->offset;
	return moment->flags & MOMENT_ZONE_NAME ? named_zone_offset(moment->zone_name, local)
											: local_offset(converter->state, local);
}

static Verdict
make_time(const Converter *converter, const Moment *moment, Arena *arena, Datum *value)
{
	TimeADT time = round_micros(moment->micros, converter->typmod);

	if (moment->flags & MOMENT_DATE)
		return MISFIT_DATE;
	if (time < 0 || time > USECS_PER_DAY)
		return MISFIT_RANGE;
	if (converter->type == TIMEOID)
	{
		*value = TimeADTGetDatum(time);
		return moment->flags & MOMENT_ZONED ? MISFIT_ZONE : FITS;
	}

	TimeTzADT *zoned = arena_alloc_or_raise(arena, sizeof(TimeTzADT));

	*zoned = (TimeTzADT){time, -offset_today(converter, moment)};
	*value = TimeTzADTPGetDatum(zoned);
	return FITS;
}

static pg_attribute_always_inline bool
read_typed_moment(const Cell *cell, Moment *moment)
{
	if (cell->kind == CELL_DATE)
		*moment = (Moment){.days = Max(cell->integer, PG_INT32_MIN), .flags = MOMENT_DATE};
	else if (cell->kind == CELL_TIMESTAMP || cell->kind == CELL_TIMESTAMPTZ)
	{
		int64 rest = cell->integer % USECS_PER_DAY;

		*moment = (Moment){.days = cell->integer / USECS_PER_DAY - (rest < 0),
						   .micros = rest < 0 ? rest + USECS_PER_DAY : rest,
						   .flags = MOMENT_DATE | MOMENT_TIME |
									(cell->kind == CELL_TIMESTAMPTZ ? MOMENT_OFFSET : 0)};
	}
	else
		return false;
	return true;
}

static Verdict
read_moment(const Converter *converter, const Cell *cell, Conversion *pass, Moment *moment)
{
	bool is_number = cell->kind == CELL_NUMBER || cell->kind == CELL_INT;

	if (cell->kind == CELL_TIME)
	{
		*moment = (Moment){.micros = cell->integer, .flags = MOMENT_TIME};
		return cell->integer >= 0 && cell->integer <= USECS_PER_DAY ? FITS : MISFIT_RANGE;
	}
	if (!cell_is_text(cell) && !is_number)
		return read_typed_moment(cell, moment) ? FITS : MISFIT_INVALID;

	Cursor text = cell_text(cell, pass->arena);

	/* The number 20260304 can be a date, but 1230 is more likely a count than half past twelve. */
	if (!moment_read(&converter->notation.formats, text.at, cursor_left(&text), moment) ||
		(converter->strict && (moment->flags & MOMENT_LOOSE)) ||
		(is_number && (moment->flags & MOMENT_PATTERN) == 0 &&
		 ((moment->flags & MOMENT_DATE) == 0 || memchr(text.at, '.', cursor_left(&text)))))
		return MISFIT_NO_MOMENT;
	pass->spelling->shown |= moment->shows;
	if (moment->doubt != 0 && !moment_settle(moment, conversion_choose(pass, SPELLING_DATE_ORDER)))
		return MISFIT_DATE_ORDER;
	return FITS;
}

static Datum
infinity_of(Oid type, bool negative)
{
	if (type == DATEOID)
		return DateADTGetDatum(negative ? DATEVAL_NOBEGIN : DATEVAL_NOEND);
	return TimestampGetDatum(negative ? DT_NOBEGIN : DT_NOEND);
}

static Verdict
convert_moment(Converter *converter, const Cell *cell, Conversion *pass, Datum *value)
{
	Moment moment;
	Verdict verdict = read_moment(converter, cell, pass, &moment);

	if (verdict != FITS)
		return verdict;
	if ((cell->flags & CELL_ZONE_IMPLIED) && converter->type != TIMESTAMPTZOID)
		moment.flags &= ~MOMENT_OFFSET;
	if (converter->type == TIMEOID || converter->type == TIMETZOID)
		return make_time(converter, &moment, pass->arena, value);
	if ((moment.flags & MOMENT_DATE) == 0)
		return MISFIT_NO_MOMENT;
	if (moment.flags & MOMENT_INFINITE)
	{
		*value = infinity_of(converter->type, moment.days < 0);
		return FITS;
	}
	return converter->type == DATEOID ? make_date(converter, &moment, value)
									  : make_timestamp(converter, &moment, value);
}

static pg_attribute_always_inline bool
read_usual_moment(const Converter *converter, const Cell *cell, Moment *moment)
{
	if (!cell_is_text(cell))
		return read_typed_moment(cell, moment);
	return notation_has_usual_moments(&converter->notation) &&
		   moment_read_usual(cell->bytes, cell->length, moment);
}

static pg_attribute_always_inline bool
usual_date(const Converter *converter, const Cell *cell, Conversion *pass, Datum *value)
{
	Moment moment;

	return read_usual_moment(converter, cell, &moment) &&
		   make_date(converter, &moment, value) == FITS;
}

DEFINE_CONVERT_USUAL(convert_usual_dates, usual_date)

static pg_attribute_always_inline bool
usual_timestamp(const Converter *converter, const Cell *cell, Conversion *pass, Datum *value)
{
	Moment moment;

	return read_usual_moment(converter, cell, &moment) &&
		   make_timestamp(converter, &moment, value) == FITS;
}

DEFINE_CONVERT_USUAL(convert_usual_timestamps, usual_timestamp)

static pg_attribute_always_inline bool
usual_time(const Converter *converter, const Cell *cell, Conversion *pass, Datum *value)
{
	Moment moment = {0};

	return cell_is_text(cell) && notation_has_usual_moments(&converter->notation) &&
		   usual_time_read((Cursor){cell->bytes, cell->bytes + cell->length}, &moment) &&
		   make_time(converter, &moment, pass->arena, value) == FITS;
}

DEFINE_CONVERT_USUAL(convert_usual_times, usual_time)

bool
moment_converter_init(Converter *converter)
{
	Oid type = converter->type;

	if (type == DATEOID)
		converter->convert_usual = convert_usual_dates;
	else if (type == TIMESTAMPOID || type == TIMESTAMPTZOID)
		converter->convert_usual = convert_usual_timestamps;
	else if (type == TIMEOID || type == TIMETZOID)
		converter->convert_usual = convert_usual_times;
	else
		return false;
	converter->convert = convert_moment;
	converter->has_spelling = true;
	converter->told = converter->notation.formats.order;
	converter->state = zone_from_rules(converter->rules);
	return true;
}

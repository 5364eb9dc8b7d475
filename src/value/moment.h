/*
 * moment.h
 *	  Dates, times of day and both together, as programs and people write them.
 */
#ifndef VALUE_MOMENT_H
#define VALUE_MOMENT_H

#include "value/calendar.h"
#include "value/digits.h"
#include "value/rules.h"

#define MOMENT_DATE 0x01
#define MOMENT_TIME 0x02
#define MOMENT_OFFSET 0x04
#define MOMENT_ZONE_NAME 0x08
#define MOMENT_INFINITE 0x10 /* with the sign of "days" */
#define MOMENT_LOOSE 0x20	 /* a date only where one is expected: 20260304, 1.2.26, epoch */
#define MOMENT_PATTERN 0x40	 /* read by one of the user's patterns */

#define MOMENT_ZONED (MOMENT_OFFSET | MOMENT_ZONE_NAME)

typedef struct Moment
{
	int64_t days;	/* since 1970-01-01 */
	int64_t micros; /* since midnight, up to 24:00:00 */
	int32_t offset; /* seconds east of Greenwich */
	uint8_t flags;
	Spelling shows; /* the order of day and month, if the text leaves no doubt of it */
	Spelling doubt; /* else the orders that it can be read in; see moment_settle() */
	int64_t days_if_month_first;
	Cursor zone_name;
} Moment;

typedef struct MomentFormats
{
	const char *patterns[2]; /* tried first; NULL after the last */
	Spelling order;			 /* of day and month, as far as the patterns tell */
	bool (*is_zone_name)(Cursor name);
} MomentFormats;

/* Words whose meaning moves, such as "today", are never read. */
extern bool moment_read(const MomentFormats *formats, const char *text, size_t length,
						Moment *moment);

/* Gives a date in doubt the reading that it has in this order, if it has one. */
static inline bool
moment_settle(Moment *moment, Spelling order)
{
	if (order == SPELLING_MONTH_FIRST)
		moment->days = moment->days_if_month_first;
	return (moment->doubt & order) != 0;
}

/* Reads "12-34-56", with any separator, into bytes 0, 3 and 6 of a word. */
static inline bool
three_pairs_read(const char *text, uint8_t separator, uint64_t *pairs)
{
	const uint64_t separators = 0x0000010000010000ULL;
	uint64_t values = load_le64(text) ^ EACH_BYTE('0') ^ (separators * (separator ^ '0'));

	*pairs = values * 10 + (values >> 8);
	return (((values + EACH_BYTE(0x76) + separators * 9) | values) & EACH_BYTE(0x80)) == 0;
}

/* Takes up to six digits of a second's fraction, from text that has eight characters before it. */
static ALWAYS_INLINE bool
usual_fraction_take(Cursor *text, int64_t *micros)
{
	size_t left = cursor_left(text);

	if (left == 0)
		return false;

	uint64_t word = left >= 8 ? load_le64(text->at) : load_le64(text->end - 8) >> (8 * (8 - left));
	int count = __builtin_ctzll(word_non_digits(word) | 1ULL << 63) / 8;

	*micros += (int64_t) word_value((word & ((1ULL << (8 * count)) - 1)) << 16);
	text->at += count;
	return count >= 1 && count <= 6;
}

/* All of "Z", "+01" or "-03:30". */
static ALWAYS_INLINE bool
usual_offset_read(Cursor text, int32_t *offset)
{
	const char *at = text.at;
	size_t length = cursor_left(&text);

	if (length == 1)
		return *at == 'Z';
	if ((length != 3 && length != 6) || (*at != '+' && *at != '-') || !is_digit(at[1]) ||
		!is_digit(at[2]))
		return false;
	*offset = (at[1] - '0') * 36000 + (at[2] - '0') * 3600;
	if (length == 6)
	{
		if (at[3] != ':' || at[4] < '0' || at[4] > '5' || !is_digit(at[5]))
			return false;
		*offset += (at[4] - '0') * 600 + (at[5] - '0') * 60;
	}

	bool in_range = *offset < 16 * 3600;

	*offset = *at == '-' ? -*offset : *offset;
	return in_range;
}

/* All of "10:15:00", with a fraction and an offset or without. */
static ALWAYS_INLINE bool
usual_time_read(Cursor text, Moment *moment)
{
	uint64_t pairs;

	if (cursor_left(&text) < 8 || !three_pairs_read(text.at, ':', &pairs))
		return false;

	uint8_t hour = pairs, minute = pairs >> 24, second = pairs >> 48;

	if (hour > 23 || minute > 59 || second > 59)
		return false;
	moment->micros = (hour * 3600 + minute * 60 + second) * MICROS_PER_SECOND;
	moment->flags |= MOMENT_TIME;
	text.at += 8;
	if (cursor_take(&text, '.') && !usual_fraction_take(&text, &moment->micros))
		return false;
	if (text.at == text.end)
		return true;
	moment->flags |= MOMENT_OFFSET;
	return usual_offset_read(text, &moment->offset);
}

/*
 * The usual case of moment_read() with no patterns: ISO 8601.  False says nothing about the text.
 */
static ALWAYS_INLINE bool
moment_read_usual(const char *text, size_t length, Moment *moment)
{
	uint64_t pairs;

	if (length < 10 || !is_digit(text[0]) || !is_digit(text[1]) ||
		!three_pairs_read(text + 2, '-', &pairs))
		return false;

	int year = (text[0] - '0') * 1000 + (text[1] - '0') * 100 + (uint8_t) pairs;
	uint8_t month = pairs >> 24, day = pairs >> 48;

	if (year == 0 || !calendar_has_day(year, month, day))
		return false;
	*moment = (Moment){.days = calendar_days(year, month, day), .flags = MOMENT_DATE};
	return length == 10 || ((text[10] == ' ' || text[10] == 'T') &&
							usual_time_read((Cursor){text + 11, text + length}, moment));
}

#endif

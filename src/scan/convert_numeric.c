/*
 * convert_numeric.c
 *	  Numbers to numeric values, built in place.
 *
 * The layout is private to the server's numeric.c, but it is the on-disk format, which pg_upgrade
 * holds still: a header with sign, scale and weight, then digits to base 10,000 with no zero at
 * either end.
 */
#include "postgres.h"

#include "compat.h"
#include "scan/convert_numeric.h"
#include "scan/convert_memory.h"
#include "schema/types_numeric.h"

#define GROUP_DIGITS 4
#define GROUP_BASE 10000

#define HEADER_NEGATIVE 0x4000
#define HEADER_NAN 0xC000
#define HEADER_INFINITY 0xD000
#define HEADER_MINUS_INFINITY 0xF000

#define COMPACT_HEADER 0x8000
#define COMPACT_NEGATIVE 0x2000
#define COMPACT_SCALE_SHIFT 7
#define COMPACT_MAX_SCALE 63
#define COMPACT_WEIGHT_MASK 0x007F
#define COMPACT_MAX_WEIGHT 63
#define COMPACT_MIN_WEIGHT (-64)

/* WORD_DIGITS digits, shifted by up to three places. */
#define WORD_GROUPS 6

/* Starts a value of "count" groups, and returns where they go. */
static pg_attribute_always_inline uint16 *
begin_numeric(bool negative, int weight, int scale, int count, Arena *arena, Numeric *result)
{
	/* Room to spare, so that a caller may store WORD_GROUPS groups at once. */
	*result =
		arena_alloc_or_raise(arena, VARHDRSZ + sizeof(uint16) * (2 + Max(count, WORD_GROUPS)));

	uint16 *out = (uint16 *) VARDATA(*result);

	if (scale <= COMPACT_MAX_SCALE && weight <= COMPACT_MAX_WEIGHT && weight >= COMPACT_MIN_WEIGHT)
		*out++ = COMPACT_HEADER | (negative ? COMPACT_NEGATIVE : 0) | scale << COMPACT_SCALE_SHIFT |
				 (weight & COMPACT_WEIGHT_MASK);
	else
	{
		*out++ = (negative ? HEADER_NEGATIVE : 0) | scale;
		*out++ = (uint16) weight;
	}
	SET_VARSIZE(*result, (char *) (out + count) - (char *) *result);
	return out;
}

static Numeric
make_zero(int shown_scale, Arena *arena)
{
	Numeric result;

	begin_numeric(false, 0, shown_scale, 0, arena, &result);
	return result;
}

static Numeric
make_special(const Number *number, int32 typmod, Arena *arena)
{
	Numeric result = make_zero(0, arena);
	uint16 *header = (uint16 *) VARDATA(result);

	if (number->flags & NUMBER_NAN)
		*header = HEADER_NAN;
	else if (numeric_is_bounded(typmod))
		return NULL;
	else
		*header = number->negative ? HEADER_MINUS_INFINITY : HEADER_INFINITY;
	return result;
}

/* Four groups as they lie in memory. */
static inline uint64
pack_groups(uint64 digits)
{
	uint32 high = (uint32) (digits / (GROUP_BASE * GROUP_BASE));
	uint32 low = (uint32) (digits % (GROUP_BASE * GROUP_BASE));

	StaticAssertStmt(BYTE_ORDER == LITTLE_ENDIAN, "pg_autoloader needs a little-endian platform");
	return high / GROUP_BASE | high % GROUP_BASE << 16 | (uint64) (low / GROUP_BASE) << 32 |
		   (uint64) (low % GROUP_BASE) << 48;
}

/* From up to four groups, of which "decimals" follow the decimal point. */
static inline Numeric
make_from_four(bool negative, uint64 groups, int decimals, int shown_scale, Arena *arena)
{
	int leading = __builtin_ctzll(groups) / 16;
	int trailing = __builtin_clzll(groups) / 16;
	Numeric result;
	uint16 *out = begin_numeric(negative, 3 - leading - decimals, shown_scale,
								4 - leading - trailing, arena, &result);

	groups >>= 16 * leading;
	memcpy(out, &groups, sizeof(groups));
	return result;
}

/* The same from up to two more before those. */
static Numeric
make_from_six(bool negative, uint32 top, uint64 groups, int decimals, int shown_scale, Arena *arena)
{
	uint16 all[WORD_GROUPS] = {top / GROUP_BASE, top % GROUP_BASE};
	int leading = top < GROUP_BASE;
	int count = WORD_GROUPS - leading;
	Numeric result;

	memcpy(all + 2, &groups, sizeof(groups));
	while (all[leading + count - 1] == 0)
		count--;

	uint16 *out = begin_numeric(negative, WORD_GROUPS - 1 - leading - decimals, shown_scale, count,
								arena, &result);

	*out = all[0];
	memcpy(out + 1 - leading, all + 1, sizeof(all) - sizeof(*all));
	return result;
}

/* From digits / 10^scale, with no need to round. */
static inline Numeric
make_from_word(bool negative, uint64 digits, int scale, int shown_scale, Arena *arena)
{
	int padding = -scale & (GROUP_DIGITS - 1);
	int decimals = (scale + padding) / GROUP_DIGITS;
	uint64 four_groups = powers_of_ten[4 * GROUP_DIGITS - padding];

	if (digits == 0)
		return make_zero(shown_scale, arena);
	if (digits < four_groups)
		return make_from_four(negative, pack_groups(digits * powers_of_ten[padding]), decimals,
							  shown_scale, arena);
	return make_from_six(negative, (uint32) (digits / four_groups),
						 pack_groups(digits % four_groups * powers_of_ten[padding]), decimals,
						 shown_scale, arena);
}

/* Digits of any length, with no leading zero, of which "whole" come before the decimal point. */
typedef struct LongDigits
{
	char *digits;
	int count;
	int whole;
} LongDigits;

/* Rounds half away from zero. */
static void
round_digits(LongDigits *number, int scale)
{
	int kept = number->whole + scale;

	if (kept >= number->count)
		return;
	number->count = Max(kept, 0);
	if (kept < 0 || number->digits[kept] < '5')
		return;
	while (number->count > 0 && number->digits[number->count - 1] == '9')
		number->count--;
	if (number->count > 0)
		number->digits[number->count - 1]++;
	else
	{
		number->digits[number->count++] = '1';
		number->whole++;
	}
}

static Numeric
make_from_digits(bool negative, const LongDigits *number, int shown_scale, Arena *arena)
{
	int padding = -number->whole & (GROUP_DIGITS - 1);
	int count = (padding + number->count + GROUP_DIGITS - 1) / GROUP_DIGITS;
	int weight = (number->whole + padding) / GROUP_DIGITS - 1;
	Numeric result;
	uint16 *out = begin_numeric(negative, weight, shown_scale, count, arena, &result);

	memset(out, 0, count * sizeof(uint16));
	for (int i = 0, place = padding; i < number->count; i++, place++)
		out[place / GROUP_DIGITS] +=
			(number->digits[i] - '0') * powers_of_ten[GROUP_DIGITS - 1 - place % GROUP_DIGITS];
	return result;
}

static pg_noinline Numeric
make_from_any(const Number *number, int32 typmod, Arena *arena)
{
	int count = number_precision(number);
	LongDigits rest = {arena_alloc_or_raise(arena, count), count, count - number->scale};
	bool bounded = numeric_is_bounded(typmod);
	int scale = bounded ? numeric_scale_of(typmod) : number->scale;
	int max_whole = bounded ? numeric_precision_of(typmod) - scale : NUMBER_MAX_WHOLE_DIGITS;

	if (number->flags & (NUMBER_NAN | NUMBER_INFINITE))
		return make_special(number, typmod, arena);
	if (scale > NUMBER_MAX_SCALE)
		return NULL;
	number_copy_digits(number, rest.digits);
	round_digits(&rest, scale);
	while (rest.count > 0 && rest.digits[rest.count - 1] == '0')
		rest.count--;
	if (rest.count == 0)
		return make_zero(Max(scale, 0), arena);
	if (rest.whole > max_whole)
		return NULL;
	return make_from_digits(number->negative, &rest, Max(scale, 0), arena);
}

Numeric
numeric_from_word(bool negative, uint64 digits, int scale, int32 typmod, Arena *arena)
{
	int shown_scale = numeric_is_bounded(typmod) ? numeric_scale_of(typmod) : scale;

	if (unlikely(scale < 0 || scale > WORD_DIGITS || shown_scale < 0))
		return make_from_any(&(Number){.mantissa = digits, .scale = scale, .negative = negative},
							 typmod, arena);
	if (shown_scale < scale)
	{
		digits = (digits / powers_of_ten[scale - shown_scale - 1] + 5) / 10;
		scale = shown_scale;
	}
	if (numeric_is_bounded(typmod))
	{
		int room = numeric_precision_of(typmod) - shown_scale + scale;

		if (room <= WORD_DIGITS && digits >= powers_of_ten[Max(room, 0)])
			return NULL;
	}
	return make_from_word(negative, digits, scale, shown_scale, arena);
}

Numeric
numeric_from_number(const Number *number, int32 typmod, Arena *arena)
{
	if ((number->flags & (NUMBER_NAN | NUMBER_INFINITE)) || number->excess > 0)
		return make_from_any(number, typmod, arena);
	return numeric_from_word(number->negative, number->mantissa, number->scale, typmod, arena);
}

Numeric
numeric_from_text(const char *text, size_t length, Arena *arena)
{
	Number number;

	if (!(number_read_usual(text, length, &number) &&
		  number_has_mark(&number, SPELLING_DECIMAL_POINT)) &&
		!number_read(&plain_marks, text, length, &number))
		return NULL;
	return numeric_from_number(&number, -1, arena);
}

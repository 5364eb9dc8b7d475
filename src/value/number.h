/*
 * number.h
 *	  Numbers as programs and people write them, read without losing a digit.
 */
#ifndef VALUE_NUMBER_H
#define VALUE_NUMBER_H

#include "value/digits.h"
#include "value/rules.h"

/* What PostgreSQL's numeric can hold. */
#define NUMBER_MAX_WHOLE_DIGITS 131072
#define NUMBER_MAX_SCALE 16383

#define NUMBER_NAN 0x01
#define NUMBER_INFINITE 0x02
#define NUMBER_INEXACT 0x04	 /* a digit past the mantissa is not 0 */
#define NUMBER_DECIMALS 0x08 /* written with a decimal mark or an exponent */
#define NUMBER_CODE 0x10	 /* reads like a code: 04510, +4930123456, 192.168.100.200 */
#define NUMBER_ODD_SIGN 0x20 /* +5, (5) or 5- */

/* The value is all of the digits as one integer, divided by 10^scale. */
typedef struct Number
{
	uint64_t mantissa; /* the first WORD_DIGITS significant digits */
	int32_t excess;	   /* how many follow those */
	int32_t scale;
	bool negative;
	uint8_t flags;
	Spelling shows; /* the decimal mark, if the text leaves no doubt of it */
	Spelling doubt; /* 1.234 or 1,234: the mark that it was read with; see number_settle() */
	Cursor digits;	/* if there is an excess: all the digits, with their marks */
} Number;

typedef struct NumberMarks
{
	Spelling decimal;	   /* one of the two SPELLING_DECIMAL bits, or 0 for either */
	const char *thousands; /* NULL for any of the usual ones */
} NumberMarks;

/* As programs write: a decimal point, no thousands mark. */
extern const NumberMarks plain_marks;

extern bool number_read(const NumberMarks *marks, const char *text, size_t length, Number *number);

/* Gives a number in doubt the reading that it has with this decimal mark. */
static inline void
number_settle(Number *number, Spelling decimal)
{
	if (number->doubt != decimal)
		number->scale = 0;
}

static inline Number
number_from_integer(int64_t value, int32_t scale)
{
	return (Number){.mantissa = value < 0 ? -(uint64_t) value : (uint64_t) value,
					.scale = scale,
					.negative = value < 0};
}

/* Significant digits; 0 for zero. */
static inline int32_t
number_precision(const Number *number)
{
	int guess = ((64 - __builtin_clzll(number->mantissa | 1)) * 1233) >> 12;

	return guess + (number->mantissa >= powers_of_ten[guess]) + number->excess;
}

/* Writes number_precision() characters. */
extern void number_copy_digits(const Number *number, char *out);

/* False if the number has a fraction or is out of range. */
extern bool number_to_integer(const Number *number, int64_t *result);

/* The nearest value.  False if that is infinite or zero, and the number is not. */
extern bool number_to_double(const Number *number, double *result);
extern bool number_to_float(const Number *number, float *result);

/* The usual case of number_to_double(), where the digits and the divisor are exact doubles. */
static inline bool
number_to_double_usual(const Number *number, double *result)
{
	if (number->mantissa - 1 >= 1ULL << 53 || (uint32_t) number->scale >= WORD_DIGITS)
		return false;

	int64_t digits = number->negative ? -(int64_t) number->mantissa : (int64_t) number->mantissa;

	*result = (double) digits / (double) (int64_t) powers_of_ten[number->scale];
	return true;
}

/* What has been read so far of digits with one decimal mark among them. */
typedef struct MarkedDigits
{
	uint64_t mantissa;
	size_t scale; /* 0 if there was no mark */
	char mark;
} MarkedDigits;

/* Adds a word, which "after" more characters follow. */
static ALWAYS_INLINE bool
marked_digits_add(MarkedDigits *digits, uint64_t word, size_t after)
{
	uint64_t non_digits = word_non_digits(word);

	if (non_digits == 0)
	{
		digits->mantissa = digits->mantissa * 100000000 + word_value(word);
		return true;
	}
	if (digits->scale > 0 || (non_digits & (non_digits - 1)) != 0)
		return false;

	unsigned shift = (unsigned) __builtin_ctzll(non_digits) - 7;
	uint64_t before = (1ULL << shift) - 1;

	digits->mark = (char) (word >> shift);
	digits->scale = after + 7 - shift / 8;
	digits->mantissa =
		digits->mantissa * 10000000 + word_value((word & before) << 8 | (word & ~before << 8));
	return digits->scale > 0 && (digits->mark == '.' || digits->mark == ',');
}

static ALWAYS_INLINE bool
marked_digits_read(const char *text, size_t length, MarkedDigits *digits)
{
	if (length - 1 < 8)
		return marked_digits_add(digits, word_load_head(text, length, length), 0);
	if (length - 1 > WORD_DIGITS)
		return false;

	size_t done = (length - 1) % 8 + 1;

	if (!marked_digits_add(digits, word_load_head(text, length, done), length - done))
		return false;
	for (; done < length; done += 8)
		if (!marked_digits_add(digits, load_le64(text + done), length - done - 8))
			return false;
	return length <= WORD_DIGITS || digits->scale > 0;
}

/*
 * The usual case of number_read() with no marks given: -123, -123.45 or -123,45, with no leading
 * zero and no excess.  False says nothing about the text.
 */
static ALWAYS_INLINE bool
number_read_usual(const char *text, size_t length, Number *number)
{
	MarkedDigits digits = {0};

	if (length == 0)
		return false;

	bool negative = *text == '-';

	text += negative;
	length -= negative;
	if (!marked_digits_read(text, length, &digits))
		return false;

	size_t whole = length - digits.scale - (digits.scale > 0);

	if (whole == 0 || (whole > 1 && *text == '0'))
		return false;
	*number = (Number){
		.mantissa = digits.mantissa, .scale = (int32_t) digits.scale, .negative = negative};
	if (digits.scale > 0)
	{
		Spelling mark = digits.mark == '.' ? SPELLING_DECIMAL_POINT : SPELLING_DECIMAL_COMMA;

		number->flags = NUMBER_DECIMALS;
		if (digits.scale == 3 && whole <= 3 && *text != '0')
			number->doubt = mark;
		else
			number->shows = mark;
	}
	return true;
}

/* Does a usual number have no decimal mark but the given one?  0 stands for either. */
static inline bool
number_has_mark(const Number *number, Spelling decimal)
{
	return decimal == 0 || ((number->shows | number->doubt) & ~decimal) == 0;
}

#endif

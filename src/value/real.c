/*
 * real.c
 *	  Numbers to the nearest float or double.
 *
 * Each way rounds once, so each is correct: one division of two exact doubles; else one integer
 * division that keeps a sticky bit; else the C library.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "value/number.h"

/* No tie between two doubles has more digits than this. */
#define DECIDING_DIGITS 780
#define CANONICAL_SIZE (DECIDING_DIGITS + 16)

/* 5 to this power is the last to fit 63 bits. */
#define MAX_DIVIDED_SCALE 27

static uint64_t
power_of_five(int exponent)
{
	int half = exponent / 2;
	int rest = exponent - half;

	return (powers_of_ten[half] >> half) * (powers_of_ten[rest] >> rest);
}

static bool
is_dividable(const Number *number)
{
	return number->excess == 0 && number->scale >= 0 && number->scale <= MAX_DIVIDED_SCALE;
}

/* The magnitude, which is not 0, is result * unit.  The last bit says whether more follow. */
static int64_t
divide(const Number *number, double *unit)
{
	uint64_t divisor = power_of_five(number->scale);
	int dividend_shift = __builtin_clzll(number->mantissa);
	int divisor_shift = __builtin_clzll(divisor);
	unsigned __int128 dividend = (unsigned __int128) (number->mantissa << dividend_shift) << 62;
	uint64_t quotient = (uint64_t) (dividend / (divisor <<= divisor_shift));
	uint64_t bits = (uint64_t) (1023 + divisor_shift - dividend_shift - 62 - number->scale) << 52;

	memcpy(unit, &bits, sizeof(bits));
	return (int64_t) (quotient | ((unsigned __int128) quotient * divisor != dividend));
}

/* The magnitude as digits and an exponent, which strtod() reads alike in every locale. */
static const char *
canonical_text(const Number *number, char *out)
{
	int32_t exponent = -number->scale;
	int count = 0;

	if (number->excess == 0)
	{
		snprintf(out, CANONICAL_SIZE, "%llue%d", (unsigned long long) number->mantissa, exponent);
		return out;
	}
	for (const char *c = number->digits.at; c < number->digits.end; c++)
	{
		if (!is_digit(*c) || (count == 0 && *c == '0'))
			continue;
		if (count < DECIDING_DIGITS)
			out[count++] = *c;
		else
		{
			exponent++;
			if (*c != '0')
				out[count - 1] = '1';
		}
	}
	snprintf(out + count, CANONICAL_SIZE - count, "e%d", exponent);
	return out;
}

/* NaN, an infinity or a zero. */
static double
special_value(const Number *number)
{
	double magnitude = number->flags & NUMBER_INFINITE ? INFINITY : 0.0;

	if (number->flags & NUMBER_NAN)
		return NAN;
	return number->negative ? -magnitude : magnitude;
}

static double
nearest_double(const Number *number)
{
	char text[CANONICAL_SIZE];
	double unit;

	if (!is_dividable(number))
		return strtod(canonical_text(number, text), NULL);

	double quotient = (double) divide(number, &unit);

	return quotient * unit;
}

static float
nearest_float(const Number *number)
{
	char text[CANONICAL_SIZE];
	double unit;

	if (!is_dividable(number))
		return strtof(canonical_text(number, text), NULL);

	float quotient = (float) divide(number, &unit);

	return (float) (quotient * unit);
}

bool
number_to_double(const Number *number, double *result)
{
	if (number_to_double_usual(number, result))
		return true;
	if (number->mantissa == 0)
	{
		*result = special_value(number);
		return true;
	}

	double magnitude = nearest_double(number);

	*result = number->negative ? -magnitude : magnitude;
	return magnitude != 0 && !isinf(magnitude);
}

bool
number_to_float(const Number *number, float *result)
{
	if (number->mantissa == 0)
	{
		*result = (float) special_value(number);
		return true;
	}

	float magnitude = nearest_float(number);

	*result = number->negative ? -magnitude : magnitude;
	return magnitude != 0 && !isinf(magnitude);
}

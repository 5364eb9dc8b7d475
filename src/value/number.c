/*
 * number.c
 *	  Numbers as programs and people write them.
 *
 * Text is read once with a decimal point and once with a decimal comma.  If only one reading works,
 * the text shows which mark its column uses; if both do and differ, it is in doubt.
 */
#include "value/number.h"

#define MINUS_SIGN "\xe2\x88\x92"

/* A plus before this many digits starts a telephone number. */
#define PHONE_DIGITS 7

/* Far past what any type holds, and small enough for sums of scales not to overflow. */
#define MAX_EXPONENT 500000000

const NumberMarks plain_marks = {SPELLING_DECIMAL_POINT, ""};

/* Also no-break, narrow no-break and thin spaces, and the curly apostrophe. */
static const char *const usual_thousands_marks[] = {
	",", ".", " ", "'", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x89", "\xe2\x80\x99", NULL};

static int32_t
take_digit_run(Cursor *text, Number *number)
{
	const char *start = text->at;

	for (; is_digit(cursor_peek(text)); text->at++)
	{
		if (number->mantissa < powers_of_ten[WORD_DIGITS - 1])
			number->mantissa = number->mantissa * 10 + (*text->at - '0');
		else
		{
			number->excess++;
			number->flags |= *text->at != '0' ? NUMBER_INEXACT : 0;
		}
	}
	return (int32_t) (text->at - start);
}

/* The thousands mark that comes next, or NULL. */
static const char *
find_thousands_mark(Cursor text, const char *given, char decimal)
{
	const char *const only[] = {given, NULL};

	if (text.at == text.end || *text.at == decimal)
		return NULL;
	for (const char *const *mark = given ? only : usual_thousands_marks; *mark; mark++)
		if (**mark != '\0' && cursor_take_string(&text, *mark))
			return *mark;
	return NULL;
}

static bool
is_ip_address(uint64_t digits)
{
	for (; digits > 0; digits /= 1000)
		if (digits % 1000 > 255)
			return false;
	return true;
}

/* The groups after the first: threes, or as in India twos and a last three. */
static bool
take_groups(Cursor *text, const char *mark, int32_t first_size, Number *number)
{
	int threes = 0;
	int twos = 0;

	while (cursor_take_string(text, mark))
	{
		int32_t size = take_digit_run(text, number);

		if (size == 3)
			threes++;
		else if (size == 2 && threes == 0 && first_size <= 2 && *mark == ',')
			twos++;
		else
			return false;
	}
	if (*mark == '.' && threes == 3 && text->at == text->end && is_ip_address(number->mantissa))
		number->flags |= NUMBER_CODE;
	return twos == 0 || threes == 1;
}

static bool
take_exponent(Cursor *text, Number *number)
{
	int64_t exponent;

	if (!cursor_take(text, 'e') && !cursor_take(text, 'E'))
		return true;

	bool negative = !cursor_take(text, '+') && cursor_take(text, '-');

	if (cursor_take_digits(text, 18, &exponent) == 0)
		return false;
	if (exponent > MAX_EXPONENT)
		exponent = MAX_EXPONENT;
	number->scale += (int32_t) (negative ? exponent : -exponent);
	number->flags |= NUMBER_DECIMALS;
	return true;
}

/* All of the text, which has no sign, with this decimal mark. */
static bool
read_magnitude(Cursor text, char decimal, const char *thousands, Number *number)
{
	const char *start = text.at;
	int32_t whole = take_digit_run(&text, number);
	const char *mark = find_thousands_mark(text, thousands, decimal);

	if (mark &&
		(whole < 1 || whole > 3 || *start == '0' || !take_groups(&text, mark, whole, number)))
		return false;
	if (whole > 1 && *start == '0')
		number->flags |= NUMBER_CODE;
	if (cursor_take(&text, decimal))
	{
		number->scale = take_digit_run(&text, number);
		number->flags |= NUMBER_DECIMALS;
		if (decimal == ',' && (whole == 0 || number->scale == 0))
			return false;
	}
	number->digits = (Cursor){start, text.at};
	return whole + number->scale > 0 && (mark || take_exponent(&text, number)) &&
		   text.at == text.end;
}

static bool
read_with_either_mark(Cursor text, const char *thousands, Number *number)
{
	Number with_comma = *number;
	bool point_works = read_magnitude(text, '.', thousands, number);
	bool comma_works = read_magnitude(text, ',', thousands, &with_comma);

	if (comma_works && (!point_works || with_comma.scale > number->scale))
	{
		*number = with_comma;
		*(point_works ? &number->doubt : &number->shows) = SPELLING_DECIMAL_COMMA;
	}
	else if (!comma_works || with_comma.scale < number->scale)
		*(comma_works ? &number->doubt : &number->shows) = SPELLING_DECIMAL_POINT;
	return point_works || comma_works;
}

/* Takes the sign from either end. */
static void
take_sign(Cursor *text, Number *number)
{
	if (cursor_take(text, '-') || cursor_take_string(text, MINUS_SIGN))
		number->negative = true;
	else if (cursor_take(text, '+'))
		number->flags |= NUMBER_ODD_SIGN;
	else if (cursor_left(text) > 1 &&
			 (text->end[-1] == '-' || (text->end[-1] == ')' && cursor_take(text, '('))))
	{
		text->end--;
		number->negative = true;
		number->flags |= NUMBER_ODD_SIGN;
	}
}

static bool
read_special(Cursor text, Number *number)
{
	if (number->negative && (number->flags & NUMBER_ODD_SIGN))
		return false;
	if (cursor_is(text, "nan"))
		number->flags = NUMBER_NAN;
	else if (cursor_is(text, "inf") || cursor_is(text, "infinity"))
		number->flags = NUMBER_INFINITE;
	else
		return false;
	return true;
}

bool
number_read(const NumberMarks *marks, const char *text, size_t length, Number *number)
{
	Cursor rest = cursor_trimmed(text, length);
	char decimal = marks->decimal == SPELLING_DECIMAL_COMMA ? ',' : '.';

	*number = (Number){0};
	if (length > MAX_EXPONENT)
		return false;
	take_sign(&rest, number);
	if (is_letter(cursor_peek(&rest)))
		return read_special(rest, number);
	if (marks->decimal ? !read_magnitude(rest, decimal, marks->thousands, number)
					   : !read_with_either_mark(rest, marks->thousands, number))
		return false;
	if (number->flags == NUMBER_ODD_SIGN && !number->negative &&
		number_precision(number) >= PHONE_DIGITS)
		number->flags |= NUMBER_CODE;
	return true;
}

void
number_copy_digits(const Number *number, char *out)
{
	char *digit = out + number_precision(number);

	if (number->excess == 0)
		for (uint64_t rest = number->mantissa; rest > 0; rest /= 10)
			*--digit = (char) ('0' + rest % 10);
	else
		for (const char *c = number->digits.end; digit > out;)
			if (is_digit(*--c))
				*--digit = *c;
}

bool
number_to_integer(const Number *number, int64_t *result)
{
	uint64_t magnitude = number->mantissa;
	int32_t scale = magnitude == 0 ? 0 : number->scale - number->excess;

	if ((number->flags & (NUMBER_NAN | NUMBER_INFINITE | NUMBER_INEXACT)) || scale > WORD_DIGITS ||
		scale < -WORD_DIGITS)
		return false;
	if (scale > 0)
	{
		if (magnitude % powers_of_ten[scale] != 0)
			return false;
		magnitude /= powers_of_ten[scale];
	}
	else if (__builtin_mul_overflow(magnitude, powers_of_ten[-scale], &magnitude))
		return false;
	*result = (int64_t) (number->negative ? -magnitude : magnitude);
	return magnitude <= (uint64_t) INT64_MAX + number->negative;
}

/*
 * test_value_number.c
 *	  Numbers: as people write them, and against the C library.
 */
#include <math.h>

#include "check.h"
#include "value/number.h"

#define POINT SPELLING_DECIMAL_POINT
#define COMMA SPELLING_DECIMAL_COMMA

static const NumberMarks any_marks;

static void
test_written_forms(void)
{
	static const struct
	{
		const char *text;
		double value;
		Spelling shows;
		Spelling doubt;
	} forms[] = {
		{" 12 ", 12, 0, 0},
		{"-0.5", -0.5, POINT, 0},
		{".5", 0.5, POINT, 0},
		{"1.5E+03", 1500, POINT, 0},
		{"1,5", 1.5, COMMA, 0},
		{"0,123", 0.123, COMMA, 0},
		{"1234,567", 1234.567, COMMA, 0},
		{"1,234.5", 1234.5, POINT, 0},
		{"1.234,5", 1234.5, COMMA, 0},
		{"1,234,567", 1234567, POINT, 0},
		{"1.234.567", 1234567, COMMA, 0},
		{"12,34,567", 1234567, POINT, 0},
		{"1 234", 1234, 0, 0},
		{"1\u00a0234,5", 1234.5, COMMA, 0},
		{"1'234.5", 1234.5, POINT, 0},
		{"1.234", 1.234, 0, POINT},
		{"-1,234", -1.234, 0, COMMA},
		{"\u22125", -5, 0, 0},
		{"(5)", -5, 0, 0},
		{"5-", -5, 0, 0},
		{"+5", 5, 0, 0},
		{"-Inf", -INFINITY, 0, 0},
	};
	static const char *const others[] = {"",	   "-",			".",		 "1,",		  ",5",
										 "1,23,4", "12 34",		"1,234 567", "1.2.3",	  "1e",
										 "e5",	   "1,234.5,6", "0x10",		 "--1",		  "(5",
										 "-5-",	   "$5",		"5%",		 "0,123,456", "(inf)"};
	Number number;
	double value;

	for (size_t i = 0; i < sizeof(forms) / sizeof(*forms); i++)
		CHECK(number_read(&any_marks, forms[i].text, strlen(forms[i].text), &number) &&
				  number_to_double(&number, &value) && value == forms[i].value &&
				  number.shows == forms[i].shows && number.doubt == forms[i].doubt,
			  "%s", forms[i].text);
	for (size_t i = 0; i < sizeof(others) / sizeof(*others); i++)
		CHECK(!number_read(&any_marks, others[i], strlen(others[i]), &number), "%s", others[i]);
}

static bool
is_integer(const char *text, int64_t expected)
{
	Number number;
	int64_t integer;

	CHECK(number_read(&plain_marks, text, strlen(text), &number), "%s", text);
	return number_to_integer(&number, &integer) && integer == expected;
}

static void
test_integers(void)
{
	CHECK(is_integer("9223372036854775807", INT64_MAX), "the largest");
	CHECK(is_integer("-9223372036854775808", INT64_MIN), "the smallest");
	CHECK(!is_integer("9223372036854775808", INT64_MIN), "one too many");
	CHECK(is_integer("12.000000000000000000000000", 12), "zeros past the mantissa");
	CHECK(!is_integer("12.000000000000000000000001", 12), "a fraction past the mantissa");
	CHECK(is_integer("1.2e1", 12) && is_integer("0e999999999999", 0), "exponents");
	CHECK(!is_integer("2.5", 2) && !is_integer("1e-30", 0), "fractions");
}

static void
check_against_library(const char *text)
{
	Number number, usual;
	double wide, expected_wide = strtod(text, NULL);
	float narrow, expected_narrow = strtof(text, NULL);

	CHECK(number_read(&plain_marks, text, strlen(text), &number), "%s", text);
	number_to_double(&number, &wide);
	number_to_float(&number, &narrow);
	CHECK(wide == expected_wide && signbit(wide) == signbit(expected_wide), "%s", text);
	CHECK(narrow == expected_narrow, "%s", text);
	if (number_read_usual(text, strlen(text), &usual))
		CHECK(usual.mantissa == number.mantissa && usual.scale == number.scale, "%s", text);
}

static void
test_random_digits(uint64_t *seed)
{
	char text[64];
	int count = 1 + random_below(seed, 24);
	int point = random_below(seed, count + 1);
	char *out = text + sprintf(text, "%s", random_below(seed, 4) ? "" : "-");

	for (int i = 0; i < count; i++)
		out += sprintf(out, "%s%u", i == point ? "." : "", random_below(seed, 10));
	if (random_below(seed, 4) == 0)
		sprintf(out, "e%d", (int) random_below(seed, 700) - 350);
	check_against_library(text);
}

/* Halfway between two floats or doubles, and just past it, is where rounding twice shows. */
static void
test_random_tie(uint64_t *seed)
{
	char text[1200];
	double near =
		ldexp(1 + random_below(seed, 1 << 30) / 1073741827.0, (int) random_below(seed, 120) - 55);
	long double ties[] = {((long double) near + nextafter(near, INFINITY)) / 2,
						  ((long double) (float) near + nextafterf((float) near, INFINITY)) / 2};

	for (int i = 0; i < 2; i++)
	{
		sprintf(text, "%.19Lg", ties[i]);
		check_against_library(text);

		int length = sprintf(text, "%.900Lf", ties[i]);

		check_against_library(text);
		text[length - 1] = '1';
		check_against_library(text);
	}
}

int
main(void)
{
	uint64_t seed = 1;

	test_written_forms();
	test_integers();
	for (int i = 0; i < 200000; i++)
		test_random_digits(&seed);
	for (int i = 0; i < 2000; i++)
		test_random_tie(&seed);
	return 0;
}

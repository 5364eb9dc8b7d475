/*
 * cell.c
 *	  Cells as text and as JSON.
 */
#include "format/cell.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "codec/utf8.h"

#define MICROS_PER_SECOND INT64_C(1000000)
#define MICROS_PER_DAY (86400 * MICROS_PER_SECOND)
#define DAYS_PER_400_YEARS 146097
#define DAYS_FROM_MARCH_0000_TO_1970 719468

static const char hex_digits[] = "0123456789abcdef";

static uint64_t
magnitude_of(int64_t value)
{
	return value < 0 ? -(uint64_t) value : (uint64_t) value;
}

static void
append_zeros(Bytes *out, int count)
{
	while (count-- > 0)
		bytes_append_char(out, '0');
}

/* With leading zeros up to "width" digits. */
static void
append_digits(Bytes *out, uint64_t value, int width)
{
	char digits[20];
	int first = sizeof(digits);

	do
		digits[--first] = (char) ('0' + value % 10);
	while ((value /= 10) > 0);
	append_zeros(out, width - ((int) sizeof(digits) - first));
	bytes_append(out, digits + first, sizeof(digits) - first);
}

static void
append_decimal(Bytes *out, int64_t value, int scale)
{
	if (value < 0)
		bytes_append_char(out, '-');
	append_digits(out, magnitude_of(value), scale + 1);
	if (scale < 0 && value != 0)
		append_zeros(out, -scale);
	if (scale > 0 && bytes_reserve(out, 1) && !out->failed)
	{
		char *point = out->data + out->length++ - scale;

		memmove(point + 1, point, scale);
		*point = '.';
	}
}

/*
 * Most doubles began as short decimals.  Both operands of the division are exact, so if it gives
 * the value back, so does reading the decimal.
 */
static bool
append_short_double(Bytes *out, double value)
{
	double power = 1;

	if (fabs(value) < 1e-4)
		return false;
	for (int scale = 0; fabs(value) * power < 1e15; scale++)
	{
		int64_t digits = (int64_t) (value * power + copysign(0.5, value));

		if ((double) digits / power == value)
		{
			append_decimal(out, digits, scale);
			return true;
		}
		power *= 10;
	}
	return false;
}

/* The fewest digits that read back as the value, with an exponent where PostgreSQL prints one. */
static void
append_finite(Bytes *out, double value, bool single)
{
	int safe_digits = single ? FLT_DIG : DBL_DIG;
	int digits = fabs(value) < (single ? FLT_MIN : DBL_MIN) ? 1 : safe_digits;
	char text[40];

	if (!single && append_short_double(out, value))
		return;
	for (;; digits++)
	{
		snprintf(text, sizeof(text), "%.*g", digits, value);
		if ((single ? strtof(text, NULL) : strtod(text, NULL)) == value ||
			digits == DBL_DECIMAL_DIG)
			break;
	}
	if (digits > safe_digits && fabs(value) >= (single ? 1e6 : 1e15))
		snprintf(text, sizeof(text), "%.*e", digits - 1, value);
	bytes_append_string(out, text);
}

static void
append_real(Bytes *out, double value, bool single)
{
	if (isnan(value))
		bytes_append_string(out, "NaN");
	else if (isinf(value))
		bytes_append_string(out, value < 0 ? "-Infinity" : "Infinity");
	else
		append_finite(out, value, single);
}

/* Returns the era's suffix, which follows any time and zone. */
static const char *
append_date(Bytes *out, int64_t days)
{
	/* Years are counted from March here, which puts leap days last. */
	int64_t shifted = days % DAYS_PER_400_YEARS + DAYS_FROM_MARCH_0000_TO_1970;
	int64_t cycle = days / DAYS_PER_400_YEARS + shifted / DAYS_PER_400_YEARS;
	int in_cycle = (int) (shifted % DAYS_PER_400_YEARS);
	int years = (in_cycle - in_cycle / 1460 + in_cycle / 36524 - in_cycle / 146096) / 365;
	int in_year = in_cycle - (365 * years + years / 4 - years / 100);
	int months = (5 * in_year + 2) / 153;
	int64_t year = cycle * 400 + years + (months >= 10);

	append_digits(out, year > 0 ? year : 1 - year, 4);
	bytes_append_char(out, '-');
	append_digits(out, (months + 2) % 12 + 1, 2);
	bytes_append_char(out, '-');
	append_digits(out, in_year - (153 * months + 2) / 5 + 1, 2);
	return year > 0 ? "" : " BC";
}

static void
append_time(Bytes *out, int64_t micros)
{
	uint64_t seconds = magnitude_of(micros) / MICROS_PER_SECOND;
	uint64_t fraction = magnitude_of(micros) % MICROS_PER_SECOND;
	int width = 6;

	if (micros < 0)
		bytes_append_char(out, '-');
	append_digits(out, seconds / 3600, 2);
	bytes_append_char(out, ':');
	append_digits(out, seconds / 60 % 60, 2);
	bytes_append_char(out, ':');
	append_digits(out, seconds % 60, 2);
	if (fraction == 0)
		return;
	for (; fraction % 10 == 0; width--)
		fraction /= 10;
	bytes_append_char(out, '.');
	append_digits(out, fraction, width);
}

static void
append_timestamp(Bytes *out, int64_t micros, const char *zone)
{
	int64_t time = micros % MICROS_PER_DAY;
	const char *era = append_date(out, micros / MICROS_PER_DAY - (time < 0));

	bytes_append_char(out, ' ');
	append_time(out, time < 0 ? time + MICROS_PER_DAY : time);
	bytes_append_string(out, zone);
	bytes_append_string(out, era);
}

static void
append_hex(Bytes *out, const char *bytes, size_t length)
{
	if (!bytes_reserve(out, 2 * length))
		return;
	for (size_t i = 0; i < length; i++)
	{
		out->data[out->length++] = hex_digits[(uint8_t) bytes[i] >> 4];
		out->data[out->length++] = hex_digits[bytes[i] & 0x0f];
	}
}

static void
append_uuid(Bytes *out, const char *bytes)
{
	append_hex(out, bytes, 4);
	for (int i = 4; i <= 10; i += 2)
	{
		bytes_append_char(out, '-');
		append_hex(out, bytes + i, i < 10 ? 2 : 6);
	}
}

static void
append_list(Bytes *out, const Cell *list)
{
	bytes_append_char(out, '[');
	for (uint32_t i = 0; i < list->length; i++)
	{
		if (i > 0)
			bytes_append_char(out, ',');
		cell_append_json(out, &list->elements[i]);
	}
	bytes_append_char(out, ']');
}

void
cell_append_text(Bytes *out, const Cell *cell)
{
	switch ((CellKind) cell->kind)
	{
		case CELL_ABSENT:
		case CELL_NULL:
			break;
		case CELL_TEXT:
		case CELL_STRING:
		case CELL_NUMBER:
		case CELL_JSON:
			bytes_append(out, cell->bytes, cell->length);
			break;
		case CELL_BOOL:
			bytes_append_string(out, cell->integer ? "true" : "false");
			break;
		case CELL_INT:
			append_decimal(out, cell->integer, 0);
			break;
		case CELL_FLOAT4:
		case CELL_FLOAT8:
			append_real(out, cell->real, cell->kind == CELL_FLOAT4);
			break;
		case CELL_DECIMAL:
			append_decimal(out, cell->integer, cell->scale);
			break;
		case CELL_DATE:
			bytes_append_string(out, append_date(out, cell->integer));
			break;
		case CELL_TIME:
			append_time(out, cell->integer);
			break;
		case CELL_TIMESTAMP:
		case CELL_TIMESTAMPTZ:
			append_timestamp(out, cell->integer, cell->kind == CELL_TIMESTAMPTZ ? "+00" : "");
			break;
		case CELL_UUID:
			append_uuid(out, cell->bytes);
			break;
		case CELL_BYTES:
			bytes_append_string(out, "\\x");
			append_hex(out, cell->bytes, cell->length);
			break;
		case CELL_LIST:
			append_list(out, cell);
			break;
	}
}

/* Is the cell's text a JSON value as it stands? */
static bool
text_is_json(const Cell *cell)
{
	switch (cell->kind)
	{
		case CELL_NUMBER:
			/* Only NaN and the infinities end in a letter. */
			return cell->length > 0 && cell->bytes[cell->length - 1] <= '9';
		case CELL_FLOAT4:
		case CELL_FLOAT8:
			return isfinite(cell->real);
		default:
			return cell->kind == CELL_BOOL || cell->kind == CELL_INT ||
				   cell->kind == CELL_DECIMAL || cell->kind == CELL_JSON || cell->kind == CELL_LIST;
	}
}

void
cell_append_json(Bytes *out, const Cell *cell)
{
	if (cell->kind == CELL_ABSENT || cell->kind == CELL_NULL)
		bytes_append_string(out, "null");
	else if (cell->kind == CELL_TEXT || cell->kind == CELL_STRING)
		json_append_string(out, cell->bytes, cell->length);
	else if (text_is_json(cell))
		cell_append_text(out, cell);
	else
	{
		bytes_append_string(out, cell->kind == CELL_BYTES ? "\"\\" : "\"");
		cell_append_text(out, cell);
		bytes_append_char(out, '"');
	}
}

static void
append_escape(Bytes *out, unsigned code)
{
	static const char plain[] = "\"\\\b\f\n\r\t";
	const char *found = code < 0x80 ? memchr(plain, (int) code, sizeof(plain) - 1) : NULL;

	bytes_append_char(out, '\\');
	if (found != NULL)
		bytes_append_char(out, "\"\\bfnrt"[found - plain]);
	else
	{
		bytes_append_char(out, 'u');
		append_hex(out, (char[]){(char) (code >> 8), (char) code}, 2);
	}
}

static void
append_clean_text(Bytes *out, const char *text, size_t length)
{
	size_t copied = 0;

	for (size_t i = 0; i < length; i++)
	{
		if ((uint8_t) text[i] >= ' ' && text[i] != '"' && text[i] != '\\')
			continue;
		bytes_append(out, text + copied, i - copied);
		append_escape(out, (uint8_t) text[i]);
		copied = i + 1;
	}
	bytes_append(out, text + copied, length - copied);
}

/* Escapes the NUL, surrogate or stray byte that the text starts with, and returns its length. */
static size_t
append_unclean(Bytes *out, const uint8_t *text, size_t length)
{
	if (length >= 3 && text[0] == 0xed && (text[1] & 0xe0) == 0xa0 && (text[2] & 0xc0) == 0x80)
	{
		append_escape(out, 0xd000 | (text[1] & 0x3f) << 6 | (text[2] & 0x3f));
		return 3;
	}
	append_escape(out, text[0] == 0 ? 0 : 0xdc00 | text[0]);
	return 1;
}

/* Copies the ASCII that needs no escape from the start of the text, and returns its length. */
static inline size_t
copy_plain_prefix(char *restrict out, const char *restrict text, size_t length)
{
	size_t done = 0;

	for (; done < length && (signed char) text[done] >= ' ' && text[done] != '"' &&
		   text[done] != '\\';
		 done++)
		out[done] = text[done];
	return done;
}

void
json_append_string(Bytes *out, const char *text, size_t length)
{
	if (!bytes_reserve(out, length + 2))
		return;
	out->data[out->length++] = '"';

	size_t done = copy_plain_prefix(out->data + out->length, text, length);

	for (out->length += done; done < length;)
	{
		size_t clean = utf8_clean_prefix(text + done, length - done);

		append_clean_text(out, text + done, clean);
		done += clean;
		if (done < length)
			done += append_unclean(out, (const uint8_t *) text + done, length - done);
	}
	bytes_append_char(out, '"');
}

/*
 * cell.h
 *	  One value as a file gave it.  Conversion, inference and rescue see nothing else of a format.
 */
#ifndef FORMAT_CELL_H
#define FORMAT_CELL_H

#include <stdbool.h>
#include <stdint.h>

#include "base/bytes.h"

typedef enum CellKind
{
	CELL_ABSENT, /* the record lacks the field */
	CELL_NULL,
	CELL_TEXT,		  /* bytes: text of no declared type, as in CSV, XML or a folder's name */
	CELL_STRING,	  /* bytes: text that the format calls a string */
	CELL_NUMBER,	  /* bytes: a number in JSON's grammar, or NaN, Infinity, -Infinity */
	CELL_BOOL,		  /* integer: 0 or 1 */
	CELL_INT,		  /* integer */
	CELL_FLOAT4,	  /* real, holding a float exactly */
	CELL_FLOAT8,	  /* real */
	CELL_DECIMAL,	  /* integer / 10^scale; what does not fit 64 bits is a CELL_NUMBER */
	CELL_DATE,		  /* integer: days since 1970-01-01, proleptic Gregorian */
	CELL_TIME,		  /* integer: microseconds since midnight */
	CELL_TIMESTAMP,	  /* integer: microseconds since 1970-01-01 00:00 on a clock with no zone */
	CELL_TIMESTAMPTZ, /* integer: microseconds since 1970-01-01 00:00 UTC */
	CELL_UUID,		  /* bytes: 16 of them */
	CELL_BYTES,		  /* bytes */
	CELL_JSON,		  /* bytes: an object or array in strict JSON, written as UTF-8 */
	CELL_LIST		  /* elements: scalars, in place of their JSON array; see Field.takes_lists */
} CellKind;

/* The text stood in quotes. */
#define CELL_QUOTED 0x01

/*
 * The text may hold NUL, a lone surrogate or bytes that are not UTF-8.  Without this it does not.
 */
#define CELL_UNCLEAN 0x02

/* The text is the "nanValue" option: NaN as a number, and itself as text. */
#define CELL_NAN 0x08

/* The text of an XML element: the field would be an array if the element came twice. */
#define CELL_REPEATABLE 0x04

/*
 * A CELL_TIMESTAMPTZ whose file leaves the zone to custom, so its UTC reading is a timestamp too.
 */
#define CELL_ZONE_IMPLIED 0x10

/* Two characters from a folder's name, as in month=01: a zero there only pads. */
#define CELL_PADDED 0x20

typedef struct Cell
{
	union
	{
		const char *bytes;	   /* no NUL after them */
		struct Cell *elements; /* "length" of them */
		int64_t integer;
		double real;
	};
	uint32_t length;
	uint8_t kind; /* a CellKind */
	uint8_t flags;
	int16_t scale;
} Cell;

/*
 * The cell as PostgreSQL would print the value, with ISO dates and \x before bytes.  Text and JSON
 * are appended as they are; null is nothing.
 */
extern void cell_append_text(Bytes *out, const Cell *cell);

/* The cell as a JSON value.  What JSON has no type for, NaN included, is the string of its text. */
extern void cell_append_json(Bytes *out, const Cell *cell);

/* A JSON string.  NUL and lone surrogates become \uXXXX, and a byte that is not UTF-8 \udcXX. */
extern void json_append_string(Bytes *out, const char *text, size_t length);

#endif

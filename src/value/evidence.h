/*
 * evidence.h
 *	  What the values of one field have shown of its type.
 */
#ifndef VALUE_EVIDENCE_H
#define VALUE_EVIDENCE_H

#include "value/notation.h"
#include "value/value_type.h"

/* What one value looks like. */
typedef enum Look
{
	/* These can give a column its type. */
	LOOK_NUMBER,
	LOOK_MOMENT,
	LOOK_BOOLEAN,
	LOOK_UUID,

	LOOK_NUMBER_OR_MOMENT, /* 20260304, where a pattern says so */
	LOOK_ODD_NUMBER,	   /* +49 or (1): a number only among numbers */
	LOOK_NUMBER_CODE,	   /* 04510 */
	LOOK_CODE,			   /* C536379 or 12-B */
	LOOK_NESTED,
	LOOK_TEXT,
	LOOK_NOTHING, /* n/a, NaN and the like, which say nothing of the type */
	LOOK_COUNT
} Look;

/* The room that the numbers so far need. */
typedef struct Extent
{
	ValueKind kind; /* an integer kind, or numeric */
	int32_t whole_digits;
	int32_t scale;
	bool decimals; /* one was written with decimals, if only as 12.0 */
} Extent;

#define BOOLEAN_FALSE 0x01
#define BOOLEAN_TRUE 0x02
#define BOOLEAN_WORD 0x04

/* All zeros is no evidence. */
typedef struct Evidence
{
	int64_t looks[LOOK_COUNT];
	int64_t edge_looks[LOOK_COUNT]; /* those of them in the place of a units or totals row */
	Look latest;
	ValueType declared;
	Spelling shown;

	Extent with_point; /* if the decimal mark is a point */
	Extent with_comma;
	bool comma_in_doubt;

	/*
	 * A usual number below the bound for its scale adds nothing.  The last is for those in doubt.
	 */
	uint64_t quiet_below[WORD_DIGITS + 1];

	uint8_t moment_flags;
	bool local_time_of_day; /* a time that is not midnight and has no zone */
	uint8_t booleans;		/* BOOLEAN bits: which were seen, and whether as more than a letter */
} Evidence;

/* The values that say something. */
static inline int64_t
evidence_count(const Evidence *evidence)
{
	int64_t count = 0;

	for (Look look = 0; look < LOOK_NOTHING; look++)
		count += evidence->looks[look];
	return count;
}

extern void evidence_declare(Evidence *evidence, const DeclaredType *declared);

/* The first and last cell may be of a units or totals row.  "string_dates": can a string be one? */
extern void evidence_observe(Evidence *evidence, const Notation *notation, bool string_dates,
							 const Cell *cells, int count);

/* The type for a new column. */
extern ValueType evidence_type(const Evidence *evidence);

/* As value_type_widen(), for what has been declared and observed. */
extern bool evidence_widen(const Evidence *evidence, ValueType *type);

#endif

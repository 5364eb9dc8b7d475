/*
 * column.h
 *	  One column of one ORC stripe, with the columns nested in it.
 *
 * A column has an entry only where its parent is not null, and a value only where it is not null
 * itself.  Failures are recorded in the stripe's streams.
 */
#ifndef FORMAT_ORC_COLUMN_H
#define FORMAT_ORC_COLUMN_H

#include "format/orc/stripe.h"

typedef struct OrcColumn OrcColumn;

struct OrcColumn
{
	const OrcType *type;
	Stripe *stripe;
	RunDecoder *row_present; /* the root struct's, for a field of it; NULL if no row is null */
	RunDecoder *present;	 /* NULL if no entry is null */
	OrcColumn *children;

	/* A scalar: decodes values that are there.  Direct strings come with their lengths set. */
	void (*decode)(OrcColumn *column, Cell *cells, int count, Arena *arena);
	bool is_direct_string;

	RunDecoder *numbers;   /* values, dictionary indexes, seconds, or a union's tags */
	RunDecoder *lengths;   /* of strings, dictionary entries, lists or maps */
	RunDecoder *secondary; /* scales, or nanoseconds */
	OrcStream *bytes;
	Cell *dictionary; /* NULL until it is needed */
	Zone zone;
	int64_t epoch; /* from which a timestamp's seconds count */
};

/* A field of the reader. */
extern ColumnSource *orc_open_field(Stripe *stripe, const OrcType *type, Fault *fault);

/* Opens a scalar column's streams, other than PRESENT. */
extern void orc_open_scalar(OrcColumn *column);

/*
 * Reads from one to "count" entries of a scalar column, and returns how many.  It stops once their
 * strings pass "budget" bytes.  The cells last until the next call, unless the streams have failed.
 */
extern int orc_read_scalars(OrcColumn *column, Cell *cells, int count, size_t budget, Arena *arena);

static inline bool
orc_next_is_present(OrcColumn *column)
{
	return (column->row_present == NULL || runs_next_bit(column->row_present)) &&
		   (column->present == NULL || runs_next_bit(column->present));
}

#endif

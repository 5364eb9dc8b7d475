/*
 * defaults.h
 *	  Gives absent values their defaults, and refuses the NULLs that no writer could store.
 */
#ifndef WRITE_DEFAULTS_H
#define WRITE_DEFAULTS_H

#include "write/destination.h"

typedef enum FillScope
{
	FILL_ALL,
	FILL_SUPPLIED, /* a column that no row has is left to INSERT */
	FILL_KEYS	   /* for an upsert, where a value stays absent until the row proves to be new */
} FillScope;

/* Compiled expressions, in the current memory context.  Not to be used again after an error. */
typedef struct Defaults Defaults;

extern Defaults *defaults_create(Destination *target);

/* The batch's columns, with copies in place of those that have values to fill. */
extern RowsColumn *defaults_reserve(const Destination *target, const Slice *batch, FillScope scope);

/* Completes the selected rows in the columns that defaults_reserve() gave. */
extern void defaults_fill(Defaults *defaults, const Slice *batch, RowsColumn *filled);

#endif

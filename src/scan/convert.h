/*
 * convert.h
 *	  Cells to Datums of one type, and the rule of what fits.
 */
#ifndef SCAN_CONVERT_H
#define SCAN_CONVERT_H

#include "format/reader.h"
#include "scan/rows.h"
#include "value/spelling.h"

typedef struct Converter Converter;

/* Lives in the current memory context.  "inferred" is as in Column. */
extern Converter *converter_create(Oid type, int32 typmod, bool inferred, const ValueRules *rules);

/*
 * Sets a state for each cell, and a value where it is VALUE_PRESENT; a value that does not fit is
 * never an error.  Values live in the arena or the current memory context.  Returns the number of
 * misfits, or CONVERT_NEEDS_SURVEY if nothing settles a cell's two readings and "surveyed" is not
 * yet set.  Afterwards spelling_misread() tells whether earlier batches were read wrongly.  A
 * domain's constraints are checked for values, but not for nulls.
 */
extern int converter_run(Converter *converter, const Cell *cells, int count,
						 SpellingState *spelling, Arena *arena, RowsColumn *out);

#define CONVERT_NEEDS_SURVEY (-1)

/* What the options say of the order of day and month, if the type has one. */
extern Spelling converter_told(const Converter *converter);

/* What these cells show, for a survey of the file. */
extern Spelling converter_survey(Converter *converter, const Cell *cells, int count);

/*
 * Why the cell does not fit, as a palloc'd message; "hint" gets the option that would help or NULL.
 */
extern char *converter_explain(Converter *converter, const Cell *cell,
							   const SpellingState *spelling, const char **hint);

/*
 * False if converting to the type may need a subtransaction, which a parallel worker cannot have.
 */
extern bool converter_is_parallel_safe(Oid type);

#endif

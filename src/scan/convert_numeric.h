/*
 * convert_numeric.h
 *	  Numbers to numeric values, built in place.
 */
#ifndef SCAN_CONVERT_NUMERIC_H
#define SCAN_CONVERT_NUMERIC_H

#include "utils/numeric.h"

#include "base/arena.h"
#include "value/number.h"

/*
 * The same bytes as numeric_in() gives for a number in JSON's grammar, with a four-byte header, in
 * the arena.  NULL if the text is no number, or one that numeric cannot hold.
 */
extern Numeric numeric_from_text(const char *text, size_t length, Arena *arena);

/* The same for a Number, rounded to the typmod. */
extern Numeric numeric_from_number(const Number *number, int32 typmod, Arena *arena);

/* The same for digits / 10^scale. */
extern Numeric numeric_from_word(bool negative, uint64 digits, int scale, int32 typmod,
								 Arena *arena);

#endif

/*
 * marks.h
 *	  A bitmap of the bytes that can mean something to CSV, so that the splitter visits no others.
 */
#ifndef FORMAT_CSV_MARKS_H
#define FORMAT_CSV_MARKS_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/unaligned.h"

/* A separator, a quote, an escape and two line ends.  They need not differ. */
#define MARKED_BYTES 5

/* How many bits of marks_from() are sure to be filled. */
#define MARKS_AT_ONCE 56

/* The size of the bitmap for this much text. */
#define MARKS_SIZE(length) ((length) / 8 + 24)

/* Tests set this to compare the portable code with the vector code. */
extern bool marks_portable_only;

/*
 * Sets a bit for each of the text's bytes that is among these, and for the place after the last, so
 * that every search ends.  Reads up to 64 bytes past the text.
 */
extern void marks_fill(uint8_t *marks, const char *text, size_t length,
					   const char bytes[MARKED_BYTES]);

/* The marks of the MARKS_AT_ONCE bytes from this one on, the first in the lowest bit. */
static inline uint64_t
marks_from(const uint8_t *marks, size_t at)
{
	return (load_le64(marks + at / 8) >> (at % 8)) & (((uint64_t) 1 << MARKS_AT_ONCE) - 1);
}

/* The first marked place at or after this one, which is not past the text's end. */
static inline size_t
marks_next(const uint8_t *marks, size_t at)
{
	uint64_t word;

	while ((word = marks_from(marks, at)) == 0)
		at += MARKS_AT_ONCE;
	return at + __builtin_ctzll(word);
}

#endif

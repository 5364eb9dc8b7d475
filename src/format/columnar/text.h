/*
 * text.h
 *	  A quick check of the short strings that columns are mostly made of.
 */
#ifndef FORMAT_COLUMNAR_TEXT_H
#define FORMAT_COLUMNAR_TEXT_H

#include "codec/utf8.h"
#include "format/cell.h"
#include "format/columnar/file.h"

#define SHORT_TEXT_BYTES 64

#ifdef __SSE2__
#include <emmintrin.h>

/* Is it all ASCII other than NUL? */
static inline bool
padded_text_is_ascii(const char *text, uint32_t length)
{
	for (;; text += PADDING, length -= PADDING)
	{
		__m128i bytes = _mm_loadu_si128((const __m128i *) text);
		uint32_t plain = _mm_movemask_epi8(_mm_cmpgt_epi8(bytes, _mm_setzero_si128()));
		uint32_t leading = __builtin_ctz(~plain);

		if (leading >= length || leading < PADDING)
			return leading >= length;
	}
}
#else
static inline bool
padded_text_is_ascii(const char *text, uint32_t length)
{
	return false;
}
#endif

/* The flags of a cell with this text, which is followed by padding. */
static inline uint8_t
padded_text_flags(const char *text, uint32_t length)
{
	if (length <= SHORT_TEXT_BYTES && padded_text_is_ascii(text, length))
		return 0;
	return utf8_clean_prefix(text, length) == length ? 0 : CELL_UNCLEAN;
}

#endif

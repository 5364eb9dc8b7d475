/*
 * charset.h
 *	  Text in any encoding, read as UTF-8.
 */
#ifndef CODEC_CHARSET_H
#define CODEC_CHARSET_H

#include "base/input.h"

/* The encoding that a byte-order mark names, and the mark's length; NULL and 0 if there is none. */
extern const char *charset_from_mark(const char *head, size_t length, size_t *mark_length);

extern bool charset_is_utf8(const char *encoding);

/* The encoding is one of iconv's names.  Bytes that it does not allow are a fault. */
extern Input *charset_open(const char *encoding, Input *encoded, Fault *fault);

#endif

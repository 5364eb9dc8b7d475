/*
 * utf8.h
 *	  Checking that bytes are text.
 */
#ifndef CODEC_UTF8_H
#define CODEC_UTF8_H

#include <stddef.h>

/* How many leading bytes are whole, valid UTF-8 characters other than NUL. */
extern size_t utf8_clean_prefix(const char *bytes, size_t length);

#endif

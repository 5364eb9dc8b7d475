/*
 * bytes.h
 *	  A growing run of bytes.
 *
 * Running out of memory sets "failed" and drops the append, so a caller checks once, at the end.
 */
#ifndef BASE_BYTES_H
#define BASE_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* All zeros is empty. */
typedef struct Bytes
{
	char *data;
	size_t length;
	size_t capacity;
	bool failed;
} Bytes;

extern bool bytes_grow(Bytes *bytes, size_t extra);
extern void bytes_printf(Bytes *bytes, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
extern void bytes_free(Bytes *bytes);

/* Makes room for "extra" more bytes, and one after them. */
static inline bool
bytes_reserve(Bytes *bytes, size_t extra)
{
	return extra < bytes->capacity - bytes->length || bytes_grow(bytes, extra);
}

static inline void
bytes_append(Bytes *bytes, const void *data, size_t length)
{
	if (length > 0 && bytes_reserve(bytes, length))
	{
		memcpy(bytes->data + bytes->length, data, length);
		bytes->length += length;
	}
}

static inline void
bytes_append_char(Bytes *bytes, char c)
{
	if (bytes_reserve(bytes, 1))
		bytes->data[bytes->length++] = c;
}

static inline void
bytes_append_string(Bytes *bytes, const char *string)
{
	bytes_append(bytes, string, strlen(string));
}

#endif

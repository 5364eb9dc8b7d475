/*
 * bytes.c
 *	  A growing run of bytes.
 */
#include "base/bytes.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

bool
bytes_grow(Bytes *bytes, size_t extra)
{
	size_t capacity = bytes->length + extra + 256;

	if (capacity < bytes->capacity * 2)
		capacity = bytes->capacity * 2;

	char *data = extra > SIZE_MAX / 4 ? NULL : realloc(bytes->data, capacity);

	if (data == NULL)
	{
		bytes->failed = true;
		return false;
	}
	bytes->data = data;
	bytes->capacity = capacity;
	return true;
}

/* Leaves a NUL after the text, which "length" does not count. */
void
bytes_printf(Bytes *bytes, const char *format, ...)
{
	for (size_t room = 64; bytes_reserve(bytes, room);)
	{
		va_list args;

		va_start(args, format);
		int length = vsnprintf(bytes->data + bytes->length, room + 1, format, args);
		va_end(args);

		if (length < 0)
		{
			bytes->failed = true;
			return;
		}
		if ((size_t) length <= room)
		{
			bytes->length += length;
			return;
		}
		room = length;
	}
}

void
bytes_free(Bytes *bytes)
{
	free(bytes->data);
	*bytes = (Bytes){0};
}

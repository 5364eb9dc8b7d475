/*
 * window.c
 *	  A sliding view of an Input, for formats that parse text in place.
 */
#include "format/window.h"

#include <stdlib.h>
#include <string.h>

#include "base/limits.h"

/* Small enough that the text is still in the processor's cache when it is converted. */
size_t window_initial_size = MEGABYTE / 4;

static bool
resize(Window *window, size_t capacity, Fault *fault)
{
	char *data = realloc(window->data, capacity + WINDOW_PADDING);

	if (data == NULL)
		return fault_out_of_memory(fault);
	window->data = data;
	window->capacity = capacity;
	return true;
}

bool
window_open(Window *window, Input *input, Fault *fault)
{
	size_t capacity = window_initial_size;

	/* One byte to spare lets the first read see the end of a small file. */
	if (input->size >= 0 && (uint64_t) input->size < capacity)
		capacity = input->size + 1;
	*window = (Window){.input = input};
	return resize(window, capacity, fault) && window_refill(window, fault);
}

bool
window_refill(Window *window, Fault *fault)
{
	size_t kept = window->end - window->start;

	if (window->at_eof)
		return true;
	if (fault_if_interrupted(fault))
		return false;
	if (kept > MAX_RECORD_BYTES)
		return fault_set(fault, FAULT_LIMIT, "record is larger than %zu MB",
						 MAX_RECORD_BYTES / MEGABYTE);

	memmove(window->data, window->data + window->start, kept);
	window->offset += (int64_t) window->start;
	window->start = 0;
	window->end = kept;

	/* Growing when half is kept makes parsing a long record again cost linear time in all. */
	if (kept > window->capacity / 2 && window->capacity <= MAX_RECORD_BYTES)
	{
		size_t doubled = window->capacity * 2;

		if (!resize(window, doubled < MAX_RECORD_BYTES ? doubled : MAX_RECORD_BYTES + 2, fault))
			return false;
	}

	size_t room = window->capacity - kept;
	ssize_t count = input_read_fully(window->input, window->data + kept, room, fault);

	if (count < 0)
		return false;
	window->end += count;
	window->at_eof = (size_t) count < room;
	memset(window->data + window->end, 0, WINDOW_PADDING);
	return true;
}

bool
window_skip_to(Window *window, int64_t offset, Fault *fault)
{
	while (window->offset + (int64_t) window->end < offset)
	{
		if (window->at_eof)
			return fault_set(fault, FAULT_CONTINUED, "file no longer holds what was read before");
		window->start = window->end;
		if (!window_refill(window, fault))
			return false;
	}
	if (offset > window->offset + (int64_t) window->start)
		window->start = offset - window->offset;
	return true;
}

void
window_close(Window *window)
{
	free(window->data);
	window->data = NULL;
}

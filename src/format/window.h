/*
 * window.h
 *	  A sliding view of an Input, for formats that parse text in place.
 */
#ifndef FORMAT_WINDOW_H
#define FORMAT_WINDOW_H

#include "base/input.h"

/* This many zero bytes follow the data, so that vector loads may run past its end. */
#define WINDOW_PADDING 128

/* The bytes from "start" to "end" are read and not yet consumed; the parser advances "start". */
typedef struct Window
{
	Input *input;
	char *data;
	size_t start;
	size_t end;
	size_t capacity;
	int64_t offset; /* of data[0] in the input */
	bool at_eof;	/* nothing follows "end" */
} Window;

/* The size that a window starts with.  Tests shrink it to put a boundary everywhere. */
extern size_t window_initial_size;

/* Fills the window for the first time. */
extern bool window_open(Window *window, Input *input, Fault *fault);

/*
 * Drops what is consumed and reads more, which moves the data.  A full window doubles, up to
 * MAX_RECORD_BYTES; past that it is FAULT_LIMIT.
 */
extern bool window_refill(Window *window, Fault *fault);

/* Consumes all before this offset in the input. */
extern bool window_skip_to(Window *window, int64_t offset, Fault *fault);

extern void window_close(Window *window);

#endif

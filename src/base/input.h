/*
 * input.h
 *	  A source of bytes: a file, an object, or a decoder over another Input.
 */
#ifndef BASE_INPUT_H
#define BASE_INPUT_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/fault.h"

typedef struct Input Input;

/* Implementations embed this as their first member.  A decoder does not close what it wraps. */
struct Input
{
	/* Up to "capacity" of the next bytes: their count, 0 at the end, or -1. */
	ssize_t (*read)(Input *input, char *buffer, size_t capacity, Fault *fault);

	/* Exactly these bytes, without disturbing read().  NULL for a decoder. */
	bool (*read_at)(Input *input, int64_t offset, char *buffer, size_t length, Fault *fault);

	/* Optional: says that read_at() will soon work through this range, front to back. */
	void (*will_need)(Input *input, int64_t offset, int64_t length);

	void (*close)(Input *input);

	int64_t size; /* -1 if unknown */
};

/* Like read(), but falls short of "capacity" only at the end. */
extern ssize_t input_read_fully(Input *input, char *buffer, size_t capacity, Fault *fault);

/* Reads from memory that the caller keeps, at most "step" bytes a call. */
typedef struct MemoryInput
{
	Input input;
	const char *data;
	size_t position;
	size_t step;
} MemoryInput;

extern Input *memory_input_init(MemoryInput *memory, const char *data, size_t size, size_t step);

#endif

/*
 * input.c
 *	  What all Inputs share, and an Input over memory.
 */
#include "base/input.h"

#include <string.h>

ssize_t
input_read_fully(Input *input, char *buffer, size_t capacity, Fault *fault)
{
	size_t filled = 0;

	while (filled < capacity)
	{
		ssize_t count = input->read(input, buffer + filled, capacity - filled, fault);

		if (count < 0)
			return -1;
		if (count == 0)
			break;
		filled += count;
	}
	return (ssize_t) filled;
}

static bool
memory_read_at(Input *input, int64_t offset, char *buffer, size_t length, Fault *fault)
{
	if (offset < 0 || offset > input->size || length > (size_t) (input->size - offset))
		return fault_set(fault, FAULT_CORRUPT, "read past the end of the file");
	if (length > 0)
		memcpy(buffer, ((MemoryInput *) input)->data + offset, length);
	return true;
}

static ssize_t
memory_read(Input *input, char *buffer, size_t capacity, Fault *fault)
{
	MemoryInput *memory = (MemoryInput *) input;
	size_t count = input->size - memory->position;

	if (count > capacity)
		count = capacity;
	if (count > memory->step)
		count = memory->step;
	if (!memory_read_at(input, (int64_t) memory->position, buffer, count, fault))
		return -1;
	memory->position += count;
	return (ssize_t) count;
}

static void
memory_close(Input *input)
{
}

Input *
memory_input_init(MemoryInput *memory, const char *data, size_t size, size_t step)
{
	*memory = (MemoryInput){
		.input = {memory_read, memory_read_at, NULL, memory_close, (int64_t) size},
		.data = data,
		.step = step,
	};
	return &memory->input;
}

/*
 * reader.c
 *	  What all readers share.
 */
#include "format/reader.h"

#include <stdlib.h>

int
reader_add_field(Reader *reader, const char *name, size_t length, DeclaredType declared,
				 Fault *fault)
{
	if (reader->field_count == MAX_FIELDS)
	{
		fault_set(fault, FAULT_LIMIT, "file has more than %d different fields", MAX_FIELDS);
		return -1;
	}
	if (reader->field_count == reader->field_capacity)
	{
		int capacity = reader->field_capacity * 2 + 16;
		Field *fields = realloc(reader->fields, capacity * sizeof(Field));

		if (fields == NULL)
		{
			fault_out_of_memory(fault);
			return -1;
		}
		reader->fields = fields;
		reader->field_capacity = capacity;
	}

	const char *copy = arena_copy(&reader->arena, name, length);

	if (copy == NULL)
	{
		fault_out_of_memory(fault);
		return -1;
	}
	reader->fields[reader->field_count] =
		(Field){.name = copy, .name_length = (uint32_t) length, .declared = declared};
	return reader->field_count++;
}

void
reader_close(Reader *reader)
{
	reader->close(reader);
	for (int i = MAX_DECODERS - 1; i >= 0; i--)
	{
		if (reader->decoders[i] != NULL)
			reader->decoders[i]->close(reader->decoders[i]);
	}
	arena_free(&reader->arena);
	free(reader->fields);
	free(reader);
}

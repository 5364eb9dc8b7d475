/*
 * nested.c
 *	  Lists, maps and structs as JSON text, and lists of scalars as cells.
 */
#include "format/columnar/nested.h"

#define ITEMS_BETWEEN_INTERRUPTS 65536

bool
nested_begin_item(NestedText *text, bool first)
{
	if (!first)
		bytes_append_char(text->out, ',');
	if (text->out->failed)
		return fault_out_of_memory(text->fault);
	if (text->out->length - text->start + text->arena_bytes > MAX_RECORD_BYTES)
		return fault_set(text->fault, FAULT_LIMIT, "nested value is larger than %zu MB",
						 MAX_RECORD_BYTES / MEGABYTE);
	return ++text->items % ITEMS_BETWEEN_INTERRUPTS != 0 || !fault_if_interrupted(text->fault);
}

bool
nested_begin_member(NestedText *text, bool first, const char *name, size_t length)
{
	if (!nested_begin_item(text, first))
		return false;
	json_append_string(text->out, name, length);
	bytes_append_char(text->out, ':');
	return true;
}

void
nested_end_key(NestedText *text, size_t start)
{
	Bytes *out = text->out;
	size_t length = out->length - start;

	/*
	 * The quoted form is written after the value and then moved over it.  JSON text at most doubles
	 * when it is quoted, so with this much room it does not move while it is read.
	 */
	if (!out->failed && out->data[start] != '"' && bytes_reserve(out, 2 * length + 2))
	{
		json_append_string(out, out->data + start, length);
		out->length -= length;
		memmove(out->data + start, out->data + start + length, out->length - start);
	}
	bytes_append_char(out, ':');
}

static Cell
json_cell(const char *json, uint32_t length)
{
	if (json[0] == 'n')
		return (Cell){.kind = CELL_NULL};
	return (Cell){.bytes = json,
				  .length = length,
				  .kind = json[0] == '{' || json[0] == '[' ? CELL_JSON : CELL_TEXT};
}

int
nested_fill(ColumnSource *source, NestedWriter write, Cell *cells, int count, Fault *fault)
{
	NestedText text = {.out = &source->scratch.bytes, .fault = fault};
	int rows = 0;

	for (; rows < count && text.out->length < source->budget; rows++)
	{
		text.start = text.out->length;
		if (!write(source, &text) || !nested_begin_item(&text, true))
			return -1;
		cells[rows].length = (uint32_t) (text.out->length - text.start);
	}

	/* Only now has the text stopped moving. */
	const char *json = text.out->data;

	for (int row = 0; row < rows; row++)
	{
		uint32_t length = cells[row].length;

		cells[row] = json_cell(json, length);
		json += length;
	}
	return rows;
}

bool
nested_add_elements(NestedText *list, const Cell *elements, int count)
{
	Bytes *out = list->out;

	if (!bytes_reserve(out, count * sizeof(Cell)))
		return fault_out_of_memory(list->fault);

	Cell *copy = (Cell *) (out->data + out->length);

	out->length += count * sizeof(Cell);
	for (int i = 0; i < count; i++, copy++)
	{
		*copy = elements[i];
		if (copy->length == 0)
			continue;
		list->arena_bytes += copy->length;
		if (list->arena_bytes > MAX_RECORD_BYTES)
			break;
		if ((copy->bytes = arena_copy(list->arena, copy->bytes, copy->length)) == NULL)
			return fault_out_of_memory(list->fault);
	}
	return nested_begin_item(list, true);
}

int
nested_fill_lists(ColumnSource *source, ListReader read, Cell *cells, int count, Fault *fault)
{
	Bytes *out = &source->scratch.bytes;
	NestedText list = {.out = out, .arena = &source->scratch.arena, .fault = fault};
	int rows = 0;

	for (size_t held = 0; rows < count && out->length + held < source->budget; rows++)
	{
		list.start = out->length;
		list.arena_bytes = 0;

		CellKind kind = read(source, &list);

		if (kind == CELL_ABSENT)
			return -1;
		cells[rows] = (Cell){.length = (out->length - list.start) / sizeof(Cell), .kind = kind};
		held += list.arena_bytes;
	}
	for (size_t row = 0, first = 0; first * sizeof(Cell) < out->length;
		 first += cells[row++].length)
		cells[row].elements = (Cell *) out->data + first;
	return rows;
}

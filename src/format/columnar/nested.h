/*
 * nested.h
 *	  Lists, maps and structs as JSON text, and lists of scalars as cells.
 */
#ifndef FORMAT_COLUMNAR_NESTED_H
#define FORMAT_COLUMNAR_NESTED_H

#include "format/columnar/columnar.h"

/* The JSON of one row's value, or the cells of its elements, as it is being written. */
typedef struct NestedText
{
	Bytes *out;
	size_t start; /* of the value */
	uint32_t items;
	Arena *arena;		/* for the bytes of elements */
	size_t arena_bytes; /* of this value */
	Fault *fault;
} NestedText;

typedef bool (*NestedWriter)(ColumnSource *source, NestedText *text);

/* A fill() that calls "write" for each row.  An object or array is a CELL_JSON, a scalar text. */
extern int nested_fill(ColumnSource *source, NestedWriter write, Cell *cells, int count,
					   Fault *fault);

/* Adds a row's elements.  Gives CELL_LIST, CELL_NULL, or CELL_ABSENT with a fault. */
typedef CellKind (*ListReader)(ColumnSource *source, NestedText *list);

/* A fill() that calls "read" for each row. */
extern int nested_fill_lists(ColumnSource *source, ListReader read, Cell *cells, int count,
							 Fault *fault);

/* Copies the cells, and their bytes. */
extern bool nested_add_elements(NestedText *list, const Cell *elements, int count);

/* Before each element or member: writes any comma, and stops a value that grows too large. */
extern bool nested_begin_item(NestedText *text, bool first);

/* Begins a member with this name. */
extern bool nested_begin_member(NestedText *text, bool first, const char *name, size_t length);

/* Makes a member's name out of the JSON value that was written from "start" on. */
extern void nested_end_key(NestedText *text, size_t start);

#endif

/*
 * array_text.h
 *	  PostgreSQL's text of an array, such as {{1,2},{3,NULL}} or [0:1]={"a b",c}, as cells.
 */
#ifndef VALUE_ARRAY_TEXT_H
#define VALUE_ARRAY_TEXT_H

#include "base/arena.h"
#include "format/cell.h"
#include "value/digits.h"

#define ARRAY_MAX_DIMENSIONS 6

typedef struct CellArray
{
	int dimensions; /* 0 if there are no cells */
	int lengths[ARRAY_MAX_DIMENSIONS];
	int lower_bounds[ARRAY_MAX_DIMENSIONS];
	Cell *cells;
	int count;
} CellArray;

/* The cells are in the arena.  False if it is no array; "out_of_memory" tells that case apart. */
extern bool array_text_read(Cursor text, char delimiter, Arena *arena, CellArray *array,
							bool *out_of_memory);

#endif

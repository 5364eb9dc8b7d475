/*
 * convert_json.h
 *	  JSON text to jsonb and to the cells of an array, without the server's parser.
 */
#ifndef SCAN_CONVERT_JSON_H
#define SCAN_CONVERT_JSON_H

#include "format/reader.h"

/*
 * Equal to jsonb_in() on this UTF-8 text, but false in place of an error: it is not JSON, or holds
 * what jsonb cannot.  The value lives in the arena or the current memory context.
 */
extern bool json_to_jsonb(const char *text, size_t length, Arena *arena, Datum *result);

/* A cell for each element of a JSON array, in the arena.  False if the text is anything else. */
extern bool json_array_cells(const char *text, size_t length, Arena *arena, Cell **cells,
							 int *count);

#endif

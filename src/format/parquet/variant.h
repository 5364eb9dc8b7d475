/*
 * variant.h
 *	  Parquet's binary encoding of VARIANT values, as JSON.
 */
#ifndef FORMAT_PARQUET_VARIANT_H
#define FORMAT_PARQUET_VARIANT_H

#include "format/columnar/nested.h"

/* What a value is written with: the names that its metadata holds, and where it goes. */
typedef struct VariantWriter
{
	const uint8_t *name_offsets;
	const uint8_t *names;
	size_t names_length;
	uint64_t name_count;
	int offset_size;
	NestedText *text;
	Arena *arena;
} VariantWriter;

extern bool variant_start(VariantWriter *writer, const Cell *metadata, NestedText *text,
						  Arena *arena);
extern bool variant_write(const VariantWriter *writer, const Cell *value);

/* Only the members of an object, to go after others unless they are "first". */
extern bool variant_write_members(const VariantWriter *writer, const Cell *object, bool first);

#endif

/*
 * assemble.h
 *	  What assemble.c and shredded.c share as they put a nested Parquet value back together.
 *
 * "repetition" is the level of the first entry that each of a node's leaves has for it.
 */
#ifndef FORMAT_PARQUET_ASSEMBLE_H
#define FORMAT_PARQUET_ASSEMBLE_H

#include "format/parquet/leaf.h"
#include "format/parquet/variant.h"

typedef struct LeafCursor
{
	LeafReader leaf;
	LeafEntries entries;
	int capacity;
	int position;
	int count;
	Scratch scratch;
} LeafCursor;

typedef struct NestedColumn
{
	ColumnSource source;
	ColumnarFile *file;
	const ParquetNode *field;
	LeafCursor *cursors;
	NestedText *text;
	VariantWriter variant; /* of the variant that is being written */
} NestedColumn;

/* Finds whether the node is there.  If it is not, takes the entries that stand for it. */
extern bool assemble_enter(NestedColumn *column, const ParquetNode *node, uint32_t repetition,
						   bool *present);

/* The value of a leaf that is there, which lasts until that leaf is used again; or NULL. */
extern const Cell *assemble_take(NestedColumn *column, const ParquetNode *leaf,
								 uint32_t repetition);

/* Writes one occurrence of a node that is there. */
extern bool assemble_write(NestedColumn *column, const ParquetNode *node, uint32_t repetition);
extern bool assemble_write_variant(NestedColumn *column, const ParquetNode *node,
								   uint32_t repetition);

#endif

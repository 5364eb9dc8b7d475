/*
 * leaf.h
 *	  One leaf column of one row group, as a series of entries: two levels and a cell each.
 */
#ifndef FORMAT_PARQUET_LEAF_H
#define FORMAT_PARQUET_LEAF_H

#include "format/parquet/pages.h"
#include "format/parquet/schema.h"
#include "format/parquet/values.h"

typedef struct LeafReader
{
	const ParquetNode *node;
	ColumnarFile *file;
	PageReader pages;
	int64_t chunk_left; /* entries in the pages still to come */
	int32_t page_left;
	HybridDecoder definitions;
	HybridDecoder repetitions;
	ValueDecoder values;
	Scratch page;
	Scratch dictionary;
} LeafReader;

/* Where parquet_leaf_read() puts entries.  A flat column passes no levels. */
typedef struct LeafEntries
{
	Cell *cells; /* CELL_NULL unless the leaf itself is present */
	uint32_t *definitions;
	uint32_t *repetitions;
	Arena *arena;
	size_t budget;
} LeafEntries;

/* The reader must be zeroed, and stay where it is until the group ends. */
extern bool parquet_leaf_open(LeafReader *leaf, ColumnarFile *file, const ParquetNode *node,
							  const ColumnChunk *chunk, Fault *fault);

/*
 * Reads from one to "count" entries, all of one page, and returns how many or -1.  Their bytes last
 * until a call that finds page_left at 0.
 */
extern int parquet_leaf_read(LeafReader *leaf, const LeafEntries *entries, int count, Fault *fault);

static inline bool
parquet_leaf_at_end(const LeafReader *leaf)
{
	return leaf->page_left == 0 && leaf->chunk_left == 0;
}

/* The two kinds of field.  "chunks" are those of the whole row group. */
extern ColumnSource *parquet_open_flat(ColumnarFile *file, const ParquetNode *field,
									   const ColumnChunk *chunks, Fault *fault);
extern ColumnSource *parquet_open_nested(ColumnarFile *file, const ParquetSchema *schema,
										 const ParquetNode *field, const ColumnChunk *chunks,
										 Fault *fault);

#endif

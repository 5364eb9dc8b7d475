/*
 * schema.h
 *	  A Parquet file's schema, as a tree.
 */
#ifndef FORMAT_PARQUET_SCHEMA_H
#define FORMAT_PARQUET_SCHEMA_H

#include "format/columnar/columnar.h"
#include "format/parquet/types.h"

typedef enum NodeShape
{
	SHAPE_LEAF,
	SHAPE_STRUCT,
	SHAPE_LIST,	   /* its one child is repeated */
	SHAPE_WRAPPER, /* the repeated group between a list and its element */
	SHAPE_MAP,	   /* its one child is a SHAPE_ENTRY */
	SHAPE_ENTRY,   /* a repeated group of a key and maybe a value */
	SHAPE_VARIANT  /* or a member or element that was shredded out of one, and so has no metadata */
} NodeShape;

typedef struct ParquetNode
{
	ThriftString name;
	NodeShape shape;
	Repetition repetition;
	uint32_t definition_level; /* of an entry in which this node is present */
	uint32_t repetition_level; /* of an entry that repeats it, or its nearest repeated ancestor */
	struct ParquetNode *children;
	int child_count;
	int first_leaf;
	int leaf_count;
	ParquetType type; /* SHAPE_LEAF */

	/* SHAPE_VARIANT: its children, each of which may be NULL */
	struct ParquetNode *metadata;
	struct ParquetNode *value;
	struct ParquetNode *typed_value;
} ParquetNode;

typedef struct ParquetSchema
{
	ParquetNode root;
	const ParquetNode **leaves; /* in the order of a row group's chunks */
} ParquetSchema;

/* Builds the tree, and adds a field to the reader for each child of the root. */
extern bool parquet_schema_read(ParquetSchema *schema, ColumnarReader *reader, StructList elements,
								const WriterCalendar *calendar, Fault *fault);

/* Is it one value a row? */
static inline bool
parquet_node_is_flat(const ParquetNode *node)
{
	return node->shape == SHAPE_LEAF && node->repetition != REPETITION_REPEATED;
}

#endif

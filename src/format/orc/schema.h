/*
 * schema.h
 *	  An ORC file's types, as a tree.
 */
#ifndef FORMAT_ORC_SCHEMA_H
#define FORMAT_ORC_SCHEMA_H

#include "format/columnar/columnar.h"
#include "format/orc/protobuf.h"

/* With the format's values. */
typedef enum OrcKind
{
	ORC_BOOLEAN,
	ORC_BYTE,
	ORC_SHORT,
	ORC_INT,
	ORC_LONG,
	ORC_FLOAT,
	ORC_DOUBLE,
	ORC_STRING,
	ORC_BINARY,
	ORC_TIMESTAMP,
	ORC_LIST,
	ORC_MAP,
	ORC_STRUCT,
	ORC_UNION,
	ORC_DECIMAL,
	ORC_DATE,
	ORC_VARCHAR,
	ORC_CHAR,
	ORC_INSTANT
} OrcKind;

typedef struct OrcType
{
	OrcKind kind; /* VARCHAR and CHAR are given as STRING, and later kinds as BINARY */
	int id;		  /* of its column */
	Proto name;	  /* in its struct */
	DeclaredType declared;
	bool encrypted;
	int child_count;
	struct OrcType **children;
} OrcType;

typedef struct OrcSchema
{
	OrcType *types; /* by id; the first is the root */
	int count;
	OrcType **fields; /* by field of the reader */
} OrcSchema;

/* Builds the tree from the file's footer, and adds the reader's fields. */
extern bool orc_schema_read(OrcSchema *schema, ColumnarReader *reader, Proto footer, Fault *fault);

static inline bool
orc_type_is_nested(const OrcType *type)
{
	return type->kind >= ORC_LIST && type->kind <= ORC_UNION;
}

#endif

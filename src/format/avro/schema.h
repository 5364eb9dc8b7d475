/*
 * schema.h
 *	  An Avro schema as a graph of types, each of which knows the cells that it makes.
 */
#ifndef FORMAT_AVRO_SCHEMA_H
#define FORMAT_AVRO_SCHEMA_H

#include "format/reader.h"
#include "format/typed_value.h"

/* The types of the specification.  Those before AVRO_RECORD are primitive. */
typedef enum AvroKind
{
	AVRO_NULL,
	AVRO_BOOLEAN,
	AVRO_INT,
	AVRO_LONG,
	AVRO_FLOAT,
	AVRO_DOUBLE,
	AVRO_BYTES,
	AVRO_STRING,
	AVRO_RECORD,
	AVRO_ENUM,
	AVRO_FIXED,
	AVRO_ARRAY,
	AVRO_MAP,
	AVRO_UNION,
	AVRO_MISMATCH /* a branch of a union that "avroSchema" has no place for */
} AvroKind;

/* Logical types that a cell's kind does not tell apart. */
typedef enum AvroLogical
{
	LOGICAL_PLAIN,
	LOGICAL_DURATION,
	LOGICAL_BIG_DECIMAL
} AvroLogical;

typedef struct AvroType AvroType;
typedef struct json_object json_object;

/* A record's field, a union's branch or an enum's symbol. */
typedef struct AvroMember
{
	const char *name; /* NULL for a field or symbol that "avroSchema" lacks */
	const AvroType *type;
	json_object *definition; /* of a field, while the schema's JSON lasts */
	const uint8_t *constant; /* the encoded default of a field that only "avroSchema" has */
	size_t constant_length;
	bool as_list; /* a field of the file whose array is wanted as a CELL_LIST */
} AvroMember;

struct AvroType
{
	AvroKind kind;
	CellKind cell;
	AvroLogical logical;
	TimeUnit unit;
	int precision;
	int scale;
	int64_t size;		   /* of a fixed */
	const char *name;	   /* the full name of a named type, else the name of its kind */
	const AvroType *items; /* of an array or map */
	AvroMember *members;
	int member_count;
	json_object *definition; /* while the schema's JSON lasts */
};

/* The types live in the arena.  The caller releases "json", even after a failure. */
extern const AvroType *avro_parse_schema(const char *text, size_t length, Arena *arena,
										 json_object **json, Fault *fault);

/* A type that decodes what "writer" encoded into the fields and cells of "reader". */
extern const AvroType *avro_resolve(const AvroType *writer, const AvroType *reader, Arena *arena,
									Fault *fault);

/* Appends the binary form of a default value.  False if it is not of the type. */
extern bool avro_encode_default(const AvroType *type, json_object *value, Bytes *out);

extern DeclaredType avro_declared_type(const AvroType *type);

/* The string under a key of a JSON object, or NULL. */
extern const char *avro_attribute(json_object *object, const char *key);

#endif

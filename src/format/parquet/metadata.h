/*
 * metadata.h
 *	  What we use of Parquet's footer and page headers.  The enums have the format's values.
 */
#ifndef FORMAT_PARQUET_METADATA_H
#define FORMAT_PARQUET_METADATA_H

#include "format/parquet/thrift.h"
#include "format/typed_value.h"

typedef enum PhysicalType
{
	PHYSICAL_NONE = -1,
	PHYSICAL_BOOLEAN,
	PHYSICAL_INT32,
	PHYSICAL_INT64,
	PHYSICAL_INT96,
	PHYSICAL_FLOAT,
	PHYSICAL_DOUBLE,
	PHYSICAL_BYTE_ARRAY,
	PHYSICAL_FIXED
} PhysicalType;

typedef enum LogicalType
{
	LOGICAL_NONE,
	LOGICAL_STRING,
	LOGICAL_MAP,
	LOGICAL_LIST,
	LOGICAL_ENUM,
	LOGICAL_DECIMAL,
	LOGICAL_DATE,
	LOGICAL_TIME,
	LOGICAL_TIMESTAMP,
	LOGICAL_INTERVAL,
	LOGICAL_INTEGER,
	LOGICAL_NULL,
	LOGICAL_JSON,
	LOGICAL_BSON,
	LOGICAL_UUID,
	LOGICAL_FLOAT16,
	LOGICAL_VARIANT,
	LOGICAL_OTHER
} LogicalType;

typedef enum Repetition
{
	REPETITION_REQUIRED,
	REPETITION_OPTIONAL,
	REPETITION_REPEATED
} Repetition;

typedef enum PageEncoding
{
	ENCODING_PLAIN = 0,
	ENCODING_PLAIN_DICTIONARY = 2,
	ENCODING_RLE,
	ENCODING_BIT_PACKED,
	ENCODING_DELTA_BINARY_PACKED,
	ENCODING_DELTA_LENGTH_BYTE_ARRAY,
	ENCODING_DELTA_BYTE_ARRAY,
	ENCODING_RLE_DICTIONARY,
	ENCODING_BYTE_STREAM_SPLIT,
	ENCODING_ALP
} PageEncoding;

typedef enum PageType
{
	PAGE_DATA,
	PAGE_INDEX,
	PAGE_DICTIONARY,
	PAGE_DATA_V2
} PageType;

/* A logical type, or the older converted type in the same terms. */
typedef struct Annotation
{
	LogicalType type;
	int32_t precision;
	int32_t scale;
	int32_t bits;
	bool is_unsigned;
	bool is_utc;
	TimeUnit unit;
} Annotation;

typedef struct SchemaElement
{
	ThriftString name;
	int32_t physical;
	int32_t length;
	int32_t repetition;
	int32_t child_count;
	Annotation annotation;
} SchemaElement;

/* A list in the footer that is parsed as it is needed. */
typedef struct StructList
{
	Thrift items;
	int32_t count;
} StructList;

typedef struct FileMetadata
{
	StructList schema;
	StructList row_groups;
	StructList column_orders;
	ThriftString created_by;
	ThriftString spark_zone;
	bool by_spark;
	bool legacy_dates; /* Spark wrote the Julian calendar */
	bool legacy_int96;
} FileMetadata;

typedef struct ChunkStatistics
{
	ThriftString min;
	ThriftString max;
	ThriftString signed_min; /* the older pair, in signed order whatever the type */
	ThriftString signed_max;
	bool no_nan;
} ChunkStatistics;

typedef struct ColumnChunk
{
	int32_t physical;
	int32_t codec;
	int64_t value_count;
	int64_t size;
	int64_t data_offset;
	int64_t dictionary_offset;
	bool size_may_be_short; /* not in the footer, but known of its writer */
	bool encrypted;
	bool elsewhere; /* its pages are in another file */
	ChunkStatistics statistics;
} ColumnChunk;

typedef struct PageHeader
{
	int32_t type;
	int32_t size;
	int32_t stored_size;
	bool has_checksum;
	uint32_t checksum;
	int32_t value_count;
	int32_t encoding;

	/* PAGE_DATA */
	int32_t definition_encoding;
	int32_t repetition_encoding;

	/* PAGE_DATA_V2 */
	int32_t definition_bytes;
	int32_t repetition_bytes;
	bool uncompressed;
} PageHeader;

/* These report failure through the cursor. */
extern void parquet_parse_footer(Thrift *thrift, FileMetadata *metadata);
extern void parquet_parse_schema_element(Thrift *thrift, SchemaElement *element);
extern void parquet_parse_page_header(Thrift *thrift, PageHeader *header);

/* Returns the number of rows.  The group must have exactly "chunk_count" chunks. */
extern int64_t parquet_parse_row_group(Thrift *thrift, ColumnChunk *chunks, int chunk_count);

/* Does the next column order say that statistics follow the order of the column's type? */
extern bool parquet_parse_column_order(Thrift *thrift);

extern bool parquet_string_is(ThriftString string, const char *text);
extern bool parquet_string_starts_with(ThriftString string, const char *prefix);

#endif

/*
 * limits.h
 *	  The limits on what a file may hold.  docs/limits.md lists them for users.
 */
#ifndef BASE_LIMITS_H
#define BASE_LIMITS_H

#include <stddef.h>

#define MEGABYTE ((size_t) 1024 * 1024)

/* One record: a CSV row, a JSON or XML record, a whole text or binary file. */
#define MAX_RECORD_BYTES (256 * MEGABYTE)

/* One page, block or footer of a binary format, once decompressed. */
#define MAX_BLOCK_BYTES (512 * MEGABYTE)

/* The pages, dictionaries and blocks that all columns of a Parquet or ORC file hold at once. */
#define MAX_COLUMNS_BYTES (4096 * MEGABYTE)

/* One decimal of a binary format: over 9,000 digits. */
#define MAX_DECIMAL_BYTES 4096

/* How far back compressed data may refer: a zstd window or an xz dictionary. */
#define MAX_HISTORY_BYTES (128 * MEGABYTE)

/* Levels of nesting in a value or a schema. */
#define MAX_NESTING 500

/* An array and an object can stand for each level of an XML record. */
#define MAX_XML_NESTING 250

/* For a constant message. */
#define NESTED_PAST(limit) "nested more than " LIMIT_TEXT(limit) " deep"
#define LIMIT_TEXT(limit) NUMBER_TEXT(limit)
#define NUMBER_TEXT(number) #number

/* Elements of a value for an array column. */
#define MAX_ARRAY_ELEMENTS 10000000

/* Distinct top-level fields in one file. */
#define MAX_FIELDS 100000

/* Columns at all levels in a Parquet or ORC schema. */
#define MAX_SCHEMA_NODES 200000

#endif

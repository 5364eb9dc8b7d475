/*
 * loader_columns.h
 *	  The values of the loader's own columns, in whatever type the user gave them.
 */
#ifndef SCAN_LOADER_COLUMNS_H
#define SCAN_LOADER_COLUMNS_H

#include "schema/schema.h"
#include "store/store.h"

/* Raises an error if one of the loader's columns has a type that cannot hold its values. */
extern void loader_columns_check(const Schema *schema);

/* From a value of the column's usual type to one of its own. */
extern Datum loader_column_cast(const Column *column, Datum value);

/* The value that all of a file's rows share; false for NULL.  A load id of 0 is none. */
extern bool loader_column_value(const Column *column, const FileInfo *file, int64 load_id,
								Datum *value);

#endif

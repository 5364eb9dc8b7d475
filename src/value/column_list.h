/*
 * column_list.h
 *	  The syntax of "id BIGINT, tags ARRAY<STRING>", with Spark's type names made PostgreSQL's.
 */
#ifndef VALUE_COLUMN_LIST_H
#define VALUE_COLUMN_LIST_H

#include "value/digits.h"

typedef struct ColumnEntry
{
	Cursor type; /* for PostgreSQL's parser to judge */
	bool is_array;
} ColumnEntry;

/*
 * Takes one column and the comma after it.  "name" has room for the text and a NUL.  Returns what
 * is wrong, or NULL.
 */
extern const char *column_list_take(Cursor *text, char *name, ColumnEntry *entry);

#endif

/*
 * table.h
 *	  What a foreign table's options say: where its files are, and how to read them.
 */
#ifndef FDW_TABLE_H
#define FDW_TABLE_H

#include "foreign/fdwapi.h"

#include "fdw/read.h"

/* The field that fills a column, if that is not the column's own name. */
#define FIELD_OPTION "field"

/* As in Column. */
#define INFERRED_OPTION "inferred"

/* Sets the source and options from a foreign table's DefElems. */
extern ReadSpec table_files(Oid server, List *definitions, Oid user);

/* The same for an existing table, with its schema. */
extern ReadSpec table_read_spec(Relation relation, Oid user);

/* The callbacks that are not in wrapper.c */
extern bool table_analyze(Relation relation, AcquireSampleRowsFunc *acquire, BlockNumber *pages);
extern List *table_import(ImportForeignSchemaStmt *statement, Oid server);

extern bool is_our_server(Oid server);

#endif

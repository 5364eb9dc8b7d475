/*
 * schema.h
 *	  The columns that files are read into, and which field fills which.  Decides; runs no DDL.
 */
#ifndef SCHEMA_SCHEMA_H
#define SCHEMA_SCHEMA_H

#include "access/tupdesc.h"

#include "options/options.h"

typedef enum ColumnRole
{
	COLUMN_DATA,	  /* filled from a field or a key=value folder */
	COLUMN_DROPPED,	  /* keeps positions equal to the table's */
	COLUMN_GENERATED, /* a field of this name is passed over */

	/* The loader's own */
	COLUMN_LOAD_ID,
	COLUMN_FILE_PATH,
	COLUMN_FILE_NAME,
	COLUMN_FILE_SIZE,
	COLUMN_FILE_MODIFIED,
	COLUMN_ROW_NUMBER,
	COLUMN_INGESTED_AT,
	COLUMN_RESCUED
} ColumnRole;

#define IS_LOADER_ROLE(role) ((role) >= COLUMN_LOAD_ID)

typedef struct Column
{
	const char *name;
	Oid type;
	int32 typmod;
	ColumnRole role;
	bool inferred;	   /* we chose its type, so a value must look like one: "0042" is no number */
	bool provisional;  /* made from a header alone, so the first records may yet choose its type */
	bool unneeded;	   /* nobody reads it, so a scan leaves it out */
	bool numbered;	   /* we made its name up to avoid a clash, so only "fields" lead to it */
	bool is_identity;  /* or serial */
	Spelling spelling; /* what earlier files have settled */
	List *fields;	   /* the field names mapped to it so far */

	/* If a query only passes it on to a column of another type: that one, for a scan to fill */
	const struct Column *passed_to;
} Column;

/* The column whose type a scan gives to the values. */
static inline const Column *
column_as_scanned(const Column *column)
{
	return column->passed_to != NULL ? column->passed_to : column;
}

typedef struct Schema
{
	int count;
	Column *columns;
	bool learned; /* a scan has added to "fields" or "spelling": worth storing again */
} Schema;

/* A column to add, or one to make wider. */
typedef struct SchemaChange
{
	int widens; /* the index of the column, or -1 to add one */
	Column column;
} SchemaChange;

/* With no columns.  What is added to a schema is copied into the context that it was made in. */
extern Schema *schema_create(void);
extern void schema_append(Schema *schema, const Column *column);

/* The usual name and type of one of the loader's columns. */
extern const Column *schema_loader_column(ColumnRole role);

/* Appends the column for rescued data, under the name that the options give it. */
extern void schema_append_rescued(Schema *schema, const Options *options);

/* As SQL spells it under any search_path. */
extern char *column_type_name(const Column *column);
extern bool column_has_field(const Column *column, const char *field);

/* A column an attribute, in the same order. */
extern Schema *schema_from_tupdesc(TupleDesc desc, const Options *options);

/* What a query calls "source": all of the loader's columns, and as yet no others. */
extern Schema *schema_for_query(const Options *options);

extern bool schema_is_provisional(const Schema *schema);

extern TupleDesc schema_tupdesc(const Schema *schema);

/* The index of the first column with this role, or -1. */
extern int schema_find_role(const Schema *schema, ColumnRole role);

/* Appends or widens, for each SchemaChange. */
extern void schema_apply(Schema *schema, List *changes);

/*
 * The stored form: an array with an object for each data column, holding its "name", its "type" as
 * SQL spells it, and what has been learned.  It survives a dump and restore.
 */
extern Jsonb *schema_to_jsonb(const Schema *schema, Oid relid);

/* Puts what was learned back on a table's columns, following renames and changes of type. */
extern void schema_recall(Schema *schema, Jsonb *stored, Oid relid);

/* Adds the stored columns themselves, for a schema that has no table. */
extern void schema_restore(Schema *schema, Jsonb *stored);

/*
 * The column that takes this field's or result column's name, ignoring case and punctuation; or -1.
 */
extern int schema_match(const Schema *schema, const char *name, const Options *options);

#endif

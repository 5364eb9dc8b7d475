/*
 * binding.h
 *	  Which of a file's fields and folders fills which column.
 *
 * binding.c decides that by name, and arrange.c sorts each batch's cells accordingly.
 */
#ifndef SCAN_BINDING_H
#define SCAN_BINDING_H

#include "format/reader.h"
#include "scan/members.h"
#include "schema/match.h"
#include "schema/name_map.h"

typedef enum FieldKind
{
	FIELD_FOLDER,
	FIELD_VARIANT, /* the whole record, for singleVariantColumn */
	FIELD_OWN	   /* one of the reader's */
} FieldKind;

typedef struct BoundField
{
	FieldKind kind;
	const char *name; /* as given */
	size_t name_length;
	const char *label; /* as in Member */
	bool is_escaped;
	const char *key; /* what the schema calls it: unique in the file, in the database's encoding */
	Match match;
	bool is_optional; /* with no column, it is passed over */
	bool collided;	  /* a rival took its column, in at least one record */
	Cell value;		  /* of a folder */

	/* Of the arranged batch; NULL if there are none. */
	const Cell *cells;
	const Cell *strays; /* those of the cells that found no column; others are CELL_ABSENT */
} BoundField;

typedef struct BoundColumn
{
	int holder; /* the best field bound to it, or -1 */

	/* Of the arranged batch */
	const Cell *cells; /* NULL if no field fills it */
	int field;		   /* where they come from... */
	int *fields;	   /* ... unless this says so row by row */
} BoundColumn;

typedef struct Binding
{
	Schema *schema;
	const Options *options;
	Matcher *matcher;
	Scratch *scratch;
	BoundColumn *columns;

	MemoryContext context; /* of the fields, which stay while files have the same ones */
	BoundField *fields;	   /* folders, then the variant, then the reader's in its order */
	int count;
	int capacity;
	int first_own;
	NameMap *keys;

	List *folders;	 /* of the current file */
	int checked;	 /* fields known to be the current file's */
	bool positional; /* bound by their order */
	bool uniform;	 /* every record has every field */

	int *present; /* the fields with cells in the arranged batch */
	int present_count;
} Binding;

/* Lives in the current memory context. */
extern Binding *binding_create(Schema *schema, const Options *options, Scratch *scratch);

/* Starts on a file that lies in these Folders, which the caller keeps. */
extern void binding_start(Binding *binding, List *folders);

/* Binds the fields that the reader has found by now, if there is one.  True if any were new. */
extern bool binding_update(Binding *binding, const Reader *reader);

/* Appends a column to the schema.  Fields move to it with binding_redo(). */
extern void binding_add_column(Binding *binding, const Column *column);
extern void binding_redo(Binding *binding, const Reader *reader);

/* Would a field of this name, in UTF-8, have a column? */
extern bool binding_knows_name(const Binding *binding, const char *name, size_t length);

/* Does one of the file's own fields lead to a column, among those that "counts" marks if given? */
extern bool binding_matches(const Binding *binding, const bool *counts);

/* Is there a data column that only the file's own fields can fill? */
extern bool binding_expects_fields(const Binding *binding);

/* Puts on record which fields filled which columns. */
extern void binding_learn(Binding *binding);

/* Sets the cells and strays of the fields and columns.  The binding must be up to date. */
extern void binding_arrange(Binding *binding, const Batch *batch);

/* Sets a Member for each of the record's own fields, at most "present_count"; returns how many. */
extern int binding_record_members(const Binding *binding, int record, Member *members);

static inline bool
cell_has_value(const Cell *cell)
{
	return cell->kind != CELL_ABSENT && cell->kind != CELL_NULL;
}

static inline bool
column_is_from_folder(const Binding *binding, int column)
{
	int holder = binding->columns[column].holder;

	return holder >= 0 && binding->fields[holder].kind == FIELD_FOLDER;
}

#endif

/*
 * names.h
 *	  The forms in which names are compared, and the names of new columns.
 *
 * Names are in the database's encoding, and results are palloc'd.
 */
#ifndef SCHEMA_NAMES_H
#define SCHEMA_NAMES_H

#include "schema/schema.h"

typedef enum NameForm
{
	NAME_PLAIN,		  /* "Order-ID (EU)" is order_id_eu */
	NAME_FOLDED,	  /* orderideu */
	NAME_FOLDED_CASED /* OrderIDEU */
} NameForm;

/* Empty if the name is all punctuation. */
extern char *name_in_form(const char *name, NameForm form);

/* COLUMN_DATA unless the loader fills a column of this name. */
extern ColumnRole role_of_name(const char *name, const Options *options);

/* What a column for the field at this position is called, if no other column is. */
extern char *name_for_field(const char *field, int position, const Options *options);

/* The name with "_number" at its end, cut so that it fits. */
extern char *name_numbered(const char *name, int number);

#endif

/*
 * match.h
 *	  Which column a field's name leads to.
 */
#ifndef SCHEMA_MATCH_H
#define SCHEMA_MATCH_H

#include "schema/schema.h"

typedef struct Matcher Matcher;

typedef struct Match
{
	int column;	   /* -1 if there is none */
	int rank;	   /* of two fields in one record, the lower gets the column */
	bool mapped;   /* the schema has this field on record */
	bool miscased; /* no column, but only because of readerCaseSensitive */
} Match;

/* Lives in the current memory context. */
extern Matcher *matcher_create(Schema *schema, const Options *options);

/* Takes in the column that was just appended to the schema. */
extern void matcher_add_column(Matcher *matcher);

/* "strictly" leaves out the matches that ignore case and punctuation. */
extern Match matcher_find(const Matcher *matcher, const char *field, bool strictly);

/* Records in the schema that this field fills this column from now on. */
extern void matcher_learn(Matcher *matcher, const char *field, int column);

#endif

/*
 * types.h
 *	  Choosing PostgreSQL types: from values, from declarations, from the user's words.
 */
#ifndef SCHEMA_TYPES_H
#define SCHEMA_TYPES_H

#include "nodes/pg_list.h"

#include "format/reader.h"
#include "value/rules.h"

typedef struct NamedType
{
	const char *name;
	Oid type;
	int32 typmod;
} NamedType;

/* "id BIGINT, tags ARRAY<STRING>", in PostgreSQL's or Spark's type names: a list of NamedType. */
extern List *parse_column_list(const char *text, const char *option_name);

/* Raises an error for a date pattern, time zone or separator that cannot be used. */
extern void value_rules_check(const ValueRules *rules);

/* What the values of one field have shown of its type.  Lives in the current memory context. */
typedef struct TypeGuess TypeGuess;

extern TypeGuess *guess_create(const ValueRules *rules);

/* Called for each file whose format declares the field's type; its values then need no look. */
extern void guess_declare(TypeGuess *guess, const DeclaredType *declared);

/* Takes a whole batch: its first and last cell may be those of a units or totals row. */
extern void guess_observe(TypeGuess *guess, const Cell *cells, int count);

/* The type for a new column.  A few strays among numbers or dates do not make it text. */
extern void guess_type(const TypeGuess *guess, Oid *type, int32 *typmod);

/* If the values need a type that is safely wider than the given one, changes it and says so. */
extern bool guess_widen(const TypeGuess *guess, Oid *type, int32 *typmod);

extern Spelling guess_spelling(const TypeGuess *guess);

#endif

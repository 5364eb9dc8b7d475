/*
 * script.h
 *	  A pipeline's definition, parsed: its tables and the flows that fill them.
 */
#ifndef PIPELINE_LANGUAGE_SCRIPT_H
#define PIPELINE_LANGUAGE_SCRIPT_H

#include "catalog/definitions.h"
#include "pipeline/language/fragment.h"

/* Where a statement stands in the definition. */
typedef struct Place
{
	const char *text;
	int number;
	Span span;
} Place;

typedef struct TableSpec
{
	Place place;
	RangeVar *name;
	bool is_view;
	const char
		*elements; /* its declared columns and constraints as SQL; NULL if they are inferred */
	const char *comment;
	List *column_comments; /* of DefElem */
	List *expectations;
} TableSpec;

/* Those named, or all but those. */
typedef struct ColumnChoice
{
	bool only;
	List *names;
} ColumnChoice;

typedef struct CdcSpec
{
	const char *clauses; /* all after the source, as written */
	List *keys;
	List *sequence; /* expressions; more than one for STRUCT */
	const char *delete_when;
	const char *truncate_when;
	bool ignores_nulls;
	ColumnChoice null_ignoring;
	ColumnChoice columns;
	bool keeps_history;
	ColumnChoice tracked;
} CdcSpec;

typedef struct FlowSpec
{
	Place place;
	const char *name;
	FlowKind kind;
	RangeVar *target;
	TableSpec *table;
	bool once;
	FlowQuery query;
	CdcSpec cdc;
} FlowSpec;

typedef struct Script
{
	List *tables;
	List *flows; /* "table" is set only in those that a table's own statement gives */
} Script;

extern Script script_parse(const char *text, Jsonb *variables);

/* The statements of one flow and its table, and the flow again from those. */
extern char *script_of_flow(const FlowSpec *flow);
extern FlowSpec *script_restore_flow(const char *text);

/* An error context callback, whose argument is a Place. */
extern void place_report(void *place);

/* Raises an error about a whole statement.  "hint" may be NULL. */
extern void place_refuse(const Place *place, const char *message, const char *hint)
	__attribute__((noreturn));

/* In auto_cdc.c: from KEYS on. */
extern CdcSpec script_parse_cdc(Parser *parser);

#endif

/*
 * fragment.h
 *	  The queries and expressions inside a statement, as text that PostgreSQL can parse.
 */
#ifndef PIPELINE_LANGUAGE_FRAGMENT_H
#define PIPELINE_LANGUAGE_FRAGMENT_H

#include "pipeline/language/parser.h"

typedef struct FlowQuery
{
	const char *sql; /* with "source" in place of the files or the streamed table */
	bool is_plain;	 /* just SELECT * FROM source */
	List *reads;	 /* a RangeVar for each table that it names, the streamed one too */

	/* What "source" stands for, if anything */
	bool is_streamed;
	RangeVar *table;
	const char *path;
	Jsonb *options;
} FlowQuery;

extern FlowQuery fragment_query(const Parser *parser, Span span);

/* SELECT * FROM what comes next: STREAM t, STREAM(t), a table's name, or a subquery. */
extern FlowQuery fragment_changes(Parser *parser);

/* The query of a COPY INTO, which reads FROM 'path'. */
extern FlowQuery fragment_copy_query(const Parser *parser, Span span);

extern const char *fragment_expression(const Parser *parser, Span span);

/* A column or a table constraint, as CREATE TABLE takes it. */
extern const char *fragment_table_element(Parser *parser);

#endif

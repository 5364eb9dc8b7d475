/*
 * query.h
 *	  The user's query, parsed and ready to be planned.
 *
 * To the parser, "source" has the data columns alone, so that they are all of "*" and of a
 * whole-row reference.  Behind them it then gets the loader's columns and, last, the row's origin.
 */
#ifndef WRITE_QUERY_H
#define WRITE_QUERY_H

#include "schema/schema.h"
#include "write/statement.h"

typedef struct SourceQuery
{
	Statement *statement; /* not yet planned; "columns" maps every attribute to the schema */
	Query *query;
	TupleDesc source; /* with the hidden attributes */
	int visible;	  /* the number of data columns */
	List *path;		  /* from rowwise_path() */
} SourceQuery;

extern SourceQuery *query_parse(const char *text, const Schema *schema);

/* An attribute of "source", as an expression of the outermost level. */
extern Var *query_expose(SourceQuery *query, AttrNumber attribute);

/* The attribute of "source" that this expression of the outermost level just repeats, or 0. */
extern AttrNumber query_trace(const SourceQuery *query, Expr *expression);

/* The attributes of "source" that the query reads. */
extern Bitmapset *query_reads(const SourceQuery *query);

/* An error context callback: points into this text, not the statement that it is an argument of. */
extern void query_point_into(void *text);

#endif

/*
 * rowwise.h
 *	  Makes sure that a query works row by row, and finds the way from its results to "source".
 */
#ifndef WRITE_ROWWISE_H
#define WRITE_ROWWISE_H

#include "nodes/parsenodes.h"

/* A step on the way down to "source". */
typedef struct Level
{
	Query *query;
	int index;			  /* in its range table, of "source" or of the next level */
	CommonTableExpr *cte; /* if the next level is one */
} Level;

/*
 * The Levels from the outermost to the one that reads "source".  Whole-row references along the way
 * are spelled out, so that columns can be added.  Raises an error if it is not row by row.
 */
extern List *rowwise_path(Query *query);

/* Raises an error for a statement that is not a SELECT from "source" at all. */
extern void rowwise_refuse_statement(const char *message);

#endif

/*
 * statement.h
 *	  A statement that is planned once, and run with one batch after another as "source".
 */
#ifndef WRITE_STATEMENT_H
#define WRITE_STATEMENT_H

#include "executor/execdesc.h"
#include "nodes/parsenodes.h"
#include "utils/queryenvironment.h"

#include "write/slice.h"

typedef struct Statement
{
	const char *text;
	QueryEnvironment *environment;
	EphemeralNamedRelation source;
	List *plans;

	/*
	 * The batch's column for each attribute of "source", or -1.  The last holds the row's origin.
	 */
	int *columns;

	/* Gets the origin of the row that an error arose from, or -1. */
	int *current_row;

	/* If set, called before an executor's first row. */
	void (*started)(void *arg, QueryDesc *query, const Slice *batch);
	void *arg;
} Statement;

/* The caller analyzes the text in "environment", and sets the last four fields. */
extern Statement *statement_create(const char *text, TupleDesc source);

extern void statement_plan(Statement *statement, Query *query);

/* Gives the number of rows processed. */
extern int64 statement_run(const Statement *statement, const Slice *batch, DestReceiver *receiver);

/*
 * The body of autoloader.current_batch(), which gives the running statement's rows.  It stands in
 * for "source" where an extension runs the SELECT in a portal of its own, out of a named
 * tuplestore's reach.
 */
extern void statement_return_rows(FunctionCallInfo fcinfo);

#endif

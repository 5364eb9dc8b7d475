/*
 * expect.h
 *	  Holding rows to a flow's expectations.  NULL is a violation.
 */
#ifndef WRITE_EXPECT_H
#define WRITE_EXPECT_H

#include "executor/tuptable.h"

#include "catalog/expectations.h"

/* Of a class that blames no row, so that a careful sink does not set FAIL UPDATE aside. */
#define ERRCODE_EXPECTATION_FAILED ERRCODE_WITH_CHECK_OPTION_VIOLATION

typedef struct Checker Checker;

/* For rows of this shape.  Raises an error for a condition that does not fit it. */
extern Checker *checker_create(List *expectations, TupleDesc desc);

/* Makes executor state in the current memory context: before the first row, and after an error. */
extern void checker_start(Checker *checker);

/*
 * The positions of the expectations that the row violates.  Counts nothing, so it can be repeated.
 */
extern Bitmapset *checker_judge(Checker *checker, TupleTableSlot *row);

/* Counts the row.  Gives the reason to drop it, or NULL; raises the error of FAIL UPDATE. */
extern char *checker_settle(Checker *checker, const Bitmapset *violated, TupleTableSlot *row);

/* Adds the counts to the catalog's. */
extern void checker_finish(const Checker *checker);

/* The row as a JSON object, with these names: an executor's slot may have others. */
extern char *row_as_json(TupleTableSlot *row, TupleDesc desc);

#endif

/*
 * careful.h
 *	  Finds the rows that make a step fail, by running it on parts of a batch in subtransactions.
 */
#ifndef WRITE_CAREFUL_H
#define WRITE_CAREFUL_H

#include "write/slice.h"

typedef struct CarefulStep
{
	/* Must not count on any state that it had when it raised an error. */
	void (*run)(void *arg, const Slice *part);

	/*
	 * Called outside the subtransactions, in order.  The error is in the caller's memory context.
	 */
	void (*refuse)(void *arg, int origin, ErrorData *error);

	void *arg;

	/* Where "run" keeps the origin of the row that it is working on, or -1 if it cannot tell. */
	int *current_row;
} CarefulStep;

/* The rows of one origin succeed or are refused together.  Errors that are no row's are raised. */
extern void careful_run(const CarefulStep *step, const Slice *batch);

#endif

/*
 * copy.h
 *	  Loading all that is new, now, in the caller's transaction.
 */
#ifndef LOAD_COPY_H
#define LOAD_COPY_H

#include "load/load.h"

/* Tells the user, in warnings, of whatever did not simply load. */
extern LoadTotals load_copy(Flow *flow);

#endif

/*
 * supply.h
 *	  Where each of the target's columns gets its values, given the user's query.
 */
#ifndef WRITE_SUPPLY_H
#define WRITE_SUPPLY_H

#include "write/destination.h"
#include "write/query.h"
#include "write/sink.h"

/*
 * Where one of the target's columns comes from.  With the first two set, it is a source column,
 * cast.
 */
typedef struct Supply
{
	int source; /* the source column that it repeats, or -1 */
	int result; /* its index among the plan's results, or -1 */
	int loss;	/* the result that is true if the cast dropped part of the value, or -1 */
} Supply;

/*
 * Gives a Supply a column, and marks the columns of the spec's input.  The query then returns
 * "result_count" results, the origin, and any others that are only computed.
 */
extern Supply *supply_plan(SourceQuery *query, const SinkSpec *spec, const Destination *target,
						   int *result_count);

#endif

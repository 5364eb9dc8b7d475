/*
 * query_check.h
 *	  Refusing a stream's query while there is a person to tell.
 */
#ifndef PIPELINE_QUERY_CHECK_H
#define PIPELINE_QUERY_CHECK_H

#include "load/load.h"

/* Raises an error if the flow has a query that no file could make work. */
extern void query_check(const Flow *flow);

#endif

/*
 * graph.h
 *	  Which of a pipeline's flows fills which table, and which must run before which.
 */
#ifndef PIPELINE_GRAPH_H
#define PIPELINE_GRAPH_H

#include "pipeline/language/script.h"

/*
 * Gives each table its schema and each flow its table, and returns the flows with each after those
 * that it reads from.  Refuses a cycle.
 */
extern List *graph_order(const Script *script);

#endif

/*
 * incremental.h
 *	  The queries whose result can be brought up to date from new rows alone.
 */
#ifndef PIPELINE_VIEW_INCREMENTAL_H
#define PIPELINE_VIEW_INCREMENTAL_H

#include "nodes/parsenodes.h"

typedef enum AggregateKind
{
	AGGREGATE_OTHER,
	AGGREGATE_COUNT,
	AGGREGATE_SUM,
	AGGREGATE_AVG,
	AGGREGATE_MIN,
	AGGREGATE_MAX
} AggregateKind;

typedef struct Incremental
{
	Query *query;
	Oid table;
	bool is_grouped;
	List *groups;	  /* expressions */
	List *aggregates; /* Aggrefs, each once */
} Incremental;

/* NULL unless the query filters or groups one table that loads fill, by steady expressions. */
extern Incremental *incremental_plan(Query *query);

extern AggregateKind aggregate_kind(const Aggref *aggregate);

/* An expression of the query's table, or one whose Vars are this other table's, as SQL. */
extern char *incremental_deparse(Node *expression, Oid relid);
extern char *incremental_results(List *targets, Oid relid);

/* FROM and WHERE for the query's rows among those of this SELECT. */
extern char *incremental_from(const Incremental *plan, const char *select);

#endif

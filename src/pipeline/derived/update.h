/*
 * update.h
 *	  One update of a flow that reads tables: what the three kinds of such flows share.
 *
 * Their SQL runs with the owner's rights, and reads in the snapshot that the inbox was taken in.
 */
#ifndef PIPELINE_DERIVED_UPDATE_H
#define PIPELINE_DERIVED_UPDATE_H

#include "utils/queryenvironment.h"

#include "catalog/history.h"
#include "catalog/inbox.h"
#include "pipeline/language/script.h"

typedef struct Update
{
	FlowDef *def;
	const FlowSpec *spec;
	List *expectations;
	Oid upstream; /* the table whose loads it reads, or InvalidOid */
	void *own;	  /* from a kind's "shape" to its "apply" */

	Snapshot snapshot; /* NULL while only a shape is to be committed */
	Inbox inbox;
	EphemeralNamedRelation staged;
	RowCounts rows;
} Update;

typedef struct FlowMethods
{
	/* Makes the table or brings its columns up to date, and checks the flow's SQL against it. */
	void (*shape)(Update *update);

	/* Deals with the inbox. */
	void (*apply)(Update *update);
} FlowMethods;

extern const FlowMethods append_methods;
extern const FlowMethods cdc_methods;
extern const FlowMethods view_methods;

/* Analyzes a SELECT, which must change nothing. */
extern Query *update_analyze(const char *sql);
extern TupleDesc update_describe(const char *sql);

/* Gives the number of rows changed.  The statement may read "__staged". */
extern int64 update_run(const Update *update, const char *format, ...) pg_attribute_printf(2, 3);

/*
 * Puts a query's rows in "__staged", save those that expectations drop, which become bad records.
 */
extern void update_stage(Update *update, const char *sql, List *expectations);

extern void update_keep_bad_row(History *history, LoadRecord *load, const char *json,
								const char *reason);

#endif

/*
 * plan.h
 *	  Planning a read, for a foreign table and for read_files alike.
 */
#ifndef FDW_PLAN_H
#define FDW_PLAN_H

#include "nodes/pathnodes.h"
#include "nodes/plannodes.h"

#include "schema/schema.h"
#include "store/source.h"

typedef struct ReadEstimate
{
	double files;
	double bytes;
	double rows;
	bool is_complete; /* all files were listed; else the numbers are a guess from the first ones */
	bool may_have_keys; /* false if the listed files lie in no key=value folder */
} ReadEstimate;

/* From a short listing.  A source that is NULL or cannot be listed gets a default. */
extern ReadEstimate plan_estimate(const Source *source, const Options *options,
								  const Schema *schema);

extern double plan_pages(const ReadEstimate *estimate);

/* The indexes of the columns that the rest of the query, or these RestrictInfos, use. */
extern List *plan_needed_columns(RelOptInfo *rel, List *restrictions, const Schema *schema,
								 bool *whole_row);

/* The relation's conditions that may be tried early, and on values of no row. */
extern List *plan_conditions(RelOptInfo *rel);

/* Can these columns be converted in parallel mode, which allows no subtransaction? */
extern bool plan_is_parallel_safe(TupleDesc desc);

/* If they cannot, keeps the rest of the plan from entering that mode too. */
extern void plan_check_parallel_mode(PlannedStmt *statement, TupleDesc desc);

/* How many workers could share the read; maybe none. */
extern int plan_workers(RelOptInfo *rel, const ReadEstimate *estimate);

/* Sets the rows and costs of a path whose parent and parallel_workers are set. */
extern void plan_cost(Path *path, const ReadEstimate *estimate);

#endif

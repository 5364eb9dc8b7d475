/*
 * totals.h
 *	  The running totals behind a grouped view: a row a group, in the flow's companion table.
 */
#ifndef PIPELINE_VIEW_TOTALS_H
#define PIPELINE_VIEW_TOTALS_H

#include "pipeline/derived/update.h"
#include "pipeline/view/incremental.h"

/*
 * Makes the table if it is missing or of another shape.  True if so: then it has yet to be filled.
 */
extern bool totals_shape(const Update *update, const Incremental *plan);

/*
 * An INSERT that adds the rows of this SELECT to the totals, and returns the groups that it
 * touched.
 */
extern char *totals_add(const Update *update, const Incremental *plan, const char *select);

/* A SELECT of the view's rows from this table or WITH query of totals. */
extern char *totals_select(const Update *update, const Incremental *plan, const char *totals);

#endif

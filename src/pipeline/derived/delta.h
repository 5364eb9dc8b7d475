/*
 * delta.h
 *	  Finding the rows of some loads in a table of any size.
 */
#ifndef PIPELINE_DERIVED_DELTA_H
#define PIPELINE_DERIVED_DELTA_H

#include "pipeline/derived/update.h"
#include "schema/schema.h"

/* Do its rows say which load brought them? */
extern bool delta_is_possible(Oid relid);

/* Gives the table a BRIN index on _load_id, if it has no index on that and the user owns it. */
extern void delta_make_index(Oid relid);

/* What a flow's query knows as "source": the columns of this SELECT. */
extern Schema *delta_schema(const char *sql);

/* A SELECT of the upstream table's rows: all, or those of the inbox's loads. */
extern char *delta_select(const Update *update, bool whole);

/*
 * Around the planning of a SELECT that is not whole: has it use the index.  Gives a nesting level.
 */
extern int delta_begin(const Update *update, bool whole);
extern void delta_end(int level);

#endif

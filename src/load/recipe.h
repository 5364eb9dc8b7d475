/*
 * recipe.h
 *	  What is kept with a load, so that what it set aside can be tried again in the same way.
 */
#ifndef LOAD_RECIPE_H
#define LOAD_RECIPE_H

#include "load/load.h"
#include "scan/scan.h"

extern Jsonb *recipe_make(const Flow *flow, const FileShape *shape, MemoryContext context);

/* With no recipe, that of a CSV file with a header. */
extern FileShape recipe_shape(Jsonb *recipe);

/* A flow into this table, whose source has names but no store.  Either argument may be NULL. */
extern Flow *recipe_flow(Oid relid, Jsonb *recipe, Jsonb *overrides);

/* Gives a query the search_path and time zone that it had, until the GUC nest level ends. */
extern void recipe_apply_settings(Jsonb *recipe);

#endif

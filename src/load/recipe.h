/*
 * recipe.h
 *	  What is kept beside a bad record, so that it can be tried again the way it was loaded.
 */
#ifndef LOAD_RECIPE_H
#define LOAD_RECIPE_H

#include "load/load.h"

extern Jsonb *recipe_make(const Flow *flow, MemoryContext context);

/* A flow into this table.  Its source has names, but no store. */
extern Flow *recipe_flow(Jsonb *recipe, Oid relid);

#endif

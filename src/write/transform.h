/*
 * transform.h
 *	  The user's row-by-row query over "source".
 */
#ifndef WRITE_TRANSFORM_H
#define WRITE_TRANSFORM_H

#include "schema/schema.h"

/*
 * The query's result columns, with the loader's columns left out of "*".  Raises an error if it is
 * not a row-by-row SELECT from source.
 */
extern TupleDesc transform_describe(const char *query, const Schema *source);

#endif

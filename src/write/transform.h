/*
 * transform.h
 *	  The user's row-by-row query over "source".
 */
#ifndef WRITE_TRANSFORM_H
#define WRITE_TRANSFORM_H

#include "schema/schema.h"
#include "write/destination.h"
#include "write/sink.h"

typedef struct Transform Transform;

/*
 * The query's result columns, with the loader's columns left out of "*".  Raises an error if it is
 * not a row-by-row SELECT from source.
 */
extern TupleDesc transform_describe(const char *query, const Schema *source);

/* Plans the query to give the target's columns, and marks those of the spec's input. */
extern Transform *transform_create(const SinkSpec *spec, Destination *target);

/*
 * Starts on a batch of source rows; runs the query on parts of it, in order; and gives the results
 * of the runs that raised no error.  These live in the memory context of the first call.
 */
extern void transform_begin(Transform *transform);
extern void transform_run(Transform *transform, const Slice *part);
extern Slice transform_end(Transform *transform, const Slice *input);

#endif

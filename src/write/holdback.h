/*
 * holdback.h
 *	  Which rows of an upsert wait in a backlog, and what is learned when the table refuses one.
 */
#ifndef WRITE_HOLDBACK_H
#define WRITE_HOLDBACK_H

#include "write/stages.h"

typedef struct Holdback Holdback;

/* NULL if the sink's rows must be written as they come. */
extern Holdback *holdback_create(Sink *sink);

/* Takes the place of stages_write(). */
extern void holdback_put(Holdback *holdback, Slice batch);

/* Is it writing rows of earlier batches? */
extern bool holdback_is_draining(const Holdback *holdback);

/* Writes the rest.  False if a row was refused too late, so that the load must be done again. */
extern bool holdback_finish(Holdback *holdback);

#endif

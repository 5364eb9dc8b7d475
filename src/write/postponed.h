/*
 * postponed.h
 *	  The constraints that can be judged only when all rows are in: deferrable ones, and foreign
 *	  keys from a table to itself.
 */
#ifndef WRITE_POSTPONED_H
#define WRITE_POSTPONED_H

#include "nodes/execnodes.h"

#include "write/sink.h"
#include "write/destination.h"

typedef struct Postponed Postponed;

extern bool postponed_takes(Relation rel, const Trigger *trigger);

extern Postponed *postponed_create(Destination *target);

/* From now on, a row that breaks a constraint is noted in "hindsight" and is no error. */
extern void postponed_set_hindsight(Postponed *postponed, SinkHindsight *hindsight);
extern bool postponed_blames_rows(const Postponed *postponed);

/*
 * Announces the sink's next input rows.  Sets "refusals" for those that an earlier try found bad.
 */
extern void postponed_begin_rows(Postponed *postponed, int count, ErrorData **refusals);

/* Makes this executor hand us the events of the relation's triggers that we take. */
extern void postponed_arm(Postponed *postponed, ResultRelInfo *info, EState *estate);

/* Events are kept only from a write that gets from the first of these calls to the second. */
extern void postponed_begin_write(Postponed *postponed);
extern void postponed_end_write(Postponed *postponed);

/* Fires the triggers.  False if rows were added to the hindsight. */
extern bool postponed_finish(Postponed *postponed);

#endif

/*
 * contact.h
 *	  A flow's source and queue, which a worker keeps from turn to turn.
 */
#ifndef PIPELINE_CONTACT_H
#define PIPELINE_CONTACT_H

#include "pipeline/runner.h"
#include "store/watch.h"

/* Do the options name a cloud's queue, to be used in place of listing? */
extern bool uses_queue(const Options *options);

/* Checks the owner's rights, unless none has changed since the last time. */
extern const Source *contact_source(Runner *runner);

extern Watch *contact_queue(Runner *runner);

/* Has the next turn connect anew.  Messages that are not acknowledged yet will come again. */
extern void contact_expire(int64 flow);

#endif

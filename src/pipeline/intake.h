/*
 * intake.h
 *	  How files come into a flow's backlog: by listing, from inotify, or from a queue.
 */
#ifndef PIPELINE_INTAKE_H
#define PIPELINE_INTAKE_H

#include "load/hash_set.h"
#include "pipeline/runner.h"

/* The versions of local files that this turn has heard were closed, by ledger_version_key(). */
extern HashSet intake_closed_files(Runner *runner, List **announced);

/* Lists if that is due, and takes the turn's events and the queue's messages.  Commits. */
extern void intake_run(Runner *runner, List *announced);

#endif

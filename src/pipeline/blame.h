/*
 * blame.h
 *	  How far a process's death counts against the files that it was working on.
 */
#ifndef PIPELINE_BLAME_H
#define PIPELINE_BLAME_H

#include "datatype/timestamp.h"

/* How many deaths of its own process a file is allowed.  The first may be a whole batch's. */
#define MAX_CRASHES 5

/* What a death costs.  None is free, as a file may also be the ruin of another process. */
#define BLAME_OWN 10
#define BLAME_SERVER_LOST 5
#define BLAME_BYSTANDER 1
#define MAX_BLAME (MAX_CRASHES * BLAME_OWN)

/* "work" is unique in the database.  Watching also ends when a transaction aborts. */
extern void blame_watch(int64 work);
extern void blame_unwatch(void);

/* Did the server itself stop the process that was watching this work?  Says so only once. */
extern bool blame_was_bystander(int64 work);

/* For a batch whose process is known to have died.  Its claim is the work that was watched. */
extern int blame_for_death(TimestampTz claim);

#endif

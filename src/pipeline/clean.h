/*
 * clean.h
 *	  cleanSource: moving or deleting files that are safely loaded.
 */
#ifndef PIPELINE_CLEAN_H
#define PIPELINE_CLEAN_H

#include "pipeline/runner.h"

typedef struct Cleaner
{
	Runner *runner;
	const Source *destination; /* NULL to delete */
	List *claimants;		   /* the flows of this database that could want the same files */

	/* Results */
	int64 cleaned;
	bool stalled;			/* for want of a standby */
	TimestampTz settled_by; /* when the files that wait only for settleTime are due, or 0 */
	TimestampTz due;		/* of the next round */
	const char *trouble;	/* the first */
} Cleaner;

/* Raises an error unless the current user may clean so.  Gives the folder to move to, or NULL. */
extern const Source *clean_check(const Source *source, const Options *options);

extern Cleaner *clean_begin(Runner *runner);

/* Cleans those of the listed files whose time has come.  Commits. */
extern void clean_files(Cleaner *cleaner, const FileInfo *files, int count);

#endif

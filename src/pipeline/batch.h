/*
 * batch.h
 *	  Sharing a flow's PENDING files out among processes.
 */
#ifndef PIPELINE_BATCH_H
#define PIPELINE_BATCH_H

#include "load/hash_set.h"
#include "pipeline/runner.h"

typedef struct FileBatch
{
	TimestampTz claim;
	FileInfo *files;		 /* in the order to load them */
	ItemPointerData *places; /* of their ledger rows */
	int count;
	TimestampTz seen_since; /* each was looked at then or later */
	bool all_new;			/* no part of any is loaded */

	/* What is left; the times are sure only if there is no more. */
	bool more;
	TimestampTz next_retry; /* DT_NOEND for none */
	TimestampTz settled_by; /* when the last held-back record is due, or 0 */
	bool others_at_work;	/* another process holds files that may come back */
} FileBatch;

/* Claims the next files that were found by "horizon".  The caller commits that. */
extern FileBatch batch_claim(Runner *runner, TimestampTz horizon);

/* After the commit that removed the batch's claim. */
extern void batch_finish(const FileBatch *batch);

/* The files that any flow is loading into the runner's table, for batch_has_file(). */
extern HashSet batch_files_at_work(const Runner *runner);
extern bool batch_has_file(const HashSet *claimed, const char *url);

#endif

/*
 * pending.h
 *	  A flow's queue of files, which is the ledger's PENDING rows.
 */
#ifndef PIPELINE_PENDING_H
#define PIPELINE_PENDING_H

#include "load/discover.h"
#include "pipeline/runner.h"

/* How many deaths of its process a file is allowed.  The first may have been a whole batch's. */
#define MAX_CRASHES 5

/*
 * Makes PENDING those of the files that call for a load.  False if some were in another's hands,
 * and so must be looked at again.
 */
extern bool pending_add(Runner *runner, const Discovery *found);

typedef struct FileBatch
{
	TimestampTz claim;
	FileInfo *files; /* in the order to load them */
	int count;

	/* What is left; the times are sure only if there is no more. */
	bool more;
	TimestampTz next_retry; /* DT_NOEND for none */
	TimestampTz settled_by; /* when the last held-back record is due, or 0 */
	bool others_at_work;	/* another process holds files that may come back */
} FileBatch;

/* Is there no file of this flow to load, now or later? */
extern bool pending_is_empty(Runner *runner);

/* Claims the next files that were found by "horizon".  The caller commits that. */
extern FileBatch pending_claim(Runner *runner, TimestampTz horizon);

/* After the commit that removed the batch's claim. */
extern void pending_finish(const FileBatch *batch);

#endif

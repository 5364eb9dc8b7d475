/*
 * pending.h
 *	  A flow's queue of files, which is the ledger's PENDING rows.
 */
#ifndef PIPELINE_PENDING_H
#define PIPELINE_PENDING_H

#include "load/discover.h"
#include "pipeline/runner.h"

/*
 * Makes PENDING those of the files that call for a load.  False if some were in another's hands,
 * and so must be looked at again.
 */
extern bool pending_add(Runner *runner, const Discovery *found);

/* Is there no file of this flow to load, now or later? */
extern bool pending_is_empty(Runner *runner);

static inline bool
entry_is_ours(const Flow *flow, const LedgerEntry *entry)
{
	return entry->stream_name != NULL && strcmp(entry->stream_name, flow->stream_name) == 0;
}

#endif

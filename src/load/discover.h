/*
 * discover.h
 *	  Which files of a source a table has not dealt with yet.
 */
#ifndef LOAD_DISCOVER_H
#define LOAD_DISCOVER_H

#include "load/load.h"

typedef struct Discovery
{
	FileInfo *files; /* new, changed or PENDING: oldest first, then by name */
	int count;
	int64 settled; /* the others */
} Discovery;

/* Lists the flow's source against the ledger; all is new if there is no table, or with "force". */
extern Discovery discover_files(const Flow *flow);

#endif

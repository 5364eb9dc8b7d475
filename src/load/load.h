/*
 * load.h
 *	  Files, rows and ledger in one transaction.
 */
#ifndef LOAD_LOAD_H
#define LOAD_LOAD_H

#include "nodes/primnodes.h"

#include "catalog/ledger.h"
#include "store/source.h"

/* A source, an optional query and a table. */
typedef struct Flow
{
	RangeVar *target;
	Oid relid; /* InvalidOid until the table is found or made */
	const Source *source;
	const Options *options;
	const char *query;
	const char *stream_name; /* NULL for copy_into */
	List *expectations;
} Flow;

static inline bool
flow_runs_user_code(const Flow *flow)
{
	return flow->query != NULL || flow->expectations != NIL;
}

typedef struct LoadTotals
{
	int64 files_loaded;
	int64 files_skipped;
	int64 files_failed;
	int64 files_failed_before; /* among the skipped */
	int64 files_changed;	   /* among the skipped */
	int64 files_deferred;	   /* left PENDING, or to another transaction */
	RowCounts rows;
	const char *first_rescue;
	const char *first_rejection;
	const char *first_change;
	const char *first_failure; /* of a file that is FAILED or deferred */
	List *samples;			   /* for a dry run: the reasons of some bad records and failed files */
} LoadTotals;

typedef struct LoadRun
{
	Flow *flow;
	MemoryContext context; /* holds the flow, the files and the totals across commits */

	/*
	 * Commits and starts a new transaction, with an active snapshot before and after.  NULL for
	 * copy_into, which works within its caller's.
	 *
	 * With it the run is a stream's.  DDL gets a short transaction of its own.  A file that cannot
	 * load becomes FAILED, or after a passing fault PENDING with a later "retry_at", and the run
	 * goes on.  A file that another transaction has claimed is passed over.  The last record of a
	 * file that is not complete is held back, leaving it PENDING until settleTime has passed.
	 */
	void (*commit)(void);

	Oid owner;	  /* of the table's history, as load_prepare_target() found it */
	bool all_new; /* nothing of these files was known to be loaded, by their paths */
	const ItemPointerData *places; /* optional: where their ledger rows were at the claim */
	LoadTotals totals;
	ErrorData *halted; /* by FAIL UPDATE, at a file that is left with those after it */
} LoadRun;

/*
 * Sets flow->relid, creating the table from these files if need be, and checks that the current
 * user may load into it and that it can keep the promise.  False if there is no table and the
 * files, which may be none, show no column.
 */
extern bool load_prepare_target(LoadRun *run, const FileInfo *files, int count);

/*
 * Settles each file, in this order: loads it or its new part, or notes that it is the same, renamed
 * or changed.  The target must be prepared.  The last of the work is left for the caller to commit.
 * A stream claims the files, and looks them up again, before it calls this.
 */
extern void load_files(LoadRun *run, const FileInfo *files, int count);

#endif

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
	bool all_new;  /* the ledger knows none of their paths */
	int64 settled; /* the others */
} Discovery;

/* Lists the flow's source against the ledger; all is new if there is no table, or with "force". */
extern Discovery discover_files(const Flow *flow);

/* The same a part at a time, in memory that does not grow with the files.  It outlasts commits. */
typedef struct Sieve Sieve;

/* "start_after" may be NULL. */
extern Sieve *sieve_open(const Flow *flow, const char *start_after);

/* False at the end.  The files are in the store's order, and last until the next call. */
extern bool sieve_next(Sieve *sieve, Discovery *part);

/* The greatest URL listed so far, or NULL. */
extern const char *sieve_last_url(const Sieve *sieve);

/* Was this version of the file listed, and passed over as FAILED? */
extern bool sieve_saw_failed(const Sieve *sieve, const FileInfo *file);

/* A stream goes past a folder that it may not read.  This raises that error afterwards. */
extern void sieve_raise_refusal(const Sieve *sieve);

/* Does this version of a file that the ledger knows call for a load? */
extern bool discover_wants(const Flow *flow, const LedgerEntry *entry, const FileInfo *file);

/* For qsort(): the order in which FileInfos are loaded. */
extern int compare_load_order(const void *a, const void *b);

#endif

/*
 * amend.h
 *	  Changing what the ledger says of files, at the word of the table's owner.
 *
 * A pattern is a glob.  An absolute path or URL matches from the start, anything else at any
 * folder, and a match on a folder takes all below it.  Each call gives the number of files that it
 * changed.
 */
#ifndef LOAD_AMEND_H
#define LOAD_AMEND_H

#include "load/load.h"

extern int64 amend_retry(Oid relid, const char *pattern);
extern int64 amend_skip(Oid relid, const char *pattern);
extern int64 amend_reload(Oid relid, const char *pattern);
extern int64 amend_forget(Oid relid, const char *pattern);

/* Marks as skipped the files of the flow's source that the ledger does not know. */
extern int64 amend_skip_unknown(const Flow *flow);

/* The prefixes are canonical, and whole segments. */
extern int64 amend_relocate(Oid relid, const char *old_prefix, const char *new_prefix);

/* Where that takes a URL; NULL if it is not under the old prefix. */
extern const char *url_relocate(const char *url, const char *old_prefix, const char *new_prefix);

#endif

/*
 * evolve.h
 *	  Adding and widening columns for a file.
 */
#ifndef LOAD_EVOLVE_H
#define LOAD_EVOLVE_H

#include "load/target.h"

/*
 * Makes the changes that the first of these files calls for, as far as they can be made.  The
 * others serve as a sample if a query's "source" is not known yet.  With "impatient", waiting for
 * the table's lock soon ends in ERRCODE_LOCK_NOT_AVAILABLE.  "has_read" is set once the files are
 * read, which helps to place an error.
 */
extern void evolve(const Flow *flow, const FileInfo *files, int count, bool impatient,
				   bool *has_read);

/* A SchemaChange for each result of the flow's query that no column of the table takes. */
extern List *evolve_unmatched_results(const Flow *flow, const Layout *layout);

/* Raises the error for the first of those. */
extern void evolve_refuse_result(const Flow *flow, List *unmatched) __attribute__((noreturn));

/* Does the other type hold all of this one's values, and more? */
extern bool evolve_is_narrower(Oid type, Oid other);

#endif

/*
 * first_table.h
 *	  Waiting for the files that a stream's table is made from.
 */
#ifndef PIPELINE_FIRST_TABLE_H
#define PIPELINE_FIRST_TABLE_H

#include "load/hash_set.h"
#include "pipeline/runner.h"

/*
 * Finds or makes the table, and commits.  False if no file shows a column yet; if one is still
 * being written, the next turn is due when it has settled.
 */
extern bool first_table_make(Runner *runner, const HashSet *closed);

#endif

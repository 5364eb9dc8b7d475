/*
 * create.h
 *	  Making a flow's table from its first files.
 */
#ifndef LOAD_CREATE_H
#define LOAD_CREATE_H

#include "load/load.h"
#include "schema/schema.h"

/* Sets flow->relid, also if another has just made the table.  False if the files show no column. */
extern bool create_target(Flow *flow, const FileInfo *files, int count);

/* The columns that every table of ours gets. */
extern Schema *schema_for_new_table(const Options *options);

#endif

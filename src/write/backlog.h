/*
 * backlog.h
 *	  Rows of an upsert, held back over many batches so that a repeated key is written seldom.
 */
#ifndef WRITE_BACKLOG_H
#define WRITE_BACKLOG_H

#include "write/destination.h"

typedef struct Backlog Backlog;

/* "write" gets up to BATCH_ROWS rows at a time, whose origins are only their places. */
extern Backlog *backlog_create(const Destination *target,
							   void (*write)(void *arg, const Slice *rows), void *arg);

/* Copies the rows.  True if it is now full. */
extern bool backlog_add(Backlog *backlog, const Slice *batch);

/* Writes the rows that no other overrules, in the order that they came, and forgets all. */
extern void backlog_drain(Backlog *backlog);

#endif

/*
 * locks.h
 *	  The locks by which runners and changes to definitions keep out of each other's way.
 *
 * They show as advisory locks, but belong to the default lock method: so an aborted transaction
 * frees those that were taken for the session, and pg_advisory_unlock_all() does not.
 */
#ifndef PIPELINE_LOCKS_H
#define PIPELINE_LOCKS_H

#include "storage/lock.h"

typedef enum PipelineLock
{
	LOCK_DEFINITIONS = 0x5001, /* held by any transaction that changes one, until it ends */
	LOCK_PIPELINE_NAME,
	LOCK_TURN, /* of a flow: shared over a turn, exclusive while CALL run makes sure of its work */
	LOCK_PIPELINE, /* shared over a batch, exclusive for a change */
	LOCK_CLAIMING, /* of a flow, while a batch is chosen */
	LOCK_CLAIM,	   /* of a batch, for as long as its process works on it */
	LOCK_TIDYING,
	LOCK_TARGET /* of a table, by its name, for a flow that fills it from other tables */
} PipelineLock;

/* Until the transaction ends. */
extern void pipeline_lock(PipelineLock kind, int64 key, LOCKMODE mode);

/* Until it is let go, across commits.  Gives false if it is taken and "wait" is not set. */
extern bool pipeline_hold(PipelineLock kind, int64 key, LOCKMODE mode, bool wait);
extern void pipeline_let_go(PipelineLock kind, int64 key, LOCKMODE mode);

/* Does no other process hold it?  With "wait", returns when none does. */
extern bool pipeline_lock_is_free(PipelineLock kind, int64 key, bool wait);

#endif

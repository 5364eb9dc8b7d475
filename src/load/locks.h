/*
 * locks.h
 *	  Locks on what has no row or table to lock.
 */
#ifndef LOAD_LOCKS_H
#define LOAD_LOCKS_H

#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/inval.h"

/* The last field of an advisory lock's tag.  SQL's own advisory locks use only 1 and 2. */
typedef enum LoadLock
{
	LOCK_TABLE_NAME = 0x4c01, /* a table that is about to be made */
	LOCK_SOURCE_SCHEMA,		  /* the columns of a query's "source" */
	LOCK_CONTENTS			  /* which contents a table has, for skipDuplicateContent */
} LoadLock;

/* Exclusive, until the transaction ends. */
static inline void
lock_for_loading(LoadLock kind, Oid object, uint32 key)
{
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, object, key, kind);
	(void) LockAcquire(&tag, ExclusiveLock, false, false);
	AcceptInvalidationMessages();
}

/* Shared, until the transaction ends.  False if that would take waiting. */
static inline bool
share_for_loading(LoadLock kind, Oid object)
{
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, object, 0, kind);
	return LockAcquire(&tag, ShareLock, false, true) != LOCKACQUIRE_NOT_AVAIL;
}

#endif

/*
 * locks.c
 *	  The locks of pipelines.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "pipeline/locks.h"

static LOCKTAG
tag_of(PipelineLock kind, int64 key)
{
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, (uint32) (key >> 32), (uint32) key, kind);
	tag.locktag_lockmethodid = DEFAULT_LOCKMETHOD;
	return tag;
}

void
pipeline_lock(PipelineLock kind, int64 key, LOCKMODE mode)
{
	LOCKTAG tag = tag_of(kind, key);

	(void) LockAcquire(&tag, mode, false, false);
}

bool
pipeline_hold(PipelineLock kind, int64 key, LOCKMODE mode, bool wait)
{
	LOCKTAG tag = tag_of(kind, key);

	return LockAcquire(&tag, mode, true, !wait) != LOCKACQUIRE_NOT_AVAIL;
}

void
pipeline_let_go(PipelineLock kind, int64 key, LOCKMODE mode)
{
	LOCKTAG tag = tag_of(kind, key);

	LockRelease(&tag, mode, true);
}

bool
pipeline_lock_is_free(PipelineLock kind, int64 key, bool wait)
{
	if (!pipeline_hold(kind, key, ShareLock, wait))
		return false;
	pipeline_let_go(kind, key, ShareLock);
	return true;
}

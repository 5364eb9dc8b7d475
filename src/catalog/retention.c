/*
 * retention.c
 *	  Dropping history that is no longer wanted.
 */
#include "postgres.h"

#include "catalog/inbox.h"
#include "catalog/retention.h"

void
retention_drop_loads(Datum file_ids)
{
	GATE("DELETE FROM autoloader.load l"
		 " WHERE (load_id = ANY ($1) OR file_id = ANY ($1) AND file_id <> load_id)"
		 " AND NOT EXISTS (SELECT FROM autoloader.bad_record WHERE load_id = l.load_id)",
		 ARG(INT8ARRAYOID, file_ids));
}

void
retention_drop_bad_records(Oid target, const char *stream_name, TimestampTz before)
{
	GATE("DELETE FROM autoloader.bad_record b USING autoloader.load l"
		 " WHERE b.target = $1 AND b.rejected_at < $3 AND l.load_id = b.load_id"
		 " AND l.stream_name = $2",
		 ARG_TABLE(target), arg_text(stream_name), ARG_TIME(before));
}

void
retention_drop_all(Oid target)
{
	inbox_announce(target, INBOX_EMPTIED);
	GATE("WITH loads AS (DELETE FROM autoloader.load WHERE target = $1),"
		 " bad AS (DELETE FROM autoloader.bad_record WHERE target = $1),"
		 " progress AS (UPDATE autoloader.flow_progress"
		 "  SET (rows_loaded, rows_rescued, rows_rejected) = (0, 0, 0)"
		 "  WHERE flow IN (SELECT id FROM autoloader.flow WHERE target = $1))"
		 " DELETE FROM autoloader.file"
		 " WHERE target = $1 AND NOT (state = 's' AND content_hash IS NULL AND file_id IS NULL)",
		 ARG_TABLE(target));
}

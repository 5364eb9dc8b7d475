/*
 * retention.h
 *	  Dropping history that is no longer wanted.
 */
#ifndef CATALOG_RETENTION_H
#define CATALOG_RETENTION_H

#include "catalog/gate.h"

/* The loads of these files, given as bigint[], save those that still have bad records. */
extern void retention_drop_loads(Datum file_ids);

extern void retention_drop_bad_records(Oid target, const char *stream_name, TimestampTz before);

/* All of a table's history but its schema and the files that were skipped unread. */
extern void retention_drop_all(Oid target);

#endif

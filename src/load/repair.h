/*
 * repair.h
 *	  Putting what loads set aside into a table that can now take it.
 *
 * The options of the original load apply; "overrides", which may be NULL, replaces some of them.
 */
#ifndef LOAD_REPAIR_H
#define LOAD_REPAIR_H

#include "utils/jsonb.h"

/* Gives the number of records that are bad no longer. */
extern int64 repair_bad_records(Oid relid, Jsonb *overrides);

/* Gives the number of rows that were changed. */
extern int64 repair_rescued(Oid relid, Jsonb *overrides);

#endif

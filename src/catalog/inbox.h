/*
 * inbox.h
 *	  What each flow that reads tables has yet to deal with.
 *
 * Whoever changes a table leaves an entry for each flow that follows it, in the same transaction;
 * the flow takes the entry in the transaction of its output.  So each load is dealt with once, in
 * whatever order loads commit, and nothing is searched that grows with the history.
 */
#ifndef CATALOG_INBOX_H
#define CATALOG_INBOX_H

#include "utils/array.h"
#include "utils/snapshot.h"

#include "catalog/gate.h"

/* The values are stored. */
typedef enum InboxKind
{
	INBOX_BACKFILL = 'b', /* read all that is there */
	INBOX_CHANGED = 'c',  /* otherwise than by adding a load; only views are told */
	INBOX_EMPTIED = 'e',  /* by a full refresh or DROP TABLE */
	INBOX_REPLACED = 'r',
	INBOX_LOADED = 'l'
} InboxKind;

typedef struct Inbox
{
	bool backfill;
	bool changed;
	bool emptied;
	ArrayType *replaced; /* load ids; NULL for none */
	int64 *loaded;		 /* the same, in order */
	int loaded_count;
} Inbox;

/* The tables are those that keep history: partition roots. */
extern void inbox_announce_loads(Oid table, InboxKind kind, Datum load_ids);
extern void inbox_announce(Oid table, InboxKind kind);

/* Makes these the tables that the flow follows.  True, with a backfill due, if they were not. */
extern bool inbox_follow(int64 flow, List *tables);
extern void inbox_ask_for_backfill(int64 flow);
extern void inbox_clear(int64 flow);

extern bool inbox_is_empty(int64 flow);
extern bool inbox_has_backfill(int64 flow);

/*
 * Removes the entries that the snapshot sees: no more than so many loads, unless all is to be read.
 */
extern Inbox inbox_take(int64 flow, Snapshot snapshot, int64 most_loads);

/* The flows that should look now, as this one has had a turn: an array of "count" ids. */
extern int64 *inbox_flows_to_wake(int64 flow, int *count);

#endif

/*
 * destination.h
 *	  What every stage of a sink knows of its table.
 */
#ifndef WRITE_DESTINATION_H
#define WRITE_DESTINATION_H

#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "schema/schema.h"
#include "write/slice.h"

typedef struct DestinationColumn
{
	Expr *default_value; /* planned; NULL if there is none */
	bool checked_domain; /* its type has constraints, which NULL must meet too */
	bool required;		 /* NULL is refused before a writer sees the row */
	bool merge_key;
	bool sequence;
	bool permitted; /* the user's rights on it have been checked */
} DestinationColumn;

typedef struct Destination
{
	Relation rel;
	TupleDesc desc;
	Schema *schema;
	DestinationColumn *columns;

	bool direct;				 /* its heaps may be written without an INSERT */
	bool may_gather;			 /* nothing reads its new rows before the writer closes */
	bool managed;				 /* an extension may keep its rows elsewhere */
	bool partitions_add_checks;	 /* some have CHECK constraints of their own */
	struct Merge *merge;		 /* NULL without mergeKeys */
	struct Postponed *postponed; /* NULL if no constraint waits for the end of the load */

	/* See destination_ring() */
	MemoryContext context;
	BufferAccessStrategy ring;
	uint64 bytes_written;

	int current_row; /* the origin of the row being worked on, or -1 */
} Destination;

/* With "force_insert", the table is never direct. */
extern Destination *destination_open(Oid relid, const Options *options, bool force_insert);

/*
 * For the rows of a running INSERT, which has seen to rights and defaults.  It has no schema, and
 * is direct only if the direct writer alone gives that INSERT's result.
 */
extern Destination *destination_open_for_insert(Oid relid);
extern void destination_close(Destination *target);

/* Checks the user's rights on the columns that the batch gives values for. */
extern void destination_check_rights(Destination *target, const Slice *batch);

/* Can the direct writer do all that an INSERT into this table or partition would? */
extern bool destination_allows_direct(const Destination *target, Relation rel);

/* Announces this many more bytes, and gives the buffers to write them through; NULL for any. */
extern BufferAccessStrategy destination_ring(Destination *target, size_t bytes);

/* Does an upsert set this column in a row that exists? */
extern bool destination_updates_column(const Destination *target, int column);

/* The trigger by which materialized views learn of changes.  Loads tell them by other means. */
#define CHANGE_TRIGGER "autoloader_note_change"

static inline bool
trigger_notes_changes(const Trigger *trigger)
{
	return trigger->tgisinternal &&
		   strncmp(trigger->tgname, CHANGE_TRIGGER, strlen(CHANGE_TRIGGER)) == 0;
}

#endif

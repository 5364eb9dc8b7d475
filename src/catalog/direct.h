/*
 * direct.h
 *	  Reading and writing the extension's busiest tables without SQL, which would cost more than a
 *	  small file.
 */
#ifndef CATALOG_DIRECT_H
#define CATALOG_DIRECT_H

#include "nodes/execnodes.h"

#include "catalog/gate.h"

/* Lasts no longer than the (sub)transaction that opened it. */
typedef struct DirectTable
{
	Relation relation;
	EState *estate; /* with these, from the first write on */
	ResultRelInfo *info;
	TupleTableSlot *slot;
	TupleTableSlot **waiting; /* rows that direct_append() has yet to write */
	int waiting_count;
	size_t waiting_bytes;
	BlockNumber known_pages; /* see extend_ahead() */
	MemoryContext context;
	bool fails_at_once; /* an update meets a taken key as direct_append() does */
} DirectTable;

extern DirectTable *direct_open(const char *name);
extern void direct_close(DirectTable *table);

/*
 * The first row in this direction, as last committed, of those that the primary key has under a
 * table, and that "accepts" takes if it is given.  The result has that row or none.
 */
extern GateResult direct_first(const char *name, Oid relid, ScanDirection direction,
							   bool (*accepts)(const GateResult *row, const void *arg),
							   const void *arg);

/* Is there any such row? */
extern bool direct_has_row(const char *name, Oid relid);

/* A row is a value for each column, in order. */
extern void direct_insert(DirectTable *table, const GateArg *row);

/*
 * The same, but rows wait to be written together, at the latest by direct_close().  A key that is
 * taken is then a unique violation at once, even if its writer has not committed.
 */
extern void direct_append(DirectTable *table, const GateArg *row);
extern void direct_flush(DirectTable *table);

/* These give false, having written nothing, if another transaction is in the way. */
extern bool direct_try_insert(DirectTable *table, const GateArg *row, ItemPointer tid);
extern bool direct_try_update(DirectTable *table, const GateArg *row, ItemPointer tid, bool wait);
extern bool direct_try_delete(DirectTable *table, ItemPointer tid, bool wait);

#endif

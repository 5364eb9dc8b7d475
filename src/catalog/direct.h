/*
 * direct.h
 *	  Writing the extension's busiest tables without SQL, which would cost more than a small file.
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
	MemoryContext context;
} DirectTable;

extern DirectTable *direct_open(const char *name);
extern void direct_close(DirectTable *table);

/* A row is a value for each column, in order. */
extern void direct_insert(DirectTable *table, const GateArg *row);

/* These give false, having written nothing, if another transaction is in the way. */
extern bool direct_try_insert(DirectTable *table, const GateArg *row, ItemPointer tid);
extern bool direct_try_update(DirectTable *table, const GateArg *row, ItemPointer tid, bool wait);
extern bool direct_try_delete(DirectTable *table, ItemPointer tid, bool wait);

#endif

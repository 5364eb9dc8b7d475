/*
 * pour.h
 *	  A file on its way into the table.  Private to this folder.
 */
#ifndef LOAD_POUR_H
#define LOAD_POUR_H

#include "load/piece.h"

typedef struct Pour
{
	Group *group;
	const Task *task;
	LedgerEntry *entry;
	ScanFile request;
	LoadedPart before; /* what this piece adds to */
	LoadRecord load;
	const char *first_rejection;
	int64 last_rejected_row;
	int64 dropped;		   /* by expectations: among the rejected, but no sign of a bad file */
	int64 rescues_refused; /* rows that the scan rescued and the table did not take */
	bool claimed;
	bool repeating; /* a second pass, whose bad records the first has kept */
	MemoryContext scratch;
} Pour;

/* group.c */
extern Setback group_open(Group *group, const Task *task);
extern void group_open_sink(Group *group);

/* False calls for SETBACK_HINDSIGHT. */
extern bool group_close_sink(Group *group);

/* reject.c: the callbacks of the scan and the sink, whose argument is the Group. */
extern void reject_record(void *arg, const BadRecord *record);
extern void reject_refused_row(void *arg, int row, const ErrorData *error);
extern void reject_dropped_row(void *arg, int row, const char *reason);

/* Raises the error that fails the file for its bad records. */
extern void reject_file(Pour *pour, const char *why);

#endif

/*
 * cdc.h
 *	  What the parts of AUTO CDC share.  Private to this folder.
 *
 * An event has the table's columns, and __sequence, __delete and __truncate.  New ones are in
 * __staged; those that later events must be weighed against are kept in the flow's companion table.
 * Of two events with one key and sequence a delete wins, and otherwise the greater row, column by
 * column, so the outcome never depends on which came first.
 */
#ifndef PIPELINE_CDC_CDC_H
#define PIPELINE_CDC_CDC_H

#include "pipeline/derived/shape.h"
#include "pipeline/derived/update.h"

/* The texts are SQL. */
typedef struct Cdc
{
	const CdcSpec *spec;
	Schema *keys;
	Schema *columns; /* the keys too */
	Schema *null_ignoring;
	Schema *tracked;

	Oid relid;
	const char *target;
	const char *kept;			 /* the companion */
	const char *sequence;		 /* an event's, from the source's columns */
	const char *stored_sequence; /* the target's column for it, if only the latest event counts */
} Cdc;

/* The column's name; as text, if its type has no order. */
extern char *cdc_comparable(const Cdc *cdc, const char *column);

/* The list of values that break a tie. */
extern char *cdc_tie_values(const Cdc *cdc, const char *alias, const char *suffix);

/* For ORDER BY on "e", after the keys and the sequence: the winner of a tie first. */
extern char *cdc_tie_order(const Cdc *cdc);

/* A condition: the event "e" is later than every truncation. */
extern char *cdc_after_truncation(const Cdc *cdc);

/* These deal with __staged, and give the number of rows written. */
extern int64 cdc_apply_latest(const Update *update, const Cdc *cdc);
extern int64 cdc_replay(const Update *update, const Cdc *cdc);

#endif

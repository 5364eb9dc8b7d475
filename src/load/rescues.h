/*
 * rescues.h
 *	  Which column each rescued value belongs in now, and how its file was read.
 */
#ifndef LOAD_RESCUES_H
#define LOAD_RESCUES_H

#include "utils/hsearch.h"
#include "utils/jsonb.h"

#include "scan/convert.h"
#include "scan/scratch.h"
#include "schema/schema.h"

typedef struct Rescues
{
	Oid relid;
	Schema *schema;
	int column; /* of the rescued data */
	Scratch *scratch;
	bool saw_query; /* some values were passed over, as they were rescued before a query */

	MemoryContext context;
	HTAB *readings;
	struct Reading *default_reading;
} Rescues;

/* A rescued value that has a column now. */
typedef struct Rescue
{
	const char *key;
	int column;
	Converter *converter;
	Cell cell;
} Rescue;

/* Locks the table.  "overrides", which may be NULL, replaces some options of the loads. */
extern Rescues *rescues_open(Oid relid, Jsonb *overrides);

/* A Rescue for each value in one row's rescued data that has a column. */
extern List *rescues_in(Rescues *rescues, Jsonb *rescued);

#endif

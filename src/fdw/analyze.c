/*
 * analyze.c
 *	  ANALYZE of a foreign table: a reservoir sample of all its rows.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/sampling.h"

#include "fdw/table.h"

/* Where the row after "seen" others goes in the sample, or -1. */
static int
choose_place(ReservoirState reservoir, double *to_skip, double seen, int capacity)
{
	if (seen < capacity)
		return (int) seen;
	if (*to_skip < 0)
		*to_skip = reservoir_get_next_S(reservoir, seen, capacity);
	return (*to_skip)-- > 0 ? -1 : (int) (capacity * sampler_random_fract(&reservoir->randstate));
}

static int
acquire_sample(Relation relation, int elevel, HeapTuple *rows, int capacity, double *total,
			   double *dead)
{
	TupleDesc desc = RelationGetDescr(relation);
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "autoloader analyze", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	ReadSpec spec = table_read_spec(relation, relation->rd_rel->relowner);
	Read *read = read_begin(&spec);
	Datum *values = palloc(desc->natts * sizeof(Datum));
	bool *isnull = palloc(desc->natts * sizeof(bool));
	ReservoirStateData reservoir;
	double to_skip = -1;

	MemoryContextSwitchTo(caller);
	reservoir_init_selection_state(&reservoir, capacity);
	for (*total = *dead = 0; read_next(read, values, isnull); *total += 1)
	{
		int place = choose_place(&reservoir, &to_skip, *total, capacity);

		if (place >= 0 && *total >= capacity)
			heap_freetuple(rows[place]);
		if (place >= 0)
			rows[place] = heap_form_tuple(desc, values, isnull);
	}

	int count = (int) Min(*total, capacity);

	ereport(elevel,
			errmsg("\"%s\": %lld files contain %.0f rows; %d rows in sample",
				   RelationGetRelationName(relation), (long long) read->files_read, *total, count));
	MemoryContextDelete(context);
	return count;
}

bool
table_analyze(Relation relation, AcquireSampleRowsFunc *acquire, BlockNumber *pages)
{
	ReadSpec spec = table_read_spec(relation, relation->rd_rel->relowner);
	Listing *listing = listing_create(spec.source, spec.options, NULL, NULL);
	double bytes = 1;

	listing_reach(listing, PG_INT32_MAX);
	for (int i = 0; i < listing->count; i++)
		bytes += (double) listing->files[i].size;
	*pages = (BlockNumber) Min(ceil(bytes / BLCKSZ), PG_INT32_MAX);
	*acquire = acquire_sample;
	return true;
}

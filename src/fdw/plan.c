/*
 * plan.c
 *	  Planning a read, for a foreign table and for read_files alike.
 *
 * Planning opens no file, and lists only the first few, so that it stays quick on a huge folder.
 */
#include "postgres.h"

#include <math.h>

#include "access/sysattr.h"
#include "catalog/pg_type.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "parser/parse_coerce.h"
#include "utils/memutils.h"

#include "fdw/listing.h"
#include "fdw/plan.h"
#include "scan/convert.h"

#define FILES_LISTED 1000
#define UNLISTED_FACTOR 4
#define COMPRESSION_RATIO 4
#define DEFAULT_ROWS 1000

/* In units of cpu_tuple_cost */
#define FILE_OPENING_COST 200

/* About how many bytes a value takes as text, with its separator. */
static int
text_width(Oid type)
{
	switch (TypeCategory(type))
	{
		case TYPCATEGORY_BOOLEAN:
			return 4;
		case TYPCATEGORY_NUMERIC:
			return 6;
		case TYPCATEGORY_DATETIME:
			return type == DATEOID ? 11 : 20;
		case TYPCATEGORY_STRING:
			return 14;
		default:
			return 36;
	}
}

static bool
name_has_any(const char *url, const char *const *parts)
{
	for (; *parts != NULL; parts++)
	{
		if (strcasestr(last_dir_separator(url), *parts) != NULL)
			return true;
	}
	return false;
}

static double
bytes_per_row(const Schema *schema, const char *url)
{
	static const char *const naming[] = {"json", ".xml", NULL};
	static const char *const packed[] = {".gz",	  ".zst", ".bz2",  ".xz", ".lz4",
										 ".parq", ".orc", ".avro", NULL};
	bool has_names = name_has_any(url, naming);
	double width = 1;

	for (int i = 0; i < schema->count; i++)
	{
		const Column *column = &schema->columns[i];

		if (column->role == COLUMN_DATA)
			width += text_width(column->type) + (has_names ? (int) strlen(column->name) + 4 : 0);
	}
	return name_has_any(url, packed) ? width / COMPRESSION_RATIO : width;
}

ReadEstimate
plan_estimate(const Source *source, const Options *options, const Schema *schema)
{
	ReadEstimate estimate = {
		.files = 1, .bytes = 10 * BLCKSZ, .rows = DEFAULT_ROWS, .may_have_keys = true};

	if (source == NULL)
		return estimate;

	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "autoloader estimate", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Listing *listing = listing_create(source, options, NULL, NULL);
	Fault fault = {0};

	/* The fault may lie in a folder that the query prunes. */
	bool listed = listing_try_reach(listing, FILES_LISTED, &fault);

	if (listing->count > 0)
	{
		int factor = listing->is_complete ? 1 : UNLISTED_FACTOR;

		estimate = (ReadEstimate){
			.files = listing->count * factor, .is_complete = factor == 1, .may_have_keys = !listed};
		for (int i = 0; i < listing->count; i++)
		{
			estimate.bytes += (double) listing->files[i].size * factor;
			estimate.may_have_keys |= strchr(listing->files[i].url, '=') != NULL;
		}
		estimate.rows =
			clamp_row_est(estimate.bytes / bytes_per_row(schema, listing->files[0].url));
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	return estimate;
}

double
plan_pages(const ReadEstimate *estimate)
{
	return Max(ceil(estimate->bytes / BLCKSZ), 1);
}

static bool
has_attribute(const Bitmapset *attributes, int number)
{
	return bms_is_member(number - FirstLowInvalidHeapAttributeNumber, attributes);
}

List *
plan_needed_columns(RelOptInfo *rel, List *restrictions, const Schema *schema, bool *whole_row)
{
	Bitmapset *used = NULL;
	List *needed = NIL;
	ListCell *cell;

	pull_varattnos((Node *) rel->reltarget->exprs, rel->relid, &used);
	foreach (cell, restrictions)
		pull_varattnos((Node *) lfirst_node(RestrictInfo, cell)->clause, rel->relid, &used);
	*whole_row = has_attribute(used, 0);
	for (int i = 0; i < schema->count; i++)
	{
		if (schema->columns[i].role != COLUMN_DROPPED && (*whole_row || has_attribute(used, i + 1)))
			needed = lappend_int(needed, i);
	}
	return needed;
}

List *
plan_conditions(RelOptInfo *rel)
{
	List *conditions = NIL;
	ListCell *cell;

	foreach (cell, rel->baserestrictinfo)
	{
		RestrictInfo *restriction = lfirst_node(RestrictInfo, cell);
		Node *clause = (Node *) restriction->clause;
		Bitmapset *used = NULL;

		pull_varattnos(clause, rel->relid, &used);
		if (bms_next_member(used, -1) + FirstLowInvalidHeapAttributeNumber > 0 &&
			restriction_is_securely_promotable(restriction, rel) &&
			!contain_volatile_functions(clause) && !contain_subplans(clause))
			conditions = lappend(conditions, copyObject(clause));
	}
	return conditions;
}

bool
plan_is_parallel_safe(TupleDesc desc)
{
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(desc, i);

		if (!column->attisdropped && !converter_is_parallel_safe(column->atttypid))
			return false;
	}
	return true;
}

/* The planner takes this from functions' labels alone, and so cannot be told by a scan. */
void
plan_check_parallel_mode(PlannedStmt *statement, TupleDesc desc)
{
	if (statement->parallelModeNeeded && !plan_is_parallel_safe(desc))
		statement->parallelModeNeeded = false;
}

int
plan_workers(RelOptInfo *rel, const ReadEstimate *estimate)
{
	if (!rel->consider_parallel || !bms_is_empty(rel->lateral_relids))
		return 0;

	int workers =
		compute_parallel_worker(rel, plan_pages(estimate), -1, max_parallel_workers_per_gather);

	return (int) Min(workers, estimate->files - 1);
}

void
plan_cost(Path *path, const ReadEstimate *estimate)
{
	RelOptInfo *rel = path->parent;
	double processes = Max(path->parallel_workers + (parallel_leader_participation ? 1 : 0), 1);
	Cost per_row = cpu_tuple_cost + rel->baserestrictcost.per_tuple +
				   list_length(rel->reltarget->exprs) * cpu_operator_cost;
	Cost reading = estimate->files * FILE_OPENING_COST * cpu_tuple_cost +
				   plan_pages(estimate) * seq_page_cost + estimate->rows * per_row;

	path->rows =
		clamp_row_est((path->param_info ? path->param_info->ppi_rows : rel->rows) / processes);
	path->startup_cost = rel->baserestrictcost.startup + rel->reltarget->cost.startup;
	path->total_cost =
		path->startup_cost + reading / processes + path->rows * rel->reltarget->cost.per_tuple;
}

/*
 * read.c
 *	  All of a source's files as one stream of rows: what the wrapper and read_files execute.
 *
 * Listing keeps only a little ahead of reading, so a LIMIT ends both early.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "fdw/parallel.h"
#include "fdw/read.h"
#include "scan/raise.h"

/* How many files a store is told of before their turn. */
#define FILES_AHEAD 64

Schema *
read_schema(TupleDesc desc, const Options *options)
{
	Schema *schema = schema_from_tupdesc(desc, options);

	for (int i = 0; i < schema->count; i++)
	{
		if (schema->columns[i].role == COLUMN_GENERATED)
			schema->columns[i].role = COLUMN_DATA;
	}
	return schema;
}

Schema *
read_infer_schema(const Source *source, const Options *options)
{
	Listing *listing = listing_create(source, options, NULL, NULL);
	Schema *schema = schema_create();

	if (options->schema == NULL)
		listing_reach(listing, options->sample_files);
	schema_apply(schema, scan_infer(source, options, schema, listing->files, listing->count, 0));
	return schema;
}

/* Which rows are kept, or what is rescued, must not depend on the columns that a query uses. */
static void
mark_unneeded(const ReadSpec *spec)
{
	Schema *schema = spec->schema;
	int rescued = schema_find_role(schema, COLUMN_RESCUED);
	bool needs_all_data = rescued < 0 && spec->options->mode == PARSE_DROP_MALFORMED;
	ListCell *cell;

	for (int i = 0; i < schema->count; i++)
		schema->columns[i].unneeded = true;
	foreach (cell, spec->needed)
	{
		schema->columns[lfirst_int(cell)].unneeded = false;
		needs_all_data |= schema->columns[lfirst_int(cell)].role == COLUMN_RESCUED;
	}
	for (int i = 0; needs_all_data && i < schema->count; i++)
	{
		if (schema->columns[i].role == COLUMN_DATA || i == rescued)
			schema->columns[i].unneeded = false;
	}
}

static bool
is_needed(const Schema *schema, ColumnRole role)
{
	int column = schema_find_role(schema, role);

	return column >= 0 && !schema->columns[column].unneeded;
}

static EvolutionMode
evolution_of(const ReadSpec *spec)
{
	EvolutionMode asked = spec->options->evolution;

	if (asked == EVOLVE_DEFAULT)
		return is_needed(spec->schema, COLUMN_RESCUED) ? EVOLVE_RESCUE : EVOLVE_NONE;
	return asked == EVOLVE_FAIL || asked == EVOLVE_NONE ? asked : EVOLVE_RESCUE;
}

static bool
group_may_match(void *arg, int column, Datum min, Datum max)
{
	Read *read = arg;

	return comparisons_may_hold(read->comparisons, read->spec.evaluation, column, min, max);
}

static bool
name_may_match(void *pruner, const char *url, const FileInfo *file)
{
	return pruner_keeps(pruner, url, file, false);
}

static void
choose_columns(Read *read)
{
	const ReadSpec *spec = &read->spec;

	read->column_count = spec->projects ? list_length(spec->needed) : spec->schema->count;
	read->columns = palloc0(read->column_count * sizeof(ReadColumn));
	for (int i = 0; i < read->column_count; i++)
	{
		int index = read->columns[i].index = spec->projects ? list_nth_int(spec->needed, i) : i;

		read->columns[i].is_domain =
			get_typtype(spec->schema->columns[index].type) == TYPTYPE_DOMAIN;
	}
	if (spec->projects)
		mark_unneeded(spec);
}

Read *
read_begin(const ReadSpec *spec)
{
	Read *read = palloc0(sizeof(Read));

	read->spec = *spec;
	read->context = CurrentMemoryContext;
	choose_columns(read);
	if (spec->conditions != NIL)
		read->pruner = pruner_create(spec->conditions, spec->source, spec->options, spec->schema,
									 spec->evaluation);

	/* Rows can be numbered only if all are read. */
	if (!is_needed(spec->schema, COLUMN_ROW_NUMBER))
		read->comparisons = comparisons_create(spec->conditions);
	read->listing = listing_create(spec->source, spec->options,
								   read->pruner != NULL ? name_may_match : NULL, read->pruner);
	read->listing->tests_folders &= spec->prunes_folders;
	read->scan = scan_begin(&(ScanSpec){
		.source = spec->source,
		.options = spec->options,
		.schema = spec->schema,
		.evolution = evolution_of(spec),
		.may_match = read->comparisons != NIL ? group_may_match : NULL,
		.arg = read,
		.is_read = true,
	});
	return read;
}

/* The next files that are this process's to read, as far as that is known; NULL at the end. */
static const FileInfo *
take_files(Read *read, int *count)
{
	Listing *listing = read->listing;
	int end;

	if (read->shared != NULL)
		end = parallel_claim_files(read);
	else
	{
		listing_reach(listing, (int64) read->next_file + FILES_AHEAD);
		end = listing->count;
	}
	*count = Min(end - read->next_file, FILES_AHEAD);
	return *count > 0 ? &listing->files[read->next_file++] : NULL;
}

static bool
open_next_file(Read *read)
{
	Store *store = read->spec.source->store;
	bool tests_again = read->pruner != NULL && pruner_has_parameters(read->pruner);
	const FileInfo *files;
	int count;

	while ((files = take_files(read, &count)) != NULL && tests_again &&
		   !pruner_keeps(read->pruner, files->url, files, true))
		read->files_pruned++;
	if (files == NULL)
		return false;
	if (store->will_open != NULL)
		store->will_open(store, files, tests_again ? 1 : count);
	scan_open(read->scan, &(ScanFile){.file = files});
	read->files_read++;
	return true;
}

static void
name_row(void *arg)
{
	const Read *read = arg;

	errcontext("reading \"%s\", line %lld",
			   printable(read->listing->files[read->next_file - 1].url),
			   (long long) scan_row_line(read->scan, read->row));
}

/* Converters check a domain's values, but not its nulls. */
static void
check_domain_nulls(Read *read, const ReadColumn *column)
{
	ErrorContextCallback context = {error_context_stack, name_row, read};
	MemoryContext caller = MemoryContextSwitchTo(scan_batch_context(read->scan));

	while (read->row < read->row_count && column->states[read->row] == VALUE_PRESENT)
		read->row++;
	error_context_stack = &context;
	if (read->row < read->row_count)
		domain_check((Datum) 0, true, read->spec.schema->columns[column->index].type, NULL, NULL);
	error_context_stack = context.previous;
	read->row = 0;
	MemoryContextSwitchTo(caller);
}

static void
take_rows(Read *read, const Rows *rows)
{
	static const Datum no_values[BATCH_ROWS];
	static const uint8 all_null[BATCH_ROWS] = {[0 ... BATCH_ROWS - 1] = VALUE_NULL};

	read->row = 0;
	read->row_count = rows->count;
	for (int i = 0; i < read->column_count && rows->count > 0; i++)
	{
		ReadColumn *column = &read->columns[i];
		const RowsColumn *from = &rows->columns[column->index];

		column->values = from->values != NULL ? from->values : no_values;
		column->states = from->values != NULL ? from->states : all_null;
		if (column->is_domain)
			check_domain_nulls(read, column);
	}
}

bool
read_next_batch(Read *read)
{
	MemoryContext caller = MemoryContextSwitchTo(read->context);

	read->row = read->row_count = 0;
	while (read->row_count == 0 && (read->in_file || open_next_file(read)))
	{
		Rows *rows;
		int64 skipped = scan_result(read->scan)->groups_skipped;

		read->in_file = scan_next(read->scan, &rows) == SCAN_ROWS;
		read->groups_pruned += scan_result(read->scan)->groups_skipped - skipped;
		take_rows(read, rows);
	}
	MemoryContextSwitchTo(caller);
	return read->row_count > 0;
}

HeapTuple
read_next_tuple(Read *read, TupleDesc desc)
{
	Datum *values = palloc(desc->natts * sizeof(Datum));
	bool *isnull = palloc(desc->natts * sizeof(bool));
	HeapTuple tuple =
		read_next(read, values, isnull) ? heap_form_tuple(desc, values, isnull) : NULL;

	pfree(values);
	pfree(isnull);
	return tuple;
}

void
read_rewind(Read *read)
{
	read->next_file = read->claim_end = read->row = read->row_count = 0;
	read->in_file = false;
}

void
read_explain(Read *read, ExplainState *explain)
{
	const Listing *listing = read->listing;

	ExplainPropertyText("Path", printable(read->spec.source->url), explain);
	if (explain->analyze)
		ExplainPropertyInteger("Files Read", NULL, read->files_read, explain);
	else
	{
		listing_reach(read->listing, PG_INT32_MAX);
		ExplainPropertyInteger("Files to Read", NULL, listing->count, explain);
	}
	ExplainPropertyInteger("Files Pruned", NULL, listing->files_pruned + read->files_pruned,
						   explain);
	ExplainPropertyInteger("Folders Pruned", NULL, listing->folders_pruned, explain);
	if (read->groups_pruned > 0 || (explain->analyze && explain->format != EXPLAIN_FORMAT_TEXT))
		ExplainPropertyInteger("Row Groups Pruned", NULL, read->groups_pruned, explain);
	if (read->rows_inserted > 0 || (explain->analyze && explain->format != EXPLAIN_FORMAT_TEXT))
		ExplainPropertyInteger("Rows Inserted in Batches", NULL, read->rows_inserted, explain);
}

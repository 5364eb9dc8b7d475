/*
 * fill.c
 *	  From a batch's arranged cells to columns of Datums.
 */
#include "postgres.h"

#include "scan/loader_columns.h"
#include "scan/raise.h"
#include "scan/scan_state.h"
#include "schema/types.h"

Converter *
scan_converter(FileScan *scan, int index)
{
	const Column *column = column_as_scanned(&scan->spec.schema->columns[index]);
	ScanColumn *state = &scan->columns[index];

	if (state->converter == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(scan->context);

		state->converter = converter_create(column->type, column->typmod, column->inferred,
											&scan->spec.options->values);
		MemoryContextSwitchTo(caller);
	}
	return state->converter;
}

static bool
is_converted(const Column *column)
{
	return column->role == COLUMN_DATA && !column->unneeded;
}

static void
survey_batch(FileScan *scan, const Feed *feed)
{
	MemoryContext caller = MemoryContextSwitchTo(feed->scratch->context);

	for (int i = 0; i < scan->spec.schema->count; i++)
	{
		const Cell *cells = feed->binding->columns[i].cells;

		if (cells != NULL && scan->spec.schema->columns[i].role == COLUMN_DATA)
			scan->columns[i].spelling.shown |=
				converter_survey(scan_converter(scan, i), cells, feed->batch.count);
	}
	MemoryContextSwitchTo(caller);
}

static bool
survey_file(FileScan *scan)
{
	if (scan->survey_feed == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(scan->context);

		scan->survey_feed = feed_create(scan->spec.source, scan->spec.options, scan->spec.schema);
		MemoryContextSwitchTo(caller);
	}

	Feed *feed = scan->survey_feed;
	ScanFile file = {.file = scan->file.file, .hold_back = scan->file.hold_back};
	bool read = feed_open(feed, &file, &scan->fault);

	while (read && !feed->batch.last && (read = feed_next(feed, &scan->fault)))
		survey_batch(scan, feed);
	feed_close(feed);
	return read;
}

static void
share_spelling(FileScan *scan)
{
	Spelling shown = 0;

	for (int i = 0; i < scan->spec.schema->count; i++)
		shown |= scan->columns[i].spelling.shown;
	for (int i = 0; i < scan->spec.schema->count; i++)
		scan->columns[i].spelling.nearby = shown;
}

/*
 * Columns that nobody reads are surveyed too, so that a value does not depend on what is selected.
 */
static bool
reads_all_columns(const Schema *schema)
{
	for (int i = 0; i < schema->count; i++)
		if (schema->columns[i].role == COLUMN_DATA && schema->columns[i].unneeded)
			return false;
	return true;
}

bool
survey_spelling(FileScan *scan)
{
	const Batch *batch = &scan->feed->batch;
	bool is_whole_file =
		batch->last && scan->first_row_number == 1 && reads_all_columns(scan->spec.schema);

	if (is_whole_file || scan->file.reader != NULL)
	{
		if (batch->count > 0)
			survey_batch(scan, scan->feed);
	}
	else if (!survey_file(scan))
		return false;
	for (int i = 0; i < scan->spec.schema->count; i++)
		scan->columns[i].spelling.surveyed = true;
	share_spelling(scan);
	return true;
}

void
remember_spelling(FileScan *scan)
{
	Schema *schema = scan->spec.schema;

	for (int i = 0; i < schema->count; i++)
	{
		const ScanColumn *column = &scan->columns[i];
		Spelling shown =
			column->spelling.shown | (column->converter ? converter_told(column->converter) : 0);

		schema->learned |= (shown & ~schema->columns[i].spelling) != 0;
		schema->columns[i].spelling |= shown;
	}
}

static void
repeat_first_row(RowsColumn *out, int count)
{
	memset(out->states, out->states[0], count);
	for (int i = 1; i < count; i++)
		out->values[i] = out->values[0];
}

static bool
convert_column(FileScan *scan, int index, RowsColumn *out)
{
	const Binding *binding = scan->feed->binding;
	const Cell *cells = binding->columns[index].cells;
	ScanColumn *state = &scan->columns[index];
	SpellingState *spelling = &state->spelling;
	Converter *converter = scan_converter(scan, index);
	Arena *arena = &scan->feed->scratch->arena;
	bool is_constant = column_is_from_folder(binding, index);
	int count = is_constant ? 1 : scan->rows.count;

	Spelling assumed = spelling->assumed;

	state->misfits = converter_run(converter, cells, count, spelling, arena, out);

	/* A read cannot take rows back, so it must not give out any that rest on an assumption. */
	if (state->misfits == CONVERT_NEEDS_SURVEY ||
		(scan->spec.is_read && !spelling->surveyed && (spelling->assumed & ~spelling->shown) != 0))
	{
		if (!survey_spelling(scan))
			return false;
		spelling->assumed = assumed;
		state->misfits = converter_run(converter, cells, count, spelling, arena, out);
	}
	if (is_constant)
		repeat_first_row(out, scan->rows.count);
	return true;
}

static bool
check_spelling(FileScan *scan)
{
	const Binding *binding = scan->feed->binding;

	for (int i = 0; i < scan->spec.schema->count; i++)
	{
		if (!spelling_misread(&scan->columns[i].spelling))
			continue;
		if (!scan->spec.is_read)
			return false;
		fault_set(&scan->fault, FAULT_OPTION,
				  "field \"%.200s\" spells its dates or numbers in two ways",
				  binding->fields[binding->columns[i].holder].label);
		return fault_hint(&scan->fault, "Say which is meant, with the option \"dateFormat\", "
										"\"timestampFormat\" or \"decimalSeparator\".");
	}
	return true;
}

static void
fill_loader_column(FileScan *scan, const Column *column, RowsColumn *out)
{
	int count = scan->rows.count;

	if (column->role == COLUMN_ROW_NUMBER)
	{
		memset(out->states, VALUE_PRESENT, count);
		for (int i = 0; i < count; i++)
			out->values[i] = loader_column_cast(column, Int64GetDatum(scan->first_row_number + i));
		return;
	}
	out->values[0] = (Datum) 0;
	out->states[0] =
		column->role != COLUMN_RESCUED &&
				loader_column_value(column, scan->file.file, scan->file.load_id, &out->values[0])
			? VALUE_PRESENT
			: VALUE_NULL;
	repeat_first_row(out, count);
}

bool
fill_rows(FileScan *scan)
{
	const Schema *schema = scan->spec.schema;
	Scratch *scratch = scan->feed->scratch;
	int count = scan->rows.count = scan->feed->batch.count;

	for (int i = 0; i < schema->count; i++)
	{
		const Column *column = &schema->columns[i];
		RowsColumn *out = &scan->rows.columns[i];
		bool has_cells = is_converted(column) && scan->feed->binding->columns[i].cells != NULL;

		*out = (RowsColumn){0};
		scan->columns[i].misfits = 0;
		if (count == 0 || !(has_cells || (IS_LOADER_ROLE(column->role) && !column->unneeded)))
			continue;
		out->values = scratch_alloc(scratch, count * sizeof(Datum));
		out->states = scratch_alloc(scratch, count);
		if (!has_cells)
			fill_loader_column(scan, column, out);
		else if (!convert_column(scan, i, out))
			return false;
	}
	share_spelling(scan);
	return check_spelling(scan);
}

bool
fill_wants_widening(FileScan *scan)
{
	const Binding *binding = scan->feed->binding;

	for (int i = 0; i < scan->spec.schema->count; i++)
	{
		Column column = scan->spec.schema->columns[i];

		if (scan->columns[i].misfits == 0)
			continue;

		TypeGuess *guess = guess_create(&scan->spec.options->values);

		guess_observe(guess, binding->columns[i].cells, scan->rows.count);
		if (guess_widen(guess, &column.type, &column.typmod))
			return true;
	}
	return false;
}

/*
 * columnar.c
 *	  The reader that Parquet and ORC share: groups of rows, each read a column at a time.
 *
 * A group is worked through in windows of up to BATCH_ROWS rows.  Usually each column decodes the
 * whole window at once, which makes one batch.  A column of large values may deliver less; the
 * batch then ends there, and the other columns keep the rest of their cells for the next one.
 */
#include "format/columnar/columnar.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "codec/utf8.h"
#include "format/columnar/zone.h"
#include "format/typed_value.h"

/* In a wide file, windows shrink so that their cells fit this, and so stay in the cache. */
#define WINDOW_BYTES (2 * MEGABYTE)
#define MIN_COLUMN_BUDGET ((size_t) 32 * 1024)
#define MAX_NAME_IN_MESSAGE 100

void *
columnar_allocate(ColumnarReader *reader, size_t count, size_t size, Fault *fault)
{
	void *memory = arena_calloc(&reader->reader.arena, count, size);

	if (memory == NULL)
		fault_out_of_memory(fault);
	return memory;
}

/* Nulls are too random to branch on, so each cell is copied from one of two places. */
void
spread_values(Cell *cells, int value_count, const uint32_t *levels, uint32_t max_level, int count)
{
	static const Cell null = {.kind = CELL_NULL};

	for (int i = count - 1; i >= value_count; i--)
	{
		bool present = levels[i] == max_level;

		value_count -= present;

		const Cell *choices[] = {&null, &cells[value_count]};

		cells[i] = *choices[present];
	}
}

static bool
blame_field(const ColumnarReader *reader, int index, Fault *fault)
{
	const Field *field = &reader->reader.fields[index];
	size_t used = strlen(fault->message);
	size_t length =
		field->name_length < MAX_NAME_IN_MESSAGE ? field->name_length : MAX_NAME_IN_MESSAGE;

	if (fault->kind == FAULT_CORRUPT || fault->kind == FAULT_UNSUPPORTED ||
		fault->kind == FAULT_LIMIT || fault->kind == FAULT_OPTION)
		snprintf(fault->message + used, sizeof(fault->message) - used, " in column \"%.*s\"",
				 (int) utf8_clean_prefix(field->name, length), field->name);
	return false;
}

/* False if the bounds may not hold for the values as we deliver them. */
static bool
settle_bounds(Bounds *bounds)
{
	bool rebased = bounds->rebase != REBASE_CORRECTED;

	switch (bounds->min.kind)
	{
		case CELL_FLOAT4:
		case CELL_FLOAT8:
			if (isnan(bounds->min.real) || isnan(bounds->max.real))
				return false;

			/* Statistics leave NaN out, and PostgreSQL sorts it above every number. */
			if (!bounds->no_nan)
				bounds->max.real = NAN;
			return true;
		case CELL_DATE:
			return !rebased || bounds->min.integer >= GREGORIAN_START_DAY;
		case CELL_TIMESTAMP:
		case CELL_TIMESTAMPTZ:
			return !rebased || bounds->min.integer >=
								   JAVA_ZONE_HISTORY_START * MICROS_PER_SECOND + MICROS_PER_DAY;
		default:
			return !((bounds->min.flags | bounds->max.flags) & CELL_UNCLEAN);
	}
}

static bool
group_may_match(ColumnarReader *reader)
{
	const ReadRequest *request = &reader->request;

	for (int field = 0; request->may_match != NULL && field < reader->reader.field_count; field++)
	{
		Bounds bounds;

		if (!reader->reader.fields[field].unwanted &&
			reader->format->get_bounds(reader, field, &bounds) && settle_bounds(&bounds) &&
			!request->may_match(request->arg, field, &bounds.min, &bounds.max))
			return false;
	}
	return true;
}

static bool
open_source(ColumnarReader *reader, int field, size_t budget, Fault *fault)
{
	ColumnSource *source = reader->format->open_column(reader, field, fault);

	if (source == NULL)
		return blame_field(reader, field, fault);
	source->field = field;
	source->budget = budget;
	source->as_lists = reader->reader.fields[field].takes_lists;
	source->rows_left = reader->rows_left;
	source->cells = arena_alloc(&reader->file.arena, reader->window * sizeof(Cell));
	file_adopt(&reader->file, &source->scratch);
	reader->sources[reader->source_count++] = source;
	return source->cells != NULL || fault_out_of_memory(fault);
}

static bool
open_sources(ColumnarReader *reader, Fault *fault)
{
	const Field *fields = reader->reader.fields;
	size_t wanted = 0;

	for (int field = 0; field < reader->reader.field_count; field++)
		wanted += !fields[field].unwanted;

	int64_t window = (int64_t) (WINDOW_BYTES / sizeof(Cell) / (wanted + 1)) + 1;
	size_t budget = BATCH_BYTES / (wanted + 1) + MIN_COLUMN_BUDGET;

	window = window > BATCH_ROWS ? BATCH_ROWS : window;
	reader->window = (int) (window > reader->rows_left ? reader->rows_left : window);
	reader->records = file_allocate(&reader->file, reader->window, sizeof(Record), fault);
	reader->sources = file_allocate(&reader->file, wanted, sizeof(ColumnSource *), fault);
	reader->columns = file_allocate(&reader->file, wanted, sizeof(BatchColumn), fault);
	if (reader->records == NULL || reader->sources == NULL || reader->columns == NULL)
		return false;
	for (int field = 0; field < reader->reader.field_count; field++)
	{
		if (!fields[field].unwanted && !open_source(reader, field, budget, fault))
			return false;
	}
	return file_plan_reads(&reader->file, fault);
}

/* Leaves rows_left at 0 if the group is empty or ruled out. */
static bool
start_group(ColumnarReader *reader, Fault *fault)
{
	int64_t *line = &reader->reader.position.line;

	file_end_group(&reader->file);
	reader->source_count = 0;
	reader->group_count--;
	if (fault_if_interrupted(fault) || !reader->format->next_group(reader, fault))
		return false;
	if (reader->rows_left < 0 || reader->rows_left > INT64_MAX - *line)
		return file_damaged(&reader->file, "row count", fault);
	if (reader->rows_left == 0)
		return true;
	if (group_may_match(reader))
		return open_sources(reader, fault);
	reader->reader.groups_skipped++;
	*line += reader->rows_left;
	reader->rows_left = 0;
	return true;
}

static bool
refill(ColumnarReader *reader, ColumnSource *source, Fault *fault)
{
	source->scratch.bytes.length = 0;
	arena_reset(&source->scratch.arena);

	int count = source->fill(source, source->cells, reader->window_left, fault);

	if (count < 0 ||
		!file_account(&reader->file, source->scratch.bytes.length + source->scratch.arena.size,
					  fault))
		return blame_field(reader, source->field, fault);
	source->rows_left -= count;
	source->next = source->cells;
	source->end = source->cells + count;
	return true;
}

/* Gives the batch its columns, and as many rows as all of them have ready. */
static bool
gather_columns(ColumnarReader *reader, Batch *batch, Fault *fault)
{
	int kept = 0;

	batch->count = reader->window_left;
	for (int i = 0; i < reader->source_count; i++)
	{
		ColumnSource *source = reader->sources[i];

		if (reader->reader.fields[source->field].unwanted)
			continue;
		if (source->next == source->end && !refill(reader, source, fault))
			return false;
		if (source->end - source->next < batch->count)
			batch->count = (int) (source->end - source->next);
		reader->columns[kept] = (BatchColumn){source->field, source->next};
		reader->sources[kept++] = source;
	}
	batch->columns = reader->columns;
	batch->column_count = reader->source_count = kept;
	return true;
}

/* A dictionary's values cost us nothing to repeat, but the caller copies each. */
static size_t
batch_bytes(const ColumnarReader *reader, const Batch *batch)
{
	size_t total = 0;

	for (int i = 0; i < batch->column_count; i++)
	{
		const DeclaredType *type = &reader->reader.fields[batch->columns[i].field].declared;

		if (type->kind != CELL_STRING && type->kind != CELL_BYTES && type->kind != CELL_JSON)
			continue;
		for (int row = 0; row < batch->count; row++)
			total += batch->columns[i].cells[row].length;
	}
	return total;
}

static void
consume_rows(ColumnarReader *reader, Batch *batch)
{
	int64_t line = reader->reader.position.line;

	for (int i = 0; i < reader->source_count; i++)
		reader->sources[i]->next += batch->count;
	for (int row = 0; row < batch->count; row++)
		reader->records[row].line = ++line;
	reader->reader.position.line = line;
	reader->window_left -= batch->count;
	reader->rows_left -= batch->count;
	batch->records = reader->records;
	batch->last = reader->rows_left == 0 && reader->group_count == 0;
}

static bool
columnar_next(Reader *base, Batch *batch, Fault *fault)
{
	ColumnarReader *reader = (ColumnarReader *) base;

	*batch = (Batch){.last = true};
	while (reader->rows_left == 0)
	{
		if (reader->group_count == 0)
			return true;
		if (!start_group(reader, fault))
			return false;
	}
	if (reader->window_left == 0)
		reader->window_left =
			reader->rows_left < reader->window ? (int) reader->rows_left : reader->window;
	if (!gather_columns(reader, batch, fault))
		return false;
	while (batch->count > 1 && batch_bytes(reader, batch) > BATCH_BYTES)
		batch->count /= 2;
	consume_rows(reader, batch);
	return true;
}

static void
columnar_close(Reader *base)
{
	file_close(&((ColumnarReader *) base)->file);
}

Reader *
columnar_open(const ColumnarFormat *format, const ReadRequest *request, Fault *fault)
{
	if (request->resume.offset != 0 || request->resume.line != 0)
	{
		fault_set(fault, FAULT_CONTINUED, "%s file has grown since it was loaded", format->name);
		return NULL;
	}

	ColumnarReader *reader = calloc(1, format->reader_size);

	if (reader == NULL)
	{
		fault_out_of_memory(fault);
		return NULL;
	}
	reader->reader =
		(Reader){.next = columnar_next, .close = columnar_close, .format = format->kind};
	reader->request = *request;
	reader->format = format;
	if (!file_open(&reader->file, request->input, format->name, fault) ||
		!format->read_footer(reader, fault))
	{
		reader_close(&reader->reader);
		return NULL;
	}
	reader->reader.position.offset = reader->file.size;
	return &reader->reader;
}

/*
 * stage.c
 *	  Batches from records that name their own fields.
 */
#include "format/stage.h"

#include <stdlib.h>
#include <xxhash.h>

/* A batch has at most this many cells for each value and record that it holds. */
#define MAX_SPARSENESS 32

typedef struct UnplacedCell
{
	const char *name;
	size_t name_length;
	size_t index; /* in Stage.cells */
} UnplacedCell;

static StagedField *
field_state(const Stage *stage, int field)
{
	return (StagedField *) stage->fields.data + field;
}

/* The bucket that holds this name's field, or would.  The seed keeps a file from aiming at one. */
static int *
find_bucket(const Stage *stage, const char *name, size_t length)
{
	for (size_t i = XXH3_64bits_withSeed(name, length, (uintptr_t) stage);; i++)
	{
		int *bucket = &stage->buckets[i & (stage->bucket_count - 1)];

		if (*bucket == NO_FIELD)
			return bucket;

		const Field *field = &stage->reader->fields[*bucket];

		if (field->name_length == length && memcmp(field->name, name, length) == 0)
			return bucket;
	}
}

int
stage_find_field(const Stage *stage, const char *name, size_t length)
{
	return stage->buckets == NULL ? NO_FIELD : *find_bucket(stage, name, length);
}

static void
index_field(Stage *stage, int field)
{
	const Field *named = &stage->reader->fields[field];
	int *bucket = find_bucket(stage, named->name, named->name_length);

	if (*bucket == NO_FIELD)
		*bucket = field;
}

static bool
grow_buckets(Stage *stage)
{
	size_t count = stage->bucket_count == 0 ? 64 : stage->bucket_count * 4;
	int *buckets = realloc(stage->buckets, count * sizeof(int));

	if (buckets == NULL)
		return false;
	stage->buckets = memset(buckets, NO_FIELD, count * sizeof(int));
	stage->bucket_count = count;
	for (int field = 0; field < stage->reader->field_count; field++)
		index_field(stage, field);
	return true;
}

static int
add_field(Stage *stage, const UnplacedCell *cell, Fault *fault)
{
	StagedField state = {.twin = NO_FIELD, .column = NO_FIELD};
	bool crowded = (size_t) stage->reader->field_count >= stage->bucket_count / 2;

	if (!bytes_reserve(&stage->fields, sizeof(state)) || (crowded && !grow_buckets(stage)))
	{
		fault_out_of_memory(fault);
		return NO_FIELD;
	}

	int field =
		reader_add_field(stage->reader, cell->name, cell->name_length, (DeclaredType){0}, fault);

	if (field != NO_FIELD)
	{
		bytes_append(&stage->fields, &state, sizeof(state));
		index_field(stage, field);
	}
	return field;
}

/* The next field that has the name of "first" and no cell in this record. */
static int
next_twin(Stage *stage, int first, const UnplacedCell *cell, Fault *fault)
{
	const StagedField *state = field_state(stage, first);
	int last = state->twin_attempt == stage->attempt ? state->last_twin : first;
	int twin = field_state(stage, last)->twin;

	if (twin == NO_FIELD)
		twin = add_field(stage, cell, fault);
	field_state(stage, last)->twin = twin;
	field_state(stage, first)->twin_attempt = stage->attempt;
	field_state(stage, first)->last_twin = twin;
	return twin;
}

static bool
place_cell(Stage *stage, const UnplacedCell *cell, Fault *fault)
{
	int field = stage_find_field(stage, cell->name, cell->name_length);

	if (field == NO_FIELD)
		field = add_field(stage, cell, fault);
	else if (field_state(stage, field)->attempt == stage->attempt)
		field = next_twin(stage, field, cell, fault);
	if (field == NO_FIELD)
		return false;
	field_state(stage, field)->attempt = stage->attempt;
	((StagedCell *) stage->cells.data)[cell->index].field = field;
	return true;
}

Cell *
stage_add_named(Stage *stage, int field, const char *name, size_t length, Fault *fault)
{
	UnplacedCell unplaced = {name, length, stage->cells.length / sizeof(StagedCell)};

	if (stage->unplaced.length / sizeof(unplaced) >= MAX_FIELDS)
	{
		fault_set(fault, FAULT_LIMIT, "record has more than %d fields", MAX_FIELDS);
		return NULL;
	}
	if (!bytes_reserve(&stage->cells, sizeof(StagedCell)) ||
		!bytes_reserve(&stage->unplaced, sizeof(unplaced)))
	{
		fault_out_of_memory(fault);
		return NULL;
	}

	Cell *cell = field == NO_FIELD ? NULL : stage_try_add(stage, field);

	if (cell != NULL)
		return cell;
	bytes_append(&stage->unplaced, &unplaced, sizeof(unplaced));
	bytes_append(&stage->cells, &(StagedCell){.record = stage->record_count}, sizeof(StagedCell));
	return &((StagedCell *) stage->cells.data)[unplaced.index].cell;
}

bool
stage_end_record(Stage *stage, const Record *record, Fault *fault)
{
	for (size_t at = 0; at < stage->unplaced.length; at += sizeof(UnplacedCell))
	{
		if (!place_cell(stage, (UnplacedCell *) (stage->unplaced.data + at), fault))
			return false;
	}
	bytes_append(&stage->records, record, sizeof(Record));
	if (stage->records.failed)
		return fault_out_of_memory(fault);
	stage->record_count++;
	stage->kept_bytes = stage->cells.length;
	return true;
}

static bool
is_dense_enough(size_t records, size_t columns, size_t values)
{
	return records * columns <= MAX_SPARSENESS * (records + values) &&
		   records * columns <= BATCH_BYTES / sizeof(Cell);
}

static void
add_column(Stage *stage, Batch *batch, int field)
{
	field_state(stage, field)->column = batch->column_count;
	batch->columns[batch->column_count++].field = field;
}

static void
drop_columns(Stage *stage, const Batch *batch, int first)
{
	for (int i = first; i < batch->column_count; i++)
		field_state(stage, batch->columns[i].field)->column = NO_FIELD;
}

/* Picks the records and columns of a batch from these cells, and returns how many it takes. */
static size_t
choose_records(Stage *stage, Batch *batch, const StagedCell *cells, size_t cell_count)
{
	int waiting = stage->record_count - stage->records_out;
	size_t taken = 0;

	if (waiting <= BATCH_ROWS && is_dense_enough(waiting, stage->reader->field_count, cell_count))
	{
		for (int field = 0; field < stage->reader->field_count; field++)
			add_column(stage, batch, field);
		batch->count = waiting;
		return cell_count;
	}
	for (; batch->count < waiting && batch->count < BATCH_ROWS; batch->count++)
	{
		int columns_before = batch->column_count;
		size_t end = taken;

		for (; end < cell_count && cells[end].record == stage->records_out + batch->count; end++)
		{
			if (field_state(stage, cells[end].field)->column == NO_FIELD)
				add_column(stage, batch, cells[end].field);
		}
		if (batch->count > 0 && !is_dense_enough(batch->count + 1, batch->column_count, end))
		{
			drop_columns(stage, batch, columns_before);
			batch->column_count = columns_before;
			break;
		}
		taken = end;
	}
	return taken;
}

static bool
fill_columns(Stage *stage, Batch *batch, const StagedCell *cells, size_t cell_count)
{
	size_t rows = batch->count;
	size_t size = rows * batch->column_count;

	if (!bytes_reserve(&stage->grid, size * sizeof(Cell)))
		return false;

	Cell *grid = (Cell *) stage->grid.data;
	const StagedField *fields = field_state(stage, 0);
	int first = stage->records_out;

	if (cell_count < size)
		memset(grid, 0, size * sizeof(Cell));
	for (size_t i = 0; i < cell_count; i++)
		grid[fields[cells[i].field].column * rows + (cells[i].record - first)] = cells[i].cell;
	for (int i = 0; i < batch->column_count; i++)
		batch->columns[i].cells = grid + i * rows;
	return true;
}

bool
stage_next_batch(Stage *stage, Batch *batch, Fault *fault)
{
	*batch = (Batch){0};
	if (stage_is_drained(stage))
		return true;
	if (!bytes_reserve(&stage->columns, stage->reader->field_count * sizeof(BatchColumn)) ||
		!bytes_reserve(&stage->cells, 0) || !bytes_reserve(&stage->fields, 0))
		return fault_out_of_memory(fault);
	batch->records = (Record *) stage->records.data + stage->records_out;
	batch->columns = (BatchColumn *) stage->columns.data;

	const StagedCell *cells = (StagedCell *) stage->cells.data + stage->cells_out;
	size_t waiting = stage->kept_bytes / sizeof(StagedCell) - stage->cells_out;
	size_t taken = choose_records(stage, batch, cells, waiting);

	if (!fill_columns(stage, batch, cells, taken))
		return fault_out_of_memory(fault);
	drop_columns(stage, batch, 0);
	stage->records_out += batch->count;
	stage->cells_out += taken;
	return true;
}

void
stage_reset(Stage *stage)
{
	arena_reset(&stage->arena);
	stage->record_count = stage->records_out = 0;
	stage->kept_bytes = stage->cells_out = 0;
	stage->records.length = 0;
}

void
stage_free(Stage *stage)
{
	arena_free(&stage->arena);
	free(stage->buckets);
	bytes_free(&stage->cells);
	bytes_free(&stage->records);
	bytes_free(&stage->fields);
	bytes_free(&stage->unplaced);
	bytes_free(&stage->columns);
	bytes_free(&stage->grid);
}

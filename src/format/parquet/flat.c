/*
 * flat.c
 *	  A Parquet field with one value a row, whose entries are the batch's cells as they are.
 */
#include "format/parquet/leaf.h"

typedef struct FlatColumn
{
	ColumnSource source;
	LeafReader leaf;
} FlatColumn;

static inline bool
holds_bytes(const Cell *cell)
{
	return cell->length > 0 || cell->kind == CELL_STRING || cell->kind == CELL_TEXT ||
		   cell->kind == CELL_BYTES;
}

/* Moves the cells' bytes out of a page that is about to go.  False if that takes too much room. */
static bool
copy_out_of_page(ColumnSource *source, Cell *cells, int count)
{
	Arena *arena = &source->scratch.arena;
	size_t total = 0;

	for (int i = 0; i < count; i++)
		total += cells[i].length;

	size_t held = arena->size - arena->left;
	char *copy = held + total < source->budget ? arena_alloc(arena, total) : NULL;

	for (int i = 0; copy != NULL && i < count; i++)
	{
		if (holds_bytes(&cells[i]))
		{
			cells[i].bytes = memcpy(copy, cells[i].bytes, cells[i].length);
			copy += cells[i].length;
		}
	}
	return copy != NULL;
}

static int
fill_flat(ColumnSource *source, Cell *cells, int count, Fault *fault)
{
	LeafReader *leaf = &((FlatColumn *) source)->leaf;
	LeafEntries entries = {.arena = &source->scratch.arena, .budget = source->budget};

	for (int done = 0;;)
	{
		entries.cells = cells + done;

		int step = parquet_leaf_read(leaf, &entries, count - done, fault);

		if (step < 0)
			return -1;
		done += step;
		if (done == count || leaf->page_left > 0 ||
			(!leaf->values.uses_dictionary && !copy_out_of_page(source, entries.cells, step)))
			return done;
	}
}

ColumnSource *
parquet_open_flat(ColumnarFile *file, const ParquetNode *field, const ColumnChunk *chunks,
				  Fault *fault)
{
	FlatColumn *column = file_allocate(file, 1, sizeof(FlatColumn), fault);

	if (column == NULL ||
		!parquet_leaf_open(&column->leaf, file, field, &chunks[field->first_leaf], fault))
		return NULL;
	column->source.fill = fill_flat;
	return &column->source;
}

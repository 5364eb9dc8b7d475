/*
 * assemble.c
 *	  A nested Parquet field: its leaves' entries put back together as JSON.
 *
 * The writer walks the schema.  A node's first leaf tells, by the definition level of its next
 * entry, whether the node is there, and by the repetition level, whether a list goes on.  A node
 * that is null or empty still has one entry in each of its leaves.  Every entry taken must have
 * exactly the levels that the walk expects, so leaves that disagree are noticed.
 */
#include "format/parquet/assemble.h"

#define CURSOR_ENTRIES 128

static bool write_field(NestedColumn *column, const ParquetNode *node, uint32_t repetition);

static bool
refill_cursor(NestedColumn *column, LeafCursor *cursor)
{
	arena_reset(&cursor->scratch.arena);
	cursor->entries.budget = column->source.budget / column->field->leaf_count;
	cursor->position = 0;
	cursor->count =
		parquet_leaf_read(&cursor->leaf, &cursor->entries, cursor->capacity, column->text->fault);
	return cursor->count > 0 &&
		   file_account(column->file, cursor->scratch.arena.size, column->text->fault);
}

static inline LeafCursor *
cursor_of(const NestedColumn *column, int leaf)
{
	return &column->cursors[leaf - column->field->first_leaf];
}

static inline bool
cursor_at_end(const LeafCursor *cursor)
{
	return cursor->position == cursor->count && parquet_leaf_at_end(&cursor->leaf);
}

/* The leaf's cursor with an entry ready, or NULL. */
static inline LeafCursor *
peek(NestedColumn *column, int leaf)
{
	LeafCursor *cursor = cursor_of(column, leaf);

	return cursor->position < cursor->count || refill_cursor(column, cursor) ? cursor : NULL;
}

/* The cell of the leaf's next entry, which must have these levels; or NULL. */
static inline const Cell *
take(NestedColumn *column, int leaf, uint32_t definition, uint32_t repetition)
{
	LeafCursor *cursor = peek(column, leaf);

	if (cursor == NULL)
		return NULL;

	int position = cursor->position++;

	if (cursor->entries.definitions[position] == definition &&
		cursor->entries.repetitions[position] == repetition)
		return &cursor->entries.cells[position];
	file_damaged(column->file, "levels", column->text->fault);
	return NULL;
}

const Cell *
assemble_take(NestedColumn *column, const ParquetNode *leaf, uint32_t repetition)
{
	return take(column, leaf->first_leaf, leaf->definition_level, repetition);
}

bool
assemble_enter(NestedColumn *column, const ParquetNode *node, uint32_t repetition, bool *present)
{
	*present = node->leaf_count > 0;
	if (!*present || node->repetition == REPETITION_REQUIRED)
		return true;

	const LeafCursor *first = peek(column, node->first_leaf);

	if (first == NULL)
		return false;
	*present = first->entries.definitions[first->position] >= node->definition_level;
	for (int i = 0; !*present && i < node->leaf_count; i++)
	{
		if (take(column, node->first_leaf + i, node->definition_level - 1, repetition) == NULL)
			return false;
	}
	return true;
}

static bool
write_struct(NestedColumn *column, const ParquetNode *node, uint32_t repetition)
{
	bytes_append_char(column->text->out, '{');
	for (int i = 0; i < node->child_count; i++)
	{
		const ParquetNode *child = &node->children[i];

		if (!nested_begin_member(column->text, i == 0, child->name.bytes, child->name.length) ||
			!write_field(column, child, repetition))
			return false;
	}
	bytes_append_char(column->text->out, '}');
	return true;
}

static bool
write_entry(NestedColumn *column, const ParquetNode *node, uint32_t repetition)
{
	size_t start = column->text->out->length;

	if (!write_field(column, &node->children[0], repetition))
		return false;
	nested_end_key(column->text, start);
	if (node->child_count > 1)
		return write_field(column, &node->children[1], repetition);
	bytes_append_string(column->text->out, "null");
	return true;
}

bool
assemble_write(NestedColumn *column, const ParquetNode *node, uint32_t repetition)
{
	if (node->shape == SHAPE_STRUCT)
		return write_struct(column, node, repetition);
	if (node->shape == SHAPE_ENTRY)
		return write_entry(column, node, repetition);
	if (node->shape == SHAPE_VARIANT)
		return assemble_write_variant(column, node, repetition);
	if (node->shape != SHAPE_LEAF)
		return write_field(column, node->children, repetition);

	const Cell *cell = assemble_take(column, node, repetition);

	if (cell != NULL)
		cell_append_json(column->text->out, cell);
	return cell != NULL;
}

static bool
write_occurrences(NestedColumn *column, const ParquetNode *node, uint32_t repetition)
{
	const LeafCursor *first = cursor_of(column, node->first_leaf);

	for (bool is_first = true;; is_first = false)
	{
		if (!nested_begin_item(column->text, is_first) || !assemble_write(column, node, repetition))
			return false;
		if (cursor_at_end(first))
			return true;
		if (peek(column, node->first_leaf) == NULL)
			return false;
		repetition = first->entries.repetitions[first->position];
		if (repetition != node->repetition_level)
			return true;
	}
}

static bool
write_field(NestedColumn *column, const ParquetNode *node, uint32_t repetition)
{
	Bytes *out = column->text->out;
	bool present;

	if (!assemble_enter(column, node, repetition, &present))
		return false;
	if (node->repetition != REPETITION_REPEATED)
	{
		if (!present)
			bytes_append_string(out, "null");
		return !present || assemble_write(column, node, repetition);
	}
	bytes_append_char(out, node->shape == SHAPE_ENTRY ? '{' : '[');
	if (present && !write_occurrences(column, node, repetition))
		return false;
	bytes_append_char(out, node->shape == SHAPE_ENTRY ? '}' : ']');
	return true;
}

static bool
write_row(ColumnSource *source, NestedText *text)
{
	NestedColumn *column = (NestedColumn *) source;

	column->text = text;
	return write_field(column, column->field, 0);
}

/* The level of an entry that is an element of the field's list. */
static uint32_t
element_level(const ParquetNode *field)
{
	return (field->repetition == REPETITION_REPEATED ? field : field->children)->definition_level;
}

/* A list of scalars has one leaf, in which a row's entries follow one another. */
static CellKind
read_list(ColumnSource *source, NestedText *list)
{
	NestedColumn *column = (NestedColumn *) source;
	const LeafEntries *entries = &column->cursors->entries;
	uint32_t level = element_level(column->field);
	LeafCursor *cursor;

	column->text = list;
	if ((cursor = peek(column, column->field->first_leaf)) == NULL)
		return CELL_ABSENT;

	uint32_t definition = entries->definitions[cursor->position];
	int first = cursor->position;

	if (take(column, column->field->first_leaf, definition, 0) == NULL)
		return CELL_ABSENT;
	if (definition < level)
		return definition + 1 == level ? CELL_LIST : CELL_NULL;
	for (;; first = 0)
	{
		int end = cursor->position;

		while (end < cursor->count && entries->repetitions[end] == 1 &&
			   entries->definitions[end] >= level)
			end++;
		cursor->position = end;
		if (!nested_add_elements(list, entries->cells + first, end - first))
			return CELL_ABSENT;
		if (end < cursor->count || cursor_at_end(cursor))
			return CELL_LIST;
		if (!refill_cursor(column, cursor))
			return CELL_ABSENT;
	}
}

static int
fill_nested(ColumnSource *source, Cell *cells, int count, Fault *fault)
{
	const NestedColumn *column = (NestedColumn *) source;
	bool as_lists = source->as_lists && column->cursors->leaf.node->repetition_level == 1;
	int rows = as_lists ? nested_fill_lists(source, read_list, cells, count, fault)
						: nested_fill(source, write_row, cells, count, fault);

	for (int i = 0; rows == source->rows_left && i < column->field->leaf_count; i++)
	{
		if (!cursor_at_end(&column->cursors[i]))
		{
			file_damaged(column->file, "value count", fault);
			return -1;
		}
	}
	return rows;
}

static bool
open_cursor(LeafCursor *cursor, ColumnarFile *file, const ParquetNode *leaf,
			const ColumnChunk *chunk, Fault *fault)
{
	LeafEntries *entries = &cursor->entries;

	if (!parquet_leaf_open(&cursor->leaf, file, leaf, chunk, fault))
		return false;
	cursor->capacity =
		chunk->value_count < CURSOR_ENTRIES ? (int) chunk->value_count : CURSOR_ENTRIES;
	entries->cells = file_allocate(file, cursor->capacity, sizeof(Cell), fault);
	entries->definitions = file_allocate(file, cursor->capacity, sizeof(uint32_t), fault);
	entries->repetitions = file_allocate(file, cursor->capacity, sizeof(uint32_t), fault);
	entries->arena = &cursor->scratch.arena;
	file_adopt(file, &cursor->scratch);
	return entries->cells != NULL && entries->definitions != NULL && entries->repetitions != NULL;
}

ColumnSource *
parquet_open_nested(ColumnarFile *file, const ParquetSchema *schema, const ParquetNode *field,
					const ColumnChunk *chunks, Fault *fault)
{
	NestedColumn *column = file_allocate(file, 1, sizeof(NestedColumn), fault);
	LeafCursor *cursors = file_allocate(file, field->leaf_count, sizeof(LeafCursor), fault);

	if (column == NULL || cursors == NULL)
		return NULL;
	*column = (NestedColumn){
		.source.fill = fill_nested, .file = file, .field = field, .cursors = cursors};
	for (int i = 0, leaf = field->first_leaf; i < field->leaf_count; i++, leaf++)
	{
		if (!open_cursor(&cursors[i], file, schema->leaves[leaf], &chunks[leaf], fault))
			return NULL;
	}
	return &column->source;
}

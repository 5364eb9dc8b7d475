/*
 * field.c
 *	  An ORC field as a source of cells: a scalar column as it is, a nested one as JSON.
 *
 * A nested value is written by walking its type and taking one entry from each column on the way.
 */
#include "format/columnar/nested.h"
#include "format/orc/column.h"

typedef struct OrcField
{
	ColumnSource source;
	OrcColumn column;
} OrcField;

static bool write_entry(OrcColumn *column, NestedText *text, Arena *arena);

static bool
write_struct(OrcColumn *column, NestedText *text, Arena *arena)
{
	bytes_append_char(text->out, '{');
	for (int i = 0; i < column->type->child_count; i++)
	{
		Proto name = column->type->children[i]->name;

		if (!nested_begin_member(text, i == 0, (const char *) name.next, proto_length(name)) ||
			!write_entry(&column->children[i], text, arena))
			return false;
	}
	bytes_append_char(text->out, '}');
	return true;
}

static bool
write_list_or_map(OrcColumn *column, NestedText *text, Arena *arena)
{
	bool is_map = column->type->kind == ORC_MAP;
	uint64_t count = runs_next(column->lengths);

	bytes_append_char(text->out, is_map ? '{' : '[');
	for (uint64_t i = 0; i < count; i++)
	{
		if (!nested_begin_item(text, i == 0))
			return false;

		size_t start = text->out->length;

		if (!write_entry(&column->children[0], text, arena))
			return false;
		if (is_map)
			nested_end_key(text, start);
		if (is_map && !write_entry(&column->children[1], text, arena))
			return false;
	}
	bytes_append_char(text->out, is_map ? '}' : ']');
	return true;
}

/* The tag is kept, since two branches may have the same type. */
static bool
write_union(OrcColumn *column, NestedText *text, Arena *arena)
{
	int tag = (uint8_t) runs_next(column->numbers);

	if (tag >= column->type->child_count)
	{
		streams_fail(&column->stripe->streams, "union tag");
		return true;
	}
	bytes_printf(text->out, "{\"tag\":%d,\"value\":", tag);
	if (!write_entry(&column->children[tag], text, arena))
		return false;
	bytes_append_char(text->out, '}');
	return true;
}

static bool
write_nested(OrcColumn *column, NestedText *text, Arena *arena)
{
	if (column->type->kind == ORC_STRUCT)
		return write_struct(column, text, arena);
	if (column->type->kind == ORC_UNION)
		return write_union(column, text, arena);
	return write_list_or_map(column, text, arena);
}

static bool
write_entry(OrcColumn *column, NestedText *text, Arena *arena)
{
	const StreamContext *streams = &column->stripe->streams;
	Cell cell = {.kind = CELL_NULL};

	if (!orc_type_is_nested(column->type))
		orc_read_scalars(column, &cell, 1, 0, arena);
	else if (orc_next_is_present(column))
		return write_nested(column, text, arena) && streams_check(streams, text->fault);
	if (!streams_check(streams, text->fault))
		return false;
	cell_append_json(text->out, &cell);
	return true;
}

static bool
write_row(ColumnSource *source, NestedText *text)
{
	return write_entry(&((OrcField *) source)->column, text, &source->scratch.arena);
}

static CellKind
read_list(ColumnSource *source, NestedText *list)
{
	OrcColumn *column = &((OrcField *) source)->column;
	const StreamContext *streams = &column->stripe->streams;
	bool present = orc_next_is_present(column);
	Cell elements[BATCH_ROWS];

	for (uint64_t left = present ? runs_next(column->lengths) : 0; left > 0;)
	{
		int count = orc_read_scalars(column->children, elements,
									 left < BATCH_ROWS ? (int) left : BATCH_ROWS, source->budget,
									 list->arena);

		if (!streams_check(streams, list->fault) || !nested_add_elements(list, elements, count))
			return CELL_ABSENT;
		left -= count;
	}
	if (!streams_check(streams, list->fault))
		return CELL_ABSENT;
	return present ? CELL_LIST : CELL_NULL;
}

static int
fill_nested(ColumnSource *source, Cell *cells, int count, Fault *fault)
{
	if (source->as_lists)
		return nested_fill_lists(source, read_list, cells, count, fault);
	return nested_fill(source, write_row, cells, count, fault);
}

static int
fill_scalars(ColumnSource *source, Cell *cells, int count, Fault *fault)
{
	OrcColumn *column = &((OrcField *) source)->column;

	count = orc_read_scalars(column, cells, count, source->budget, &source->scratch.arena);
	return streams_check(&column->stripe->streams, fault) ? count : -1;
}

static RunDecoder *
open_presence(Stripe *stripe, int id)
{
	if (stripe->layouts[id].streams[STREAM_PRESENT].length == 0)
		return NULL;
	return stripe_open_runs(stripe, id, STREAM_PRESENT, RUNS_OF_BYTES, false);
}

static bool
open_column(OrcColumn *column, Stripe *stripe, const OrcType *type, Fault *fault)
{
	int id = type->id;

	if (type->encrypted)
		return file_encrypted(stripe->streams.file, fault);
	column->type = type;
	column->stripe = stripe;
	column->present = open_presence(stripe, id);
	if (type->kind == ORC_UNION)
		column->numbers = stripe_open_runs(stripe, id, STREAM_DATA, RUNS_OF_BYTES, false);
	else if (type->kind == ORC_LIST || type->kind == ORC_MAP)
		column->lengths =
			stripe_open_runs(stripe, id, STREAM_LENGTH, stripe->layouts[id].integers, false);
	else if (type->kind != ORC_STRUCT)
		orc_open_scalar(column);
	column->children =
		file_allocate(stripe->streams.file, type->child_count, sizeof(OrcColumn), fault);
	if (column->children == NULL)
		return false;
	for (int i = 0; i < type->child_count; i++)
	{
		if (!open_column(&column->children[i], stripe, type->children[i], fault))
			return false;
	}
	return true;
}

ColumnSource *
orc_open_field(Stripe *stripe, const OrcType *type, Fault *fault)
{
	OrcField *field = file_allocate(stripe->streams.file, 1, sizeof(OrcField), fault);

	if (field == NULL || !open_column(&field->column, stripe, type, fault))
		return NULL;
	if (type->id != 0)
		field->column.row_present = open_presence(stripe, 0);
	field->source.fill = orc_type_is_nested(type) ? fill_nested : fill_scalars;
	return streams_check(&stripe->streams, fault) ? &field->source : NULL;
}

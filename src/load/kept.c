/*
 * kept.c
 *	  Values that were kept as jsonb, read again as their file gave them.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "load/kept.h"
#include "scan/convert_memory.h"

typedef struct RecordReader
{
	Reader reader;
	Batch batch;
} RecordReader;

Cell
kept_cell(JsonbValue *value, const FileShape *shape)
{
	if (value->type == jbvNull)
		return (Cell){.kind = CELL_NULL};
	if (value->type == jbvBool)
		return (Cell){.kind = CELL_BOOL, .integer = value->val.boolean};

	const char *text = value->type == jbvString
						   ? pnstrdup(value->val.string.val, value->val.string.len)
						   : JsonbToCString(NULL, &JsonbValueToJsonb(value)->root, 0);

	text = pg_server_to_any(text, (int) strlen(text), PG_UTF8);

	Cell cell = {.bytes = text, .length = strlen(text)};

	if (value->type != jbvString)
		cell.kind = value->type == jbvNumeric ? CELL_NUMBER : CELL_JSON;
	else
	{
		cell.kind = shape->is_untyped ? CELL_TEXT : CELL_STRING;
		cell.flags = (*text == '\0' ? CELL_QUOTED : 0) | (shape->is_xml ? CELL_REPEATABLE : 0);
	}
	return cell;
}

static bool
give_batch(Reader *reader, Batch *batch, Fault *fault)
{
	RecordReader *records = (RecordReader *) reader;

	*batch = records->batch;
	records->batch.count = 0;
	return true;
}

static void
close_nothing(Reader *reader)
{
}

static Cell *
column_named(List **names, List **columns, Cell name, int count)
{
	ListCell *cell;

	foreach (cell, *names)
	{
		if (strcmp(lfirst(cell), name.bytes) == 0)
			return list_nth(*columns, foreach_current_index(cell));
	}
	*names = lappend(*names, (char *) name.bytes);
	*columns = lappend(*columns, palloc0(count * sizeof(Cell)));
	return llast(*columns);
}

static Reader *
make_reader(Batch batch, List *names, List *columns)
{
	bool positional = true;
	Fault fault;

	batch.column_count = list_length(columns);
	batch.columns = palloc(batch.column_count * sizeof(BatchColumn));
	for (int i = 0; i < batch.column_count; i++)
	{
		batch.columns[i] = (BatchColumn){i, list_nth(columns, i)};
		positional &= strcmp(list_nth(names, i), psprintf("_c%d", i)) == 0;
	}

	RecordReader *records = malloc(sizeof(RecordReader));
	bool complete = records != NULL;

	if (complete)
		*records = (RecordReader){
			{.next = give_batch, .close = close_nothing, .positional = positional}, batch};
	for (int i = 0; complete && i < batch.column_count; i++)
		complete = reader_add_field(&records->reader, list_nth(names, i),
									strlen(list_nth(names, i)), (DeclaredType){0}, &fault) >= 0;
	if (!complete)
	{
		if (records != NULL)
			reader_close(&records->reader);
		raise_out_of_memory();
	}
	return &records->reader;
}

Reader *
kept_records_open(Jsonb **fields, const int64 *lines, int count, const FileShape *shape)
{
	Batch batch = {.count = count, .records = palloc0(count * sizeof(Record)), .last = true};
	List *names = NIL;
	List *columns = NIL;

	for (int i = 0; i < count; i++)
	{
		JsonbIterator *iterator = JsonbIteratorInit(&fields[i]->root);
		JsonbValue key;
		JsonbValue value;

		batch.records[i].line = lines[i];
		JsonbIteratorNext(&iterator, &key, true);
		while (JsonbIteratorNext(&iterator, &key, true) == WJB_KEY)
		{
			Cell *cells = column_named(&names, &columns, kept_cell(&key, shape), count);

			JsonbIteratorNext(&iterator, &value, true);
			cells[i] = kept_cell(&value, shape);
		}
	}
	return make_reader(batch, names, columns);
}

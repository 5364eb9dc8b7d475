/*
 * outline.h
 *	  All that a reader of named fields delivers, as one string that a test can compare.
 *
 * A record is "LINE{name=JSON ...}", a broken one "LINE!<raw>", and a fault "fault: message".
 */
#ifndef TEST_OUTLINE_H
#define TEST_OUTLINE_H

#include <inttypes.h>

#include "check.h"
#include "codec/utf8.h"
#include "format/reader.h"
#include "format/window.h"

#define USUAL_WINDOW (MEGABYTE / 4)

typedef Reader *(*Opener)(const ReadRequest *request, Fault *fault);

typedef struct Outline
{
	Bytes text;
	Bytes errors; /* "COLUMN: error;" for each broken record */
	Fault fault;
	ReadPosition position;
	bool held_back;
	int field_count;
	int64_t records;
	int64_t cells; /* of all batches, absent ones too */
} Outline;

static inline int
compare_columns(const void *a, const void *b)
{
	return ((const BatchColumn *) a)->field - ((const BatchColumn *) b)->field;
}

static inline void
outline_cell(Outline *outline, const Field *field, const Cell *cell)
{
	bool is_text = cell->kind == CELL_TEXT || cell->kind == CELL_STRING || cell->kind == CELL_JSON;

	CHECK(!is_text || (cell->flags & CELL_UNCLEAN) ||
			  utf8_clean_prefix(cell->bytes, cell->length) == cell->length,
		  "unclean text is not marked");
	if (outline->text.data[outline->text.length - 1] != '{')
		bytes_append_char(&outline->text, ' ');
	bytes_append(&outline->text, field->name, field->name_length);
	bytes_append_char(&outline->text, cell->flags & CELL_UNCLEAN ? '~' : '=');
	cell_append_json(&outline->text, cell);
}

static inline void
outline_batch(Outline *outline, const Reader *reader, const Batch *batch)
{
	CHECK(batch->count <= BATCH_ROWS, "%d records", batch->count);
	qsort(batch->columns, batch->column_count, sizeof(BatchColumn), compare_columns);
	outline->records += batch->count;
	outline->cells += (int64_t) batch->count * batch->column_count;
	for (int row = 0; row < batch->count; row++)
	{
		const Record *record = &batch->records[row];

		bytes_printf(&outline->text, "%" PRId64 "%s", record->line, record->error ? "!<" : "{");
		for (int i = 0; i < batch->column_count; i++)
		{
			const BatchColumn *column = &batch->columns[i];

			if (column->cells[row].kind == CELL_ABSENT)
				continue;
			CHECK(record->error == NULL, "a broken record has a cell");
			outline_cell(outline, &reader->fields[column->field], &column->cells[row]);
		}
		if (record->error != NULL)
		{
			bytes_append(&outline->text, record->raw, record->raw_length);
			bytes_printf(&outline->errors, "%u: %s;", record->error_column, record->error);
		}
		bytes_append_char(&outline->text, record->error ? '>' : '}');
	}
}

/* The request needs no input.  The text is not the outline's to keep. */
static inline Outline
outline_read(Opener open, ReadRequest request, const char *text, size_t length, size_t window)
{
	Outline outline = {0};
	MemoryInput memory;
	Batch batch = {0};

	window_initial_size = window;
	request.input = memory_input_init(&memory, text, length, SIZE_MAX);

	Reader *reader = open(&request, &outline.fault);
	bool ok = reader != NULL;

	for (bool ended = false;
		 ok && (ok = reader_next(reader, &batch, &outline.fault)) && batch.count;)
	{
		CHECK(!ended, "a batch follows the last");
		ended = batch.last;
		outline_batch(&outline, reader, &batch);
	}
	if (reader != NULL)
	{
		outline.position = reader->position;
		outline.held_back = reader->held_back;
		outline.field_count = reader->field_count;
		reader_close(reader);
	}
	if (!ok)
	{
		/* How many records came before a fault depends on the window, and does not matter. */
		outline.text.length = outline.errors.length = 0;
		bytes_printf(&outline.text, "fault: %s", outline.fault.message);
	}
	bytes_printf(&outline.text, "%s", "");
	bytes_printf(&outline.errors, "%s", "");
	return outline;
}

static inline void
outline_free(Outline *outline)
{
	bytes_free(&outline->text);
	bytes_free(&outline->errors);
}

static inline bool
outlines_agree(const Outline *a, const Outline *b)
{
	return a->text.length == b->text.length &&
		   memcmp(a->text.data, b->text.data, a->text.length) == 0 &&
		   strcmp(a->errors.data, b->errors.data) == 0;
}

/* With a window's edge at every place.  "errors" is a part of the messages, or NULL. */
static inline void
check_outline(Opener open, ReadOptions options, const char *text, const char *expected,
			  const char *errors)
{
	for (size_t window = 2; window <= strlen(text) + 2; window++)
	{
		Outline got =
			outline_read(open, (ReadRequest){.options = &options}, text, strlen(text), window);

		CHECK(strcmp(got.text.data, expected) == 0, "%s\n gave %s\n  not %s\n at window %zu", text,
			  got.text.data, expected, window);
		CHECK(errors == NULL || strstr(got.errors.data, errors) || strstr(got.fault.hint, errors),
			  "%s\n gave %s%s", text, got.errors.data, got.fault.hint);
		outline_free(&got);
	}
}

#endif

/*
 * text.c
 *	  The formats with nothing to parse: text, by the line or whole, and binaryFile.
 */
#include <stdlib.h>

#include "format/lines.h"

enum
{
	BINARY_PATH,
	BINARY_MODIFIED,
	BINARY_LENGTH,
	BINARY_CONTENT,
	BINARY_FIELDS
};

typedef struct PlainField
{
	const char *name;
	DeclaredType declared;
} PlainField;

typedef struct PlainReader
{
	Reader reader;
	ReadRequest request;
	Lines lines;
	bool done;
	BatchColumn columns[BINARY_FIELDS];
	Record records[BATCH_ROWS];
	Cell cells[BATCH_ROWS];
} PlainReader;

static Batch
empty_batch(PlainReader *self)
{
	return (Batch){0, self->records, self->reader.field_count, self->columns, self->done};
}

static void
finish(PlainReader *self, Batch *batch)
{
	self->reader.held_back = self->lines.window.start < self->lines.window.end;
	self->reader.position = lines_position(&self->lines);
	self->done = batch->last = true;
}

static void
add_text(PlainReader *self, Batch *batch, size_t end)
{
	const char *text = self->lines.window.data + self->lines.window.start;
	uint32_t length = end - self->lines.window.start;
	TextState state = lines_text_state(&self->lines, end);
	bool valid = state != TEXT_NOT_UTF8;

	self->records[batch->count] =
		(Record){self->lines.count + 1, text, valid ? NULL : NOT_UTF8_ERROR, length, 0};
	self->cells[batch->count++] = (Cell){
		.bytes = text,
		.length = length,
		.kind = valid ? CELL_TEXT : CELL_ABSENT,
		.flags = CELL_QUOTED | (state == TEXT_HAS_NUL ? CELL_UNCLEAN : 0),
	};
}

static bool
next_lines(Reader *reader, Batch *batch, Fault *fault)
{
	PlainReader *self = (PlainReader *) reader;
	Lines *lines = &self->lines;
	size_t bytes = 0;

	*batch = empty_batch(self);
	while (!self->done && batch->count < BATCH_ROWS && bytes < BATCH_BYTES)
	{
		size_t end = lines_find_end(lines, lines->window.start);

		if (lines_need_more(lines, end))
		{
			if (batch->count > 0)
				break;
			if (!lines_refill(lines, fault))
				return false;
		}
		else if (end == lines->window.end &&
				 (end == lines->window.start || self->request.hold_back))
			finish(self, batch);
		else
		{
			bytes += end - lines->window.start;
			add_text(self, batch, end);
			lines_consume(lines, end, 0);
		}
	}
	return true;
}

static bool
read_to_end(PlainReader *self, Fault *fault)
{
	Window *window = &self->lines.window;

	if (self->request.input->size > (int64_t) MAX_RECORD_BYTES)
		return fault_set(fault, FAULT_LIMIT, "file is larger than %zu MB, the limit for one value",
						 MAX_RECORD_BYTES / MEGABYTE);
	while (!window->at_eof)
	{
		if (!lines_refill(&self->lines, fault))
			return false;
	}
	return true;
}

static bool
add_whole_text(PlainReader *self, Batch *batch, Fault *fault)
{
	if (!read_to_end(self, fault))
		return false;
	add_text(self, batch, self->lines.window.end);
	self->reader.position.offset = (int64_t) self->lines.window.end;
	return true;
}

static bool
add_binary_file(PlainReader *self, Batch *batch, Fault *fault)
{
	const Window *window = &self->lines.window;
	const char *path = self->request.path;
	int64_t size = self->request.input->size;

	if (self->reader.fields[BINARY_CONTENT].unwanted && size >= 0)
		batch->column_count--;
	else if (read_to_end(self, fault))
		size = (int64_t) window->end;
	else
		return false;

	self->cells[BINARY_PATH] = (Cell){.bytes = path, .length = strlen(path), .kind = CELL_STRING};
	if (text_state(path, strlen(path)) != TEXT_CLEAN)
		self->cells[BINARY_PATH].flags = CELL_UNCLEAN;
	self->cells[BINARY_MODIFIED] =
		(Cell){.integer = self->request.modified, .kind = CELL_TIMESTAMPTZ};
	self->cells[BINARY_LENGTH] = (Cell){.integer = size, .kind = CELL_INT};
	self->cells[BINARY_CONTENT] =
		(Cell){.bytes = window->data, .length = window->end, .kind = CELL_BYTES};
	self->records[batch->count++] = (Record){.line = 1};
	self->reader.position.offset = size;
	return true;
}

/* The file is one record, which goes on if anything follows. */
static bool
next_whole(Reader *reader, Batch *batch, Fault *fault)
{
	PlainReader *self = (PlainReader *) reader;

	*batch = empty_batch(self);
	if (self->done)
		return true;
	if (self->request.hold_back || !position_is_start(self->request.resume))
	{
		finish(self, batch);
		return true;
	}
	self->done = batch->last = true;
	reader->position.ending = ENDING_OPEN_RECORD;
	return reader->format == FORMAT_TEXT ? add_whole_text(self, batch, fault)
										 : add_binary_file(self, batch, fault);
}

static void
plain_close(Reader *reader)
{
	window_close(&((PlainReader *) reader)->lines.window);
}

static Reader *
plain_open(const ReadRequest *request, FormatKind format, const PlainField *fields, int field_count,
		   Fault *fault)
{
	PlainReader *self = malloc(sizeof(PlainReader));
	bool by_line = format == FORMAT_TEXT && !request->options->whole_text;

	if (self == NULL)
	{
		fault_out_of_memory(fault);
		return NULL;
	}
	self->reader = (Reader){by_line ? next_lines : next_whole, plain_close, .format = format};
	self->request = *request;
	self->done = false;

	bool ok = lines_open(&self->lines, request, fault) &&
			  lines_resume(&self->lines, request->resume, fault);

	for (int i = 0; ok && i < field_count; i++)
	{
		self->columns[i] = (BatchColumn){i, &self->cells[i]};
		ok = reader_add_field(&self->reader, fields[i].name, strlen(fields[i].name),
							  fields[i].declared, fault) >= 0;
	}
	if (ok)
		return &self->reader;
	reader_close(&self->reader);
	return NULL;
}

Reader *
text_open(const ReadRequest *request, Fault *fault)
{
	static const PlainField value = {"value", {.kind = CELL_STRING}};

	return plain_open(request, FORMAT_TEXT, &value, 1, fault);
}

Reader *
binary_open(const ReadRequest *request, Fault *fault)
{
	static const PlainField fields[BINARY_FIELDS] = {
		[BINARY_PATH] = {"path", {.kind = CELL_STRING}},
		[BINARY_MODIFIED] = {"modificationTime", {.kind = CELL_TIMESTAMPTZ}},
		[BINARY_LENGTH] = {"length", {.kind = CELL_INT, .width = 8}},
		[BINARY_CONTENT] = {"content", {.kind = CELL_BYTES}},
	};

	return plain_open(request, FORMAT_BINARY, fields, BINARY_FIELDS, fault);
}

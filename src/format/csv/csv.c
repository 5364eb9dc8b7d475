/*
 * csv.c
 *	  The CSV reader.
 *
 * dialect.c finds the syntax and the header.  Runs of ordinary rows then go through plain.c, and
 * each of the others is judged here: it is a record, a record with an error, or no record at all.
 * A batch ends where the window does, since its cells point into it.
 */
#include <stdio.h>
#include <stdlib.h>

#include "format/csv/dialect.h"
#include "format/csv/plain.h"
#include "format/csv/recover.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

typedef struct CsvReader
{
	Reader reader;
	const ReadOptions *options;
	bool hold_back;
	Splitter splitter;
	Layout layout;
	Recovery recovery;

	const char *header; /* its text, if a row that repeats it is to be skipped */
	size_t header_length;
	int64_t blanks_end; /* in a file of one column: a value follows the blank lines before this */
	bool has_records;	/* in this read or an earlier one */
	bool needs_refill;
	bool done;

	int capacity; /* of a batch */
	Cell *cells;
	Record *records;
	BatchColumn *columns;
} CsvReader;

typedef enum Progress
{
	PROGRESS_MADE,
	PROGRESS_NEEDS_MORE,
	PROGRESS_END,
	PROGRESS_HELD_BACK
} Progress;

static CellSlots
slots_of(const CsvReader *self, int record)
{
	return (CellSlots){self->cells + record, self->capacity + COLUMN_GAP, self->layout.max_width};
}

static bool
repeats_header(const CsvReader *self, const Row *row)
{
	const char *text = self->splitter.lines.window.data + row->start;
	size_t length = row->end - row->start;
	size_t mark = strncmp(text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;

	return self->header_length > 0 && length == self->header_length + mark &&
		   memcmp(text + mark, self->header, self->header_length) == 0;
}

static const char *
describe_error(CsvReader *self, const Row *row, CellSlots slots, TextState state)
{
	if (state == TEXT_NOT_UTF8)
		return NOT_UTF8_ERROR;
	if (row->quoting == QUOTING_UNCLOSED)
		return "quote is not closed";
	if (row_fits(&self->layout, row, slots))
		return NULL;

	const char *error = arena_printf(&self->splitter.unescaped, "row has %d field%s, but %s %d",
									 row->count, row->count == 1 ? "" : "s",
									 self->layout.has_header ? "the header has" : "most rows have",
									 self->layout.columns);

	self->splitter.out_of_memory |= error == NULL;
	return error;
}

static void
add_record(CsvReader *self, Batch *batch, const Row *row)
{
	Lines *lines = &self->splitter.lines;
	CellSlots slots = slots_of(self, batch->count);
	TextState state = lines_text_state(lines, row->end);
	Record *record = &self->records[batch->count++];

	*record = (Record){lines->count + 1, lines->window.data + row->start,
					   describe_error(self, row, slots, state), row->end - row->start, 0};
	for (int i = 0; i < self->layout.columns; i++)
	{
		Cell *cell = &slots.cells[i * slots.stride];

		if (record->error != NULL)
			*cell = (Cell){.kind = CELL_ABSENT};
		else if (state == TEXT_HAS_NUL && i < row->count &&
				 memchr(cell->bytes, '\0', cell->length) != NULL)
			cell->flags |= CELL_UNCLEAN;
	}
}

/* In a file of one column an empty line is NULL, as COPY writes it, unless no value follows. */
static Progress
look_past_blanks(CsvReader *self)
{
	Lines *lines = &self->splitter.lines;
	size_t at = lines->window.start;

	if (lines->window.offset + (int64_t) at < self->blanks_end)
		return PROGRESS_MADE;
	while (lines_end_length(lines, at) > 0)
		at += lines_end_length(lines, at);
	if (lines_need_more(lines, at))
		return PROGRESS_NEEDS_MORE;
	self->blanks_end = lines->window.offset + (int64_t) at;
	if (at < lines->window.end)
		return PROGRESS_MADE;

	/* They lie within an unclosed quote, so a later read must not take them for growth. */
	if (lines->ending == ENDING_OPEN_RECORD)
		lines->window.start = at;
	return PROGRESS_END;
}

static Progress
read_row(CsvReader *self, Batch *batch)
{
	Splitter *splitter = &self->splitter;
	Lines *lines = &splitter->lines;
	size_t start = lines->window.start;
	bool is_comment = is_comment_line(lines, start, self->options->comment);
	Progress progress = self->layout.max_width == 1 ? look_past_blanks(self) : PROGRESS_MADE;
	Row row = {.start = start};

	if (progress != PROGRESS_MADE)
		return progress;
	if (is_comment)
		row.end = row.reach = lines_find_end(lines, start);
	else
		recover_row(&self->recovery, slots_of(self, batch->count), &row);

	if (lines_need_more(lines, row.reach))
		return PROGRESS_NEEDS_MORE;
	if (start == lines->window.end)
		return PROGRESS_END;
	if (row.reach == lines->window.end && self->hold_back)
		return PROGRESS_HELD_BACK;

	if (row.reach == lines->window.end && (row.quoting == QUOTING_UNCLOSED || row.reach > row.end))
		lines->ending = ENDING_OPEN_RECORD;
	if (!is_comment && !repeats_header(self, &row) &&
		(self->layout.max_width == 1 || !row_is_blank(splitter, &row)))
		add_record(self, batch, &row);
	lines_consume(lines, row.end, row.breaks);
	return PROGRESS_MADE;
}

static void
read_plain_rows(CsvReader *self, Batch *batch, size_t limit)
{
	Lines *lines = &self->splitter.lines;
	PlainRun run = {
		.slots = slots_of(self, batch->count),
		.columns = self->layout.columns,
		.records = self->records + batch->count,
		.max_rows = self->capacity - batch->count,
		.limit = lines_safe_end(lines),
		.header = self->header,
		.header_length = self->header_length,
	};

	if (!splitter_is_plain(&self->splitter) || self->options->comment != NULL)
		return;
	if (run.limit > limit)
		run.limit = limit;
	run.slots.capacity = self->layout.width;
	batch->count += split_plain_rows(&self->splitter, &run);
}

static bool
spells(const Cell *cell, const char *word)
{
	return word != NULL && strlen(word) == cell->length &&
		   memcmp(cell->bytes, word, cell->length) == 0;
}

static void
apply_spellings(const ReadOptions *options, Cell *cells, int count)
{
	for (Cell *cell = cells; cell < cells + count; cell++)
	{
		if (cell->kind != CELL_TEXT)
			continue;
		if (!(cell->flags & CELL_QUOTED) && spells(cell, options->null_value))
			cell->kind = CELL_NULL;
		else if (cell->length == 0 && options->empty_value != NULL)
			*cell = text_cell(options->empty_value, 0, strlen(options->empty_value), CELL_QUOTED);
		else if (spells(cell, options->nan_value))
			cell->flags |= CELL_NAN;
	}
}

static void
add_columns(CsvReader *self, Batch *batch)
{
	const ReadOptions *options = self->options;
	CellSlots slots = slots_of(self, 0);

	for (int i = 0; i < self->layout.columns; i++)
	{
		Cell *cells = slots.cells + i * slots.stride;

		if (self->reader.fields[i].unwanted)
			continue;
		if (options->null_value != NULL || options->empty_value != NULL ||
			options->nan_value != NULL)
			apply_spellings(options, cells, batch->count);
		self->columns[batch->column_count++] = (BatchColumn){i, cells};
	}
}

/* Until there is a record, the next read starts afresh: more text may show another header. */
static void
finish(CsvReader *self, bool held_back)
{
	self->done = true;
	self->reader.held_back = held_back;
	if (self->has_records)
		self->reader.position = lines_position(&self->splitter.lines);
}

static Progress
fill_batch(CsvReader *self, Batch *batch)
{
	const Window *window = &self->splitter.lines.window;
	size_t limit = window->start + BATCH_BYTES;
	Progress progress = PROGRESS_MADE;

	while (progress == PROGRESS_MADE && batch->count < self->capacity && window->start < limit)
	{
		read_plain_rows(self, batch, limit);
		if (batch->count < self->capacity)
			progress = read_row(self, batch);
	}
	return window->start == window->end && window->at_eof ? PROGRESS_END : progress;
}

static bool
csv_next(Reader *reader, Batch *batch, Fault *fault)
{
	CsvReader *self = (CsvReader *) reader;
	Splitter *splitter = &self->splitter;

	*batch = (Batch){.records = self->records, .columns = self->columns};
	while (!self->done && batch->count == 0)
	{
		arena_reset(&splitter->unescaped);
		if (self->needs_refill &&
			!(lines_refill(&splitter->lines, fault) && splitter_mark(splitter, fault)))
			return false;

		Progress progress = fill_batch(self, batch);

		self->needs_refill = progress == PROGRESS_NEEDS_MORE;
		self->has_records |= batch->count > 0;
		if (progress == PROGRESS_END || progress == PROGRESS_HELD_BACK)
			finish(self, progress == PROGRESS_HELD_BACK);
	}
	if (batch->count > 0)
		add_columns(self, batch);
	batch->last = self->done;
	return !splitter->out_of_memory || fault_out_of_memory(fault);
}

/* A small file gets a small batch: no row is shorter than its separators. */
static bool
allocate_batch(CsvReader *self, Fault *fault)
{
	const Window *window = &self->splitter.lines.window;
	size_t width = self->layout.max_width;
	size_t capacity = BATCH_BYTES / sizeof(Cell) / width;

	if (capacity > BATCH_ROWS)
		capacity = BATCH_ROWS;
	if (window->at_eof && capacity > window->end / width + 1)
		capacity = window->end / width + 1;
	self->capacity = (int) capacity;

	size_t cell_count = (capacity + COLUMN_GAP) * width;

	self->cells =
		malloc(cell_count * sizeof(Cell) + capacity * sizeof(Record) + width * sizeof(BatchColumn));
	if (self->cells == NULL)
	{
		fault_out_of_memory(fault);
		return false;
	}
	self->records = (Record *) (self->cells + cell_count);
	self->columns = (BatchColumn *) (self->records + capacity);
	return true;
}

static bool
check_header(Lines *lines, const Row *row, Fault *fault)
{
	if (lines_text_state(lines, row->end) == TEXT_NOT_UTF8)
	{
		fault_set(fault, FAULT_OPTION, "header is not valid UTF-8");
		fault_hint(fault, "Set the option \"encoding\" to the one that the file was saved in, such "
						  "as windows-1252.");
	}
	else if (row->quoting == QUOTING_UNCLOSED)
	{
		fault_set(fault, FAULT_CORRUPT, "quote in the header is not closed");
		fault_hint(fault,
				   "If quotes are data in this file, set the option \"quote\" to an empty string.");
	}
	else
		return true;
	fault->line = lines->count + 1;
	return false;
}

static bool
read_header(CsvReader *self, Fault *fault)
{
	Lines *lines = &self->splitter.lines;
	CellSlots slots = slots_of(self, 0);
	Row row;

	split_row(&self->splitter, lines->window.start, slots, &row);
	if (!check_header(lines, &row, fault))
		return false;
	for (int i = 0; i < self->layout.columns; i++)
	{
		const Cell *name = &slots.cells[i * slots.stride];

		if (reader_add_field(&self->reader, name->bytes, name->length, (DeclaredType){0}, fault) <
			0)
			return false;
	}
	if (self->layout.header_stands_out)
	{
		self->header_length = row.end - row.start;
		self->header =
			arena_copy(&self->reader.arena, lines->window.data + row.start, self->header_length);
		if (self->header == NULL)
			return fault_out_of_memory(fault);
	}
	lines_consume(lines, row.end, row.breaks);
	if (self->layout.underlined)
		lines_consume(lines, lines_find_end(lines, lines->window.start), 0);
	return true;
}

static bool
number_fields(CsvReader *self, Fault *fault)
{
	self->reader.positional = true;
	for (int i = 0; i < self->layout.columns; i++)
	{
		char name[16];

		if (reader_add_field(&self->reader, name, snprintf(name, sizeof(name), "_c%d", i),
							 (DeclaredType){0}, fault) < 0)
			return false;
	}
	return true;
}

static bool
start_reading(CsvReader *self, const ReadRequest *request, Fault *fault)
{
	Splitter *splitter = &self->splitter;
	Dialect dialect;

	if (!lines_open(&splitter->lines, request, fault) ||
		!dialect_find(&dialect, splitter, request, fault))
		return false;
	self->layout = dialect.layout;
	if (self->layout.columns == 0)
	{
		finish(self, dialect.held_back);
		self->reader.position = request->resume;
		return true;
	}
	if (self->layout.max_width > MAX_FIELDS)
		return fault_set(fault, FAULT_LIMIT, "file has more than %d fields", MAX_FIELDS);

	self->recovery = (Recovery){splitter, &self->layout,
								syntax_may_escape(request->options, &splitter->syntax), 0};
	if (!allocate_batch(self, fault) ||
		!(self->layout.has_header ? read_header(self, fault) : number_fields(self, fault)))
		return false;
	return position_is_start(request->resume) ||
		   (lines_resume(&splitter->lines, request->resume, fault) &&
			splitter_mark(splitter, fault));
}

static void
csv_close(Reader *reader)
{
	CsvReader *self = (CsvReader *) reader;

	splitter_close(&self->splitter);
	free(self->cells);
}

Reader *
csv_open(const ReadRequest *request, Fault *fault)
{
	CsvReader *self = malloc(sizeof(CsvReader));

	if (self == NULL)
	{
		fault_out_of_memory(fault);
		return NULL;
	}
	*self = (CsvReader){
		.reader = {csv_next, csv_close, .format = FORMAT_CSV},
		.options = request->options,
		.header = "",
		.hold_back = request->hold_back,
		.has_records = !position_is_start(request->resume),
	};
	if (start_reading(self, request, fault))
		return &self->reader;
	reader_close(&self->reader);
	return NULL;
}

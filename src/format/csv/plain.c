/*
 * plain.c
 *	  The fast path: a run of rows that need no judgement.
 *
 * It walks the marks with all its state in registers, and leaves any row that it cannot finish to
 * split.c.  The tests check that the two agree.
 */
#include "format/csv/plain.h"

#include "base/chunk.h"
#include "format/csv/marks.h"

#define MAX_CUTS 1024

typedef struct MarkCursor
{
	const uint8_t *marks;
	size_t base;
	uint64_t pending;
} MarkCursor;

static inline void
cursor_seek(MarkCursor *cursor, size_t at)
{
	cursor->base = at;
	cursor->pending = marks_from(cursor->marks, at);
}

static inline size_t
cursor_next(MarkCursor *cursor)
{
	while (cursor->pending == 0)
		cursor_seek(cursor, cursor->base + MARKS_AT_ONCE);

	size_t at = cursor->base + __builtin_ctzll(cursor->pending);

	cursor->pending &= cursor->pending - 1;
	return at;
}

/* What stays the same for a run, copied so that writing a cell cannot be taken to change it. */
typedef struct Walk
{
	Splitter *splitter;
	const char *text;
	char separator;
	int quote;
	MarkCursor cursor;
	Row *row;
} Walk;

/*
 * Gives a quoted field's cell a copy of its text in which each quote stands once.  "cuts" has the
 * places of the quotes to leave out, the closing one last.
 */
static inline void
undouble_quotes(Splitter *splitter, const size_t *cuts, int count, Cell *cell)
{
	const char *text = splitter->lines.window.data;
	size_t from = cell->bytes - text;
	char *out = arena_alloc(&splitter->unescaped, cell->length + CHUNK_BYTES);

	splitter->out_of_memory |= out == NULL;
	if (out == NULL)
		return;
	cell->bytes = out;
	for (int i = 0; i < count; from = cuts[i++] + 1)
	{
		size_t length = cuts[i] - from;

		memcpy(out, text + from, CHUNK_BYTES);
		if (length > CHUNK_BYTES)
			memcpy(out, text + from, length);
		out += length;
	}
	cell->length = out - cell->bytes;
}

/*
 * Like split_field(), for a field in quotes that holds other marks.  It gives 0 for anything but
 * separators, line ends that have a line feed, and fewer than MAX_CUTS doubled quotes.
 */
static size_t
split_regular_quoted(Splitter *splitter, size_t open, Cell *cell, Row *row)
{
	const char *text = splitter->lines.window.data;
	char quote = text[open], separator = splitter->syntax.separator[0];
	MarkCursor cursor = {.marks = (const uint8_t *) splitter->marks.data};
	size_t cuts[MAX_CUTS];
	int count = 0;
	int64_t breaks = 0;
	size_t at;

	for (cursor_seek(&cursor, open + 1);;)
	{
		at = cursor_next(&cursor);
		if (text[at] == quote)
		{
			cuts[count++] = at;
			if (text[at + 1] != quote || count == MAX_CUTS)
				break;
			cursor_next(&cursor);
		}
		else if (text[at] == '\n' && splitter->syntax.multi_line)
			breaks++;
		else if (text[at] != separator && (text[at] != '\r' || text[at + 1] != '\n'))
			return 0;
	}
	if (text[at + 1] != separator && text[at + 1] != '\n' && text[at + 1] != '\r')
		return 0;
	*cell = text_cell(text, open + 1, at, CELL_QUOTED);
	if (count > 1)
		undouble_quotes(splitter, cuts, count, cell);
	row->breaks += breaks;
	return at + 1;
}

/* Like split_field(), for a field that is followed by "expected" if all is usual. */
static inline __attribute__((always_inline)) size_t
walk_field(Walk *walk, size_t start, char expected, char also_expected, Cell *cell)
{
	const char *text = walk->text;
	size_t end = cursor_next(&walk->cursor);

	if (__builtin_expect(text[end] == expected || text[end] == also_expected, true))
	{
		*cell = text_cell(text, start, end, 0);
		return end;
	}
	if (text[start] == walk->quote)
	{
		end = cursor_next(&walk->cursor);
		if (text[end] == walk->quote &&
			(text[end + 1] == expected || text[end + 1] == also_expected))
		{
			*cell = text_cell(text, start + 1, end, CELL_QUOTED);
			return cursor_next(&walk->cursor);
		}
	}
	if (text[start] != walk->quote ||
		(end = split_regular_quoted(walk->splitter, start, cell, walk->row)) == 0)
		end = split_field(walk->splitter, start, cell, walk->row);
	cursor_seek(&walk->cursor, end + 1);
	return end;
}

/* Where the row's line end stands; 0 if it has another number of fields. */
static inline size_t
walk_row(Walk *walk, size_t start, Cell *cell, size_t stride, int count)
{
	cursor_seek(&walk->cursor, start);
	for (; --count > 0; cell += stride)
	{
		size_t end = walk_field(walk, start, walk->separator, walk->separator, cell);

		if (walk->text[end] != walk->separator)
			return 0;
		start = end + 1;
	}

	size_t end = walk_field(walk, start, '\n', '\r', cell);

	return walk->text[end] == walk->separator ? 0 : end;
}

/* Only the first bytes are compared.  A byte-order mark may precede them. */
static inline bool
may_repeat_header(const PlainRun *run, const char *text, size_t length)
{
	return ((length ^ run->header_length) | (uint8_t) (text[0] ^ run->header[0])) == 0 ||
		   text[0] == '\xEF';
}

static inline bool
padding_is_empty(const PlainRun *run, int row)
{
	for (int i = run->columns; i < run->slots.capacity; i++)
	{
		if (run->slots.cells[i * run->slots.stride + row].kind != CELL_NULL)
			return false;
	}
	return true;
}

int
split_plain_rows(Splitter *splitter, const PlainRun *plan)
{
	const PlainRun run = *plan;
	const char *text = splitter->lines.window.data;
	size_t start = splitter->lines.window.start;
	int64_t line = splitter->lines.count;
	Row row = {0};
	Walk walk = {splitter,
				 text,
				 splitter->syntax.separator[0],
				 splitter->syntax.quote,
				 {.marks = (const uint8_t *) splitter->marks.data},
				 &row};
	int count = 0;

	for (; count < run.max_rows; count++)
	{
		size_t end =
			walk_row(&walk, start, run.slots.cells + count, run.slots.stride, run.slots.capacity);

		/* A row shorter than its number of fields is nothing but separators. */
		if (end < start + run.slots.capacity || end >= run.limit ||
			row.quoting != QUOTING_REGULAR || may_repeat_header(&run, text + start, end - start) ||
			!padding_is_empty(&run, count))
			break;
		run.records[count] =
			(Record){.line = line + 1, .raw = text + start, .raw_length = end - start};
		line += 1 + row.breaks;
		row.breaks = 0;
		start = end + 1;
		if (text[end] == '\r')
			start += text[start] == '\n';
	}
	splitter->lines.window.start = start;
	splitter->lines.count = line;
	return count;
}

/*
 * plain.c
 *	  The fast path: a run of rows that need no judgement.
 *
 * It walks the marks with all its state in registers, and leaves any row that it cannot finish to
 * split.c.  The tests check that the two agree.
 */
#include "format/csv/plain.h"

#include "format/csv/marks.h"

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

bool
syntax_has_plain_rows(const Splitter *splitter)
{
	const Syntax *syntax = &splitter->syntax;

	return syntax->separator_length == 1 && splitter->lines.separator == NULL &&
		   !syntax->trim_leading && !syntax->trim_trailing;
}

/* Where the row's line end stands; 0 if the row is not plain. */
static inline size_t
split_plain_row(Splitter *splitter, size_t start, Cell *cell, size_t stride, int count, Row *row)
{
	const char *text = splitter->lines.window.data;
	char separator = splitter->syntax.separator[0];
	MarkCursor cursor = {.marks = (const uint8_t *) splitter->marks.data};

	cursor_seek(&cursor, start);
	for (;; cell += stride)
	{
		size_t end = cursor_next(&cursor);

		if (__builtin_expect(text[end] == separator || text[end] == '\n' || text[end] == '\r',
							 true))
			*cell = text_cell(text, start, end, 0);
		else
		{
			end = split_field(splitter, start, cell, row);
			cursor_seek(&cursor, end + 1);
		}

		if (--count == 0)
			return text[end] == separator ? 0 : end;
		if (text[end] != separator)
			return 0;
		start = end + 1;
	}
}

/* Only the first bytes are compared.  A byte-order mark may precede them. */
static inline bool
may_repeat_header(const PlainRun *run, const char *text, size_t length)
{
	return ((length ^ run->header_length) | (uint8_t) (text[0] ^ run->header[0])) == 0 ||
		   text[0] == '\xEF';
}

int
split_plain_rows(Splitter *splitter, const PlainRun *plan)
{
	const PlainRun run = *plan;
	const char *text = splitter->lines.window.data;
	size_t start = splitter->lines.window.start;
	int64_t line = splitter->lines.count;
	Row row = {0};
	int count = 0;

	for (; count < run.max_rows; count++)
	{
		size_t end = split_plain_row(splitter, start, run.slots.cells + count, run.slots.stride,
									 run.slots.capacity, &row);

		/* A row shorter than its number of fields is nothing but separators. */
		if (end < start + run.slots.capacity || end >= run.limit ||
			row.quoting != QUOTING_REGULAR || may_repeat_header(&run, text + start, end - start))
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

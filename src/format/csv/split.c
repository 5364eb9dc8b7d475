/*
 * split.c
 *	  One row of CSV into its cells, under a given syntax.
 *
 * What RFC 4180 allows is read as it says.  Beyond that, a quote has meaning only at the start of a
 * field, so that one stray quote cannot turn the rest of the file inside out.  Cells point into the
 * window unless they hold an escape.
 */
#include "format/csv/split.h"

#include "format/csv/marks.h"

bool
splitter_mark(Splitter *splitter, Fault *fault)
{
	const Syntax *syntax = &splitter->syntax;
	const Lines *lines = &splitter->lines;
	char line_end = lines->separator == NULL ? '\n' : lines->separator[0];
	char bytes[MARKED_BYTES] = {
		syntax->separator[0],
		syntax->quote == NO_CHARACTER ? line_end : (char) syntax->quote,
		syntax->escape,
		line_end,
		lines->separator == NULL ? '\r' : line_end,
	};

	/* A window that holds the file's end changes no more. */
	if (splitter->is_marked_for_good && memcmp(bytes, splitter->marked, MARKED_BYTES) == 0)
		return true;
	if (!bytes_reserve(&splitter->marks, MARKS_SIZE(lines->window.end)))
		return fault_out_of_memory(fault);
	splitter->is_marked_for_good = lines->window.at_eof;
	memcpy(splitter->marked, bytes, MARKED_BYTES);
	marks_fill((uint8_t *) splitter->marks.data, lines->window.data, lines->window.end, bytes);
	return true;
}

void
splitter_close(Splitter *splitter)
{
	window_close(&splitter->lines.window);
	bytes_free(&splitter->marks);
	arena_free(&splitter->unescaped);
}

static inline size_t
next_mark(const Splitter *splitter, size_t at)
{
	return marks_next((const uint8_t *) splitter->marks.data, at);
}

static inline bool
is_separator(const Splitter *splitter, size_t at)
{
	const Syntax *syntax = &splitter->syntax;
	const char *text = splitter->lines.window.data + at;

	return text[0] == syntax->separator[0] &&
		   (syntax->separator_length == 1 ||
			memcmp(text, syntax->separator, syntax->separator_length) == 0);
}

static inline bool
ends_line(const Splitter *splitter, size_t at)
{
	return at == splitter->lines.window.end || lines_end_length(&splitter->lines, at) > 0;
}

static inline bool
ends_field(const Splitter *splitter, size_t at)
{
	return is_separator(splitter, at) || ends_line(splitter, at);
}

static inline bool
is_space(char c)
{
	return c == ' ' || c == '\t';
}

static inline size_t
skip_spaces(const Splitter *splitter, size_t at)
{
	while (is_space(splitter->lines.window.data[at]) && !ends_field(splitter, at))
		at++;
	return at;
}

/* Whether the character here only says that the next one is data. */
static inline bool
is_escape(const Splitter *splitter, size_t at, bool in_quotes)
{
	const Syntax *syntax = &splitter->syntax;
	const char *text = splitter->lines.window.data + at;

	if (text[0] == syntax->quote)
		return in_quotes && text[1] == syntax->quote;
	if (text[0] != syntax->escape ||
		syntax->escaping < (in_quotes ? ESCAPING_IN_QUOTES : ESCAPING_EVERYWHERE))
		return false;
	return text[1] == syntax->quote || text[1] == syntax->escape ||
		   (syntax->escaping == ESCAPING_EVERYWHERE && text[1] == syntax->separator[0]);
}

static void
unescape(Splitter *splitter, Cell *cell)
{
	const char *text = splitter->lines.window.data;
	size_t at = cell->bytes - text;
	size_t end = at + cell->length;
	char *copy = arena_alloc(&splitter->unescaped, cell->length);
	char *out = copy;

	splitter->out_of_memory |= copy == NULL;
	if (copy == NULL)
		return;
	while (at < end)
	{
		size_t mark = next_mark(splitter, at);

		out = mempcpy(out, text + at, (mark < end ? mark : end) - at);
		if (mark >= end)
			break;
		at = mark + is_escape(splitter, mark, cell->flags & CELL_QUOTED);
		*out++ = text[at++];
	}
	cell->bytes = copy;
	cell->length = out - copy;
}

/* The kinds of field, each as in split_field(). */

static size_t
split_unquoted(Splitter *splitter, size_t start, Cell *cell)
{
	const char *text = splitter->lines.window.data;
	size_t end = next_mark(splitter, start);
	bool escaped = false;

	while (!ends_field(splitter, end))
	{
		bool escapes = is_escape(splitter, end, false);

		escaped |= escapes;
		end = next_mark(splitter, end + 1 + escapes);
	}

	*cell = text_cell(text, start, end, 0);
	while (splitter->syntax.trim_trailing && cell->length > 0 &&
		   is_space(cell->bytes[cell->length - 1]))
		*cell = text_cell(text, start, start + cell->length - 1, 0);
	if (escaped)
		unescape(splitter, cell);
	return end;
}

static size_t
split_unclosed(Splitter *splitter, size_t open, size_t reach, Cell *cell, Row *row)
{
	size_t end = lines_find_end(&splitter->lines, open);

	*cell = text_cell(splitter->lines.window.data, open + 1, end, CELL_QUOTED);
	row->quoting = QUOTING_UNCLOSED;
	row->reach = reach;
	return end;
}

/* "He said "yes, do" to me": the field ends at the first quote that leaves none unpaired. */
static size_t
split_with_inner_quotes(Splitter *splitter, size_t open, size_t stray, Cell *cell, Row *row)
{
	const char *text = splitter->lines.window.data;
	bool paired = true;
	size_t at = stray;

	for (; !ends_line(splitter, at); at = next_mark(splitter, at + 1))
	{
		if (text[at] != splitter->syntax.quote)
			continue;
		if (paired && at > stray && ends_field(splitter, at + 1))
		{
			*cell = text_cell(text, open + 1, at, CELL_QUOTED);
			return at + 1;
		}
		paired = !paired;
	}
	return split_unclosed(splitter, open, at, cell, row);
}

/* "B" Road is text as it stands, but "12" pipe" is in quotes. */
static size_t
split_with_early_quote(Splitter *splitter, size_t open, size_t stray, Cell *cell)
{
	const char *text = splitter->lines.window.data;
	bool paired = false;
	size_t end = stray;

	for (; !ends_field(splitter, end); end = next_mark(splitter, end + 1))
		paired ^= text[end] == splitter->syntax.quote;
	if (!paired && text[end - 1] == splitter->syntax.quote)
		*cell = text_cell(text, open + 1, end - 1, CELL_QUOTED);
	else
		*cell = text_cell(text, open, end, 0);
	return end;
}

static size_t
split_stray(Splitter *splitter, size_t open, size_t stray, Cell *cell, Row *row)
{
	char before = splitter->lines.window.data[stray - 1];

	row->quoting = QUOTING_STRAY;
	if (strchr(" \t([{=:", before) != NULL || before == splitter->syntax.quote ||
		strchr(splitter->syntax.separator, before) != NULL)
		return split_with_inner_quotes(splitter, open, stray, cell, row);
	return split_with_early_quote(splitter, open, stray, cell);
}

static inline size_t
split_quoted(Splitter *splitter, size_t open, Cell *cell, Row *row)
{
	const char *text = splitter->lines.window.data;
	size_t at = next_mark(splitter, open + 1);
	int64_t breaks = 0;
	bool escaped = false;

	while (text[at] != splitter->syntax.quote || text[at + 1] == splitter->syntax.quote)
	{
		size_t line_end = lines_end_length(&splitter->lines, at);
		bool escapes = is_escape(splitter, at, true);

		if (at == splitter->lines.window.end || (line_end > 0 && !splitter->syntax.multi_line))
			return split_unclosed(splitter, open, at, cell, row);
		breaks += line_end > 0;
		escaped |= escapes;
		at = next_mark(splitter, at + (line_end > 0 ? line_end : 1U + escapes));
	}

	size_t end = skip_spaces(splitter, at + 1);

	/* On a later line, this is most likely the quote that opens a field of another row. */
	if (!ends_field(splitter, end))
		return breaks > 0 ? split_unclosed(splitter, open, end, cell, row)
						  : split_stray(splitter, open, at, cell, row);
	*cell = text_cell(text, open + 1, at, CELL_QUOTED);
	if (escaped)
		unescape(splitter, cell);
	row->breaks += breaks;
	return end;
}

size_t
split_field(Splitter *splitter, size_t start, Cell *cell, Row *row)
{
	if (splitter->syntax.trim_leading)
		start = skip_spaces(splitter, start);
	if (splitter->lines.window.data[start] == splitter->syntax.quote)
		return split_quoted(splitter, start, cell, row);
	return split_unquoted(splitter, start, cell);
}

void
split_row(Splitter *splitter, size_t start, CellSlots slots, Row *row)
{
	const char *text = splitter->lines.window.data;
	int plain_separator =
		splitter_is_plain(splitter) ? splitter->syntax.separator[0] : NO_CHARACTER;

	*row = (Row){.start = start};
	for (;;)
	{
		Cell spare;
		Cell *cell = row->count < slots.capacity ? &slots.cells[row->count * slots.stride] : &spare;
		size_t mark = next_mark(splitter, start);

		row->count++;
		if (text[mark] == plain_separator)
		{
			*cell = text_cell(text, start, mark, 0);
			start = mark + 1;
			continue;
		}
		row->end = split_field(splitter, start, cell, row);
		if (ends_line(splitter, row->end))
			break;
		start = row->end + splitter->syntax.separator_length;
	}
	if (row->reach < row->end)
		row->reach = row->end;
}

bool
row_is_blank(const Splitter *splitter, const Row *row)
{
	const char *text = splitter->lines.window.data;
	bool spaces_are_data =
		row->count > 1 && !splitter->syntax.trim_leading && !splitter->syntax.trim_trailing;

	for (size_t at = row->start; at < row->end;)
	{
		/* DOS programs end a file with Ctrl-Z. */
		if (is_separator(splitter, at))
			at += splitter->syntax.separator_length;
		else if (!spaces_are_data && (is_space(text[at]) || text[at] == '\x1A'))
			at++;
		else
			return false;
	}
	return true;
}

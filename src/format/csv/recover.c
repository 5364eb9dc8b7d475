/*
 * recover.c
 *	  Making the best of a row that does not fit its table.
 *
 * It may use backslashes, which no row in the sample did, or have swallowed its neighbours through
 * a quote that was left open.  Only one dropped reading may look past the end of any line, so the
 * time stays linear.
 */
#include "format/csv/recover.h"

/* How many of the lines inside a quote are tried as rows. */
#define TRIAL_LINES 16

bool
row_fits(const Layout *layout, const Row *row, CellSlots slots)
{
	if (row->count < layout->columns || row->count > layout->max_width)
		return false;
	for (int i = layout->columns; i < row->count; i++)
	{
		if (slots.cells[i * slots.stride].kind != CELL_NULL)
			return false;
	}

	/* Where rows end with a separator, this is one that lacks a field. */
	return row->count > layout->columns || row->count == layout->width ||
		   slots.cells[(row->count - 1) * slots.stride].kind != CELL_NULL;
}

static bool
is_sound(const Recovery *recovery, const Row *row, CellSlots slots)
{
	return row->quoting == QUOTING_REGULAR && row_fits(recovery->layout, row, slots);
}

static void
split_otherwise(Splitter *splitter, size_t start, Escaping escaping, bool multi_line,
				CellSlots slots, Row *row)
{
	Syntax usual = splitter->syntax;

	splitter->syntax.escaping = escaping;
	splitter->syntax.multi_line &= multi_line;
	split_row(splitter, start, slots, row);
	splitter->syntax = usual;
}

/* Are most of the lines that lie wholly between these places rows of the table? */
static bool
lines_are_rows(const Recovery *recovery, size_t from, size_t to)
{
	Splitter *splitter = recovery->splitter;
	Row row = {.end = lines_find_end(&splitter->lines, from)};
	int balance = 0;

	for (int i = 0; i < TRIAL_LINES && row.end < to; i++)
	{
		size_t start = row.end + lines_end_length(&splitter->lines, row.end);

		split_otherwise(splitter, start, splitter->syntax.escaping, false, (CellSlots){0}, &row);
		if (row.end < to && row.end > start)
			balance += row.count == recovery->layout->width ? 1 : -1;
	}
	return balance > 0;
}

/* Leaves the row as it was, but for its reach, unless escapes make it sound. */
static bool
try_escapes(Recovery *recovery, bool multi_line, CellSlots slots, Row *row)
{
	Splitter *splitter = recovery->splitter;
	size_t reach = row->reach;

	if (!recovery->may_escape || memchr(splitter->lines.window.data + row->start,
										splitter->syntax.escape, row->reach - row->start) == NULL)
		return false;
	for (Escaping escaping = splitter->syntax.escaping + 1; escaping <= ESCAPING_EVERYWHERE;
		 escaping++)
	{
		split_otherwise(splitter, row->start, escaping, multi_line, slots, row);
		if (is_sound(recovery, row, slots))
			return true;
		if (reach < row->reach)
			reach = row->reach;
	}
	split_row(splitter, row->start, slots, row);
	row->reach = reach;
	return false;
}

void
recover_row(Recovery *recovery, CellSlots slots, Row *row)
{
	Splitter *splitter = recovery->splitter;
	const Lines *lines = &splitter->lines;
	size_t start = lines->window.start;
	bool may_look_ahead = lines->window.offset + (int64_t) start >= recovery->doubted_end;

	split_row(splitter, start, slots, row);
	if (is_sound(recovery, row, slots) || try_escapes(recovery, may_look_ahead, slots, row))
		return;

	size_t reach = row->reach;

	if (row->breaks > 0 && may_look_ahead && !row_fits(recovery->layout, row, slots) &&
		lines_are_rows(recovery, start, row->end))
		split_otherwise(splitter, start, splitter->syntax.escaping, false, slots, row);
	row->reach = reach;

	/* A quote that has run over this many rows will not be closed; the rest need not be read. */
	if (reach - row->end > LONG_QUOTE_BYTES &&
		(row->quoting != QUOTING_UNCLOSED || lines_are_rows(recovery, row->end, reach)))
		row->reach = row->end;
	if (may_look_ahead && !lines_need_more(lines, row->reach))
		recovery->doubted_end = lines->window.offset + (int64_t) reach;
}

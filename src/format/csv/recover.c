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
split_again(Splitter *splitter, Escaping escaping, bool multi_line, CellSlots slots, Row *row)
{
	Syntax usual = splitter->syntax;
	size_t reach = row->reach;

	splitter->syntax.escaping = escaping;
	splitter->syntax.multi_line &= multi_line;
	split_row(splitter, row->start, slots, row);
	splitter->syntax = usual;
	if (row->reach < reach)
		row->reach = reach;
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
		row.start = row.end + lines_end_length(&splitter->lines, row.end);
		split_again(splitter, splitter->syntax.escaping, false, (CellSlots){0}, &row);
		if (row.end < to && row.end > row.start)
			balance += row.count == recovery->layout->width ? 1 : -1;
	}
	return balance > 0;
}

/* Leaves the row as it was unless escapes make it sound.  Its reach covers all that was tried. */
static void
try_escapes(Recovery *recovery, bool multi_line, CellSlots slots, Row *row)
{
	Splitter *splitter = recovery->splitter;
	const char *text = splitter->lines.window.data + row->start;
	Escaping escaping = splitter->syntax.escaping;

	if (!recovery->may_escape ||
		memchr(text, splitter->syntax.escape, row->reach - row->start) == NULL)
		return;
	while (escaping++ < ESCAPING_EVERYWHERE)
	{
		split_again(splitter, escaping, multi_line, slots, row);
		if (is_sound(recovery, row, slots))
			return;
	}
	split_again(splitter, splitter->syntax.escaping, true, slots, row);
}

void
recover_row(Recovery *recovery, CellSlots slots, Row *row)
{
	Splitter *splitter = recovery->splitter;
	const Lines *lines = &splitter->lines;
	bool may_look_ahead =
		lines->window.offset + (int64_t) lines->window.start >= recovery->doubted_end;

	split_row(splitter, lines->window.start, slots, row);
	if (is_sound(recovery, row, slots))
		return;
	if (may_look_ahead || row->breaks == 0)
		try_escapes(recovery, may_look_ahead, slots, row);
	if (may_look_ahead && row->breaks > 0 && !row_fits(recovery->layout, row, slots) &&
		lines_are_rows(recovery, row->start, row->end))
		split_again(splitter, splitter->syntax.escaping, false, slots, row);

	size_t reach = row->reach;

	/* A quote that has run over this many rows will not be closed.  In one column, all are rows. */
	if (reach - row->end > LONG_QUOTE_BYTES && recovery->layout->width > 1 &&
		lines_are_rows(recovery, row->end, reach))
		row->reach = row->end;
	if (may_look_ahead && !lines_need_more(lines, row->reach))
		recovery->doubted_end = lines->window.offset + (int64_t) reach;
}

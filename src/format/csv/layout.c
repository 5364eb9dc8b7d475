/*
 * layout.c
 *	  Where in a sample the table begins, whether it has a header, and how wide it is.
 *
 * Lines above the table are dropped without a trace, so the first row is the table's unless there
 * is evidence against it.  If that is wrong, the rows below do not fit and are reported.
 */
#include "format/csv/layout.h"

#include <stdlib.h>

/* How many rows show what a column holds. */
#define COLUMN_DEPTH 8

/* How many lines are dropped if only their shape says that they are no table. */
#define MAX_UNCERTAIN_LINES 4

typedef struct Page
{
	const Sample *sample;
	const SampleRow *rows;
	int count;
	const Syntax *syntax;
	const ReadRequest *request;
} Page;

/* How a row's cells compare with the columns below them. */
typedef struct Contrast
{
	int names;	/* stand over values of another kind */
	int values; /* are values like those below */
} Contrast;

bool
is_remark(const char *line)
{
	return (line[0] == '#' && strchr(" #\r\n", line[1]) != NULL) || strncmp(line, "// ", 3) == 0 ||
		   strncmp(line, "-- ", 3) == 0;
}

static bool
may_be_comment(const SampleRow *row)
{
	return row->text[0] == '#' || is_remark(row->text);
}

int
layout_known_names(const Sample *sample, int row, const ReadRequest *request)
{
	const Cell *cells = sample_cells(sample, row);
	int count = 0;

	for (int i = 0; request->is_known_name != NULL && i < sample->rows[row].used; i++)
		count += cells[i].length > 0 &&
				 request->is_known_name(request->arg, cells[i].bytes, cells[i].length);
	return count;
}

static int
known_names(const Page *page, int row)
{
	return layout_known_names(page->sample, row, page->request);
}

/* Separators at the end of either do not count against it. */
static bool
fits_under(const SampleRow *row, const SampleRow *header)
{
	return row->row.count == header->row.count ||
		   (row->used <= header->used && row->row.count >= header->used);
}

/* Do at least half of the rows below fit under this one?  True if there are none. */
static bool
heads_the_rest(const Page *page, int row)
{
	int balance = 0;

	for (int i = row + 1; i < page->count; i++)
	{
		if (!may_be_comment(&page->rows[i]))
			balance += fits_under(&page->rows[i], &page->rows[row]) ? 1 : -1;
	}
	return balance >= 0;
}

static Look
look_below(const Page *page, int row, int column)
{
	int counts[LOOK_OTHER_VALUE + 1] = {0};
	Look commonest = LOOK_WORD;

	for (int i = row + 1; i < page->count && i <= row + COLUMN_DEPTH; i++)
	{
		if (fits_under(&page->rows[i], &page->rows[row]) && column < page->rows[i].row.count)
			counts[cell_look(&sample_cells(page->sample, i)[column])]++;
	}
	for (Look look = LOOK_NUMBER; look <= LOOK_OTHER_VALUE; look++)
	{
		if (counts[look] > counts[commonest])
			commonest = look;
	}
	return commonest;
}

static long
small_integer(const Cell *cell)
{
	long value = 0;

	for (uint32_t i = 0; i < cell->length; i++)
	{
		if (i == 4 || cell->bytes[i] < '0' || cell->bytes[i] > '9')
			return -2;
		value = value * 10 + (cell->bytes[i] - '0');
	}
	return cell->length == 0 ? -2 : value;
}

/* Is the cell next to the number before or after its own? */
static bool
is_in_series(const Cell *cells, int count, int i)
{
	long value = small_integer(&cells[i]);

	return (i > 0 && labs(value - small_integer(&cells[i - 1])) == 1) ||
		   (i + 1 < count && labs(value - small_integer(&cells[i + 1])) == 1);
}

static Contrast
contrast(const Page *page, int row)
{
	const Cell *cells = sample_cells(page->sample, row);
	Contrast result = {0};
	int years = 0;
	int numbered = 0;

	for (int i = 0; i < page->rows[row].used; i++)
	{
		Look look = cell_look(&cells[i]);
		Look below = look_below(page, row, i);
		bool in_series = row + 1 < page->count && is_in_series(cells, page->rows[row].used, i);

		if (look == LOOK_WORD)
			result.names += below != LOOK_WORD;
		else if (look == LOOK_OTHER_VALUE && below == LOOK_NUMBER)
			result.names++;
		else if (look == LOOK_YEAR && (below == LOOK_NUMBER || (below == LOOK_WORD && in_series)))
			years++;
		else if (look == LOOK_NUMBER && in_series)
			numbered++;
		else
			result.values += look != LOOK_EMPTY;
	}

	/* id,1,2,3 needs its word to be a header, but country,2024,2025 does not. */
	if (numbered < 3 || result.names == 0)
		result.values += numbered;
	if (years > 1 && result.values == 0)
		result.names += years;
	return result;
}

static bool
stands_out(const Page *page, int row)
{
	Contrast found = contrast(page, row);

	return found.names > found.values;
}

static bool
may_be_header(const Page *page, int row)
{
	if (!sample_has_value(page->sample, row))
		return true;

	Contrast found = contrast(page, row);

	return found.names + known_names(page, row) > found.values;
}

/* A row such as "#id,name" or "# x,y" is the header if it fits the table and no other is. */
static int
skip_comments(const Page *page)
{
	int end = 0;

	while (end < page->count && may_be_comment(&page->rows[end]))
		end++;
	if (end == 0 || (end < page->count && stands_out(page, end)))
		return end;
	for (int row = 0; row < end; row++)
	{
		bool is_last_hope = row + 1 == end && end < page->count && !may_be_header(page, end);

		if ((is_last_hope || !is_remark(page->rows[row].text)) && heads_the_rest(page, row))
			return row;
	}
	return end;
}

static bool
is_phrase(const Page *page, int row)
{
	const Cell *first = sample_cells(page->sample, row);

	return memchr(first->bytes, ' ', first->length) != NULL ||
		   memchr(first->bytes, ':', first->length) != NULL;
}

/*
 * Are the rows from "top" to just above "row", which have one value each, titles?  If not, this is
 * a file of one column, some of whose values hold a separator.
 */
static bool
are_titles(const Page *page, int top, int row)
{
	const SampleRow *header = &page->rows[row];
	bool phrase = is_phrase(page, top);

	if (header->filled <= 1)
		return header->row.count == 1 && row - top <= MAX_UNCERTAIN_LINES &&
			   (header->after_blank || header[-1].filled == 0) &&
			   (known_names(page, row) > 0 || (phrase && stands_out(page, row)));
	if (!may_be_header(page, row))
		return page->rows[top].row.count == 1 && row == top + 1 &&
			   !sample_has_value(page->sample, top) &&
			   (header->after_blank || (phrase && header->filled > 2));
	if (header->after_blank || stands_out(page, row))
		return true;
	if (row + 1 == page->count || sample_row_is_spaced(page->sample, row, page->syntax, 1))
		return false;
	return phrase || (page->syntax->separator[0] == ',' && page->rows[top].row.count == 1 &&
					  row - top <= MAX_UNCERTAIN_LINES);
}

/* The same for rows of up to "widest" values, as in "Account:,1234".  If not, they are a table. */
static bool
are_details(const Page *page, int top, int row, int widest)
{
	const SampleRow *header = &page->rows[row];
	bool same_count = page->rows[top].row.count == header->row.count;
	bool narrower = widest + (page->rows[top].used == header->used) < header->filled;
	Page above = *page;

	above.count = row;
	if (row + 1 == page->count)
		return false;
	if (narrower && (widest == 2 || widest * 2 <= header->filled))
		return header->after_blank ? may_be_header(page, row) : stands_out(page, row);
	if (!stands_out(page, row))
		return false;
	if (row == top + 1 && (narrower || !same_count))
		return true;
	return header->after_blank && (widest == 2 || !same_count) &&
		   row - top <= MAX_UNCERTAIN_LINES && !stands_out(&above, top);
}

static bool
begin_alike(const Page *page, int row, int other)
{
	const Cell *a = sample_cells(page->sample, row);
	const Cell *b = sample_cells(page->sample, other);

	return a->length > 0 && a->length == b->length && memcmp(a->bytes, b->bytes, a->length) == 0;
}

/* Does the table begin at "row" rather than at "top"? */
static bool
begins_lower(const Page *page, int top, int row, int widest)
{
	const SampleRow *header = &page->rows[row];

	/* Two headers that begin alike are two files joined, and the first holds rows too. */
	if (header->row.quoting == QUOTING_UNCLOSED || (widest > 1 && begin_alike(page, top, row)) ||
		!heads_the_rest(page, row))
		return false;

	int known_above = known_names(page, top);

	if (known_above > 1)
		return false;
	if (header->filled > 1 && known_names(page, row) * 2 > header->filled &&
		may_be_header(page, row))
		return true;
	if (known_above == page->rows[top].filled)
		return false;
	return widest <= 1 ? are_titles(page, top, row) : are_details(page, top, row, widest);
}

/* Most files: as many fields in each row, none of the first empty, and values in the second. */
static bool
is_one_table(const Page *page, int top)
{
	for (int i = top + 1; i < page->count; i++)
	{
		if (page->rows[i].row.count != page->rows[top].filled || page->rows[i].after_blank ||
			page->rows[i].filled == 0)
			return false;
	}
	return top + 1 >= page->count || sample_has_value(page->sample, top + 1) ||
		   known_names(page, top + 1) < 2;
}

static int
find_top(const Page *page)
{
	int top = skip_comments(page);
	int widest = 0;

	if (is_one_table(page, top))
		return top;
	for (int row = top + 1; row < page->count; row++)
	{
		const SampleRow *above = &page->rows[row - 1];

		/* Nothing above a table begins with a number, unless that is all it says. */
		if (above->filled > 1 && cell_look(sample_cells(page->sample, row - 1)) > LOOK_WORD)
			break;
		if (above->filled > widest && (row - 1 == top || !may_be_comment(above)))
			widest = above->filled;
		if (begins_lower(page, top, row, widest))
		{
			top = row;
			widest = 0;
		}
	}
	return top;
}

/*
 * Among the rows from "first" on that have at least "columns" fields and use no more than "used".
 */
static int
commonest_count(const Page *page, int first, int columns, int used, int otherwise)
{
	int best_votes = 0;

	for (int i = first; best_votes < page->count - i; i++)
	{
		int count = page->rows[i].row.count;
		int votes = 0;

		for (int j = i; count >= columns && j < page->count; j++)
			votes += page->rows[j].row.count == count && page->rows[j].used <= used &&
					 page->rows[j].row.quoting != QUOTING_UNCLOSED;
		if (votes > best_votes || (votes == best_votes && votes > 0 && count == columns))
		{
			best_votes = votes;
			otherwise = count;
		}
	}
	return otherwise;
}

/* Command-line clients draw one under the header: ---,----- */
static bool
is_rule(const Page *page, int row)
{
	const SampleRow *entry = &page->rows[row];
	size_t length = entry->row.end - entry->row.start;

	return strspn(entry->text, "-+|,;\t ") >= length &&
		   memmem(entry->text, length, "---", 3) != NULL;
}

/* A last column with neither a name nor a value is only a trailing separator. */
static void
measure_under_header(const Page *page, Layout *layout)
{
	const SampleRow *header = &page->rows[layout->top];
	int with_width = 0;

	layout->columns = header->used;
	for (int i = layout->top + 1; i < page->count; i++)
	{
		if (page->rows[i].row.count == header->row.count && page->rows[i].used > layout->columns)
			layout->columns = page->rows[i].used;
	}
	layout->width =
		commonest_count(page, layout->top + 1, layout->columns, layout->columns, header->row.count);

	/* Unless most rows have it, a separator too many is more likely one inside a value. */
	for (int i = layout->top + 1; i < page->count; i++)
		with_width +=
			page->rows[i].row.count == layout->width && page->rows[i].used <= layout->columns;
	if (with_width * 2 <= page->count - layout->top - 1)
		layout->width = header->row.count;
	layout->max_width = layout->width > header->row.count ? layout->width : header->row.count;
	layout->header_stands_out = layout->columns > 1 || stands_out(page, layout->top);
	layout->underlined = layout->columns > 1 && layout->top + 1 < page->count &&
						 header[1].lines_before == header->lines_before + header->row.breaks + 1 &&
						 is_rule(page, layout->top + 1);
}

Layout
layout_find(const Sample *sample, const Syntax *syntax, const ReadRequest *request)
{
	const ReadOptions *options = request->options;
	Page page = {sample, sample->rows, sample->count, syntax, request};
	Layout layout = {
		.top = options->header == CHOICE_NO || options->skip_rows > 0 ? 0 : find_top(&page)};

	if (layout.top == sample->count)
		return layout;
	layout.has_header = options->header == CHOICE_UNSET ? may_be_header(&page, layout.top)
														: options->header == CHOICE_YES;
	if (layout.has_header)
		measure_under_header(&page, &layout);
	else
		layout.columns = layout.width = layout.max_width = commonest_count(
			&page, layout.top, 0, MAX_FIELDS + 1, sample->rows[layout.top].row.count);

	for (int i = layout.top; i < sample->count; i++)
	{
		const Row *row = &sample->rows[i].row;

		layout.regular += row->quoting == QUOTING_REGULAR && row->count >= layout.columns &&
						  row->count <= layout.max_width && sample->rows[i].used <= layout.columns;
	}
	layout.irregular = sample->count - layout.top - layout.regular;
	return layout;
}

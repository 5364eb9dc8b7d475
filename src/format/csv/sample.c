/*
 * sample.c
 *	  A file's first rows under one syntax, and what their values look like.
 *
 * The sample depends on the text alone, not on how much of it the window happens to hold.
 */
#include "format/csv/sample.h"

#include <strings.h>
#include <time.h>

/* Past this, three rows are enough. */
#define SAMPLE_BYTES MEGABYTE
#define MAX_VALUE_LENGTH 40

/* Splits a row into the room after the sample's cells. */
static bool
split_next(Sample *sample, Splitter *splitter, size_t start, Row *row, Fault *fault)
{
	for (int needed = sample->count > 0 ? sample->rows[0].row.count + 16 : 256;;
		 needed = row->count)
	{
		if (!bytes_reserve(&sample->cells, needed * sizeof(Cell)))
			return fault_out_of_memory(fault);
		split_row(splitter, start,
				  (CellSlots){(Cell *) (sample->cells.data + sample->cells.length), 1, needed},
				  row);
		if (row->count > MAX_FIELDS)
			row->count = MAX_FIELDS + 1;
		if (row->count <= needed)
			return true;
	}
}

static void
keep_row(Sample *sample, SampleRow entry)
{
	const Cell *cells = (const Cell *) (sample->cells.data + sample->cells.length);

	entry.first_cell = (int) (sample->cells.length / sizeof(Cell));
	for (int i = 0; i < entry.row.count; i++)
	{
		entry.filled += cells[i].length > 0;
		if (cells[i].kind != CELL_NULL)
			entry.used = i + 1;
	}
	sample->cells.length += entry.row.count * sizeof(Cell);
	sample->rows[sample->count++] = entry;
}

static bool
is_full(const Sample *sample, size_t bytes)
{
	return sample->count == sample->limit || (bytes > SAMPLE_BYTES && sample->count >= 3);
}

bool
sample_take(Sample *sample, Splitter *splitter, const ReadRequest *request, Fault *fault)
{
	const Lines *lines = &splitter->lines;
	const Window *window = &lines->window;
	SampleRow next = {0};
	Row *row = &next.row;

	sample->count = 0;
	sample->cells.length = 0;
	sample->needs_more = sample->held_back = false;
	if (!splitter_mark(splitter, fault))
		return false;
	for (size_t at = window->start; !is_full(sample, at - window->start);
		 at = row->end + lines_end_length(lines, row->end))
	{
		bool is_comment = is_comment_line(lines, at, request->options->comment);

		if (is_comment)
			*row = (Row){
				.start = at, .end = lines_find_end(lines, at), .reach = lines_find_end(lines, at)};
		else if (!split_next(sample, splitter, at, row, fault))
			return false;

		/* It may be an open quote, which takes the table's width to judge. */
		if (sample->count > 0 && row->reach - window->start > LONG_QUOTE_BYTES)
			break;
		sample->needs_more = lines_need_more(lines, row->reach);
		sample->held_back = request->hold_back && row->reach == window->end && at < window->end;
		if (sample->needs_more || sample->held_back || at == window->end)
			break;

		bool is_blank = !is_comment && row_is_blank(splitter, row);

		next.text = window->data + at;
		if (!is_comment && !is_blank)
			keep_row(sample, next);
		next.after_blank = is_blank;
		next.lines_before += row->breaks + 1;
	}
	return true;
}

static bool
is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool
is_among(const char *text, size_t length, const char *const *words)
{
	for (; *words != NULL; words++)
	{
		if ((text[0] | 0x20) == ((*words)[0] | 0x20) && strlen(*words) == length &&
			strncasecmp(text, *words, length) == 0)
			return true;
	}
	return false;
}

/* Of text that begins as a number does. */
static Look
numeral_look(const char *text, size_t length)
{
	size_t digits = 0, letters = 0, date_marks = 0, points = 0;

	for (size_t i = 0; i < length; i++)
	{
		char c = text[i];
		bool after_digit = i > 0 && is_digit(text[i - 1]);

		if (is_digit(c))
			digits++;
		else if (c == '/' || c == ':' || (c == '-' && after_digit))
			date_marks++;
		else if (c == '.')
			points++;
		else if ((c | 0x20) >= 'a' && (c | 0x20) <= 'z')
			letters += (c | 0x20) != 'e' || !after_digit || i + 1 == length;
		else if (c == '\0' || strchr("+-, %'", c) == NULL)
			return LOOK_WORD;
	}
	if (digits == 0 || letters > 3 || (letters > 0 && digits < 4))
		return LOOK_WORD;
	if (letters > 0 || date_marks > 0 || (points == 2 && length == 10))
		return LOOK_OTHER_VALUE;
	return length == 4 && digits == 4 && (memcmp(text, "19", 2) == 0 || memcmp(text, "20", 2) == 0)
			   ? LOOK_YEAR
			   : LOOK_NUMBER;
}

static bool
is_date_with_month_name(const char *text, size_t length)
{
	static const char *const formats[] = {"%b %d %Y", "%b %d, %Y", "%d %b %Y"};
	char copy[MAX_VALUE_LENGTH + 1];
	struct tm parts;

	*(char *) mempcpy(copy, text, length) = '\0';
	for (size_t i = 0; i < sizeof(formats) / sizeof(formats[0]); i++)
	{
		if (strptime(copy, formats[i], &parts) == copy + length)
			return true;
	}
	return false;
}

static size_t
currency_length(const char *text, size_t length)
{
	if (length > 3 && memcmp(text, "€", 3) == 0)
		return 3;
	return length > 2 && memcmp(text, "£", 2) == 0 ? 2 : text[0] == '$';
}

Look
cell_look(const Cell *cell)
{
	static const char *const nulls[] = {"null", "n/a", "#n/a", "na", "nan",
										"none", "\\N", "-",	   "?",	 NULL};
	static const char *const truths[] = {"true", "false", NULL};
	const char *text = cell->bytes;
	size_t length = cell->length;

	for (; length > 0 && text[0] == ' '; length--)
		text++;
	while (length > 0 && text[length - 1] == ' ')
		length--;

	if (length == 0 || (length <= 4 && is_among(text, length, nulls)))
		return LOOK_EMPTY;
	if ((length <= 5 && is_among(text, length, truths)) ||
		(length == 36 && text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-'))
		return LOOK_OTHER_VALUE;
	if (length > MAX_VALUE_LENGTH)
		return LOOK_WORD;

	size_t sign = currency_length(text, length);
	Look look = sign > 0 || is_digit(text[0]) || text[0] == '-' || text[0] == '+' || text[0] == '.'
					? numeral_look(text + sign, length - sign)
					: LOOK_WORD;

	if (look == LOOK_WORD && length >= 10 && is_digit(text[length - 4]) &&
		(text[length - 5] == ' ' || text[length - 5] == ',') &&
		is_date_with_month_name(text, length))
		return LOOK_OTHER_VALUE;
	return look;
}

bool
sample_has_value(const Sample *sample, int row)
{
	const Cell *cells = sample_cells(sample, row);

	for (int i = 0; i < sample->rows[row].used; i++)
	{
		if (cell_look(&cells[i]) > LOOK_WORD)
			return true;
	}
	return false;
}

int
sample_value_count(const Sample *sample, int row)
{
	const Cell *cells = sample_cells(sample, row);
	int count = 0;

	for (int i = 0; i < sample->rows[row].used; i++)
		count += cell_look(&cells[i]) > LOOK_WORD;
	return count;
}

bool
sample_row_is_spaced(const Sample *sample, int row, const Syntax *syntax, int distance)
{
	const SampleRow *entry = &sample->rows[row];
	ptrdiff_t length = (ptrdiff_t) (entry->row.end - entry->row.start);
	bool in_quotes = false;
	bool found = false;

	for (ptrdiff_t at = 0; at < length; at++)
	{
		in_quotes ^= entry->text[at] == syntax->quote;
		if (in_quotes || entry->text[at] != syntax->separator[0] || at + distance < 0 ||
			at + distance >= length)
			continue;
		if (entry->text[at + distance] != ' ')
			return false;
		found = true;
	}
	return found;
}

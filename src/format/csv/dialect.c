/*
 * dialect.c
 *	  Finding out how a CSV file was written.
 *
 * Options settle what they name.  For the rest, the first rows are split under each separator that
 * occurs in them, and the one that makes the best table wins.  RFC 4180 is always tried first and
 * wins ties, so a file that follows it is never read in another way.  A small file whose header
 * begins with the caller's columns is spared most of that.
 */
#include "format/csv/dialect.h"

#include <strings.h>

#define GLANCE_ROWS 3
#define GLANCE_NAMES 3

/* The last is Hive's. */
static const char usual_separators[] = ",\t;|\x01";

typedef struct Sniffer
{
	Splitter *splitter;
	const ReadRequest *request;
	Fault *fault;
	Sample sample;
	bool needs_more; /* some sample did, so the result does not count */
	bool separator_known;
} Sniffer;

/* One way to read the file. */
typedef struct Reading
{
	Syntax syntax;
	Layout layout;
	size_t start; /* of the table */
	int64_t lines_before;
	bool held_back;

	/* For telling separators apart */
	int known_names;
	double value_share;
	bool commas_are_text;
} Reading;

/* Excel's way to name the separator: sep=; */
static bool
take_separator_line(Sniffer *sniffer, const char *line, size_t length)
{
	if (length >= 7 && line[0] == '"' && line[6] == '"')
	{
		line++;
		length = 5;
	}
	if (length < 5 || strncasecmp(line, "sep=", 4) != 0 || line[4] == '\0' ||
		line[4] == sniffer->splitter->syntax.quote || strspn(line + 5, ",;\t ") + 5 < length ||
		(line[4] & 0x80) != 0)
		return false;
	if (!sniffer->separator_known)
		syntax_set_separator(&sniffer->splitter->syntax, line + 4, 1);
	sniffer->separator_known = true;
	return true;
}

/* Of a run of remarks the last is left, as it may be the header. */
static bool
is_skipped_unseen(Sniffer *sniffer, size_t end)
{
	const Lines *lines = &sniffer->splitter->lines;
	const ReadOptions *options = sniffer->request->options;
	const char *text = lines->window.data;
	size_t start = lines->window.start;

	return (lines->count == 0 && take_separator_line(sniffer, text + start, end - start)) ||
		   lines->count < options->skip_rows || is_comment_line(lines, start, options->comment) ||
		   (options->header != CHOICE_NO && options->skip_rows == 0 && is_remark(text + start) &&
			is_remark(text + end + lines_end_length(lines, end)));
}

/* Consumes the lines that need no sample to be judged, of which there may be any number. */
static bool
skip_preamble(Sniffer *sniffer)
{
	Lines *lines = &sniffer->splitter->lines;

	for (;;)
	{
		size_t end = lines_find_end(lines, lines->window.start);

		if (lines_need_more(lines, end + MAX_SEPARATOR_BYTES))
		{
			if (!lines_refill(lines, sniffer->fault))
				return false;
		}
		else if (lines->window.start == lines->window.end ||
				 (end == lines->window.end && sniffer->request->hold_back) ||
				 !is_skipped_unseen(sniffer, end))
			return true;
		else
			lines_consume(lines, end, 0);
	}
}

/* Leaves the reading's rows in the sniffer's sample. */
static bool
read_as(Sniffer *sniffer, const Syntax *syntax, Reading *reading)
{
	Sample *sample = &sniffer->sample;

	sniffer->splitter->syntax = *syntax;
	*reading = (Reading){.syntax = sniffer->splitter->syntax,
						 .start = sniffer->splitter->lines.window.start};
	if (!sample_take(sample, sniffer->splitter, sniffer->request, sniffer->fault))
		return false;
	sniffer->needs_more |= sample->needs_more;
	reading->held_back = sample->held_back;
	reading->layout = layout_find(sample, &reading->syntax, sniffer->request);

	int top = reading->layout.top;

	if (top < sample->count && (top > 0 || reading->layout.has_header))
	{
		reading->start = sample->rows[top].row.start;
		reading->lines_before = sample->rows[top].lines_before;
	}
	return true;
}

static bool
sample_holds(const Sample *sample, const char *bytes, size_t length)
{
	const SampleRow *rows = sample->rows;

	return sample->count > 0 &&
		   memmem(rows[0].text, rows[sample->count - 1].row.end - rows[0].row.start, bytes,
				  length) != NULL;
}

/*
 * Text is not trimmed, so it takes the header, or every row and a quote, to show a space as
 * padding.
 */
static bool
has_space_after_separator(const Sample *sample, const Reading *reading)
{
	const Syntax *syntax = &reading->syntax;
	char before_quote[] = {syntax->separator[0], ' ', (char) syntax->quote};
	bool has_header = reading->layout.has_header;

	if (has_header && sample_row_is_spaced(sample, reading->layout.top, syntax, 1))
		return true;
	for (int row = reading->layout.top + has_header; row < sample->count; row++)
	{
		if (!sample_row_is_spaced(sample, row, syntax, 1))
			return false;
	}
	return !has_header || sample_holds(sample, before_quote, sizeof(before_quote));
}

static bool
has_names_in_apostrophes(const Sample *sample, const Layout *layout)
{
	const Cell *names = sample_cells(sample, layout->top);

	for (int i = 0; i < sample->rows[layout->top].used; i++)
	{
		if (names[i].flags != 0 || names[i].length < 2 || names[i].bytes[0] != '\'' ||
			names[i].bytes[names[i].length - 1] != '\'')
			return false;
	}
	return layout->has_header;
}

static bool
try_escaping(Sniffer *sniffer, Escaping escaping, Reading *best)
{
	Reading other = *best;

	if (best->layout.irregular == 0 || best->syntax.escaping >= escaping ||
		!sample_holds(&sniffer->sample, &best->syntax.escape, 1))
		return true;
	other.syntax.escaping = escaping;
	if (!read_as(sniffer, &other.syntax, &other))
		return false;
	if (other.layout.regular > best->layout.regular &&
		other.layout.irregular < best->layout.irregular)
		*best = other;
	return read_as(sniffer, &best->syntax, best);
}

/* The best reading with this syntax's separator. */
static bool
read_with_separator(Sniffer *sniffer, Syntax syntax, Reading *reading)
{
	const ReadOptions *options = sniffer->request->options;
	const Sample *sample = &sniffer->sample;

	if (!read_as(sniffer, &syntax, reading))
		return false;
	if (reading->layout.columns > 1 && syntax.separator_length == 1 &&
		has_space_after_separator(sample, reading))
	{
		syntax.trim_leading = true;
		syntax.trim_trailing |= sample_row_is_spaced(sample, reading->layout.top, &syntax, -1);
		if (!read_as(sniffer, &syntax, reading))
			return false;
	}
	if (reading->layout.columns > 1 && options->quote == NULL &&
		has_names_in_apostrophes(sample, &reading->layout))
	{
		syntax.quote = '\'';
		if (!read_as(sniffer, &syntax, reading))
			return false;
	}
	return !syntax_may_escape(options, &syntax) ||
		   (try_escaping(sniffer, ESCAPING_IN_QUOTES, reading) &&
			try_escaping(sniffer, ESCAPING_EVERYWHERE, reading));
}

/* As in 1,5 or in a sentence. */
static bool
has_only_text_commas(const SampleRow *entry)
{
	for (size_t at = 0; at < entry->row.end - entry->row.start; at++)
	{
		const char *text = entry->text + at;

		if (text[0] == ',' && text[1] != ' ' &&
			(at == 0 || strspn(text - 1, "0123456789") == 0 || strspn(text + 1, "0123456789") == 0))
			return false;
	}
	return true;
}

static void
weigh(const Sniffer *sniffer, Reading *reading)
{
	const Sample *sample = &sniffer->sample;
	int last = sample->count - 1;

	if (reading->layout.columns < 2)
		return;
	reading->known_names = layout_known_names(sample, reading->layout.top, sniffer->request);
	reading->value_share = (double) sample_value_count(sample, last) / sample->rows[last].row.count;
	reading->commas_are_text =
		reading->syntax.separator[0] == ',' && has_only_text_commas(&sample->rows[last]);
}

static bool
is_better(const Reading *a, const Reading *b)
{
	if (a->layout.columns < 2 ||
		(!a->layout.has_header && a->layout.regular <= a->layout.irregular))
		return false;
	if (b->layout.columns < 2)
		return true;
	if (a->layout.regular != b->layout.regular)
		return a->layout.regular > b->layout.regular;
	if (a->known_names != b->known_names)
		return a->known_names > b->known_names;
	if (a->value_share != b->value_share)
		return a->value_share > b->value_share;
	if (a->commas_are_text != b->commas_are_text)
		return b->commas_are_text;
	return a->layout.columns > b->layout.columns;
}

/* Where ";" separates, one column of numbers with decimal commas is saved with no quotes. */
static bool
is_column_of_decimals(const Sample *sample, const Layout *layout)
{
	if (layout->columns != 1 || !layout->has_header || layout->irregular < layout->regular - 1 ||
		layout->irregular == 0)
		return false;
	for (int row = layout->top + 1; row < sample->count; row++)
	{
		const SampleRow *entry = &sample->rows[row];

		if (entry->row.count > 2 ||
			strspn(entry->text, "0123456789+-.,") < entry->row.end - entry->row.start)
			return false;
	}
	return true;
}

static bool
begins_with_known_names(const Sample *sample, const ReadRequest *request)
{
	const Cell *names = sample_cells(sample, 0);

	for (int i = 0; i < sample->rows[0].used && i < GLANCE_NAMES; i++)
	{
		if (names[i].length == 0 ||
			!request->is_known_name(request->arg, names[i].bytes, names[i].length))
			return false;
	}
	return true;
}

/* Could no further row change this reading?  Escapes and padding may show only in a later one. */
static bool
is_beyond_doubt(const Sniffer *sniffer, const Reading *reading)
{
	const Window *window = &sniffer->splitter->lines.window;
	const Sample *sample = &sniffer->sample;
	const Layout *layout = &reading->layout;

	return layout->top == 0 && layout->has_header && layout->columns > 1 &&
		   layout->regular == GLANCE_ROWS && layout->max_width == layout->columns &&
		   sample->rows[0].used == layout->columns &&
		   !sample_row_is_spaced(sample, 0, &reading->syntax, 1) &&
		   !sample_row_is_spaced(sample, 1, &reading->syntax, 1) &&
		   !has_names_in_apostrophes(sample, layout) &&
		   memchr(window->data, reading->syntax.escape, window->end) == NULL &&
		   begins_with_known_names(sample, sniffer->request);
}

/* Reads a few rows, with the first separator that occurs. */
static bool
glance(Sniffer *sniffer, Syntax syntax, Reading *reading)
{
	const Window *window = &sniffer->splitter->lines.window;
	const char *first = window->data + window->start;

	first += strcspn(first, ",\t;|\n");
	if (!sniffer->separator_known && *first != '\n' && *first != '\0' && *first != syntax.quote)
		syntax.separator[0] = *first;
	sniffer->sample.limit = GLANCE_ROWS;
	return read_as(sniffer, &syntax, reading);
}

static bool
choose_reading(Sniffer *sniffer, Syntax syntax, Reading *best)
{
	char rivals[sizeof(usual_separators)];
	size_t rival_count = 0;

	if (sniffer->splitter->lines.window.at_eof && sniffer->request->is_known_name != NULL)
	{
		if (!glance(sniffer, syntax, best))
			return false;
		if (is_beyond_doubt(sniffer, best))
			return true;
	}
	sniffer->sample.limit = SAMPLE_ROWS;
	if (!read_with_separator(sniffer, syntax, best))
		return false;
	if (sniffer->separator_known)
		return true;
	if (syntax.separator[0] == ',' && is_column_of_decimals(&sniffer->sample, &best->layout))
	{
		syntax.separator[0] = ';';
		return read_as(sniffer, &syntax, best);
	}

	for (const char *rival = usual_separators; *rival != '\0'; rival++)
	{
		if (*rival != syntax.separator[0] && *rival != syntax.quote &&
			sample_holds(&sniffer->sample, rival, 1))
			rivals[rival_count++] = *rival;
	}
	if (rival_count > 0)
		weigh(sniffer, best);
	for (size_t i = 0; i < rival_count; i++)
	{
		Reading other;

		syntax.separator[0] = rivals[i];
		if (!read_with_separator(sniffer, syntax, &other))
			return false;
		weigh(sniffer, &other);
		if (is_better(&other, best))
			*best = other;
	}
	return true;
}

static bool
sniff(Sniffer *sniffer, Reading *reading)
{
	if (!skip_preamble(sniffer))
		return false;

	Syntax syntax = sniffer->splitter->syntax;

	do
	{
		sniffer->needs_more = false;
		arena_reset(&sniffer->splitter->unescaped);
		if (!choose_reading(sniffer, syntax, reading))
			return false;
	} while (sniffer->needs_more && lines_refill(&sniffer->splitter->lines, sniffer->fault));
	return !sniffer->needs_more;
}

bool
dialect_find(Dialect *dialect, Splitter *splitter, const ReadRequest *request, Fault *fault)
{
	Sniffer sniffer;
	Reading reading;

	if (!syntax_check_options(request->options, fault))
		return false;
	splitter->syntax = syntax_from_options(request);

	/* Not an initializer, which would zero the sample's rows for every file. */
	sniffer.splitter = splitter;
	sniffer.request = request;
	sniffer.fault = fault;
	sniffer.sample.cells = (Bytes){0};
	sniffer.separator_known = request->options->separator != NULL;

	bool found = sniff(&sniffer, &reading);

	bytes_free(&sniffer.sample.cells);
	if (!found)
		return false;
	*dialect = (Dialect){reading.layout, reading.held_back};
	splitter->syntax = reading.syntax;
	splitter->lines.window.start = reading.start;
	splitter->lines.count += reading.lines_before;
	return splitter_mark(splitter, fault);
}

bool
dialect_is_prose(const ReadRequest *request, const char *head, size_t length)
{
	MemoryInput memory;
	ReadRequest trial = *request;
	Splitter splitter = {0};
	Dialect dialect;
	Fault ignored;

	trial.input = memory_input_init(&memory, head, length, length);
	trial.hold_back = memchr(head, '\n', length) != NULL; /* the last line may be cut */

	bool found = lines_open(&splitter.lines, &trial, &ignored) &&
				 dialect_find(&dialect, &splitter, &trial, &ignored);
	const Layout *layout = &dialect.layout;
	bool is_prose = found && layout->has_header &&
					(!layout->header_stands_out || layout->irregular > layout->regular);

	/* A list under the name of one of the caller's columns is a table. */
	if (is_prose && request->is_known_name != NULL)
	{
		size_t start = splitter.lines.window.start;

		is_prose =
			!request->is_known_name(request->arg, head + splitter.lines.window.offset + start,
									lines_find_end(&splitter.lines, start) - start);
	}
	splitter_close(&splitter);
	return is_prose;
}

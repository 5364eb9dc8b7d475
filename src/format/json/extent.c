/*
 * extent.c
 *	  Where a JSON record that cannot be parsed ends.
 *
 * Taking too much costs a good neighbour its place in the table.  Taking too little is worse: an
 * object nested in the broken record would load as a row.  Brackets and quotes cannot be trusted
 * here, so they decide only within a line; from one line to the next, the layout does.
 */
#include "format/json/extent.h"

#include "format/json/lexer.h"

#define MAX_COMPARED_NAME 64

typedef struct Skimmer
{
	const JsonLayout *layout;
	const char *start;
	const char *text_end;
	const char *examined;
	int64_t braces; /* that are open */
	int64_t brackets;
	char last;		 /* outside strings and space */
	bool multi_line; /* a second line has been taken */
	bool indented;	 /* this line, more than the first */
	bool flat;		 /* the record has members on lines that are not indented */
} Skimmer;

static bool
is_line_end(char c)
{
	return c == '\n' || c == '\r';
}

static bool
is_one_of(char c, const char *set)
{
	return c != '\0' && strchr(set, c) != NULL;
}

static const char *
look_at(Skimmer *skimmer, const char *at)
{
	if (at > skimmer->examined)
		skimmer->examined = at;
	return at;
}

static const char *
look_past(Skimmer *skimmer, const char *at, const char *set)
{
	return look_at(skimmer, at + strspn(at, set));
}

/* A quote ends the string only before what can follow one, so a stray quote upsets little. */
static const char *
skip_string(Skimmer *skimmer, const char *at)
{
	char quote = *at++;

	for (; at < skimmer->text_end && !is_line_end(*at); at++)
	{
		if (*at == '\\' && at + 1 < skimmer->text_end && !is_line_end(at[1]))
			at++;
		else if (*at == quote && is_one_of(*look_past(skimmer, at + 1, " \t"), ",:}]\r\n"))
			return at + 1;
	}
	return at;
}

static bool
starts_member(Skimmer *skimmer, const char *at)
{
	return is_one_of(*at, "\"'") && *look_past(skimmer, skip_string(skimmer, at), " \t") == ':';
}

static bool
is_open(const Skimmer *skimmer)
{
	return skimmer->braces > 0 || skimmer->brackets > 0;
}

/* "at" is the end of one of the record's lines.  Could another belong to it? */
static bool
may_span_lines(const Skimmer *skimmer, const char *at)
{
	const char *start = skimmer->start;

	if (skimmer->layout->lines_only)
		return false;
	return skimmer->multi_line || !skimmer->layout->seen_lines ||
		   (json_is_nested(start) && start + 1 + strspn(start + 1, " \t") == at);
}

/* Does an object start here that has the same first name as the record? */
static bool
starts_like_record(Skimmer *skimmer, const char *at)
{
	for (int i = 0; i < MAX_COMPARED_NAME && *look_at(skimmer, at + i) == skimmer->start[i]; i++)
	{
		if (at[i] == ':' || at[i] == '\0')
			return at[i] == ':';
	}
	return false;
}

/* As in {"data": [ with an element on each of the next lines, and not a line that was cut there. */
static bool
opens_list_of_lines(Skimmer *skimmer, const char *next)
{
	if (skimmer->last != '[')
		return skimmer->last == ':' && *next == '[';

	const char *line_end = look_at(skimmer, next + strcspn(next, "\r\n"));

	return line_end > next && line_end[-1] != '}' && !starts_like_record(skimmer, next);
}

/* The first token of the next line, if that belongs to the record too. */
static const char *
continue_on_next_line(Skimmer *skimmer, const char *at)
{
	if (!may_span_lines(skimmer, at))
		return NULL;

	const char *next = look_past(skimmer, at, " \t\r\n");
	size_t indent = 0;

	while (!is_line_end(*(next - indent - 1)))
		indent++;
	if (next == skimmer->text_end)
		return NULL;
	skimmer->indented = indent > skimmer->layout->indent;
	if (skimmer->indented)
		return is_open(skimmer) || skimmer->multi_line ? next : NULL;
	if (starts_member(skimmer, next) || opens_list_of_lines(skimmer, next))
	{
		skimmer->flat = true;
		return next;
	}
	if (*next == '}' || (*next == ']' && skimmer->brackets > 0))
		return next;
	return skimmer->flat && is_open(skimmer) && is_one_of(skimmer->last, "[,:") ? next : NULL;
}

/* Does the record end before this byte, which is outside strings? */
static bool
ends_within_line(Skimmer *skimmer, const char *at)
{
	const JsonLayout *layout = skimmer->layout;
	size_t separator_length = strlen(layout->separator);

	if (*at == layout->separator[0] && strncmp(at, layout->separator, separator_length) == 0)
		return true;
	if (skimmer->indented)
		return false;
	if (!layout->in_array)
		return *at == '{' && !is_open(skimmer) &&
			   (skimmer->last == '}' || (skimmer->last == ',' && starts_like_record(skimmer, at)));
	if (!is_open(skimmer))
		return *at == ',' || *at == ']';
	if (skimmer->brackets > 0)
		return false;

	/* The record lacks its closing brace. */
	if (*at == ']')
		return look_past(skimmer, at + 1, " \t\r\n") == skimmer->text_end;
	return *at == ',' && skimmer->braces == 1 &&
		   starts_like_record(skimmer, look_past(skimmer, at + 1, " \t"));
}

static const char *
skip_token(Skimmer *skimmer, const char *at)
{
	bool may_quote = at == skimmer->start || is_one_of(skimmer->last, "{[,:");

	if (json_is_space(*at))
		return at + 1;
	skimmer->last = *at;
	if (may_quote && is_one_of(*at, "\"'"))
		return skip_string(skimmer, at);
	skimmer->braces += (*at == '{') - (*at == '}' && skimmer->braces > 0);
	skimmer->brackets += (*at == '[') - (*at == ']' && skimmer->brackets > 0);
	return at + 1;
}

JsonExtent
json_find_extent(const char *start, const char *text_end, const JsonLayout *layout)
{
	Skimmer skimmer = {.layout = layout, .start = start, .text_end = text_end, .examined = start};
	const char *at = skip_token(&skimmer, start);

	while (at < text_end)
	{
		if (is_line_end(*at))
		{
			const char *next = continue_on_next_line(&skimmer, at);

			if (next == NULL)
				break;
			skimmer.multi_line = true;
			at = next;
		}
		else if (ends_within_line(&skimmer, at))
			break;
		else
			at = skip_token(&skimmer, at);
	}
	look_at(&skimmer, at);
	return (JsonExtent){at, skimmer.examined, is_open(&skimmer) && may_span_lines(&skimmer, at)};
}

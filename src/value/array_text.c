/*
 * array_text.c
 *	  PostgreSQL's text of an array, as cells.
 */
#include "value/array_text.h"

typedef struct ArrayParser
{
	Cursor text;
	char delimiter;
	char *unescaped; /* where the next element's text goes */
	CellArray *array;
} ArrayParser;

static inline bool
take_mark(Cursor *text, char mark)
{
	cursor_skip_blanks(text);
	return cursor_take(text, mark);
}

static bool
take_bound(Cursor *text, int *bound)
{
	bool negative = cursor_take(text, '-');
	int64_t value;

	if (cursor_take_digits(text, 9, &value) == 0)
		return false;
	*bound = (int) (negative ? -value : value);
	return true;
}

/* "[0:2][3]=", which then fixes the shape that the elements must have. */
static bool
take_bounds(Cursor *text, CellArray *array)
{
	for (; take_mark(text, '['); array->dimensions++)
	{
		int lower = 1, upper;

		if (array->dimensions == ARRAY_MAX_DIMENSIONS || !take_bound(text, &upper))
			return false;
		if (cursor_take(text, ':'))
		{
			lower = upper;
			if (!take_bound(text, &upper))
				return false;
		}
		if (upper < lower || !cursor_take(text, ']'))
			return false;
		array->lower_bounds[array->dimensions] = lower;
		array->lengths[array->dimensions] = upper - lower + 1;
	}
	return array->dimensions == 0 || take_mark(text, '=');
}

static inline void
add_element(CellArray *array, Cursor text, bool literal)
{
	bool is_null = !literal && cursor_left(&text) == 4 && cursor_is(text, "null");

	array->cells[array->count++] = (Cell){.bytes = text.at,
										  .length = (uint32_t) cursor_left(&text),
										  .kind = is_null ? CELL_NULL : CELL_TEXT};
}

/* An element with no quote, escape or space, such as a number, needs no copy. */
static inline bool
take_bare_element(ArrayParser *parser)
{
	const char *start = parser->text.at;

	for (const char *at = start; at < parser->text.end; at++)
	{
		if (*at == parser->delimiter || *at == '}')
		{
			if (at == start)
				return false;
			add_element(parser->array, (Cursor){start, at}, false);
			parser->text.at = at;
			return true;
		}
		if ((uint8_t) *at <= '"' || *at == '\\' || *at == '{')
			break;
	}
	return false;
}

static bool
take_element(ArrayParser *parser)
{
	Cursor *text = &parser->text;
	bool quoted = cursor_take(text, '"');
	bool literal = quoted;
	char *start = parser->unescaped;
	char *end = start; /* not counting the spaces after an unquoted element */

	while (quoted ? !cursor_take(text, '"')
				  : cursor_peek(text) != parser->delimiter && cursor_peek(text) != '}')
	{
		bool escaped = cursor_take(text, '\\');

		if (text->at == text->end ||
			(!quoted && !escaped && (*text->at == '"' || *text->at == '{')))
			return false;
		literal |= escaped;
		*parser->unescaped++ = *text->at;
		if (quoted || escaped || !is_blank(*text->at))
			end = parser->unescaped;
		text->at++;
	}
	add_element(parser->array, (Cursor){start, end}, literal);
	return quoted || end > start;
}

/* What follows an opening brace.  The first element and the first list of a level set the shape. */
static bool
take_level(ArrayParser *parser, int level)
{
	CellArray *array = parser->array;
	int length = 0;

	do
	{
		if (take_mark(&parser->text, '{'))
		{
			if (level + 1 == ARRAY_MAX_DIMENSIONS || !take_level(parser, level + 1))
				return false;
		}
		else
		{
			if (array->dimensions == 0)
				array->dimensions = level + 1;
			if (array->dimensions != level + 1 ||
				!(take_bare_element(parser) || take_element(parser)))
				return false;
		}
		length++;
	} while (take_mark(&parser->text, parser->delimiter));

	if (array->lengths[level] == 0)
		array->lengths[level] = length;
	return array->lengths[level] == length && cursor_take(&parser->text, '}');
}

static size_t
most_elements(Cursor text, char delimiter)
{
	size_t count = 1;

	for (; text.at < text.end; text.at++)
		count += *text.at == delimiter;
	return count;
}

bool
array_text_read(Cursor text, char delimiter, Arena *arena, CellArray *array, bool *out_of_memory)
{
	ArrayParser parser = {.text = text, .delimiter = delimiter, .array = array};

	*array = (CellArray){.lower_bounds = {1, 1, 1, 1, 1, 1}};
	*out_of_memory = false;
	if (!take_bounds(&parser.text, array) || !take_mark(&parser.text, '{'))
		return false;
	if (array->dimensions > 0 || !take_mark(&parser.text, '}'))
	{
		array->cells = arena_alloc(arena, most_elements(text, delimiter) * sizeof(Cell));
		parser.unescaped = arena_alloc(arena, cursor_left(&text));
		*out_of_memory = array->cells == NULL || parser.unescaped == NULL;
		if (*out_of_memory || !take_level(&parser, 0))
			return false;
	}
	cursor_skip_blanks(&parser.text);
	return parser.text.at == parser.text.end;
}

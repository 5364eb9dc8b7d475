/*
 * lexer.c
 *	  The less common parts of JSON: escapes, nested values, and syntax that options allow.
 */
#include "format/json/lexer.h"

#include "base/limits.h"
#include "codec/utf8.h"

const char *
json_fail(JsonLexer *lexer, const char *at, const char *error)
{
	if (at[0] == '/' && (at[1] == '/' || at[1] == '*'))
		error = "found a comment, which needs the option \"allowComments\"";
	lexer->error = error;
	lexer->error_at = at;
	return NULL;
}

static const char *
fail_for_memory(JsonLexer *lexer, const char *at)
{
	lexer->out_of_memory = true;
	return json_fail(lexer, at, "out of memory");
}

static void
count_line_end(JsonLexer *lexer, const char *at)
{
	if (json_ends_line(at))
	{
		lexer->line_ends++;
		lexer->line_start = at + 1;
	}
}

static const char *
skip_comment(JsonLexer *lexer, const char *at)
{
	bool is_block = at[1] == '*';

	lexer->departed = true;
	for (at += 2; at < lexer->end; at++)
	{
		if (is_block ? at[0] == '*' && at[1] == '/' : at[0] == '\n' || at[0] == '\r')
			return is_block ? at + 2 : at;
		count_line_end(lexer, at);
	}
	lexer->in_comment = is_block;
	return at;
}

const char *
json_skip_space_slowly(JsonLexer *lexer, const char *at)
{
	for (;;)
	{
		if (*at == ' ')
			at += chunk_first(chunk_load(at) != ' ');
		else if (json_is_space(*at))
			count_line_end(lexer, at++);
		else if (at[0] == '/' && (at[1] == '/' || at[1] == '*') && lexer->syntax.comments)
			at = skip_comment(lexer, at);
		else
			return at;
	}
}

/* The value of \uXXXX, or -1 if that is not what is here. */
static int
read_code_unit(const char *at)
{
	int unit = 0;

	if (at[0] != '\\' || at[1] != 'u')
		return -1;
	for (int i = 2; i < 6; i++)
	{
		int letter = at[i] | 0x20;

		if (at[i] >= '0' && at[i] <= '9')
			unit = unit * 16 + (at[i] - '0');
		else if (letter >= 'a' && letter <= 'f')
			unit = unit * 16 + (letter - 'a' + 10);
		else
			return -1;
	}
	return unit;
}

/* Reads the escape at a backslash, or both halves of a surrogate pair.  NULL if it is none. */
static const char *
read_escape(JsonLexer *lexer, const char *at, int *code)
{
	static const char meanings[UINT8_MAX + 1] = {
		['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
		['f'] = '\f', ['n'] = '\n',	 ['r'] = '\r', ['t'] = '\t',
	};

	if ((*code = (uint8_t) meanings[(uint8_t) at[1]]) != 0)
		return at + 2;
	if (at[1] == '\'' && lexer->syntax.single_quotes)
	{
		lexer->departed = true;
		*code = '\'';
		return at + 2;
	}
	if ((*code = read_code_unit(at)) < 0)
		return NULL;

	int low = (*code & 0xfc00) == 0xd800 ? read_code_unit(at + 6) : 0;

	if ((low & 0xfc00) != 0xdc00)
		return at + 6;
	*code = 0x10000 + ((*code & 0x3ff) << 10) + (low & 0x3ff);
	return at + 12;
}

/* As UTF-8, where a lone surrogate takes the three bytes that its number would. */
static char *
write_code_point(char *out, int code)
{
	int tail = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	*out++ = (char) (tail == 0 ? code : (0xff80 >> tail) | (code >> 6 * tail));
	while (tail-- > 0)
		*out++ = (char) (0x80 | ((code >> 6 * tail) & 0x3f));
	return out;
}

/* The escapes have been checked, and none is shorter than what it stands for. */
static bool
unescape(JsonLexer *lexer, Cell *cell)
{
	const char *at = cell->bytes;
	const char *end = at + cell->length;
	char *out = arena_alloc(lexer->arena, cell->length + CHUNK_BYTES);

	if (out == NULL)
		return false;
	cell->bytes = out;
	while (at < end)
	{
		size_t plain = chunk_first(chunk_load(at) == '\\');
		int code;

		if (plain > (size_t) (end - at))
			plain = end - at;
		memcpy(out, at, CHUNK_BYTES);
		out += plain;
		at += plain;
		if (*at == '\\')
		{
			at = read_escape(lexer, at, &code);
			out = write_code_point(out, code);
		}
	}
	cell->length = (uint32_t) (out - cell->bytes);
	return true;
}

static const char *
check_encoding(JsonLexer *lexer, const char *start, const char *end)
{
	const char *clean_end = start + utf8_clean_prefix(start, end - start);

	if (clean_end == end)
		return end;
	return json_fail(lexer, clean_end,
					 "text is not valid UTF-8; name the file's character set in the option "
					 "\"encoding\"");
}

/* The next quote, backslash or control character.  Notes if what it passes may not be ASCII. */
static const char *
skip_plain_text(const char *at, char quote, bool *ascii)
{
	for (;; at += CHUNK_BYTES)
	{
		Chunk chunk = chunk_load(at);
		unsigned plain =
			chunk_first((chunk == (signed char) quote) | (chunk == '\\') | ((chunk & ~0x1f) == 0));

		*ascii &= chunk_first(chunk < 0) >= plain;
		if (plain < CHUNK_BYTES)
			return at + plain;
	}
}

const char *
json_lex_string_slowly(JsonLexer *lexer, const char *at, Cell *cell)
{
	const char *end = at + 1;
	bool ascii = true;
	bool escaped = false;
	bool unclean = false;

	while (*(end = skip_plain_text(end, *at, &ascii)) != *at)
	{
		const char *stop = end;
		int code;

		if (*stop != '\\')
			return json_fail(lexer, stop, "string has a line break or another control character");
		if ((end = read_escape(lexer, stop, &code)) == NULL)
			return json_fail(lexer, stop, "string has an invalid escape");
		escaped = true;
		unclean |= code == 0 || (code >= 0xd800 && code <= 0xdfff);
	}
	if (!ascii && check_encoding(lexer, at + 1, end) == NULL)
		return NULL;
	json_span(cell, CELL_STRING, at + 1, end);
	cell->flags = unclean ? CELL_UNCLEAN : 0;
	lexer->unclean |= unclean;
	if (escaped && lexer->arena != NULL && !unescape(lexer, cell))
		return fail_for_memory(lexer, at);
	return end + 1;
}

static const char *
lex_single_quoted(JsonLexer *lexer, const char *at, Cell *cell)
{
	if (!lexer->syntax.single_quotes)
		return json_fail(lexer, at, "single quotes need the option \"allowSingleQuotes\"");
	lexer->departed = true;
	return json_lex_string_slowly(lexer, at, cell);
}

static const char *
skip_word(const char *at, const char *word)
{
	return strncmp(at, word, strlen(word)) == 0 ? at + strlen(word) : NULL;
}

/* NULL, with no error set, unless NaN or an infinity starts here. */
static const char *
lex_non_numeric(const char *at, Cell *cell)
{
	const char *unsigned_part = at + (*at == '-' || *at == '+');
	const char *spelling = "NaN";
	const char *end = skip_word(at, "NaN");

	if (end == NULL)
	{
		spelling = *at == '-' ? "-Infinity" : "Infinity";
		end = skip_word(unsigned_part, "Infinity");
	}
	json_span(cell, CELL_NUMBER, spelling, spelling + strlen(spelling));
	return end != NULL ? end : skip_word(unsigned_part, "INF");
}

const char *
json_lex_scalar_slowly(JsonLexer *lexer, const char *at, Cell *cell)
{
	const char *end;

	if (*at == '\'')
		return lex_single_quoted(lexer, at, cell);
	lexer->departed = true;
	if ((end = lex_non_numeric(at, cell)) != NULL)
	{
		if (!lexer->syntax.non_numeric_numbers)
			return json_fail(lexer, at,
							 "NaN and Infinity need the option \"allowNonNumericNumbers\"");
		cell->kind = lexer->syntax.primitives_as_strings ? CELL_STRING : CELL_NUMBER;
		return end;
	}

	/* Valid numbers and booleans get here only to become strings. */
	if ((end = json_skip_number(at)) != NULL || (end = skip_word(at, "true")) != NULL ||
		(end = skip_word(at, "false")) != NULL)
		return json_span(cell, CELL_STRING, at, end);
	if (*at != '-' && (*at < '0' || *at > '9'))
		return json_fail(lexer, at, "expected a JSON value");
	return json_fail(lexer, at + strspn(at, "0123456789+-.eE"), "number is not valid JSON");
}

static bool
is_name_character(uint8_t c)
{
	return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c >= '0' && c <= '9') || c >= 0x80 ||
		   (c != 0 && strchr("_$@#*+-", c) != NULL);
}

const char *
json_lex_name_slowly(JsonLexer *lexer, const char *at, Cell *cell)
{
	const char *end = at;

	if (*at == '\'')
		return lex_single_quoted(lexer, at, cell);
	while (is_name_character(*end))
		end++;
	if (end == at)
		return json_fail(lexer, at,
						 *at == '}' ? "object ends with a comma" : "expected a field name");
	if (!lexer->syntax.unquoted_names)
		return json_fail(lexer, at,
						 "field name has no quotes, which needs the option "
						 "\"allowUnquotedFieldNames\"");
	lexer->departed = true;
	return check_encoding(lexer, at, json_span(cell, CELL_STRING, at, end));
}

/* Checks an object or array, and writes it in strict JSON unless "out" is NULL. */
static const char *
walk_nested(JsonLexer *lexer, const char *at, int depth, Bytes *out)
{
	char closer = *at == '{' ? '}' : ']';
	bool closed;
	Cell cell;

	if (depth >= MAX_NESTING)
		return json_fail(lexer, at, "value is " NESTED_PAST(MAX_NESTING));
	if (out != NULL)
		bytes_append_char(out, *at);
	at = json_next_item(lexer, at + 1, closer, true, &closed);
	while (!closed)
	{
		if (closer == '}' && (at = json_lex_name(lexer, at, &cell)) == NULL)
			return NULL;
		if (closer == '}' && out != NULL)
		{
			cell_append_json(out, &cell);
			bytes_append_char(out, ':');
		}
		if (json_is_nested(at))
			at = walk_nested(lexer, at, depth + 1, out);
		else if ((at = json_lex_scalar(lexer, at, &cell)) != NULL && out != NULL)
			cell_append_json(out, &cell);
		if (at == NULL || (at = json_next_item(lexer, at, closer, false, &closed)) == NULL)
			return NULL;
		if (out != NULL && !closed)
			bytes_append_char(out, ',');
	}
	if (out != NULL)
		bytes_append_char(out, closer);
	return at;
}

/* Works on a copy of the lexer, since the value's lines have been counted. */
static bool
rewrite_strictly(JsonLexer lexer, Cell *cell)
{
	Bytes strict = {0};
	bool written = walk_nested(&lexer, cell->bytes, 0, &strict) != NULL && !strict.failed;

	cell->bytes = written ? arena_copy(lexer.arena, strict.data, strict.length) : NULL;
	cell->length = (uint32_t) strict.length;
	bytes_free(&strict);
	return cell->bytes != NULL;
}

const char *
json_lex_nested(JsonLexer *lexer, const char *at, int depth, Cell *cell)
{
	Arena *arena = lexer->arena;

	lexer->arena = NULL;
	lexer->departed = lexer->unclean = false;

	const char *end = walk_nested(lexer, at, depth, NULL);

	lexer->arena = arena;
	if (end == NULL)
		return NULL;
	json_span(cell, CELL_JSON, at, end);
	cell->flags = lexer->unclean ? CELL_UNCLEAN : 0;
	if (lexer->departed && !rewrite_strictly(*lexer, cell))
		return fail_for_memory(lexer, at);
	return end;
}

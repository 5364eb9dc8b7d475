/*
 * lexer.h
 *	  JSON text to cells.
 *
 * Each function takes a position and returns the one after what it read, or NULL with the error
 * set.  None tests for the end of the text: a NUL must follow it, and stops every loop.  What is
 * common is inline here; escapes, comments and errors are in lexer.c.
 */
#ifndef FORMAT_JSON_LEXER_H
#define FORMAT_JSON_LEXER_H

#include "base/arena.h"
#include "format/cell.h"
#include "base/chunk.h"

/* This many bytes must be readable from the NUL on. */
#define JSON_PADDING CHUNK_BYTES

/* All zeros is strict JSON. */
typedef struct JsonSyntax
{
	bool comments;
	bool single_quotes;
	bool unquoted_names;
	bool non_numeric_numbers;
	bool primitives_as_strings;
} JsonSyntax;

typedef struct JsonLexer
{
	JsonSyntax syntax;
	const char *end;
	Arena *arena; /* for text that differs from the input; if NULL, escapes stay as they are */

	const char *error;
	const char *error_at;
	bool out_of_memory;

	/* The caller clears these when it likes. */
	int64_t line_ends;
	const char *line_start; /* after the last of those */
	bool departed;			/* from strict JSON */
	bool unclean;			/* a string stands for NUL or a lone surrogate */
	bool in_comment;		/* the text ended inside one */
} JsonLexer;

/* Returns NULL. */
extern const char *json_fail(JsonLexer *lexer, const char *at, const char *error);

extern const char *json_skip_space_slowly(JsonLexer *lexer, const char *at);
extern const char *json_lex_string_slowly(JsonLexer *lexer, const char *at, Cell *cell);
extern const char *json_lex_scalar_slowly(JsonLexer *lexer, const char *at, Cell *cell);
extern const char *json_lex_name_slowly(JsonLexer *lexer, const char *at, Cell *cell);

/* An object or array, "depth" levels down, as a CELL_JSON. */
extern const char *json_lex_nested(JsonLexer *lexer, const char *at, int depth, Cell *cell);

static inline bool
json_is_space(char c)
{
	return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

/* Is this the last byte of a line end? */
static inline bool
json_ends_line(const char *at)
{
	return at[0] == '\n' || (at[0] == '\r' && at[1] != '\n');
}

/* Skips comments too, where they are allowed.  Never fails. */
static inline const char *
json_skip_space(JsonLexer *lexer, const char *at)
{
	at += *at == ' ';
	return (uint8_t) *at > ' ' && *at != '/' ? at : json_skip_space_slowly(lexer, at);
}

static inline const char *
json_span(Cell *cell, CellKind kind, const char *start, const char *end)
{
	*cell = (Cell){.bytes = start, .length = (uint32_t) (end - start), .kind = kind};
	return end;
}

/* "at" is a double quote. */
static inline const char *
json_lex_string(JsonLexer *lexer, const char *at, Cell *cell)
{
	const char *end = at + 1;
	unsigned plain;

	for (;; end += CHUNK_BYTES)
	{
		Chunk chunk = chunk_load(end);

		plain = chunk_first((chunk == '"') | (chunk == '\\') | (chunk < ' '));
		if (plain < CHUNK_BYTES)
			break;
	}
	end += plain;
	if (*end != '"')
		return json_lex_string_slowly(lexer, at, cell);
	return json_span(cell, CELL_STRING, at + 1, end) + 1;
}

/* NULL unless there is at least one. */
static inline const char *
json_skip_digits(const char *at)
{
	for (const char *end = at;; end += CHUNK_BYTES)
	{
		Chunk chunk = chunk_load(end);
		unsigned digits = chunk_first((chunk < '0') | (chunk > '9'));

		if (digits < CHUNK_BYTES)
			return end + digits == at ? NULL : end + digits;
	}
}

/* NULL, with no error set, unless a number starts here. */
static inline const char *
json_skip_number(const char *at)
{
	const char *digits = *at == '-' ? at + 1 : at;
	const char *end = json_skip_digits(digits);

	if (end == NULL || (*digits == '0' && end - digits > 1))
		return NULL;
	if (*end == '.' && (end = json_skip_digits(end + 1)) == NULL)
		return NULL;
	if (*end == 'e' || *end == 'E')
		return json_skip_digits(end + 1 + (end[1] == '+' || end[1] == '-'));
	return end;
}

/* A string, number, boolean or null. */
static inline __attribute__((always_inline)) const char *
json_lex_scalar(JsonLexer *lexer, const char *at, Cell *cell)
{
	if (*at == '"')
		return json_lex_string(lexer, at, cell);
	if (*at <= '9' && !lexer->syntax.primitives_as_strings)
	{
		const char *end = json_skip_number(at);

		if (end != NULL)
			return json_span(cell, CELL_NUMBER, at, end);
	}
	else if (memcmp(at, "null", 4) == 0)
	{
		*cell = (Cell){.kind = CELL_NULL};
		return at + 4;
	}
	else if (!lexer->syntax.primitives_as_strings)
	{
		/* No branch on which it is: that cannot be predicted. */
		bool truth = memcmp(at, "true", 4) == 0;

		*cell = (Cell){.integer = truth, .kind = CELL_BOOL};
		if (truth + (memcmp(at, "false", 5) == 0) == 1)
			return at + 5 - truth;
	}
	return json_lex_scalar_slowly(lexer, at, cell);
}

static inline bool
json_is_nested(const char *at)
{
	return *at == '{' || *at == '[';
}

static inline __attribute__((always_inline)) const char *
json_lex_value(JsonLexer *lexer, const char *at, int depth, Cell *cell)
{
	return json_is_nested(at) ? json_lex_nested(lexer, at, depth, cell)
							  : json_lex_scalar(lexer, at, cell);
}

/* A member's name and colon, and the space after them. */
static inline const char *
json_lex_name(JsonLexer *lexer, const char *at, Cell *cell)
{
	at = *at == '"' ? json_lex_string(lexer, at, cell) : json_lex_name_slowly(lexer, at, cell);
	if (at == NULL)
		return NULL;
	at = json_skip_space(lexer, at);
	if (*at != ':')
		return json_fail(lexer, at, "expected \":\" after a field name");
	return json_skip_space(lexer, at + 1);
}

/*
 * Steps to the next item of an object or array, or past its closing bracket, which sets "closed".
 * "at" is after the previous item, or after the opening bracket if this is the first.
 */
static inline const char *
json_next_item(JsonLexer *lexer, const char *at, char closer, bool first, bool *closed)
{
	at = json_skip_space(lexer, at);
	*closed = *at == closer;
	if (*closed)
		return at + 1;
	if (first)
		return at;
	if (*at == ',')
		return json_skip_space(lexer, at + 1);
	return json_fail(lexer, at,
					 closer == '}' ? "expected \",\" or \"}\"" : "expected \",\" or \"]\"");
}

#endif

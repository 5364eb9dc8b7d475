/*
 * parser.h
 *	  Steps along a statement's tokens.  Errors point into the text that they came from.
 */
#ifndef PIPELINE_LANGUAGE_PARSER_H
#define PIPELINE_LANGUAGE_PARSER_H

#include "nodes/primnodes.h"

#include "pipeline/language/tokens.h"

typedef struct Parser
{
	const char *text;
	const Token *next;
} Parser;

/* A phrase is one or more keywords or marks, in lower case, with a space between each two. */
extern bool parser_sees(const Parser *parser, const char *phrase);
extern bool parser_accept(Parser *parser, const char *phrase);
extern void parser_expect(Parser *parser, const char *phrase);

/* At a semicolon or the end of the text? */
extern bool parser_is_done(const Parser *parser);

/* A syntax error at the next token. */
extern void parser_fail(const Parser *parser, const char *expected) __attribute__((noreturn));

/* Any other error at a token.  "hint" may be NULL. */
extern void parser_refuse(const Parser *parser, const Token *token, const char *message,
						  const char *hint) __attribute__((noreturn));

extern char *parser_name(Parser *parser);
extern RangeVar *parser_table(Parser *parser);

/* Names with commas between them, in parentheses or not. */
extern List *parser_names(Parser *parser);

/* Spark also writes strings in double quotes. */
extern const char *parser_string(Parser *parser);

/*
 * At least one token, up to the statement's end, a parenthesis that they did not open, or one of
 * the phrases outside any.  The last of "stops" is NULL.
 */
extern Span parser_until(Parser *parser, const char *const *stops);

/* What stands in the parentheses that come next. */
extern Span parser_group(Parser *parser);

/* Options as "key => value" or "'key' = 'value'" with commas between, added to an open object. */
extern void parser_options(Parser *parser, JsonbParseState **object);
extern void options_put(JsonbParseState **object, JsonbIteratorToken role, const char *string);

#endif

/*
 * tokens.h
 *	  A text as the server's scanner cuts it, with ${variables} filled in.
 */
#ifndef PIPELINE_LANGUAGE_TOKENS_H
#define PIPELINE_LANGUAGE_TOKENS_H

#include "utils/jsonb.h"

typedef enum TokenKind
{
	TOKEN_END,
	TOKEN_WORD, /* a keyword or a plain name; "value" is in lower case */
	TOKEN_NAME, /* in quotes or from a variable, so never a keyword */
	TOKEN_STRING,
	TOKEN_NUMBER,
	TOKEN_OTHER
} TokenKind;

typedef struct Token
{
	TokenKind kind;
	const char *value;
	const char *sql; /* scans as this one token again */
	int offset;		 /* in the text */
	bool spaced;	 /* from the token before it */
} Token;

/* From "first" up to, but without, "end". */
typedef struct Span
{
	const Token *first;
	const Token *end;
} Span;

/* The last is TOKEN_END.  With NULL for "variables", ${name} is nothing special. */
extern const Token *tokens_scan(const char *text, Jsonb *variables);

/* Is it this keyword, in lower case, or this punctuation? */
extern bool token_is(const Token *token, const char *value);
extern bool token_is_name(const Token *token);

/* The tokens as SQL, without comments. */
extern char *span_text(Span span);

/* Do two texts differ only in spacing, comments and the case of words?  NULL equals NULL. */
extern bool same_tokens(const char *a, const char *b);

/* For the call of ereport() that is under way: makes it point at this byte of the text. */
extern int error_offset(const char *text, int offset);

#endif

/*
 * tokens.c
 *	  A text as the server's scanner cuts it, with ${variables} filled in.
 *
 * The scanner sees a copy in which each ${name} is overwritten with letters and each backtick with
 * a double quote.  So the tokens' edges are settled before any variable is read, and a value can
 * only become part of the one string, name or number that it stands in.
 */
#include "postgres.h"

#include "common/keywords.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "parser/scanner.h"
#include "parser/scansup.h"
#include "utils/builtins.h"

#include "pipeline/language/tokens.h"

#define DIGITS "0123456789"
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

typedef struct Scanning
{
	const char *text;
	Jsonb *variables;
	core_yyscan_t scanner;
	core_yy_extra_type extra;
	core_YYSTYPE value;
	int offset;
} Scanning;

int
error_offset(const char *text, int offset)
{
	internalerrquery(text);
	return internalerrposition(pg_mbstrlen_with_len(text, offset) + 1);
}

static void
begin_scanning(Scanning *scanning, const char *text)
{
	/* Which keyword a word is does not matter here; but none may be 0, which is the end. */
	uint16 *codes = palloc(ScanKeywords.num_keywords * sizeof(uint16));

	memset(codes, 1, ScanKeywords.num_keywords * sizeof(uint16));
	scanning->scanner = scanner_init(text, &scanning->extra, &ScanKeywords, codes);
	scanning->extra.standard_conforming_strings = true;
}

/* The length of the ${name} that starts here, or 0. */
static size_t
variable_length(const char *text)
{
	size_t name = text[0] == '$' && text[1] == '{' ? strspn(text + 2, WORD_CHARACTERS ".-") : 0;

	return name > 0 && text[name + 2] == '}' ? name + 3 : 0;
}

static char *
masked_copy(const char *text, bool has_variables)
{
	char *copy = pstrdup(text);

	for (char *at = copy; *at; at++)
	{
		if (*at == '`')
			*at = '"';
		else if (has_variables)
			memset(at, 'x', variable_length(at));
	}
	return copy;
}

static const char *
variable_value(const Scanning *scanning, const char *name)
{
	JsonbValue *value =
		getKeyJsonValueFromContainer(&scanning->variables->root, name, (int) strlen(name), NULL);

	if (value == NULL || value->type == jbvNull || value->type == jbvBinary)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_PARAMETER), errmsg("no value for ${%s}", name),
				errhint("Give it a string, a number or a boolean in the argument \"vars\"."),
				error_offset(scanning->text, scanning->offset));
	return value->type == jbvString ? pnstrdup(value->val.string.val, value->val.string.len)
									: JsonbToCString(NULL, &JsonbValueToJsonb(value)->root, 0);
}

static char *
fill_in(const Scanning *scanning, const char *text)
{
	StringInfoData filled;

	initStringInfo(&filled);
	while (*text)
	{
		size_t length = scanning->variables ? variable_length(text) : 0;

		if (length == 0)
			appendStringInfoChar(&filled, *text++);
		else
			appendStringInfoString(&filled,
								   variable_value(scanning, pnstrdup(text + 2, length - 3)));
		text += length;
	}
	return filled.data;
}

static char *
string_value(const char *literal)
{
	Scanning alone;

	begin_scanning(&alone, literal);
	(void) core_yylex(&alone.value, &alone.offset, alone.scanner);
	return alone.value.str;
}

static char *
without_quotes(const char *quoted)
{
	char *name = palloc0(strlen(quoted));
	char *to = name;

	for (const char *at = quoted + 1; at[0] && at[1]; at++)
	{
		*to++ = *at;
		if (at[0] == quoted[0] && at[1] == quoted[0])
			at++;
	}
	return name;
}

static bool
is_number(const char *text)
{
	const char *digits = text + (*text == '-');
	const char *rest = digits + strspn(digits, DIGITS);

	if (rest > digits && *rest == '.')
		rest += 1 + strspn(rest + 1, DIGITS);
	return rest > digits && *rest == '\0';
}

static char *
lower_case(const char *word)
{
	return downcase_identifier(word, (int) strlen(word), false, false);
}

static Token
name_token(const char *name)
{
	return (Token){.kind = TOKEN_NAME, name, quote_identifier(name)};
}

/* A variable outside quotes gives a number, a truth value or one name. */
static Token
bare_token(const char *value)
{
	if (is_number(value))
		return (Token){
			.kind = TOKEN_NUMBER, value, *value == '-' ? psprintf("(%s)", value) : value};
	if (strcmp(value, "true") == 0 || strcmp(value, "false") == 0)
		return (Token){.kind = TOKEN_WORD, value, value};
	return name_token(value[strspn(value, WORD_CHARACTERS)] == '\0' ? lower_case(value) : value);
}

static bool
starts_string(const char *masked)
{
	if (masked[0] == '$')
		return masked[1] != '\0' && !isdigit((unsigned char) masked[1]);
	return masked[0] == '\'' || (pg_ascii_tolower(masked[0]) == 'e' && masked[1] == '\'');
}

static Token
make_token(const Scanning *scanning, const char *masked, const char *written)
{
	unsigned char first = masked[0];

	if (starts_string(masked))
	{
		char *value = fill_in(scanning, string_value(written));

		return (Token){.kind = TOKEN_STRING, value, quote_literal_cstr(value)};
	}
	if (first == '"')
		return name_token(fill_in(scanning, without_quotes(written)));
	if ((isalpha(first) || first == '_' || IS_HIGHBIT_SET(first)) && !strpbrk(masked, "'\""))
		return strcmp(masked, written) == 0
				   ? (Token){.kind = TOKEN_WORD, lower_case(written), written}
				   : bare_token(fill_in(scanning, written));
	if (strcmp(masked, written) != 0)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("a variable or a backtick cannot stand in this kind of constant"),
				error_offset(scanning->text, scanning->offset));
	return (Token){.kind = isdigit(first) ? TOKEN_NUMBER : TOKEN_OTHER, written, written};
}

static void
point_into_text(void *arg)
{
	const Scanning *scanning = arg;

	if (geterrposition() > 0)
	{
		errposition(0);
		error_offset(scanning->text, scanning->offset);
	}
}

const Token *
tokens_scan(const char *text, Jsonb *variables)
{
	Scanning scanning = {.text = text, .variables = variables};
	ErrorContextCallback callback = {error_context_stack, point_into_text, &scanning};
	StringInfoData tokens;
	Token token;
	int end = 0;

	initStringInfo(&tokens);
	begin_scanning(&scanning, masked_copy(text, variables != NULL));
	error_context_stack = &callback;
	while (core_yylex(&scanning.value, &scanning.offset, scanning.scanner) != 0)
	{
		/* The scanner has put a NUL after the token. */
		const char *masked = scanning.extra.scanbuf + scanning.offset;

		CHECK_FOR_INTERRUPTS();
		token = make_token(&scanning, masked, pnstrdup(text + scanning.offset, strlen(masked)));
		token.offset = scanning.offset;
		token.spaced = scanning.offset > end;
		end = scanning.offset + (int) strlen(masked);
		appendBinaryStringInfo(&tokens, (char *) &token, sizeof(token));
	}
	error_context_stack = callback.previous;
	scanner_finish(scanning.scanner);
	token = (Token){.kind = TOKEN_END, "", "", end, false};
	appendBinaryStringInfo(&tokens, (char *) &token, sizeof(token));
	return (Token *) tokens.data;
}

bool
token_is(const Token *token, const char *value)
{
	return (token->kind == TOKEN_WORD || token->kind == TOKEN_OTHER) &&
		   strcmp(token->value, value) == 0;
}

bool
token_is_name(const Token *token)
{
	return token->kind == TOKEN_WORD || token->kind == TOKEN_NAME;
}

/* Quotes come and go, so two tokens that only a quote kept apart need a space. */
char *
span_text(Span span)
{
	StringInfoData text;

	initStringInfo(&text);
	for (const Token *token = span.first; token < span.end; token++)
	{
		if (token > span.first &&
			(token->spaced || (token->kind != TOKEN_OTHER && token[-1].kind != TOKEN_OTHER)))
			appendStringInfoChar(&text, ' ');
		appendStringInfoString(&text, token->sql);
	}
	return text.data;
}

bool
same_tokens(const char *a, const char *b)
{
	const Token *left = tokens_scan(a ? a : "", NULL);
	const Token *right = tokens_scan(b ? b : "", NULL);

	for (; left->kind != TOKEN_END; left++, right++)
	{
		if (left->kind != right->kind || strcmp(left->value, right->value) != 0)
			return false;
	}
	return right->kind == TOKEN_END;
}

/*
 * parser.c
 *	  Steps along a statement's tokens.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"

#include "pipeline/language/parser.h"

/* The token after the phrase, or NULL if that does not start here. */
static const Token *
after_phrase(const Token *token, const char *phrase)
{
	for (; *phrase; token++)
	{
		size_t length = strcspn(phrase, " ");

		if ((token->kind != TOKEN_WORD && token->kind != TOKEN_OTHER) ||
			strncmp(token->value, phrase, length) != 0 || token->value[length] != '\0')
			return NULL;
		phrase += length + (phrase[length] == ' ');
	}
	return token;
}

bool
parser_sees(const Parser *parser, const char *phrase)
{
	return after_phrase(parser->next, phrase) != NULL;
}

bool
parser_accept(Parser *parser, const char *phrase)
{
	const Token *after = after_phrase(parser->next, phrase);

	if (after != NULL)
		parser->next = after;
	return after != NULL;
}

void
parser_expect(Parser *parser, const char *phrase)
{
	if (parser_accept(parser, phrase))
		return;

	char *shown = psprintf(isalpha((unsigned char) *phrase) ? "%s" : "\"%s\"", phrase);

	for (char *at = shown; *at; at++)
		*at = (char) pg_ascii_toupper(*at);
	parser_fail(parser, shown);
}

bool
parser_is_done(const Parser *parser)
{
	return parser->next->kind == TOKEN_END || token_is(parser->next, ";");
}

void
parser_fail(const Parser *parser, const char *expected)
{
	ereport(
		ERROR, errcode(ERRCODE_SYNTAX_ERROR),
		parser->next->kind == TOKEN_END
			? errmsg("syntax error at end of input: expected %s", expected)
			: errmsg("syntax error at or near \"%s\": expected %s", parser->next->sql, expected),
		error_offset(parser->text, parser->next->offset));
	pg_unreachable();
}

void
parser_refuse(const Parser *parser, const Token *token, const char *message, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION), errmsg_internal("%s", message),
			hint ? errhint("%s", hint) : 0, error_offset(parser->text, token->offset));
	pg_unreachable();
}

char *
parser_name(Parser *parser)
{
	const Token *token = parser->next;

	if (!token_is_name(token) || token->value[0] == '\0')
		parser_fail(parser, "a name");
	if (strlen(token->value) >= NAMEDATALEN)
		parser_refuse(parser, token, psprintf("name \"%s\" is too long", token->value), NULL);
	parser->next++;
	return pstrdup(token->value);
}

/* LIVE is the older way to say "in this pipeline". */
RangeVar *
parser_table(Parser *parser)
{
	(void) parser_accept(parser, "live .");

	RangeVar *table = makeRangeVar(NULL, parser_name(parser), -1);

	while (table->catalogname == NULL && parser_accept(parser, "."))
	{
		table->catalogname = table->schemaname;
		table->schemaname = table->relname;
		table->relname = parser_name(parser);
	}
	return table;
}

List *
parser_names(Parser *parser)
{
	bool enclosed = parser_accept(parser, "(");
	List *names = NIL;

	do
		names = lappend(names, parser_name(parser));
	while (parser_accept(parser, ","));
	if (enclosed)
		parser_expect(parser, ")");
	return names;
}

const char *
parser_string(Parser *parser)
{
	if (parser->next->kind != TOKEN_STRING && parser->next->kind != TOKEN_NAME)
		parser_fail(parser, "a string in quotes");
	return (parser->next++)->value;
}

static bool
sees_any(const Parser *parser, const char *const *phrases)
{
	while (phrases && *phrases && !parser_sees(parser, *phrases))
		phrases++;
	return phrases && *phrases;
}

Span
parser_until(Parser *parser, const char *const *stops)
{
	const Token *first = parser->next;
	int depth = 0;

	for (; !parser_is_done(parser); parser->next++)
	{
		if (depth == 0 && (parser_sees(parser, ")") || sees_any(parser, stops)))
			break;
		depth += parser_sees(parser, "(") - parser_sees(parser, ")");
	}
	if (depth > 0)
		parser_fail(parser, "\")\"");
	if (parser->next == first)
		parser_fail(parser, "a query or an expression");
	return (Span){first, parser->next};
}

Span
parser_group(Parser *parser)
{
	parser_expect(parser, "(");

	Span span = parser_until(parser, NULL);

	parser_expect(parser, ")");
	return span;
}

void
options_put(JsonbParseState **object, JsonbIteratorToken role, const char *string)
{
	JsonbValue value = {.type = jbvString, .val.string = {(int) strlen(string), pstrdup(string)}};

	pushJsonbValue(object, role, &value);
}

/* In Spark's strings a backslash escapes, so a separator is written '\t' and an escape '\\'. */
static char *
without_escapes(const char *string)
{
	static const char letters[] = "\\\"tnr";
	static const char meanings[] = "\\\"\t\n\r";
	char *plain = palloc0(strlen(string) + 1);

	for (char *to = plain; *string; string++)
	{
		const char *letter = string[0] == '\\' && string[1] ? strchr(letters, string[1]) : NULL;

		*to++ = *(letter ? &meanings[letter - letters] : string);
		string += letter != NULL;
	}
	return plain;
}

static const char *
take_key(Parser *parser)
{
	if (parser->next->kind == TOKEN_STRING)
		return parser_string(parser);
	if (!token_is_name(parser->next))
		parser_fail(parser, "an option's name");

	const char *key = (parser->next++)->value;

	while (parser_accept(parser, "."))
		key = psprintf("%s.%s", key, parser_name(parser));
	return key;
}

void
parser_options(Parser *parser, JsonbParseState **object)
{
	do
	{
		options_put(object, WJB_KEY, take_key(parser));
		if (!parser_accept(parser, "=>"))
			(void) parser_accept(parser, "=");
		if (parser->next->kind == TOKEN_END || parser->next->kind == TOKEN_OTHER)
			parser_fail(parser, "a constant as the option's value");
		options_put(object, WJB_VALUE, without_escapes((parser->next++)->value));
	} while (parser_accept(parser, ","));
}

/*
 * copy_statement.c
 *	  COPY INTO, as Databricks writes it.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "location/location.h"
#include "pipeline/language/copy_statement.h"
#include "pipeline/language/fragment.h"
#include "schema/types.h"

static void
put_option(JsonbParseState **options, const char *name, const char *value)
{
	options_put(options, WJB_KEY, name);
	options_put(options, WJB_VALUE, value);
}

static void
put_list(JsonbParseState **options, const char *name, List *values)
{
	ListCell *cell;

	options_put(options, WJB_KEY, name);
	pushJsonbValue(options, WJB_BEGIN_ARRAY, NULL);
	foreach (cell, values)
		options_put(options, WJB_ELEM, lfirst(cell));
	pushJsonbValue(options, WJB_END_ARRAY, NULL);
}

static List *
take_strings(Parser *parser)
{
	List *strings = NIL;

	parser_expect(parser, "(");
	do
		strings = lappend(strings, (char *) parser_string(parser));
	while (parser_accept(parser, ","));
	parser_expect(parser, ")");
	return strings;
}

static void
take_validate(Parser *parser, JsonbParseState **options)
{
	put_option(options, "dryRun", "true");
	if (parser_accept(parser, "all") || parser->next->kind != TOKEN_NUMBER)
		return;
	parser->next++;
	parser_expect(parser, "rows");
	ereport(NOTICE, errmsg("VALIDATE checks all rows"));
}

/* Gives the PATTERN, or NULL. */
static const char *
take_clauses(Parser *parser, JsonbParseState **options)
{
	const char *pattern = NULL;
	bool chose_files = false;

	while (!parser_is_done(parser))
	{
		if ((parser_sees(parser, "files") || parser_sees(parser, "pattern")) && chose_files)
			parser_refuse(parser, parser->next, "only one FILES or PATTERN can be given", NULL);
		chose_files |= parser_sees(parser, "files") || parser_sees(parser, "pattern");
		if (parser_accept(parser, "validate"))
			take_validate(parser, options);
		else if (parser_accept(parser, "files ="))
			put_list(options, "files", take_strings(parser));
		else if (parser_accept(parser, "pattern ="))
			pattern = parser_string(parser);
		else if (parser_accept(parser, "format_options (") ||
				 parser_accept(parser, "copy_options ("))
		{
			if (!parser_sees(parser, ")"))
				parser_options(parser, options);
			parser_expect(parser, ")");
		}
		else
			parser_fail(parser, "VALIDATE, FILES, PATTERN, FORMAT_OPTIONS or COPY_OPTIONS");
	}
	(void) parser_accept(parser, ";");
	if (parser->next->kind != TOKEN_END)
		parser_fail(parser, "only one statement");
	return pattern;
}

static FlowQuery
take_source(Parser *parser)
{
	const Token *first = parser->next;
	FlowQuery source = {.is_plain = true};

	if (parser_sees(parser, "("))
		source = fragment_copy_query(parser, parser_group(parser));
	else
		source.path = parser_string(parser);
	if (source.path == NULL)
		parser_refuse(parser, first, "the query must read FROM a path in quotes", NULL);
	if (parser_sees(parser, "with"))
		parser_refuse(parser, parser->next, "credentials cannot be given in the statement",
					  "Create a server and a user mapping for the location.");
	return source;
}

/* The columns take the query's results in order. */
static const char *
query_for_columns(const char *query, List *columns)
{
	StringInfoData names;
	ListCell *cell;

	initStringInfo(&names);
	foreach (cell, columns)
		appendStringInfo(&names, "%s%s", names.len > 0 ? ", " : "", quote_identifier(lfirst(cell)));
	return psprintf("SELECT %1$s FROM (%2$s) AS results (%1$s)", names.data, query);
}

Flow
copy_statement_parse(const char *text)
{
	Parser parser = {text, tokens_scan(text, NULL)};
	JsonbParseState *options = NULL;
	Flow flow = {0};

	pushJsonbValue(&options, WJB_BEGIN_OBJECT, NULL);
	parser_expect(&parser, "copy into");
	flow.target = parser_table(&parser);

	List *columns = parser_sees(&parser, "(") ? parser_names(&parser) : NIL;

	parser_expect(&parser, "from");

	FlowQuery source = take_source(&parser);

	parser_expect(&parser, "fileformat =");

	const char *format = token_is_name(parser.next) ? parser_name(&parser) : parser_string(&parser);
	const char *pattern = take_clauses(&parser, &options);

	if (!source.is_plain)
		flow.query = columns ? query_for_columns(source.sql, columns) : source.sql;
	else if (columns != NIL)
		put_list(&options, "columns", columns);
	flow.options = options_parse(
		format, JsonbValueToJsonb(pushJsonbValue(&options, WJB_END_OBJECT, NULL)), SCOPE_COPY);
	value_rules_check(&flow.options->values);
	flow.source = location_resolve(pattern ? psprintf("%s/%s", source.path, pattern) : source.path);
	return flow;
}

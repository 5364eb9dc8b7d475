/*
 * fragment.c
 *	  The queries and expressions inside a statement, as text that PostgreSQL can parse.
 *
 * Only the name of the source and a few of Spark's spellings are rewritten.  The server's parser
 * checks the result, and its errors are led back to the token that the user wrote.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parser.h"
#include "utils/builtins.h"

#include "pipeline/language/fragment.h"
#include "schema/types.h"

typedef struct Rewriting
{
	Parser parser;
	bool reads_quoted_path;
	bool reads_files;
	FlowQuery query;
	Token *tokens; /* the result so far */
	int count;
	List *groups; /* for each open parenthesis, innermost last: the token before it */
} Rewriting;

typedef struct Names
{
	List *tables;
	List *ctes;
} Names;

static const char *const spark_types[][2] = {
	{"string", "text"},		 {"long", "bigint"},
	{"double", "float8"},	 {"short", "smallint"},
	{"tinyint", "smallint"}, {"binary", "bytea"},
	{"variant", "jsonb"},	 {"timestamp_ntz", "timestamp"},
};

/* Words that can follow a FROM item, and so are not its alias. */
static const char *const after_from_item[] = {
	"where",   "join",	"inner", "left",	  "right",	"full",	 "cross",
	"natural", "on",	"using", "group",	  "order",	"limit", "having",
	"window",  "union", "fetch", "intersect", "except", "for",	 "offset",
};

static void
put(Rewriting *rewriting, const Token *place, const char *sql)
{
	rewriting->tokens[rewriting->count++] =
		(Token){.kind = TOKEN_WORD, sql, sql, place->offset, true};
}

static bool
follows(const Rewriting *rewriting, const char *value)
{
	return rewriting->count > 0 && token_is(&rewriting->tokens[rewriting->count - 1], value);
}

static bool
is_inside(const Rewriting *rewriting, const char *function)
{
	return rewriting->groups != NIL && token_is(llast(rewriting->groups), function);
}

static bool
is_alias(const Token *token)
{
	for (size_t i = 0; i < lengthof(after_from_item); i++)
		if (token_is(token, after_from_item[i]))
			return false;
	return token_is_name(token);
}

static void
take_files(Parser *parser, FlowQuery *query)
{
	JsonbParseState *options = NULL;

	pushJsonbValue(&options, WJB_BEGIN_OBJECT, NULL);
	query->path = parser_string(parser);
	if (parser_accept(parser, ","))
		parser_options(parser, &options);
	parser_expect(parser, ")");
	query->options = JsonbValueToJsonb(pushJsonbValue(&options, WJB_END_OBJECT, NULL));
}

static void
take_stream(Parser *parser, FlowQuery *query)
{
	bool enclosed = parser_accept(parser, "(");

	query->is_streamed = true;
	if (parser_accept(parser, "read_files ("))
		take_files(parser, query);
	else
		query->table = parser_table(parser);
	if (enclosed)
		parser_expect(parser, ")");
}

static bool
accept_stream(Parser *parser)
{
	return parser_sees(parser, "stream") &&
		   (token_is(parser->next + 1, "(") ||
			(is_alias(parser->next + 1) && !token_is(parser->next + 1, "as") &&
			 !token_is(parser->next + 1, "from"))) &&
		   parser_accept(parser, "stream");
}

static bool
take_source(Rewriting *rewriting, FlowQuery *found)
{
	Parser *parser = &rewriting->parser;

	if (rewriting->reads_quoted_path)
	{
		if (follows(rewriting, "from") && list_length(rewriting->groups) == 0 &&
			(parser->next->kind == TOKEN_STRING ||
			 (parser->next->kind == TOKEN_NAME && strchr(parser->next->value, '/'))))
			found->path = parser_string(parser);
	}
	else if (accept_stream(parser))
		take_stream(parser, found);
	else if (parser_accept(parser, "read_files ("))
		take_files(parser, found);
	return found->path != NULL || found->table != NULL;
}

static bool
rewrite_source(Rewriting *rewriting, const Token *end)
{
	const Token *first = rewriting->parser.next;
	FlowQuery found = {0};

	if (!(follows(rewriting, "from") || follows(rewriting, "join") || follows(rewriting, ",") ||
		  follows(rewriting, "(")) ||
		!take_source(rewriting, &found))
		return false;
	if (rewriting->query.path != NULL || rewriting->query.table != NULL)
		parser_refuse(
			&rewriting->parser, first, "a query can have only one streamed source",
			"Give each source a flow of its own: CREATE FLOW ... AS INSERT INTO ... BY NAME.");
	rewriting->query = found;

	bool has_alias = rewriting->parser.next < end && is_alias(rewriting->parser.next);

	put(rewriting, first,
		found.table && !has_alias ? psprintf("source %s", quote_identifier(found.table->relname))
								  : "source");
	return true;
}

static bool
rewrite_type(Rewriting *rewriting)
{
	const Token *token = rewriting->parser.next;

	if (!(follows(rewriting, "::") || (is_inside(rewriting, "cast") && follows(rewriting, "as"))) ||
		token_is(token + 1, "precision") || token_is(token + 1, "."))
		return false;
	for (size_t i = 0; i < lengthof(spark_types); i++)
	{
		if (parser_accept(&rewriting->parser, spark_types[i][0]))
		{
			put(rewriting, token, spark_types[i][1]);
			return true;
		}
	}
	return false;
}

/* Spark writes these as calls. */
static bool
rewrite_clock(Rewriting *rewriting)
{
	const Token *token = rewriting->parser.next;

	if (!parser_accept(&rewriting->parser, "current_timestamp ( )") &&
		!parser_accept(&rewriting->parser, "current_date ( )") &&
		!parser_accept(&rewriting->parser, "current_user ( )"))
		return false;
	put(rewriting, token, token->value);
	return true;
}

/* Its fields are known to every query on files; all of it, as a result, becomes jsonb. */
static bool
rewrite_metadata(Rewriting *rewriting)
{
	const Token *token = rewriting->parser.next;
	bool has_alias = token_is(token, "_metadata") && token_is(token + 1, "as");

	if (!rewriting->reads_files || !token_is(token, "_metadata") ||
		!(follows(rewriting, ",") || follows(rewriting, "select")) ||
		!(has_alias || token_is(token + 1, ",") || token_is(token + 1, "from")))
		return false;
	rewriting->parser.next++;
	put(rewriting, token,
		psprintf("jsonb_build_object('file_path', _file_path, 'file_name', _file_name, 'file_size',"
				 " _file_size, 'file_modification_time', _file_modification_time)%s",
				 has_alias ? "" : " AS _metadata"));
	return true;
}

/* The server would take these for slips of its own syntax, and say so in a way that misleads. */
static void
refuse_spark_syntax(const Rewriting *rewriting)
{
	const Parser *parser = &rewriting->parser;

	if (parser_sees(parser, "* except ("))
		parser_refuse(parser, parser->next, "SELECT * EXCEPT is not supported",
					  "List the columns to keep. The loader's own, such as _rescued_data, are not "
					  "part of *.");
	if (parser_sees(parser, "as") && is_inside(rewriting, "try_cast"))
		parser_refuse(parser, llast(rewriting->groups), "TRY_CAST (... AS ...) is not supported",
					  "Write autoloader.try_cast(value::text, NULL::type).");
}

static void
copy_token(Rewriting *rewriting)
{
	const Token *token = rewriting->parser.next++;

	if (token_is(token, "("))
		rewriting->groups =
			lappend(rewriting->groups, &rewriting->tokens[Max(rewriting->count - 1, 0)]);
	else if (token_is(token, ")") && rewriting->groups != NIL)
		rewriting->groups = list_delete_last(rewriting->groups);
	rewriting->tokens[rewriting->count++] = *token;
}

static void
rewrite(Rewriting *rewriting, Span span, bool is_query)
{
	Parser *parser = &rewriting->parser;

	parser->next = span.first;
	rewriting->tokens = palloc((span.end - span.first) * sizeof(Token));
	while (parser->next < span.end)
	{
		if ((follows(rewriting, "from") || follows(rewriting, "join")) &&
			parser_accept(parser, "live ."))
			continue;
		refuse_spark_syntax(rewriting);
		if (!(is_query && rewrite_source(rewriting, span.end)) && !rewrite_type(rewriting) &&
			!rewrite_clock(rewriting) && !rewrite_metadata(rewriting))
			copy_token(rewriting);
	}
	rewriting->query.sql =
		span_text((Span){rewriting->tokens, rewriting->tokens + rewriting->count});
}

/* Finds by bisection the last token that starts no later than the error. */
static void
point_at_token(void *arg)
{
	const Rewriting *rewriting = arg;
	int position = geterrposition();
	int low = 0;

	if (position <= 0 || rewriting->count == 0)
		return;
	for (int high = rewriting->count - 1; low < high;)
	{
		int middle = (low + high) / 2;

		if (pg_mbstrlen(span_text((Span){rewriting->tokens, rewriting->tokens + middle + 1})) >=
			position)
			high = middle;
		else
			low = middle + 1;
	}
	errposition(0);
	error_offset(rewriting->parser.text, rewriting->tokens[low].offset);
}

static Node *
check_syntax(Rewriting *rewriting, RawParseMode mode)
{
	ErrorContextCallback callback = {error_context_stack, point_at_token, rewriting};

	error_context_stack = &callback;

	List *parsed = raw_parser(rewriting->query.sql, mode);

	error_context_stack = callback.previous;
	return parsed ? linitial_node(RawStmt, parsed)->stmt : NULL;
}

static bool
is_cte(const RangeVar *table, const Names *names)
{
	return table->schemaname == NULL && list_member(names->ctes, makeString(table->relname));
}

static bool
collect_names(Node *node, Names *names)
{
	if (node == NULL || IsA(node, LockingClause))
		return false;
	if (IsA(node, RangeVar) && !is_cte((RangeVar *) node, names))
		names->tables = lappend(names->tables, node);
	if (!IsA(node, SelectStmt) || ((SelectStmt *) node)->withClause == NULL)
		return raw_expression_tree_walker(node, collect_names, names);

	SelectStmt body = *(SelectStmt *) node;
	List *outer = list_copy(names->ctes);
	ListCell *cell;

	/* Without RECURSIVE, a name means a table until its own query has ended. */
	foreach (cell, body.withClause->recursive ? body.withClause->ctes : NIL)
		names->ctes = lappend(names->ctes, makeString(lfirst_node(CommonTableExpr, cell)->ctename));
	foreach (cell, body.withClause->ctes)
	{
		(void) collect_names(lfirst(cell), names);
		names->ctes = lappend(names->ctes, makeString(lfirst_node(CommonTableExpr, cell)->ctename));
	}
	body.withClause = NULL;
	(void) collect_names((Node *) &body, names);
	names->ctes = outer;
	return false;
}

static FlowQuery
rewrite_query(Rewriting *rewriting, Span span)
{
	FlowQuery *query = &rewriting->query;
	Names names = {0};

	for (const Token *token = span.first; token < span.end; token++)
		rewriting->reads_files |= rewriting->reads_quoted_path || token_is(token, "read_files");
	rewrite(rewriting, span, true);

	Node *statement = check_syntax(rewriting, RAW_PARSE_DEFAULT);

	if (statement == NULL || !IsA(statement, SelectStmt) || ((SelectStmt *) statement)->intoClause)
		parser_refuse(&rewriting->parser, span.first, "the query must be a SELECT", NULL);
	if (query->path != NULL || query->table != NULL)
		names.ctes = list_make1(makeString("source"));
	(void) collect_names(statement, &names);
	query->reads = query->table ? lappend(names.tables, query->table) : names.tables;
	query->is_plain = same_tokens(query->sql, "SELECT * FROM source");
	return *query;
}

FlowQuery
fragment_query(const Parser *parser, Span span)
{
	return rewrite_query(&(Rewriting){.parser = *parser}, span);
}

FlowQuery
fragment_copy_query(const Parser *parser, Span span)
{
	return rewrite_query(&(Rewriting){.parser = *parser, .reads_quoted_path = true}, span);
}

FlowQuery
fragment_changes(Parser *parser)
{
	FlowQuery query = {.sql = "SELECT * FROM source", .is_plain = true};

	if (parser_sees(parser, "("))
		return fragment_query(parser, parser_group(parser));
	(void) parser_accept(parser, "stream");
	take_stream(parser, &query);
	query.reads = query.table ? list_make1(query.table) : NIL;
	return query;
}

const char *
fragment_expression(const Parser *parser, Span span)
{
	Rewriting rewriting = {.parser = *parser};

	rewrite(&rewriting, span, false);
	(void) check_syntax(&rewriting, RAW_PARSE_PLPGSQL_EXPR);
	return rewriting.query.sql;
}

/* Commas within ARRAY<...> and the like do not end the type. */
static Span
take_type(Parser *parser)
{
	static const char *const stops[] = {",",	   "not",		 "null",  "default", "generated",
										"primary", "unique",	 "check", "comment", "references",
										"collate", "constraint", NULL};
	Span span = parser_until(parser, stops);
	int depth = 0;

	for (const Token *token = span.first;; token++)
	{
		if (token == span.end && (depth <= 0 || parser_is_done(parser)))
			return span;
		if (token == span.end)
		{
			parser->next++;
			span.end = parser_until(parser, stops).end;
		}
		for (const char *at = token->sql; token->kind == TOKEN_OTHER && *at; at++)
			depth += (*at == '<') - (*at == '>');
	}
}

const char *
fragment_table_element(Parser *parser)
{
	static const char *const stops[] = {",", "comment", NULL};

	if (parser_sees(parser, "constraint") || parser_sees(parser, "primary key") ||
		parser_sees(parser, "foreign key") || parser_sees(parser, "unique") ||
		parser_sees(parser, "check"))
		return span_text(parser_until(parser, stops));

	const char *name = quote_identifier(parser_name(parser));
	char *type_text = span_text(take_type(parser));
	NamedType *type = linitial(parse_column_list(psprintf("%s %s", name, type_text), "columns"));
	bool has_more =
		!parser_sees(parser, ",") && !parser_sees(parser, ")") && !parser_sees(parser, "comment");

	return psprintf("%s %s %s", name, format_type_with_typemod(type->type, type->typmod),
					has_more ? span_text(parser_until(parser, stops)) : "");
}

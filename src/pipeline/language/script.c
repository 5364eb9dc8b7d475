/*
 * script.c
 *	  The outer statements of a pipeline's definition.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"

#include "pipeline/language/script.h"
#include "write/expect.h"

void
place_report(void *arg)
{
	const Place *place = arg;
	int line = 1;

	for (int i = 0; i < place->span.first->offset; i++)
		line += place->text[i] == '\n';
	errcontext("statement %d of the pipeline's definition, at line %d", place->number, line);
}

void
place_refuse(const Place *place, const char *message, const char *hint)
{
	ErrorContextCallback context = {error_context_stack, place_report, (Place *) place};

	error_context_stack = &context;
	parser_refuse(&(Parser){.text = place->text}, place->span.first, message, hint);
}

static void
take_expectation(Parser *parser, TableSpec *table)
{
	Expectation *expectation = palloc0(sizeof(Expectation));
	const Token *name = parser->next;
	ListCell *cell;

	expectation->name = parser_name(parser);
	foreach (cell, table->expectations)
		if (strcmp(((Expectation *) lfirst(cell))->name, expectation->name) == 0)
			parser_refuse(parser, name,
						  psprintf("expectation \"%s\" is declared twice", name->value), NULL);
	parser_expect(parser, "expect");
	expectation->condition = fragment_expression(parser, parser_group(parser));
	expectation->action = EXPECT_COUNT;
	if (parser_accept(parser, "on violation"))
	{
		if (parser_accept(parser, "drop row"))
			expectation->action = EXPECT_DROP;
		else if (parser_accept(parser, "fail update"))
			expectation->action = EXPECT_FAIL;
		else
			parser_fail(parser, "DROP ROW or FAIL UPDATE");
	}
	table->expectations = lappend(table->expectations, expectation);
}

static bool
sees_expectation(const Parser *parser)
{
	return parser_sees(parser, "constraint") && token_is_name(parser->next + 1) &&
		   token_is(parser->next + 2, "expect");
}

static void
take_element(Parser *parser, TableSpec *table)
{
	char *name = pstrdup(parser->next->value);

	if (sees_expectation(parser))
	{
		parser_expect(parser, "constraint");
		take_expectation(parser, table);
		return;
	}

	const char *element = fragment_table_element(parser);

	table->elements = table->elements ? psprintf("%s, %s", table->elements, element) : element;
	if (parser_accept(parser, "comment"))
		table->column_comments =
			lappend(table->column_comments,
					makeDefElem(name, (Node *) makeString(pstrdup(parser_string(parser))), -1));
}

/* Delta's storage clauses are taken, so that a definition runs as written, but never silently. */
static void
take_table_clauses(Parser *parser, TableSpec *table, bool is_stored)
{
	for (;;)
	{
		const Token *first = parser->next;

		if (parser_accept(parser, "comment"))
			table->comment = parser_string(parser);
		else if (parser_accept(parser, "tblproperties") ||
				 parser_accept(parser, "partitioned by") || parser_accept(parser, "cluster by"))
		{
			ereport(is_stored ? DEBUG2 : NOTICE,
					errmsg("%s has no meaning here", span_text((Span){first, parser->next})));
			if (!parser_accept(parser, "auto"))
				(void) parser_group(parser);
		}
		else
			return;
	}
}

static void
take_query(Parser *parser, FlowSpec *flow)
{
	const Token *first = parser->next;
	const FlowQuery *query = &flow->query;

	flow->query = fragment_query(parser, parser_until(parser, NULL));
	if (flow->kind == FLOW_VIEW && (query->path != NULL || query->table != NULL))
		parser_refuse(parser, first, "a materialized view cannot read a STREAM or read_files",
					  "Read a table by its name alone; load files into a streaming table first.");
	if (flow->kind != FLOW_VIEW && !query->is_streamed && !flow->once)
		parser_refuse(parser, first, "the query of a streaming table must read FROM STREAM",
					  "Put STREAM before the table or read_files, or declare a materialized view.");
	if (query->path != NULL)
		flow->kind = FLOW_FILES;
}

/* Gives the flow of its AS clause, or NULL. */
static FlowSpec *
take_table(Parser *parser, TableSpec *table, bool is_stored)
{
	(void) parser_accept(parser, "if not exists");
	table->name = parser_table(parser);
	if (parser_accept(parser, "("))
	{
		do
			take_element(parser, table);
		while (parser_accept(parser, ",") || sees_expectation(parser));
		parser_expect(parser, ")");
	}
	take_table_clauses(parser, table, is_stored);
	if (!table->is_view && parser_is_done(parser))
		return NULL;
	parser_expect(parser, "as");

	FlowSpec *flow = palloc0(sizeof(FlowSpec));

	flow->kind = table->is_view ? FLOW_VIEW : FLOW_APPEND;
	flow->target = table->name;
	flow->table = table;
	take_query(parser, flow);
	return flow;
}

static void
take_cdc(Parser *parser, FlowSpec *flow)
{
	flow->kind = FLOW_CDC;
	flow->target = parser_table(parser);
	parser_expect(parser, "from");

	const Token *source = parser->next;

	flow->query = fragment_changes(parser);
	if (flow->query.table == NULL)
		parser_refuse(parser, source, "AUTO CDC must read a table FROM STREAM",
					  "Load the files of changes into a streaming table, and read that.");
	flow->cdc = script_parse_cdc(parser);
}

static void
take_insert(Parser *parser, FlowSpec *flow)
{
	flow->kind = FLOW_APPEND;
	flow->once |= parser_accept(parser, "once");
	parser_expect(parser, "into");
	flow->once |= !parser_sees(parser, "once by name") && parser_accept(parser, "once");
	flow->target = parser_table(parser);
	parser_expect(parser, "by name");
	take_query(parser, flow);
}

static bool
accept_cdc(Parser *parser, FlowSpec *flow)
{
	if (!parser_accept(parser, "auto cdc") && !parser_accept(parser, "apply changes"))
		return false;
	flow->once |= parser_accept(parser, "once");
	parser_expect(parser, "into");
	take_cdc(parser, flow);
	return true;
}

static void
take_flow(Parser *parser, FlowSpec *flow)
{
	flow->name = parser_name(parser);
	if (parser_accept(parser, "comment"))
		(void) parser_string(parser);
	parser_expect(parser, "as");
	if (parser_accept(parser, "insert"))
		take_insert(parser, flow);
	else if (!accept_cdc(parser, flow))
		parser_fail(parser, "INSERT INTO or AUTO CDC INTO");
}

static void
take_statement(Parser *parser, Script *script, Place *place, bool is_stored)
{
	FlowSpec *flow = palloc0(sizeof(FlowSpec));
	TableSpec *table = palloc0(sizeof(TableSpec));

	if (!accept_cdc(parser, flow))
	{
		parser_expect(parser, "create");
		if (!parser_accept(parser, "or refresh"))
			(void) parser_accept(parser, "or replace");
		table->is_view =
			parser_accept(parser, "materialized view") || parser_accept(parser, "live table");
		if (table->is_view || parser_accept(parser, "streaming table") ||
			parser_accept(parser, "streaming live table"))
			flow = take_table(parser, table, is_stored);
		else if (parser_accept(parser, "flow"))
			take_flow(parser, flow);
		else
			parser_fail(parser, "STREAMING TABLE, MATERIALIZED VIEW or FLOW");
	}
	if (!parser_is_done(parser))
		parser_fail(parser, "the end of the statement");
	place->span.end = parser->next;
	table->place = *place;
	if (table->name != NULL)
		script->tables = lappend(script->tables, table);
	if (flow == NULL)
		return;
	flow->place = *place;
	if (flow->name == NULL)
		flow->name = flow->target->schemaname
						 ? psprintf("%s.%s", flow->target->schemaname, flow->target->relname)
						 : flow->target->relname;
	script->flows = lappend(script->flows, flow);
}

/* A stored text has had its variables filled in. */
Script
script_parse(const char *text, Jsonb *variables)
{
	Parser parser = {text, tokens_scan(text, variables)};
	Place place = {.text = text};
	ErrorContextCallback context = {error_context_stack, place_report, &place};
	Script script = {0};

	while (parser.next->kind != TOKEN_END)
	{
		if (parser_accept(&parser, ";"))
			continue;
		place.number++;
		place.span.first = parser.next;
		error_context_stack = &context;
		take_statement(&parser, &script, &place, variables == NULL);
		error_context_stack = context.previous;
	}
	if (place.number == 0)
		parser_fail(&parser, "CREATE");
	return script;
}

char *
script_of_flow(const FlowSpec *flow)
{
	char *table = span_text(flow->table->place.span);

	return flow->place.number == flow->table->place.number
			   ? table
			   : psprintf("%s;\n%s", table, span_text(flow->place.span));
}

FlowSpec *
script_restore_flow(const char *text)
{
	Script script = script_parse(text, NULL);

	if (script.flows == NIL || script.tables == NIL)
		elog(ERROR, "stored definition of a flow is incomplete");

	FlowSpec *flow = llast(script.flows);

	flow->table = linitial(script.tables);
	return flow;
}

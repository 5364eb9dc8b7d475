/*
 * auto_cdc.c
 *	  The clauses of AUTO CDC, which may come in any order.
 */
#include "postgres.h"

#include "pipeline/language/script.h"

static const char *const clause_starts[] = {
	",",	   "keys (",	"ignore null updates", "apply as", "sequence by",
	"columns", "stored as", "track history",	   NULL,
};

static char *
take_expression(Parser *parser)
{
	return (char *) fragment_expression(parser, parser_until(parser, clause_starts));
}

static List *
take_sequence(Parser *parser)
{
	bool is_struct = parser_accept(parser, "struct (");
	List *expressions = NIL;

	do
		expressions = lappend(expressions, take_expression(parser));
	while (parser_accept(parser, ","));
	if (is_struct)
		parser_expect(parser, ")");
	return expressions;
}

static ColumnChoice
take_choice(Parser *parser)
{
	if (!parser_accept(parser, "*"))
		return (ColumnChoice){true, parser_names(parser)};
	return (ColumnChoice){false, parser_accept(parser, "except") ? parser_names(parser) : NIL};
}

static bool
take_scd_type(Parser *parser)
{
	const Token *type = parser->next;

	if (type->kind != TOKEN_NUMBER ||
		(strcmp(type->value, "1") != 0 && strcmp(type->value, "2") != 0))
		parser_fail(parser, "1 or 2");
	parser->next++;
	return type->value[0] == '2';
}

/* Takes the words that start a clause, which must not be among those "seen". */
static bool
accept_clause(Parser *parser, List **seen, const char *phrase)
{
	Node *clause = (Node *) makeString((char *) phrase);

	if (parser_sees(parser, phrase) && list_member(*seen, clause))
		parser_refuse(parser, parser->next, "this clause is given twice", NULL);
	if (!parser_accept(parser, phrase))
		return false;
	*seen = lappend(*seen, clause);
	return true;
}

static void
take_clause(Parser *parser, List **seen, CdcSpec *cdc)
{
	if (accept_clause(parser, seen, "keys"))
		cdc->keys = parser_names(parser);
	else if (accept_clause(parser, seen, "ignore null updates"))
	{
		cdc->ignores_nulls = true;
		if (parser_accept(parser, "on"))
			cdc->null_ignoring = take_choice(parser);
	}
	else if (accept_clause(parser, seen, "apply as delete when"))
		cdc->delete_when = take_expression(parser);
	else if (accept_clause(parser, seen, "apply as truncate when"))
		cdc->truncate_when = take_expression(parser);
	else if (accept_clause(parser, seen, "sequence by"))
		cdc->sequence = take_sequence(parser);
	else if (accept_clause(parser, seen, "columns"))
		cdc->columns = take_choice(parser);
	else if (accept_clause(parser, seen, "stored as scd type"))
		cdc->keeps_history = take_scd_type(parser);
	else if (accept_clause(parser, seen, "track history on"))
		cdc->tracked = take_choice(parser);
	else
		parser_fail(parser, "a clause of AUTO CDC");
}

CdcSpec
script_parse_cdc(Parser *parser)
{
	const Token *first = parser->next;
	List *seen = NIL;
	CdcSpec cdc = {0};

	while (!parser_is_done(parser))
		take_clause(parser, &seen, &cdc);
	if (cdc.keys == NIL || cdc.sequence == NIL)
		parser_fail(parser, cdc.keys == NIL ? "KEYS" : "SEQUENCE BY");
	if (cdc.keeps_history && cdc.truncate_when != NULL)
		parser_refuse(parser, first, "APPLY AS TRUNCATE WHEN needs SCD TYPE 1", NULL);
	if (!cdc.keeps_history && cdc.tracked.names != NIL)
		parser_refuse(parser, first, "TRACK HISTORY needs STORED AS SCD TYPE 2", NULL);
	cdc.clauses = span_text((Span){first, parser->next});
	return cdc;
}

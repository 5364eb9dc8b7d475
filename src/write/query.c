/*
 * query.c
 *	  Parses the user's query, and gives its "source" the columns that "*" does not show.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "parser/analyze.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "tcop/tcopprot.h"

#include "write/query.h"
#include "write/rowwise.h"

typedef struct Parsing
{
	SourceQuery *result;
	const Schema *schema;
} Parsing;

static const struct
{
	const char *name;
	ColumnRole role;
} metadata_fields[] = {{"file_path", COLUMN_FILE_PATH},
					   {"file_name", COLUMN_FILE_NAME},
					   {"file_size", COLUMN_FILE_SIZE},
					   {"file_modification_time", COLUMN_FILE_MODIFIED}};

static Var *
attribute_var(TupleDesc desc, int index, AttrNumber number, Index levels_up)
{
	Form_pg_attribute attribute = TupleDescAttr(desc, number - 1);

	return makeVar(index, number, attribute->atttypid, attribute->atttypmod,
				   attribute->attcollation, levels_up);
}

/* The hidden attribute that "name", or "_metadata.name", stands for; or 0. */
static AttrNumber
find_hidden(const Parsing *parsing, const char *name, bool of_metadata)
{
	const SourceQuery *query = parsing->result;

	for (int i = query->visible; i < query->source->natts - 1; i++)
	{
		const Column *column = &parsing->schema->columns[query->statement->columns[i]];

		if (!of_metadata && strcmp(column->name, name) == 0)
			return (AttrNumber) (i + 1);
		for (size_t j = 0; of_metadata && j < lengthof(metadata_fields); j++)
			if (metadata_fields[j].role == column->role &&
				strcmp(metadata_fields[j].name, name) == 0)
				return (AttrNumber) (i + 1);
	}
	return 0;
}

/* Looks for "source" among the relations in scope, under this alias if it is not NULL. */
static Var *
find_in_scope(ParseState *state, const char *alias, TupleDesc source, AttrNumber attribute)
{
	ListCell *cell;

	for (Index levels_up = 0; state; state = state->parentParseState, levels_up++)
		foreach (cell, state->p_namespace)
		{
			ParseNamespaceItem *item = lfirst(cell);

			if (item->p_rte->rtekind == RTE_NAMEDTUPLESTORE &&
				(!item->p_lateral_only || state->p_lateral_active) &&
				(!alias || strcmp(item->p_names->aliasname, alias) == 0))
				return attribute_var(source, item->p_rtindex, attribute, levels_up);
		}
	return NULL;
}

/* The parser reports a name as ambiguous if both it and we resolve it. */
static Node *
resolve_hidden(ParseState *state, ColumnRef *reference, Node *found)
{
	const Parsing *parsing = state->p_ref_hook_state;
	List *names = reference->fields;
	int qualifiers = list_length(names) - 1;

	if (!IsA(llast(names), String))
		return NULL;

	bool of_metadata =
		qualifiers > 0 && strcmp(strVal(list_nth(names, qualifiers - 1)), "_metadata") == 0;
	AttrNumber attribute = find_hidden(parsing, strVal(llast(names)), of_metadata);

	qualifiers -= of_metadata;
	if (attribute == 0 || qualifiers > 1)
		return NULL;

	Var *var = find_in_scope(state, qualifiers ? strVal(linitial(names)) : NULL,
							 parsing->result->source, attribute);

	if (!var || (found && (!IsA(found, Var) || ((Var *) found)->varlevelsup != var->varlevelsup)))
		return NULL;
	var->location = reference->location;
	return (Node *) var;
}

static void
set_up_parser(ParseState *state, void *arg)
{
	state->p_post_columnref_hook = resolve_hidden;
	state->p_ref_hook_state = arg;
}

void
query_point_into(void *text)
{
	int position = geterrposition();

	if (position > 0)
	{
		errposition(0);
		internalerrposition(position);
		internalerrquery(text);
	}
}

static Query *
analyze(Parsing *parsing)
{
	const Statement *statement = parsing->result->statement;
	ErrorContextCallback callback = {.previous = error_context_stack,
									 .callback = query_point_into,
									 .arg = pstrdup(statement->text)};

	error_context_stack = &callback;

	List *parsed = pg_parse_query(statement->text);

	if (list_length(parsed) != 1 || !IsA(linitial_node(RawStmt, parsed)->stmt, SelectStmt))
		rowwise_refuse_statement("query must be a single SELECT statement");

	Query *query = parse_analyze_withcb(linitial(parsed), statement->text, set_up_parser, parsing,
										statement->environment);

	error_context_stack = callback.previous;
	if (query->commandType != CMD_SELECT || query->hasModifyingCTE)
		rowwise_refuse_statement("query must not create or change a table");
	return query;
}

/* Adds a column to what the level sees of the next one down, and gives its number. */
static AttrNumber
add_column(const Level *level, const Var *like)
{
	RangeTblEntry *entry = rt_fetch(level->index, level->query->rtable);
	CommonTableExpr *cte = level->cte;

	entry->eref->colnames = lappend(entry->eref->colnames, makeString("hidden"));
	if (entry->rtekind != RTE_SUBQUERY)
	{
		entry->coltypes = lappend_oid(list_copy(entry->coltypes), like->vartype);
		entry->coltypmods = lappend_int(list_copy(entry->coltypmods), like->vartypmod);
		entry->colcollations = lappend_oid(list_copy(entry->colcollations), like->varcollid);
	}
	if (cte)
	{
		cte->ctecolnames = lappend(list_copy(cte->ctecolnames), makeString("hidden"));
		cte->ctecoltypes = entry->coltypes;
		cte->ctecoltypmods = entry->coltypmods;
		cte->ctecolcollations = entry->colcollations;
	}
	return (AttrNumber) list_length(entry->eref->colnames);
}

/* Sets "source" and "visible", and gives the schema's column for each attribute. */
static int *
lay_out_source(SourceQuery *query, const Schema *schema)
{
	int *columns = palloc(schema->count * sizeof(int));
	int count = 0;

	for (int i = 0; i < schema->count; i++)
		if (schema->columns[i].role == COLUMN_DATA)
			columns[count++] = i;
	query->visible = count;
	for (int i = 0; i < schema->count; i++)
		if (IS_LOADER_ROLE(schema->columns[i].role))
			columns[count++] = i;

	query->source = CreateTemplateTupleDesc(count + 1);
	for (int i = 0; i < count; i++)
	{
		const Column *column = &schema->columns[columns[i]];

		TupleDescInitEntry(query->source, (AttrNumber) (i + 1), column->name, column->type,
						   column->typmod, 0);
	}
	TupleDescInitEntry(query->source, (AttrNumber) (count + 1), "origin", INT4OID, -1, 0);
	return columns;
}

SourceQuery *
query_parse(const char *text, const Schema *schema)
{
	SourceQuery *query = palloc0(sizeof(SourceQuery));
	Parsing parsing = {.result = query, .schema = schema};
	int *columns = lay_out_source(query, schema);
	TupleDesc visible = CreateTemplateTupleDesc(query->visible);

	for (int i = 1; i <= query->visible; i++)
		TupleDescCopyEntry(visible, (AttrNumber) i, query->source, (AttrNumber) i);
	query->statement = statement_create(text, visible);
	query->statement->columns = columns;
	query->query = analyze(&parsing);
	query->path = rowwise_path(query->query);

	query->statement->source->md.tupdesc = query->source;
	for (int i = query->visible + 1; i <= query->source->natts; i++)
		add_column(llast(query->path), attribute_var(query->source, 0, (AttrNumber) i, 0));
	return query;
}

Var *
query_expose(SourceQuery *query, AttrNumber attribute)
{
	const Level *inner = llast(query->path);
	Var *var = attribute_var(query->source, inner->index, attribute, 0);

	for (int i = list_length(query->path) - 2; i >= 0; i--)
	{
		const Level *outer = list_nth(query->path, i);
		AttrNumber number = add_column(outer, var);

		inner->query->targetList = lappend(inner->query->targetList,
										   makeTargetEntry((Expr *) var, number, "hidden", false));
		var = makeVar(outer->index, number, var->vartype, var->vartypmod, var->varcollid, 0);
		inner = outer;
	}
	return var;
}

AttrNumber
query_trace(const SourceQuery *query, Expr *expression)
{
	AttrNumber number = 0;
	ListCell *cell;

	foreach (cell, query->path)
	{
		const Level *level = lfirst(cell);

		if (number > 0)
			expression = get_tle_by_resno(level->query->targetList, number)->expr;

		const Var *var = (Var *) expression;

		if (!IsA(var, Var) || var->varno != level->index || var->varlevelsup > 0)
			return 0;
		number = var->varattno;
	}
	return number;
}

static Node *
note_read(Var *var, replace_rte_variables_context *context)
{
	Bitmapset **read = context->callback_arg;

	*read = bms_add_member(*read, var->varattno);
	return (Node *) var;
}

Bitmapset *
query_reads(const SourceQuery *query)
{
	const Level *level = llast(query->path);
	Bitmapset *read = NULL;

	replace_rte_variables((Node *) level->query, level->index, 0, note_read, &read, NULL);
	return read;
}

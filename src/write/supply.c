/*
 * supply.c
 *	  Where each of the target's columns gets its values, given the user's query.
 *
 * What the query computes is cast as INSERT would cast it.  A file's field that it merely passes on
 * keeps the promise that nothing of a value is dropped: the scan reads it as its column's type, or,
 * if the query needs it in its own type too, the cast is checked.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "parser/parse_oper.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "write/supply.h"

typedef struct Planning
{
	SourceQuery *query;
	Schema *source;
	bool from_files;
	const Destination *target;
	Supply *supplies;
	List *results; /* of expressions */
	List *dropped; /* results that fill no column, but give the query its number of rows */
} Planning;

/* As INSERT would; but text, which is all that some files have, may become any type. */
static Expr *
cast_to_column(Expr *expression, Form_pg_attribute column)
{
	ParseState *state = make_parsestate(NULL);
	Node *value = (Node *) expression;
	Oid type = exprType(value);

	if (type == TEXTOID && !can_coerce_type(1, &type, &column->atttypid, COERCION_ASSIGNMENT))
	{
		CoerceViaIO *parsed = makeNode(CoerceViaIO);

		parsed->arg = expression;
		parsed->resulttype = getBaseType(column->atttypid);
		parsed->coerceformat = COERCE_IMPLICIT_CAST;
		parsed->location = -1;
		value = (Node *) parsed;
	}
	value = coerce_to_target_type(state, value, exprType(value), column->atttypid,
								  column->atttypmod, COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);
	if (!value)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" is of type %s but the query gives type %s",
					   NameStr(column->attname), format_type_be(column->atttypid),
					   format_type_be(type)),
				errhint("Cast the value in the query, or declare its type in schemaHints."));
	assign_expr_collations(state, value);
	return (Expr *) value;
}

static bool
fits_as_it_is(const Column *source, Form_pg_attribute column)
{
	return source->type == column->atttypid &&
		   (column->atttypmod < 0 || source->typmod == column->atttypmod);
}

/* Might the cast round to a whole number, or leave out the time of day? */
static bool
may_drop_part(Oid from, Oid to)
{
	if (to == INT2OID || to == INT4OID || to == INT8OID)
		return from == NUMERICOID || from == FLOAT4OID || from == FLOAT8OID;
	return to == DATEOID && (from == TIMESTAMPOID || from == TIMESTAMPTZOID);
}

static int
add_result(Planning *planning, Expr *expression)
{
	planning->results = lappend(planning->results, expression);
	return list_length(planning->results) - 1;
}

static Expr *
differs(Expr *cast, Expr *value)
{
	ParseState *state = make_parsestate(NULL);

	return make_op(state, list_make2(makeString("pg_catalog"), makeString("<>")),
				   copyObject((Node *) cast), copyObject((Node *) value), NULL, -1);
}

/* "attribute" is that of "source" which the column repeats, or 0; "expression" may then be NULL. */
static void
supply_column(Planning *planning, int column, Expr *expression, AttrNumber attribute)
{
	Form_pg_attribute form = TupleDescAttr(planning->target->desc, column);
	Supply *supply = &planning->supplies[column];

	if (supply->source >= 0 || supply->result >= 0)
		ereport(
			ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
			errmsg("more than one result of the query fills column \"%s\"", NameStr(form->attname)),
			errhint("List the columns in place of *, or rename one with AS."));
	if (attribute > 0)
		supply->source = planning->query->statement->columns[attribute - 1];
	if (attribute > 0 &&
		fits_as_it_is(column_as_scanned(&planning->source->columns[supply->source]), form))
		return;

	if (!expression)
		expression = (Expr *) query_expose(planning->query, attribute);

	Expr *cast = cast_to_column(expression, form);

	supply->result = add_result(planning, cast);
	if (attribute > 0 && planning->from_files &&
		planning->source->columns[supply->source].role == COLUMN_DATA &&
		may_drop_part(exprType((Node *) expression), getBaseType(form->atttypid)))
		supply->loss = add_result(planning, differs(cast, expression));
}

/* The ordinary column that a result of this name fills, or -1. */
static int
match_result(const Planning *planning, const char *name, const Options *options)
{
	const Schema *table = planning->target->schema;

	for (int i = 0; i < table->count; i++)
		if (strcmp(table->columns[i].name, name) == 0)
			return table->columns[i].role == COLUMN_DATA ? i : -1;
	for (int i = 0; i < planning->source->count; i++)
		if (IS_LOADER_ROLE(planning->source->columns[i].role) &&
			strcmp(planning->source->columns[i].name, name) == 0)
			return -1;

	int column = schema_match(table, name, options);

	return column >= 0 && table->columns[column].role == COLUMN_DATA ? column : -1;
}

/* The attributes of "source" that the query does more with than pass each on to one column. */
static Bitmapset *
used_attributes(const Planning *planning)
{
	Query *query = planning->query->query;
	List *results = query->targetList;
	Bitmapset *passed = NULL;
	ListCell *cell;

	query->targetList = NIL;
	foreach (cell, results)
	{
		AttrNumber attribute = query_trace(planning->query, ((TargetEntry *) lfirst(cell))->expr);

		if (attribute == 0 || bms_is_member(attribute, passed))
			query->targetList = lappend(query->targetList, lfirst(cell));
		passed = bms_add_member(passed, attribute);
	}

	Bitmapset *used = query_reads(planning->query);

	query->targetList = results;
	return used;
}

/* A field that is only passed on is read as its column's type, unless the user gave it another. */
static void
pass_fields(const Planning *planning, const Options *options)
{
	const Bitmapset *used = used_attributes(planning);
	bool declares_types = options->schema != NULL || options->schema_hints != NULL;
	ListCell *cell;

	foreach (cell, planning->query->query->targetList)
	{
		const TargetEntry *entry = lfirst(cell);
		AttrNumber attribute = query_trace(planning->query, entry->expr);
		int column = match_result(planning, entry->resname, options);

		if (attribute == 0 || column < 0 || bms_is_member(attribute, used))
			continue;

		Column *field =
			&planning->source->columns[planning->query->statement->columns[attribute - 1]];

		if (field->role == COLUMN_DATA && (field->inferred || !declares_types) &&
			!fits_as_it_is(field, TupleDescAttr(planning->target->desc, column)))
			field->passed_to = &planning->target->schema->columns[column];
	}
}

static void
supply_results(Planning *planning, const Options *options)
{
	ListCell *cell;

	foreach (cell, planning->query->query->targetList)
	{
		const TargetEntry *entry = lfirst(cell);
		int column = match_result(planning, entry->resname, options);

		if (column >= 0)
			supply_column(planning, column, entry->expr, query_trace(planning->query, entry->expr));
		else if (expression_returns_set((Node *) entry->expr))
			planning->dropped = lappend(planning->dropped, entry->expr);
	}
}

static void
supply_loader_columns(Planning *planning)
{
	const SourceQuery *query = planning->query;

	for (int i = query->visible; i < query->source->natts - 1; i++)
	{
		ColumnRole role = planning->source->columns[query->statement->columns[i]].role;
		int column = schema_find_role(planning->target->schema, role);

		if (column >= 0)
			supply_column(planning, column, NULL, (AttrNumber) (i + 1));
	}
}

static void
replace_target_list(const Planning *planning)
{
	SourceQuery *query = planning->query;
	Var *origin = query_expose(query, (AttrNumber) query->source->natts);
	List *expressions =
		list_concat(lappend(list_copy(planning->results), origin), planning->dropped);
	ListCell *cell;

	query->query->targetList = NIL;
	foreach (cell, expressions)
		query->query->targetList =
			lappend(query->query->targetList,
					makeTargetEntry(lfirst(cell), (AttrNumber) (foreach_current_index(cell) + 1),
									"result", false));
}

static void
leave_out_unread(const Planning *planning)
{
	Schema *source = planning->source;
	const SourceQuery *query = planning->query;
	const Bitmapset *read = query_reads(query);

	for (int i = 0; i < query->source->natts - 1; i++)
	{
		int *column = &query->statement->columns[i];

		source->columns[*column].unneeded = !bms_is_member(i + 1, read);
		if (source->columns[*column].unneeded)
			*column = -1;
	}
	for (int i = 0; i < planning->target->desc->natts; i++)
		if (planning->supplies[i].source >= 0)
			source->columns[planning->supplies[i].source].unneeded = false;
}

Supply *
supply_plan(SourceQuery *query, const SinkSpec *spec, const Destination *target, int *result_count)
{
	Planning planning = {.query = query,
						 .source = spec->input,
						 .from_files = spec->from_files,
						 .target = target,
						 .supplies = palloc(target->desc->natts * sizeof(Supply))};

	for (int i = 0; i < target->desc->natts; i++)
		planning.supplies[i] = (Supply){.source = -1, .result = -1, .loss = -1};
	if (spec->from_files)
		pass_fields(&planning, spec->options);
	supply_results(&planning, spec->options);
	supply_loader_columns(&planning);
	replace_target_list(&planning);
	leave_out_unread(&planning);
	*result_count = list_length(planning.results);
	return planning.supplies;
}

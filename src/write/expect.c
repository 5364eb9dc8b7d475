/*
 * expect.c
 *	  Holding rows to a flow's expectations, which are parsed and run as CHECK constraints are.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "funcapi.h"
#include "mb/pg_wchar.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_clause.h"
#include "parser/parse_collate.h"
#include "parser/parse_relation.h"
#include "parser/parser.h"
#include "utils/builtins.h"

#include "write/expect.h"
#include "write/query.h"

/* Of the row in the error of FAIL UPDATE, in bytes */
#define SHOWN_LENGTH 400

typedef struct Check
{
	const Expectation *expectation;
	Expr *condition;
	ExprState *state;
	int64 failed;
} Check;

struct Checker
{
	TupleDesc desc;
	Check *checks;
	int count;
	ExprContext *context;
	int64 rows;
};

static void
name_expectation(void *arg)
{
	const Expectation *expectation = arg;

	query_point_into((char *) expectation->condition);
	errcontext("expectation \"%s\"", expectation->name);
}

static Expr *
plan_condition(const Expectation *expectation, TupleDesc desc)
{
	ErrorContextCallback callback = {error_context_stack, name_expectation, (void *) expectation};
	ParseState *state = make_parsestate(NULL);

	error_context_stack = &callback;
	state->p_sourcetext = expectation->condition;
	state->p_queryEnv = statement_create(expectation->condition, desc)->environment;
	addNSItemToQuery(state, addRangeTableEntryForENR(state, makeRangeVar(NULL, "source", -1), true),
					 false, false, true);

	RawStmt *parsed = linitial(raw_parser(expectation->condition, RAW_PARSE_PLPGSQL_EXPR));
	const SelectStmt *select = castNode(SelectStmt, parsed->stmt);

	if (list_length(select->targetList) != 1 || select->fromClause || select->whereClause)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("an expectation must be one condition"));

	Node *condition = transformWhereClause(state, linitial_node(ResTarget, select->targetList)->val,
										   EXPR_KIND_CHECK_CONSTRAINT, "EXPECT");

	assign_expr_collations(state, condition);
	error_context_stack = callback.previous;
	return expression_planner((Expr *) condition);
}

Checker *
checker_create(List *expectations, TupleDesc desc)
{
	Checker *checker = palloc0(sizeof(Checker));
	ListCell *cell;

	checker->desc = desc;
	checker->checks = palloc(list_length(expectations) * sizeof(Check));
	foreach (cell, expectations)
		checker->checks[checker->count++] =
			(Check){.expectation = lfirst(cell), plan_condition(lfirst(cell), desc)};
	return checker;
}

void
checker_start(Checker *checker)
{
	checker->context = CreateStandaloneExprContext();
	for (int i = 0; i < checker->count; i++)
		checker->checks[i].state = ExecInitQual(list_make1(checker->checks[i].condition), NULL);
}

Bitmapset *
checker_judge(Checker *checker, TupleTableSlot *row)
{
	Bitmapset *violated = NULL;

	checker->context->ecxt_scantuple = row;
	for (int i = 0; i < checker->count; i++)
		if (!ExecQual(checker->checks[i].state, checker->context))
			violated = bms_add_member(violated, i);
	ResetExprContext(checker->context);
	return violated;
}

char *
row_as_json(TupleTableSlot *row, TupleDesc desc)
{
	TupleDesc blessed = BlessTupleDesc(CreateTupleDescCopy(desc));

	return TextDatumGetCString(DirectFunctionCall1(
		row_to_json, heap_copy_tuple_as_datum(ExecCopySlotHeapTuple(row), blessed)));
}

static void
fail_update(const Expectation *expectation, const char *json)
{
	int shown = pg_mbcliplen(json, (int) strlen(json), SHOWN_LENGTH);

	ereport(
		ERROR, errcode(ERRCODE_EXPECTATION_FAILED),
		errmsg("a row violates expectation \"%s\": %s", expectation->name, expectation->condition),
		errdetail("The row is %.*s%s.", shown, json, json[shown] ? "..." : ""),
		errhint("The flow goes on once the row or the expectation has been changed."));
}

char *
checker_settle(Checker *checker, const Bitmapset *violated, TupleTableSlot *row)
{
	char *reasons = NULL;

	checker->rows++;
	for (int i = -1; violated != NULL && (i = bms_next_member(violated, i)) >= 0;)
	{
		const Expectation *expectation = checker->checks[i].expectation;

		checker->checks[i].failed++;
		if (expectation->action == EXPECT_FAIL)
			fail_update(expectation, row_as_json(row, checker->desc));
		if (expectation->action != EXPECT_DROP)
			continue;

		char *reason = expectation->reason
						   ? pstrdup(expectation->reason)
						   : psprintf("violates expectation \"%s\"", expectation->name);

		reasons = reasons ? psprintf("%s; %s", reasons, reason) : reason;
	}
	return reasons;
}

void
checker_finish(const Checker *checker)
{
	for (int i = 0; i < checker->count && checker->rows > 0; i++)
	{
		const Check *check = &checker->checks[i];

		if (check->expectation->flow != 0)
			expectations_count(check->expectation, checker->rows - check->failed, check->failed);
	}
}

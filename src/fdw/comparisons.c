/*
 * comparisons.c
 *	  Ruling out row groups by the least and greatest values of their columns.
 *
 * Only B-tree comparisons are used.  They are strict, so a group's nulls do not matter.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "catalog/pg_collation.h"
#include "executor/executor.h"
#include "mb/pg_wchar.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "fdw/prune.h"

/* column <strategy> operand, or column <strategy> ANY (operand) */
typedef struct Comparison
{
	int column;
	int strategy;
	FmgrInfo order;
	ExprState *operand;
	bool is_array;
} Comparison;

static Var *
as_column(Expr *expression)
{
	if (IsA(expression, RelabelType))
		expression = ((RelabelType *) expression)->arg;
	return IsA(expression, Var) ? (Var *) expression : NULL;
}

/* Files order their strings by UTF-8 bytes, which is as good as any order for finding equals. */
static bool
agrees_with_files(Oid collation, int strategy)
{
	return !OidIsValid(collation) ||
		   (GetDatabaseEncoding() == PG_UTF8 &&
			(collation == C_COLLATION_OID ||
			 (strategy == BTEqualStrategyNumber && get_collation_isdeterministic(collation))));
}

static Comparison *
make_comparison(Expr *left, Oid operator, Expr * right, Oid collation, bool is_array)
{
	Var *column = as_column(left);

	if (column == NULL || contain_var_clause((Node *) right))
		return NULL;

	Oid family = lookup_type_cache(column->vartype, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
	int strategy;
	Oid left_type;
	Oid right_type;

	if (!op_in_opfamily(operator, family))
		return NULL;
	get_op_opfamily_properties(operator, family, false, &strategy, &left_type, &right_type);

	Oid order = get_opfamily_proc(family, left_type, right_type, BTORDER_PROC);

	if (!OidIsValid(order) || !agrees_with_files(collation, strategy))
		return NULL;

	Comparison *comparison = palloc(sizeof(Comparison));

	*comparison = (Comparison){.column = column->varattno - 1,
							   .strategy = strategy,
							   .operand = ExecInitExpr(right, NULL),
							   .is_array = is_array};
	fmgr_info(order, &comparison->order);
	return comparison;
}

static Comparison *
comparison_of(Node *condition)
{
	if (IsA(condition, ScalarArrayOpExpr) && ((ScalarArrayOpExpr *) condition)->useOr)
	{
		ScalarArrayOpExpr *any = (ScalarArrayOpExpr *) condition;

		return make_comparison(linitial(any->args), any->opno, lsecond(any->args), any->inputcollid,
							   true);
	}
	if (!IsA(condition, OpExpr) || list_length(((OpExpr *) condition)->args) != 2)
		return NULL;

	OpExpr *operation = (OpExpr *) condition;
	Expr *left = linitial(operation->args);
	Expr *right = lsecond(operation->args);

	if (as_column(left) != NULL)
		return make_comparison(left, operation->opno, right, operation->inputcollid, false);
	return make_comparison(right, get_commutator(operation->opno), left, operation->inputcollid,
						   false);
}

List *
comparisons_create(List *conditions)
{
	List *comparisons = NIL;
	ListCell *cell;

	foreach (cell, conditions)
	{
		Comparison *comparison = comparison_of(lfirst(cell));

		if (comparison != NULL)
			comparisons = lappend(comparisons, comparison);
	}
	return comparisons;
}

static bool
may_hold_for(Comparison *comparison, Datum min, Datum max, Datum value)
{
	int low = DatumGetInt32(FunctionCall2Coll(&comparison->order, C_COLLATION_OID, min, value));
	int high = DatumGetInt32(FunctionCall2Coll(&comparison->order, C_COLLATION_OID, max, value));

	switch (comparison->strategy)
	{
		case BTLessStrategyNumber:
			return low < 0;
		case BTLessEqualStrategyNumber:
			return low <= 0;
		case BTGreaterEqualStrategyNumber:
			return high >= 0;
		case BTGreaterStrategyNumber:
			return high > 0;
		default:
			return low <= 0 && high >= 0;
	}
}

static bool
may_hold(Comparison *comparison, ExprContext *context, Datum min, Datum max)
{
	bool isnull;
	Datum value = ExecEvalExpr(comparison->operand, context, &isnull);

	if (isnull || !comparison->is_array)
		return !isnull && may_hold_for(comparison, min, max, value);

	ArrayIterator elements = array_create_iterator(DatumGetArrayTypeP(value), 0, NULL);

	while (array_iterate(elements, &value, &isnull))
	{
		if (!isnull && may_hold_for(comparison, min, max, value))
			return true;
	}
	return false;
}

bool
comparisons_may_hold(List *comparisons, ExprContext *context, int column, Datum min, Datum max)
{
	ListCell *cell;

	foreach (cell, comparisons)
	{
		Comparison *comparison = lfirst(cell);

		if (comparison->column == column && !may_hold(comparison, context, min, max))
			return false;
	}
	return true;
}

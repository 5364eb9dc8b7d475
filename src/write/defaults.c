/*
 * defaults.c
 *	  Gives absent values their defaults, and refuses the NULLs that no writer could store.
 *
 * A value that is present has met its domain's constraints when it was converted or cast.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "utils/builtins.h"

#include "write/defaults.h"

struct Defaults
{
	Destination *target;
	MemoryContext context;
	ExprContext *econtext;
	ExprState **expressions; /* by column, compiled on first use */
	void **domains;			 /* by column, domain_check()'s cache */
};

Defaults *
defaults_create(Destination *target)
{
	Defaults *defaults = palloc(sizeof(Defaults));

	defaults->target = target;
	defaults->context = CurrentMemoryContext;
	defaults->econtext = CreateStandaloneExprContext();
	defaults->expressions = palloc0(target->desc->natts * sizeof(ExprState *));
	defaults->domains = palloc0(target->desc->natts * sizeof(void *));
	return defaults;
}

static bool
is_in_scope(const Destination *target, int index, bool supplied, FillScope scope)
{
	const DestinationColumn *column = &target->columns[index];

	if (scope == FILL_KEYS)
		return column->merge_key || column->sequence ||
			   IS_LOADER_ROLE(target->schema->columns[index].role);
	if (scope == FILL_SUPPLIED && !supplied)
		return column->required && !column->default_value;
	return column->default_value || column->required || column->checked_domain;
}

RowsColumn *
defaults_reserve(const Destination *target, const Slice *batch, FillScope scope)
{
	RowsColumn *filled = palloc(target->desc->natts * sizeof(RowsColumn));

	for (int i = 0; i < target->desc->natts; i++)
	{
		const RowsColumn *given = &batch->columns[i];

		filled[i] = *given;
		if (!is_in_scope(target, i, given->values != NULL, scope) ||
			(given->values && !memchr(given->states, VALUE_ABSENT, batch->stored)))
			continue;

		filled[i] = slice_new_column(batch->stored);
		if (given->values)
		{
			memcpy(filled[i].values, given->values, batch->stored * sizeof(Datum));
			memcpy(filled[i].states, given->states, batch->stored);
		}
		else
			memset(filled[i].states, VALUE_ABSENT, batch->stored);
	}
	return filled;
}

static void
set_default(Defaults *defaults, int index, RowsColumn *column, int row)
{
	Expr *expression = defaults->target->columns[index].default_value;
	Datum value = (Datum) 0;
	bool isnull = true;

	if (expression && !defaults->expressions[index])
	{
		MemoryContext caller = MemoryContextSwitchTo(defaults->context);

		defaults->expressions[index] = ExecInitExpr(expression, NULL);
		MemoryContextSwitchTo(caller);
	}
	if (expression)
		value =
			ExecEvalExprSwitchContext(defaults->expressions[index], defaults->econtext, &isnull);
	slice_set(column, row, value, isnull, TupleDescAttr(defaults->target->desc, index));
}

/* Row by row, as INSERT does: defaults may share a sequence. */
static void
fill_absent(Defaults *defaults, const Slice *batch, RowsColumn *filled)
{
	Destination *target = defaults->target;
	List *reserved = NIL;
	ListCell *cell;

	for (int i = 0; i < target->desc->natts; i++)
		if (filled[i].values != batch->columns[i].values)
			reserved = lappend_int(reserved, i);

	for (int i = 0; reserved && i < batch->count; i++)
	{
		int row = batch->rows[i];

		target->current_row = batch->origins[row];
		ResetExprContext(defaults->econtext);
		foreach (cell, reserved)
			if (slice_state(&batch->columns[lfirst_int(cell)], row) == VALUE_ABSENT)
				set_default(defaults, lfirst_int(cell), &filled[lfirst_int(cell)], row);
	}
}

static void
refuse_null(const Destination *target, int index)
{
	const DestinationColumn *column = &target->columns[index];
	Form_pg_attribute attribute = TupleDescAttr(target->desc, index);
	const char *breach = attribute->attnotnull ? "violates not-null constraint"
						 : column->merge_key   ? "is not allowed in mergeKeys"
						 : column->sequence	   ? "is not allowed in sequenceBy"
											   : "fits no partition";

	ereport(ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
			errmsg("null value in column \"%s\" of relation \"%s\" %s", NameStr(attribute->attname),
				   RelationGetRelationName(target->rel), breach),
			errtablecol(target->rel, index + 1));
}

/* The position of the first selected NULL before "limit", or else "limit". */
static int
find_null(const Slice *batch, const RowsColumn *column, int limit)
{
	if (!column->values || !memchr(column->states, VALUE_NULL, batch->stored))
		return limit;
	for (int i = 0; i < limit; i++)
		if (column->states[batch->rows[i]] == VALUE_NULL)
			return i;
	return limit;
}

static void
check_nulls(Defaults *defaults, const Slice *batch, const RowsColumn *filled)
{
	Destination *target = defaults->target;
	int earliest = batch->count;
	int refused_column = -1;

	for (int i = 0; i < target->desc->natts; i++)
	{
		const DestinationColumn *column = &target->columns[i];

		if (!column->required && !column->checked_domain)
			continue;

		int position = find_null(batch, &filled[i], earliest);

		if (position == earliest)
			continue;

		target->current_row = slice_origin(batch, position);
		if (column->checked_domain)
			domain_check((Datum) 0, true, TupleDescAttr(target->desc, i)->atttypid,
						 &defaults->domains[i], defaults->context);
		if (column->required)
		{
			earliest = position;
			refused_column = i;
		}
	}
	if (refused_column >= 0)
	{
		target->current_row = slice_origin(batch, earliest);
		refuse_null(target, refused_column);
	}
}

void
defaults_fill(Defaults *defaults, const Slice *batch, RowsColumn *filled)
{
	fill_absent(defaults, batch, filled);
	check_nulls(defaults, batch, filled);
	defaults->target->current_row = -1;
}

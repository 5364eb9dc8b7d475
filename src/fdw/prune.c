/*
 * prune.c
 *	  Ruling out folders and files by their names.
 *
 * A URL tells the values of some columns, by the same binding and converters that would fill them
 * in a scan.  Each condition that needs no other column is run on a row of those values.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"

#include "fdw/prune.h"
#include "scan/binding.h"
#include "scan/convert.h"
#include "scan/folders.h"
#include "scan/loader_columns.h"

typedef struct Condition
{
	ExprState *state;
	Bitmapset *columns;
	bool has_parameters;
} Condition;

struct Pruner
{
	MemoryContext context;
	const Source *source;
	Schema *schema;
	Binding *binding;
	Converter **converters; /* made at first use */
	List *conditions;
	Bitmapset *columns; /* that any of them needs */
	bool has_parameters;
	TupleTableSlot *slot;
	ExprContext *evaluation;
};

static bool
note_inputs(Node *node, void *arg)
{
	Condition *condition = arg;

	if (node == NULL)
		return false;
	if (IsA(node, Var))
		condition->columns = bms_add_member(condition->columns, ((Var *) node)->varattno - 1);
	if (IsA(node, Param) && ((Param *) node)->paramkind != PARAM_EXTERN)
		condition->has_parameters = true;
	return expression_tree_walker(node, note_inputs, arg);
}

Pruner *
pruner_create(List *conditions, const Source *source, const Options *options, Schema *schema,
			  ExprContext *evaluation)
{
	Pruner *pruner = palloc(sizeof(Pruner));
	ListCell *cell;

	*pruner = (Pruner){
		.context = CurrentMemoryContext,
		.source = source,
		.schema = schema,
		.binding = binding_create(schema, options, scratch_create()),
		.converters = palloc0(schema->count * sizeof(Converter *)),
		.slot = MakeTupleTableSlot(schema_tupdesc(schema), &TTSOpsVirtual),
		.evaluation = evaluation,
	};
	foreach (cell, conditions)
	{
		Condition *condition = palloc0(sizeof(Condition));

		condition->state = ExecInitQual(list_make1(lfirst(cell)), NULL);
		note_inputs(lfirst(cell), condition);
		pruner->conditions = lappend(pruner->conditions, condition);
		pruner->columns = bms_add_members(pruner->columns, condition->columns);
		pruner->has_parameters |= condition->has_parameters;
	}
	return pruner;
}

bool
pruner_has_parameters(const Pruner *pruner)
{
	return pruner->has_parameters;
}

/* A value that does not fit, or has two readings, is left for the scan to judge. */
static bool
folder_value(Pruner *pruner, int index, Datum *value, bool *isnull)
{
	const Column *column = &pruner->schema->columns[index];
	Binding *binding = pruner->binding;
	SpellingState spelling = {0};
	uint8 state;

	if (pruner->converters[index] == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(pruner->context);

		pruner->converters[index] = converter_create(column->type, column->typmod, column->inferred,
													 &binding->options->values);
		MemoryContextSwitchTo(caller);
	}
	if (converter_run(pruner->converters[index],
					  &binding->fields[binding->columns[index].holder].value, 1, &spelling,
					  &binding->scratch->arena, &(RowsColumn){value, &state}) != 0)
		return false;
	*isnull = state != VALUE_PRESENT;
	return true;
}

static bool
is_about_file(ColumnRole role)
{
	return role >= COLUMN_FILE_PATH && role <= COLUMN_FILE_MODIFIED;
}

/* Fills the row with what is known, and says which columns that is. */
static Bitmapset *
store_known_columns(Pruner *pruner, const FileInfo *file)
{
	TupleTableSlot *slot = ExecClearTuple(pruner->slot);
	Bitmapset *known = NULL;

	for (int i = -1; (i = bms_next_member(pruner->columns, i)) >= 0;)
	{
		const Column *column = &pruner->schema->columns[i];

		slot->tts_isnull[i] = false;
		if (column->role == COLUMN_DATA && column_is_from_folder(pruner->binding, i)
				? folder_value(pruner, i, &slot->tts_values[i], &slot->tts_isnull[i])
				: file != NULL && is_about_file(column->role) &&
					  loader_column_value(column, file, 0, &slot->tts_values[i]))
			known = bms_add_member(known, i);
	}
	pruner->evaluation->ecxt_scantuple = ExecStoreVirtualTuple(slot);
	return known;
}

bool
pruner_keeps(Pruner *pruner, const char *url, const FileInfo *file, bool parameterized)
{
	Binding *binding = pruner->binding;
	bool keeps = true;
	ListCell *cell;

	scratch_reset(binding->scratch);

	MemoryContext caller = MemoryContextSwitchTo(binding->scratch->context);

	binding_start(binding, folders_of(url, file == NULL, pruner->source, binding->options));
	binding_update(binding, NULL);

	Bitmapset *known = store_known_columns(pruner, file);

	foreach (cell, pruner->conditions)
	{
		Condition *condition = lfirst(cell);

		if (keeps && condition->has_parameters == parameterized &&
			bms_is_subset(condition->columns, known))
			keeps = ExecQual(condition->state, pruner->evaluation);
	}
	MemoryContextSwitchTo(caller);
	return keeps;
}

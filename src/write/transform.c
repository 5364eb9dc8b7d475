/*
 * transform.c
 *	  Runs the user's query, and arranges its results as the target's columns.
 *
 * Each result row names the source row that it came from.  So a column that the query merely
 * repeats, or a loader's column, need not go through the executor at all, and a value that its
 * record lacked can stay absent.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "format/reader.h"
#include "write/managed.h"
#include "write/query.h"
#include "write/transform.h"

/* Where one of the target's columns comes from.  With both set, it is a source column, cast. */
typedef struct Supply
{
	int source; /* the source column that it repeats, or -1 */
	int result; /* its index among the plan's results, or -1 */
} Supply;

struct Transform
{
	DestReceiver receiver;
	const Destination *target;
	Statement *statement;
	Supply *supplies;
	int result_count; /* the origin comes after these, and then any that are only computed */

	/* Of the current batch */
	MemoryContext context;
	RowsColumn *results;
	int *origins;
	int count;
	int capacity;
	int settled; /* "count" after the last run that succeeded */
};

typedef struct Planning
{
	SourceQuery *query;
	const Schema *source;
	const Destination *target;
	Supply *supplies;
	List *results; /* of expressions */
	List *dropped; /* results that fill no column, but give the query its number of rows */
} Planning;

TupleDesc
transform_describe(const char *query, const Schema *source)
{
	return ExecCleanTypeFromTL(query_parse(query, source)->query->targetList);
}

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
	if (attribute > 0 && fits_as_it_is(&planning->source->columns[supply->source], form))
		return;

	if (!expression)
		expression = (Expr *) query_expose(planning->query, attribute);
	supply->result = list_length(planning->results);
	planning->results = lappend(planning->results, cast_to_column(expression, form));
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
leave_out_unread(const Planning *planning, Schema *source)
{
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

static void
grow_results(Transform *self)
{
	self->capacity *= 2;
	self->origins = repalloc(self->origins, self->capacity * sizeof(int));
	for (int i = 0; i < self->result_count; i++)
		slice_resize_column(&self->results[i], self->capacity);
}

static bool
receive_row(TupleTableSlot *slot, DestReceiver *receiver)
{
	Transform *self = (Transform *) receiver;
	MemoryContext caller = MemoryContextSwitchTo(self->context);

	if (self->count == self->capacity)
		grow_results(self);
	slot_getallattrs(slot);
	for (int i = 0; i < self->result_count; i++)
		slice_set(&self->results[i], self->count, slot->tts_values[i], slot->tts_isnull[i],
				  TupleDescAttr(slot->tts_tupleDescriptor, i));
	self->origins[self->count++] = DatumGetInt32(slot->tts_values[self->result_count]);
	MemoryContextSwitchTo(caller);
	return true;
}

/* Citus would have to send "source" to its workers. */
static void
refuse_citus_tables(Query *query)
{
	List *relations;
	List *functions;
	bool row_security;
	ListCell *cell;

	extract_query_dependencies((Node *) query, &relations, &functions, &row_security);
	foreach (cell, relations)
		managed_refuse_citus(lfirst_oid(cell), "a load's query",
							 "Look the value up in a PL/pgSQL function, and call that.");
}

Transform *
transform_create(const char *query, Schema *source, Destination *target, const Options *options)
{
	Transform *self = palloc0(sizeof(Transform));
	Planning planning = {.query = query_parse(query, source),
						 .source = source,
						 .target = target,
						 .supplies = palloc(target->desc->natts * sizeof(Supply))};

	for (int i = 0; i < target->desc->natts; i++)
		planning.supplies[i] = (Supply){.source = -1, .result = -1};
	supply_results(&planning, options);
	supply_loader_columns(&planning);
	replace_target_list(&planning);
	leave_out_unread(&planning, source);

	self->receiver = *None_Receiver;
	self->receiver.receiveSlot = receive_row;
	self->target = target;
	self->supplies = planning.supplies;
	self->result_count = list_length(planning.results);
	self->statement = planning.query->statement;
	self->statement->current_row = &target->current_row;
	if (target->managed)
		refuse_citus_tables(planning.query->query);
	statement_plan(self->statement, planning.query->query);
	return self;
}

void
transform_begin(Transform *self)
{
	self->context = CurrentMemoryContext;
	self->settled = 0;
	self->capacity = BATCH_ROWS;
	self->origins = palloc(self->capacity * sizeof(int));
	self->results = palloc(self->result_count * sizeof(RowsColumn));
	for (int i = 0; i < self->result_count; i++)
		self->results[i] = slice_new_column(self->capacity);
}

void
transform_run(Transform *self, const Slice *part)
{
	self->count = self->settled;
	statement_run(self->statement, part, &self->receiver);
	self->settled = self->count;
}

/* A join may give its rows in any order.  Those of one origin keep theirs. */
static int *
sort_by_origin(const int *origins, int count, int origin_count)
{
	int *starts = palloc0((origin_count + 1) * sizeof(int));
	int *rows = palloc(count * sizeof(int));

	for (int i = 0; i < count; i++)
		starts[origins[i] + 1]++;
	for (int i = 1; i < origin_count; i++)
		starts[i] += starts[i - 1];
	for (int i = 0; i < count; i++)
		rows[starts[origins[i]]++] = i;
	return rows;
}

static RowsColumn
restore_absence(RowsColumn cast, const RowsColumn *source, const Slice *output)
{
	for (int i = 0; i < output->stored; i++)
		if (source->states[output->origins[i]] == VALUE_ABSENT)
			cast.states[i] = VALUE_ABSENT;
	return cast;
}

Slice
transform_end(Transform *self, const Slice *input)
{
	int natts = self->target->desc->natts;
	Slice output = {.columns = palloc0(natts * sizeof(RowsColumn)),
					.stored = self->settled,
					.origins = self->origins,
					.rows = sort_by_origin(self->origins, self->settled, input->stored),
					.count = self->settled};
	bool one_to_one = output.stored == input->stored &&
					  memcmp(output.origins, input->origins, output.stored * sizeof(int)) == 0;

	for (int i = 0; i < natts; i++)
	{
		const Supply *supply = &self->supplies[i];
		const RowsColumn *source = supply->source >= 0 ? &input->columns[supply->source] : NULL;

		if (source && !source->values)
			continue;
		if (source && supply->result >= 0)
			output.columns[i] = restore_absence(self->results[supply->result], source, &output);
		else if (source)
			output.columns[i] =
				one_to_one ? *source : slice_gather(source, output.origins, output.stored);
		else if (supply->result >= 0)
			output.columns[i] = self->results[supply->result];
	}
	return output;
}

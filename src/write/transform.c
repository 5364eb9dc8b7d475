/*
 * transform.c
 *	  Runs the user's query, and arranges its results as the target's columns.
 *
 * Each result row names the source row that it came from.  So a column that the query merely
 * repeats, or a loader's column, need not go through the executor at all, and a value that its
 * record lacked can stay absent.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"

#include "format/reader.h"
#include "write/managed.h"
#include "write/supply.h"
#include "write/transform.h"

struct Transform
{
	DestReceiver receiver;
	const Destination *target;
	Statement *statement;
	Supply *supplies;
	List *checked;	  /* the columns whose supply has a "loss" */
	int result_count; /* the origin comes after these, and then any that are only computed */

	/* Of the current batch */
	MemoryContext context;
	RowsColumn *results;
	int *origins;
	int count;
	int capacity;
	int settled; /* "count" after the last run that succeeded */
};

TupleDesc
transform_describe(const char *query, const Schema *source)
{
	return ExecCleanTypeFromTL(query_parse(query, source)->query->targetList);
}

static void
grow_results(Transform *self)
{
	self->capacity *= 2;
	self->origins = repalloc(self->origins, self->capacity * sizeof(int));
	for (int i = 0; i < self->result_count; i++)
		slice_resize_column(&self->results[i], self->capacity);
}

static void
refuse_loss(const Transform *self, const TupleTableSlot *results)
{
	ListCell *cell;

	foreach (cell, self->checked)
	{
		Form_pg_attribute column = TupleDescAttr(self->target->desc, lfirst_int(cell));
		int loss = self->supplies[lfirst_int(cell)].loss;

		if (!results->tts_isnull[loss] && DatumGetBool(results->tts_values[loss]))
			ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
					errmsg("column \"%s\" of type %s would drop part of the value",
						   NameStr(column->attname), format_type_be(column->atttypid)),
					errhint("To allow that, cast the value in the query."));
	}
}

static bool
receive_row(TupleTableSlot *slot, DestReceiver *receiver)
{
	Transform *self = (Transform *) receiver;
	MemoryContext caller = MemoryContextSwitchTo(self->context);

	if (self->count == self->capacity)
		grow_results(self);
	slot_getallattrs(slot);
	refuse_loss(self, slot);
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
transform_create(const SinkSpec *spec, Destination *target)
{
	Transform *self = palloc0(sizeof(Transform));
	SourceQuery *query = query_parse(spec->query, spec->input);

	self->supplies = supply_plan(query, spec, target, &self->result_count);
	for (int i = 0; i < target->desc->natts; i++)
		if (self->supplies[i].loss >= 0)
			self->checked = lappend_int(self->checked, i);
	self->receiver = *None_Receiver;
	self->receiver.receiveSlot = receive_row;
	self->target = target;
	self->statement = query->statement;
	self->statement->current_row = &target->current_row;
	if (target->managed)
		refuse_citus_tables(query->query);
	statement_plan(self->statement, query->query);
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

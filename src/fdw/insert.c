/*
 * insert.c
 *	  INSERT ... SELECT straight from files, a batch at a time.
 *
 * The server inserts row by row, each with its own page lock and WAL record, which takes longer
 * than all of COPY.  So where nothing could tell the difference, the scan hands its batches to the
 * direct writer, and then gives the INSERT no rows.  The statement is still the server's: it has
 * checked the rights, put the defaults and casts into the scan's target list, and taken the locks.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/memutils.h"

#include "fdw/insert.h"
#include "write/sink.h"
#include "write/writer.h"

/* Where a column of the table gets its values.  With neither, it is NULL. */
typedef struct Supply
{
	const ReadColumn *read;
	bool is_computed;
} Supply;

typedef struct BatchInsert
{
	ScanState *scan;
	Read *read;
	TupleDesc desc; /* of the table */
	Supply *supplies;
	List *computed; /* the columns that are */
} BatchInsert;

/* A volatile function or a subquery may look for the rows before its own, or change a table. */
static bool
feeds_plain_insert(const PlannedStmt *statement, const Plan *scan)
{
	const ModifyTable *insert = (ModifyTable *) statement->planTree;

	return IsA(insert, ModifyTable) && outerPlan(insert) == scan &&
		   insert->operation == CMD_INSERT && insert->canSetTag &&
		   insert->onConflictAction == ONCONFLICT_NONE && insert->returningLists == NIL &&
		   insert->withCheckOptionLists == NIL && statement->subplans == NIL &&
		   !contain_volatile_functions_not_nextval((Node *) scan->targetlist) &&
		   !contain_volatile_functions_not_nextval((Node *) scan->qual);
}

static Oid
target_of(const PlannedStmt *statement)
{
	return rt_fetch(linitial_int(statement->resultRelations), statement->rtable)->relid;
}

static Supply
find_supply(const Read *read, const Expr *value)
{
	if (IsA(value, Const) && ((Const *) value)->constisnull)
		return (Supply){0};
	for (int i = 0; IsA(value, Var) && i < read->column_count; i++)
	{
		if (read->columns[i].index == ((Var *) value)->varattno - 1)
			return (Supply){.read = &read->columns[i]};
	}
	return (Supply){.is_computed = true};
}

/* The target list of an INSERT has an entry for each of the table's columns, in order. */
static void
find_supplies(BatchInsert *self)
{
	List *targets = self->scan->ps.plan->targetlist;

	self->supplies = palloc(self->desc->natts * sizeof(Supply));
	for (int i = 0; i < self->desc->natts; i++)
	{
		self->supplies[i] = find_supply(self->read, list_nth_node(TargetEntry, targets, i)->expr);
		if (self->supplies[i].is_computed)
			self->computed = lappend_int(self->computed, i);
	}
}

static RowsColumn *
lay_out_columns(const BatchInsert *self)
{
	RowsColumn *columns = palloc0(self->desc->natts * sizeof(RowsColumn));

	for (int i = 0; i < self->desc->natts; i++)
	{
		const ReadColumn *from = self->supplies[i].read;

		if (from != NULL)
			columns[i] = (RowsColumn){(Datum *) from->values, (uint8 *) from->states};
		else if (self->supplies[i].is_computed)
		{
			columns[i] = slice_new_column(self->read->row_count);
			memset(columns[i].states, VALUE_NULL, self->read->row_count);
		}
	}
	return columns;
}

/* Moves past the read's next row.  If that meets the conditions, computes its columns. */
static bool
evaluate_row(const BatchInsert *self, RowsColumn *columns)
{
	PlanState *state = &self->scan->ps;
	TupleTableSlot *slot = ExecClearTuple(self->scan->ss_ScanTupleSlot);
	int row = self->read->row;
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	ResetExprContext(state->ps_ExprContext);
	read_next(self->read, slot->tts_values, slot->tts_isnull);
	state->ps_ExprContext->ecxt_scantuple = ExecStoreVirtualTuple(slot);
	if (!ExecQual(state->qual, state->ps_ExprContext))
	{
		InstrCountFiltered1(state, 1);
		return false;
	}
	if (self->computed != NIL)
		slot = ExecProject(state->ps_ProjInfo);
	foreach (cell, self->computed)
	{
		int i = lfirst_int(cell);

		slice_set(&columns[i], row, slot->tts_values[i], slot->tts_isnull[i],
				  TupleDescAttr(self->desc, i));
	}
	return true;
}

/* The rest of the read's batch, or less if the computed values are large. */
static Slice
take_rows(const BatchInsert *self)
{
	Read *read = self->read;
	Slice all = slice_of(lay_out_columns(self), read->row_count);

	if (self->computed == NIL && self->scan->ps.qual == NULL)
	{
		read->row = read->row_count;
		return all;
	}

	size_t limit = MemoryContextMemAllocated(CurrentMemoryContext, false) + BATCH_BYTES;
	int *rows = palloc(read->row_count * sizeof(int));
	int count = 0;

	while (read->row < read->row_count &&
		   MemoryContextMemAllocated(CurrentMemoryContext, false) < limit)
	{
		rows[count] = read->row;
		count += evaluate_row(self, all.columns);
	}
	return slice_select(&all, rows, count);
}

static void
write_all(const BatchInsert *self, Destination *target)
{
	Read *read = self->read;
	Writer *writer = direct_writer_open(target);
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "autoloader batch", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);

	while (read->row < read->row_count || read_next_batch(read))
	{
		Slice batch = take_rows(self);

		if (batch.count > 0)
			read->rows_inserted += writer->put(writer, &batch);
		MemoryContextReset(context);
		CHECK_FOR_INTERRUPTS();
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	writer->close(writer);
}

void
insert_in_batches(ScanState *scan, Read *read)
{
	EState *estate = scan->ps.state;

	if (!feeds_plain_insert(estate->es_plannedstmt, scan->ps.plan) || sink_forces_insert())
		return;

	MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
	Destination *target = destination_open_for_insert(target_of(estate->es_plannedstmt));

	if (target->direct)
	{
		BatchInsert self = {.scan = scan, .read = read, .desc = target->desc};

		find_supplies(&self);
		write_all(&self, target);
		estate->es_processed += read->rows_inserted;
		if (scan->ps.instrument != NULL)
			InstrUpdateTupleCount(scan->ps.instrument, (double) read->rows_inserted);
	}
	destination_close(target);
	MemoryContextSwitchTo(caller);
}

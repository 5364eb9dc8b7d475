/*
 * stages.c
 *	  What a sink does to a batch: the query, expectations, defaults, and a writer.
 *
 * A stage is a function of some rows of the batch.  Ordinarily each is called once with all of
 * them, and one writer serves the whole sink.  A careful sink has careful_run() call them instead,
 * each time with new executor state, since none can be trusted after an error.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_class.h"
#include "utils/memutils.h"

#include "format/reader.h"
#include "write/careful.h"
#include "write/merge.h"
#include "write/postponed.h"
#include "write/stages.h"

typedef void (*Stage)(void *sink, const Slice *part);

Writer *
stages_open_writer(Destination *target)
{
	return target->direct ? direct_writer_open(target) : insert_writer_open(target);
}

/* Clears away the last call of a stage in a careful sink.  Gives the context to switch back to. */
static MemoryContext
enter_stage(Sink *sink)
{
	if (!sink->stage_context)
		return CurrentMemoryContext;
	MemoryContextReset(sink->stage_context);
	return MemoryContextSwitchTo(sink->stage_context);
}

static void
query_stage(void *arg, const Slice *part)
{
	Sink *sink = arg;
	MemoryContext caller = enter_stage(sink);

	transform_run(sink->transform, part);
	MemoryContextSwitchTo(caller);
}

static void
defaults_stage(void *arg, const Slice *part)
{
	Sink *sink = arg;
	MemoryContext caller = enter_stage(sink);
	Defaults *defaults = sink->defaults ? sink->defaults : defaults_create(sink->target);

	MemoryContextSwitchTo(caller);
	defaults_fill(defaults, part, sink->filled);
}

static void
check_stage(void *arg, const Slice *part)
{
	Sink *sink = arg;
	MemoryContext caller = enter_stage(sink);
	Writer *writer = stages_open_writer(sink->target);

	sink->write_is_safe &= writer->check && writer->check(writer, part);
	writer->close(writer);
	MemoryContextSwitchTo(caller);
}

/* A row that a later or newer one overrules has had its effect too, so all of them count. */
static int64
upsert(const Destination *target, Writer *writer, const Slice *batch)
{
	List *rounds = merge_rounds(target, batch);
	ListCell *cell;

	foreach (cell, rounds)
	{
		writer->put(writer, lfirst(cell));
		CommandCounterIncrement();
	}
	return batch->count;
}

/* The writer's reasons must outlive the stage, and count only if it succeeds. */
static void
keep_refusals(Sink *sink, const Slice *part)
{
	for (int i = 0; i < part->count; i++)
	{
		const ErrorData *error = part->refusals[slice_origin(part, i)];

		if (error)
			sink->refusals[slice_origin(part, i)] =
				slice_refusal(error->sqlerrcode, pstrdup(error->message),
							  error->detail ? pstrdup(error->detail) : NULL);
	}
}

void
stage_write(void *arg, const Slice *rows)
{
	Sink *sink = arg;
	Destination *target = sink->target;
	MemoryContext caller = enter_stage(sink);
	Writer *writer = sink->writer ? sink->writer : stages_open_writer(target);
	Slice part = *rows;

	/* A writer could not take back the other rows of a refused one's origin. */
	if (sink->refusals && !target->merge && !slice_fans_out(&part))
		part.refusals = palloc0(BATCH_ROWS * sizeof(ErrorData *));
	if (target->postponed)
		postponed_begin_write(target->postponed);

	int64 written = target->merge ? upsert(target, writer, &part) : writer->put(writer, &part);

	target->current_row = -1;
	CommandCounterIncrement();
	if (!sink->writer)
		writer->close(writer);
	if (target->postponed)
		postponed_end_write(target->postponed);
	MemoryContextSwitchTo(caller);
	if (part.refusals)
		keep_refusals(sink, &part);
	sink->written += written;
}

static void
note_refusal(void *arg, int origin, ErrorData *error)
{
	((Sink *) arg)->refusals[origin] = error;
}

void
stages_leave_out_refused(const Sink *sink, Slice *batch)
{
	if (!sink->refusals)
		return;

	int *rows = palloc(batch->count * sizeof(int));
	int count = 0;

	for (int i = 0; i < batch->count; i++)
		if (!sink->refusals[slice_origin(batch, i)])
			rows[count++] = batch->rows[i];
	*batch = slice_select(batch, rows, count);
}

/* Narrows the batch to the rows that pass. */
static void
run_stage(Sink *sink, Stage stage, Slice *batch)
{
	CarefulStep step = {.run = stage,
						.refuse = note_refusal,
						.arg = sink,
						.current_row = &sink->target->current_row};

	if (sink->refusals)
	{
		careful_run(&step, batch);
		stages_leave_out_refused(sink, batch);
	}
	else if (batch->count > 0)
		stage(sink, batch);
}

Slice
stages_run_query(Sink *sink, Slice input)
{
	transform_begin(sink->transform);
	run_stage(sink, query_stage, &input);
	return transform_end(sink->transform, &input);
}

static void
judge_stage(void *arg, const Slice *part)
{
	Sink *sink = arg;
	MemoryContext caller = enter_stage(sink);

	checker_start(sink->checker);
	MemoryContextSwitchTo(sink->batch_context);
	for (int i = 0; i < part->count; i++)
	{
		sink->target->current_row = slice_origin(part, i);
		slice_store(part, part->rows[i], sink->row);
		sink->violated[part->rows[i]] = checker_judge(sink->checker, sink->row);
	}
	MemoryContextSwitchTo(caller);
}

void
stages_hold_to_expectations(Sink *sink, Slice *batch)
{
	int *kept = palloc(batch->count * sizeof(int));
	int count = 0;

	sink->row = MakeSingleTupleTableSlot(CreateTupleDescCopy(sink->target->desc), &TTSOpsVirtual);
	sink->violated = palloc(batch->stored * sizeof(Bitmapset *));
	run_stage(sink, judge_stage, batch);
	for (int i = 0; i < batch->count; i++)
	{
		int row = batch->rows[i];

		sink->target->current_row = slice_origin(batch, i);
		if (sink->violated[row] != NULL)
			slice_store(batch, row, sink->row);

		char *reason = checker_settle(sink->checker, sink->violated[row], sink->row);

		if (reason != NULL)
			sink->drops[slice_origin(batch, i)] = reason;
		else
			kept[count++] = row;
	}
	sink->target->current_row = -1;
	*batch = slice_select(batch, kept, count);
}

static bool
is_all_absent(const RowsColumn *column, int count)
{
	for (int i = 0; column->values && i < count; i++)
		if (column->states[i] != VALUE_ABSENT)
			return false;
	return true;
}

/* Leaves values only to the columns that an INSERT would name. */
static void
keep_supplied_columns(const Destination *target, Slice *batch)
{
	RowsColumn *columns = palloc0(target->desc->natts * sizeof(RowsColumn));

	for (int i = 0; i < target->desc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(target->desc, i);

		if (!attribute->attisdropped && !attribute->attgenerated &&
			!is_all_absent(&batch->columns[i], batch->stored))
			columns[i] = batch->columns[i];
	}
	batch->columns = columns;
}

static FillScope
fill_scope(const Destination *target)
{
	if (target->merge)
		return FILL_KEYS;

	/* To postpone a partition's triggers, the INSERT writer has to know where each row will go. */
	if (target->direct ||
		(target->postponed && target->rel->rd_rel->relkind == RELKIND_PARTITIONED_TABLE))
		return FILL_ALL;
	return FILL_SUPPLIED;
}

void
stages_fill_defaults(Sink *sink, Slice *batch)
{
	keep_supplied_columns(sink->target, batch);
	destination_check_rights(sink->target, batch);
	sink->filled = defaults_reserve(sink->target, batch, fill_scope(sink->target));
	run_stage(sink, defaults_stage, batch);
	batch->columns = sink->filled;
}

void
stages_write(Sink *sink, Slice batch)
{
	/* A write that cannot fail needs no subtransaction, of which a long load would have many. */
	sink->write_is_safe = sink->refusals && !slice_fans_out(&batch);
	if (sink->refusals)
		run_stage(sink, check_stage, &batch);
	if (sink->write_is_safe && batch.count > 0)
		stage_write(sink, &batch);
	else
		run_stage(sink, stage_write, &batch);
}

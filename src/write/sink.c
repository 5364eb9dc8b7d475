/*
 * sink.c
 *	  Takes each batch through the stages: the query, defaults, and a writer.
 *
 * A stage is a function of some rows of the batch.  Ordinarily each is called once with all of
 * them, and one writer serves the whole sink.  A careful sink has careful_run() call them instead,
 * each time with new executor state, since none can be trusted after an error.
 *
 * An upsert's rows usually wait in a backlog before the writer gets them.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_class.h"
#include "catalog/pg_index.h"
#include "storage/lmgr.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "format/reader.h"
#include "scan/guard.h"
#include "write/backlog.h"
#include "write/careful.h"
#include "write/defaults.h"
#include "write/expect.h"
#include "write/merge.h"
#include "write/postponed.h"
#include "write/sink.h"
#include "write/transform.h"
#include "write/writer.h"

typedef enum WriterSetting
{
	WRITER_AUTO,
	WRITER_INSERT
} WriterSetting;

struct Sink
{
	SinkSpec spec;
	Destination *target;
	Transform *transform; /* NULL without a query */
	Checker *checker;	  /* NULL without expectations */
	MemoryContext batch_context;
	Backlog *backlog; /* NULL if rows are written as they come */

	/* Of an ordinary sink */
	Defaults *defaults;
	Writer *writer;

	/* Of a careful sink */
	MemoryContext stage_context; /* holds the executor state of one call of a stage */
	bool backlog_refused;		 /* so the load is to be done again, without one */

	/* Of the current batch */
	ErrorData **refusals; /* by input row; NULL in an ordinary sink */
	TupleTableSlot *row;
	Bitmapset **violated; /* by stored row */
	char **drops;		  /* by input row */
	RowsColumn *filled;
	bool write_is_safe;
	int64 written;
};

typedef void (*Stage)(void *sink, const Slice *part);

static int writer_setting = WRITER_AUTO;

/* The last sink to be opened.  An error leaves it here, so it counts only within its
 * subtransaction. */
static struct
{
	Oid relid;
	FullTransactionId transaction;
	SubTransactionId subtransaction;
} filling;

void
sink_define_settings(void)
{
	static const struct config_enum_entry choices[] = {
		{"auto", WRITER_AUTO, false}, {"insert", WRITER_INSERT, false}, {NULL, 0, false}};

	DefineCustomEnumVariable(
		"autoloader.writer", "Chooses how loaded rows are written.",
		"With \"insert\", every load runs INSERT statements, even into a table "
		"that could be written directly.",
		&writer_setting, WRITER_AUTO, choices, PGC_USERSET, 0, NULL, NULL, NULL);
}

bool
sink_blames_row(const ErrorData *error)
{
	int code = error->sqlerrcode;

	/* A partition may yet be made, and a sequence be given more room. */
	if (code == ERRCODE_CHECK_VIOLATION && error->funcname &&
		strcmp(error->funcname, "ExecFindPartition") == 0)
		return false;
	if (code == ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED)
		return false;

	return ERRCODE_TO_CATEGORY(code) == ERRCODE_DATA_EXCEPTION ||
		   ERRCODE_TO_CATEGORY(code) == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION ||
		   ERRCODE_TO_CATEGORY(code) == ERRCODE_PLPGSQL_ERROR ||
		   code == ERRCODE_CARDINALITY_VIOLATION || code == ERRCODE_PROGRAM_LIMIT_EXCEEDED;
}

void
sink_take_turn(Oid relid, const Options *options)
{
	/* The server locks no object of this catalog, so the lock stands for nothing else. */
	if (options->merge_keys)
		LockDatabaseObject(IndexRelationId, relid, 0, ExclusiveLock);
}

static Writer *
open_writer(Destination *target)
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
	Writer *writer = open_writer(sink->target);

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

static void
write_stage(void *arg, const Slice *rows)
{
	Sink *sink = arg;
	Destination *target = sink->target;
	MemoryContext caller = enter_stage(sink);
	Writer *writer = sink->writer ? sink->writer : open_writer(target);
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

static void
leave_out_refused(const Sink *sink, Slice *batch)
{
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
		leave_out_refused(sink, batch);
	}
	else if (batch->count > 0)
		stage(sink, batch);
}

static Slice
run_query(Sink *sink, Slice input)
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

/* Narrows the batch to the rows that no expectation drops. */
static void
hold_to_expectations(Sink *sink, Slice *batch)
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

static bool
drain(void *backlog)
{
	backlog_drain(backlog);
	return true;
}

static void
drain_backlog(Sink *sink)
{
	if (!sink->spec.reject)
	{
		backlog_drain(sink->backlog);
		return;
	}

	ErrorData *error = guarded(drain, sink->backlog);

	if (error && !sink_blames_row(error))
		ReThrowError(error);
	if (error)
		sink->backlog_refused = sink->spec.hindsight->write_at_once = true;
}

static void
hold_back(Sink *sink, const Slice *batch)
{
	if (!sink->backlog_refused && batch->count > 0 && backlog_add(sink->backlog, batch))
		drain_backlog(sink);
	sink->written = batch->count;
}

static void
write_batch(Sink *sink, Slice batch)
{
	keep_supplied_columns(sink->target, &batch);
	destination_check_rights(sink->target, &batch);
	sink->filled = defaults_reserve(sink->target, &batch, fill_scope(sink->target));
	run_stage(sink, defaults_stage, &batch);
	batch.columns = sink->filled;
	if (sink->backlog)
	{
		hold_back(sink, &batch);
		return;
	}

	/* A write that cannot fail needs no subtransaction, of which a long load would have many. */
	sink->write_is_safe = sink->refusals && !slice_fans_out(&batch);
	if (sink->refusals)
		run_stage(sink, check_stage, &batch);
	if (sink->write_is_safe && batch.count > 0)
		write_stage(sink, &batch);
	else
		run_stage(sink, write_stage, &batch);
}

/* An error from a row that was held back cannot name its line, nor the row be set aside. */
static bool
may_hold_back(const Sink *sink)
{
	const SinkSpec *spec = &sink->spec;

	if (!sink->target->merge || spec->options->mode == PARSE_FAIL_FAST)
		return false;
	return !spec->reject ||
		   (spec->hindsight && !spec->hindsight->write_at_once && !sink->target->postponed);
}

Sink *
sink_open(const SinkSpec *spec)
{
	Sink *sink = palloc0(sizeof(Sink));

	sink->spec = *spec;
	sink->target = destination_open(spec->relid, spec->options, writer_setting == WRITER_INSERT);
	sink_take_turn(spec->relid, spec->options);
	sink->batch_context =
		AllocSetContextCreate(CurrentMemoryContext, "autoloader batch", ALLOCSET_DEFAULT_SIZES);
	if (spec->query)
		sink->transform = transform_create(spec->query, spec->input, sink->target, spec->options);
	if (spec->expectations != NIL)
		sink->checker = checker_create(spec->expectations, sink->target->desc);
	filling.relid = spec->relid;
	filling.transaction = GetTopFullTransactionId();
	filling.subtransaction = GetCurrentSubTransactionId();
	if (may_hold_back(sink))
		sink->backlog = backlog_create(sink->target, write_stage, sink);

	if (!spec->reject)
	{
		sink->defaults = defaults_create(sink->target);
		sink->writer = open_writer(sink->target);
		return sink;
	}
	sink->stage_context =
		AllocSetContextCreate(CurrentMemoryContext, "autoloader stage", ALLOCSET_DEFAULT_SIZES);
	if (sink->target->postponed && spec->hindsight)
		postponed_set_hindsight(sink->target->postponed, spec->hindsight);
	return sink;
}

static void
report_refusals(const Sink *sink, int count)
{
	for (int i = 0; sink->refusals && i < count; i++)
		if (sink->refusals[i])
			sink->spec.reject(sink->spec.arg, i, sink->refusals[i]);
}

int64
sink_put(Sink *sink, const Rows *rows)
{
	MemoryContext caller = MemoryContextSwitchTo(sink->batch_context);
	Slice batch = slice_of(rows->columns, rows->count);

	sink->written = 0;
	if (sink->spec.reject)
		sink->refusals = palloc0(rows->count * sizeof(ErrorData *));
	if (sink->target->postponed)
		postponed_begin_rows(sink->target->postponed, rows->count, sink->refusals);
	if (sink->refusals)
		leave_out_refused(sink, &batch);
	if (sink->transform)
		batch = run_query(sink, batch);
	if (sink->checker)
	{
		sink->drops = palloc0(rows->count * sizeof(char *));
		hold_to_expectations(sink, &batch);
	}
	if (batch.count > 0)
		write_batch(sink, batch);
	MemoryContextSwitchTo(caller);

	if (sink->spec.reject)
		report_refusals(sink, rows->count);
	for (int i = 0; sink->drops && i < rows->count; i++)
		if (sink->drops[i] && !(sink->refusals && sink->refusals[i]))
			sink->spec.drop(sink->spec.arg, i, sink->drops[i]);
	MemoryContextReset(sink->batch_context);
	return sink->written;
}

int
sink_current_row(const Sink *sink)
{
	return sink->target->current_row;
}

bool
sink_is_filling(Oid relid)
{
	return filling.relid == relid &&
		   FullTransactionIdEquals(filling.transaction, GetTopFullTransactionIdIfAny()) &&
		   SubTransactionIsActive(filling.subtransaction);
}

bool
sink_close(Sink *sink)
{
	if (sink->backlog && !sink->backlog_refused)
		drain_backlog(sink);
	if (sink->writer)
		sink->writer->close(sink->writer);

	bool settled = !sink->target->postponed || postponed_finish(sink->target->postponed);

	if (sink->checker)
		checker_finish(sink->checker);
	filling.relid = InvalidOid;
	if (sink->stage_context)
		MemoryContextDelete(sink->stage_context);
	MemoryContextDelete(sink->batch_context);
	destination_close(sink->target);
	return settled && !sink->backlog_refused;
}

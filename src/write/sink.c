/*
 * sink.c
 *	  Sets up the stages for a table, takes each batch through them, and reports what they refused.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_index.h"
#include "storage/lmgr.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "write/holdback.h"
#include "write/postponed.h"

typedef enum WriterSetting
{
	WRITER_AUTO,
	WRITER_INSERT
} WriterSetting;

static int writer_setting = WRITER_AUTO;

/* The last sink to be opened.  An error leaves it here, so it counts only in its subtransaction. */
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
sink_forces_insert(void)
{
	return writer_setting == WRITER_INSERT;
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

Sink *
sink_open(const SinkSpec *spec)
{
	Sink *sink = palloc0(sizeof(Sink));

	sink->spec = *spec;
	sink->target = destination_open(spec->relid, spec->options, sink_forces_insert());
	sink->target->may_gather = spec->from_files && !spec->query && spec->expectations == NIL;
	sink_take_turn(spec->relid, spec->options);
	sink->batch_context =
		AllocSetContextCreate(CurrentMemoryContext, "autoloader batch", ALLOCSET_DEFAULT_SIZES);
	if (spec->query)
		sink->transform = transform_create(spec, sink->target);
	if (spec->expectations != NIL)
		sink->checker = checker_create(spec->expectations, sink->target->desc);
	filling.relid = spec->relid;
	filling.transaction = GetTopFullTransactionId();
	filling.subtransaction = GetCurrentSubTransactionId();
	sink->holdback = holdback_create(sink);

	if (!spec->reject && !(spec->hindsight && sink->holdback))
	{
		sink->defaults = defaults_create(sink->target);
		sink->writer = stages_open_writer(sink->target);
		return sink;
	}
	sink->stage_context =
		AllocSetContextCreate(CurrentMemoryContext, "autoloader stage", ALLOCSET_DEFAULT_SIZES);
	if (sink->target->postponed)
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

static void
write_batch(Sink *sink, Slice batch)
{
	stages_fill_defaults(sink, &batch);
	if (sink->holdback)
		holdback_put(sink->holdback, batch);
	else
		stages_write(sink, batch);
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
	stages_leave_out_refused(sink, &batch);
	if (sink->transform)
		batch = stages_run_query(sink, batch);
	if (sink->checker)
	{
		sink->drops = palloc0(rows->count * sizeof(char *));
		stages_hold_to_expectations(sink, &batch);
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
	return sink->holdback && holdback_is_draining(sink->holdback) ? -1 : sink->target->current_row;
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
	bool drained = !sink->holdback || holdback_finish(sink->holdback);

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
	return drained && settled;
}

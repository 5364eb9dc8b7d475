/*
 * append.c
 *	  A flow that adds another table's new rows to a streaming table.
 *
 * The rows take the same way as a file's: through a sink, with its query, expectations and writers.
 * Each upstream load becomes a load of this table, so that later flows can follow it, and so that
 * the rows of a file that is replaced can be found.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "executor/spi.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "load/target.h"
#include "pipeline/derived/delta.h"
#include "pipeline/derived/shape.h"
#include "scan/guard.h"
#include "write/expect.h"
#include "write/sink.h"
#include "write/slice.h"
#include "write/transform.h"

/* What one upstream load becomes. */
typedef struct Piece
{
	int64 made_from;
	bool is_new; /* a flow that was dropped and declared again may have it already */
	LoadRecord load;
} Piece;

typedef struct Appending
{
	Update *update;
	bool careful;
	SinkHindsight hindsight;
	bool settled;

	History *history;
	HTAB *pieces;
	Sink *sink;
	int load_id_column;

	/* The batch, whose rows are all of one piece */
	Piece *piece;
	Rows rows;
	HeapTuple *tuples;
	TupleTableSlot *slot;
} Appending;

/* A query that runs ONCE need stream nothing; then all its rows are the source. */
static char *
source_select(const Update *update, bool whole)
{
	const char *sql = update->spec->query.sql;

	if (OidIsValid(update->upstream))
		return delta_select(update, whole);
	return psprintf(
		"SELECT *%s FROM (%s) AS rows",
		shape_find(shape_of(update_describe(sql)), "_load_id") ? "" : ", 0::bigint AS _load_id",
		sql);
}

static const char *
sink_query(const Update *update)
{
	return OidIsValid(update->upstream) ? update->spec->query.sql : "SELECT * FROM source";
}

/* As the sink will match them, so "Shop" fills the column shop. */
static void
take_table_names(Schema *results, Oid relid)
{
	const Options *options = options_parse(NULL, NULL, SCOPE_STREAM);
	const Schema *table =
		layout_open(
			&(Flow){.relid = relid, .options = options, .target = makeRangeVar(NULL, "", -1)},
			AccessShareLock)
			.table;

	for (int i = 0; i < results->count; i++)
	{
		int column = schema_match(table, results->columns[i].name, options);

		if (column >= 0 && shape_find(table, results->columns[i].name) == NULL)
			results->columns[i].name = table->columns[column].name;
	}
}

static void
shape_append(Update *update)
{
	const TableSpec *table = update->spec->table;
	const Schema *source = delta_schema(source_select(update, true));
	Schema *results = shape_of(transform_describe(sink_query(update), source));
	Schema *columns = shape_of(schema_tupdesc(results));

	for (int i = 0; i < source->count; i++)
		if (IS_LOADER_ROLE(source->columns[i].role) &&
			!shape_find(columns, source->columns[i].name))
			schema_append(columns, &source->columns[i]);
	shape_make(update->def, table, columns);

	Oid relid = update->def->target;

	take_table_names(results, relid);
	if (!delta_is_possible(relid))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("table \"%s\" has no column _load_id bigint", get_rel_name(relid)),
				errhint("Add it: a streaming table knows the rows of each load by it."));
	shape_grow(relid, results, table->elements == NULL && shape_is_ours(relid));
	(void) checker_create(update->expectations,
						  update_describe(psprintf("TABLE %s", target_sql_name(relid))));
}

static void
keep_dropped_row(void *arg, int row, const char *reason)
{
	Appending *appending = arg;

	ExecStoreHeapTuple(appending->tuples[row], appending->slot, false);
	update_keep_bad_row(appending->history, &appending->piece->load,
						row_as_json(appending->slot, appending->slot->tts_tupleDescriptor), reason);
}

static void
keep_refused_row(void *arg, int row, const ErrorData *error)
{
	keep_dropped_row(arg, row, error_summary(error));
}

static void
put_batch(Appending *appending)
{
	if (appending->piece != NULL && appending->rows.count > 0)
		appending->piece->load.rows.loaded += sink_put(appending->sink, &appending->rows);
	appending->rows.count = 0;
}

static void
switch_piece(Appending *appending, int64 made_from, MemoryContext context)
{
	const FlowDef *def = appending->update->def;
	bool found;

	put_batch(appending);

	Piece *piece = appending->piece =
		hash_search(appending->pieces, &made_from, HASH_ENTER, &found);

	if (found)
		return;

	MemoryContext caller = MemoryContextSwitchTo(context);

	piece->load =
		(LoadRecord){.stream_name = def->name, .is_derived = true, .made_from = made_from};
	piece->is_new = history_derive(load_history_owner(def->target), &piece->load);
	if (piece->is_new)
		piece->load.load_id = history_next_load_id(appending->history);
	MemoryContextSwitchTo(caller);
}

static void
add_row(Appending *appending, HeapTuple tuple, const Datum *values, const bool *nulls)
{
	TupleDesc desc = appending->slot->tts_tupleDescriptor;
	RowsColumn *columns = appending->rows.columns;
	int row = appending->rows.count++;

	appending->tuples[row] = tuple;
	for (int i = 0; i < desc->natts; i++)
	{
		Datum value = values[i];

		if (!nulls[i] && TupleDescAttr(desc, i)->attlen == -1 &&
			VARATT_IS_EXTERNAL(DatumGetPointer(value)))
			value =
				PointerGetDatum(detoast_external_attr((struct varlena *) DatumGetPointer(value)));
		columns[i].values[row] = value;
		columns[i].states[row] = nulls[i] ? VALUE_NULL : VALUE_PRESENT;
	}
	columns[appending->load_id_column].values[row] = Int64GetDatum(appending->piece->load.load_id);
	columns[appending->load_id_column].states[row] = VALUE_PRESENT;
}

static void
put_tuples(Appending *appending, const SPITupleTable *table, MemoryContext lasting)
{
	Datum *values = palloc(table->tupdesc->natts * sizeof(Datum));
	bool *nulls = palloc(table->tupdesc->natts * sizeof(bool));
	int id = appending->load_id_column;

	for (uint64 i = 0; i < table->numvals; i++)
	{
		heap_deform_tuple(table->vals[i], table->tupdesc, values, nulls);

		int64 made_from = nulls[id] ? 0 : DatumGetInt64(values[id]);

		if (appending->piece == NULL || appending->piece->made_from != made_from)
			switch_piece(appending, made_from, lasting);
		if (appending->piece->is_new)
			add_row(appending, table->vals[i], values, nulls);
	}
	put_batch(appending);
}

static void
open_sink(Appending *appending, const char *sql)
{
	const Update *update = appending->update;
	Schema *source = delta_schema(sql);

	appending->load_id_column = schema_find_role(source, COLUMN_LOAD_ID);
	if (appending->load_id_column < 0 || source->columns[appending->load_id_column].type != INT8OID)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column _load_id must be a bigint"));
	appending->slot = MakeSingleTupleTableSlot(update_describe(sql), &TTSOpsHeapTuple);
	appending->tuples = palloc(BATCH_ROWS * sizeof(HeapTuple));
	appending->rows = (Rows){.columns = palloc(source->count * sizeof(RowsColumn))};
	for (int i = 0; i < source->count; i++)
		appending->rows.columns[i] = slice_new_column(BATCH_ROWS);
	appending->sink = sink_open(&(SinkSpec){
		.relid = update->def->target,
		.options = options_parse(NULL, NULL, SCOPE_STREAM),
		.input = source,
		.query = sink_query(update),
		.reject = appending->careful ? keep_refused_row : NULL,
		.arg = appending,
		.hindsight = appending->careful ? &appending->hindsight : NULL,
		.expectations = update->expectations,
		.drop = keep_dropped_row,
	});
}

static void
pour_source(Appending *appending, const char *sql)
{
	const Update *update = appending->update;
	MemoryContext lasting = CurrentMemoryContext;
	MemoryContext batch = AllocSetContextCreate(lasting, "upstream rows", ALLOCSET_DEFAULT_SIZES);
	int level = delta_begin(update, update->inbox.backfill);

	SPI_connect();
	PushActiveSnapshot(update->snapshot);

	Portal cursor =
		SPI_cursor_open_with_args(NULL, sql, 0, NULL, NULL, NULL, true, CURSOR_OPT_NO_SCROLL);

	PopActiveSnapshot();
	delta_end(level);
	for (SPI_cursor_fetch(cursor, true, BATCH_ROWS); SPI_processed > 0;
		 SPI_cursor_fetch(cursor, true, BATCH_ROWS))
	{
		SPITupleTable *table = SPI_tuptable;

		MemoryContextSwitchTo(batch);
		put_tuples(appending, table, lasting);
		SPI_freetuptable(table);
		MemoryContextReset(batch);
	}
	SPI_cursor_close(cursor);
	SPI_finish();
}

static void
record_pieces(const Appending *appending)
{
	RowCounts *total = &appending->update->rows;
	HASH_SEQ_STATUS scan;

	hash_seq_init(&scan, appending->pieces);
	for (const Piece *piece; (piece = hash_seq_search(&scan)) != NULL;)
	{
		if (!piece->is_new)
			continue;
		history_add_load(appending->history, &piece->load);
		total->loaded += piece->load.rows.loaded;
		total->rejected += piece->load.rows.rejected;
	}
	history_close(appending->history);
}

static bool
append_rows(void *arg)
{
	Appending *appending = arg;
	const Update *update = appending->update;
	const char *sql = source_select(update, update->inbox.backfill);
	HASHCTL control = {
		.keysize = sizeof(int64), .entrysize = sizeof(Piece), .hcxt = CurrentMemoryContext};

	appending->piece = NULL;
	appending->pieces =
		hash_create("autoloader pieces", 64, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	appending->history = history_open(load_history_owner(update->def->target));
	open_sink(appending, sql);
	pour_source(appending, sql);
	appending->settled = sink_close(appending->sink);
	if (appending->settled)
		record_pieces(appending);
	return appending->settled;
}

static void
take_back(const Update *update, ArrayType *made_from, bool only_outdated)
{
	const FlowDef *def = update->def;
	ArrayType *loads = history_replace_derived(load_history_owner(def->target), def->name,
											   made_from, only_outdated);

	if (ARR_NDIM(loads) > 0)
		replace_delete_rows(&(Flow){.relid = def->target}, loads);
}

/* Optimistic, as a file's load is: only after a row is refused is each taken with care. */
static void
apply_append(Update *update)
{
	const Inbox *inbox = &update->inbox;
	Appending appending = {.update = update, .hindsight.context = CurrentMemoryContext};

	LockRelationOid(update->def->target, RowExclusiveLock);
	target_check(update->def->target);
	if (inbox->emptied || inbox->backfill)
		take_back(update, NULL, !inbox->emptied);
	if (inbox->replaced != NULL)
		take_back(update, inbox->replaced, false);
	while (!appending.settled && (inbox->backfill || inbox->loaded != NULL))
	{
		ErrorData *error = guarded(append_rows, &appending);

		if (error != NULL && (appending.careful || !sink_blames_row(error)))
			ReThrowError(error);
		appending.careful = true;
	}
}

const FlowMethods append_methods = {shape_append, apply_append};

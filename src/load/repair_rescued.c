/*
 * repair_rescued.c
 *	  Moving rescued values into the columns that now take them.
 *
 * A value goes only where the column is NULL, so nothing is overwritten.  The rows are gone
 * through twice: as in a file, a later value may show how 03/04/2026 or 1.234 is to be read.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "utils/builtins.h"

#include "load/repair.h"
#include "load/rescues.h"
#include "load/target.h"
#include "scan/guard.h"
#include "write/managed.h"
#include "write/sink.h"

typedef struct Repair
{
	Rescues *rescues;
	const char *rescued; /* the column's quoted name */
	SPIPlanPtr *updates; /* one a column, made when first needed */
	Spelling spelling;	 /* of all columns together */

	SPITupleTable *rows; /* tableoid, ctid, the rescued data */
	int64 changed;		 /* among these rows */
	int64 all_changed;
	bool careful;
} Repair;

/* One value on its way into one row. */
typedef struct Move
{
	SPIPlanPtr update;
	Datum values[4]; /* tableoid, ctid, the key, the value */
	bool done;
} Move;

static List *
rescues_of_row(Repair *repair, HeapTuple row)
{
	bool isnull;

	return rescues_in(repair->rescues,
					  DatumGetJsonbP(SPI_getbinval(row, repair->rows->tupdesc, 3, &isnull)));
}

static void
survey_rows(Repair *repair)
{
	ListCell *cell;

	for (uint64 i = 0; i < repair->rows->numvals; i++)
	{
		foreach (cell, rescues_of_row(repair, repair->rows->vals[i]))
		{
			Rescue *rescue = lfirst(cell);
			Column *column = &repair->rescues->schema->columns[rescue->column];

			column->spelling |= converter_survey(rescue->converter, &rescue->cell, 1);
			repair->spelling |= column->spelling;
		}
	}
}

static bool
convert(Repair *repair, const Rescue *rescue, Datum *value)
{
	Spelling own = repair->rescues->schema->columns[rescue->column].spelling;
	SpellingState spelling = {.remembered = own, .nearby = repair->spelling, .surveyed = true};
	uint8 state;

	converter_run(rescue->converter, &rescue->cell, 1, &spelling, &repair->rescues->scratch->arena,
				  &(RowsColumn){value, &state});
	return state == VALUE_PRESENT;
}

static SPIPlanPtr
update_plan(Repair *repair, int index)
{
	const Column *column = &repair->rescues->schema->columns[index];
	const char *name = quote_identifier(column->name);
	Oid types[] = {OIDOID, TIDOID, TEXTOID, column->type};

	if (repair->updates[index] == NULL)
		repair->updates[index] = SPI_prepare(
			psprintf("UPDATE %1$s SET %2$s = $4, %3$s = CASE"
					 " WHEN %3$s::pg_catalog.jsonb - $3 - '_file_path' <> '{}'"
					 " THEN %3$s::pg_catalog.jsonb - $3 END "
					 "WHERE tableoid = $1 AND ctid = $2 AND %2$s IS NULL RETURNING tableoid, ctid",
					 target_sql_name(repair->rescues->relid), name, repair->rescued),
			lengthof(types), types);
	return repair->updates[index];
}

static bool
run_move(void *arg)
{
	Move *move = arg;
	MemoryContext context = CurrentMemoryContext;
	bool isnull;

	SPI_execute_plan(move->update, move->values, NULL, false, 0);
	MemoryContextSwitchTo(context);
	move->done = SPI_processed > 0;
	if (move->done)
	{
		HeapTuple row = heap_copytuple(SPI_tuptable->vals[0]);

		move->values[0] = SPI_getbinval(row, SPI_tuptable->tupdesc, 1, &isnull);
		move->values[1] = SPI_getbinval(row, SPI_tuptable->tupdesc, 2, &isnull);
	}
	SPI_freetuptable(SPI_tuptable);
	return true;
}

static bool
move_value(Repair *repair, Move *move, const Rescue *rescue)
{
	if (!convert(repair, rescue, &move->values[3]))
		return false;

	MemoryContext context = CurrentMemoryContext;

	move->values[2] = CStringGetTextDatum(rescue->key);
	move->update = update_plan(repair, rescue->column);
	move->done = false;
	MemoryContextSwitchTo(context);

	ErrorData *error = repair->careful ? guarded(run_move, move) : (run_move(move), NULL);

	if (error != NULL && !sink_blames_row(error))
		ReThrowError(error);
	return move->done;
}

static bool
repair_row(Repair *repair, HeapTuple row)
{
	TupleDesc desc = repair->rows->tupdesc;
	bool isnull;
	Move move = {
		.values = {SPI_getbinval(row, desc, 1, &isnull), SPI_getbinval(row, desc, 2, &isnull)}};
	bool changed = false;
	ListCell *cell;

	foreach (cell, rescues_of_row(repair, row))
		changed |= move_value(repair, &move, lfirst(cell));
	return changed;
}

static bool
repair_rows(void *arg)
{
	Repair *repair = arg;

	repair->changed = 0;
	for (uint64 i = 0; i < repair->rows->numvals; i++)
		repair->changed += repair_row(repair, repair->rows->vals[i]);
	return true;
}

/* A subtransaction a value only once a constraint has refused one. */
static void
repair_batch(Repair *repair)
{
	repair->careful = false;
	repair->careful = guarded(repair_rows, repair) != NULL;
	if (repair->careful)
		repair_rows(repair);
	repair->all_changed += repair->changed;
}

static void
visit_rows(Repair *repair, const char *sql, void (*visit)(Repair *))
{
	Portal cursor = SPI_cursor_open_with_args(NULL, sql, 0, NULL, NULL, NULL, false, 0);

	for (SPI_cursor_fetch(cursor, true, BATCH_ROWS); SPI_processed > 0;
		 SPI_cursor_fetch(cursor, true, BATCH_ROWS))
	{
		repair->rows = SPI_tuptable;
		MemoryContextSwitchTo(repair->rescues->scratch->context);
		visit(repair);
		SPI_freetuptable(repair->rows);
		MemoryContextSwitchTo(repair->rescues->context);
		scratch_reset(repair->rescues->scratch);
	}
	SPI_cursor_close(cursor);
}

static Repair *
begin_repair(Oid relid, Jsonb *overrides)
{
	Repair *repair = palloc0(sizeof(Repair));

	/* Rows are found by ctid, which differs from one copy of a shard to the next. */
	managed_refuse_citus(relid, "apply_rescued",
						 "Load the files again with autoloader.reload_files, or use UPDATE.");
	repair->rescues = rescues_open(relid, overrides);

	const Schema *schema = repair->rescues->schema;

	repair->updates = palloc0(schema->count * sizeof(SPIPlanPtr));
	repair->rescued = quote_identifier(schema->columns[repair->rescues->column].name);
	return repair;
}

int64
repair_rescued(Oid relid, Jsonb *overrides)
{
	Repair *repair = begin_repair(relid, overrides);
	char *sql =
		psprintf("SELECT tableoid, ctid, %2$s::pg_catalog.jsonb FROM %1$s WHERE "
				 "pg_catalog.jsonb_typeof(%2$s::pg_catalog.jsonb) = 'object' FOR NO KEY UPDATE",
				 target_sql_name(relid), repair->rescued);

	SPI_connect();
	visit_rows(repair, sql, survey_rows);
	visit_rows(repair, sql, repair_batch);
	SPI_finish();
	if (repair->rescues->saw_query)
		ereport(NOTICE, errmsg("values that were rescued before a query were left in place"),
				errhint("Load their files again with autoloader.reload_files."));
	return repair->all_changed;
}

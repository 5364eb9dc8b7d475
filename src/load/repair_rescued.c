/*
 * repair_rescued.c
 *	  Moving rescued values into the columns that now take them.
 *
 * A value goes only where the column is NULL, so nothing is overwritten.  The rows are gone
 * through twice: as in a file, a later value may show how 03/04/2026 or 1.234 is to be read.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "catalog/gate.h"
#include "scan/guard.h"
#include "load/recipe.h"
#include "load/repair.h"
#include "load/target.h"
#include "scan/binding.h"
#include "scan/convert.h"
#include "scan/folders.h"
#include "scan/raise.h"
#include "write/managed.h"
#include "write/sink.h"

/* How the files of one recipe were read. */
typedef struct Reading
{
	const Flow *flow;
	FileShape shape;
	const char *url;		/* one of the files */
	Binding *unnamed;		/* of a file with no header, made when first needed */
	Converter **converters; /* one a column, made when first needed */
} Reading;

typedef struct FileReading
{
	pg_uuid_t path_hash;
	Reading *reading;
} FileReading;

typedef struct Repair
{
	Oid relid;
	Schema *schema;
	const char *rescued; /* the column's quoted name */
	MemoryContext context;
	HTAB *readings;
	Reading *default_reading;
	SPIPlanPtr *updates; /* one a column, made when first needed */
	Scratch *scratch;
	Spelling spelling; /* of all columns together */

	SPITupleTable *rows; /* tableoid, ctid, the rescued data */
	int64 changed;		 /* among these rows */
	int64 all_changed;
	bool careful;
	bool saw_query;
} Repair;

/* A rescued value that has a column now. */
typedef struct Candidate
{
	const char *key;
	int column;
	Converter *converter;
	Cell cell;
} Candidate;

/* One value on its way into one row. */
typedef struct Move
{
	SPIPlanPtr update;
	Datum values[4]; /* tableoid, ctid, the key, the value */
	bool done;
} Move;

static Reading *
make_reading(const Repair *repair, Jsonb *recipe, const char *url, Jsonb *overrides)
{
	Reading *reading = palloc0(sizeof(Reading));

	reading->flow = recipe_flow(repair->relid, recipe, overrides);
	reading->shape = recipe_shape(recipe);
	reading->url = url;
	reading->converters = palloc0(MaxHeapAttributeNumber * sizeof(Converter *));
	return reading;
}

static void
find_readings(Repair *repair, Jsonb *overrides)
{
	HASHCTL control = {
		.keysize = sizeof(pg_uuid_t), .entrysize = sizeof(FileReading), .hcxt = repair->context};
	GateResult loads = GATE("SELECT url, CASE WHEN recipe IS DISTINCT FROM"
							"  lag(recipe) OVER (ORDER BY load_id) THEN recipe END "
							"FROM autoloader.load WHERE target = $1 AND rows_rescued > 0"
							"  AND recipe IS NOT NULL AND url IS NOT NULL ORDER BY load_id",
							ARG_TABLE(load_history_owner(repair->relid)));

	repair->readings = hash_create("readings", 64, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	repair->default_reading = make_reading(repair, NULL, NULL, overrides);
	for (uint64 i = 0; i < loads.count; i++)
	{
		pg_uuid_t hash = ledger_url_hash(printable(gate_string(&loads, i, 0)));
		FileReading *file = hash_search(repair->readings, &hash, HASH_ENTER, NULL);

		if (!gate_is_null(&loads, i, 1))
			repair->default_reading = make_reading(repair, gate_jsonb(&loads, i, 1),
												   gate_string(&loads, i, 0), overrides);
		file->reading = repair->default_reading;
	}
}

static JsonbValue *
member(Jsonb *object, const char *key)
{
	return getKeyJsonValueFromContainer(&object->root, key, (int) strlen(key), NULL);
}

static Reading *
reading_for(const Repair *repair, Jsonb *rescued)
{
	JsonbValue *path = member(rescued, "_file_path");

	if (path == NULL || path->type != jbvString)
		return repair->default_reading;

	pg_uuid_t hash = ledger_url_hash(pnstrdup(path->val.string.val, path->val.string.len));
	FileReading *file = hash_search(repair->readings, &hash, HASH_FIND, NULL);

	return file ? file->reading : repair->default_reading;
}

static Binding *
bind_unnamed(const Repair *repair, const Reading *reading)
{
	const Flow *flow = reading->flow;
	Binding *binding = binding_create(repair->schema, flow->options, repair->scratch);
	Reader reader = {
		.format = FORMAT_CSV, .positional = true, .field_count = reading->shape.unnamed_fields};

	reader.fields = palloc0(reader.field_count * sizeof(Field));
	for (int i = 0; i < reader.field_count; i++)
	{
		reader.fields[i].name = psprintf("_c%d", i);
		reader.fields[i].name_length = strlen(reader.fields[i].name);
	}
	binding_start(binding, folders_of(reading->url, false, flow->source, flow->options));
	binding_update(binding, &reader);
	return binding;
}

static int
column_for(const Repair *repair, Reading *reading, const char *key)
{
	if (reading->shape.unnamed_fields > 0 && reading->unnamed == NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(repair->context);

		reading->unnamed = bind_unnamed(repair, reading);
		MemoryContextSwitchTo(previous);
	}
	for (int i = 0; reading->unnamed != NULL && i < reading->unnamed->count; i++)
	{
		if (strcmp(reading->unnamed->fields[i].key, key) == 0)
			return reading->unnamed->fields[i].match.column;
	}
	return schema_match(repair->schema, key, reading->flow->options);
}

static Converter *
converter_for(const Repair *repair, Reading *reading, int index)
{
	const Column *column = &repair->schema->columns[index];

	if (reading->converters[index] == NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(repair->context);

		reading->converters[index] = converter_create(
			column->type, column->typmod, column->inferred, &reading->flow->options->values);
		MemoryContextSwitchTo(previous);
	}
	return reading->converters[index];
}

/* The loader's notes, and values that PostgreSQL cannot store. */
static bool
stays_rescued(Jsonb *rescued, JsonbValue *key, const char *name)
{
	JsonbValue *escaped = member(rescued, "_escaped");

	return strcmp(name, "_file_path") == 0 || strcmp(name, "_escaped") == 0 ||
		   (escaped != NULL && escaped->type == jbvBinary &&
			findJsonbValueFromContainer(escaped->val.binary.data, JB_FARRAY, key) != NULL);
}

static List *
find_candidates(Repair *repair, HeapTuple row)
{
	bool isnull;
	Jsonb *rescued = DatumGetJsonbP(SPI_getbinval(row, repair->rows->tupdesc, 3, &isnull));
	Reading *reading = reading_for(repair, rescued);
	JsonbIterator *iterator = JsonbIteratorInit(&rescued->root);
	List *candidates = NIL;
	JsonbValue key;
	JsonbValue value;

	repair->saw_query |= reading->flow->query != NULL;
	JsonbIteratorNext(&iterator, &key, true);
	while (reading->flow->query == NULL && JsonbIteratorNext(&iterator, &key, true) == WJB_KEY)
	{
		char *name = pnstrdup(key.val.string.val, key.val.string.len);
		int index = stays_rescued(rescued, &key, name) ? -1 : column_for(repair, reading, name);

		JsonbIteratorNext(&iterator, &value, true);
		if (index < 0 || repair->schema->columns[index].role != COLUMN_DATA)
			continue;

		Candidate *candidate = palloc(sizeof(Candidate));

		*candidate = (Candidate){name, index, converter_for(repair, reading, index),
								 cell_from_jsonb(&value, &reading->shape)};
		candidates = lappend(candidates, candidate);
	}
	return candidates;
}

static void
survey_rows(Repair *repair)
{
	ListCell *cell;

	for (uint64 i = 0; i < repair->rows->numvals; i++)
	{
		foreach (cell, find_candidates(repair, repair->rows->vals[i]))
		{
			Candidate *candidate = lfirst(cell);
			Column *column = &repair->schema->columns[candidate->column];

			column->spelling |= converter_survey(candidate->converter, &candidate->cell, 1);
			repair->spelling |= column->spelling;
		}
	}
}

static bool
convert(Repair *repair, const Candidate *candidate, Datum *value)
{
	Spelling own = repair->schema->columns[candidate->column].spelling;
	SpellingState spelling = {.remembered = own, .nearby = repair->spelling, .surveyed = true};
	uint8 state;

	converter_run(candidate->converter, &candidate->cell, 1, &spelling, &repair->scratch->arena,
				  &(RowsColumn){value, &state});
	return state == VALUE_PRESENT;
}

static SPIPlanPtr
update_plan(Repair *repair, int index)
{
	const Column *column = &repair->schema->columns[index];
	const char *name = quote_identifier(column->name);
	Oid types[] = {OIDOID, TIDOID, TEXTOID, column->type};

	if (repair->updates[index] == NULL)
		repair->updates[index] = SPI_prepare(
			psprintf("UPDATE %1$s SET %2$s = $4, %3$s = CASE"
					 " WHEN %3$s::pg_catalog.jsonb - $3 - '_file_path' <> '{}'"
					 " THEN %3$s::pg_catalog.jsonb - $3 END "
					 "WHERE tableoid = $1 AND ctid = $2 AND %2$s IS NULL RETURNING tableoid, ctid",
					 target_sql_name(repair->relid), name, repair->rescued),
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
move_value(Repair *repair, Move *move, const Candidate *candidate)
{
	if (!convert(repair, candidate, &move->values[3]))
		return false;

	MemoryContext context = CurrentMemoryContext;

	move->values[2] = CStringGetTextDatum(candidate->key);
	move->update = update_plan(repair, candidate->column);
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

	foreach (cell, find_candidates(repair, row))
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
		MemoryContextSwitchTo(repair->scratch->context);
		visit(repair);
		SPI_freetuptable(repair->rows);
		MemoryContextSwitchTo(repair->context);
		scratch_reset(repair->scratch);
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
	repair->relid = relid;
	repair->context = CurrentMemoryContext;
	repair->scratch = scratch_create();
	find_readings(repair, overrides);

	Flow flow = *repair->default_reading->flow;

	flow.query = NULL;
	repair->schema = layout_open(&flow, RowExclusiveLock).table;
	repair->updates = palloc0(repair->schema->count * sizeof(SPIPlanPtr));

	int column = schema_find_role(repair->schema, COLUMN_RESCUED);

	if (column < 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("table \"%s\" has no column \"%s\"", get_rel_name(relid),
					   flow.options->rescued_column));
	repair->rescued = quote_identifier(repair->schema->columns[column].name);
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
	if (repair->saw_query)
		ereport(NOTICE, errmsg("values that were rescued before a query were left in place"),
				errhint("Load their files again with autoloader.reload_files."));
	return repair->all_changed;
}

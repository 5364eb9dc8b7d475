/*
 * repair_records.c
 *	  Trying bad records again, from the fields that were kept of them.
 *
 * They go through the same scan and sink as a file.  Those that load become a new piece of their
 * file, so that replacing the file takes them too.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "catalog/expectations.h"
#include "catalog/gate.h"
#include "catalog/history.h"
#include "catalog/inbox.h"
#include "load/recipe.h"
#include "load/repair.h"
#include "load/target.h"
#include "scan/guard.h"
#include "write/sink.h"

/* Up to a batch of one load's bad records. */
typedef struct Retry
{
	Flow *flow;
	FileShape shape;
	Oid role;
	int64 load_id;
	LoadRecord piece;
	FileInfo file;
	GateResult records;	  /* row_number, line, fields */
	const char **reasons; /* for each: why it is still bad, or NULL */
	SinkHindsight hindsight;
	bool settled;

	FileScan *scan;
	int first; /* the records being read */
	int count;
} Retry;

typedef struct RecordReader
{
	Reader reader;
	Batch batch;
} RecordReader;

Cell
cell_from_jsonb(JsonbValue *value, const FileShape *shape)
{
	if (value->type == jbvNull)
		return (Cell){.kind = CELL_NULL};
	if (value->type == jbvBool)
		return (Cell){.kind = CELL_BOOL, .integer = value->val.boolean};

	const char *text = value->type == jbvString
						   ? pnstrdup(value->val.string.val, value->val.string.len)
						   : JsonbToCString(NULL, &JsonbValueToJsonb(value)->root, 0);

	text = pg_server_to_any(text, (int) strlen(text), PG_UTF8);

	Cell cell = {.bytes = text, .length = strlen(text)};

	if (value->type != jbvString)
		cell.kind = value->type == jbvNumeric ? CELL_NUMBER : CELL_JSON;
	else
	{
		cell.kind = shape->is_untyped ? CELL_TEXT : CELL_STRING;
		cell.flags = (*text == '\0' ? CELL_QUOTED : 0) | (shape->is_xml ? CELL_REPEATABLE : 0);
	}
	return cell;
}

static bool
give_batch(Reader *reader, Batch *batch, Fault *fault)
{
	RecordReader *records = (RecordReader *) reader;

	*batch = records->batch;
	records->batch.count = 0;
	return true;
}

static void
close_nothing(Reader *reader)
{
}

static Cell *
column_named(List **names, List **columns, Cell name, int count)
{
	ListCell *cell;

	foreach (cell, *names)
	{
		if (strcmp(lfirst(cell), name.bytes) == 0)
			return list_nth(*columns, foreach_current_index(cell));
	}
	*names = lappend(*names, (char *) name.bytes);
	*columns = lappend(*columns, palloc0(count * sizeof(Cell)));
	return llast(*columns);
}

static Reader *
make_reader(Batch batch, List *names, List *columns)
{
	bool positional = true;
	Fault fault;

	batch.column_count = list_length(columns);
	batch.columns = palloc(batch.column_count * sizeof(BatchColumn));
	for (int i = 0; i < batch.column_count; i++)
	{
		batch.columns[i] = (BatchColumn){i, list_nth(columns, i)};
		positional &= strcmp(list_nth(names, i), psprintf("_c%d", i)) == 0;
	}

	RecordReader *records = malloc(sizeof(RecordReader));
	bool complete = records != NULL;

	if (complete)
		*records = (RecordReader){
			{.next = give_batch, .close = close_nothing, .positional = positional}, batch};
	for (int i = 0; complete && i < batch.column_count; i++)
		complete = reader_add_field(&records->reader, list_nth(names, i),
									strlen(list_nth(names, i)), (DeclaredType){0}, &fault) >= 0;
	if (!complete)
	{
		if (records != NULL)
			reader_close(&records->reader);
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	}
	return &records->reader;
}

static Reader *
read_records(const Retry *retry)
{
	Batch batch = {.count = retry->count, .last = true};
	List *names = NIL;
	List *columns = NIL;

	batch.records = palloc0(batch.count * sizeof(Record));
	for (int i = 0; i < batch.count; i++)
	{
		const GateResult *records = &retry->records;
		int row = retry->first + i;
		JsonbIterator *iterator = JsonbIteratorInit(&gate_jsonb(records, row, 2)->root);
		JsonbValue key;
		JsonbValue value;

		batch.records[i].line = DatumGetInt64(gate_value(records, row, 1));
		JsonbIteratorNext(&iterator, &key, true);
		while (JsonbIteratorNext(&iterator, &key, true) == WJB_KEY)
		{
			Cell *cells =
				column_named(&names, &columns, cell_from_jsonb(&key, &retry->shape), batch.count);

			JsonbIteratorNext(&iterator, &value, true);
			cells[i] = cell_from_jsonb(&value, &retry->shape);
		}
	}
	return make_reader(batch, names, columns);
}

static int64
row_number(const Retry *retry, int record)
{
	return DatumGetInt64(gate_value(&retry->records, record, 0));
}

static void
still_bad(void *arg, const BadRecord *record)
{
	Retry *retry = arg;
	int64 index = retry->first + record->row_number - row_number(retry, retry->first);

	retry->reasons[index] = MemoryContextStrdup(retry->hindsight.context, record->reason);
}

static void
still_dropped(void *arg, int row, const char *reason)
{
	BadRecord record;

	scan_describe_row(((Retry *) arg)->scan, row, &record);
	record.reason = reason;
	((Retry *) arg)->piece.rows.rescued -= record.was_rescued;
	still_bad(arg, &record);
}

static void
still_refused(void *arg, int row, const ErrorData *error)
{
	still_dropped(arg, row, error_summary(error));
}

/* The scan numbers rows by counting, so where the numbers are used, a run ends at each gap. */
static int
run_length(const Retry *retry, const Schema *input)
{
	int column = schema_find_role(input, COLUMN_ROW_NUMBER);
	bool numbered = column >= 0 && !input->columns[column].unneeded;
	int end = retry->first + 1;

	while (end < (int) retry->records.count &&
		   (!numbered || row_number(retry, end) == row_number(retry, end - 1) + 1))
		end++;
	return end - retry->first;
}

static void
load_run(Retry *retry, Sink *sink)
{
	ScanFile request = {
		.file = &retry->file,
		.load_id = retry->piece.load_id,
		.records_before = row_number(retry, retry->first) - 1,
		.evolved = true,
		.reader = read_records(retry),
	};
	ScanStatus status = SCAN_ROWS;
	Rows *rows;

	scan_open(retry->scan, &request);
	while (status == SCAN_ROWS)
	{
		status = scan_next(retry->scan, &rows);
		if (status != SCAN_ROWS && status != SCAN_LAST_ROWS)
			ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
					errmsg("the records spell their numbers or dates in more than one way"));
		if (rows->count > 0)
			retry->piece.rows.loaded += sink_put(sink, rows);
	}
	retry->piece.rows.rescued += scan_result(retry->scan)->rows_rescued;
}

static bool
load_records(void *arg)
{
	Retry *retry = arg;
	const Flow *flow = retry->flow;
	Layout layout = layout_open(flow, RowExclusiveLock);
	Sink *sink = sink_open(&(SinkSpec){
		.relid = flow->relid,
		.options = flow->options,
		.input = layout.input,
		.query = flow->query,
		.reject = still_refused,
		.arg = retry,
		.hindsight = &retry->hindsight,
		.expectations = flow->expectations,
		.drop = still_dropped,
	});
	ScanSpec spec = {
		.source = flow->source,
		.options = flow->options,
		.schema = layout.input,
		.evolution = layout_input_mode(&layout, flow),
		.reject = still_bad,
		.arg = retry,
	};

	retry->scan = scan_begin(&spec);
	retry->reasons = palloc0(retry->records.count * sizeof(char *));
	retry->piece.rows = (RowCounts){0};
	for (retry->first = 0; retry->first < (int) retry->records.count; retry->first += retry->count)
	{
		retry->count = run_length(retry, layout.input);
		load_run(retry, sink);
	}
	retry->settled = sink_close(sink);
	scan_end(retry->scan);
	return retry->settled;
}

static bool
runs_user_code(const Flow *flow)
{
	return flow->query != NULL || flow->expectations != NIL;
}

/* A query is its author's code, and never runs with the rights of someone else. */
static bool
load_records_as_author(void *arg)
{
	Retry *retry = arg;
	int guc_level = NewGUCNestLevel();
	Oid user;
	int security;

	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(retry->role,
						   security | SECURITY_LOCAL_USERID_CHANGE | SECURITY_RESTRICTED_OPERATION);
	load_records(retry);
	AtEOXact_GUC(false, guc_level);
	SetUserIdAndSecContext(user, security);
	return retry->settled;
}

static int64
update_records(const Retry *retry)
{
	int64 repaired = 0;

	for (int i = 0; i < (int) retry->records.count; i++)
	{
		repaired += retry->reasons[i] == NULL;
		GATE("WITH repaired AS (DELETE FROM autoloader.bad_record"
			 "  WHERE load_id = $1 AND row_number = $2 AND $3 IS NULL) "
			 "UPDATE autoloader.bad_record SET reason = $3 "
			 "WHERE load_id = $1 AND row_number = $2 AND NOT starts_with(reason, $3)",
			 ARG_INT8(retry->load_id), ARG_INT8(row_number(retry, i)), arg_text(retry->reasons[i]));
	}
	if (repaired > 0)
		GATE("WITH load AS (UPDATE autoloader.load SET rows_rejected = rows_rejected - $3"
			 "  WHERE load_id = $1 RETURNING target) "
			 "UPDATE autoloader.file SET rows_rejected = greatest(rows_rejected - $3, 0),"
			 "  rows_loaded = rows_loaded + $4, rows_rescued = rows_rescued + $5 "
			 "WHERE target = (SELECT target FROM load) AND url_hash = $6 AND file_id = $2",
			 ARG_INT8(retry->load_id), ARG_INT8(retry->piece.file_id), ARG_INT8(repaired),
			 ARG_INT8(retry->piece.rows.loaded), ARG_INT8(retry->piece.rows.rescued),
			 arg_pointer(UUIDOID, (pg_uuid_t[]){ledger_url_hash(retry->file.url)}));
	return repaired;
}

static int64
retry_batch(Retry *retry)
{
	History *history = history_open(load_history_owner(retry->flow->relid));
	bool as_author = runs_user_code(retry->flow) && retry->role != GetUserId();

	retry->piece.load_id = history_next_load_id(history);
	retry->hindsight = (SinkHindsight){.context = CurrentMemoryContext};
	for (retry->settled = false; !retry->settled;)
	{
		ErrorData *error = guarded(as_author ? load_records_as_author : load_records, retry);

		if (error != NULL)
			ReThrowError(error);
	}

	int64 repaired = update_records(retry);

	if (repaired > 0)
		history_add_load(history, &retry->piece);
	if (repaired > 0 && retry->flow->options->merge_keys != NIL)
		inbox_announce(load_history_owner(retry->flow->relid), INBOX_CHANGED);
	history_close(history);
	return repaired;
}

/* Values that were escaped still cannot be stored, and are left where they are. */
static int64
retry_load(Retry *retry)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "bad records", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(context);
	int64 repaired = 0;
	int64 after = -1;

	for (;;)
	{
		retry->records = GATE("SELECT row_number, line, fields FROM autoloader.bad_record "
							  "WHERE load_id = $1 AND row_number > $2 AND NOT fields ? '_escaped' "
							  "ORDER BY row_number LIMIT $3 FOR UPDATE",
							  ARG_INT8(retry->load_id), ARG_INT8(after), ARG_INT8(BATCH_ROWS));
		if (retry->records.count == 0)
			break;
		after = row_number(retry, (int) retry->records.count - 1);
		repaired += retry_batch(retry);
		MemoryContextReset(context);
	}
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(context);
	return repaired;
}

static FileInfo
file_as_loaded(Oid root, const char *url)
{
	Ledger *ledger = ledger_open(root, true);
	LedgerEntry entry;

	ledger_find(ledger, url, &entry);
	ledger_close(ledger);
	entry.file.url = url;
	return entry.file;
}

int64
repair_bad_records(Oid relid, Jsonb *overrides)
{
	Oid root = load_history_owner(relid);
	GateResult loads = GATE("SELECT load_id, file_id, role, url, stream_name, recipe "
							"FROM autoloader.load WHERE recipe IS NOT NULL AND load_id IN ("
							"  SELECT load_id FROM autoloader.bad_record WHERE target = $1) "
							"ORDER BY load_id",
							ARG_TABLE(root));
	int64 repaired = 0;

	target_check(relid);
	for (uint64 i = 0; i < loads.count; i++)
	{
		Retry retry = {
			.flow = recipe_flow(relid, gate_jsonb(&loads, i, 5), overrides),
			.shape = recipe_shape(gate_jsonb(&loads, i, 5)),
			.role = DatumGetObjectId(gate_value(&loads, i, 2)),
			.load_id = DatumGetInt64(gate_value(&loads, i, 0)),
			.piece = {.file_id = DatumGetInt64(gate_value(&loads, i, 1)),
					  .url = gate_string(&loads, i, 3),
					  .stream_name = gate_string(&loads, i, 4),
					  .recipe = gate_jsonb(&loads, i, 5)},
			.file = file_as_loaded(root, gate_string(&loads, i, 3)),
		};

		retry.flow->expectations = expectations_uncounted(root, retry.piece.stream_name);
		if (!runs_user_code(retry.flow) || has_privs_of_role(GetUserId(), retry.role))
			repaired += retry_load(&retry);
		else
			ereport(NOTICE,
					errmsg("skipping the bad records of load %lld", (long long) retry.load_id),
					errdetail("They have to go through another role's query."));
	}
	return repaired;
}

/*
 * repair_records.c
 *	  Trying bad records again, from the fields that were kept of them.
 *
 * They go through the same scan and sink as a file.  Those that load become a new piece of their
 * file, so that replacing the file takes them too.  In an upsert that goes by the order of loading
 * they keep their first load's number instead, and with it their place in that order.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "parser/parse_coerce.h"
#include "utils/acl.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "catalog/expectations.h"
#include "catalog/gate.h"
#include "catalog/history.h"
#include "catalog/inbox.h"
#include "load/kept.h"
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
	FileInfo file;			/* under the URL that it was loaded from */
	const char *ledger_url; /* where it is now */
	bool keeps_place;
	GateResult records;	  /* row_number, line, fields */
	const char **reasons; /* for each: why it is still bad, or NULL */
	SinkHindsight hindsight;
	bool settled;

	FileScan *scan;
	int first; /* the records being read */
	int count;
} Retry;

static Reader *
read_records(const Retry *retry)
{
	Jsonb **fields = palloc(retry->count * sizeof(Jsonb *));
	int64 *lines = palloc(retry->count * sizeof(int64));

	for (int i = 0; i < retry->count; i++)
	{
		lines[i] = DatumGetInt64(gate_value(&retry->records, retry->first + i, 1));
		fields[i] = gate_jsonb(&retry->records, retry->first + i, 2);
	}
	return kept_records_open(fields, lines, retry->count, &retry->shape);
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
		.load_id = retry->keeps_place ? retry->load_id : retry->piece.load_id,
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
		.from_files = true,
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

/* A query is its author's code, and never runs with the rights or settings of someone else. */
static bool
load_records_as_author(void *arg)
{
	Retry *retry = arg;
	int guc_level = NewGUCNestLevel();
	Oid user;
	int security;

	GetUserIdAndSecContext(&user, &security);
	if (retry->role != user)
		SetUserIdAndSecContext(retry->role, security | SECURITY_LOCAL_USERID_CHANGE |
												SECURITY_RESTRICTED_OPERATION);
	recipe_apply_settings(retry->piece.recipe);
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
			 arg_pointer(UUIDOID, (pg_uuid_t[]){ledger_url_hash(retry->ledger_url)}));
	return repaired;
}

static int64
retry_batch(Retry *retry)
{
	History *history = history_open(load_history_owner(retry->flow->relid));
	bool as_author = flow_runs_user_code(retry->flow);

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
file_as_loaded(Oid root, const char *url, const char *ledger_url)
{
	Ledger *ledger = ledger_open(root, true);
	LedgerEntry entry;

	ledger_find(ledger, ledger_url, &entry);
	ledger_close(ledger);
	entry.file.url = url;
	return entry.file;
}

/* Lets no record overwrite a row that came after it.  False if the table cannot tell. */
static bool
sequence_by_load(Flow *flow)
{
	static const char *const names[] = {"_load_id", "_row_number"};
	Options *options = palloc(sizeof(Options));

	if (flow->options->merge_keys == NIL || flow->options->sequence_by != NIL)
		return false;
	*options = *flow->options;
	for (size_t i = 0; i < lengthof(names); i++)
	{
		Oid type = get_atttype(flow->relid, get_attnum(flow->relid, names[i]));

		if (!OidIsValid(type) || TypeCategory(type) != TYPCATEGORY_NUMERIC)
			break;
		options->sequence_by = lappend(options->sequence_by, pstrdup(names[i]));
	}
	flow->options = options;
	return options->sequence_by != NIL;
}

static Retry
plan_retry(Oid relid, const GateResult *loads, uint64 row, Jsonb *overrides)
{
	Oid root = load_history_owner(relid);
	Jsonb *recipe = gate_jsonb(loads, row, 5);
	Retry retry = {
		.flow = recipe_flow(relid, recipe, overrides),
		.shape = recipe_shape(recipe),
		.role = DatumGetObjectId(gate_value(loads, row, 2)),
		.load_id = DatumGetInt64(gate_value(loads, row, 0)),
		.piece = {.file_id = DatumGetInt64(gate_value(loads, row, 1)),
				  .url = gate_string(loads, row, 3),
				  .stream_name = gate_string(loads, row, 4),
				  .recipe = recipe},
		.ledger_url = gate_string(loads, row, 6),
	};

	retry.file = file_as_loaded(root, retry.piece.url, retry.ledger_url);
	retry.flow->expectations = expectations_uncounted(root, retry.piece.stream_name);
	retry.keeps_place = sequence_by_load(retry.flow);
	return retry;
}

static void
mention_derived_records(Oid root)
{
	if (GATE("SELECT FROM autoloader.bad_record b JOIN autoloader.load l USING (load_id) "
			 "WHERE b.target = $1 AND l.recipe IS NULL LIMIT 1",
			 ARG_TABLE(root))
			.count > 0)
		ereport(NOTICE, errmsg("skipping the bad records that came from tables, not from files"),
				errhint("A full refresh of their pipeline reads them again."));
}

int64
repair_bad_records(Oid relid, Jsonb *overrides)
{
	GateResult loads =
		GATE("SELECT l.load_id, file_id, l.role, l.url, l.stream_name, l.recipe,"
			 "  coalesce(f.url, l.url) "
			 "FROM autoloader.load l LEFT JOIN autoloader.file f USING (target, file_id) "
			 "WHERE l.recipe IS NOT NULL AND l.load_id IN ("
			 "  SELECT load_id FROM autoloader.bad_record WHERE target = $1) "
			 "ORDER BY l.load_id",
			 ARG_TABLE(load_history_owner(relid)));
	int64 repaired = 0;

	target_check(relid);
	mention_derived_records(load_history_owner(relid));
	for (uint64 i = 0; i < loads.count; i++)
	{
		Retry retry = plan_retry(relid, &loads, i, overrides);

		if (!flow_runs_user_code(retry.flow) || has_privs_of_role(GetUserId(), retry.role))
			repaired += retry_load(&retry);
		else
			ereport(NOTICE,
					errmsg("skipping the bad records of load %lld", (long long) retry.load_id),
					errdetail("They have to go through another role's query."));
	}
	return repaired;
}

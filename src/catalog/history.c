/*
 * history.c
 *	  What a target's loads left behind: loads, bad records and versions of its schema.
 */
#include "postgres.h"

#include "commands/sequence.h"
#include "miscadmin.h"

#include "catalog/direct.h"
#include "catalog/history.h"
#include "catalog/inbox.h"
#include "catalog/ledger_row.h"

/* Places in autoloader.schema_version */
enum
{
	VERSION_MADE_TABLE = 3,
	VERSION_SCOPE,
	VERSION_COLUMNS
};

struct History
{
	Oid target;
	Oid role;
	Oid sequence;
	DirectTable *loads;
	DirectTable *bad_records;
	ArrayBuildState *filled; /* the ids of new loads that have rows */
};

History *
history_open(Oid target)
{
	History *history = palloc(sizeof(History));

	*history = (History){target,
						 GetUserId(),
						 gate_relation("load_id"),
						 direct_open("load"),
						 direct_open("bad_record"),
						 initArrayResult(INT8OID, CurrentMemoryContext, false)};
	return history;
}

void
history_close(History *history)
{
	direct_close(history->loads);
	direct_close(history->bad_records);
	if (history->filled->nelems > 0)
		inbox_announce_loads(history->target, INBOX_LOADED,
							 makeArrayResult(history->filled, CurrentMemoryContext));
	pfree(history);
}

int64
history_next_load_id(History *history)
{
	return nextval_internal(history->sequence, false);
}

void
history_add_load(History *history, const LoadRecord *load)
{
	GateArg row[LOAD_COLUMNS];

	ledger_fill_load_row(row, history->target, history->role, GetCurrentTimestamp(), load);
	direct_append(history->loads, row);
	history_announce_load(history, load);
}

void
history_announce_load(History *history, const LoadRecord *load)
{
	if (load->rows.loaded > 0)
		accumArrayResult(history->filled, Int64GetDatum(load->load_id), false, INT8OID, NULL);
}

void
history_add_bad_record(History *history, const LoadRecord *load, const BadRecord *record)
{
	text *raw =
		record->raw ? cstring_to_text_with_len(record->raw, (int) record->raw_length) : NULL;
	char *reason = record->hint ? psprintf("%s. %s", record->reason, record->hint) : NULL;
	GateArg row[] = {
		ARG_INT8(load->load_id),
		ARG_INT8(record->row_number),
		ARG_INT8(record->line),
		ARG_TIME(GetCurrentTimestamp()),
		ARG_TABLE(history->target),
		ARG_ROLE(history->role),
		arg_bytes(load->url ? load->url : ""),
		arg_pointer(BYTEAOID, raw),
		arg_pointer(JSONBOID, record->fields),
		arg_text(reason ? reason : record->reason),
	};

	direct_insert(history->bad_records, row);
}

#define REPLACE_LOADS(condition)                                                                   \
	"WITH replaced AS (UPDATE autoloader.load l SET replaced = true"                               \
	"  WHERE NOT replaced AND " condition " RETURNING load_id, target, rows_loaded),"              \
	" dropped AS (DELETE FROM autoloader.bad_record"                                               \
	"  WHERE load_id IN (SELECT load_id FROM replaced)),"                                          \
	" announced AS (INSERT INTO autoloader.flow_inbox SELECT flow, 'r', load_id"                   \
	"  FROM replaced JOIN autoloader.flow_input ON input = target WHERE rows_loaded > 0)"          \
	" SELECT ARRAY(SELECT load_id FROM replaced)"

ArrayType *
history_replace_loads(History *history, int64 file_id)
{
	direct_flush(history->loads);

	GateResult result = GATE(REPLACE_LOADS("(load_id = $1 OR file_id = $1 AND file_id <> load_id)"),
							 ARG_INT8(file_id));

	return DatumGetArrayTypeP(gate_value(&result, 0, 0));
}

ArrayType *
history_replace_derived(Oid target, const char *flow_name, ArrayType *made_from, bool only_outdated)
{
	GateResult result =
		made_from != NULL
			? GATE(REPLACE_LOADS("target = $1 AND stream_name = $2 AND made_from = ANY ($3)"),
				   ARG_TABLE(target), arg_text(flow_name), arg_pointer(INT8ARRAYOID, made_from))
			: GATE(REPLACE_LOADS(
					   "target = $1 AND stream_name = $2 AND made_from IS NOT NULL AND (NOT $3"
					   " OR (SELECT replaced FROM autoloader.load WHERE load_id = l.made_from))"),
				   ARG_TABLE(target), arg_text(flow_name), ARG_BOOL(only_outdated));

	return DatumGetArrayTypeP(gate_value(&result, 0, 0));
}

bool
history_derive(Oid target, LoadRecord *load)
{
	GateResult result =
		GATE("SELECT (SELECT url FROM autoloader.load WHERE load_id = $3), EXISTS ("
			 " SELECT FROM autoloader.load"
			 " WHERE made_from = $3 AND target = $1 AND stream_name = $2 AND NOT replaced)",
			 ARG_TABLE(target), arg_text(load->stream_name), ARG_INT8(load->made_from));

	load->url = gate_string(&result, 0, 0);
	return !DatumGetBool(gate_value(&result, 0, 1));
}

void
history_drop_bad_records(int64 file_id)
{
	GATE("DELETE FROM autoloader.bad_record WHERE load_id IN ("
		 "  SELECT load_id FROM autoloader.load"
		 "  WHERE load_id = $1 OR file_id = $1 AND file_id <> load_id)",
		 ARG_INT8(file_id));
}

bool
history_has_rows(Oid target)
{
	return GATE("SELECT FROM autoloader.file WHERE target = $1 AND rows_loaded > 0 LIMIT 1",
				ARG_TABLE(target))
			   .count > 0;
}

static bool
has_scope(const GateResult *version, const void *scope)
{
	return strcmp(gate_string(version, 0, VERSION_SCOPE), scope) == 0;
}

KnownSchema
history_find_schema(Oid target, const char *scope)
{
	GateResult first = direct_first("schema_version", target, ForwardScanDirection, NULL, NULL);

	if (first.count == 0)
		return (KnownSchema){0};

	GateResult last =
		direct_first("schema_version", target, BackwardScanDirection, has_scope, scope);

	return (KnownSchema){true, DatumGetBool(gate_value(&first, 0, VERSION_MADE_TABLE)),
						 last.count > 0 ? gate_jsonb(&last, 0, VERSION_COLUMNS) : NULL};
}

/* A version that only grew the mapping is of no use once another follows it. */
void
history_add_schema(Oid target, const SchemaVersion *version)
{
	GATE("WITH outdated AS ("
		 "  DELETE FROM autoloader.schema_version WHERE target = $1 AND id IN ("
		 "    SELECT id FROM autoloader.schema_version"
		 "    WHERE target = $1 AND scope = $2 AND change IS NULL"
		 "      AND current_setting('transaction_isolation') = 'read committed'"
		 "    FOR UPDATE SKIP LOCKED)) "
		 "INSERT INTO autoloader.schema_version (target, scope, columns, change, url, made_table) "
		 "VALUES ($1, $2, $3, $4, $5, $6)",
		 ARG_TABLE(target), arg_bytes(version->scope), arg_pointer(JSONBOID, version->columns),
		 arg_text(version->change), arg_bytes(version->url), ARG_BOOL(version->made_table));
}

bool
history_is_with_root(Oid relid)
{
	return direct_has_row("named_partition", relid);
}

void
history_note_partition(Oid partition)
{
	if (!history_is_with_root(partition))
		GATE("INSERT INTO autoloader.named_partition VALUES ($1)", ARG_TABLE(partition));
}

/* Of two entries for a file the root's stays, unless that has only been queued. */
static void
adopt_one(Oid root, Oid partition)
{
	history_note_partition(partition);
	GATE("DELETE FROM autoloader.file f WHERE target = $1 AND loaded_size IS NULL AND EXISTS ("
		 "  SELECT FROM autoloader.file"
		 "  WHERE target = $2 AND url_hash = f.url_hash AND loaded_size IS NOT NULL)",
		 ARG_TABLE(root), ARG_TABLE(partition));
	GATE("WITH known AS ("
		 "  DELETE FROM autoloader.file f WHERE target = $2 AND EXISTS ("
		 "    SELECT FROM autoloader.file WHERE target = $1 AND url_hash = f.url_hash)"
		 "  RETURNING url_hash),"
		 " files AS ("
		 "  UPDATE autoloader.file f SET target = $1, content_indexed = content_hash IS NOT NULL,"
		 "  identity = (SELECT f.identity WHERE"
		 "    NOT EXISTS (SELECT FROM autoloader.file WHERE target = $1 AND identity = f.identity))"
		 "  WHERE target = $2 AND url_hash NOT IN (SELECT url_hash FROM known)),"
		 " loads AS (UPDATE autoloader.load SET target = $1 WHERE target = $2),"
		 " bad AS (UPDATE autoloader.bad_record SET target = $1 WHERE target = $2) "
		 "UPDATE autoloader.schema_version SET target = $1, made_table = false WHERE target = $2",
		 ARG_TABLE(root), ARG_TABLE(partition));
}

void
history_adopt(Oid root, List *partitions)
{
	ArrayBuildState *relids = initArrayResult(OIDOID, CurrentMemoryContext, false);
	ListCell *cell;

	foreach (cell, partitions)
		accumArrayResult(relids, ObjectIdGetDatum(lfirst_oid(cell)), false, OIDOID,
						 CurrentMemoryContext);

	GateResult result =
		GATE("SELECT target FROM autoloader.schema_version WHERE target = ANY ($1) UNION "
			 "SELECT target FROM autoloader.file WHERE target = ANY ($1)"
			 "  AND state IN ('p', 'f', 'c')",
			 ARG(OIDARRAYOID, makeArrayResult(relids, CurrentMemoryContext)));

	for (uint64 i = 0; i < result.count; i++)
		adopt_one(root, DatumGetObjectId(gate_value(&result, i, 0)));
}

/*
 * ledger.c
 *	  What became of each file of one target.
 *
 * Lookups use a dirty snapshot, as unique indexes do: it shows the last committed row, or names the
 * transaction that is changing it.  A lookup can be overtaken, so it is the write that decides: an
 * insert fails on the unique keys, and an update on the row's version.
 */
#include "postgres.h"

#include <xxhash.h>

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "catalog/direct.h"
#include "catalog/ledger.h"
#include "compat.h"

/* The columns of autoloader.file. */
enum
{
	AT_URL_HASH,
	AT_TARGET,
	AT_ROLE,
	AT_SIZE,
	AT_MODIFIED,
	AT_DISCOVERED_AT,
	AT_PROCESSED_AT,
	AT_COMMITTED_AT,
	AT_RETRY_AT,
	AT_ARCHIVED_AT,
	AT_FILE_ID,
	AT_IDENTITY,
	AT_LOADED_SIZE,
	AT_CONTENT_HASH,
	AT_RESUME_OFFSET,
	AT_RESUME_LINE,
	AT_RECORDS,
	AT_ROWS_LOADED,
	AT_ROWS_RESCUED,
	AT_ROWS_REJECTED,
	AT_ATTEMPTS,
	AT_RESUME_ENDING,
	AT_CRASHES,
	AT_STATE,
	AT_HELD_BACK,
	AT_RELOAD,
	AT_URL,
	AT_VERSION,
	AT_STREAM_NAME,
	AT_ERROR,
	AT_ARCHIVE_MODE,
	AT_MOVE_LOCATION,
	FILE_COLUMNS
};

struct Ledger
{
	DirectTable *table;
	Oid target;
	bool wait;
	bool left_out_busy;
	Oid by_url;
	Oid by_identity;
	Oid by_content;
};

Ledger *
ledger_open(Oid target, bool wait)
{
	Ledger *ledger = palloc(sizeof(Ledger));

	*ledger = (Ledger){
		.table = direct_open("file"),
		.target = target,
		.wait = wait,
		.by_url = gate_relation("file_pkey"),
		.by_identity = gate_relation("file_identity"),
		.by_content = gate_relation("file_content"),
	};
	return ledger;
}

void
ledger_close(Ledger *ledger)
{
	direct_close(ledger->table);
	pfree(ledger);
}

pg_uuid_t
ledger_url_hash(const char *url)
{
	XXH128_canonical_t canonical;
	pg_uuid_t hash;

	XXH128_canonicalFromHash(&canonical, XXH3_128bits(url, strlen(url)));
	memcpy(hash.data, canonical.digest, UUID_LEN);
	return hash;
}

static const char *
string_or_null(Datum value)
{
	return value == (Datum) 0 ? NULL : TextDatumGetCString(value);
}

static LoadedPart
part_from_row(const Datum *values, const bool *nulls)
{
	LoadedPart part = {
		.kind = nulls[AT_LOADED_SIZE]	 ? PART_NONE
				: nulls[AT_CONTENT_HASH] ? PART_UNREAD
										 : PART_READ,
		.held_back = DatumGetBool(values[AT_HELD_BACK]),
		.file_id = DatumGetInt64(values[AT_FILE_ID]),
		.identity = DatumGetUInt64(values[AT_IDENTITY]),
		.size = DatumGetInt64(values[AT_LOADED_SIZE]),
		.position = {DatumGetInt64(values[AT_RESUME_OFFSET]), DatumGetInt64(values[AT_RESUME_LINE]),
					 DatumGetInt16(values[AT_RESUME_ENDING])},
		.records = DatumGetInt64(values[AT_RECORDS]),
		.rows = {DatumGetInt64(values[AT_ROWS_LOADED]), DatumGetInt64(values[AT_ROWS_RESCUED]),
				 DatumGetInt64(values[AT_ROWS_REJECTED])},
	};

	if (part.kind == PART_READ)
		part.hash = *DatumGetUUIDP(values[AT_CONTENT_HASH]);
	return part;
}

/* Deforming sets the value of a NULL to 0, which is how an entry says NULL too. */
static LedgerEntry
entry_from_tuple(Ledger *ledger, HeapTuple tuple)
{
	Datum values[FILE_COLUMNS];
	bool nulls[FILE_COLUMNS];

	heap_deform_tuple(tuple, RelationGetDescr(ledger->table->relation), values, nulls);
	return (LedgerEntry){
		.file = {.url = string_or_null(values[AT_URL]),
				 .version = string_or_null(values[AT_VERSION]),
				 .size = DatumGetInt64(values[AT_SIZE]),
				 .modified = DatumGetTimestampTz(values[AT_MODIFIED])},
		.state = DatumGetChar(values[AT_STATE]),
		.loaded = part_from_row(values, nulls),
		.reload = DatumGetBool(values[AT_RELOAD]),
		.attempts = DatumGetInt32(values[AT_ATTEMPTS]),
		.crashes = DatumGetInt16(values[AT_CRASHES]),
		.error = string_or_null(values[AT_ERROR]),
		.retry_at = DatumGetTimestampTz(values[AT_RETRY_AT]),
		.stream_name = string_or_null(values[AT_STREAM_NAME]),
		.role = DatumGetObjectId(values[AT_ROLE]),
		.discovered_at = DatumGetTimestampTz(values[AT_DISCOVERED_AT]),
		.processed_at = DatumGetTimestampTz(values[AT_PROCESSED_AT]),
		.committed_at = DatumGetTimestampTz(values[AT_COMMITTED_AT]),
		.archived_at = DatumGetTimestampTz(values[AT_ARCHIVED_AT]),
		.archive_mode = string_or_null(values[AT_ARCHIVE_MODE]),
		.move_location = string_or_null(values[AT_MOVE_LOCATION]),
		.tid = tuple->t_self,
	};
}

static ScanKeyData
equals(int column, RegProcedure function, Datum value)
{
	ScanKeyData key;

	ScanKeyInit(&key, (AttrNumber) (column + 1), BTEqualStrategyNumber, function, value);
	return key;
}

/* Gives the transaction that is changing the row, if there is one; else fills the entry. */
static TransactionId
probe(Ledger *ledger, Oid index, const ScanKeyData *key, LedgerEntry *entry)
{
	ScanKeyData target = equals(AT_TARGET, F_OIDEQ, ObjectIdGetDatum(ledger->target));

	/* Only the primary key has to list a target; elsewhere it comes last, which saves comparisons.
	 */
	ScanKeyData keys[] = {index == ledger->by_url ? target : *key,
						  index == ledger->by_url ? *key : target};
	TransactionId writer = InvalidTransactionId;
	SnapshotData dirty = {0};

	InitDirtySnapshot(dirty);

	SysScanDesc scan = systable_beginscan(ledger->table->relation, index, true, &dirty, 2, keys);
	HeapTuple tuple = systable_getnext(scan);

	*entry = (LedgerEntry){0};
	if (HeapTupleIsValid(tuple))
	{
		writer = TransactionIdIsValid(dirty.xmin) ? dirty.xmin : dirty.xmax;
		if (!TransactionIdIsValid(writer))
			*entry = entry_from_tuple(ledger, tuple);
	}
	systable_endscan(scan);
	return writer;
}

static LedgerLookup
find(Ledger *ledger, Oid index, ScanKeyData key, LedgerEntry *entry)
{
	TransactionId writer;

	while (TransactionIdIsValid(writer = probe(ledger, index, &key, entry)))
	{
		if (!ledger->wait)
			return LEDGER_BUSY;
		XactLockTableWait(writer, NULL, NULL, XLTW_None);
	}
	return ItemPointerIsValid(&entry->tid) ? LEDGER_FOUND : LEDGER_ABSENT;
}

LedgerLookup
ledger_find(Ledger *ledger, const char *url, LedgerEntry *entry)
{
	pg_uuid_t hash = ledger_url_hash(url);

	return find(ledger, ledger->by_url, equals(AT_URL_HASH, F_UUID_EQ, UUIDPGetDatum(&hash)),
				entry);
}

LedgerLookup
ledger_find_identity(Ledger *ledger, uint64 identity, LedgerEntry *entry)
{
	return find(ledger, ledger->by_identity,
				equals(AT_IDENTITY, F_INT8EQ, UInt64GetDatum(identity)), entry);
}

LedgerLookup
ledger_find_content(Ledger *ledger, const pg_uuid_t *hash, LedgerEntry *entry)
{
	return find(ledger, ledger->by_content, equals(AT_CONTENT_HASH, F_UUID_EQ, UUIDPGetDatum(hash)),
				entry);
}

void
ledger_each(Ledger *ledger, void (*visit)(void *arg, LedgerEntry *entry), void *arg)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "ledger entry", ALLOCSET_DEFAULT_SIZES);
	ScanKeyData key = equals(AT_TARGET, F_OIDEQ, ObjectIdGetDatum(ledger->target));
	HeapTuple tuple;

	CommandCounterIncrement();

	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	SysScanDesc scan =
		systable_beginscan(ledger->table->relation, ledger->by_url, true, snapshot, 1, &key);

	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		MemoryContext previous = MemoryContextSwitchTo(context);
		LedgerEntry entry = entry_from_tuple(ledger, tuple);

		CHECK_FOR_INTERRUPTS();
		visit(arg, &entry);
		MemoryContextSwitchTo(previous);
		MemoryContextReset(context);
	}
	systable_endscan(scan);
	UnregisterSnapshot(snapshot);
	MemoryContextDelete(context);
}

void
ledger_each_in_state(Ledger *ledger, FileState state, bool (*visit)(void *arg, LedgerEntry *entry),
					 void *arg)
{
	ScanKeyData keys[] = {equals(AT_TARGET, F_OIDEQ, ObjectIdGetDatum(ledger->target)),
						  equals(AT_STATE, F_CHAREQ, CharGetDatum(state))};
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "ledger entry", ALLOCSET_DEFAULT_SIZES);
	SnapshotData dirty = {0};
	HeapTuple tuple;
	bool more = true;

	InitDirtySnapshot(dirty);

	SysScanDesc scan = systable_beginscan(ledger->table->relation, gate_relation("file_unsettled"),
										  true, &dirty, lengthof(keys), keys);

	while (more && HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		CHECK_FOR_INTERRUPTS();
		if (TransactionIdIsValid(dirty.xmin) || TransactionIdIsValid(dirty.xmax))
		{
			ledger->left_out_busy = true;
			continue;
		}

		MemoryContext previous = MemoryContextSwitchTo(context);
		LedgerEntry entry = entry_from_tuple(ledger, tuple);

		more = visit(arg, &entry);
		MemoryContextSwitchTo(previous);
		MemoryContextReset(context);
	}
	systable_endscan(scan);
	MemoryContextDelete(context);
}

bool
ledger_left_out_busy(const Ledger *ledger)
{
	return ledger->left_out_busy;
}

LedgerEntry *
ledger_entry_copy(const LedgerEntry *entry)
{
	LedgerEntry *copy = palloc(sizeof(LedgerEntry));
	const char **strings[] = {&copy->file.url,	  &copy->file.version, &copy->error,
							  &copy->stream_name, &copy->archive_mode, &copy->move_location};

	*copy = *entry;
	for (size_t i = 0; i < lengthof(strings); i++)
		if (*strings[i] != NULL)
			*strings[i] = pstrdup(*strings[i]);
	return copy;
}

static uint64
version_key(const pg_uuid_t *url_hash, int64 size, const char *version, size_t length)
{
	uint64 seed;

	memcpy(&seed, url_hash->data, sizeof(seed));
	return XXH3_64bits_withSeed(version, length, seed + size);
}

uint64
ledger_version_key(const FileInfo *file)
{
	pg_uuid_t hash = ledger_url_hash(file->url);

	return version_key(&hash, file->size, file->version, strlen(file->version));
}

static uint64
slot_version_key(TupleTableSlot *slot)
{
	const Datum *values = slot->tts_values;
	text *version = DatumGetTextPP(values[AT_VERSION]);

	return version_key(DatumGetUUIDP(values[AT_URL_HASH]), DatumGetInt64(values[AT_SIZE]),
					   VARDATA_ANY(version), VARSIZE_ANY_EXHDR(version));
}

/* Reads the whole table, since the index would visit its pages in random order. */
void
ledger_each_done(Ledger *ledger, bool (*visit)(void *arg, uint64 key), void *arg)
{
	CommandCounterIncrement();

	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	TupleTableSlot *slot = table_slot_create(ledger->table->relation, NULL);
	TableScanDesc scan = table_beginscan(ledger->table->relation, snapshot, 0, NULL);
	bool more = true;

	while (more && table_scan_getnextslot(scan, ForwardScanDirection, slot))
	{
		CHECK_FOR_INTERRUPTS();
		slot_getsomeattrs(slot, AT_TARGET + 1);
		if (DatumGetObjectId(slot->tts_values[AT_TARGET]) != ledger->target)
			continue;
		slot_getsomeattrs(slot, AT_VERSION + 1);

		FileState state = DatumGetChar(slot->tts_values[AT_STATE]);

		if (state == FILE_INGESTED || state == FILE_SKIPPED)
			more = visit(arg, slot_version_key(slot));
	}
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(slot);
	UnregisterSnapshot(snapshot);
}

int64
ledger_pages(Ledger *ledger)
{
	return RelationGetNumberOfBlocks(ledger->table->relation);
}

static GateArg
nonzero(Oid type, int64 value)
{
	return (GateArg){type, Int64GetDatum(value), value == 0};
}

bool
ledger_put(Ledger *ledger, LedgerEntry *entry)
{
	const LoadedPart *part = &entry->loaded;
	pg_uuid_t url_hash = ledger_url_hash(entry->file.url);
	GateArg row[FILE_COLUMNS] = {
		[AT_URL_HASH] = arg_pointer(UUIDOID, &url_hash),
		[AT_TARGET] = ARG_TABLE(ledger->target),
		[AT_ROLE] = ARG_ROLE(OidIsValid(entry->role) ? entry->role : GetUserId()),
		[AT_SIZE] = ARG_INT8(entry->file.size),
		[AT_MODIFIED] = ARG_TIME(entry->file.modified),
		[AT_DISCOVERED_AT] = nonzero(TIMESTAMPTZOID, entry->discovered_at),
		[AT_PROCESSED_AT] = nonzero(TIMESTAMPTZOID, entry->processed_at),
		[AT_COMMITTED_AT] = nonzero(TIMESTAMPTZOID, entry->committed_at),
		[AT_RETRY_AT] = nonzero(TIMESTAMPTZOID, entry->retry_at),
		[AT_ARCHIVED_AT] = nonzero(TIMESTAMPTZOID, entry->archived_at),
		[AT_FILE_ID] = nonzero(INT8OID, part->file_id),
		[AT_IDENTITY] = nonzero(INT8OID, (int64) part->identity),
		[AT_LOADED_SIZE] = {INT8OID, Int64GetDatum(part->size), part->kind == PART_NONE},
		[AT_CONTENT_HASH] = arg_pointer(UUIDOID, part->kind == PART_READ ? &part->hash : NULL),
		[AT_RESUME_OFFSET] = nonzero(INT8OID, part->position.offset),
		[AT_RESUME_LINE] = nonzero(INT8OID, part->position.line),
		[AT_RECORDS] = nonzero(INT8OID, part->records),
		[AT_ROWS_LOADED] = ARG_INT8(part->rows.loaded),
		[AT_ROWS_RESCUED] = ARG_INT8(part->rows.rescued),
		[AT_ROWS_REJECTED] = ARG_INT8(part->rows.rejected),
		[AT_ATTEMPTS] = ARG(INT4OID, Int32GetDatum(entry->attempts)),
		[AT_RESUME_ENDING] = ARG(INT2OID, Int16GetDatum(part->position.ending)),
		[AT_CRASHES] = ARG(INT2OID, Int16GetDatum(entry->crashes)),
		[AT_STATE] = ARG(CHAROID, CharGetDatum(entry->state)),
		[AT_HELD_BACK] = ARG_BOOL(part->held_back),
		[AT_RELOAD] = ARG_BOOL(entry->reload),
		[AT_URL] = arg_bytes(entry->file.url),
		[AT_VERSION] = arg_text(entry->file.version ? entry->file.version : ""),
		[AT_STREAM_NAME] = arg_text(entry->stream_name),
		[AT_ERROR] = arg_text(entry->error),
		[AT_ARCHIVE_MODE] = arg_text(entry->archive_mode),
		[AT_MOVE_LOCATION] = arg_bytes(entry->move_location),
	};

	if (ItemPointerIsValid(&entry->tid))
		return direct_try_update(ledger->table, row, &entry->tid, ledger->wait);
	return direct_try_insert(ledger->table, row, &entry->tid);
}

bool
ledger_remove(Ledger *ledger, LedgerEntry *entry)
{
	if (!direct_try_delete(ledger->table, &entry->tid, ledger->wait))
		return false;
	ItemPointerSetInvalid(&entry->tid);
	return true;
}

bool
ledger_lost_race(const ErrorData *error)
{
	return error->sqlerrcode == ERRCODE_UNIQUE_VIOLATION && error->schema_name != NULL &&
		   error->constraint_name != NULL && strcmp(error->schema_name, "autoloader") == 0 &&
		   strcmp(error->constraint_name, "file_identity") == 0;
}

bool
ledger_is_in_snapshot(Ledger *ledger, LedgerEntry *entry)
{
	if (!IsolationUsesXactSnapshot() || !ItemPointerIsValid(&entry->tid))
		return true;
	CommandCounterIncrement();

	TupleTableSlot *slot = table_slot_create(ledger->table->relation, NULL);
	bool visible = table_tuple_fetch_row_version(ledger->table->relation, &entry->tid,
												 GetTransactionSnapshot(), slot);

	ExecDropSingleTupleTableSlot(slot);
	return visible;
}

void
ledger_mark_skipped(LedgerEntry *entry, const FileInfo *file)
{
	entry->file = *file;
	entry->state = FILE_SKIPPED;
	entry->reload = false;
	entry->error = NULL;
	entry->retry_at = 0;
	entry->processed_at = GetCurrentTimestamp();
	if (entry->discovered_at == 0)
		entry->discovered_at = entry->processed_at;
	if (entry->loaded.kind == PART_NONE)
		entry->loaded = (LoadedPart){.kind = PART_UNREAD, .identity = file->identity};
	if (entry->loaded.kind == PART_UNREAD || entry->loaded.size != file->size)
	{
		entry->loaded.kind = PART_UNREAD;
		entry->loaded.size = file->size;
	}
	entry->loaded.held_back = false;
}

bool
ledger_is_settled(const LedgerEntry *entry, const FileInfo *file)
{
	bool finished = entry->state == FILE_INGESTED || entry->state == FILE_SKIPPED ||
					entry->state == FILE_FAILED || entry->state == FILE_CHANGED;

	return finished && entry->file.size == file->size &&
		   strcmp(entry->file.version, file->version) == 0;
}

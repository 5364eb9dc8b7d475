/*
 * ledger.c
 *	  What became of each file of one target.
 *
 * Lookups use a dirty snapshot, as unique indexes do: it shows the last committed row, or names the
 * transaction that is changing it.  A lookup can be overtaken, so it is the write that decides: an
 * insert fails on the unique keys, and an update on the row's version.
 */
#include "postgres.h"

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
#include "catalog/ledger_row.h"
#include "compat.h"

struct Ledger
{
	DirectTable *table;
	DirectTable *loads; /* opened by keep_load() */
	Oid target;
	bool wait;
	bool left_out_busy;
	bool spares_contents;
	Oid by_url;
	Oid by_identity;
	Oid by_content;

	/* For ledger_find_at() */
	TupleTableSlot *slot;
	BlockNumber pages;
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
	if (ledger->slot != NULL)
		ExecDropSingleTupleTableSlot(ledger->slot);
	if (ledger->loads != NULL)
		direct_close(ledger->loads);
	direct_close(ledger->table);
	pfree(ledger);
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

	/*
	 * Only the primary key has to list a target; elsewhere it comes last, which saves comparisons.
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
			*entry = ledger_read_row(ledger->table->relation, tuple);
	}
	systable_endscan(scan);
	return writer;
}

static LedgerLookup
find(Ledger *ledger, Oid index, ScanKeyData key, LedgerEntry *entry)
{
	TransactionId writer;

	direct_flush(ledger->table);
	while (TransactionIdIsValid(writer = probe(ledger, index, &key, entry)))
	{
		if (!ledger->wait)
			return LEDGER_BUSY;
		XactLockTableWait(writer, NULL, NULL, XLTW_None);
	}
	return ItemPointerIsValid(&entry->tid) ? LEDGER_FOUND : LEDGER_ABSENT;
}

LedgerLookup
ledger_find_url_hash(Ledger *ledger, const pg_uuid_t *hash, LedgerEntry *entry)
{
	return find(ledger, ledger->by_url, equals(AT_URL_HASH, F_UUID_EQ, UUIDPGetDatum(hash)), entry);
}

LedgerLookup
ledger_find(Ledger *ledger, const char *url, LedgerEntry *entry)
{
	pg_uuid_t hash = ledger_url_hash(url);

	return ledger_find_url_hash(ledger, &hash, entry);
}

/* The place may since have been vacuumed away, or have gone to another file's row. */
static bool
is_still_at(Ledger *ledger, const char *url, ItemPointer place, LedgerEntry *entry)
{
	Relation relation = ledger->table->relation;
	SnapshotData dirty = {0};
	bool isnull;

	if (ledger->slot == NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(ledger->table->context);

		ledger->slot = table_slot_create(relation, NULL);
		ledger->pages = RelationGetNumberOfBlocks(relation);
		MemoryContextSwitchTo(previous);
	}
	InitDirtySnapshot(dirty);
	if (ItemPointerGetBlockNumber(place) >= ledger->pages ||
		!table_tuple_fetch_row_version(relation, place, &dirty, ledger->slot) ||
		TransactionIdIsValid(dirty.xmin) || TransactionIdIsValid(dirty.xmax) ||
		DatumGetObjectId(slot_getattr(ledger->slot, AT_TARGET + 1, &isnull)) != ledger->target)
		return false;
	*entry = ledger_read_row(relation, ExecFetchSlotHeapTuple(ledger->slot, false, NULL));
	return strcmp(entry->file.url, url) == 0;
}

LedgerLookup
ledger_find_at(Ledger *ledger, const char *url, ItemPointerData place, LedgerEntry *entry)
{
	bool found = ItemPointerIsValid(&place) && is_still_at(ledger, url, &place, entry);

	/* A pin would hold up VACUUM for as long as the file loads. */
	if (ledger->slot != NULL)
		ExecClearTuple(ledger->slot);
	return found ? LEDGER_FOUND : ledger_find(ledger, url, entry);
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
		LedgerEntry entry = ledger_read_row(ledger->table->relation, tuple);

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
		LedgerEntry entry = ledger_read_row(ledger->table->relation, tuple);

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
			more = visit(arg, ledger_row_version_key(slot));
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

bool
ledger_is_empty(Oid target)
{
	return !direct_has_row("file", target);
}

void
ledger_spare_contents(Ledger *ledger)
{
	ledger->spares_contents = true;
}

static void
fill_row(GateArg row[FILE_COLUMNS], const Ledger *ledger, const LedgerEntry *entry)
{
	ledger_fill_row(row, ledger->target, entry);
	if (ledger->spares_contents)
		row[AT_CONTENT_INDEXED] = ARG_BOOL(false);
}

/* After the entry's row at this place has been updated or deleted. */
static void
keep_load(Ledger *ledger, LedgerEntry *entry, ItemPointer place)
{
	Relation relation = ledger->table->relation;

	if (!entry->was_load)
		return;
	entry->was_load = false;
	if (ledger->loads == NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(ledger->table->context);

		ledger->loads = direct_open("load");
		MemoryContextSwitchTo(previous);
	}

	TupleTableSlot *slot = table_slot_create(relation, NULL);

	if (!table_tuple_fetch_row_version(relation, place, SnapshotAny, slot))
		elog(ERROR, "could not fetch the ledger's former row");

	LedgerEntry former = ledger_read_row(relation, ExecFetchSlotHeapTuple(slot, false, NULL));
	GateArg row[LOAD_COLUMNS];

	ExecDropSingleTupleTableSlot(slot);
	ledger_fill_load_row(row, ledger->target, former.role, former.committed_at,
						 &(LoadRecord){.load_id = former.loaded.file_id,
									   .file_id = former.loaded.file_id,
									   .url = former.file.url,
									   .stream_name = former.stream_name,
									   .rows = former.loaded.rows});
	direct_insert(ledger->loads, row);
}

bool
ledger_put(Ledger *ledger, LedgerEntry *entry)
{
	ItemPointerData old = entry->tid;
	GateArg row[FILE_COLUMNS];

	fill_row(row, ledger, entry);
	if (!ItemPointerIsValid(&old))
		return direct_try_insert(ledger->table, row, &entry->tid);
	if (!direct_try_update(ledger->table, row, &entry->tid, ledger->wait))
		return false;
	keep_load(ledger, entry, &old);
	return true;
}

void
ledger_presume_new(Ledger *ledger)
{
	ledger->table->fails_at_once = true;
}

void
ledger_append(Ledger *ledger, const LedgerEntry *entry)
{
	GateArg row[FILE_COLUMNS];

	fill_row(row, ledger, entry);
	direct_append(ledger->table, row);
}

bool
ledger_remove(Ledger *ledger, LedgerEntry *entry)
{
	if (!direct_try_delete(ledger->table, &entry->tid, ledger->wait))
		return false;
	keep_load(ledger, entry, &entry->tid);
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

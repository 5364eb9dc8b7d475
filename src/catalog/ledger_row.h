/*
 * ledger_row.h
 *	  The stored form of a ledger entry.  Private to this folder.
 */
#ifndef CATALOG_LEDGER_ROW_H
#define CATALOG_LEDGER_ROW_H

#include "executor/tuptable.h"
#include "utils/relcache.h"

#include "catalog/gate.h"
#include "catalog/history.h"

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
	AT_QUEUED_IDENTITY,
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
	AT_CONTENT_INDEXED,
	AT_IS_LOAD,
	AT_URL,
	AT_VERSION,
	AT_STREAM_NAME,
	AT_ERROR,
	AT_ARCHIVE_MODE,
	AT_MOVE_LOCATION,
	FILE_COLUMNS
};

extern LedgerEntry ledger_read_row(Relation relation, HeapTuple tuple);
extern void ledger_fill_row(GateArg row[FILE_COLUMNS], Oid target, const LedgerEntry *entry);

/* The same for autoloader.load. */
#define LOAD_COLUMNS 13

extern void ledger_fill_load_row(GateArg row[LOAD_COLUMNS], Oid target, Oid role,
								 TimestampTz loaded_at, const LoadRecord *load);

/* As ledger_version_key(), of a row that is deformed up to AT_VERSION. */
extern uint64 ledger_row_version_key(TupleTableSlot *slot);

#endif

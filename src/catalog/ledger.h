/*
 * ledger.h
 *	  What became of each file of one target.
 *
 * The ledger row is the claim on a file: it is written in the transaction of the file's rows, and
 * whoever meets an uncommitted one waits or moves on.  Rows are read as last committed, whatever
 * the isolation level.
 */
#ifndef CATALOG_LEDGER_H
#define CATALOG_LEDGER_H

#include "storage/itemptr.h"
#include "utils/uuid.h"

#include "format/reader.h"
#include "store/store.h"

/* The values are stored. */
typedef enum FileState
{
	FILE_PENDING = 'p',
	FILE_INGESTED = 'i',
	FILE_FAILED = 'f',
	FILE_CHANGED = 'c',
	FILE_SKIPPED = 's',
	FILE_MISSING = 'm',
	FILE_DISPLACED = 'd' /* another file has its path, and it may yet turn up under a new one */
} FileState;

typedef struct RowCounts
{
	int64 loaded;
	int64 rescued;
	int64 rejected;
} RowCounts;

typedef enum PartKind
{
	PART_NONE,
	PART_UNREAD, /* skipped at the user's word, so only its size and identity are known */
	PART_READ
} PartKind;

/* The part of a file that is dealt with.  It outlasts changes of state, and follows renames. */
typedef struct LoadedPart
{
	PartKind kind;
	bool held_back; /* a last record within "size" is still to load */
	int64 file_id;	/* the id of its first load; 0 if it had none */
	uint64 identity;
	int64 size;
	pg_uuid_t hash;
	ReadPosition position;
	int64 records;
	RowCounts rows;
} LoadedPart;

/* Strings may be NULL and times 0, for SQL's NULL. */
typedef struct LedgerEntry
{
	FileInfo file; /* as last seen; "identity" is stored only while PENDING, "complete" never */
	FileState state;
	LoadedPart loaded;
	bool reload; /* replace its rows, whatever its content */
	int32 attempts;
	int16 crashes; /* blame for attempts at this version whose process died */
	const char *error;
	TimestampTz retry_at; /* when a PENDING file is due; 0 is now */
	const char *stream_name;
	Oid role;
	TimestampTz discovered_at;
	TimestampTz processed_at;
	TimestampTz committed_at;
	TimestampTz archived_at;
	const char *archive_mode;
	const char *move_location;

	/* As it is now stored, it tells all of its only load, which therefore gets no row for now. */
	bool is_load;

	ItemPointerData tid; /* invalid until it is stored */
	bool was_load;		 /* the row that was found there is a load, which outlasts it */
} LedgerEntry;

typedef enum LedgerLookup
{
	LEDGER_ABSENT,
	LEDGER_FOUND,
	LEDGER_BUSY /* another transaction is writing it, and we were not to wait */
} LedgerLookup;

/* Lasts no longer than the (sub)transaction that opened it. */
typedef struct Ledger Ledger;

extern Ledger *ledger_open(Oid target, bool wait);
extern void ledger_close(Ledger *ledger);

/* With LEDGER_ABSENT the entry is all zeros. */
extern LedgerLookup ledger_find(Ledger *ledger, const char *url, LedgerEntry *entry);

/* The same, sparing the index if the row is still where it once was.  "place" may be invalid. */
extern LedgerLookup ledger_find_at(Ledger *ledger, const char *url, ItemPointerData place,
								   LedgerEntry *entry);
extern LedgerLookup ledger_find_url_hash(Ledger *ledger, const pg_uuid_t *hash, LedgerEntry *entry);
extern LedgerLookup ledger_find_identity(Ledger *ledger, uint64 identity, LedgerEntry *entry);
extern LedgerLookup ledger_find_content(Ledger *ledger, const pg_uuid_t *hash, LedgerEntry *entry);

/*
 * Inserts or updates.  False, with nothing written, if another transaction got there since the
 * lookup: look again.  If an update takes an identity that another entry has, that is an
 * error which ledger_lost_race() knows.
 */
extern bool ledger_put(Ledger *ledger, LedgerEntry *entry);
extern bool ledger_remove(Ledger *ledger, LedgerEntry *entry);

/*
 * A cheaper insert, for many files that are thought to be new.  If one is not, this call or a later
 * one, up to ledger_close(), raises a unique violation.
 */
extern void ledger_append(Ledger *ledger, const LedgerEntry *entry);

/* From now on, an update that meets an identity in use raises that too, without waiting. */
extern void ledger_presume_new(Ledger *ledger);

/* From now on, what is written is not for ledger_find_content(): see load/duplicates.c. */
extern void ledger_spare_contents(Ledger *ledger);

extern bool ledger_lost_race(const ErrorData *error);

/* Under REPEATABLE READ: can this transaction see the rows that the entry stands for? */
extern bool ledger_is_in_snapshot(Ledger *ledger, LedgerEntry *entry);

/* Makes the entry say that this version of the file is done with, unread.  Does not store it. */
extern void ledger_mark_skipped(LedgerEntry *entry, const FileInfo *file);

/* Was the entry last written for this version of the file? */
extern bool ledger_has_version(const LedgerEntry *entry, const FileInfo *file);

/* Has this version of the file been dealt with, so that a listing can pass over it? */
extern bool ledger_is_settled(const LedgerEntry *entry, const FileInfo *file);

/* Calls "visit" with each of the target's entries, as they were at the start. */
extern void ledger_each(Ledger *ledger, void (*visit)(void *arg, LedgerEntry *entry), void *arg);

/*
 * The same for the entries in a state other than INGESTED, SKIPPED and MISSING, oldest file first,
 * until "visit" gives false.  Entries that another transaction is changing are left out.
 */
extern void ledger_each_in_state(Ledger *ledger, FileState state,
								 bool (*visit)(void *arg, LedgerEntry *entry), void *arg);

/* Has that happened since the ledger was opened? */
extern bool ledger_left_out_busy(const Ledger *ledger);

/* A displaced entry is stored under a path of no file, below its own.  This gives its own. */
extern void ledger_entry_displace(LedgerEntry *entry);
extern const char *ledger_entry_path(const LedgerEntry *entry);

/* A copy with its own palloc'd strings. */
extern LedgerEntry *ledger_entry_copy(const LedgerEntry *entry);

/* A hash of a URL and a version. */
extern uint64 ledger_version_key(const FileInfo *file);

/* Gives that key for each INGESTED or SKIPPED entry, until "visit" gives false. */
extern void ledger_each_done(Ledger *ledger, bool (*visit)(void *arg, uint64 key), void *arg);

/* How many pages that call reads. */
extern int64 ledger_pages(Ledger *ledger);

/* As last committed. */
extern bool ledger_is_empty(Oid target);

/* The ledger's key for a URL. */
extern pg_uuid_t ledger_url_hash(const char *url);

/* The part of that key which is evenly spread. */
extern uint64 ledger_short_hash(const pg_uuid_t *url_hash);

#endif

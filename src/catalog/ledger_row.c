/*
 * ledger_row.c
 *	  A ledger entry by itself: its stored form, its keys, and what it says of a file.
 */
#include "postgres.h"

#include <xxhash.h>

#include "access/htup_details.h"
#include "miscadmin.h"
#include "port/pg_bswap.h"
#include "utils/rel.h"

#include "catalog/ledger_row.h"
#include "compat.h"

/* How much of the URL it shares with up to 99 others, if files are numbered or dated in turn. */
static size_t
series_length(const char *url, size_t length)
{
	while (length > 2 && (url[length - 1] < '0' || url[length - 1] > '9'))
		length--;
	return length > 2 ? length - 2 : 0;
}

/* The series leads, so that files which come together share a page of the index. */
pg_uuid_t
ledger_url_hash(const char *url)
{
	size_t length = strlen(url);
	uint32 series = pg_hton32((uint32) XXH3_64bits(url, series_length(url, length)));
	XXH128_canonical_t canonical;
	pg_uuid_t hash;

	XXH128_canonicalFromHash(&canonical, XXH3_128bits(url, length));
	memcpy(hash.data, canonical.digest, UUID_LEN);
	memcpy(hash.data, &series, sizeof(series));
	return hash;
}

uint64
ledger_short_hash(const pg_uuid_t *url_hash)
{
	uint64 bits;

	memcpy(&bits, url_hash->data + UUID_LEN - sizeof(bits), sizeof(bits));
	return bits;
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
LedgerEntry
ledger_read_row(Relation relation, HeapTuple tuple)
{
	Datum values[FILE_COLUMNS];
	bool nulls[FILE_COLUMNS];

	heap_deform_tuple(tuple, RelationGetDescr(relation), values, nulls);
	return (LedgerEntry){
		.file = {.url = string_or_null(values[AT_URL]),
				 .version = string_or_null(values[AT_VERSION]),
				 .size = DatumGetInt64(values[AT_SIZE]),
				 .modified = DatumGetTimestampTz(values[AT_MODIFIED]),
				 .identity = DatumGetUInt64(values[AT_QUEUED_IDENTITY])},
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
		.was_load = DatumGetBool(values[AT_IS_LOAD]),
	};
}

static GateArg
nonzero(Oid type, int64 value)
{
	return (GateArg){type, Int64GetDatum(value), value == 0};
}

void
ledger_fill_row(GateArg row[FILE_COLUMNS], Oid target, const LedgerEntry *entry)
{
	const LoadedPart *part = &entry->loaded;
	pg_uuid_t *url_hash = palloc(sizeof(pg_uuid_t));
	GateArg values[FILE_COLUMNS] = {
		[AT_URL_HASH] = arg_pointer(UUIDOID, url_hash),
		[AT_TARGET] = ARG_TABLE(target),
		[AT_ROLE] = ARG_ROLE(OidIsValid(entry->role) ? entry->role : GetUserId()),
		[AT_SIZE] = ARG_INT8(entry->file.size),
		[AT_MODIFIED] = ARG_TIME(entry->file.modified),
		[AT_DISCOVERED_AT] = nonzero(TIMESTAMPTZOID, entry->discovered_at),
		[AT_PROCESSED_AT] = nonzero(TIMESTAMPTZOID, entry->processed_at),
		[AT_COMMITTED_AT] = nonzero(TIMESTAMPTZOID, entry->committed_at),
		[AT_RETRY_AT] = nonzero(TIMESTAMPTZOID, entry->retry_at),
		[AT_ARCHIVED_AT] = nonzero(TIMESTAMPTZOID, entry->archived_at),
		[AT_QUEUED_IDENTITY] =
			nonzero(INT8OID, entry->state == FILE_PENDING ? (int64) entry->file.identity : 0),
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
		[AT_CONTENT_INDEXED] = ARG_BOOL(part->kind == PART_READ),
		[AT_IS_LOAD] = ARG_BOOL(entry->is_load),
		[AT_URL] = arg_bytes(entry->file.url),
		[AT_VERSION] = arg_text(entry->file.version ? entry->file.version : ""),
		[AT_STREAM_NAME] = arg_text(entry->stream_name),
		[AT_ERROR] = arg_text(entry->error),
		[AT_ARCHIVE_MODE] = arg_text(entry->archive_mode),
		[AT_MOVE_LOCATION] = arg_bytes(entry->move_location),
	};

	*url_hash = ledger_url_hash(entry->file.url);
	memcpy(row, values, sizeof(values));
}

void
ledger_fill_load_row(GateArg row[LOAD_COLUMNS], Oid target, Oid role, TimestampTz loaded_at,
					 const LoadRecord *load)
{
	GateArg values[LOAD_COLUMNS] = {
		ARG_INT8(load->load_id),
		{INT8OID, Int64GetDatum(load->file_id), load->file_id == 0},
		ARG_TIME(loaded_at),
		ARG_INT8(load->rows.loaded),
		ARG_INT8(load->rows.rescued),
		ARG_INT8(load->rows.rejected),
		ARG_TABLE(target),
		ARG_ROLE(role),
		ARG_BOOL(false),
		arg_bytes(load->url),
		arg_text(load->stream_name),
		arg_pointer(JSONBOID, load->recipe),
		{INT8OID, Int64GetDatum(load->made_from), !load->is_derived},
	};

	memcpy(row, values, sizeof(values));
}

void
ledger_entry_displace(LedgerEntry *entry)
{
	entry->file.url = psprintf("%s/" INT64_FORMAT, entry->file.url, GetCurrentTimestamp());
	entry->state = FILE_DISPLACED;
	ItemPointerSetInvalid(&entry->tid);
}

const char *
ledger_entry_path(const LedgerEntry *entry)
{
	const char *url = entry->file.url;

	return entry->state == FILE_DISPLACED ? pnstrdup(url, strrchr(url, '/') - url) : url;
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
	return XXH3_64bits_withSeed(version, length, ledger_short_hash(url_hash) + size);
}

uint64
ledger_version_key(const FileInfo *file)
{
	pg_uuid_t hash = ledger_url_hash(file->url);

	return version_key(&hash, file->size, file->version, strlen(file->version));
}

uint64
ledger_row_version_key(TupleTableSlot *slot)
{
	const Datum *values = slot->tts_values;
	text *version = DatumGetTextPP(values[AT_VERSION]);

	return version_key(DatumGetUUIDP(values[AT_URL_HASH]), DatumGetInt64(values[AT_SIZE]),
					   VARDATA_ANY(version), VARSIZE_ANY_EXHDR(version));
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
ledger_has_version(const LedgerEntry *entry, const FileInfo *file)
{
	return entry->file.version != NULL && strcmp(entry->file.version, file->version) == 0;
}

bool
ledger_is_settled(const LedgerEntry *entry, const FileInfo *file)
{
	bool finished = entry->state == FILE_INGESTED || entry->state == FILE_SKIPPED ||
					entry->state == FILE_FAILED || entry->state == FILE_CHANGED;

	return finished && entry->file.size == file->size && ledger_has_version(entry, file);
}

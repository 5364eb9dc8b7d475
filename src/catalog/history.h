/*
 * history.h
 *	  What a target's loads left behind: loads, bad records and versions of its schema.
 */
#ifndef CATALOG_HISTORY_H
#define CATALOG_HISTORY_H

#include "utils/array.h"

#include "catalog/ledger.h"
#include "scan/scan.h"

/* One piece of one file; or, with no URL, rows that came from elsewhere. */
typedef struct LoadRecord
{
	int64 load_id;
	int64 file_id;
	const char *url;
	const char *stream_name;
	RowCounts rows;
	Jsonb *recipe;	 /* see load/recipe.h; may be NULL */
	bool is_derived; /* from tables, and then: */
	int64 made_from; /* the load that it read, or 0 */
} LoadRecord;

/* Lasts no longer than the (sub)transaction that opened it. */
typedef struct History History;

extern History *history_open(Oid target);

/* Tells the flows that follow the target of the new loads. */
extern void history_close(History *history);

extern int64 history_next_load_id(History *history);

/* The row is written by history_close() at the latest. */
extern void history_add_load(History *history, const LoadRecord *load);

/* In place of that, for a load that its file's ledger entry tells of. */
extern void history_announce_load(History *history, const LoadRecord *load);

extern void history_add_bad_record(History *history, const LoadRecord *load,
								   const BadRecord *record);

/* Marks a file's loads as replaced, drops their bad records, and gives their ids as bigint[]. */
extern ArrayType *history_replace_loads(History *history, int64 file_id);

/*
 * The same for what a flow made from these loads; if NULL, from any, or with "only_outdated" from
 * any that has been replaced.
 */
extern ArrayType *history_replace_derived(Oid target, const char *flow_name, ArrayType *made_from,
										  bool only_outdated);

/* Gives the load that the flow would make from another its file's URL.  False if it has made it. */
extern bool history_derive(Oid target, LoadRecord *load);

extern void history_drop_bad_records(int64 file_id);

/* Has any file that the ledger knows given the target a row? */
extern bool history_has_rows(Oid target);

typedef struct SchemaVersion
{
	const char *scope; /* "" for the table's own columns */
	Jsonb *columns;
	const char *change; /* for schema_history; NULL if only the mapping grew */
	const char *url;	/* the file that called for it, or NULL */
	bool made_table;
} SchemaVersion;

typedef struct KnownSchema
{
	bool has_history; /* in any scope */
	bool made_table;
	Jsonb *columns; /* the latest of the scope, or NULL */
} KnownSchema;

extern KnownSchema history_find_schema(Oid target, const char *scope);
extern void history_add_schema(Oid target, const SchemaVersion *version);

/* Has a load into just this table left its history with a partition root? */
extern bool history_is_with_root(Oid relid);
extern void history_note_partition(Oid partition);

/* Hands the history of tables that have since become partitions to their root. */
extern void history_adopt(Oid root, List *partitions);

#endif

/*
 * options.h
 *	  The options of every entry point, parsed by one table.
 */
#ifndef OPTIONS_OPTIONS_H
#define OPTIONS_OPTIONS_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"
#include "utils/jsonb.h"

#include "format/read_options.h"
#include "value/rules.h"

/* Who is asking.  An option that means nothing to the asker is refused. */
typedef enum OptionScope
{
	SCOPE_READ = 1, /* read_files, foreign tables, list_files, infer_schema, preview */
	SCOPE_COPY = 2,
	SCOPE_STREAM = 4
} OptionScope;

typedef enum EvolutionMode
{
	EVOLVE_DEFAULT, /* depends on the table */
	EVOLVE_ADD,
	EVOLVE_ADD_AND_WIDEN,
	EVOLVE_RESCUE,
	EVOLVE_FAIL,
	EVOLVE_NONE
} EvolutionMode;

typedef enum ParseMode
{
	PARSE_PERMISSIVE,
	PARSE_DROP_MALFORMED,
	PARSE_FAIL_FAST
} ParseMode;

typedef enum OverwriteMode
{
	OVERWRITE_REPORT,
	OVERWRITE_APPEND,
	OVERWRITE_REPLACE
} OverwriteMode;

typedef enum CleanMode
{
	CLEAN_OFF,
	CLEAN_MOVE,
	CLEAN_DELETE
} CleanMode;

/* Strings are NULL when not given, lists hold C strings, and durations are microseconds. */
typedef struct Options
{
	ReadOptions read;
	ValueRules values;

	/* Which files */
	const char *path_glob_filter;
	TimestampTz modified_after;	 /* DT_NOBEGIN if not given */
	TimestampTz modified_before; /* DT_NOEND if not given */
	bool recursive;
	List *files; /* only these, relative to the path */
	bool ignore_corrupt_files;
	bool ignore_missing_files;

	/* Schema */
	const char *schema;
	const char *schema_hints;
	List *columns;
	List *partition_columns;
	bool partition_columns_given; /* with an empty list: none */
	const char *rescued_column;
	const char *variant_column;
	bool case_sensitive;
	EvolutionMode evolution;
	Choice merge_schema; /* counts where "evolution" is EVOLVE_DEFAULT */
	int64 sample_files;
	int64 sample_bytes;

	/* Bad records */
	ParseMode mode;
	int64 max_bad_records; /* a file; -1 for no limit */

	/* Loading */
	List *merge_keys;
	List *sequence_by;
	OverwriteMode overwrites;
	bool skip_duplicate_content;
	bool force;
	bool dry_run;

	/* Streams */
	bool include_existing_files;
	int64 workers;
	int64 max_files_per_trigger;
	int64 max_bytes_per_trigger; /* 0 for no limit */
	int64 settle_time;
	int64 max_file_age;		 /* 0 for ever */
	int64 backfill_interval; /* 0 if not given */
	bool incremental_listing;
	Choice use_notifications;
	const char *queue_url;
	const char *queue_name;
	const char *subscription;
	CleanMode clean_source;
	const char *move_destination;
	int64 retention;

	Jsonb *given; /* what was parsed, under canonical names: parsing it gives the same again */
} Options;

/* "format" and "given" may be NULL.  Raises an error for what is unknown or invalid. */
extern Options *options_parse(const char *format, Jsonb *given, OptionScope scope);

/* The same from the DefElems of a foreign table. */
extern Options *options_from_list(List *definitions, OptionScope scope);

/* A copy of "given" with this option set, unless it is there already. */
extern Jsonb *options_with_default(Jsonb *given, const char *name, const char *value);

#endif

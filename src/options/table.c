/*
 * table.c
 *	  Every option: its name, type, default, and where it means something.
 *
 * A test holds docs/options.md to this table.
 */
#include "postgres.h"

#include "options/table.h"

#define ANYWHERE (SCOPE_READ | SCOPE_COPY | SCOPE_STREAM)
#define LOADS (SCOPE_COPY | SCOPE_STREAM)

#define CSV (1 << FORMAT_CSV)
#define JSON (1 << FORMAT_JSON)
#define XML (1 << FORMAT_XML)
#define PARQUET (1 << FORMAT_PARQUET)
#define AVRO (1 << FORMAT_AVRO)
#define ORC (1 << FORMAT_ORC)
#define TEXT (1 << FORMAT_TEXT)

#define OPTION(option, kind, where, field)                                                         \
	.name = (option), .type = OPTION_##kind, .scopes = (where), .offset = offsetof(Options, field)
#define READER(option, kind, field, readers)                                                       \
	OPTION(option, kind, ANYWHERE, read.field), .formats = (readers)
#define MOOT(option, why)                                                                          \
	.name = (option), .type = OPTION_MOOT, .scopes = ANYWHERE, .why_moot = (why)

static const OptionWord formats[] = {
	{"auto", FORMAT_AUTO},
	{"csv", FORMAT_CSV},
	{"json", FORMAT_JSON},
	{"xml", FORMAT_XML},
	{"parquet", FORMAT_PARQUET},
	{"avro", FORMAT_AVRO},
	{"orc", FORMAT_ORC},
	{"text", FORMAT_TEXT},
	{"binaryFile", FORMAT_BINARY},
	{"tsv", FORMAT_CSV},
	{"jsonl", FORMAT_JSON},
	{"ndjson", FORMAT_JSON},
	{0},
};

static const OptionWord evolution_modes[] = {
	{"addNewColumns", EVOLVE_ADD}, {"addNewColumnsWithTypeWidening", EVOLVE_ADD_AND_WIDEN},
	{"rescue", EVOLVE_RESCUE},	   {"failOnNewColumns", EVOLVE_FAIL},
	{"none", EVOLVE_NONE},		   {0},
};

static const OptionWord parse_modes[] = {
	{"PERMISSIVE", PARSE_PERMISSIVE},
	{"DROPMALFORMED", PARSE_DROP_MALFORMED},
	{"FAILFAST", PARSE_FAIL_FAST},
	{0},
};

static const OptionWord overwrite_modes[] = {
	{"false", OVERWRITE_REPORT},
	{"true", OVERWRITE_APPEND},
	{"replace", OVERWRITE_REPLACE},
	{0},
};

static const OptionWord clean_modes[] = {
	{"OFF", CLEAN_OFF},
	{"MOVE", CLEAN_MOVE},
	{"DELETE", CLEAN_DELETE},
	{0},
};

static const OptionWord rebase_modes[] = {
	{"CORRECTED", REBASE_CORRECTED},
	{"LEGACY", REBASE_LEGACY},
	{"EXCEPTION", REBASE_EXCEPTION},
	{0},
};

const Options option_defaults = {
	.modified_after = DT_NOBEGIN,
	.modified_before = DT_NOEND,
	.recursive = true,
	.rescued_column = "_rescued_data",
	.sample_files = 1000,
	.sample_bytes = INT64CONST(1) << 30,
	.max_bad_records = -1,
	.include_existing_files = true,
	.workers = 1,
	.max_files_per_trigger = 1000,
	.settle_time = 5 * USECS_PER_SEC,
	.retention = 30 * USECS_PER_DAY,
};

/* Options are assigned in this order: "format" and "timeZone" bear on those after them. */
const OptionDef option_table[] = {
	{READER("format", ENUM, format, 0), .words = formats},

	/* Values */
	{OPTION("timeZone", STRING, ANYWHERE, values.time_zone)},
	{OPTION("dateFormat", UTF8, ANYWHERE, values.date_format)},
	{OPTION("timestampFormat", UTF8, ANYWHERE, values.timestamp_format)},
	{OPTION("decimalSeparator", UTF8, ANYWHERE, values.decimal_separator)},
	{OPTION("thousandsSeparator", UTF8, ANYWHERE, values.thousands_separator)},
	{OPTION("inferColumnTypes", CHOICE, ANYWHERE, values.infer_types), .alias = "inferSchema"},
	{OPTION("inferTimestamp", CHOICE, ANYWHERE, values.infer_timestamps)},

	/* Which files */
	{OPTION("pathGlobFilter", UTF8, ANYWHERE, path_glob_filter), .alias = "fileNamePattern"},
	{OPTION("modifiedAfter", TIME, ANYWHERE, modified_after)},
	{OPTION("modifiedBefore", TIME, ANYWHERE, modified_before)},
	{OPTION("recursiveFileLookup", BOOL, ANYWHERE, recursive)},
	{OPTION("files", LIST, SCOPE_READ | SCOPE_COPY, files)},
	{OPTION("ignoreCorruptFiles", BOOL, ANYWHERE, ignore_corrupt_files)},
	{OPTION("ignoreMissingFiles", BOOL, ANYWHERE, ignore_missing_files)},

	/* Schema */
	{OPTION("schema", STRING, ANYWHERE, schema)},
	{OPTION("schemaHints", STRING, ANYWHERE, schema_hints)},
	{OPTION("columns", LIST, ANYWHERE, columns)},
	{OPTION("partitionColumns", LIST, ANYWHERE, partition_columns)},
	{OPTION("rescuedDataColumn", STRING, ANYWHERE, rescued_column)},
	{OPTION("singleVariantColumn", STRING, ANYWHERE, variant_column)},
	{OPTION("readerCaseSensitive", BOOL, ANYWHERE, case_sensitive)},
	{OPTION("schemaEvolutionMode", ENUM, ANYWHERE, evolution), .words = evolution_modes},
	{OPTION("mergeSchema", CHOICE, LOADS, merge_schema)},
	{OPTION("schemaInference.sampleSize.numFiles", COUNT, ANYWHERE, sample_files), .minimum = 1},
	{OPTION("schemaInference.sampleSize.numBytes", SIZE, ANYWHERE, sample_bytes), .minimum = 1},

	/* Bad records */
	{OPTION("mode", ENUM, ANYWHERE, mode), .words = parse_modes},
	{OPTION("maxBadRecords", COUNT, LOADS, max_bad_records)},

	/* Loading */
	{OPTION("mergeKeys", LIST, LOADS, merge_keys)},
	{OPTION("sequenceBy", LIST, LOADS, sequence_by)},
	{OPTION("allowOverwrites", ENUM, LOADS, overwrites), .words = overwrite_modes},
	{OPTION("skipDuplicateContent", BOOL, LOADS, skip_duplicate_content)},
	{OPTION("force", BOOL, SCOPE_COPY, force)},
	{OPTION("dryRun", BOOL, SCOPE_COPY, dry_run)},

	/* Streams */
	{OPTION("includeExistingFiles", BOOL, SCOPE_STREAM, include_existing_files)},
	{OPTION("workers", COUNT, SCOPE_STREAM, workers), .minimum = 1},
	{OPTION("maxFilesPerTrigger", COUNT, SCOPE_STREAM, max_files_per_trigger), .minimum = 1},
	{OPTION("maxBytesPerTrigger", SIZE, SCOPE_STREAM, max_bytes_per_trigger), .minimum = 1},
	{OPTION("settleTime", DURATION, SCOPE_STREAM, settle_time)},
	{OPTION("maxFileAge", DURATION, SCOPE_STREAM, max_file_age), .minimum = 1},
	{OPTION("backfillInterval", DURATION, SCOPE_STREAM, backfill_interval), .minimum = 1},
	{OPTION("useIncrementalListing", BOOL, SCOPE_STREAM, incremental_listing)},
	{OPTION("useNotifications", CHOICE, SCOPE_STREAM, use_notifications)},
	{OPTION("queueUrl", STRING, SCOPE_STREAM, queue_url)},
	{OPTION("queueName", STRING, SCOPE_STREAM, queue_name)},
	{OPTION("subscription", STRING, SCOPE_STREAM, subscription)},
	{OPTION("cleanSource", ENUM, SCOPE_STREAM, clean_source), .words = clean_modes},
	{OPTION("cleanSource.moveDestination", STRING, SCOPE_STREAM, move_destination)},
	{OPTION("cleanSource.retentionDuration", DURATION, SCOPE_STREAM, retention)},

	/* Text formats */
	{READER("encoding", STRING, encoding, CSV | JSON | XML | TEXT), .alias = "charset"},
	{READER("lineSep", UTF8, line_separator, CSV | JSON | TEXT)},
	{READER("multiLine", CHOICE, multi_line, CSV | JSON)},

	/* CSV */
	{READER("sep", UTF8, separator, CSV), .alias = "delimiter"},
	{READER("quote", UTF8, quote, CSV)},
	{READER("escape", UTF8, escape, CSV)},
	{READER("header", CHOICE, header, CSV)},
	{READER("comment", UTF8, comment, CSV)},
	{READER("skipRows", COUNT, skip_rows, CSV)},
	{READER("nullValue", UTF8, null_value, CSV)},
	{READER("emptyValue", UTF8, empty_value, CSV)},
	{READER("nanValue", UTF8, nan_value, CSV)},
	{READER("ignoreLeadingWhiteSpace", BOOL, ignore_leading_space, CSV)},
	{READER("ignoreTrailingWhiteSpace", BOOL, ignore_trailing_space, CSV)},

	/* JSON */
	{READER("allowComments", BOOL, allow_comments, JSON)},
	{READER("allowSingleQuotes", CHOICE, allow_single_quotes, JSON)},
	{READER("allowNonNumericNumbers", CHOICE, allow_non_numeric_numbers, JSON)},
	{READER("allowUnquotedFieldNames", BOOL, allow_unquoted_names, JSON)},
	{READER("primitivesAsString", BOOL, primitives_as_string, JSON)},

	/* XML */
	{READER("rowTag", UTF8, row_tag, XML)},
	{READER("attributePrefix", UTF8, attribute_prefix, XML)},
	{READER("valueTag", UTF8, value_tag, XML)},
	{READER("excludeAttribute", BOOL, exclude_attributes, XML)},
	{READER("ignoreNamespace", BOOL, ignore_namespace, XML)},
	{READER("ignoreSurroundingSpaces", CHOICE, ignore_surrounding_spaces, XML)},

	/* Parquet, Avro, ORC and text */
	{READER("avroSchema", UTF8, avro_schema, AVRO)},
	{READER("datetimeRebaseMode", ENUM, datetime_rebase, PARQUET | AVRO | ORC),
	 .words = rebase_modes},
	{READER("int96RebaseMode", ENUM, int96_rebase, PARQUET), .words = rebase_modes},
	{READER("wholeText", BOOL, whole_text, TEXT)},

	{MOOT("schemaLocation", "The schema is kept in the database.")},
	{MOOT("checkpointLocation", "Progress is kept in the database, and commits with the rows.")},
	{MOOT("badRecordsPath", "Bad records are kept in autoloader.bad_records.")},
	{MOOT("columnNameOfCorruptRecord", "Bad records are kept in autoloader.bad_records.")},
	{MOOT("validateOptions", "Options are always checked.")},
	{0},
};

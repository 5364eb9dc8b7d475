/*
 * scan.h
 *	  Files to typed rows: the one path under loads, read_files and the wrapper.
 *
 * A scan reads one file after another into one Schema.  What spoils a whole file is raised as an
 * error.  It lives in the memory context that it was begun in, and closes its file with it.
 */
#ifndef SCAN_SCAN_H
#define SCAN_SCAN_H

#include "utils/uuid.h"

#include "format/reader.h"
#include "scan/rows.h"
#include "schema/schema.h"
#include "store/source.h"

typedef struct FileScan FileScan;

/* Lasts until the next call on the scan. */
typedef struct BadRecord
{
	int64 line;
	int64 row_number;
	const char *raw; /* NULL in a binary format */
	size_t raw_length;
	Jsonb *fields;		/* the file's own names and values; NULL if it could not be parsed */
	const char *reason; /* names the column and the value, where there is one */
	const char *hint;	/* may be NULL */
	bool was_rescued;	/* it counts among "rows_rescued" */
} BadRecord;

typedef struct ScanSpec
{
	const Source *source;
	const Options *options;
	Schema *schema; /* its columns must stay as they are, but for "unneeded" between files */

	/* Not EVOLVE_DEFAULT.  The two that add columns make scan_next() ask for them. */
	EvolutionMode evolution;

	/*
	 * Gets each record that cannot be parsed, or has something to rescue and no column to put it
	 * in. If NULL, as in a read, such a record is an error.  The "mode" option comes first.
	 */
	void (*reject)(void *arg, const BadRecord *record);

	/* Optional: false if no row is wanted whose column is null or lies within these bounds. */
	bool (*may_match)(void *arg, int column, Datum min, Datum max);
	void *arg;

	/*
	 * A read gives only SCAN_ROWS and SCAN_LAST_ROWS, heeds ignoreCorruptFiles and
	 * ignoreMissingFiles itself, and rescues a record that cannot be parsed as a row of nulls.
	 */
	bool is_read;
} ScanSpec;

typedef struct ScanFile
{
	const FileInfo *file;
	int64 load_id;
	ReadPosition resume;  /* as in ReadRequest */
	int64 records_before; /* ... and how many lie before that */
	bool hold_back;		  /* as in ReadRequest */
	bool fingerprint;	  /* hash the content, and make sure that it was not rewritten meanwhile */
	bool evolved;		  /* the schema has grown all it can for this file: rescue the rest */
	bool survey_first;	  /* after SCAN_MISREAD */
	Reader *reader;		  /* optional: read this, and not the file; the scan closes it */
} ScanFile;

typedef enum ScanStatus
{
	SCAN_ROWS,
	SCAN_LAST_ROWS, /* the file is done and closed, and these rows, maybe none, are its last */

	/* After these the rows so far must be undone. */
	SCAN_NEEDS_EVOLUTION, /* a field has no column, or a value needs a wider one */
	SCAN_MISREAD,		  /* a later value showed that 1.234 or the like was taken wrongly */
	SCAN_CONTINUED		  /* the file cannot be resumed at that position */
} ScanStatus;

/* What a record no longer shows of its file once it is kept as jsonb. */
typedef struct FileShape
{
	bool is_untyped; /* its strings were CELL_TEXT */
	bool is_xml;
	int unnamed_fields; /* how many it has, if it has no header */
} FileShape;

/* Of the current file; complete with SCAN_LAST_ROWS. */
typedef struct ScanResult
{
	int64 records; /* read in this pass, good or bad */
	int64 rows_rescued;
	int64 bytes_read;
	int64 groups_skipped;
	const char *first_rescue; /* the file, line and cause of the first rescued value, or NULL */
	FileShape shape;
	ReadPosition position;
	bool held_back;
	pg_uuid_t content_hash; /* of the file's first "size" bytes */
} ScanResult;

extern FileScan *scan_begin(const ScanSpec *spec);

/* Closes the file before it, if that was left unfinished. */
extern void scan_open(FileScan *scan, const ScanFile *file);

/* The rows last until the next call of this or of scan_open(). */
extern ScanStatus scan_next(FileScan *scan, Rows **rows);

/* Describes a row of the last batch, also after SCAN_LAST_ROWS, for a writer that refuses it. */
extern void scan_describe_row(FileScan *scan, int row, BadRecord *record);

/* The line of a row of the last batch.  Safe in an error context callback. */
extern int64 scan_row_line(const FileScan *scan, int row);

/* For what should last just as long as the last batch. */
extern MemoryContext scan_batch_context(const FileScan *scan);

extern const ScanResult *scan_result(const FileScan *scan);
extern void scan_end(FileScan *scan);

/* The hashes, as in ScanResult, of a file's first "prefix_size" bytes and of all of it. */
extern void scan_fingerprint(const Source *source, const FileInfo *file, int64 prefix_size,
							 pg_uuid_t *prefix, pg_uuid_t *whole);

#define INFER_WIDEN 0x01

/* For a stream: a new file's header and last record may not be whole yet. */
#define INFER_WHILE_WRITTEN 0x02

/*
 * The SchemaChanges that the files call for, from as many of them as the options' sample takes:
 * new columns in the order first seen, by "schema", "schemaHints" or inference, and with
 * INFER_WIDEN, wider types.  What a table cannot take (too many columns) is left out.  Files that
 * cannot be read are passed over; if none can, the first one's error is raised.
 */
extern List *scan_infer(const Source *source, const Options *options, const Schema *known,
						const FileInfo *files, int count, int flags);

#endif

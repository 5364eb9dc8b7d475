/*
 * reader.h
 *	  The one interface behind which every format turns bytes into batches of cells.
 *
 * A record that cannot be parsed is part of a batch, with its error.  A Fault is for what spoils
 * the whole file.
 */
#ifndef FORMAT_READER_H
#define FORMAT_READER_H

#include "base/arena.h"
#include "base/input.h"
#include "base/limits.h"
#include "format/cell.h"
#include "format/read_options.h"

/* A batch ends at this many records, or sooner so as not to hold much more than BATCH_BYTES. */
#define BATCH_ROWS 1024
#define BATCH_BYTES (4 * MEGABYTE)

/* Between columns, so that a row's cells do not all fall into one set of the processor's cache. */
#define COLUMN_GAP 4

/* What a typed format declares for a field. */
typedef struct DeclaredType
{
	CellKind kind;	   /* CELL_ABSENT if the values have to tell; CELL_DECIMAL at any width */
	bool is_list;	   /* of "kind", delivered as CELL_JSON arrays */
	uint8_t width;	   /* CELL_INT: the 2, 4 or 8 bytes that hold every value */
	int32_t precision; /* CELL_DECIMAL; 0 if unbounded */
	int32_t scale;
} DeclaredType;

typedef struct Field
{
	const char *name; /* as the file spells it: maybe empty, repeated, or with NULs */
	uint32_t name_length;
	DeclaredType declared;
	bool unwanted;	  /* set by the caller at any time: later batches may leave the field out */
	bool takes_lists; /* likewise, for a declared list: it may come as CELL_LISTs */
} Field;

typedef struct Record
{
	int64_t line;	   /* where it starts, from 1; its number in a format with no lines */
	const char *raw;   /* its text, without the line end; NULL in a binary format */
	const char *error; /* why it cannot be parsed, or NULL; its cells are then CELL_ABSENT */
	uint32_t raw_length;
	uint32_t error_column; /* from 1; 0 if unknown */
} Record;

typedef struct BatchColumn
{
	int field;	 /* index into Reader.fields */
	Cell *cells; /* one a record */
} BatchColumn;

/* Valid until the next call on the reader.  A field that no record has may have no column. */
typedef struct Batch
{
	int count;
	Record *records;
	int column_count;
	BatchColumn *columns;
	bool last; /* the reader already knows that no batch follows */
} Batch;

typedef enum ReadEnding
{
	ENDING_CLOSED,	   /* between records */
	ENDING_OPEN_LINE,  /* after a record with no line end: it goes on unless a line end follows */
	ENDING_OPEN_RECORD /* inside a record, as in an open quote: whatever follows is more */
} ReadEnding;

/* Where a later read of the same file, grown, carries on.  All zeros is the start. */
typedef struct ReadPosition
{
	int64_t offset; /* the reader's own measure, such as bytes of decoded text */
	int64_t line;	/* lines, or records, before it */
	ReadEnding ending;
} ReadPosition;

/* The offset alone does not tell: an empty record may have been read there. */
static inline bool
position_is_start(ReadPosition position)
{
	return position.offset == 0 && position.ending == ENDING_CLOSED;
}

/* The caller keeps all that this points to until the reader is closed. */
typedef struct ReadRequest
{
	Input *input; /* the file's bytes, from the start; the caller closes it */
	const ReadOptions *options;
	const char *path; /* its extension hints at the format */
	int64_t modified; /* microseconds since 1970 */

	/*
	 * Deliver only what follows this position.  FAULT_CONTINUED if it was open and the record went
	 * on, or if the format cannot grow at its end.
	 */
	ReadPosition resume;

	/* The file may still be being written: leave out a last record that could go on. */
	bool hold_back;

	/* Optional: does the caller have a column for this name?  Helps to find a header. */
	bool (*is_known_name)(void *arg, const char *name, size_t length);

	/* Optional: false if no record is wanted whose field is null or lies within these bounds. */
	bool (*may_match)(void *arg, int field, const Cell *min, const Cell *max);
	void *arg;

	/* Optional: for files that name their writer's time zone. */
	const struct ZoneDatabase *zones;
} ReadRequest;

#define MAX_DECODERS 5

typedef struct Reader Reader;

/* Formats embed this as their first member. */
struct Reader
{
	bool (*next)(Reader *reader, Batch *batch, Fault *fault);
	void (*close)(Reader *reader); /* frees what the format added; see reader_close() */

	FormatKind format;
	Field *fields; /* only ever added to, by any call; the array may move */
	int field_count;
	bool positional; /* the file names no fields, so they are _c0, _c1... */

	ReadPosition position;	/* once the last batch is out: where to resume */
	bool held_back;			/* ... and whether hold_back left something out */
	int64_t groups_skipped; /* row groups that may_match() ruled out */

	Arena arena; /* lives as long as the reader */
	int field_capacity;
	Input *decoders[MAX_DECODERS]; /* what reader_open() put around the input, innermost first */
};

/* Finds the compression, format and encoding, and opens the format's reader. */
extern Reader *reader_open(const ReadRequest *request, Fault *fault);

/* The next batch; a count of 0 is the end. */
static inline bool
reader_next(Reader *reader, Batch *batch, Fault *fault)
{
	return reader->next(reader, batch, fault);
}

/* Calls close(), then frees the fields, the arena, the decoders and the malloc'd reader itself. */
extern void reader_close(Reader *reader);

/* For formats: adds a field with a copy of its name, and returns its index or -1. */
extern int reader_add_field(Reader *reader, const char *name, size_t length, DeclaredType declared,
							Fault *fault);

/*
 * The formats.  Each copies the request.  Its input is decompressed, and for text formats is meant
 * to be UTF-8, with no byte-order mark, but has not been checked.
 */
extern Reader *csv_open(const ReadRequest *request, Fault *fault);
extern Reader *json_open(const ReadRequest *request, Fault *fault);
extern Reader *xml_open(const ReadRequest *request, Fault *fault);
extern Reader *parquet_open(const ReadRequest *request, Fault *fault);
extern Reader *avro_open(const ReadRequest *request, Fault *fault);
extern Reader *orc_open(const ReadRequest *request, Fault *fault);
extern Reader *text_open(const ReadRequest *request, Fault *fault);
extern Reader *binary_open(const ReadRequest *request, Fault *fault);

#endif

/*
 * stage.h
 *	  Batches from records that name their own fields, as in JSON and XML.
 *
 * A reader adds the cells of one record after another, and the stage hands them out as columns.  A
 * column costs a cell for every record of its batch, so records that share few fields are split
 * over more batches; time and memory then stay in proportion to the input.
 */
#ifndef FORMAT_STAGE_H
#define FORMAT_STAGE_H

#include "format/reader.h"

#define NO_FIELD (-1)

typedef struct StagedCell
{
	Cell cell;
	int field;
	int record;
} StagedCell;

/* What the stage knows of one of the reader's fields. */
typedef struct StagedField
{
	int64_t attempt;	  /* the last that gave it a cell */
	int64_t twin_attempt; /* the last that repeated its name */
	int last_twin;		  /* where that attempt's latest repeat went */
	int twin;			  /* the next field of the same name, or NO_FIELD */
	int column;			  /* in the batch being made, or NO_FIELD */
} StagedField;

/* All zeros but for "reader" is an empty stage. */
typedef struct Stage
{
	Reader *reader;
	Arena arena; /* for what staged cells point to; emptied with the stage */
	int record_count;

	int64_t attempt;   /* counts the records begun, also those that were given up */
	size_t kept_bytes; /* the part of "cells" that belongs to whole records */
	int records_out;
	size_t cells_out;
	int *buckets; /* a hash table of the first field of each name */
	size_t bucket_count;

	Bytes cells;	/* StagedCell */
	Bytes records;	/* Record */
	Bytes fields;	/* StagedField */
	Bytes unplaced; /* cells of this record that may need a new field */
	Bytes columns;	/* BatchColumn */
	Bytes grid;		/* Cell */
} Stage;

/* Begins a record, and drops the cells of one that was begun and not ended. */
static inline void
stage_begin_record(Stage *stage)
{
	stage->attempt++;
	stage->cells.length = stage->kept_bytes;
	stage->unplaced.length = 0;
}

/* The first field of this name, or NO_FIELD. */
extern int stage_find_field(const Stage *stage, const char *name, size_t length);

/*
 * A cell to fill before the next call, for a name that must last until the record ends.  "field"
 * is what stage_find_field() gives.  A name that the record has used gets a further field.
 */
extern Cell *stage_add_named(Stage *stage, int field, const char *name, size_t length,
							 Fault *fault);

/* The same for a known field, but NULL if that takes more than a moment. */
static inline Cell *
stage_try_add(Stage *stage, int field)
{
	StagedField *state = (StagedField *) stage->fields.data + field;

	if (state->attempt == stage->attempt ||
		stage->cells.capacity - stage->cells.length <= sizeof(StagedCell))
		return NULL;

	StagedCell *staged = (StagedCell *) (stage->cells.data + stage->cells.length);

	state->attempt = stage->attempt;
	stage->cells.length += sizeof(StagedCell);
	staged->field = field;
	staged->record = stage->record_count;
	return &staged->cell;
}

/* New names become fields only here, so a broken record adds none. */
extern bool stage_end_record(Stage *stage, const Record *record, Fault *fault);

static inline bool
stage_is_drained(const Stage *stage)
{
	return stage->records_out == stage->record_count;
}

/* Hands out the next of the staged records, if there are any. */
extern bool stage_next_batch(Stage *stage, Batch *batch, Fault *fault);

/* Empties the stage, which ends the life of its last batch. */
extern void stage_reset(Stage *stage);
extern void stage_free(Stage *stage);

#endif

/*
 * columnar_rows.h
 *	  Reads a Parquet or ORC file in memory, checking every promise that a batch makes.
 */
#ifndef TEST_COLUMNAR_ROWS_H
#define TEST_COLUMNAR_ROWS_H

#include "check.h"
#include "codec/utf8.h"
#include "format/reader.h"

typedef Reader *(*OpenFunction)(const ReadRequest *request, Fault *fault);

static inline void
append_checked_cell(Bytes *out, const Cell *cell)
{
	bool is_text = cell->kind == CELL_STRING || cell->kind == CELL_TEXT || cell->kind == CELL_JSON;

	CHECK(cell->kind > CELL_ABSENT && cell->kind <= CELL_LIST, "kind %d", cell->kind);
	CHECK(!is_text || (utf8_clean_prefix(cell->bytes, cell->length) < cell->length) ==
						  ((cell->flags & CELL_UNCLEAN) != 0),
		  "flags %d", cell->flags);
	cell_append_json(out, cell);
}

/* A JSON array a row, each on a line. */
static inline void
append_batch(Bytes *out, const Batch *batch)
{
	CHECK(batch->count <= BATCH_ROWS, "a batch of %d", batch->count);
	for (int row = 0; row < batch->count; row++)
	{
		bytes_append_char(out, '[');
		for (int i = 0; i < batch->column_count; i++)
		{
			if (i > 0)
				bytes_append_char(out, ',');
			append_checked_cell(out, &batch->columns[i].cells[row]);
		}
		bytes_append_string(out, "]\n");
	}
}

/* Replaces "out" with the rows, up to about "limit" bytes and a NUL, and closes the reader. */
static inline bool
drain_rows(Reader *reader, size_t limit, Bytes *out, Fault *fault)
{
	Batch batch = {0};
	bool ok = reader != NULL;

	out->length = 0;
	for (bool was_last = false;
		 ok && out->length < limit && (ok = reader_next(reader, &batch, fault)) && batch.count > 0;
		 was_last = batch.last)
	{
		CHECK(!was_last, "a batch follows the last");
		append_batch(out, &batch);
	}
	CHECK(ok || fault->kind != FAULT_NONE, "a failure has no fault");
	bytes_printf(out, "%s", "");
	if (reader != NULL)
		reader_close(reader);
	return ok;
}

#endif

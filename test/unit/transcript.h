/*
 * transcript.h
 *	  What a reader of text gives, as one string that tests can compare.
 *
 * Records end with "/" and cells with "|".  Null is "~", and a record with an error is "!" and its
 * text.  The field names come first, before a ">".
 */
#ifndef TEST_TRANSCRIPT_H
#define TEST_TRANSCRIPT_H

#include "check.h"
#include "codec/utf8.h"
#include "format/reader.h"

typedef struct Transcript
{
	Bytes text;
	size_t names_length;
	bool with_lines; /* put each record's line before it */
	ReadPosition position;
	bool held_back;
	Fault fault;
} Transcript;

static inline void
transcribe_record(Transcript *transcript, const Batch *batch, int row)
{
	const Record *record = &batch->records[row];
	Bytes *text = &transcript->text;

	if (transcript->with_lines)
		bytes_printf(text, "%lld:", (long long) record->line);
	if (record->error != NULL)
	{
		bytes_append_char(text, '!');
		bytes_append(text, record->raw, record->raw_length);
	}
	for (int i = 0; i < batch->column_count; i++)
	{
		const Cell *cell = &batch->columns[i].cells[row];

		CHECK((cell->kind == CELL_ABSENT) == (record->error != NULL), "kind %d", cell->kind);
		if (i > 0 && record->error == NULL)
			bytes_append_char(text, '|');
		if (cell->kind == CELL_NULL)
			bytes_append_char(text, '~');
		if (cell->kind == CELL_TEXT)
		{
			CHECK((cell->flags & CELL_UNCLEAN) ||
					  utf8_clean_prefix(cell->bytes, cell->length) == cell->length,
				  "unclean");
			bytes_append(text, cell->bytes, cell->length);
		}
	}
	bytes_append_char(text, '/');
}

/* Replaces the transcript's text, which ends with a NUL.  False if there was a fault. */
static inline bool
transcribe(Transcript *transcript, Reader *(*open)(const ReadRequest *, Fault *),
		   ReadRequest request, const char *file, size_t length)
{
	MemoryInput memory;
	Batch batch = {0};
	bool ok = true;

	request.input = memory_input_init(&memory, file, length, 1000);
	transcript->text.length = 0;
	transcript->fault.kind = FAULT_NONE;

	Reader *reader = open(&request, &transcript->fault);

	for (int i = 0; reader != NULL && i < reader->field_count; i++)
	{
		bytes_append(&transcript->text, reader->fields[i].name, reader->fields[i].name_length);
		bytes_append_char(&transcript->text, i + 1 < reader->field_count ? '|' : '>');
	}
	transcript->names_length = transcript->text.length;
	for (bool was_last = false;
		 reader != NULL && (ok = reader_next(reader, &batch, &transcript->fault)) &&
		 batch.count > 0;
		 was_last = batch.last)
	{
		CHECK(!was_last && batch.count <= BATCH_ROWS, "a batch of %d", batch.count);
		for (int row = 0; row < batch.count; row++)
			transcribe_record(transcript, &batch, row);
	}
	bytes_printf(&transcript->text, "%s", "");
	if (reader == NULL)
		return false;
	transcript->position = reader->position;
	transcript->held_back = reader->held_back;
	reader_close(reader);
	return ok;
}

static inline bool
same_text(const Bytes *a, const Bytes *b)
{
	return a->length == b->length && (a->length == 0 || memcmp(a->data, b->data, a->length) == 0);
}

#endif

/*
 * avro.c
 *	  The Avro reader.
 *
 * Blocks are often much smaller than a batch, so several are decompressed one after another and
 * decoded as one.  A file can grow by whole blocks, and is resumed between them.
 */
#include <json-c/json.h>
#include <stdlib.h>

#include "format/avro/container.h"
#include "format/avro/decode.h"

/* No further block is added to this much data. */
#define ENOUGH_DATA_BYTES (MEGABYTE / 4)

typedef struct AvroReader
{
	Reader reader;
	AvroContainer container;
	AvroDecoder decoder;
	const AvroType *record;
	AvroType wrapper; /* the record of one field, for a file whose values are not records */
	AvroMember wrapped;
	bool hold_back;

	Bytes data;
	int64_t records_left; /* in "data" */
	Bytes records;		  /* Record */
	Bytes cells;		  /* Cell */
	BatchColumn *columns;
} AvroReader;

static bool
has_more_blocks(const AvroReader *avro)
{
	return !avro->reader.held_back && !avro_container_at_end(&avro->container);
}

static bool
check_all_decoded(const AvroReader *avro, Fault *fault)
{
	return avro->records_left > 0 || avro->decoder.next == avro->decoder.end ||
		   fault_set(fault, FAULT_CORRUPT, "Avro block is damaged: bytes follow its last record");
}

static bool
load_blocks(AvroReader *avro, Fault *fault)
{
	const Window *window = &avro->container.window;

	avro->data.length = 0;
	if (!bytes_reserve(&avro->data, 0))
		return fault_out_of_memory(fault);
	while (has_more_blocks(avro) && avro->data.length < ENOUGH_DATA_BYTES &&
		   avro->records_left < BATCH_ROWS * 3 / 4)
	{
		int64_t count = avro_container_read_block(&avro->container, &avro->data, fault);

		if (count >= 0)
			avro->records_left += count;
		else if (fault->kind == FAULT_TRUNCATED && avro->hold_back)
			avro->reader.held_back = true;
		else
			return false;
	}
	avro->reader.position.offset = window->offset + (int64_t) window->start;
	avro->decoder.next = (const uint8_t *) avro->data.data;
	avro->decoder.end = avro->decoder.next + avro->data.length;
	return check_all_decoded(avro, fault);
}

/* Every field of the file has cells, also one that "avroSchema" leaves out and so has no column. */
static void
point_columns(AvroReader *avro, Batch *batch, size_t stride)
{
	int field = 0;

	for (int i = 0; i < avro->record->member_count; i++)
	{
		if (avro->record->members[i].name == NULL)
			continue;
		avro->record->members[i].as_list = avro->reader.fields[field].takes_lists;
		if (!avro->reader.fields[field].unwanted)
			batch->columns[batch->column_count++] =
				(BatchColumn){field, (Cell *) avro->cells.data + i * stride};
		field++;
	}
}

static bool
decode_batch(AvroReader *avro, Batch *batch, Fault *fault)
{
	AvroDecoder *decoder = &avro->decoder;
	size_t width = avro->record->member_count;
	size_t rows = BATCH_BYTES / sizeof(Cell) / (width + 1) + 1;

	rows = rows < BATCH_ROWS ? rows : BATCH_ROWS;
	rows = (int64_t) rows < avro->records_left ? rows : (size_t) avro->records_left;

	size_t stride = rows + COLUMN_GAP;

	if (!bytes_reserve(&avro->cells, stride * width * sizeof(Cell)) ||
		!bytes_reserve(&avro->records, rows * sizeof(Record)))
		return fault_out_of_memory(fault);
	batch->records = (Record *) avro->records.data;
	point_columns(avro, batch, stride);
	arena_reset(&decoder->arena);

	const uint8_t *start = decoder->next;
	size_t kept = decoder->arena.size;

	while ((size_t) batch->count < rows &&
		   decoder->next - start + (decoder->arena.size - kept) < BATCH_BYTES)
	{
		batch->records[batch->count] = (Record){.line = ++avro->reader.position.line};
		if (!avro_decode_fields(decoder, avro->record, (Cell *) avro->cells.data + batch->count++,
								stride))
		{
			fault->line = avro->reader.position.line;
			return false;
		}
	}
	avro->records_left -= batch->count;
	return check_all_decoded(avro, fault);
}

static bool
avro_next(Reader *reader, Batch *batch, Fault *fault)
{
	AvroReader *avro = (AvroReader *) reader;

	*batch = (Batch){.columns = avro->columns};
	avro->decoder.fault = fault;
	if (avro->records_left == 0 && !load_blocks(avro, fault))
		return false;
	if (avro->records_left > 0 && !decode_batch(avro, batch, fault))
		return false;
	batch->last = avro->records_left == 0 && !has_more_blocks(avro);
	return true;
}

static void
avro_close(Reader *reader)
{
	AvroReader *avro = (AvroReader *) reader;

	window_close(&avro->container.window);
	arena_free(&avro->decoder.arena);
	bytes_free(&avro->decoder.json);
	bytes_free(&avro->data);
	bytes_free(&avro->records);
	bytes_free(&avro->cells);
}

static const AvroType *
apply_reader_schema(const AvroType *writer, const char *text, Arena *arena, Fault *fault)
{
	json_object *json = NULL;
	const AvroType *type = avro_parse_schema(text, strlen(text), arena, &json, fault);

	if (type != NULL)
		type = avro_resolve(writer, type, arena, fault);
	else if (fault->kind == FAULT_CORRUPT)
	{
		fault->kind = FAULT_OPTION;
		fault_hint(fault, "This is the schema in the option \"avroSchema\".");
	}
	json_object_put(json);
	return type;
}

static bool
read_schema(AvroReader *avro, const char *reader_schema, Fault *fault)
{
	Arena *arena = &avro->reader.arena;
	json_object *json = NULL;
	const AvroType *type = avro_parse_schema(avro->container.schema, avro->container.schema_length,
											 arena, &json, fault);

	if (type != NULL && reader_schema != NULL)
		type = apply_reader_schema(type, reader_schema, arena, fault);
	json_object_put(json);
	if (type == NULL)
		return false;
	avro->wrapped = (AvroMember){.name = "value", .type = type};
	avro->wrapper = (AvroType){.kind = AVRO_RECORD, .members = &avro->wrapped, .member_count = 1};
	avro->record = type->kind == AVRO_RECORD ? type : &avro->wrapper;
	return true;
}

static bool
add_fields(AvroReader *avro, Fault *fault)
{
	const AvroType *record = avro->record;

	for (int i = 0; i < record->member_count; i++)
	{
		const AvroMember *field = &record->members[i];

		if (field->name != NULL && reader_add_field(&avro->reader, field->name, strlen(field->name),
													avro_declared_type(field->type), fault) < 0)
			return false;
	}
	avro->columns = arena_calloc(&avro->reader.arena, record->member_count, sizeof(BatchColumn));
	return avro->columns != NULL || fault_out_of_memory(fault);
}

Reader *
avro_open(const ReadRequest *request, Fault *fault)
{
	AvroReader *avro = calloc(1, sizeof(AvroReader));

	if (avro == NULL)
	{
		fault_out_of_memory(fault);
		return NULL;
	}
	avro->reader = (Reader){.next = avro_next, .close = avro_close, .format = FORMAT_AVRO};
	avro->reader.position = request->resume;
	avro->hold_back = request->hold_back;
	if (!avro_container_open(&avro->container, request->input, fault) ||
		!read_schema(avro, request->options->avro_schema, fault) || !add_fields(avro, fault) ||
		!window_skip_to(&avro->container.window, request->resume.offset, fault))
	{
		reader_close(&avro->reader);
		return NULL;
	}
	avro->decoder.rebase =
		rebase_mode_settle(request->options->datetime_rebase, avro->container.legacy_calendar);
	return &avro->reader;
}

/*
 * parquet.c
 *	  The Parquet reader: the footer, row groups and their statistics.
 *
 * The footer's bytes stay in memory, and a row group's part of them is parsed when its turn comes.
 */
#include "format/parquet/leaf.h"

#define MAGIC_BYTES 4
#define TRAILER_BYTES 8 /* the footer's length and the magic */

typedef struct ParquetReader
{
	ColumnarReader columnar;
	ParquetSchema schema;
	WriterCalendar calendar;
	Thrift row_groups;
	bool short_chunk_sizes;
	bool *type_ordered;	 /* by leaf: do its statistics follow its type's order? */
	ColumnChunk *chunks; /* by leaf, of the current group */
} ParquetReader;

static bool
find_footer(ColumnarFile *file, Thrift *footer, Fault *fault)
{
	const uint8_t *trailer =
		file->size < MAGIC_BYTES + TRAILER_BYTES ? NULL : file_tail(file, TRAILER_BYTES, fault);

	if (trailer != NULL && memcmp(trailer + 4, "PARE", MAGIC_BYTES) == 0)
		return file_encrypted(file, fault);
	if (trailer == NULL || memcmp(trailer + 4, "PAR1", MAGIC_BYTES) != 0)
		return file_lacks_footer(file, "PAR1", fault);

	size_t length = load_le32(trailer);

	if ((footer->next = file_tail(file, length + TRAILER_BYTES, fault)) == NULL)
		return false;
	footer->end = footer->next + length;
	return true;
}

/* In INT96, Spark and Hive store instants, while Impala and Arrow store clock readings. */
static bool
settle_calendar(ParquetReader *reader, const FileMetadata *metadata, Fault *fault)
{
	const ReadRequest *request = &reader->columnar.request;
	WriterCalendar *calendar = &reader->calendar;

	calendar->rebase =
		rebase_mode_settle(request->options->datetime_rebase, metadata->legacy_dates);
	calendar->int96_rebase =
		rebase_mode_settle(request->options->int96_rebase, metadata->legacy_int96);
	calendar->int96_is_utc =
		metadata->by_spark || parquet_string_starts_with(metadata->created_by, "parquet-mr");
	return metadata->spark_zone.length == 0 ||
		   zone_find(&calendar->zone, request->zones, metadata->spark_zone.bytes,
					 metadata->spark_zone.length, fault);
}

static void
read_column_orders(ParquetReader *reader, FileMetadata *metadata)
{
	int count = reader->schema.root.leaf_count;

	/* Arrow went by this name until version 4, and compared the bytes of decimals wrongly. */
	bool old_arrow = parquet_string_starts_with(metadata->created_by, "parquet-cpp version");

	for (int i = 0; metadata->column_orders.count == count && i < count; i++)
		reader->type_ordered[i] =
			parquet_parse_column_order(&metadata->column_orders.items) &&
			!(old_arrow && reader->schema.leaves[i]->type.conversion == CONVERSION_DECIMAL);
}

/* Until 1.2.9, parquet-mr left the dictionary page's header out of a chunk's size. */
static bool
writes_short_chunk_sizes(ThriftString created_by)
{
	return parquet_string_is(created_by, "parquet-mr") ||
		   parquet_string_starts_with(created_by, "parquet-mr version 1.0.") ||
		   parquet_string_starts_with(created_by, "parquet-mr version 1.1.") ||
		   parquet_string_starts_with(created_by, "parquet-mr version 1.2.");
}

static bool
read_footer(ColumnarReader *columnar, Fault *fault)
{
	ParquetReader *reader = (ParquetReader *) columnar;
	Thrift footer = {0};
	FileMetadata metadata;

	if (!find_footer(&columnar->file, &footer, fault))
		return false;
	parquet_parse_footer(&footer, &metadata);
	if (footer.failed || metadata.row_groups.items.next == NULL)
		return file_damaged(&columnar->file, "footer", fault);
	if (!settle_calendar(reader, &metadata, fault) ||
		!parquet_schema_read(&reader->schema, columnar, metadata.schema, &reader->calendar, fault))
		return false;

	int leaf_count = reader->schema.root.leaf_count;

	columnar->group_count = metadata.row_groups.count;
	reader->row_groups = metadata.row_groups.items;
	reader->short_chunk_sizes = writes_short_chunk_sizes(metadata.created_by);
	reader->chunks = columnar_allocate(columnar, leaf_count, sizeof(ColumnChunk), fault);
	reader->type_ordered = columnar_allocate(columnar, leaf_count, sizeof(bool), fault);
	if (reader->chunks == NULL || reader->type_ordered == NULL)
		return false;
	read_column_orders(reader, &metadata);
	return true;
}

static bool
next_group(ColumnarReader *columnar, Fault *fault)
{
	ParquetReader *reader = (ParquetReader *) columnar;
	int leaf_count = reader->schema.root.leaf_count;
	int64_t rows = parquet_parse_row_group(&reader->row_groups, reader->chunks, leaf_count);

	if (reader->row_groups.failed)
		return file_damaged(&columnar->file, "row group", fault);

	/* The columns must bear out the count even if none of them is read. */
	for (int i = 0; i < leaf_count; i++)
	{
		ColumnChunk *chunk = &reader->chunks[i];
		bool repeats = reader->schema.leaves[i]->repetition_level > 0 && rows > 0;

		chunk->size_may_be_short = reader->short_chunk_sizes;
		if (!chunk->encrypted && (repeats ? chunk->value_count < rows : chunk->value_count != rows))
			return file_damaged(&columnar->file, "row count", fault);
	}
	columnar->rows_left = rows;
	return true;
}

/* A bound is one PLAIN value, but a byte array lacks its length.  It lies in the padded tail. */
static bool
decode_bound(const ParquetType *type, ThriftString stored, Arena *arena, Cell *cell)
{
	Fault ignored;

	if (stored.bytes == NULL || (type->width > 0 && stored.length != type->width) ||
		(type->physical == PHYSICAL_BOOLEAN && stored.length != 1))
		return false;
	*cell = type->blank;
	if (parquet_type_has_bytes(type))
	{
		cell->bytes = stored.bytes;
		cell->length = (uint32_t) stored.length;
	}
	else if (type->physical == PHYSICAL_BOOLEAN)
		cell->integer = stored.bytes[0] & 1;
	else
		cell->integer = type->width == 4 ? (int32_t) load_le32(stored.bytes)
										 : (int64_t) load_le64(stored.bytes);
	return parquet_convert(type, cell, 1, arena, &ignored) &&
		   (cell->kind == type->declared.kind || cell->kind == CELL_NUMBER);
}

static bool
get_bounds(ColumnarReader *columnar, int field, Bounds *bounds)
{
	const ParquetReader *reader = (ParquetReader *) columnar;
	const ParquetNode *node = &reader->schema.root.children[field];
	const ParquetType *type = &node->type;

	if (!parquet_node_is_flat(node) || type->conversion == CONVERSION_INT96 ||
		type->conversion == CONVERSION_INTERVAL)
		return false;

	const ChunkStatistics *statistics = &reader->chunks[node->first_leaf].statistics;
	bool current = reader->type_ordered[node->first_leaf] && statistics->min.bytes != NULL;
	bool is_signed = !parquet_type_has_bytes(type) && type->conversion != CONVERSION_UINT32 &&
					 type->conversion != CONVERSION_UINT64;
	Arena *arena = &columnar->file.arena;

	bounds->rebase = type->rebase;
	bounds->no_nan = statistics->no_nan;
	return (current || is_signed) &&
		   decode_bound(type, current ? statistics->min : statistics->signed_min, arena,
						&bounds->min) &&
		   decode_bound(type, current ? statistics->max : statistics->signed_max, arena,
						&bounds->max);
}

static ColumnSource *
open_column(ColumnarReader *columnar, int field, Fault *fault)
{
	const ParquetReader *reader = (ParquetReader *) columnar;
	const ParquetNode *node = &reader->schema.root.children[field];

	if (parquet_node_is_flat(node))
		return parquet_open_flat(&columnar->file, node, reader->chunks, fault);
	return parquet_open_nested(&columnar->file, &reader->schema, node, reader->chunks, fault);
}

Reader *
parquet_open(const ReadRequest *request, Fault *fault)
{
	static const ColumnarFormat parquet = {
		.kind = FORMAT_PARQUET,
		.name = "Parquet",
		.reader_size = sizeof(ParquetReader),
		.read_footer = read_footer,
		.next_group = next_group,
		.get_bounds = get_bounds,
		.open_column = open_column,
	};

	return columnar_open(&parquet, request, fault);
}

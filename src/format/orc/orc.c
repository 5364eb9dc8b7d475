/*
 * orc.c
 *	  The ORC reader: the file's tail and its stripes.
 *
 * A file ends with the stripes' statistics, the footer, the postscript, and one byte with the
 * postscript's length.  The statistics are read only if the caller can use them.
 */
#include "format/orc/column.h"
#include "format/orc/statistics.h"
#include "format/typed_value.h"

/* Fields of PostScript, Footer, Metadata and their parts in orc_proto.proto. */
enum
{
	POSTSCRIPT_FOOTER_LENGTH = 1,
	POSTSCRIPT_COMPRESSION,
	POSTSCRIPT_CHUNK_SIZE,
	POSTSCRIPT_VERSION,
	POSTSCRIPT_METADATA_LENGTH,
	POSTSCRIPT_WRITER_VERSION,
	POSTSCRIPT_MAGIC = 8000,
	FOOTER_STRIPES = 3,
	FOOTER_ROWS = 6,
	FOOTER_WRITER = 9,
	FOOTER_CALENDAR = 11,
	METADATA_STRIPES = 1,
	STRIPE_COLUMNS = 1
};

#define CALENDAR_UNKNOWN 0
#define CALENDAR_JULIAN_GREGORIAN 1
#define WRITER_JAVA 0
#define DEFAULT_CHUNK_SIZE ((uint64_t) 256 * 1024)

/* By CompressionKind. */
static const Codec codecs[] = {CODEC_NONE,	  CODEC_DEFLATE, CODEC_SNAPPY, CODEC_LZO,
							   CODEC_LZ4_RAW, CODEC_ZSTD,	 CODEC_BROTLI};

typedef struct OrcReader
{
	ColumnarReader columnar;
	OrcSchema schema;
	Stripe stripe;
	Proto stripes; /* the footer, from the next stripe's entry on */
	Proto stripe_statistics;
	Proto *statistics; /* by column, of the current stripe; NULL if they are not used */
} OrcReader;

/* The oldest files lack the magic here, but begin with the footer's length and name a codec. */
static bool
is_postscript(Proto postscript)
{
	Proto magic = proto_get(postscript, POSTSCRIPT_MAGIC).bytes;

	if (postscript.next == NULL || proto_count(postscript, POSTSCRIPT_FOOTER_LENGTH) != 1)
		return false;
	if (magic.next != NULL)
		return proto_length(magic) == 3 && memcmp(magic.next, "ORC", 3) == 0;
	return proto_count(postscript, POSTSCRIPT_COMPRESSION) == 1 &&
		   *postscript.next == POSTSCRIPT_FOOTER_LENGTH << 3;
}

static bool
find_postscript(ColumnarFile *file, Proto *postscript, Fault *fault)
{
	const Bytes *tail = &file->tail.bytes;
	size_t length = tail->length > 0 ? (uint8_t) tail->data[tail->length - 1] : 0;

	if (length < tail->length)
	{
		postscript->end = (const uint8_t *) tail->data + tail->length - 1;
		postscript->next = postscript->end - length;
	}
	return is_postscript(*postscript) || file_lacks_footer(file, "ORC", fault);
}

static bool
settle_compression(StreamContext *streams, Proto postscript, Fault *fault)
{
	uint64_t codec = proto_get(postscript, POSTSCRIPT_COMPRESSION).number;
	uint64_t chunk_size = proto_get(postscript, POSTSCRIPT_CHUNK_SIZE).number;

	if (codec >= sizeof(codecs) / sizeof(codecs[0]))
		return fault_set(fault, FAULT_UNSUPPORTED, "ORC codec %llu is not supported",
						 (unsigned long long) codec);
	streams->codec = codecs[codec];
	chunk_size = chunk_size == 0 ? DEFAULT_CHUNK_SIZE : chunk_size;
	streams->chunk_size = chunk_size < MAX_BLOCK_BYTES ? chunk_size : MAX_BLOCK_BYTES;
	return true;
}

/* Java's writer uses the legacy calendar unless it says otherwise; the others never do. */
static OrcWriter
describe_writer(Proto postscript, Proto footer, RebaseMode option)
{
	uint64_t calendar = proto_get(footer, FOOTER_CALENDAR).number;
	bool is_java = proto_get(footer, FOOTER_WRITER).number == WRITER_JAVA;
	bool legacy =
		calendar == CALENDAR_JULIAN_GREGORIAN || (calendar == CALENDAR_UNKNOWN && is_java);
	uint64_t version = proto_get(postscript, POSTSCRIPT_WRITER_VERSION).number;
	uint64_t major = 0;

	proto_next_number(&postscript, POSTSCRIPT_VERSION, &(ProtoField){0}, &major);
	return (OrcWriter){.is_java = is_java,
					   .version = version,
					   .short_decimals = major > 0,
					   .rebase = rebase_mode_settle(option, legacy)};
}

/* Reads the section of the tail that ends at "end", and moves that to its start. */
static bool
read_section(OrcReader *reader, int64_t *end, uint64_t length, Proto *section, Fault *fault)
{
	if (length > (uint64_t) *end)
		return file_damaged(&reader->columnar.file, "postscript", fault);
	*end -= (int64_t) length;
	return stream_read_all(&reader->stripe.streams, *end, (int64_t) length,
						   &reader->columnar.reader.arena, section, fault);
}

/* The stripes must bear out the count even if no column is read. */
static bool
count_stripes(OrcReader *reader, Proto footer, Fault *fault)
{
	ProtoField total = proto_get(footer, FOOTER_ROWS);
	uint64_t rows = 0;

	reader->stripes = footer;
	for (ProtoField entry; proto_find(&footer, FOOTER_STRIPES, &entry);)
	{
		rows += stripe_start(&reader->stripe, entry.bytes);
		reader->columnar.group_count++;
	}
	return total.id == 0 || total.number == rows ||
		   file_damaged(&reader->columnar.file, "row count", fault);
}

static bool
read_statistics(OrcReader *reader, int64_t end, uint64_t length, Fault *fault)
{
	ColumnarReader *columnar = &reader->columnar;

	if (!read_section(reader, &end, length, &reader->stripe_statistics, fault))
		return false;
	if (proto_count(reader->stripe_statistics, METADATA_STRIPES) != columnar->group_count)
		return true;
	reader->statistics = columnar_allocate(columnar, reader->schema.count, sizeof(Proto), fault);
	return reader->statistics != NULL;
}

static bool
read_footer(ColumnarReader *columnar, Fault *fault)
{
	OrcReader *reader = (OrcReader *) columnar;
	const ReadRequest *request = &columnar->request;
	Proto postscript = {0};
	Proto footer = {0};

	reader->stripe.streams.file = &columnar->file;
	reader->stripe.zones = request->zones;
	if (!find_postscript(&columnar->file, &postscript, fault) ||
		!settle_compression(&reader->stripe.streams, postscript, fault))
		return false;

	int64_t end = columnar->file.size - 1 - (int64_t) proto_length(postscript);

	if (!read_section(reader, &end, proto_get(postscript, POSTSCRIPT_FOOTER_LENGTH).number, &footer,
					  fault) ||
		!orc_schema_read(&reader->schema, columnar, footer, fault) ||
		!count_stripes(reader, footer, fault))
		return false;
	reader->stripe.writer = describe_writer(postscript, footer, request->options->datetime_rebase);
	return request->may_match == NULL ||
		   read_statistics(reader, end, proto_get(postscript, POSTSCRIPT_METADATA_LENGTH).number,
						   fault);
}

static bool
next_group(ColumnarReader *columnar, Fault *fault)
{
	OrcReader *reader = (OrcReader *) columnar;
	ProtoField entry;
	ProtoField column;

	proto_find(&reader->stripes, FOOTER_STRIPES, &entry);
	columnar->rows_left = stripe_start(&reader->stripe, entry.bytes);
	if (reader->statistics == NULL)
		return true;
	proto_find(&reader->stripe_statistics, METADATA_STRIPES, &entry);
	for (int id = 0; id < reader->schema.count; id++)
		reader->statistics[id] =
			proto_find(&entry.bytes, STRIPE_COLUMNS, &column) ? column.bytes : (Proto){0};
	return true;
}

static bool
get_bounds(ColumnarReader *columnar, int field, Bounds *bounds)
{
	const OrcReader *reader = (OrcReader *) columnar;
	const OrcType *type = reader->schema.fields[field];

	return reader->statistics != NULL &&
		   orc_read_bounds(reader->statistics[type->id], type, &reader->stripe.writer, bounds);
}

static ColumnSource *
open_column(ColumnarReader *columnar, int field, Fault *fault)
{
	OrcReader *reader = (OrcReader *) columnar;
	Stripe *stripe = &reader->stripe;

	if (stripe->layouts == NULL && !stripe_read_footer(stripe, reader->schema.count, fault))
		return NULL;
	return orc_open_field(stripe, reader->schema.fields[field], fault);
}

Reader *
orc_open(const ReadRequest *request, Fault *fault)
{
	static const ColumnarFormat orc = {
		.kind = FORMAT_ORC,
		.name = "ORC",
		.reader_size = sizeof(OrcReader),
		.read_footer = read_footer,
		.next_group = next_group,
		.get_bounds = get_bounds,
		.open_column = open_column,
	};

	return columnar_open(&orc, request, fault);
}

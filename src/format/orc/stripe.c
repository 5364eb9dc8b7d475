/*
 * stripe.c
 *	  An ORC stripe: where each column's streams are, and how they are encoded.
 *
 * The stripe's own footer lists its streams in the order in which they lie.  It is read only when a
 * column is opened, so a stripe that is skipped costs no read at all.
 */
#include "format/orc/stripe.h"

/* Fields of StripeInformation, StripeFooter, Stream and ColumnEncoding in orc_proto.proto. */
enum
{
	STRIPE_OFFSET = 1,
	STRIPE_INDEX_LENGTH,
	STRIPE_DATA_LENGTH,
	STRIPE_FOOTER_LENGTH,
	STRIPE_ROWS,
	FOOTER_STREAMS = 1,
	FOOTER_COLUMNS,
	FOOTER_ZONE,
	ENTRY_KIND = 1,
	ENTRY_COLUMN,
	ENTRY_LENGTH,
	ENCODING_KIND = 1,
	ENCODING_DICTIONARY_SIZE
};

/* ColumnEncoding.Kind is these two bits. */
#define ENCODED_WITH_DICTIONARY 1
#define ENCODED_WITH_V2 2

int64_t
stripe_start(Stripe *stripe, Proto information)
{
	stripe->information = information;
	stripe->layouts = NULL;
	return (int64_t) proto_get(information, STRIPE_ROWS).number;
}

static bool
place_streams(ColumnLayout *layouts, int column_count, Proto footer, int64_t offset, int64_t end)
{
	for (ProtoField entry; proto_find(&footer, FOOTER_STREAMS, &entry);)
	{
		uint64_t kind = proto_get(entry.bytes, ENTRY_KIND).number;
		uint64_t column = proto_get(entry.bytes, ENTRY_COLUMN).number;
		uint64_t length = proto_get(entry.bytes, ENTRY_LENGTH).number;

		if (proto_count(entry.bytes, ENTRY_KIND) < 0 || length > (uint64_t) (end - offset) ||
			column >= (uint64_t) column_count)
			return false;
		if (kind < STREAM_KINDS)
		{
			layouts[column].streams[kind].offset = offset;
			layouts[column].streams[kind].length = (int64_t) length;
		}
		offset += (int64_t) length;
	}
	return !footer.failed;
}

static bool
read_encodings(ColumnLayout *layouts, int column_count, Proto footer)
{
	for (int column = 0; column < column_count; column++)
	{
		ProtoField encoding;

		if (!proto_find(&footer, FOOTER_COLUMNS, &encoding))
			return false;

		uint64_t kind = proto_get(encoding.bytes, ENCODING_KIND).number;

		if (kind > (ENCODED_WITH_DICTIONARY | ENCODED_WITH_V2))
			return false;
		layouts[column].integers = kind & ENCODED_WITH_V2 ? RUNS_V2 : RUNS_V1;
		layouts[column].has_dictionary = kind & ENCODED_WITH_DICTIONARY;
		layouts[column].dictionary_size =
			proto_get(encoding.bytes, ENCODING_DICTIONARY_SIZE).number;
	}
	return true;
}

/* One of the entry's offsets and lengths, cut down so that their sum cannot overflow. */
static int64_t
extent_field(const Stripe *stripe, uint64_t id)
{
	uint64_t value = proto_get(stripe->information, id).number;

	return value > INT64_MAX / 4 ? INT64_MAX / 4 : (int64_t) value;
}

bool
stripe_read_footer(Stripe *stripe, int column_count, Fault *fault)
{
	ColumnarFile *file = stripe->streams.file;
	int64_t start = extent_field(stripe, STRIPE_OFFSET);
	int64_t end = start + extent_field(stripe, STRIPE_INDEX_LENGTH) +
				  extent_field(stripe, STRIPE_DATA_LENGTH);
	Proto footer = {0};

	stripe->layouts = file_allocate(file, column_count, sizeof(ColumnLayout), fault);
	if (stripe->layouts == NULL ||
		!stream_read_all(&stripe->streams, end, extent_field(stripe, STRIPE_FOOTER_LENGTH), NULL,
						 &footer, fault))
		return false;
	stripe->zone_name = proto_get(footer, FOOTER_ZONE).bytes;
	return (place_streams(stripe->layouts, column_count, footer, start, end) &&
			read_encodings(stripe->layouts, column_count, footer)) ||
		   file_damaged(file, "stripe footer", fault);
}

/* "size" bytes that begin with an open stream; only the first "zeroed" are cleared. */
static void *
open_stream(Stripe *stripe, int column, StreamKind kind, size_t size, size_t zeroed)
{
	const ColumnLayout *layout = &stripe->layouts[column];
	OrcStream *stream = arena_alloc(&stripe->streams.file->arena, size);

	if (stream == NULL)
	{
		fault_out_of_memory(&stripe->streams.fault);
		return NULL;
	}
	memset(stream, 0, zeroed);
	stream_open(stream, &stripe->streams, layout->streams[kind].offset,
				layout->streams[kind].length);
	return stream;
}

OrcStream *
stripe_open_stream(Stripe *stripe, int column, StreamKind kind)
{
	return open_stream(stripe, column, kind, sizeof(OrcStream), sizeof(OrcStream));
}

RunDecoder *
stripe_open_runs(Stripe *stripe, int column, StreamKind kind, RunEncoding encoding, bool is_signed)
{
	RunDecoder *decoder = open_stream(
		stripe, column, kind, sizeof(RunDecoder) + MAX_RUN * sizeof(int64_t), sizeof(RunDecoder));

	if (decoder != NULL)
	{
		decoder->encoding = encoding;
		decoder->is_signed = is_signed;
	}
	return decoder;
}

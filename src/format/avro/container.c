/*
 * container.c
 *	  The framing of an Avro file.
 *
 * A header or block is taken apart where it lies in the window, and again after a refill if the
 * window held too little of it.
 */
#include "format/avro/container.h"

#include <endian.h>
#include <isa-l/crc.h>

#include "base/limits.h"
#include "format/typed_value.h"

#define MAGIC "Obj\x01"
#define MAX_VARINT_BYTES 10

/* Records can take no bytes at all, so a block's size does not limit their number. */
#define MAX_BLOCK_RECORDS ((int64_t) MAX_BLOCK_BYTES)

typedef struct Cursor
{
	const uint8_t *next;
	const uint8_t *end;
	bool starved; /* it failed for lack of bytes */
} Cursor;

typedef struct Span
{
	const char *bytes;
	int64_t length;
} Span;

static Cursor
cursor_at_start(const Window *window)
{
	const uint8_t *data = (const uint8_t *) window->data;

	return (Cursor){data + window->start, data + window->end, false};
}

static bool
take_long(Cursor *cursor, int64_t *value)
{
	uint64_t encoded;

	if (!varint_read(&cursor->next, cursor->end, &encoded))
	{
		cursor->starved = cursor->end - cursor->next < MAX_VARINT_BYTES;
		return false;
	}
	*value = zigzag_decode(encoded);
	return true;
}

static bool
take_bytes(Cursor *cursor, int64_t length, Span *span)
{
	if (length < 0 || length > cursor->end - cursor->next)
	{
		cursor->starved = length >= 0;
		return false;
	}
	*span = (Span){(const char *) cursor->next, length};
	cursor->next += length;
	return true;
}

static bool
take_sized(Cursor *cursor, Span *span)
{
	int64_t length;

	return take_long(cursor, &length) && take_bytes(cursor, length, span);
}

static bool
span_is(Span span, const char *string)
{
	return (size_t) span.length == strlen(string) && memcmp(span.bytes, string, span.length) == 0;
}

/* After a cursor has failed: true if there is now more to try it on. */
static bool
read_more(Window *window, const Cursor *cursor, const char *part, Fault *fault)
{
	if (!cursor->starved)
		return fault_set(fault, FAULT_CORRUPT, "Avro %s is damaged", part);
	if (window->at_eof)
		return fault_set(fault, FAULT_TRUNCATED, "file ends inside an Avro %s", part);
	if (window_refill(window, fault))
		return true;
	if (fault->kind == FAULT_LIMIT)
		fault_set(fault, FAULT_LIMIT, "Avro %s is larger than %zu MB", part,
				  MAX_RECORD_BYTES / MEGABYTE);
	return false;
}

static bool
take_metadata_entry(AvroContainer *container, Cursor *cursor, Span *codec)
{
	Span key;
	Span value;

	if (!take_sized(cursor, &key) || !take_sized(cursor, &value))
		return false;
	if (span_is(key, "avro.codec"))
		*codec = value;
	else if (span_is(key, "avro.schema"))
	{
		container->schema = value.bytes;
		container->schema_length = value.length;
	}
	container->legacy_calendar |=
		spark_wrote_legacy_calendar(key.bytes, key.length, value.bytes, value.length, false);
	return true;
}

static bool
take_header(AvroContainer *container, Cursor *cursor, Span *codec)
{
	Span span;
	int64_t count;
	int64_t size;

	if (!take_bytes(cursor, strlen(MAGIC), &span) || !span_is(span, MAGIC))
		return false;
	do
	{
		if (!take_long(cursor, &count) || (count < 0 && !take_long(cursor, &size)))
			return false;
		for (int64_t left = count; left != 0; left += left < 0 ? 1 : -1)
		{
			if (!take_metadata_entry(container, cursor, codec))
				return false;
		}
	} while (count != 0);
	if (!take_bytes(cursor, AVRO_SYNC_BYTES, &span))
		return false;
	memcpy(container->sync, span.bytes, AVRO_SYNC_BYTES);
	return container->schema != NULL;
}

static bool
choose_codec(AvroContainer *container, Span name, Fault *fault)
{
	static const struct
	{
		const char *name;
		Codec codec;
	} codecs[] = {{"null", CODEC_NONE},		 {"deflate", CODEC_DEFLATE}, {"snappy", CODEC_SNAPPY},
				  {"zstandard", CODEC_ZSTD}, {"bzip2", CODEC_BZIP2},	 {"xz", CODEC_XZ}};

	for (size_t i = 0; i < sizeof(codecs) / sizeof(*codecs); i++)
	{
		container->codec = codecs[i].codec;
		if (span_is(name, codecs[i].name))
			return true;
	}
	fault_set(fault, FAULT_UNSUPPORTED, "Avro codec \"%.*s\" is not supported",
			  (int) (name.length < 64 ? name.length : 64), name.bytes);
	return fault_hint(fault, "The codecs are null, deflate, snappy, zstandard, bzip2 and xz.");
}

bool
avro_container_open(AvroContainer *container, Input *input, Fault *fault)
{
	Window *window = &container->window;

	if (!window_open(window, input, fault))
		return false;
	for (;;)
	{
		Cursor cursor = cursor_at_start(window);
		Span codec = {"null", strlen("null")};

		if (window->end >= strlen(MAGIC) && memcmp(window->data, MAGIC, strlen(MAGIC)) != 0)
			return fault_set(fault, FAULT_CORRUPT, "file is not an Avro container file");
		if (take_header(container, &cursor, &codec))
		{
			window->start = (const char *) cursor.next - window->data;
			return choose_codec(container, codec, fault);
		}
		if (!read_more(window, &cursor, "header", fault))
			return false;
	}
}

/* Snappy has no checksum of its own, so Avro puts one after it. */
static bool
decompress(Codec codec, Span block, Bytes *out, Fault *fault)
{
	size_t start = out->length;
	uint32_t checksum;

	if (codec != CODEC_SNAPPY)
		return codec_decompress_block(codec, block.bytes, block.length, MAX_BLOCK_BYTES, out,
									  fault);
	if ((block.length -= sizeof(checksum)) < 0)
		return fault_set(fault, FAULT_CORRUPT, "Avro block is damaged: it has no checksum");
	if (!codec_decompress_block(codec, block.bytes, block.length, MAX_BLOCK_BYTES, out, fault))
		return false;
	memcpy(&checksum, block.bytes + block.length, sizeof(checksum));
	return be32toh(checksum) ==
			   crc32_gzip_refl(0, (const uint8_t *) out->data + start, out->length - start) ||
		   fault_set(fault, FAULT_CORRUPT, "Avro block is damaged: its checksum is wrong");
}

int64_t
avro_container_read_block(AvroContainer *container, Bytes *out, Fault *fault)
{
	Window *window = &container->window;
	Cursor cursor = cursor_at_start(window);
	int64_t count;
	Span block;
	Span sync;

	while (!take_long(&cursor, &count) || !take_sized(&cursor, &block) ||
		   !take_bytes(&cursor, AVRO_SYNC_BYTES, &sync))
	{
		if (avro_container_at_end(container))
			return 0;
		if (!read_more(window, &cursor, "block", fault))
			return -1;
		cursor = cursor_at_start(window);
	}
	if (count < 0 || count > MAX_BLOCK_RECORDS ||
		memcmp(sync.bytes, container->sync, AVRO_SYNC_BYTES) != 0)
		fault_set(fault, FAULT_CORRUPT, "Avro block is damaged: its count or end mark is wrong");
	else if (decompress(container->codec, block, out, fault))
	{
		window->start = (const char *) cursor.next - window->data;
		return count;
	}
	else if (fault->kind == FAULT_TRUNCATED)
		fault->kind = FAULT_CORRUPT; /* the block is whole, so waiting will not mend it */
	return -1;
}

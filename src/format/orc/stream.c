/*
 * stream.c
 *	  One of an ORC file's streams of bytes, decompressed a chunk at a time.
 *
 * In a compressed file each chunk has a three-byte header: its length, and a bit that is set if
 * it was stored as it is.  Values run across chunks, so the unread rest of one is kept in front of
 * the next.
 */
#include "format/orc/stream.h"

#include "base/limits.h"

#define CHUNK_HEADER_BYTES 3

static const uint8_t nothing[PADDING];

void
streams_fail(StreamContext *context, const char *part)
{
	if (!streams_failed(context))
		file_damaged(context->file, part, &context->fault);
}

void
stream_open(OrcStream *stream, StreamContext *context, int64_t offset, int64_t length)
{
	stream->next = stream->end = nothing;
	stream->context = context;
	file_adopt(context->file, &stream->buffer);
	if (!streams_failed(context))
		range_open(&stream->range, context->file, offset, length, &context->fault);
}

static bool
take_stored(FileRange *range, size_t length, const uint8_t **bytes, Fault *fault)
{
	if (length > range_buffered(range) + range->unread)
		return file_damaged(range->file, "chunk length", fault);
	if (!range_fill(range, length, fault))
		return false;
	*bytes = range->next;
	range->next += length;
	return true;
}

static bool
append_chunk(OrcStream *stream, Fault *fault)
{
	const StreamContext *context = stream->context;
	const uint8_t *bytes = nothing;

	if (fault_if_interrupted(fault) ||
		!take_stored(&stream->range, CHUNK_HEADER_BYTES, &bytes, fault))
		return false;

	uint64_t header = load_le(bytes, CHUNK_HEADER_BYTES);

	return take_stored(&stream->range, header / 2, &bytes, fault) &&
		   codec_decompress_block(header & 1 ? CODEC_NONE : context->codec, (const char *) bytes,
								  header / 2, context->chunk_size, &stream->buffer.bytes, fault);
}

static void
refill_compressed(OrcStream *stream, size_t length)
{
	Fault *fault = &stream->context->fault;
	Bytes *buffer = &stream->buffer.bytes;

	buffer->length = stream->end - stream->next;
	if (buffer->length > 0)
		memmove(buffer->data, stream->next, buffer->length);
	stream->next = stream->end = nothing;
	while (buffer->length < length && range_buffered(&stream->range) + stream->range.unread > 0)
	{
		size_t before = buffer->length;

		if (!append_chunk(stream, fault) ||
			!file_account(stream->context->file, buffer->length - before, fault))
			return;
	}
	if (!bytes_reserve(buffer, PADDING))
	{
		fault_out_of_memory(fault);
		return;
	}
	stream->next = (const uint8_t *) buffer->data;
	stream->end = stream->next + buffer->length;
}

/* With no chunks, the stream's bytes are simply the range's. */
static void
refill_plain(OrcStream *stream, size_t length)
{
	FileRange *range = &stream->range;

	if (stream->next != nothing)
		range->next = stream->next;
	stream->next = stream->end = nothing;
	if (range_fill(range, length, &stream->context->fault))
	{
		stream->next = range->next;
		stream->end = range->next = range->end;
	}
}

void
stream_refill(OrcStream *stream, size_t length)
{
	if (streams_failed(stream->context) ||
		range_buffered(&stream->range) + stream->range.unread == 0)
		return;
	if (stream->context->codec == CODEC_NONE)
		refill_plain(stream, length);
	else
		refill_compressed(stream, length);
}

const uint8_t *
stream_take(OrcStream *stream, size_t length)
{
	stream_want(stream, length);
	if ((size_t) (stream->end - stream->next) < length)
	{
		streams_fail(stream->context, "stream length");
		return NULL;
	}
	stream->next += length;
	return stream->next - length;
}

bool
stream_read_all(StreamContext *context, int64_t offset, int64_t length, Arena *arena,
				Proto *message, Fault *fault)
{
	OrcStream *stream = file_allocate(context->file, 1, sizeof(OrcStream), fault);

	if (stream == NULL)
		return false;
	stream_open(stream, context, offset, length);

	/* One request, however many chunks there are. */
	if ((uint64_t) length <= MAX_BLOCK_BYTES && !streams_failed(context) &&
		range_fill(&stream->range, length, &context->fault))
		stream_refill(stream, MAX_BLOCK_BYTES + 1);
	if (!streams_check(context, fault))
		return false;

	size_t size = stream->end - stream->next;

	if ((uint64_t) length > MAX_BLOCK_BYTES || size > MAX_BLOCK_BYTES)
		return fault_set(fault, FAULT_LIMIT, "ORC metadata is larger than %zu MB",
						 MAX_BLOCK_BYTES / MEGABYTE);

	const uint8_t *bytes = stream->next;

	if (arena != NULL &&
		(bytes = (uint8_t *) arena_copy(arena, (const char *) bytes, size)) == NULL)
		return fault_out_of_memory(fault);
	*message = (Proto){.next = bytes, .end = bytes + size};
	return true;
}

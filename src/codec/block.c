/*
 * block.c
 *	  Decompression of the blocks inside Parquet, ORC and Avro files.
 *
 * A codec that has a stream form is run through its stream, and the others in one call.  The
 * output grows as it is needed, so a generous limit costs nothing, and a caller that knows the size
 * saves the copying by reserving it first.
 */
#include "codec/codec.h"

#include <brotli/decode.h>
#include <limits.h>
#include <lz4.h>
#include <snappy-c.h>

#include "base/limits.h"
#include "codec/lzo.h"

/* Neither LZ4 nor LZO gets more than this many bytes out of one. */
#define MAX_LZ_RATIO 256

/* Returns the size of the content, or a negative number if it is damaged or does not fit. */
typedef int (*OneShotDecoder)(const char *block, char *out, int length, int capacity);

static bool
too_large(size_t limit, Fault *fault)
{
	/* A lower limit is a size that the file itself stated. */
	if (limit >= MAX_BLOCK_BYTES)
		return fault_set(fault, FAULT_LIMIT, "block is larger than %zu MB once decompressed",
						 MAX_BLOCK_BYTES / MEGABYTE);
	return fault_set(fault, FAULT_CORRUPT, "compressed block holds more than %zu bytes", limit);
}

static bool
damaged(const char *codec, Fault *fault)
{
	return fault_set(fault, FAULT_CORRUPT, "%s block is damaged", codec);
}

/* Makes some room, and says how much there is; one byte past "most" shows that there is more. */
static size_t
make_room(Bytes *out, size_t block_length, size_t most)
{
	if (out->capacity - out->length < 2 && !bytes_grow(out, block_length))
		return 0;

	size_t room = out->capacity - out->length - 1;

	return room > most ? most + 1 : room;
}

static bool
drain_stream(Input *stream, size_t length, size_t limit, Bytes *out, Fault *fault)
{
	for (size_t total = 0; total <= limit;)
	{
		size_t room = make_room(out, length, limit - total);

		if (room == 0)
			return fault_out_of_memory(fault);

		ssize_t count = stream->read(stream, out->data + out->length, room, fault);

		if (count <= 0)
			return count == 0;
		out->length += count;
		total += count;
	}
	return too_large(limit, fault);
}

static bool
decompress_stream(Codec codec, const char *block, size_t length, size_t limit, Bytes *out,
				  Fault *fault)
{
	MemoryInput memory;
	Input *stream =
		codec_open_stream(codec, memory_input_init(&memory, block, length, length), fault);

	if (stream == NULL)
		return false;

	bool ok = drain_stream(stream, length, limit, out, fault);

	stream->close(stream);

	/* The whole block is here, so waiting for the rest of it would not help. */
	if (!ok && fault->kind == FAULT_TRUNCATED)
		return fault_set(fault, FAULT_CORRUPT, "compressed block ends too early");
	return ok;
}

static bool
drain_brotli(BrotliDecoderState *state, const uint8_t *next, size_t left, size_t limit, Bytes *out,
			 Fault *fault)
{
	for (size_t total = 0;;)
	{
		size_t room = make_room(out, left, limit - total);

		if (room == 0)
			return fault_out_of_memory(fault);

		uint8_t *target = (uint8_t *) out->data + out->length;
		BrotliDecoderResult result =
			BrotliDecoderDecompressStream(state, &left, &next, &room, &target, &total);

		out->length = (char *) target - out->data;
		if (total > limit)
			return too_large(limit, fault);
		if (result != BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT)
			return result == BROTLI_DECODER_RESULT_SUCCESS || damaged("brotli", fault);
	}
}

static bool
decompress_brotli(const char *block, size_t length, size_t limit, Bytes *out, Fault *fault)
{
	BrotliDecoderState *state = BrotliDecoderCreateInstance(NULL, NULL, NULL);

	if (state == NULL)
		return fault_out_of_memory(fault);

	bool ok = drain_brotli(state, (const uint8_t *) block, length, limit, out, fault);

	BrotliDecoderDestroyInstance(state);
	return ok;
}

static bool
decompress_snappy(const char *block, size_t length, size_t limit, Bytes *out, Fault *fault)
{
	size_t size;

	if (snappy_uncompressed_length(block, length, &size) != SNAPPY_OK)
		return damaged("snappy", fault);
	if (size > limit)
		return too_large(limit, fault);
	if (!bytes_reserve(out, size))
		return fault_out_of_memory(fault);
	if (snappy_uncompress(block, length, out->data + out->length, &size) != SNAPPY_OK)
		return damaged("snappy", fault);
	out->length += size;
	return true;
}

/* These blocks do not state their size, so they get room for the most that they could hold. */
static bool
decompress_unsized(OneShotDecoder decode, const char *codec, const char *block, size_t length,
				   size_t limit, Bytes *out, Fault *fault)
{
	size_t room = limit / MAX_LZ_RATIO < length ? limit : length * MAX_LZ_RATIO;

	if (length > INT_MAX || room > INT_MAX)
		return too_large(INT_MAX, fault);
	if (!bytes_reserve(out, room))
		return fault_out_of_memory(fault);

	int size = decode(block, out->data + out->length, (int) length, (int) room);

	if (size < 0)
		return damaged(codec, fault);
	out->length += size;
	return true;
}

bool
codec_decompress_block(Codec codec, const char *block, size_t length, size_t limit, Bytes *out,
					   Fault *fault)
{
	switch (codec)
	{
		case CODEC_NONE:
			if (length > limit)
				return too_large(limit, fault);
			bytes_append(out, block, length);
			return !out->failed || fault_out_of_memory(fault);
		case CODEC_BROTLI:
			return decompress_brotli(block, length, limit, out, fault);
		case CODEC_SNAPPY:
			return decompress_snappy(block, length, limit, out, fault);
		case CODEC_LZ4_RAW:
			return decompress_unsized(LZ4_decompress_safe, "LZ4", block, length, limit, out, fault);
		case CODEC_LZO:
			return decompress_unsized(lzo_decode, "LZO", block, length, limit, out, fault);
		default:
			return decompress_stream(codec, block, length, limit, out, fault);
	}
}

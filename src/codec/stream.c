/*
 * stream.c
 *	  A compressed Input, read as what it holds.
 *
 * A file is one or more frames (gzip calls them members), as "cat" or a parallel compressor leaves
 * them.  Zeros may pad a frame.  Anything else after one must be another frame, since to ignore it
 * could lose rows.
 */
#include <stdlib.h>

#include "base/limits.h"
#include "codec/decompressor.h"

#define COMPRESSED_BUFFER_BYTES (MEGABYTE / 8)
#define MAX_READ_BYTES (64 * MEGABYTE)

typedef struct CodecStream
{
	Input input;
	Input *compressed;
	Codec codec;
	const Decompressor *decompressor;
	void *state;
	Transfer transfer;
	bool in_frame;
	bool compressed_ended;
	size_t buffer_size;
	char buffer[];
} CodecStream;

const char *
codec_name(Codec codec)
{
	static const char *const names[] = {
		[CODEC_NONE] = "uncompressed", [CODEC_GZIP] = "gzip",	  [CODEC_DEFLATE] = "deflate",
		[CODEC_ZSTD] = "zstd",		   [CODEC_BZIP2] = "bzip2",	  [CODEC_XZ] = "xz",
		[CODEC_LZ4_FRAME] = "LZ4",	   [CODEC_BROTLI] = "Brotli", [CODEC_SNAPPY] = "Snappy",
		[CODEC_LZ4_RAW] = "LZ4",	   [CODEC_LZO] = "LZO",
	};

	return names[codec];
}

/* "BZh9" could begin a text, so the mark of the first block, or of the end, must follow. */
static bool
is_bzip2(const char *head, size_t length)
{
	size_t mark_length = length < 10 ? length - 4 : 6;

	return memcmp(head, "BZh", 3) == 0 && head[3] >= '1' && head[3] <= '9' &&
		   (memcmp(head + 4, "\x31\x41\x59\x26\x53\x59", mark_length) == 0 ||
			memcmp(head + 4, "\x17\x72\x45\x38\x50\x90", mark_length) == 0);
}

Codec
codec_from_magic(const char *head, size_t length)
{
	if (length >= 2 && memcmp(head, "\x1F\x8B", 2) == 0)
		return CODEC_GZIP;
	if (length < 4)
		return CODEC_NONE;

	/* pzstd begins with a skippable frame. */
	if (memcmp(head, "\x28\xB5\x2F\xFD", 4) == 0 ||
		((head[0] & 0xF0) == 0x50 && memcmp(head + 1, "\x2A\x4D\x18", 3) == 0))
		return CODEC_ZSTD;
	if (memcmp(head, "\xFD\x37\x7A\x58", 4) == 0)
		return CODEC_XZ;
	if (memcmp(head, "\x04\x22\x4D\x18", 4) == 0)
		return CODEC_LZ4_FRAME;
	return is_bzip2(head, length) ? CODEC_BZIP2 : CODEC_NONE;
}

static bool
refill_if_empty(CodecStream *stream, Fault *fault)
{
	if (stream->transfer.in_left > 0 || stream->compressed_ended)
		return true;
	if (fault_if_interrupted(fault))
		return false;

	ssize_t count =
		stream->compressed->read(stream->compressed, stream->buffer, stream->buffer_size, fault);

	if (count < 0)
		return false;
	stream->transfer.in = stream->buffer;
	stream->transfer.in_left = count;
	stream->compressed_ended = count == 0;
	return true;
}

static bool
begin_frame(CodecStream *stream, Fault *fault)
{
	stream->in_frame = true;
	return stream->decompressor->begin_frame(stream->state) || fault_out_of_memory(fault);
}

static bool
seek_next_frame(CodecStream *stream, Fault *fault)
{
	Transfer *transfer = &stream->transfer;

	/* Raw deflate has no frames, and some Avro writers leave part of a zlib trailer after it. */
	if (stream->codec == CODEC_DEFLATE)
		transfer->in_left = 0;
	for (; transfer->in_left > 0 && *transfer->in == 0; transfer->in_left--)
		transfer->in++;
	return transfer->in_left == 0 || begin_frame(stream, fault);
}

static bool
continue_frame(CodecStream *stream, Fault *fault)
{
	Transfer before = stream->transfer;
	StepResult result = stream->decompressor->step(stream->state, &stream->transfer, fault);

	stream->in_frame = result != STEP_FRAME_END;
	if (result != STEP_MORE)
		return result == STEP_FRAME_END;
	if (stream->transfer.in_left < before.in_left || stream->transfer.out_left < before.out_left)
		return true;
	if (!stream->compressed_ended)
		return fault_set(fault, FAULT_CORRUPT, "%s data is damaged", codec_name(stream->codec));
	return fault_set(fault, FAULT_TRUNCATED, "%s data is cut off", codec_name(stream->codec));
}

static ssize_t
stream_read(Input *input, char *buffer, size_t capacity, Fault *fault)
{
	CodecStream *stream = (CodecStream *) input;
	Transfer *transfer = &stream->transfer;

	transfer->out = buffer;
	transfer->out_left = capacity < MAX_READ_BYTES ? capacity : MAX_READ_BYTES;
	while (capacity > 0 && transfer->out == buffer &&
		   (stream->in_frame || !stream->compressed_ended))
	{
		if (!refill_if_empty(stream, fault) ||
			!(stream->in_frame ? continue_frame(stream, fault) : seek_next_frame(stream, fault)))
			return -1;
	}
	return transfer->out - buffer;
}

static void
stream_close(Input *input)
{
	CodecStream *stream = (CodecStream *) input;

	if (stream->state != NULL && stream->decompressor->release != NULL)
		stream->decompressor->release(stream->state);
	free(stream->state);
	free(stream);
}

Input *
codec_open_stream(Codec codec, Input *compressed, Fault *fault)
{
	const Decompressor *decompressor = decompressor_for(codec);
	size_t buffer_size = COMPRESSED_BUFFER_BYTES;

	if (decompressor == NULL)
	{
		fault_set(fault, FAULT_UNSUPPORTED, "%s data is not a stream", codec_name(codec));
		return NULL;
	}
	if (compressed->size > 0 && (uint64_t) compressed->size < buffer_size)
		buffer_size = compressed->size;

	CodecStream *stream = malloc(sizeof(CodecStream) + buffer_size);

	if (stream == NULL)
	{
		fault_out_of_memory(fault);
		return NULL;
	}
	*stream = (CodecStream){
		.input = {.read = stream_read, .close = stream_close, .size = -1},
		.compressed = compressed,
		.codec = codec,
		.decompressor = decompressor,
		.state = calloc(1, decompressor->state_size),
		.buffer_size = buffer_size,
	};
	if (stream->state == NULL ? fault_out_of_memory(fault) : begin_frame(stream, fault))
		return &stream->input;
	stream_close(&stream->input);
	return NULL;
}

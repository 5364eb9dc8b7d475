/*
 * stream.h
 *	  One of an ORC file's streams of bytes, decompressed a chunk at a time.
 *
 * Streams are read a value at a time in tight loops.  So a failure is only recorded, the decoders
 * go on yielding zeros, and the caller asks once, at the end.
 */
#ifndef FORMAT_ORC_STREAM_H
#define FORMAT_ORC_STREAM_H

#include "codec/codec.h"
#include "format/columnar/file.h"
#include "format/orc/protobuf.h"

/* What all of a file's streams share. */
typedef struct StreamContext
{
	ColumnarFile *file;
	Codec codec;
	size_t chunk_size;
	Fault fault; /* the first failure of any of them */
} StreamContext;

/* The caller consumes bytes by moving "next".  Padding follows "end". */
typedef struct OrcStream
{
	const uint8_t *next;
	const uint8_t *end;
	StreamContext *context;
	FileRange range;
	Scratch buffer;
} OrcStream;

/* The stream must be zeroed, and stay where it is until the group ends. */
extern void stream_open(OrcStream *stream, StreamContext *context, int64_t offset, int64_t length);

/* Buffers "length" bytes, or all that are left.  What was buffered before may move. */
extern void stream_refill(OrcStream *stream, size_t length);

/* Consumes exactly "length" bytes, which last until the next call; or fails and returns NULL. */
extern const uint8_t *stream_take(OrcStream *stream, size_t length);

/* A whole stream of metadata.  It is copied to the arena, or without one lasts for the group. */
extern bool stream_read_all(StreamContext *context, int64_t offset, int64_t length, Arena *arena,
							Proto *message, Fault *fault);

/* Records that this part of the file is invalid, unless there was a failure before. */
extern void streams_fail(StreamContext *context, const char *part);

static inline bool
streams_failed(const StreamContext *context)
{
	return context->fault.kind != FAULT_NONE;
}

/* False, with the fault, if any stream has failed. */
static inline bool
streams_check(const StreamContext *context, Fault *fault)
{
	if (streams_failed(context))
		*fault = context->fault;
	return !streams_failed(context);
}

static inline void
stream_want(OrcStream *stream, size_t length)
{
	if ((size_t) (stream->end - stream->next) < length)
		stream_refill(stream, length);
}

#endif

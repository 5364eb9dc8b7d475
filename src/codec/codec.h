/*
 * codec.h
 *	  Decompression, of whole files as streams and of the blocks inside binary formats.
 */
#ifndef CODEC_CODEC_H
#define CODEC_CODEC_H

#include "base/bytes.h"
#include "base/input.h"

typedef enum Codec
{
	CODEC_NONE,
	CODEC_GZIP,	   /* one or more members */
	CODEC_DEFLATE, /* raw, with no header */
	CODEC_ZSTD,
	CODEC_BZIP2,
	CODEC_XZ,
	CODEC_LZ4_FRAME,

	/* These have no stream form. */
	CODEC_BROTLI,
	CODEC_SNAPPY,
	CODEC_LZ4_RAW,
	CODEC_LZO
} Codec;

/* As messages spell it. */
extern const char *codec_name(Codec codec);

/* The codec that a file's first bytes announce. */
extern Codec codec_from_magic(const char *head, size_t length);

/* Data that stops before the codec's end mark is FAULT_TRUNCATED. */
extern Input *codec_open_stream(Codec codec, Input *compressed, Fault *fault);

/* Appends the block's content to "out"; more than "limit" bytes of it is a fault. */
extern bool codec_decompress_block(Codec codec, const char *block, size_t length, size_t limit,
								   Bytes *out, Fault *fault);

#endif

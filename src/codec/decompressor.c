/*
 * decompressor.c
 *	  The compression libraries' streaming calls behind one interface.
 *
 * Deflate is read by ISA-L, which is about three times as fast as zlib and, unlike libdeflate, does
 * not need the whole file in memory.
 */
#include "codec/decompressor.h"

#include <bzlib.h>
#include <isa-l/igzip_lib.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/limits.h"

static void
advance(Transfer *transfer, size_t in_left, size_t out_left)
{
	transfer->in += transfer->in_left - in_left;
	transfer->out += transfer->out_left - out_left;
	transfer->in_left = in_left;
	transfer->out_left = out_left;
}

static StepResult
damaged(Codec codec, const char *reason, Fault *fault)
{
	fault_set(fault, FAULT_CORRUPT, "%s data is damaged: %s", codec_name(codec), reason);
	return STEP_FAILED;
}

static StepResult
history_too_large(Codec codec, Fault *fault)
{
	fault_set(fault, FAULT_LIMIT, "%s data needs more than %zu MB of memory to decompress",
			  codec_name(codec), MAX_HISTORY_BYTES / MEGABYTE);
	fault_hint(fault, "Compress the file with a smaller window or dictionary.");
	return STEP_FAILED;
}

static StepResult
out_of_memory(Fault *fault)
{
	fault_out_of_memory(fault);
	return STEP_FAILED;
}

/* gzip and deflate */

typedef struct Inflater
{
	struct inflate_state isal;
	struct isal_gzip_header header;
	bool in_header;
} Inflater;

static bool
deflate_begin(void *state)
{
	isal_inflate_init(&((Inflater *) state)->isal);
	return true;
}

static bool
gzip_begin(void *state)
{
	Inflater *inflater = state;

	isal_inflate_init(&inflater->isal);
	isal_gzip_header_init(&inflater->header);
	inflater->isal.crc_flag = ISAL_GZIP_NO_HDR_VER;
	inflater->in_header = true;
	return true;
}

/* isal_inflate() can read the header too, but forgets its flags if it spans two calls. */
static int
inflate_some(Inflater *inflater)
{
	if (inflater->in_header)
	{
		int status = isal_read_gzip_header(&inflater->isal, &inflater->header);

		if (status != ISAL_DECOMP_OK)
			return status;
		inflater->in_header = false;
	}
	return isal_inflate(&inflater->isal);
}

static StepResult
inflate_step(void *state, Transfer *transfer, Fault *fault)
{
	struct inflate_state *isal = &((Inflater *) state)->isal;
	Codec codec = isal->crc_flag == ISAL_DEFLATE ? CODEC_DEFLATE : CODEC_GZIP;

	isal->next_in = (uint8_t *) transfer->in;
	isal->avail_in = transfer->in_left;
	isal->next_out = (uint8_t *) transfer->out;
	isal->avail_out = transfer->out_left;

	int status = inflate_some(state);

	if (status == ISAL_INCORRECT_CHECKSUM)
		return damaged(codec, "wrong checksum", fault);
	if (status == ISAL_INVALID_WRAPPER || status == ISAL_UNSUPPORTED_METHOD)
		return damaged(codec, "invalid header", fault);
	if (status < 0)
		return damaged(codec, "invalid block", fault);
	advance(transfer, isal->avail_in, isal->avail_out);
	return isal->block_state == ISAL_BLOCK_FINISH ? STEP_FRAME_END : STEP_MORE;
}

/* zstd */

/* Making a context takes longer than decoding a small block, so one of modest size is kept. */
static ZSTD_DCtx *spare_zstd_context;

static bool
zstd_begin(void *state)
{
	ZSTD_DCtx **context = state;

	if (*context == NULL)
	{
		*context = spare_zstd_context;
		spare_zstd_context = NULL;
	}

	if (*context == NULL && (*context = ZSTD_createDCtx()) != NULL)
		ZSTD_DCtx_setParameter(*context, ZSTD_d_windowLogMax, __builtin_ctzll(MAX_HISTORY_BYTES));
	return *context != NULL;
}

static StepResult
zstd_step(void *state, Transfer *transfer, Fault *fault)
{
	ZSTD_inBuffer in = {transfer->in, transfer->in_left, 0};
	ZSTD_outBuffer out = {transfer->out, transfer->out_left, 0};
	size_t status = ZSTD_decompressStream(*(ZSTD_DCtx **) state, &out, &in);

	switch (ZSTD_getErrorCode(status))
	{
		case ZSTD_error_no_error:
			advance(transfer, in.size - in.pos, out.size - out.pos);
			return status == 0 ? STEP_FRAME_END : STEP_MORE;
		case ZSTD_error_frameParameter_windowTooLarge:
			return history_too_large(CODEC_ZSTD, fault);
		case ZSTD_error_memory_allocation:
			return out_of_memory(fault);
		default:
			return damaged(CODEC_ZSTD, ZSTD_getErrorName(status), fault);
	}
}

static void
zstd_release(void *state)
{
	ZSTD_DCtx *context = *(ZSTD_DCtx **) state;

	if (spare_zstd_context == NULL && context != NULL && ZSTD_sizeof_DCtx(context) < MEGABYTE &&
		!ZSTD_isError(ZSTD_DCtx_reset(context, ZSTD_reset_session_only)))
		spare_zstd_context = context;
	else
		ZSTD_freeDCtx(context);
}

/* bzip2 */

static void
bzip2_release(void *state)
{
	BZ2_bzDecompressEnd(state);
}

static bool
bzip2_begin(void *state)
{
	bzip2_release(state);
	return BZ2_bzDecompressInit(state, 0, 0) == BZ_OK;
}

static StepResult
bzip2_step(void *state, Transfer *transfer, Fault *fault)
{
	bz_stream *stream = state;

	stream->next_in = transfer->in;
	stream->avail_in = transfer->in_left;
	stream->next_out = transfer->out;
	stream->avail_out = transfer->out_left;

	int status = BZ2_bzDecompress(stream);

	if (status == BZ_MEM_ERROR)
		return out_of_memory(fault);
	if (status < 0)
		return damaged(CODEC_BZIP2,
					   status == BZ_DATA_ERROR_MAGIC ? "invalid header" : "invalid block", fault);
	advance(transfer, stream->avail_in, stream->avail_out);
	return status == BZ_STREAM_END ? STEP_FRAME_END : STEP_MORE;
}

/* xz */

static bool
xz_begin(void *state)
{
	/* The limit covers the decoder's tables as well as its dictionary. */
	return lzma_stream_decoder(state, MAX_HISTORY_BYTES + MEGABYTE, 0) == LZMA_OK;
}

static StepResult
xz_step(void *state, Transfer *transfer, Fault *fault)
{
	lzma_stream *stream = state;

	stream->next_in = (const uint8_t *) transfer->in;
	stream->avail_in = transfer->in_left;
	stream->next_out = (uint8_t *) transfer->out;
	stream->avail_out = transfer->out_left;

	lzma_ret status = lzma_code(stream, LZMA_RUN);

	if (status == LZMA_MEMLIMIT_ERROR)
		return history_too_large(CODEC_XZ, fault);
	if (status == LZMA_MEM_ERROR)
		return out_of_memory(fault);
	if (status != LZMA_OK && status != LZMA_STREAM_END && status != LZMA_BUF_ERROR)
		return damaged(CODEC_XZ, status == LZMA_FORMAT_ERROR ? "invalid header" : "invalid block",
					   fault);
	advance(transfer, stream->avail_in, stream->avail_out);
	return status == LZMA_STREAM_END ? STEP_FRAME_END : STEP_MORE;
}

static void
xz_release(void *state)
{
	lzma_end(state);
}

/* LZ4 frames */

static bool
lz4_begin(void *state)
{
	LZ4F_dctx **context = state;

	return *context != NULL ||
		   !LZ4F_isError(LZ4F_createDecompressionContext(context, LZ4F_VERSION));
}

static StepResult
lz4_step(void *state, Transfer *transfer, Fault *fault)
{
	size_t read = transfer->in_left;
	size_t written = transfer->out_left;
	size_t status =
		LZ4F_decompress(*(LZ4F_dctx **) state, transfer->out, &written, transfer->in, &read, NULL);

	if (LZ4F_isError(status))
		return damaged(CODEC_LZ4_FRAME, LZ4F_getErrorName(status), fault);
	advance(transfer, transfer->in_left - read, transfer->out_left - written);
	return status == 0 ? STEP_FRAME_END : STEP_MORE;
}

static void
lz4_release(void *state)
{
	LZ4F_freeDecompressionContext(*(LZ4F_dctx **) state);
}

const Decompressor *
decompressor_for(Codec codec)
{
	static const Decompressor decompressors[] = {
		[CODEC_GZIP] = {sizeof(Inflater), gzip_begin, inflate_step, NULL},
		[CODEC_DEFLATE] = {sizeof(Inflater), deflate_begin, inflate_step, NULL},
		[CODEC_ZSTD] = {sizeof(ZSTD_DCtx *), zstd_begin, zstd_step, zstd_release},
		[CODEC_BZIP2] = {sizeof(bz_stream), bzip2_begin, bzip2_step, bzip2_release},
		[CODEC_XZ] = {sizeof(lzma_stream), xz_begin, xz_step, xz_release},
		[CODEC_LZ4_FRAME] = {sizeof(LZ4F_dctx *), lz4_begin, lz4_step, lz4_release},
	};

	return codec >= CODEC_GZIP && codec <= CODEC_LZ4_FRAME ? &decompressors[codec] : NULL;
}

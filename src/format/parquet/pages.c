/*
 * pages.c
 *	  The pages of one Parquet column chunk: their headers, checksums and compression.
 */
#include "format/parquet/pages.h"

#include <zlib.h>

#include "base/limits.h"

/* A header does not state its length.  Most are tiny, but statistics can make one large. */
#define USUAL_HEADER_BYTES 256
#define MAX_HEADER_BYTES (64 * MEGABYTE)

/* More than the dictionary page's header that a short size leaves out. */
#define SHORT_SIZE_SLACK 100

/* By CompressionCodec. */
static const struct
{
	Codec codec;
	bool hadoop_framed;
} codecs[] = {
	{CODEC_NONE, false},   {CODEC_SNAPPY, false}, {CODEC_GZIP, false}, {CODEC_LZO, true},
	{CODEC_BROTLI, false}, {CODEC_LZ4_RAW, true}, {CODEC_ZSTD, false}, {CODEC_LZ4_RAW, false},
};

bool
pages_open(PageReader *pages, ColumnarFile *file, const ColumnChunk *chunk, Fault *fault)
{
	int64_t start = chunk->data_offset;
	int64_t size = chunk->size;

	if ((uint32_t) chunk->codec >= sizeof(codecs) / sizeof(codecs[0]))
		return fault_set(fault, FAULT_UNSUPPORTED, "Parquet codec %d is not supported",
						 chunk->codec);
	pages->codec = codecs[chunk->codec].codec;
	pages->hadoop_framed = codecs[chunk->codec].hadoop_framed;

	/* Some writers put 0 for "no dictionary". */
	if (chunk->dictionary_offset > 0 && chunk->dictionary_offset < start)
		start = chunk->dictionary_offset;
	if (chunk->size_may_be_short && start >= 0 && size >= 0 && size < file->size - start)
		size = file->size - start - size > SHORT_SIZE_SLACK ? size + SHORT_SIZE_SLACK
															: file->size - start;
	return range_open(&pages->range, file, start, size, fault);
}

static bool
read_header(FileRange *range, PageHeader *header, Fault *fault)
{
	for (size_t length = USUAL_HEADER_BYTES; length <= MAX_HEADER_BYTES; length *= 4)
	{
		if (!range_fill(range, length, fault))
			return false;

		Thrift thrift = {.next = range->next, .end = range->end};

		parquet_parse_page_header(&thrift, header);
		if (!thrift.failed && header->size >= 0 && header->stored_size >= 0)
		{
			range->next = thrift.next;
			return true;
		}
		if (!thrift.ran_out || range->unread == 0)
			break;
	}
	return file_damaged(range->file, "page header", fault);
}

static bool
read_body(FileRange *range, const PageHeader *header, Fault *fault)
{
	size_t size = header->stored_size;

	if (size > range_buffered(range) + range->unread)
		return file_damaged(range->file, "page size", fault);
	if (size > MAX_BLOCK_BYTES || (size_t) header->size > MAX_BLOCK_BYTES)
		return fault_set(fault, FAULT_LIMIT, "Parquet page is larger than %zu MB",
						 MAX_BLOCK_BYTES / MEGABYTE);

	/* Taking the next header along saves a read. */
	if (range_buffered(range) < size && !range_fill(range, size + USUAL_HEADER_BYTES, fault))
		return false;
	if (header->has_checksum && crc32(0, range->next, size) != header->checksum)
		return fault_set(fault, FAULT_CORRUPT, "Parquet page does not match its checksum");
	return true;
}

const uint8_t *
pages_next(PageReader *pages, PageHeader *header, Fault *fault)
{
	FileRange *range = &pages->range;

	if (!read_header(range, header, fault) || !read_body(range, header, fault))
		return NULL;
	range->next += header->stored_size;
	return range->next - header->stored_size;
}

static bool
take_be32(const uint8_t **next, const uint8_t *end, size_t *value)
{
	if (end - *next < 4)
		return false;
	*value = __builtin_bswap32(load_le32(*next));
	*next += 4;
	return true;
}

/* Hadoop's framing: each block's size, then its pieces, each after its compressed size. */
static bool
decompress_framed(Codec codec, const uint8_t *next, const uint8_t *end, size_t size, Bytes *out)
{
	size_t total = out->length + size;
	size_t block;
	size_t piece;
	Fault ignored;

	while (next < end)
	{
		if (!take_be32(&next, end, &block) || block > total - out->length)
			return false;
		for (size_t goal = out->length + block; out->length < goal; next += piece)
		{
			if (!take_be32(&next, end, &piece) || piece > (size_t) (end - next) ||
				!codec_decompress_block(codec, (const char *) next, piece, goal - out->length, out,
										&ignored))
				return false;
		}
	}
	return out->length == total;
}

static bool
decompress(const PageReader *pages, const uint8_t *stored, size_t stored_size, size_t size,
		   Bytes *out, Fault *fault)
{
	size_t start = out->length;

	/* Writers disagree on whether these codecs are framed, and a file does not say. */
	if (pages->hadoop_framed &&
		decompress_framed(pages->codec, stored, stored + stored_size, size, out))
		return true;
	out->length = start;
	if (!codec_decompress_block(pages->codec, (const char *) stored, stored_size, size, out, fault))
		return false;
	return out->length - start == size || file_damaged(pages->range.file, "page size", fault);
}

bool
pages_decompress(PageReader *pages, const uint8_t *stored, size_t stored_size, size_t size,
				 Bytes *out, Fault *fault)
{
	if (!bytes_reserve(out, size + PADDING) || out->failed)
		return fault_out_of_memory(fault);
	if (size > 0 && !decompress(pages, stored, stored_size, size, out, fault))
		return false;
	range_trim(&pages->range);
	return file_account(pages->range.file, size, fault);
}

/*
 * pages.h
 *	  The pages of one Parquet column chunk: their headers, checksums and compression.
 */
#ifndef FORMAT_PARQUET_PAGES_H
#define FORMAT_PARQUET_PAGES_H

#include "codec/codec.h"
#include "format/columnar/file.h"
#include "format/parquet/metadata.h"

typedef struct PageReader
{
	FileRange range;
	Codec codec;
	bool hadoop_framed;
} PageReader;

extern bool pages_open(PageReader *pages, ColumnarFile *file, const ColumnChunk *chunk,
					   Fault *fault);

/* The next page's stored bytes, which are valid until the next call; or NULL. */
extern const uint8_t *pages_next(PageReader *pages, PageHeader *header, Fault *fault);

/* Replaces the content of "out" with the "size" bytes that these decompress to, and padding. */
extern bool pages_decompress(const PageReader *pages, const uint8_t *stored, size_t stored_size,
							 size_t size, Bytes *out, Fault *fault);

#endif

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

/* Appends the "size" bytes that these hold, with padding.  The stored page is then gone. */
extern bool pages_decompress(PageReader *pages, const uint8_t *stored, size_t stored_size,
							 size_t size, Bytes *out, Fault *fault);

#endif

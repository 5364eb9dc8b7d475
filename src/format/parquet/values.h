/*
 * values.h
 *	  Decoding the values of a Parquet page, in any encoding, into cells.
 */
#ifndef FORMAT_PARQUET_VALUES_H
#define FORMAT_PARQUET_VALUES_H

#include "format/parquet/packed.h"
#include "format/parquet/types.h"

typedef struct ValueDecoder ValueDecoder;

struct ValueDecoder
{
	const ParquetType *type;
	ColumnarFile *file;
	const uint8_t *dictionary; /* of fixed-width values, as they are stored */
	Cell *dictionary_cells;	   /* of the others, already converted */
	uint32_t dictionary_size;
	Scratch scratch; /* a page rewritten as PLAIN, or the last value of DELTA_BYTE_ARRAY */

	/* The current page. */
	bool (*decode)(ValueDecoder *decoder, Cell *cells, int count);
	bool uses_dictionary;
	size_t longest_prefix; /* a value can take this much more memory than it does in the page */
	const uint8_t *next;
	const uint8_t *end;
	HybridDecoder hybrid;
	DeltaDecoder numbers; /* or lengths */
	DeltaDecoder prefixes;
	Arena *arena;
};

/* Takes the PLAIN values in the scratch space's bytes as the dictionary, and uses its arena. */
extern bool values_set_dictionary(ValueDecoder *decoder, Scratch *dictionary, uint32_t count,
								  Fault *fault);

/* Starts on a page of at most "count" values.  Its bytes are followed by padding. */
extern bool values_start(ValueDecoder *decoder, int32_t encoding, const uint8_t *bytes,
						 size_t length, int32_t count, Fault *fault);

/* Up to BATCH_ROWS values, whose bytes are in the page, the dictionary or the arena. */
extern bool values_read(ValueDecoder *decoder, Cell *cells, int count, Arena *arena, Fault *fault);

/* Appends at most "count" floats or doubles in the ALP encoding as PLAIN.  False if invalid. */
extern bool alp_expand(const uint8_t *bytes, size_t length, uint32_t width, uint32_t count,
					   Bytes *out);

#endif

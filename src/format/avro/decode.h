/*
 * decode.h
 *	  Avro's binary encoding to cells.
 */
#ifndef FORMAT_AVRO_DECODE_H
#define FORMAT_AVRO_DECODE_H

#include "format/avro/schema.h"

typedef struct AvroDecoder
{
	const uint8_t *next;
	const uint8_t *end;
	RebaseMode rebase;
	Arena arena;   /* for cells that do not point into the data */
	Bytes json;	   /* or the cells of a list */
	int64_t steps; /* values nested in the current field, which may take no bytes at all */
	Fault *fault;
} AvroDecoder;

/* Decodes a record's fields; the cell of each is "stride" cells after that of the one before. */
extern bool avro_decode_fields(AvroDecoder *decoder, const AvroType *record, Cell *cells,
							   size_t stride);

#endif

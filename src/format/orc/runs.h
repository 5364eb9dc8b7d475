/*
 * runs.h
 *	  ORC's run-length encodings of bytes, booleans and integers.
 */
#ifndef FORMAT_ORC_RUNS_H
#define FORMAT_ORC_RUNS_H

#include "format/orc/stream.h"

#define MAX_RUN 512

typedef enum RunEncoding
{
	RUNS_OF_BYTES,
	RUNS_V1,
	RUNS_V2
} RunEncoding;

/* Holds one run, decoded. */
typedef struct RunDecoder
{
	OrcStream stream;
	RunEncoding encoding;
	bool is_signed;
	int position;
	int count;
	uint32_t bits; /* of a byte of booleans: those not yet taken, and how many */
	int bit_count;
	int64_t values[]; /* MAX_RUN */
} RunDecoder;

/* Decodes the next run.  After a failure, that is zeros. */
extern void runs_refill(RunDecoder *decoder);

extern void runs_read(RunDecoder *decoder, int64_t *values, int count);

/* Booleans, as 0 and 1.  Returns how many are true. */
extern int runs_read_bits(RunDecoder *decoder, uint32_t *bits, int count);

static inline int64_t
runs_next(RunDecoder *decoder)
{
	if (decoder->position == decoder->count)
		runs_refill(decoder);
	return decoder->values[decoder->position++];
}

static inline bool
runs_next_bit(RunDecoder *decoder)
{
	if (decoder->bit_count == 0)
	{
		decoder->bits = (uint8_t) runs_next(decoder);
		decoder->bit_count = 8;
	}
	return (decoder->bits >> --decoder->bit_count) & 1;
}

#endif

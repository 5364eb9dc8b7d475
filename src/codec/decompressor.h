/*
 * decompressor.h
 *	  The compression libraries' streaming calls behind one interface.  Private to codec/.
 */
#ifndef CODEC_DECOMPRESSOR_H
#define CODEC_DECOMPRESSOR_H

#include "codec/codec.h"

/* What is left to read and to fill.  Both lengths fit in 32 bits. */
typedef struct Transfer
{
	char *in;
	size_t in_left;
	char *out;
	size_t out_left;
} Transfer;

typedef enum StepResult
{
	STEP_FAILED,
	STEP_MORE,
	STEP_FRAME_END /* a frame is complete, checked, and all written out */
} StepResult;

typedef struct Decompressor
{
	size_t state_size;

	/* Before each frame; the state is all zeros before the first.  False if memory runs out. */
	bool (*begin_frame)(void *state);
	StepResult (*step)(void *state, Transfer *transfer, Fault *fault);

	/* Optional. */
	void (*release)(void *state);
} Decompressor;

/* NULL for a codec with no stream form. */
extern const Decompressor *decompressor_for(Codec codec);

#endif

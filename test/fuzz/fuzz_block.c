/*
 * fuzz_block.c
 *	  Any bytes as a compressed block of a typed format.  The first two pick the codec and the
 *	  limit.
 */
#include "check.h"
#include "codec/codec.h"
#include "codec/lzo.h"

/* Our own decoder gets a buffer with no slack, so that the first byte too many shows. */
static void
try_lzo(const char *block, size_t length, size_t limit)
{
	char *out = malloc(limit);

	CHECK(lzo_decode(block, out, (int) length, (int) limit) <= (int) limit, "too much content");
	free(out);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < 2)
		return 0;

	const char *block = (const char *) data + 2;
	size_t limit = (size_t) data[1] * data[1];
	Bytes out = {0};
	Fault fault;

	if (codec_decompress_block(data[0] % (CODEC_LZO + 1), block, size - 2, limit, &out, &fault))
		CHECK(out.length <= limit, "the limit is passed");
	bytes_free(&out);
	try_lzo(block, size - 2, limit);
	return 0;
}

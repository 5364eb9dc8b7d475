/*
 * test_block.c
 *	  Decompression of blocks: whole, over their limit, and cut short.
 */
#include <lz4.h>
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>

#include "check.h"
#include "codec/codec.h"

#define CONTENT_BYTES 100000
#define BLOCK(text) text, sizeof(text) - 1

static void
check_block(Codec codec, const char *block, size_t length, const char *content, size_t size)
{
	Bytes out = {0};
	Fault fault = {0};

	bytes_append_char(&out, '>');
	CHECK(codec_decompress_block(codec, block, length, size, &out, &fault), "%d: %s", codec,
		  fault.message);
	CHECK(out.length == size + 1 && out.data[0] == '>' && memcmp(out.data + 1, content, size) == 0,
		  "%d: other content", codec);
	CHECK(!codec_decompress_block(codec, block, length, size - 1, &out, &fault) &&
			  fault.kind == FAULT_CORRUPT,
		  "%d: passed the limit", codec);
	CHECK(codec == CODEC_NONE ||
			  (!codec_decompress_block(codec, block, length - 1, size, &out, &fault) &&
			   fault.kind == FAULT_CORRUPT),
		  "%d: took a cut block", codec);
	bytes_free(&out);
}

static void
test_library_codecs(void)
{
	static char content[CONTENT_BYTES];
	static char block[2 * CONTENT_BYTES];
	uint64_t seed = 1;
	size_t length = sizeof(block);
	uLongf zlib_length = sizeof(block);

	for (size_t i = 0; i < sizeof(content); i++)
		content[i] = random_below(&seed, 50) == 0 ? 'b' : 'a';
	check_block(CODEC_NONE, content, sizeof(content), content, sizeof(content));

	snappy_compress(content, sizeof(content), block, &length);
	check_block(CODEC_SNAPPY, block, length, content, sizeof(content));

	length = ZSTD_compress(block, sizeof(block), content, sizeof(content), 3);
	check_block(CODEC_ZSTD, block, length, content, sizeof(content));

	length = LZ4_compress_default(content, block, sizeof(content), sizeof(block));
	check_block(CODEC_LZ4_RAW, block, length, content, sizeof(content));

	/* Raw deflate is what lies between zlib's header and checksum. */
	compress((Bytef *) block, &zlib_length, (Bytef *) content, sizeof(content));
	check_block(CODEC_DEFLATE, block + 2, zlib_length - 6, content, sizeof(content));
}

static void
test_lzo(void)
{
	Bytes out = {0};
	Fault fault;

	/* Three literals; six bytes from three back, then one literal; two from two back; the end. */
	check_block(CODEC_LZO, BLOCK("\x14xyz\xa9\x00!\x04\x00\x11\x00\x00"), BLOCK("xyzxyzxyz!z!"));
	CHECK(
		!codec_decompress_block(CODEC_LZO, BLOCK("\x14xyz\xa9\x01!\x11\x00\x00"), 99, &out, &fault),
		"a match reached back before the start");
	bytes_free(&out);
}

int
main(void)
{
	test_library_codecs();
	test_lzo();
	check_block(CODEC_BROTLI, BLOCK("\x0b\x01\x80xyz\x03"), BLOCK("xyz"));
	return 0;
}

/*
 * test_codec_stream.c
 *	  Decompression and transcoding with a boundary everywhere, and the check for UTF-8.
 */
#include <bzlib.h>
#include <iconv.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include "check.h"
#include "codec/charset.h"
#include "codec/codec.h"
#include "codec/utf8.h"

static uint64_t seed = 1;

/* With every optional part of the header. */
static size_t
compress_gzip(char *text, size_t length, char *out, size_t room)
{
	gz_header header = {.name = (Bytef *) "a.csv",
						.comment = (Bytef *) "note",
						.extra = (Bytef *) "AB\2\0xy",
						.extra_len = 6,
						.hcrc = 1};
	z_stream stream = {.next_in = (Bytef *) text,
					   .avail_in = length,
					   .next_out = (Bytef *) out,
					   .avail_out = room};

	deflateInit2(&stream, 6, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
	deflateSetHeader(&stream, &header);
	deflate(&stream, Z_FINISH);
	deflateEnd(&stream);
	return stream.total_out;
}

static void
append_frame(Codec codec, char *text, size_t length, Bytes *file)
{
	size_t room = length + 4096;
	unsigned bzip2_size = room;
	size_t size = 0;

	bytes_reserve(file, room);

	char *out = file->data + file->length;

	if (codec == CODEC_GZIP)
		size = compress_gzip(text, length, out, room);
	else if (codec == CODEC_ZSTD)
		size = ZSTD_compress(out, room, text, length, 1);
	else if (codec == CODEC_LZ4_FRAME)
		size = LZ4F_compressFrame(out, room, text, length, NULL);
	else if (codec == CODEC_XZ)
		CHECK(lzma_easy_buffer_encode(0, LZMA_CHECK_CRC32, NULL, (uint8_t *) text, length,
									  (uint8_t *) out, &size, room) == LZMA_OK,
			  "xz");
	else if (BZ2_bzBuffToBuffCompress(out, &bzip2_size, text, length, 1, 0, 0) == BZ_OK)
		size = bzip2_size;
	file->length += size;
}

/* Reads all and closes the input. */
static FaultKind
drain(Input *input, size_t step, Bytes *out)
{
	Fault fault;
	ssize_t count = 0;

	out->length = 0;
	while (bytes_reserve(out, step) &&
		   (count = input->read(input, out->data + out->length, step, &fault)) > 0)
		out->length += count;
	input->close(input);
	return count < 0 ? fault.kind : FAULT_NONE;
}

static FaultKind
decompress(Codec codec, const char *file, size_t length, size_t in_step, size_t out_step,
		   Bytes *out)
{
	MemoryInput memory;
	Fault fault;

	return drain(
		codec_open_stream(codec, memory_input_init(&memory, file, length, in_step), &fault),
		out_step, out);
}

static void
test_codec(Codec codec)
{
	Bytes text = {0}, file = {0}, out = {0};

	while (text.length < 100000)
		bytes_printf(&text, "%u,row\n", random_below(&seed, 100));
	append_frame(codec, text.data, 300, &file);

	size_t first_frame = file.length;

	append_frame(codec, text.data, 0, &file);
	append_frame(codec, text.data + 300, text.length - 300, &file);
	bytes_append(&file, "\0\0\0\0", 4);
	CHECK(codec_from_magic(file.data, file.length) == codec, "%s", codec_name(codec));

	for (size_t step = 1; step < 100000; step += 1 + step / 2)
	{
		size_t out_step = 1 + random_below(&seed, step % 2 ? 100 : 200000);

		CHECK(decompress(codec, file.data, file.length, step, out_step, &out) == FAULT_NONE &&
				  out.length == text.length && memcmp(out.data, text.data, text.length) == 0,
			  "%s in steps of %zu", codec_name(codec), step);
	}
	for (size_t cut = 0; cut < first_frame + 8; cut++)
		CHECK(decompress(codec, file.data, cut, 64, 64, &out) ==
				  (cut == first_frame ? FAULT_NONE : FAULT_TRUNCATED),
			  "%s cut at %zu", codec_name(codec), cut);

	bytes_append_string(&file, "1,a row added with >>\n");
	CHECK(decompress(codec, file.data, file.length, 4096, 4096, &out) == FAULT_CORRUPT, "%s",
		  codec_name(codec));
	bytes_free(&text);
	bytes_free(&file);
	bytes_free(&out);
}

static FaultKind
transcode(const char *encoding, const char *file, size_t length, Bytes *out)
{
	MemoryInput memory;
	Fault fault;
	Input *input = charset_open(encoding, memory_input_init(&memory, file, length, 999), &fault);

	return input == NULL ? fault.kind : drain(input, 777, out);
}

static void
test_charsets(void)
{
	Bytes file = {0}, out = {0};

	/* Pairs of surrogates that straddle every chunk, and bytes that each become three. */
	for (int i = 0; i < 30000; i++)
		bytes_append(&file, "a\0\x3D\xD8\x00\xDE", 6);
	CHECK(transcode("UTF-16LE", file.data, file.length, &out) == FAULT_NONE &&
			  out.length == 150000 && memcmp(out.data + out.length - 5, "a😀", 5) == 0,
		  "UTF-16");
	CHECK(transcode("UTF-16LE", file.data, file.length - 1, &out) == FAULT_TRUNCATED, "cut");
	memset(file.data, 0x80, file.length);
	CHECK(transcode("WIN1252", file.data, file.length, &out) == FAULT_NONE &&
			  out.length == 3 * file.length,
		  "euros");
	CHECK(transcode("windows-1258", "a", 1, &out) == FAULT_NONE && out.length == 1,
		  "a letter that awaits its accent");
	CHECK(transcode("ASCII", "\xE9", 1, &out) == FAULT_OPTION, "invalid");
	CHECK(transcode("no such", "a", 1, &out) == FAULT_OPTION, "unknown");
	bytes_free(&file);
	bytes_free(&out);
}

static void
test_utf8_agrees_with_iconv(void)
{
	static const uint8_t edges[] = {0x00, 0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC1,
									0xC2, 0xDF, 0xE0, 0xED, 0xEF, 0xF0, 0xF4, 0xF5};
	iconv_t oracle = iconv_open("UTF-16LE", "UTF-8");

	for (int round = 0; round < 200000; round++)
	{
		char text[200], wide[400];
		size_t length = 4 + random_below(&seed, sizeof(text) - 4);
		size_t at = random_below(&seed, length - 3);

		for (size_t i = 0; i < sizeof(text); i += 10)
			memcpy(text + i, round % 2 ? "plain text" : "aé東🌞", 10);
		for (int i = (int) random_below(&seed, 4); i >= 0; i--)
			text[at + i] = (char) edges[random_below(&seed, sizeof(edges))];

		char *in = text, *out = wide;
		size_t in_left = strnlen(text, length), room = sizeof(wide);

		iconv(oracle, &in, &in_left, &out, &room);
		CHECK(utf8_clean_prefix(text, length) == (size_t) (in - text), "round %d", round);
	}
	iconv_close(oracle);
}

int
main(void)
{
	static const Codec codecs[] = {CODEC_GZIP, CODEC_ZSTD, CODEC_BZIP2, CODEC_XZ, CODEC_LZ4_FRAME};

	for (size_t i = 0; i < sizeof(codecs) / sizeof(codecs[0]); i++)
		test_codec(codecs[i]);
	CHECK(codec_from_magic("BZh9,b\n1,2\n", 11) == CODEC_NONE, "text");
	test_charsets();
	test_utf8_agrees_with_iconv();
	return 0;
}

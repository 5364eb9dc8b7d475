/*
 * test_orc.c
 *	  ORC's run-length encodings, by the specification's examples, and the names of time zones.
 */
#include "check.h"
#include "format/columnar/zone.h"
#include "format/orc/runs.h"

#define STORED(text) text, sizeof(text) - 1
#define VALUES(...) (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)

static bool
decode(Codec codec, RunEncoding encoding, const char *bytes, size_t length, int64_t *values,
	   int count)
{
	RunDecoder *decoder = calloc(1, sizeof(RunDecoder) + MAX_RUN * sizeof(int64_t));
	MemoryInput memory;
	ColumnarFile file;
	StreamContext context = {.file = &file, .codec = codec, .chunk_size = 1000};

	file_open(&file, memory_input_init(&memory, bytes, length, length), "ORC", &context.fault);
	decoder->encoding = encoding;
	stream_open(&decoder->stream, &context, 0, (int64_t) length);
	runs_read(decoder, values, count);
	file_close(&file);
	free(decoder);
	return !streams_failed(&context);
}

/* As it is, with each byte in a chunk of its own, and cut short at every length. */
static void
check_run(RunEncoding encoding, const char *bytes, size_t length, const int64_t *expected,
		  int count)
{
	int64_t values[MAX_RUN];
	Bytes chunks = {0};

	for (size_t i = 0; i < length; i++)
	{
		bytes_append(&chunks, (char[]){3, 0, 0, bytes[i]}, 4);
		CHECK(!decode(CODEC_NONE, encoding, bytes, i, values, count), "cut to %zu bytes", i);
	}
	CHECK(decode(CODEC_NONE, encoding, bytes, length, values, count) &&
			  memcmp(values, expected, count * sizeof(int64_t)) == 0,
		  "run %02x", (uint8_t) bytes[0]);
	CHECK(decode(CODEC_ZSTD, encoding, chunks.data, chunks.length, values, count) &&
			  memcmp(values, expected, count * sizeof(int64_t)) == 0,
		  "run %02x in chunks", (uint8_t) bytes[0]);
	bytes_free(&chunks);
}

static void
test_runs(void)
{
	check_run(RUNS_OF_BYTES, STORED("\xfe\x44\x45\x00\xff"), VALUES(0x44, 0x45, -1, -1, -1));
	check_run(RUNS_V1, STORED("\x61\xff\x64"), VALUES(100, 99, 98, 97));
	check_run(RUNS_V1, STORED("\xfb\x02\x03\x06\x07\x0b"), VALUES(2, 3, 6, 7, 11));
	check_run(RUNS_V2, STORED("\x0a\x27\x10"), VALUES(10000, 10000, 10000, 10000, 10000));
	check_run(RUNS_V2, STORED("\x5e\x03\x5c\xa1\xab\x1e\xde\xad\xbe\xef"),
			  VALUES(23713, 43806, 57005, 48879));
	check_run(RUNS_V2,
			  STORED("\x8e\x13\x2b\x21\x07\xd0\x1e\x00\x14\x70\x28\x32\x3c\x46\x50\x5a\x64\x6e\x78"
					 "\x82\x8c\x96\xa0\xaa\xb4\xbe\xfc\xe8"),
			  VALUES(2030, 2000, 2020, 1000000, 2040, 2050));
	check_run(RUNS_V2, STORED("\xc6\x09\x02\x02\x22\x42\x42\x46"),
			  VALUES(2, 3, 5, 7, 11, 13, 17, 19, 23, 29));
}

static void
test_fixed_zones(void)
{
	Zone zone;
	Fault fault;

	CHECK(zone_find(&zone, NULL, STORED("GMT+05:30"), &fault) && zone_offset(&zone, 0) == 19800,
		  "east");
	CHECK(zone_find(&zone, NULL, STORED("-08:00"), &fault) && zone_instant(&zone, 0) == 28800,
		  "west");
	CHECK(zone_find(&zone, NULL, STORED("UTC"), &fault) && zone_offset(&zone, 0) == 0, "UTC");
	CHECK(!zone_find(&zone, NULL, STORED("UTC\0x"), &fault), "a NUL in the name");
	CHECK(!zone_find(&zone, NULL, STORED("GMT+5:3x0"), &fault), "not an offset");
}

int
main(void)
{
	test_runs();
	test_fixed_zones();
	return 0;
}

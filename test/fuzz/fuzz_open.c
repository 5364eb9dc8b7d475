/*
 * fuzz_open.c
 *	  Any bytes through reader_open(): decompressors, character sets and format detection.
 */
#include "format/reader.h"

/* Compressed data can hold far more than a run has time for. */
#define MAX_BATCHES 20

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const paths[] = {"a.txt", "a.csv.gz", "a.JSON", "a.xml"};
	static const ReadOptions choices[] = {{0},
										  {.encoding = "Shift_JIS"},
										  {.format = FORMAT_TEXT, .whole_text = true},
										  {.format = FORMAT_BINARY}};
	MemoryInput memory;
	Batch batch;
	Fault fault;

	if (size == 0)
		return 0;

	ReadRequest request = {
		.input =
			memory_input_init(&memory, (const char *) data + 1, size - 1, 1 + (data[0] >> 4) * 31),
		.options = &choices[data[0] & 3],
		.path = paths[(data[0] >> 2) & 3],
	};
	Reader *reader = reader_open(&request, &fault);

	if (reader == NULL)
		return 0;
	for (int i = 0; i < MAX_BATCHES && reader_next(reader, &batch, &fault) && batch.count > 0;)
		i++;
	reader_close(reader);
	return 0;
}

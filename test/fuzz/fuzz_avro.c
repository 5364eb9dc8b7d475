/*
 * fuzz_avro.c
 *	  Any bytes through the Avro reader.
 *
 * Mutations seldom keep a file's lengths right, so input that is not a container is taken as
 * "schema NUL avroSchema NUL records" and wrapped in one.
 */
#include "lists.h"
#include "outline.h"

#define SYNC "0123456789abcdef"

/* A few bytes can stand for millions of empty values, which the reader may take seconds over. */
#define MAX_INTERRUPT_CHECKS 32
#define MAX_BATCHES 4

static int interrupt_checks;

static bool
has_run_long(void)
{
	return ++interrupt_checks > MAX_INTERRUPT_CHECKS;
}

static void
append_sized(Bytes *out, const char *bytes, size_t length)
{
	size_t rest = length * 2;

	for (; rest >= 0x80; rest >>= 7)
		bytes_append_char(out, (char) (rest | 0x80));
	bytes_append_char(out, (char) rest);
	bytes_append(out, bytes, length);
}

static void
read_file(const char *data, size_t size, const char *reader_schema)
{
	ReadOptions options = {.avro_schema = reader_schema, .datetime_rebase = REBASE_LEGACY};
	MemoryInput memory;
	ReadRequest request = {memory_input_init(&memory, data, size, SIZE_MAX), .options = &options};
	Outline outline = {0};
	Batch batch;

	interrupt_checks = 0;
	interrupt_hook = has_run_long;

	Reader *reader = taking_lists(avro_open(&request, &outline.fault), size % 2);

	if (reader == NULL)
		return;
	for (int i = 0; i < MAX_BATCHES && reader_next(reader, &batch, &outline.fault); i++)
		outline_batch(&outline, reader, &batch);
	reader_close(reader);
	outline_free(&outline);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *text = (const char *) data;
	const char *first_end = size > 0 && *text != 'O' ? memchr(text, 0, size) : NULL;
	const char *second_end =
		first_end ? memchr(first_end + 1, 0, text + size - first_end - 1) : NULL;
	Bytes file = {0};

	if (second_end == NULL)
	{
		read_file(text, size, NULL);
		return 0;
	}
	bytes_append_string(&file, "Obj\x01\x02\x16"
							   "avro.schema");
	append_sized(&file, text, first_end - text);
	bytes_append(&file, "\0" SYNC "\x02", strlen(SYNC) + 2);
	append_sized(&file, second_end + 1, text + size - second_end - 1);
	bytes_append_string(&file, SYNC);
	read_file(file.data, file.length, first_end[1] != '\0' ? first_end + 1 : NULL);
	bytes_free(&file);
	return 0;
}

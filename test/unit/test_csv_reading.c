/*
 * test_csv_reading.c
 *	  Generated CSV: the same rows on every path, at every window size, however the file grew.
 */
#include "format/csv/marks.h"
#include "format/window.h"
#include "transcript.h"

static uint64_t seed = 1;

#define PICK(array) (array)[random_below(&seed, sizeof(array) / sizeof((array)[0]))]

static const char *const pieces[] = {
	"a", "text", "12", "é",	   "日本", " ",
	",", "\"",	 "\n", "\r\n", "\r",   "\\",
	";", "\t",	 "|",  "#",	   "'",	   "a longer run of plain text, to cross a word of marks"};

/* Quotes as COPY does, and notes what must be read back. */
static void
write_field(Bytes *file, Bytes *expected, int64_t *line)
{
	char value[512] = "";

	if (random_below(&seed, 8) == 0)
	{
		bytes_append_char(expected, '~');
		return;
	}
	for (int i = (int) random_below(&seed, 5); i > 0; i--)
		strcat(value, PICK(pieces));
	bytes_append_string(expected, value);

	bool quoted = value[0] == '\0' || strpbrk(value, ",\"\r\n") != NULL;

	bytes_append(file, "\"", quoted);
	for (const char *c = value; *c != '\0'; c++)
	{
		bytes_append(file, "\"", *c == '"');
		bytes_append_char(file, *c);
		*line += *c == '\n' || (*c == '\r' && c[1] != '\n');
	}
	bytes_append(file, "\"", quoted);
}

static void
write_table(Bytes *file, Bytes *expected, int rows)
{
	static const char *const line_ends[] = {"\n", "\r\n", "\r"};
	const char *line_end = PICK(line_ends);
	int columns = 1 + (int) random_below(&seed, 5);
	int64_t line = 2;

	file->length = expected->length = 0;
	for (int i = 0; i < columns; i++)
	{
		bytes_printf(file, "c%d,", i);
		bytes_printf(expected, "c%d|", i);
	}
	bytes_printf(file, "n%s", line_end);
	bytes_printf(expected, "n>");
	for (int row = 0; row < rows; row++, line++)
	{
		bytes_printf(expected, "%lld:", (long long) line);
		for (int i = 0; i < columns; i++)
		{
			write_field(file, expected, &line);
			bytes_append_char(file, ',');
			bytes_append_char(expected, '|');
		}
		bytes_printf(file, "%d%s", row, line_end);
		bytes_printf(expected, "%d/", row);
	}
}

static Bytes file, expected;
static Transcript got = {.with_lines = true}, other = {.with_lines = true};
static const ReadOptions defaults;

static void
read_file(Transcript *transcript, ReadRequest request, size_t length)
{
	if (request.options == NULL)
		request.options = &defaults;
	CHECK(transcribe(transcript, csv_open, request, file.data, length), "%s",
		  transcript->fault.message);
}

static void
test_marks_agree(void)
{
	char text[300 + 64];
	uint8_t vector[MARKS_SIZE(300)], portable[MARKS_SIZE(300)];

	for (int round = 0; round < 3000; round++)
	{
		size_t length = round % 300;
		char bytes[MARKED_BYTES];

		for (size_t i = 0; i < sizeof(text); i++)
			text[i] = (char) random_below(&seed, 256);
		for (int i = 0; i < MARKED_BYTES; i++)
			bytes[i] = PICK(text);
		marks_portable_only = true;
		marks_fill(portable, text, length, bytes);
		marks_portable_only = false;
		marks_fill(vector, text, length, bytes);
		for (size_t at = 0; at <= length; at++)
		{
			bool marked = at == length || memchr(bytes, text[at], MARKED_BYTES) != NULL;

			CHECK((marks_next(vector, at) == at) == marked &&
					  (marks_next(portable, at) == at) == marked,
				  "at %zu", at);
		}
	}
}

static void
test_round_trip(void)
{
	for (int round = 0; round < 300; round++)
	{
		write_table(&file, &expected,
					round % 100 == 0 ? 3000 : (int) random_below(&seed, round % 2 ? 200 : 5));
		window_initial_size = round % 3 == 0 ? 1 << 18 : 1 + random_below(&seed, 500);
		marks_portable_only = round % 5 == 0;
		read_file(&got, (ReadRequest){0}, file.length);
		CHECK(same_text(&got.text, &expected), "%s\n%s\n%s", file.data, got.text.data,
			  expected.data);
	}
}

/* A comment option that never applies keeps every row off the fast path. */
static void
test_damaged_files_read_alike(void)
{
	static const ReadOptions general = {.comment = "\x02"};

	for (int round = 0; round < 120; round++)
	{
		write_table(&file, &expected, 200);
		for (int i = 0; i < 20; i++)
			file.data[30 + random_below(&seed, file.length - 30)] =
				"\"\"\n,\\x\0\xFF"[random_below(&seed, 8)];
		window_initial_size = 1 << 18;
		read_file(&got, (ReadRequest){0}, file.length);
		window_initial_size = 1 + random_below(&seed, 300);
		read_file(&other, (ReadRequest){.options = round % 2 ? &general : NULL}, file.length);
		CHECK(same_text(&got.text, &other.text), "round %d\n%s\n%s", round, got.text.data,
			  other.text.data);
	}
}

static void
append_records(Bytes *all, const Transcript *part)
{
	bytes_append(all, part->text.data + part->names_length, part->text.length - part->names_length);
}

/* Cut anywhere: the two reads give each record once, or the second says that one went on. */
static void
test_growth(bool hold_back)
{
	Bytes joined = {0};

	for (int round = 0; round < 4; round++)
	{
		write_table(&file, &expected, 12);
		for (size_t cut = 1; cut <= file.length; cut++)
		{
			ReadRequest second = {.options = &defaults};

			window_initial_size = 1 + random_below(&seed, 100);
			read_file(&got, (ReadRequest){.hold_back = hold_back}, cut);
			CHECK(!got.held_back || (hold_back && cut < file.length), "cut %zu", cut);
			second.resume = got.position;
			if (!transcribe(&other, csv_open, second, file.data, file.length))
			{
				CHECK(!hold_back && other.fault.kind == FAULT_CONTINUED &&
						  got.position.ending != ENDING_CLOSED,
					  "cut %zu: %s", cut, other.fault.message);
				continue;
			}
			joined.length = 0;
			bytes_append(&joined, other.text.data, other.names_length);
			append_records(&joined, &got);
			append_records(&joined, &other);
			CHECK(same_text(&joined, &expected), "cut %zu\n%s\n%s\n%s", cut, got.text.data,
				  other.text.data, expected.data);
		}
	}
	bytes_free(&joined);
}

static void
test_blank_lines_in_an_open_quote_are_not_growth(void)
{
	file.length = 0;
	bytes_printf(&file, "name\nada\n\"grace\n\n");
	read_file(&got, (ReadRequest){0}, file.length);
	CHECK(got.position.ending == ENDING_OPEN_RECORD && got.position.offset == (int64_t) file.length,
		  "offset %lld", (long long) got.position.offset);
}

static void
test_incomplete_header_is_held_back(void)
{
	file.length = 0;
	bytes_printf(&file, "id,na");
	read_file(&got, (ReadRequest){.hold_back = true}, file.length);
	CHECK(got.text.length == 0 && got.held_back && got.position.offset == 0, "%s", got.text.data);
}

static size_t largest_read;
static ssize_t (*memory_read)(Input *, char *, size_t, Fault *);

static ssize_t
measured_read(Input *input, char *buffer, size_t capacity, Fault *fault)
{
	if (largest_read < capacity)
		largest_read = capacity;
	return memory_read(input, buffer, capacity, fault);
}

/* Counts the records, and those with errors, of a header, "first", and many times "repeated". */
static void
check_large_file(const char *first, const char *repeated, int times, int64_t records,
				 int64_t errors)
{
	MemoryInput memory;
	Batch batch;
	Fault fault;

	file.length = largest_read = 0;
	bytes_printf(&file, "a,b\n1,x\n%s", first);
	for (int i = 0; i < times; i++)
		bytes_append_string(&file, repeated);
	window_initial_size = 1 << 18;

	ReadRequest request = {.input = memory_input_init(&memory, file.data, file.length, SIZE_MAX),
						   .options = &defaults};

	memory_read = memory.input.read;
	memory.input.read = measured_read;

	Reader *reader = csv_open(&request, &fault);

	CHECK(reader != NULL, "%s", fault.message);
	do
	{
		CHECK(reader_next(reader, &batch, &fault), "%s", fault.message);
		records -= batch.count;
		for (int i = 0; i < batch.count; i++)
			errors -= batch.records[i].error != NULL;
	} while (batch.count > 0);
	reader_close(reader);
	CHECK(records == 0 && errors == 0, "%s: off by %lld and %lld", repeated, (long long) records,
		  (long long) errors);
	CHECK(largest_read <= 16 * MEGABYTE, "the window grew to take %zu bytes", largest_read);
}

/* In quadratic time, none of these would end. */
static void
test_open_quotes_cost_little(void)
{
	char long_row[1001];

	snprintf(long_row, sizeof(long_row), "1,%0997d\n", 0);
	check_large_file("2,\"open\n", long_row, 40000, 40002, 1);
	check_large_file("", "2,\"open\n", 100000, 100001, 100000);
	check_large_file("", "a\\\",b,\"c\n", 100000, 2, 1);
}

int
main(void)
{
	test_marks_agree();
	test_round_trip();
	test_damaged_files_read_alike();
	test_growth(true);
	test_growth(false);
	test_blank_lines_in_an_open_quote_are_not_growth();
	test_incomplete_header_is_held_back();
	test_open_quotes_cost_little();
	return 0;
}

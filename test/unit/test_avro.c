/*
 * test_avro.c
 *	  The Avro reader, on encodings and damage that no library writes on request.
 */
#include "outline.h"

#define SYNC "0123456789abcdef"
#define ADD_BLOCK(file, count, data) add_block(file, count, data, sizeof(data) - 1)
#define CHECK_VALUE(schema, data, expected) check_value(schema, data, sizeof(data) - 1, expected)

static void
add_long(Bytes *file, size_t value)
{
	for (value *= 2; value >= 0x80; value >>= 7)
		bytes_append_char(file, (char) (value | 0x80));
	bytes_append_char(file, (char) value);
}

static Bytes
begin_file(const char *schema)
{
	Bytes file = {0};

	bytes_printf(&file, "Obj\x01\x02\x16%s", "avro.schema");
	add_long(&file, strlen(schema));
	bytes_printf(&file, "%s%c%s", schema, 0, SYNC);
	return file;
}

static void
add_block(Bytes *file, size_t count, const char *data, size_t length)
{
	add_long(file, count);
	add_long(file, length);
	bytes_append(file, data, length);
	bytes_append_string(file, SYNC);
}

static void
check_value(const char *schema, const char *data, size_t length, const char *expected)
{
	Bytes file = begin_file(schema);

	add_block(&file, 1, data, length);

	Outline got = outline_read(avro_open, (ReadRequest){.options = &(ReadOptions){0}}, file.data,
							   file.length, 8);

	CHECK(strstr(got.text.data, expected) != NULL, "%s gave %s", schema, got.text.data);
	outline_free(&got);
	bytes_free(&file);
}

static void
test_values(void)
{
	const char *list = "{\"type\":\"array\",\"items\":\"long\"}";

	CHECK_VALUE(list, "\x03\x04\x02\x04\x02\x05\x00", "value=[1,2,-3]");
	CHECK_VALUE("\"long\"", "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", "=-9223372036854775808");
	CHECK_VALUE("\"string\"", "\x04\x00\xff", "value~\"\\u0000\\udcff\"");
	CHECK_VALUE("{\"type\":\"bytes\",\"logicalType\":\"decimal\",\"precision\":1,\"scale\":2}",
				"\x02\x07", "value=\"\\\\x07\"");
}

static void
test_damage(void)
{
	CHECK_VALUE("\"long\"", "\x80", "a number has no end");
	CHECK_VALUE("\"long\"", "\x02\x02", "bytes follow its last record");
	CHECK_VALUE("\"string\"", "\x01", "runs past its end");
	CHECK_VALUE("\"boolean\"", "\x02", "neither 0 nor 1");
	CHECK_VALUE("[\"null\",\"int\"]", "\x04", "no such member");
	CHECK_VALUE("{\"type\":\"array\",\"items\":\"int\"}", "\xfe\xff\xff\xff\x0f\x02", "has no end");
	CHECK_VALUE("{\"type\":\"record\",\"name\":\"r\",\"fields\":[{\"name\":\"a\",\"type\":\"r\"}]}",
				"", "nested more than 500 deep");
	CHECK_VALUE("{\"type\":", "", "not JSON");
}

/* A file that is still being written gives its whole blocks now, and the others later. */
static void
test_growth(void)
{
	Bytes file = begin_file("\"int\"");
	size_t header_length = file.length;
	ReadOptions options = {0};

	ADD_BLOCK(&file, 2, "\x02\x04");
	ADD_BLOCK(&file, 0, "");
	ADD_BLOCK(&file, 1, "\x06");
	for (size_t length = header_length; length <= file.length; length++)
	{
		Outline first = outline_read(
			avro_open, (ReadRequest){.options = &options, .hold_back = true}, file.data, length, 8);
		Outline rest =
			outline_read(avro_open, (ReadRequest){.options = &options, .resume = first.position},
						 file.data, file.length, 8);

		CHECK(first.held_back == (first.position.offset < (int64_t) length), "at %zu", length);
		bytes_printf(&first.text, "%s", rest.text.data);
		CHECK(strcmp(first.text.data, "1{value=1}2{value=2}3{value=3}") == 0, "%s",
			  first.text.data);
		outline_free(&first);
		outline_free(&rest);
	}
	bytes_free(&file);
}

int
main(void)
{
	test_values();
	test_damage();
	test_growth();
	return 0;
}

/*
 * test_parquet.c
 *	  What pyarrow cannot write, in files built here: old list forms, rare encodings and variants.
 */
#include "columnar_rows.h"
#include "format/parquet/metadata.h"

#define STORED(text) text, sizeof(text) - 1
#define THRIFT_I64 6
#define THRIFT_BINARY 8
#define THRIFT_LIST 9
#define THRIFT_STRUCT 12
#define CONVERTED_LIST 3
#define CONVERTED_INTERVAL 21
#define LZO_CODEC 3

typedef struct Element
{
	const char *name;
	Repetition repetition;
	int children;
	PhysicalType physical;
	int length;
	int converted; /* 0 for none */
	LogicalType logical;
} Element;

/* A chunk of one page. */
typedef struct Page
{
	int count;
	const char *bytes;
	size_t length;
	PageEncoding encoding;
	bool old_levels;
	int codec;
	size_t size; /* if it is compressed */
} Page;

static Bytes file;

static void
put_varint(Bytes *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		bytes_append_char(out, (char) (value | 0x80));
	bytes_append_char(out, (char) value);
}

static void
put_field(Bytes *out, int id, int type)
{
	bytes_append_char(out, (char) type);
	put_varint(out, 2 * id);
}

static void
put_number(Bytes *out, int id, uint64_t value)
{
	put_field(out, id, THRIFT_I64);
	put_varint(out, 2 * value);
}

static void
put_list(Bytes *out, int id, int count)
{
	put_field(out, id, THRIFT_LIST);
	bytes_append_char(out, (char) (count << 4 | THRIFT_STRUCT));
}

static void
put_element(Bytes *out, const Element *element)
{
	put_field(out, 4, THRIFT_BINARY);
	bytes_printf(out, "%c%s", (int) strlen(element->name), element->name);
	put_number(out, 2, element->length);
	put_number(out, 3, element->repetition);
	put_number(out, element->children > 0 ? 5 : 1,
			   element->children > 0 ? element->children : element->physical);
	if (element->converted != 0)
		put_number(out, 6, element->converted);
	if (element->logical != LOGICAL_NONE)
	{
		put_field(out, 10, THRIFT_STRUCT);
		put_field(out, element->logical, THRIFT_STRUCT);
		bytes_append(out, "\0", 2);
	}
	bytes_append_char(out, 0);
}

/* The page goes to the file, and its chunk's metadata to the footer. */
static void
put_chunk(Bytes *footer, PhysicalType physical, const Page *page)
{
	size_t start = file.length;

	put_number(&file, 1, PAGE_DATA);
	put_number(&file, 2, page->codec != 0 ? page->size : page->length);
	put_number(&file, 3, page->length);
	put_field(&file, 5, THRIFT_STRUCT);
	put_number(&file, 1, page->count);
	put_number(&file, 2, page->encoding);
	put_number(&file, 3, page->old_levels ? ENCODING_BIT_PACKED : ENCODING_RLE);
	put_number(&file, 4, page->old_levels ? ENCODING_BIT_PACKED : ENCODING_RLE);
	bytes_append(&file, "\0", 2);
	bytes_append(&file, page->bytes, page->length);

	put_field(footer, 3, THRIFT_STRUCT);
	put_number(footer, 1, physical);
	put_number(footer, 4, page->codec);
	put_number(footer, 5, page->count);
	put_number(footer, 7, file.length - start);
	put_number(footer, 9, start);
	bytes_append(footer, "\0", 2);
}

/* One field, whose elements end with an unnamed one. */
static void
build_file(const Element *elements, const Page *pages, int rows)
{
	Bytes footer = {0};
	int count = 0;
	int leaves = 0;

	for (; elements[count].name != NULL; count++)
		leaves += elements[count].children == 0;
	file.length = 0;
	bytes_append_string(&file, "PAR1");
	put_list(&footer, 2, count + 1);
	put_element(&footer, &(Element){.name = "root", .children = 1});
	for (int i = 0; i < count; i++)
		put_element(&footer, &elements[i]);
	put_list(&footer, 4, 1);
	put_list(&footer, 1, leaves);
	for (int i = 0; i < count; i++)
	{
		if (elements[i].children == 0)
			put_chunk(&footer, elements[i].physical, pages++);
	}
	put_number(&footer, 3, rows);
	bytes_append(&footer, "\0", 2);
	bytes_append(&file, footer.data, footer.length);
	bytes_append(&file, (char[]){(char) footer.length, (char) (footer.length >> 8), 0, 0}, 4);
	bytes_append_string(&file, "PAR1");
	bytes_free(&footer);
}

static FaultKind
read_file(size_t length, int64_t resume_offset, Bytes *rows)
{
	MemoryInput memory;
	Fault fault = {0};
	ReadRequest request = {.input = memory_input_init(&memory, file.data, length, length),
						   .options = &(ReadOptions){0},
						   .resume.offset = resume_offset};

	return drain_rows(parquet_open(&request, &fault), 10000, rows, &fault) ? FAULT_NONE
																		   : fault.kind;
}

/* Also tries the file cut off at every length, grown, and with each bit flipped. */
static void
check_file(const Element *elements, const Page *pages, int row_count, const char *expected)
{
	Bytes rows = {0};

	build_file(elements, pages, row_count);

	FaultKind result = read_file(file.length, 0, &rows);

	CHECK(expected == NULL ? result == FAULT_CORRUPT
						   : result == FAULT_NONE && strcmp(rows.data, expected) == 0,
		  "%s: fault %d after %s", elements->name, result, rows.data);
	CHECK(read_file(file.length, 10, &rows) == FAULT_CONTINUED, "resumed");
	for (size_t length = 0; length < file.length; length++)
		CHECK(read_file(length, 0, &rows) == FAULT_TRUNCATED, "cut to %zu bytes", length);
	for (size_t bit = 0; bit < 8 * file.length; bit++)
	{
		file.data[bit / 8] ^= (char) (1 << bit % 8);
		CHECK(read_file(file.length, 0, &rows) != FAULT_MEMORY, "bit %zu", bit);
		file.data[bit / 8] ^= (char) (1 << bit % 8);
	}
	bytes_free(&rows);
}

/* The rows [1, 2] and [], with repetition levels 0 1 0 and definition levels 1 1 0. */
static void
test_old_lists(void)
{
	Page page = {3, STORED("\x40\xc0\1\0\0\0\2\0\0\0"), .old_levels = true};
	Element list = {"l", .children = 1, .converted = CONVERTED_LIST};
	Element item = {"n", .physical = PHYSICAL_INT32};
	Element repeated = {"n", REPETITION_REPEATED, .physical = PHYSICAL_INT32};
	const char *numbers = "[[1,2]]\n[[]]\n";
	const char *structs = "[[{\"n\":1},{\"n\":2}]]\n[[]]\n";

	check_file((Element[]){repeated, {0}}, &page, 2, numbers);
	check_file((Element[]){list, repeated, {0}}, &page, 2, numbers);
	check_file((Element[]){list, {"bag", REPETITION_REPEATED, .children = 1}, item, {0}}, &page, 2,
			   numbers);
	check_file((Element[]){list, {"array", REPETITION_REPEATED, .children = 1}, item, {0}}, &page,
			   2, structs);
	check_file((Element[]){list, {"l_tuple", REPETITION_REPEATED, .children = 1}, item, {0}}, &page,
			   2, structs);

	/* Entries must neither be left over nor run out. */
	check_file((Element[]){repeated, {0}}, &page, 1, NULL);
	check_file((Element[]){repeated, {0}}, &page, 3, NULL);
}

static void
test_rare_encodings(void)
{
	/* 150 + 0 and 150 + 100, times 10^-2, with an exception between them. */
	Page alp = {3,
				STORED("\0\0\3\3\0\0\0"
					   "\4\0\0\0"
					   "\2\0\1\0\x96\0\0\0\0\0\0\0\x08"
					   "\0\0\x64"
					   "\1\0\0\0\0\0\0\0\xf0\x7f"),
				.encoding = ENCODING_ALP};
	Page lzo = {1, STORED("\0\0\0\4\0\0\0\x08\x15\7\0\0\0\x11\0\0"), .codec = LZO_CODEC, .size = 4};

	check_file((Element[]){{"alp", .physical = PHYSICAL_DOUBLE}, {0}}, &alp, 3,
			   "[1.5]\n[\"Infinity\"]\n[2.5]\n");
	check_file((Element[]){{"lzo", .physical = PHYSICAL_INT32}, {0}}, &lzo, 1, "[7]\n");
	check_file((Element[]){{"interval", .physical = PHYSICAL_FIXED, .length = 12,
							.converted = CONVERTED_INTERVAL},
						   {0}},
			   &(Page){1, STORED("\1\0\0\0\2\0\0\0\3\0\0\0"), .codec = 0}, 1,
			   "[\"P1M2DT0.003S\"]\n");
}

/* {"a": [true, "x"]} is encoded, and the member "b" is shredded. */
static void
test_variant(void)
{
	Element elements[] = {
		{"variant", .children = 3, .logical = LOGICAL_VARIANT},
		{"metadata", .physical = PHYSICAL_BYTE_ARRAY},
		{"value", .physical = PHYSICAL_BYTE_ARRAY},
		{"typed_value", .children = 1},
		{"b", .children = 1},
		{"typed_value", REPETITION_OPTIONAL, .physical = PHYSICAL_INT32},
		{0},
	};
	Page pages[] = {
		{2, STORED("\5\0\0\0\1\1\0\1a\3\0\0\0\1\0\0"), .codec = 0},
		{2, STORED("\x0d\0\0\0\2\1\0\0\x08\3\2\0\1\3\4\5x\3\0\0\0\2\0\0"), .codec = 0},
		{2, STORED("\x80\x09\0\0\0"), .old_levels = true},
	};

	check_file(elements, pages, 2, "[{\"a\":[true,\"x\"],\"b\":9}]\n[{}]\n");
}

int
main(void)
{
	test_old_lists();
	test_rare_encodings();
	test_variant();
	bytes_free(&file);
	return 0;
}

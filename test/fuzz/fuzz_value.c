/*
 * fuzz_value.c
 *	  The parsers of values.  The input is a date pattern, a line end, and one value a line.
 *
 * Besides not crashing, each shortcut for usual values must agree with its general parser.
 */
#include "check.h"
#include "value/array_text.h"
#include "value/evidence.h"
#include "value/words.h"

#define MAX_CELLS 16

static bool
is_zone_name(Cursor name)
{
	return cursor_is(name, "cet");
}

static void
try_number(const Notation *notation, const char *text, size_t length)
{
	Number number, usual;
	bool read = number_read(&notation->marks, text, length, &number);
	char *digits = malloc(length);
	int64_t integer;
	double wide;
	float narrow;

	if (number_read_usual(text, length, &usual))
		CHECK(read && usual.mantissa == number.mantissa && usual.scale == number.scale &&
				  usual.negative == number.negative && usual.flags == number.flags &&
				  usual.shows == number.shows && usual.doubt == number.doubt,
			  "the usual number differs");
	if (read)
	{
		number_copy_digits(&number, digits);
		if (number_to_double(&number, &wide) && number_to_integer(&number, &integer))
			CHECK((double) integer == wide, "the integer differs from the double");
		number_to_float(&number, &narrow);
	}
	free(digits);
}

/* A comma after a date changes nothing, but keeps it from the shortcut. */
static void
try_usual_moment(const char *text, size_t length)
{
	char longer[64];
	Moment moment, usual;

	if (!moment_read_usual(text, length, &usual))
		return;
	memcpy(longer, text, length);
	longer[length] = ',';
	CHECK(
		moment_read(&(MomentFormats){.is_zone_name = is_zone_name}, longer, length + 1, &moment) &&
			usual.days == moment.days && usual.micros == moment.micros &&
			usual.offset == moment.offset && usual.flags == moment.flags,
		"the usual moment differs");
}

static void
try_array(Cursor text)
{
	Arena arena = {0};
	CellArray array;
	bool out_of_memory;

	if (array_text_read(text, ',', &arena, &array, &out_of_memory))
	{
		int count = array.dimensions > 0;

		for (int i = 0; i < array.dimensions; i++)
			count *= array.lengths[i];
		CHECK(count == array.count, "the shape does not match the elements");
	}
	arena_free(&arena);
}

static void
try_value(const Notation *notation, const char *text, size_t length)
{
	Cursor all = {text, text + length};
	char *bytes = malloc(length);
	uint8_t uuid[UUID_BYTES];
	size_t byte_count;
	Moment moment;

	try_number(notation, text, length);
	try_usual_moment(text, length);
	try_array(all);
	moment_read(&notation->formats, text, length, &moment);
	uuid_read(all, uuid);
	bytea_read(all, bytes, &byte_count);
	free(bytes);
}

static void
try_evidence(const Notation *notation, const Cell *cells, int count)
{
	Evidence evidence = {0};

	evidence_observe(&evidence, notation, true, cells, count);
	CHECK(evidence_type(&evidence).kind != KIND_UNKNOWN, "no type");
	for (ValueKind kind = KIND_INT2; kind <= KIND_JSON; kind++)
	{
		ValueType type = {.kind = kind, .precision = kind == KIND_NUMERIC ? 4 : 0};

		evidence_widen(&evidence, &type);
		CHECK(type.kind >= kind && !evidence_widen(&evidence, &type), "widening does not settle");
	}
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *at = (const char *) data, *end = at + size;
	Cell cells[MAX_CELLS];
	int count = 0;
	Notation notation;
	Fault fault;

	/* Each line has memory of its own, so that reading past it shows. */
	for (; at < end && count < MAX_CELLS; count++)
	{
		const char *line_end = memchr(at, '\n', end - at);
		uint32_t length = (uint32_t) ((line_end ? line_end : end) - at);

		cells[count] = (Cell){
			.bytes = memcpy(malloc(length), at, length), .length = length, .kind = CELL_TEXT};
		at = line_end ? line_end + 1 : end;
	}

	char *pattern =
		count > 0 && cells[0].length > 0 ? strndup(cells[0].bytes, cells[0].length) : NULL;

	if (!notation_init(&notation, &(ValueRules){.date_format = pattern}, is_zone_name, &fault))
		notation_init(&notation, &(ValueRules){0}, is_zone_name, &fault);
	try_evidence(&notation, cells, count);
	for (int i = 0; i < count; i++)
	{
		try_value(&notation, cells[i].bytes, cells[i].length);
		free((void *) cells[i].bytes);
	}
	free(pattern);
	return 0;
}

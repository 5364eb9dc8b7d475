/*
 * test_value_evidence.c
 *	  The type that a field's values call for.
 */
#include "check.h"
#include "value/evidence.h"

static bool
knows_no_zone(Cursor name)
{
	return false;
}

/* Observes the values between the bars, as one batch. */
static Evidence
observe(const char *values)
{
	Evidence evidence = {0};
	Notation notation;
	Fault fault;
	Cell cells[64];
	int count = 0;

	CHECK(notation_init(&notation, &(ValueRules){0}, knows_no_zone, &fault), "the defaults");
	for (const char *at = values; *at != '\0'; at += *at == '|')
	{
		cells[count] = (Cell){.bytes = at, .length = strcspn(at, "|"), .kind = CELL_TEXT};
		at += cells[count++].length;
	}
	evidence_observe(&evidence, &notation, true, cells, count);
	return evidence;
}

static void
test_inference(void)
{
	static const struct
	{
		const char *values;
		ValueKind kind;
	} fields[] = {
		{"1|-2| 3|+4", KIND_INT8},
		{"1|9223372036854775807|-9223372036854775808", KIND_INT8},
		{"1|9223372036854775807|9223372036854775808", KIND_NUMERIC},
		{"1|12.0", KIND_NUMERIC},
		{"1|NaN", KIND_NUMERIC},
		{"1,234|5|1,234,567", KIND_INT8},
		{"1.234|5|1.234.567", KIND_INT8},
		{"1,234|5", KIND_NUMERIC},
		{"n/a|1|NULL|\\N|#N/A|-|#DIV/0!", KIND_INT8},
		{"kg|1.5|2|3|Total", KIND_NUMERIC},
		{"1|2|3|4|5|6|7|8|9|10|oops|1|2|3|4|5|6|7|8|9|10", KIND_INT8},
		{"1|two|3|four|5", KIND_TEXT},
		{"101|102|A7", KIND_TEXT},
		{"one|2", KIND_TEXT},
		{"10115|04510|80331", KIND_TEXT},
		{"+4930123456|+4940123456", KIND_TEXT},
		{"+49|+33", KIND_TEXT},
		{"192.168.100.200|172.116.100.101", KIND_TEXT},
		{"1.2.10|1.3.11", KIND_TEXT},
		{"n/a|NaN", KIND_TEXT},
		{"TRUE|false|True", KIND_BOOLEAN},
		{"t|f", KIND_BOOLEAN},
		{"F|F|F", KIND_TEXT},
		{"03/04/2026|05/06/2026", KIND_DATE},
		{"2026-03-04|n/a|4 Mar 2026|Total", KIND_DATE},
		{"2026-03-04|2026-03-04 10:15:00", KIND_TIMESTAMP},
		{"2026-03-04 10:15:00|2026-03-04T10:15:00Z", KIND_TIMESTAMPTZ},
		{"10:15|11:30", KIND_TEXT},
		{"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", KIND_UUID},
		{"a0eebc999c0b4ef8bb6d6bb9bd380a11", KIND_TEXT},
	};

	for (size_t i = 0; i < sizeof(fields) / sizeof(*fields); i++)
	{
		Evidence evidence = observe(fields[i].values);

		CHECK(evidence_type(&evidence).kind == fields[i].kind, "%s", fields[i].values);
	}
}

static void
test_widening(void)
{
	static const struct
	{
		ValueType from;
		const char *values;
		ValueType to;
	} changes[] = {
		{{.kind = KIND_INT2}, "1|32767|-32768|12.0|x", {.kind = KIND_INT2}},
		{{.kind = KIND_INT2}, "1|20000|-32768|32768", {.kind = KIND_INT4}},
		{{.kind = KIND_INT2}, "1|20000|-32768|-32769", {.kind = KIND_INT4}},
		{{.kind = KIND_INT4}, "1|2147483648", {.kind = KIND_INT8}},
		{{.kind = KIND_INT8}, "1|2.0|2.5", {.kind = KIND_NUMERIC}},
		{{.kind = KIND_INT8}, "1|1e999999|007", {.kind = KIND_INT8}},
		{{KIND_NUMERIC, false, 4, 2}, "1.5|99.99|100.25", {KIND_NUMERIC, false, 5, 2}},
		{{.kind = KIND_FLOAT4}, "0.1|3.141592653589793", {.kind = KIND_FLOAT8}},
		{{.kind = KIND_DATE}, "2026-03-04 10:15:00", {.kind = KIND_TIMESTAMP}},
		{{.kind = KIND_DATE}, "2026-03-04 00:00:00|2026-03-04T10:15:00Z", {.kind = KIND_DATE}},
		{{.kind = KIND_TIMESTAMP}, "2026-03-04T10:15:00Z", {.kind = KIND_TIMESTAMP}},
		{{.kind = KIND_BOOLEAN}, "5", {.kind = KIND_BOOLEAN}},
	};

	for (size_t i = 0; i < sizeof(changes) / sizeof(*changes); i++)
	{
		Evidence evidence = observe(changes[i].values);
		ValueType type = changes[i].from;
		bool changed = evidence_widen(&evidence, &type);

		CHECK(type.kind == changes[i].to.kind &&
				  (type.kind != KIND_NUMERIC || (type.precision == changes[i].to.precision &&
												 type.scale == changes[i].to.scale)) &&
				  changed == (type.kind != changes[i].from.kind ||
							  type.precision != changes[i].from.precision),
			  "%s", changes[i].values);
	}
}

int
main(void)
{
	test_inference();
	test_widening();
	return 0;
}

/*
 * members.c
 *	  Fields and their values as one JSON object: rescued data, a bad record, a variant.
 *
 * jsonb cannot hold NUL, a lone surrogate, a huge exponent, or a character that the database's
 * encoding lacks.  JSON text can spell them all in ASCII, so such a value is kept as a string of
 * its own JSON text, and any JSON parser gives it back.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "codec/utf8.h"
#include "scan/convert_json.h"
#include "scan/convert_memory.h"
#include "scan/members.h"
#include "scan/raise.h"

static void
append_label(Bytes *out, const char *label)
{
	json_append_string(out, label, strlen(label));
}

static void
append_members(Bytes *out, const Member *members, int count)
{
	bytes_append_char(out, '{');
	for (int i = 0; i < count; i++)
	{
		if (i > 0)
			bytes_append_char(out, ',');
		append_label(out, members[i].label);
		bytes_append_char(out, ':');
		cell_append_json(out, &members[i].cell);
	}
	bytes_append_char(out, '}');
}

static Cell
take_cell(Scratch *scratch, CellKind kind)
{
	size_t length;
	const char *bytes = scratch_take_text(scratch, &length);

	return (Cell){.bytes = bytes, .length = (uint32) length, .kind = kind};
}

Cell
members_to_cell(const Member *members, int count, Scratch *scratch)
{
	append_members(&scratch->text, members, count);
	return take_cell(scratch, CELL_JSON);
}

static void
append_unicode_escape(Bytes *out, pg_wchar c)
{
	if (c < 0x10000)
		bytes_printf(out, "\\u%04x", c);
	else
		bytes_printf(out, "\\u%04x\\u%04x", 0xD7C0 + (c >> 10), 0xDC00 + (c & 0x3FF));
}

/* JSON text, as a string that the database can hold. */
static Cell
escape_json(Cell json, Scratch *scratch)
{
	const char *end = json.bytes + json.length;
	const char *clean_end = json.bytes;

	for (const char *next = json.bytes; next < end;)
	{
		if (clean_end <= next)
			clean_end = next + utf8_clean_prefix(next, end - next);

		const unsigned char *c = (const unsigned char *) next;
		int length = next < clean_end ? pg_utf_mblen(c) : 1;

		if (next == clean_end)
			append_unicode_escape(&scratch->text, *c == 0 ? 0 : 0xDC00 + *c);
		else if (length > 1 && GetDatabaseEncoding() != PG_UTF8)
			append_unicode_escape(&scratch->text, utf8_to_unicode(c));
		else
			bytes_append(&scratch->text, next, length);
		next += length;
	}
	return take_cell(scratch, CELL_STRING);
}

/* The text may be that of a huge record, and may be one of several tries, so no copy is kept. */
static bool
to_jsonb(const Member *members, int count, Scratch *scratch, Jsonb **result)
{
	Bytes *text = &scratch->text;
	Datum value;

	append_members(text, members, count);
	if (text->failed)
		raise_out_of_memory();

	size_t length = text->length;

	text->length = 0;
	if (!json_to_jsonb(text->data, length, &scratch->arena, &value))
		return false;
	*result = DatumGetJsonbP(value);
	return true;
}

/* Escapes the member's value if it, or its name, needs that. */
static void
make_storable(Member *member, Scratch *scratch)
{
	Jsonb *unused;

	if (!member->is_escaped && to_jsonb(member, 1, scratch, &unused))
		return;
	if (member->cell.kind != CELL_JSON)
	{
		cell_append_json(&scratch->text, &member->cell);
		member->cell = take_cell(scratch, CELL_JSON);
	}
	member->cell = escape_json(member->cell, scratch);
	member->is_escaped = true;
}

static Cell
escaped_labels(const Member *members, int count, Scratch *scratch)
{
	bytes_append_char(&scratch->text, '[');
	for (int i = 0; i < count; i++)
	{
		if (!members[i].is_escaped)
			continue;
		if (scratch->text.length > 1)
			bytes_append_char(&scratch->text, ',');
		append_label(&scratch->text, members[i].label);
	}
	bytes_append_char(&scratch->text, ']');
	return take_cell(scratch, CELL_JSON);
}

Jsonb *
members_to_jsonb(const Member *members, int count, Scratch *scratch)
{
	bool any_escaped = false;
	Jsonb *result;

	for (int i = 0; i < count; i++)
		any_escaped |= members[i].is_escaped;
	if (!any_escaped && to_jsonb(members, count, scratch, &result))
		return result;

	Member *storable = scratch_alloc(scratch, (count + 1) * sizeof(Member));

	for (int i = 0; i < count; i++)
	{
		storable[i] = members[i];
		make_storable(&storable[i], scratch);
	}
	storable[count] = (Member){ESCAPED_KEY, false, escaped_labels(storable, count, scratch)};
	if (!to_jsonb(storable, count + 1, scratch, &result))
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("record is too large to be kept as jsonb"));
	return result;
}

static bool
is_storable(const char *name, size_t length)
{
	if (utf8_clean_prefix(name, length) < length)
		return false;
	if (GetDatabaseEncoding() == PG_UTF8 || GetDatabaseEncoding() == PG_SQL_ASCII)
		return true;

	char *stored = printable_text(name, length);
	char *back = pg_server_to_any(stored, (int) strlen(stored), PG_UTF8);

	return strlen(back) == length && memcmp(back, name, length) == 0;
}

char *
member_label(const char *name, size_t length, bool *is_escaped, Scratch *scratch)
{
	*is_escaped = !is_storable(name, length);
	if (!*is_escaped)
		return pnstrdup(name, length);
	json_append_string(&scratch->text, name, length);
	return pstrdup(escape_json(take_cell(scratch, CELL_JSON), scratch).bytes);
}

/*
 * convert_text.c
 *	  Cells to text, bytea, json and jsonb; and the text of a cell, for other types too.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "utils/memutils.h"

#include "codec/utf8.h"
#include "scan/convert_json.h"
#include "scan/convert_private.h"
#include "value/words.h"

#define MAX_VALUE_BYTES (MaxAllocSize - VARHDRSZ)

static Cursor
print_cell(void (*append)(Bytes *, const Cell *), const Cell *cell, Arena *arena)
{
	static Bytes printed;

	printed.length = 0;
	append(&printed, cell);

	size_t length = printed.length;
	const char *copy = printed.failed ? NULL : arena_copy(arena, printed.data, length);

	if (printed.failed || printed.capacity > MEGABYTE)
		bytes_free(&printed);
	if (copy == NULL)
		raise_out_of_memory();
	return (Cursor){copy, copy + length};
}

static Cursor
own_bytes(const Cell *cell)
{
	const char *bytes = cell->length > 0 ? cell->bytes : "";

	return (Cursor){bytes, bytes + cell->length};
}

Cursor
cell_text(const Cell *cell, Arena *arena)
{
	if (cell_is_text(cell) || cell->kind == CELL_NUMBER || cell->kind == CELL_JSON)
		return own_bytes(cell);
	return print_cell(cell_append_text, cell, arena);
}

static bool
is_clean(Cursor text)
{
	return utf8_clean_prefix(text.at, cursor_left(&text)) == cursor_left(&text);
}

static bool
database_takes_utf8(void)
{
	return GetDatabaseEncoding() == PG_UTF8 || GetDatabaseEncoding() == PG_SQL_ASCII;
}

/* Looked up once, since a backend stays with its database. */
static Oid
conversion_from_utf8(void)
{
	static Oid conversion;

	if (!OidIsValid(conversion))
		conversion = FindDefaultConversionProc(PG_UTF8, GetDatabaseEncoding());
	return conversion;
}

static bool
is_ascii(Cursor text)
{
	char all = 0;

	for (; text.at < text.end; text.at++)
		all |= *text.at;
	return !IS_HIGHBIT_SET(all);
}

static Verdict
to_server_encoding(Cursor *text, Arena *arena)
{
	size_t length = cursor_left(text);

	if (length > MAX_VALUE_BYTES / (database_takes_utf8() ? 1 : MAX_CONVERSION_GROWTH))
		return MISFIT_LENGTH;
	if (database_takes_utf8() || is_ascii(*text))
		return FITS;
	if (!OidIsValid(conversion_from_utf8()))
		return MISFIT_CHARACTER;

	int room = (int) length * MAX_CONVERSION_GROWTH + 1;
	char *converted = arena_alloc_or_raise(arena, room);
	size_t taken = pg_do_encoding_conversion_buf(
		conversion_from_utf8(), PG_UTF8, GetDatabaseEncoding(), (unsigned char *) text->at,
		(int) length, (unsigned char *) converted, room, true);

	*text = (Cursor){converted, converted + strlen(converted)};
	return taken == length ? FITS : MISFIT_CHARACTER;
}

/* Bytes count as text where they are UTF-8: older writers of Parquet do not mark their strings. */
Verdict
cell_server_text(const Cell *cell, Arena *arena, Cursor *text)
{
	*text = cell->kind == CELL_BYTES ? own_bytes(cell) : cell_text(cell, arena);
	if ((cell->kind == CELL_BYTES || (cell->flags & CELL_UNCLEAN)) && !is_clean(*text))
		return MISFIT_BYTES;
	return to_server_encoding(text, arena);
}

static inline Datum
make_varlena(Cursor content, Arena *arena)
{
	Datum value;

	memcpy(arena_varlena(arena, cursor_left(&content), &value), content.at, cursor_left(&content));
	return value;
}

static int
count_characters(Cursor text)
{
	return pg_mbstrlen_with_len(text.at, (int) cursor_left(&text));
}

/* The spaces at the end of a char(n) mean nothing, so they may be cut as well as added. */
static Verdict
make_padded(Cursor text, int width, Arena *arena, Datum *value)
{
	while (text.at < text.end && text.end[-1] == ' ')
		text.end--;

	size_t length = cursor_left(&text);
	int padding = width - count_characters(text);

	if (padding < 0)
		return MISFIT_LENGTH;

	char *content = arena_varlena(arena, length + padding, value);

	memcpy(content, text.at, length);
	memset(content + length, ' ', padding);
	return FITS;
}

static Verdict
convert_text(Converter *converter, const Cell *cell, Conversion *pass, Datum *value)
{
	int width = converter->typmod - VARHDRSZ;
	Cursor text;
	Verdict verdict = cell_server_text(cell, pass->arena, &text);

	if (verdict != FITS)
		return verdict;
	if (width >= 0 && converter->type == BPCHAROID)
		return make_padded(text, width, pass->arena, value);
	if (width >= 0 && count_characters(text) > width)
		return MISFIT_LENGTH;
	*value = make_varlena(text, pass->arena);
	return FITS;
}

static pg_attribute_always_inline bool
usual_text(const Converter *converter, const Cell *cell, Conversion *pass, Datum *value)
{
	/* No typmod comes out as a huge width. */
	if (!cell_is_text(cell) || (cell->flags & CELL_UNCLEAN) ||
		cell->length > (uint32) (converter->typmod - VARHDRSZ))
		return false;
	*value = make_varlena(own_bytes(cell), pass->arena);
	return true;
}

DEFINE_CONVERT_USUAL(convert_usual_texts, usual_text)

static Verdict
convert_bytea(Converter *converter, const Cell *cell, Conversion *pass, Datum *value)
{
	bool is_raw = cell->kind == CELL_BYTES || cell->kind == CELL_UUID || cell->kind == CELL_JSON;
	Cursor text = is_raw ? own_bytes(cell) : cell_text(cell, pass->arena);
	size_t length = cursor_left(&text);

	if (length > MAX_VALUE_BYTES)
		return MISFIT_LENGTH;
	if (is_raw || ((cell->flags & CELL_UNCLEAN) && !is_clean(text)))
	{
		*value = make_varlena(text, pass->arena);
		return FITS;
	}

	bytea *bytes = arena_alloc_or_raise(pass->arena, VARHDRSZ + length);

	if (!bytea_read(text, VARDATA(bytes), &length))
		return MISFIT_INVALID;
	SET_VARSIZE(bytes, VARHDRSZ + length);
	*value = varlena_shorten(bytes);
	return FITS;
}

/* "is_checked" says that the text is known to be JSON. */
static Verdict
make_json(Oid type, Cursor text, bool is_checked, Arena *arena, Datum *value)
{
	if ((type == JSONBOID || !is_checked) &&
		!json_to_jsonb(text.at, cursor_left(&text), arena, value))
		return MISFIT_JSON;
	if (type == JSONBOID)
		return FITS;

	Verdict verdict = is_clean(text) ? to_server_encoding(&text, arena) : MISFIT_BYTES;

	if (verdict == FITS)
		*value = make_varlena(text, arena);
	return verdict;
}

/*
 * Text of no type is JSON, as in COPY.  Where it stands beside nested values, it may be a string.
 */
static Verdict
convert_json(Converter *converter, const Cell *cell, Conversion *pass, Datum *value)
{
	bool is_xml = (cell->flags & CELL_REPEATABLE) != 0;

	if (cell->kind == CELL_JSON)
		return make_json(converter->type, own_bytes(cell), true, pass->arena, value);
	if (cell_is_text(cell) && (cell->flags & CELL_UNCLEAN) && !is_clean(own_bytes(cell)))
		return MISFIT_BYTES;
	if (cell->kind == CELL_TEXT && cell_is_blank(cell))
		return FITS_AS_NULL;
	if (cell->kind == CELL_TEXT && !(is_xml && converter->strict))
	{
		Verdict verdict = make_json(converter->type, own_bytes(cell), false, pass->arena, value);

		if (verdict != MISFIT_JSON || !(is_xml || converter->strict))
			return verdict;
	}
	return make_json(converter->type, print_cell(cell_append_json, cell, pass->arena), true,
					 pass->arena, value);
}

bool
text_converter_init(Converter *converter)
{
	switch (converter->type)
	{
		case TEXTOID:
		case VARCHAROID:
		case BPCHAROID:
			converter->convert = convert_text;
			if (converter->type != BPCHAROID && database_takes_utf8())
				converter->convert_usual = convert_usual_texts;
			break;
		case BYTEAOID:
			converter->convert = convert_bytea;
			break;
		case JSONOID:
		case JSONBOID:
			converter->convert = convert_json;
			break;
		default:
			return false;
	}
	converter->takes_blanks = true;
	return true;
}

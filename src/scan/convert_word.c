/*
 * convert_word.c
 *	  Cells to booleans, UUIDs and enums.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "scan/convert_private.h"
#include "value/words.h"

#define CACHED_LABELS 64

/*
 * An enum's converter keeps a small hash table of these, in which a newer label pushes out an
 * older.
 */
typedef struct CachedLabel
{
	Oid value;
	uint32 length;
	char text[NAMEDATALEN];
} CachedLabel;

static Verdict
convert_boolean(Converter *converter, const Cell *cell, Conversion *pass, Datum *value)
{
	Cursor text = cell_text(cell, pass->arena);
	bool truth;

	text = cursor_trimmed(text.at, cursor_left(&text));
	if (text.at == text.end || memchr(text.at, '\0', cursor_left(&text)) ||
		!parse_bool_with_len(text.at, cursor_left(&text), &truth) ||
		(converter->strict && is_digit(*text.at)))
		return MISFIT_INVALID;
	*value = BoolGetDatum(truth);
	return converter->strict && cell->kind == CELL_STRING ? MISFIT_STRING : FITS;
}

static pg_attribute_always_inline bool
usual_boolean(const Converter *converter, const Cell *cell, Conversion *pass, Datum *value)
{
	bool truth = cell->integer != 0;

	if (cell->kind != CELL_BOOL &&
		(cell->kind != CELL_TEXT || !boolean_read(cell->bytes, cell->length, &truth)))
		return false;
	*value = BoolGetDatum(truth);
	return true;
}

DEFINE_CONVERT_USUAL(convert_usual_booleans, usual_boolean)

static Verdict
convert_uuid(Converter *converter, const Cell *cell, Conversion *pass, Datum *value)
{
	uint8 *bytes = arena_alloc_or_raise(pass->arena, UUID_BYTES);

	*value = PointerGetDatum(bytes);
	if ((cell->kind == CELL_UUID || cell->kind == CELL_BYTES) && cell->length == UUID_BYTES)
	{
		memcpy(bytes, cell->bytes, UUID_BYTES);
		return FITS;
	}
	if (!cell_is_text(cell) && cell->kind != CELL_BYTES)
		return MISFIT_INVALID;

	Cursor text = cursor_trimmed(cell->bytes, cell->length);

	if (converter->strict && cursor_left(&text) != UUID_TEXT_LENGTH)
		return MISFIT_INVALID;
	return uuid_read(text, bytes) ? FITS : MISFIT_INVALID;
}

static pg_attribute_always_inline bool
usual_uuid(const Converter *converter, const Cell *cell, Conversion *pass, Datum *value)
{
	if (!cell_is_text(cell) || cell->length != UUID_TEXT_LENGTH)
		return false;

	uint8 *bytes = arena_alloc_or_raise(pass->arena, UUID_BYTES);

	*value = PointerGetDatum(bytes);
	return uuid_read((Cursor){cell->bytes, cell->bytes + cell->length}, bytes);
}

DEFINE_CONVERT_USUAL(convert_usual_uuids, usual_uuid)

static bool
find_label(Converter *converter, Cursor text, Datum *value)
{
	uint32 length = (uint32) Min(cursor_left(&text), NAMEDATALEN);
	CachedLabel *cached = converter->state;
	CachedLabel label = {.length = length};

	if (length == NAMEDATALEN)
		return false;
	cached += hash_bytes((const unsigned char *) text.at, (int) length) % CACHED_LABELS;
	if (!OidIsValid(cached->value) || cached->length != length ||
		memcmp(cached->text, text.at, length) != 0)
	{
		memcpy(label.text, text.at, length);
		if (!SearchSysCacheExists2(ENUMTYPOIDNAME, ObjectIdGetDatum(converter->type),
								   CStringGetDatum(label.text)))
			return false;

		/*
		 * The input function refuses a label that is not yet committed, which is no value's fault.
		 */
		label.value = DatumGetObjectId(DirectFunctionCall2(enum_in, CStringGetDatum(label.text),
														   ObjectIdGetDatum(converter->type)));
		*cached = label;
	}
	*value = ObjectIdGetDatum(cached->value);
	return true;
}

static Verdict
convert_enum(Converter *converter, const Cell *cell, Conversion *pass, Datum *value)
{
	Cursor text;
	Verdict verdict = cell_server_text(cell, pass->arena, &text);

	if (verdict != FITS || find_label(converter, text, value))
		return verdict;
	if (cell_is_blank(cell))
		return FITS_AS_NULL;
	while (text.at < text.end && is_blank(text.end[-1]))
		text.end--;
	cursor_skip_blanks(&text);
	return find_label(converter, text, value) ? FITS : MISFIT_INVALID;
}

bool
word_converter_init(Converter *converter)
{
	if (converter->type == BOOLOID)
	{
		converter->convert = convert_boolean;
		converter->convert_usual = convert_usual_booleans;
	}
	else if (converter->type == UUIDOID)
	{
		converter->convert = convert_uuid;
		converter->convert_usual = convert_usual_uuids;
	}
	else if (type_is_enum(converter->type))
	{
		converter->convert = convert_enum;
		converter->takes_blanks = true;
		converter->state = palloc0(CACHED_LABELS * sizeof(CachedLabel));
	}
	return converter->convert != NULL;
}

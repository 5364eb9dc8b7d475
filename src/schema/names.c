/*
 * names.c
 *	  The forms in which names are compared, and the names of new columns.
 *
 * Letters are told from punctuation by Unicode's rules and not by the database's locale, so that a
 * file gives the same columns everywhere.
 */
#include "postgres.h"

#include <locale.h>
#include <wctype.h>

#include "catalog/heap.h"
#include "common/keywords.h"
#include "common/string.h"
#include "common/unicode_norm.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "schema/names.h"

/* Composing takes time by the square of a run of accents, and cannot be interrupted. */
#define MAX_COMPOSED_BYTES 256

static locale_t
unicode_locale(void)
{
	static locale_t locale;

	if (!locale && !(locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t) 0)))
		ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR),
				errmsg("could not create locale \"C.UTF-8\": %m"));
	return locale;
}

/* Composed, since some systems write an accent after its letter. */
static pg_wchar *
code_points(const char *name)
{
	const char *utf8 = GetDatabaseEncoding() == PG_SQL_ASCII
						   ? name
						   : pg_server_to_any(name, (int) strlen(name), PG_UTF8);
	int length = (int) strlen(utf8);
	pg_wchar *points = palloc((length + 1) * sizeof(pg_wchar));

	pg_encoding_mb2wchar_with_len(PG_UTF8, utf8, points, length);
	if (length > MAX_COMPOSED_BYTES || pg_is_ascii(utf8))
		return points;
	return unicode_normalize(UNICODE_NFC, points);
}

static bool
is_word_character(pg_wchar c)
{
	locale_t locale = unicode_locale();

	return iswalnum_l(c, locale) ||
		   (c >= 0x80 && iswctype_l(c, wctype_l("combining", locale), locale));
}

static void
append_code_point(StringInfo out, pg_wchar c)
{
	unsigned char utf8[MAX_MULTIBYTE_CHAR_LEN];

	unicode_to_utf8(c, utf8);
	appendBinaryStringInfo(out, (char *) utf8, pg_utf_mblen(utf8));
}

char *
name_in_form(const char *name, NameForm form)
{
	StringInfoData out;
	bool after_word = false;
	bool gap = false;

	initStringInfo(&out);
	for (const pg_wchar *c = code_points(name); *c != 0; c++)
	{
		CHECK_FOR_INTERRUPTS();
		if (is_word_character(*c))
		{
			if (gap && after_word && form == NAME_PLAIN)
				appendStringInfoChar(&out, '_');
			append_code_point(&out,
							  form == NAME_FOLDED_CASED ? *c : towlower_l(*c, unicode_locale()));
			after_word = true;
			gap = false;
		}
		else if (*c == '_' && form == NAME_PLAIN)
		{
			appendStringInfoChar(&out, '_');
			after_word = false;
		}
		else
			gap = true;
	}

	char *result = pstrdup(pg_any_to_server(out.data, out.len, PG_UTF8));

	pfree(out.data);
	return result;
}

ColumnRole
role_of_name(const char *name, const Options *options)
{
	if (options->rescued_column != NULL && strcmp(name, options->rescued_column) == 0)
		return COLUMN_RESCUED;
	for (ColumnRole role = COLUMN_LOAD_ID; name[0] == '_' && role <= COLUMN_RESCUED; role++)
	{
		if (strcmp(name, schema_loader_column(role)->name) == 0)
			return role;
	}
	return COLUMN_DATA;
}

/* Keywords such as "time" and "position" are good column names as they stand. */
static bool
needs_quotes_as_column(const char *name)
{
	int keyword = ScanKeywordLookup(name, &ScanKeywords);

	return keyword >= 0 && ScanKeywordCategories[keyword] != UNRESERVED_KEYWORD &&
		   ScanKeywordCategories[keyword] != COL_NAME_KEYWORD;
}

static char *
with_suffix(const char *name, const char *suffix)
{
	int kept = pg_mbcliplen(name, (int) strlen(name), NAMEDATALEN - 1 - (int) strlen(suffix));

	return psprintf("%.*s%s", kept, name, suffix);
}

char *
name_for_field(const char *field, int position, const Options *options)
{
	char *name = name_in_form(field, NAME_PLAIN);

	if (name[0] == '\0')
		return psprintf("_c%d", position);
	if (name[0] >= '0' && name[0] <= '9')
		name = psprintf("_%s", name);

	bool reserved = needs_quotes_as_column(name) || SystemAttributeByName(name) != NULL ||
					role_of_name(name, options) != COLUMN_DATA;

	return with_suffix(name, reserved ? "_" : "");
}

char *
name_numbered(const char *name, int number)
{
	return with_suffix(name, psprintf(name[strlen(name) - 1] == '_' ? "%d" : "_%d", number));
}

/*
 * printable.c
 *	  Between the database's text, and files' names and content, which are taken to be UTF-8.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"

#include "codec/utf8.h"
#include "store/printable.h"

/*
 * Appends valid UTF-8 up to the first character that the database lacks; returns how much it took.
 */
static size_t
append_convertible(StringInfo out, const char *utf8, size_t length)
{
	int encoding = GetDatabaseEncoding();

	if (encoding == PG_UTF8 || encoding == PG_SQL_ASCII)
	{
		appendBinaryStringInfo(out, utf8, (int) length);
		return length;
	}

	length = Min(length, 1024);
	enlargeStringInfo(out, (int) length * MAX_CONVERSION_GROWTH + 1);

	int taken = pg_do_encoding_conversion_buf(
		FindDefaultConversionProc(PG_UTF8, encoding), PG_UTF8, encoding, (unsigned char *) utf8,
		(int) length, (unsigned char *) out->data + out->len, out->maxlen - out->len, true);

	out->len += (int) strlen(out->data + out->len);
	return taken;
}

char *
printable_text(const char *bytes, size_t length)
{
	const char *end = bytes + length;
	const char *clean_end = bytes;
	StringInfoData out;

	initStringInfo(&out);
	while (bytes < end)
	{
		if (clean_end <= bytes)
			clean_end = bytes + utf8_clean_prefix(bytes, end - bytes);

		size_t taken = append_convertible(&out, bytes, clean_end - bytes);

		bytes += taken;
		if (taken == 0)
			appendStringInfo(&out, "\\x%02x", (unsigned char) *bytes++);
	}
	return out.data;
}

char *
printable(const char *string)
{
	return printable_text(string, strlen(string));
}

const char *
path_from_text(const char *text)
{
	if (GetDatabaseEncoding() == PG_SQL_ASCII)
		return text;
	return pg_server_to_any(text, (int) strlen(text), PG_UTF8);
}

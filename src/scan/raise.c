/*
 * raise.c
 *	  Where faults become errors.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "codec/utf8.h"
#include "scan/raise.h"

static int
fault_sqlstate(FaultKind kind)
{
	switch (kind)
	{
		case FAULT_TRUNCATED:
			return ERRCODE_FILE_TRUNCATED;
		case FAULT_LIMIT:
			return ERRCODE_PROGRAM_LIMIT_EXCEEDED;
		case FAULT_OPTION:
			return ERRCODE_INVALID_PARAMETER_VALUE;
		case FAULT_MISSING:
			return ERRCODE_FILE_MISSING;
		case FAULT_DENIED:
			return ERRCODE_INSUFFICIENT_PRIVILEGE;
		case FAULT_TRANSIENT:
			return ERRCODE_IO_ERROR;
		case FAULT_REWRITTEN:
		case FAULT_CONTINUED:
			return ERRCODE_FILE_REWRITTEN;
		case FAULT_MEMORY:
			return ERRCODE_OUT_OF_MEMORY;
		case FAULT_INTERRUPTED:
			return ERRCODE_QUERY_CANCELED;
		default:
			return ERRCODE_FILE_UNREADABLE;
	}
}

void
fault_raise(const Fault *fault, const char *url)
{
	StringInfoData place;

	CHECK_FOR_INTERRUPTS();

	initStringInfo(&place);
	if (fault->line > 0)
		appendStringInfo(&place, ", line %lld", (long long) fault->line);
	if (fault->column > 0)
		appendStringInfo(&place, ", column %lld", (long long) fault->column);
	ereport(ERROR, errcode(fault_sqlstate(fault->kind)),
			errmsg("could not read \"%s\"%s: %s", printable(url), place.data,
				   printable(fault->message)),
			fault->hint[0] ? errhint("%s", printable(fault->hint)) : 0);
	pg_unreachable();
}

/* Appends valid UTF-8 up to the first character that the database lacks; returns how much it took.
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

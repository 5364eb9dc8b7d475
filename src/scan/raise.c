/*
 * raise.c
 *	  Where faults become errors.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"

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

/*
 * guard.c
 *	  Work that may fail, or be undone, without ending the transaction.
 */
#include "postgres.h"

#include "access/xact.h"
#include "lib/stringinfo.h"
#include "utils/resowner.h"

#include "scan/guard.h"

ErrorData *
guarded(bool (*work)(void *arg), void *arg)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	int level = GetCurrentTransactionNestLevel();
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(context);
	PG_TRY();
	{
		if (work(arg))
			ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
	}
	PG_END_TRY();

	while (GetCurrentTransactionNestLevel() > level)
		RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;

	if (error != NULL && error->sqlerrcode == ERRCODE_QUERY_CANCELED)
		ReThrowError(error);
	return error;
}

char *
error_summary(const ErrorData *error)
{
	StringInfoData summary;

	initStringInfo(&summary);
	appendStringInfoString(&summary, error->message ? error->message : "unknown error");
	if (error->detail != NULL || error->hint != NULL)
		appendStringInfoChar(&summary, '.');
	if (error->detail != NULL)
		appendStringInfo(&summary, " %s", error->detail);
	if (error->hint != NULL)
		appendStringInfo(&summary, " %s", error->hint);
	return summary.data;
}

static bool
raise_again(void *error)
{
	ReThrowError(error);
}

/* The server copies only the error that is being handled. */
ErrorData *
error_copy(ErrorData *error, MemoryContext context)
{
	MemoryContext caller = MemoryContextSwitchTo(context);
	ErrorData *copy = guarded(raise_again, error);

	MemoryContextSwitchTo(caller);
	return copy;
}

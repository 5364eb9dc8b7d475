/*
 * current_batch.c
 *	  autoloader.current_batch(): how a load's INSERT gets its rows past another extension's
 *	  planner.
 */
#include "postgres.h"

#include "fmgr.h"

#include "write/statement.h"

PG_FUNCTION_INFO_V1(autoloader_current_batch);

Datum
autoloader_current_batch(PG_FUNCTION_ARGS)
{
	statement_return_rows(fcinfo);
	return (Datum) 0;
}

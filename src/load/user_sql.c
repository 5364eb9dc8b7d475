/*
 * user_sql.c
 *	  Statements on the user's table, with the user's own rights.
 */
#include "postgres.h"

#include "executor/spi.h"

#include "load/user_sql.h"

uint64
user_sql(const char *sql, const GateArg *argument)
{
	GateArg arg = argument ? *argument : (GateArg){0};

	SPI_connect();
	if (SPI_execute_with_args(sql, argument ? 1 : 0, &arg.type, &arg.value, NULL, false, 0) < 0)
		elog(ERROR, "could not run \"%s\"", sql);

	uint64 count = SPI_processed;

	SPI_finish();
	return count;
}

char *
column_sql(const Column *column)
{
	return psprintf("%s %s", quote_identifier(column->name), column_type_name(column));
}

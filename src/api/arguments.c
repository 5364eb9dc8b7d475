/*
 * arguments.c
 *	  Reading the arguments that many calls share.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "commands/tablecmds.h"
#include "utils/builtins.h"
#include "utils/varlena.h"

#include "api/arguments.h"
#include "schema/types.h"

char *
argument_text(FunctionCallInfo fcinfo, int number)
{
	return PG_ARGISNULL(number) ? NULL : text_to_cstring(PG_GETARG_TEXT_PP(number));
}

char *
argument_required(FunctionCallInfo fcinfo, int number, const char *name)
{
	if (PG_ARGISNULL(number))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("%s must not be null", name));
	return argument_text(fcinfo, number);
}

RangeVar *
argument_target(FunctionCallInfo fcinfo, int number)
{
	char *name = argument_required(fcinfo, number, "target");
	List *parts;

	if (!SplitIdentifierString(pstrdup(name), '.', &parts) || parts == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME), errmsg("invalid table name \"%s\"", name),
				errhint("Write it as in SQL, with double quotes around a name that has spaces."));
	return makeRangeVarFromNameList(textToQualifiedNameList(cstring_to_text(name)));
}

Oid
argument_owned_table(FunctionCallInfo fcinfo, int number)
{
	return RangeVarGetRelidExtended(argument_target(fcinfo, number), AccessShareLock, 0,
									RangeVarCallbackOwnsRelation, NULL);
}

Options *
argument_options(FunctionCallInfo fcinfo, int format_number, OptionScope scope)
{
	Jsonb *given = PG_ARGISNULL(format_number + 1) ? NULL : PG_GETARG_JSONB_P(format_number + 1);
	Options *options = options_parse(argument_text(fcinfo, format_number), given, scope);

	value_rules_check(&options->values);
	return options;
}

/*
 * try_cast.c
 *	  autoloader.try_cast(): text as another type, or NULL if it is no value of that type.
 */
#include "postgres.h"

#include "fmgr.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "scan/guard.h"

typedef struct Cast
{
	FmgrInfo input;
	Oid io_parameter;
	int32 typmod;
	char *text;
	Datum result;
} Cast;

PG_FUNCTION_INFO_V1(autoloader_try_cast);

static Cast *
prepare_cast(FmgrInfo *call)
{
	Oid type = get_fn_expr_argtype(call, 1);
	Oid input;

	if (!OidIsValid(type))
		elog(ERROR, "could not determine the type to cast to");

	Cast *cast = MemoryContextAlloc(call->fn_mcxt, sizeof(Cast));

	getTypeInputInfo(type, &input, &cast->io_parameter);
	fmgr_info_cxt(input, &cast->input, call->fn_mcxt);
	cast->typmod =
		IsA(call->fn_expr, FuncExpr) ? exprTypmod(lsecond(((FuncExpr *) call->fn_expr)->args)) : -1;
	return cast;
}

static bool
run_cast(void *arg)
{
	Cast *cast = arg;

	cast->result = InputFunctionCall(&cast->input, cast->text, cast->io_parameter, cast->typmod);
	return true;
}

/* A domain's constraints are of class 23, and tsquery, jsonpath and regclass use class 42. */
static bool
blames_text(int code)
{
	return ERRCODE_TO_CATEGORY(code) == ERRCODE_DATA_EXCEPTION ||
		   ERRCODE_TO_CATEGORY(code) == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION ||
		   ERRCODE_TO_CATEGORY(code) == ERRCODE_PROGRAM_LIMIT_EXCEEDED ||
		   (ERRCODE_TO_CATEGORY(code) == ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION &&
			code != ERRCODE_INSUFFICIENT_PRIVILEGE);
}

Datum
autoloader_try_cast(PG_FUNCTION_ARGS)
{
	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();
	if (!fcinfo->flinfo->fn_extra)
		fcinfo->flinfo->fn_extra = prepare_cast(fcinfo->flinfo);

	Cast *cast = fcinfo->flinfo->fn_extra;

	cast->text = text_to_cstring(PG_GETARG_TEXT_PP(0));

	ErrorData *error = guarded(run_cast, cast);

	if (!error)
		return cast->result;
	if (!blames_text(error->sqlerrcode))
		ReThrowError(error);
	PG_RETURN_NULL();
}

/*
 * read_files.c
 *	  read_files and read_files_as, where the planner has left them as functions.
 */
#include "postgres.h"

#include "funcapi.h"

#include "catalog/gate.h"
#include "fdw/function.h"

static void
begin(FunctionCallInfo fcinfo)
{
	gate_check_version();

	FuncCallContext *call = SRF_FIRSTCALL_INIT();
	MemoryContext caller = MemoryContextSwitchTo(call->multi_call_memory_ctx);
	TupleDesc desc;

	if (get_call_result_type(fcinfo, NULL, &desc) != TYPEFUNC_COMPOSITE)
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH), errmsg("the columns to read are not known"),
			errhint(
				"Use FROM read_files(...) AS t(id int, ...), or read_files_as(NULL::table_name, "
				"...). preview(...) needs no columns."));
	call->tuple_desc = BlessTupleDesc(CreateTupleDescCopy(desc));

	ReadSpec spec =
		function_read_spec(&fcinfo->args[PG_NARGS() - READ_ARGUMENTS], call->tuple_desc);

	function_notice_options(spec.options);
	call->user_fctx = read_begin(&spec);
	MemoryContextSwitchTo(caller);
}

PG_FUNCTION_INFO_V1(autoloader_read_files);

Datum
autoloader_read_files(PG_FUNCTION_ARGS)
{
	if (SRF_IS_FIRSTCALL())
		begin(fcinfo);

	FuncCallContext *call = SRF_PERCALL_SETUP();
	HeapTuple row = read_next_tuple(call->user_fctx, call->tuple_desc);

	if (row == NULL)
		SRF_RETURN_DONE(call);
	SRF_RETURN_NEXT(call, HeapTupleGetDatum(row));
}

/*
 * look.c
 *	  list_files, infer_schema and preview: a look at files before they are loaded.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "catalog/gate.h"
#include "api/arguments.h"
#include "fdw/read.h"
#include "location/location.h"
#include "scan/raise.h"

/* A preview infers its types from this much. */
#define PREVIEW_FILES 100
#define PREVIEW_BYTES ((int64) (16 * MEGABYTE))

static void
put_row(FunctionCallInfo fcinfo, Datum first, Datum second, Datum third)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	tuplestore_putvalues(result->setResult, result->setDesc, (Datum[]){first, second, third},
						 (bool[]){false, false, false});
}

PG_FUNCTION_INFO_V1(autoloader_list_files);

Datum
autoloader_list_files(PG_FUNCTION_ARGS)
{
	gate_check_version();

	Options *options =
		options_parse(NULL, PG_ARGISNULL(1) ? NULL : PG_GETARG_JSONB_P(1), SCOPE_READ);
	Source *source = location_resolve(argument_required(fcinfo, 0, "path"));
	Listing *listing = listing_create(source, options, NULL, NULL);

	InitMaterializedSRF(fcinfo, 0);
	listing_reach(listing, PG_INT32_MAX);
	for (int i = 0; i < listing->count; i++)
	{
		const FileInfo *file = &listing->files[i];
		char *path = printable(file->url);

		put_row(fcinfo, CStringGetTextDatum(path), Int64GetDatum(file->size),
				TimestampTzGetDatum(file->modified));
		pfree(path);
	}
	return (Datum) 0;
}

static Datum
text_array(List *strings)
{
	ArrayBuildState *array = initArrayResult(TEXTOID, CurrentMemoryContext, false);
	ListCell *cell;

	foreach (cell, strings)
		accumArrayResult(array, CStringGetTextDatum(lfirst(cell)), false, TEXTOID,
						 CurrentMemoryContext);
	return makeArrayResult(array, CurrentMemoryContext);
}

PG_FUNCTION_INFO_V1(autoloader_infer_schema);

Datum
autoloader_infer_schema(PG_FUNCTION_ARGS)
{
	gate_check_version();

	Options *options = argument_options(fcinfo, 1, SCOPE_READ);
	Schema *schema =
		read_infer_schema(location_resolve(argument_required(fcinfo, 0, "path")), options);

	InitMaterializedSRF(fcinfo, 0);
	for (int i = 0; i < schema->count; i++)
	{
		const Column *column = &schema->columns[i];

		put_row(fcinfo, CStringGetTextDatum(column->name),
				CStringGetTextDatum(format_type_with_typemod(column->type, column->typmod)),
				text_array(column->fields));
	}
	return (Datum) 0;
}

static void
begin_preview(FunctionCallInfo fcinfo)
{
	gate_check_version();

	FuncCallContext *call = SRF_FIRSTCALL_INIT();
	MemoryContext caller = MemoryContextSwitchTo(call->multi_call_memory_ctx);
	Options *options = argument_options(fcinfo, 1, SCOPE_READ);
	Source *source = location_resolve(argument_required(fcinfo, 0, "path"));

	if (!PG_ARGISNULL(3) && PG_GETARG_INT64(3) < 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("max_rows must not be negative"));
	call->max_calls = PG_ARGISNULL(3) ? PG_INT64_MAX : PG_GETARG_INT64(3);
	options->sample_files = Min(options->sample_files, PREVIEW_FILES);
	options->sample_bytes = Min(options->sample_bytes, PREVIEW_BYTES);

	Schema *schema = read_infer_schema(source, options);

	if (schema_find_role(schema, COLUMN_RESCUED) < 0)
		schema_append_rescued(schema, options);
	call->tuple_desc = BlessTupleDesc(schema_tupdesc(schema));
	call->user_fctx =
		read_begin(&(ReadSpec){.source = source, .options = options, .schema = schema});
	MemoryContextSwitchTo(caller);
}

/* A clean row goes without its rescued data. */
static Datum
row_as_jsonb(HeapTuple row, TupleDesc desc, const Schema *schema)
{
	int rescued = schema_find_role(schema, COLUMN_RESCUED);
	Datum json = DirectFunctionCall1(row_to_json, HeapTupleGetDatum(row));
	Datum jsonb = DirectFunctionCall1(jsonb_in, CStringGetDatum(TextDatumGetCString(json)));

	if (!heap_attisnull(row, rescued + 1, desc))
		return jsonb;
	return DirectFunctionCall2(jsonb_delete, jsonb,
							   CStringGetTextDatum(schema->columns[rescued].name));
}

PG_FUNCTION_INFO_V1(autoloader_preview);

Datum
autoloader_preview(PG_FUNCTION_ARGS)
{
	if (SRF_IS_FIRSTCALL())
		begin_preview(fcinfo);

	FuncCallContext *call = SRF_PERCALL_SETUP();
	Read *read = call->user_fctx;
	HeapTuple row =
		call->call_cntr < call->max_calls ? read_next_tuple(read, call->tuple_desc) : NULL;

	if (row == NULL)
		SRF_RETURN_DONE(call);
	SRF_RETURN_NEXT(call, row_as_jsonb(row, call->tuple_desc, read->spec.schema));
}

/*
 * copy_into.c
 *	  autoloader.copy_into() and COPY INTO: a flow that is run once and not stored.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/tuplestore.h"

#include "catalog/gate.h"
#include "api/arguments.h"
#include "load/copy.h"
#include "location/location.h"
#include "pipeline/language/copy_statement.h"

PG_FUNCTION_INFO_V1(autoloader_copy_into);
PG_FUNCTION_INFO_V1(autoloader_execute);

static Datum
run_copy(FunctionCallInfo fcinfo, Flow *flow)
{
	LoadTotals totals = load_copy(flow);
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Datum values[] = {
		Int64GetDatum(totals.files_loaded), Int64GetDatum(totals.files_skipped),
		Int64GetDatum(totals.files_failed), Int64GetDatum(totals.rows.loaded),
		Int64GetDatum(totals.rows.rescued), Int64GetDatum(totals.rows.rejected),
	};
	bool nulls[lengthof(values)] = {0};

	InitMaterializedSRF(fcinfo, 0);
	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	return (Datum) 0;
}

Datum
autoloader_copy_into(PG_FUNCTION_ARGS)
{
	gate_check_version();

	Flow flow = {
		.target = argument_target(fcinfo, 0),
		.options = argument_options(fcinfo, 2, SCOPE_COPY),
		.source = location_resolve(argument_required(fcinfo, 1, "path")),
		.query = argument_text(fcinfo, 4),
	};

	return run_copy(fcinfo, &flow);
}

Datum
autoloader_execute(PG_FUNCTION_ARGS)
{
	Flow flow = copy_statement_parse(argument_required(fcinfo, 0, "statement"));

	return run_copy(fcinfo, &flow);
}

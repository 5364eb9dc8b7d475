/*
 * query_check.c
 *	  Refusing a stream's query while there is a person to tell.
 *
 * The query is analyzed over the columns of a small sample, or over none if there is no file.  So
 * an error that other columns or types might cure is left for a run to report.
 */
#include "postgres.h"

#include "base/limits.h"
#include "load/discover.h"
#include "load/target.h"
#include "pipeline/query_check.h"
#include "scan/guard.h"
#include "scan/scan.h"
#include "write/transform.h"

#define SAMPLE_BYTES ((int64) MEGABYTE)

typedef struct Check
{
	Flow flow;
	Schema *source;
} Check;

static bool
sample_columns(void *arg)
{
	Check *check = arg;
	Options options = *check->flow.options;
	Discovery part;

	options.sample_bytes = SAMPLE_BYTES;
	if (sieve_next(sieve_open(&check->flow, NULL), &part))
		schema_apply(check->source, scan_infer(check->flow.source, &options, check->source,
											   part.files, part.count, INFER_WHILE_WRITTEN));
	return false;
}

static bool
analyze_query(void *arg)
{
	const Check *check = arg;

	(void) transform_describe(check->flow.query, check->source);
	return false;
}

static bool
is_incurable(const ErrorData *error)
{
	return error->sqlerrcode == ERRCODE_FEATURE_NOT_SUPPORTED ||
		   error->sqlerrcode == ERRCODE_SYNTAX_ERROR ||
		   error->sqlerrcode == ERRCODE_GROUPING_ERROR ||
		   error->sqlerrcode == ERRCODE_UNDEFINED_TABLE;
}

void
query_check(const Flow *flow)
{
	if (flow->query == NULL)
		return;

	Check check = {*flow, layout_for_new_table(flow).input};

	/* Files that are loaded already serve as well.  A cloud is not asked. */
	check.flow.relid = InvalidOid;
	if (flow->source->store->is_local)
		(void) guarded(sample_columns, &check);

	ErrorData *error = guarded(analyze_query, &check);

	if (error != NULL && is_incurable(error))
		ReThrowError(error);
}

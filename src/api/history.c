/*
 * history.c
 *	  The calls that read and change a table's history.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "api/arguments.h"
#include "compat.h"
#include "load/amend.h"
#include "load/repair.h"
#include "load/target.h"
#include "location/location.h"
#include "pipeline/stream.h"
#include "scan/raise.h"
#include "worker/launcher.h"

PG_FUNCTION_INFO_V1(autoloader_path_text);
PG_FUNCTION_INFO_V1(autoloader_history_owner);
PG_FUNCTION_INFO_V1(autoloader_retry_files);
PG_FUNCTION_INFO_V1(autoloader_skip_files);
PG_FUNCTION_INFO_V1(autoloader_reload_files);
PG_FUNCTION_INFO_V1(autoloader_forget_files);
PG_FUNCTION_INFO_V1(autoloader_relocate_files);
PG_FUNCTION_INFO_V1(autoloader_retry_bad_records);
PG_FUNCTION_INFO_V1(autoloader_apply_rescued);

Datum
autoloader_path_text(PG_FUNCTION_ARGS)
{
	bytea *url = PG_GETARG_BYTEA_PP(0);

	PG_RETURN_TEXT_P(cstring_to_text(printable_text(VARDATA_ANY(url), VARSIZE_ANY_EXHDR(url))));
}

/* A stream's table may not be made yet, so a missing one is no error. */
Datum
autoloader_history_owner(PG_FUNCTION_ARGS)
{
	Oid relid = RangeVarGetRelid(argument_target(fcinfo, 0), NoLock, true);

	if (!OidIsValid(relid))
		PG_RETURN_NULL();
	PG_RETURN_OID(load_history_owner(relid));
}

/* The history of a partition is that of its whole table, so that must be the caller's too. */
static Oid
editable_target(FunctionCallInfo fcinfo)
{
	Oid relid = argument_owned_table(fcinfo, 0);

	PreventCommandIfReadOnly("changing a table's history");
	target_check_owner(load_history_owner(relid));
	return relid;
}

static void
wake_streams(Oid relid)
{
	if (definitions_revise_for(load_history_owner(relid)))
		launcher_announce_change();
}

static Datum
amend_files(FunctionCallInfo fcinfo, int64 (*amend)(Oid relid, const char *pattern))
{
	Oid relid = editable_target(fcinfo);
	int64 count = amend(relid, argument_required(fcinfo, 1, "pattern"));

	wake_streams(relid);
	PG_RETURN_INT64(count);
}

Datum
autoloader_retry_files(PG_FUNCTION_ARGS)
{
	return amend_files(fcinfo, amend_retry);
}

Datum
autoloader_skip_files(PG_FUNCTION_ARGS)
{
	return amend_files(fcinfo, amend_skip);
}

Datum
autoloader_reload_files(PG_FUNCTION_ARGS)
{
	return amend_files(fcinfo, amend_reload);
}

Datum
autoloader_forget_files(PG_FUNCTION_ARGS)
{
	return amend_files(fcinfo, amend_forget);
}

Datum
autoloader_relocate_files(PG_FUNCTION_ARGS)
{
	Oid relid = editable_target(fcinfo);
	const char *old_prefix = location_canonical(argument_required(fcinfo, 1, "old_prefix"));
	const char *new_prefix = location_canonical(argument_required(fcinfo, 2, "new_prefix"));

	if (strcmp(old_prefix, new_prefix) == 0)
		PG_RETURN_INT64(0);

	stream_relocate(load_history_owner(relid), old_prefix, new_prefix);

	int64 count = amend_relocate(relid, old_prefix, new_prefix);

	wake_streams(relid);
	PG_RETURN_INT64(count);
}

static Jsonb *
overriding_options(FunctionCallInfo fcinfo)
{
	return PG_ARGISNULL(1) ? NULL : options_parse(NULL, PG_GETARG_JSONB_P(1), SCOPE_READ)->given;
}

Datum
autoloader_retry_bad_records(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(repair_bad_records(editable_target(fcinfo), overriding_options(fcinfo)));
}

Datum
autoloader_apply_rescued(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(repair_rescued(editable_target(fcinfo), overriding_options(fcinfo)));
}

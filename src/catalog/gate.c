/*
 * gate.c
 *	  The one way to the extension's own tables.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heaptoast.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_extension.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog/gate.h"

#define MAX_GATE_ARGS 32

typedef struct KeptPlan
{
	const char *sql;
	SPIPlanPtr plan;
} KeptPlan;

GateArg
arg_pointer(Oid type, const void *varlena)
{
	return (GateArg){type, PointerGetDatum(varlena), varlena == NULL};
}

GateArg
arg_text(const char *string)
{
	return arg_pointer(TEXTOID, string ? cstring_to_text(string) : NULL);
}

GateArg
arg_bytes(const char *string)
{
	return arg_pointer(BYTEAOID, string ? cstring_to_text(string) : NULL);
}

static void
check_version(Relation extensions, HeapTuple tuple)
{
	bool isnull;
	char *version = TextDatumGetCString(
		heap_getattr(tuple, Anum_pg_extension_extversion, RelationGetDescr(extensions), &isnull));

	if (strcmp(version, AUTOLOADER_VERSION) != 0)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("extension \"pg_autoloader\" is at version %s, but its library is version %s",
				   version, AUTOLOADER_VERSION),
			errhint("Run ALTER EXTENSION pg_autoloader UPDATE.  If the library is the older one, "
					"install the newer and restart the server."));
	pfree(version);
}

/* InvalidOid if the extension is not installed. */
static Oid
extension_owner(void)
{
	Relation extensions = table_open(ExtensionRelationId, AccessShareLock);
	Oid owner = InvalidOid;
	ScanKeyData key;

	ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ,
				CStringGetDatum("pg_autoloader"));

	SysScanDesc scan = systable_beginscan(extensions, ExtensionNameIndexId, true, NULL, 1, &key);
	HeapTuple tuple = systable_getnext(scan);

	if (HeapTupleIsValid(tuple))
	{
		check_version(extensions, tuple);
		owner = ((Form_pg_extension) GETSTRUCT(tuple))->extowner;
	}
	systable_endscan(scan);
	table_close(extensions, AccessShareLock);
	return owner;
}

void
gate_check_version(void)
{
	(void) extension_owner();
}

bool
gate_is_installed(void)
{
	return OidIsValid(extension_owner());
}

static void
forget_owner(XactEvent event, void *owner)
{
	*(Oid *) owner = InvalidOid;
}

/* Looks once a transaction, as not every server caches pg_extension. */
static Oid
require_installed(void)
{
	static bool forgets;
	static Oid owner;

	if (!forgets)
		RegisterXactCallback(forget_owner, &owner);
	forgets = true;
	if (!OidIsValid(owner))
		owner = extension_owner();
	if (!OidIsValid(owner))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("extension \"pg_autoloader\" is not installed in this database"));
	return owner;
}

Oid
gate_relation(const char *name)
{
	require_installed();

	Oid relid = get_relname_relid(name, get_namespace_oid("autoloader", false));

	if (!OidIsValid(relid))
		elog(ERROR, "relation \"autoloader.%s\" is missing", name);
	return relid;
}

static SPIPlanPtr
kept_plan(const char *sql, int count, Oid *types)
{
	static HTAB *plans;

	if (plans == NULL)
		plans = hash_create("pg_autoloader plans", 64,
							&(HASHCTL){.keysize = sizeof(char *), .entrysize = sizeof(KeptPlan)},
							HASH_ELEM | HASH_BLOBS);

	KeptPlan *kept = hash_search(plans, &sql, HASH_FIND, NULL);

	if (kept == NULL)
	{
		SPIPlanPtr plan = SPI_prepare(sql, count, types);

		if (plan == NULL || SPI_keepplan(plan) != 0)
			elog(ERROR, "could not prepare \"%s\"", sql);
		kept = hash_search(plans, &sql, HASH_ENTER, NULL);
		kept->plan = plan;
	}
	return kept->plan;
}

/* Toasted values are fetched now, as the result may outlive the snapshot. */
static GateResult
copy_result(MemoryContext context)
{
	GateResult result = {.count = SPI_processed};

	if (SPI_tuptable == NULL)
		return result;

	MemoryContext previous = MemoryContextSwitchTo(context);

	result.desc = CreateTupleDescCopy(SPI_tuptable->tupdesc);
	result.rows = MemoryContextAllocHuge(context, result.count * sizeof(HeapTuple));
	for (uint64 i = 0; i < result.count; i++)
	{
		HeapTuple row = SPI_tuptable->vals[i];

		result.rows[i] =
			HeapTupleHasExternal(row) ? toast_flatten_tuple(row, result.desc) : heap_copytuple(row);
	}
	MemoryContextSwitchTo(previous);
	return result;
}

static GateResult
run_statement(Snapshot snapshot, const char *sql, int count, const GateArg *args)
{
	MemoryContext caller = CurrentMemoryContext;
	Oid types[MAX_GATE_ARGS];
	Datum values[MAX_GATE_ARGS];
	char nulls[MAX_GATE_ARGS];

	if (count > MAX_GATE_ARGS)
		elog(ERROR, "too many arguments for \"%s\"", sql);
	for (int i = 0; i < count; i++)
	{
		types[i] = args[i].type;
		values[i] = args[i].value;
		nulls[i] = args[i].isnull ? 'n' : ' ';
	}

	SPI_connect();
	PushActiveSnapshot(snapshot ? snapshot : GetLatestSnapshot());
	if (SPI_execute_snapshot(kept_plan(sql, count, types), values, nulls, GetActiveSnapshot(),
							 InvalidSnapshot, false, true, 0) < 0)
		elog(ERROR, "could not run \"%s\"", sql);

	GateResult result = copy_result(caller);

	PopActiveSnapshot();
	SPI_finish();
	return result;
}

/* After an error, aborting the (sub)transaction restores the user and the settings. */
GateResult
gate_execute_in(Snapshot snapshot, const char *sql, int count, const GateArg *args)
{
	Oid user;
	int security;

	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(require_installed(),
						   security | SECURITY_LOCAL_USERID_CHANGE | SECURITY_RESTRICTED_OPERATION);

	int guc_level = NewGUCNestLevel();

	set_config_option("search_path", "pg_catalog, pg_temp", PGC_USERSET, PGC_S_SESSION,
					  GUC_ACTION_SAVE, true, 0, false);

	GateResult result = run_statement(snapshot, sql, count, args);

	AtEOXact_GUC(false, guc_level);
	SetUserIdAndSecContext(user, security);
	return result;
}

GateResult
gate_execute(const char *sql, int count, const GateArg *args)
{
	return gate_execute_in(InvalidSnapshot, sql, count, args);
}

Datum
gate_value(const GateResult *result, uint64 row, int column)
{
	bool isnull;
	Datum value = heap_getattr(result->rows[row], column + 1, result->desc, &isnull);

	return isnull ? (Datum) 0 : value;
}

bool
gate_is_null(const GateResult *result, uint64 row, int column)
{
	return heap_attisnull(result->rows[row], column + 1, result->desc);
}

char *
gate_string(const GateResult *result, uint64 row, int column)
{
	Datum value = gate_value(result, row, column);

	return value == (Datum) 0 ? NULL : TextDatumGetCString(value);
}

Jsonb *
gate_jsonb(const GateResult *result, uint64 row, int column)
{
	Datum value = gate_value(result, row, column);

	return value == (Datum) 0 ? NULL : DatumGetJsonbP(value);
}

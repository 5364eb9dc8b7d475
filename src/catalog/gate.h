/*
 * gate.h
 *	  The one way to the extension's own tables.
 *
 * Statements run as the extension's owner with a fixed search_path, so they must be constant text
 * that calls no user code, and the caller must have checked the user's rights.  They see the latest
 * committed state at every isolation level.
 */
#ifndef CATALOG_GATE_H
#define CATALOG_GATE_H

#include "access/htup.h"
#include "access/tupdesc.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/jsonb.h"
#include "utils/snapshot.h"
#include "utils/timestamp.h"

typedef struct GateArg
{
	Oid type;
	Datum value;
	bool isnull;
} GateArg;

#define ARG(type, value) ((GateArg){(type), (value), false})
#define ARG_BOOL(value) ARG(BOOLOID, BoolGetDatum(value))
#define ARG_CHAR(value) ARG(CHAROID, CharGetDatum((char) (value)))
#define ARG_INT8(value) ARG(INT8OID, Int64GetDatum(value))
#define ARG_TIME(value) ARG(TIMESTAMPTZOID, TimestampTzGetDatum(value))
#define ARG_TABLE(relid) ARG(REGCLASSOID, ObjectIdGetDatum(relid))
#define ARG_ROLE(role) ARG(REGROLEOID, ObjectIdGetDatum(role))

/* A NULL pointer is SQL's NULL. */
extern GateArg arg_pointer(Oid type, const void *varlena);
extern GateArg arg_text(const char *string);
extern GateArg arg_bytes(const char *string);

/* In the caller's memory context. */
typedef struct GateResult
{
	uint64 count; /* rows returned or changed */
	TupleDesc desc;
	HeapTuple *rows;
} GateResult;

/* The plan is kept, under the address of "sql". */
extern GateResult gate_execute(const char *sql, int count, const GateArg *args);

/* The same, but it sees what this snapshot does. */
extern GateResult gate_execute_in(Snapshot snapshot, const char *sql, int count,
								  const GateArg *args);

#define GATE(sql, ...)                                                                             \
	gate_execute((sql), lengthof(((GateArg[]){__VA_ARGS__})), (GateArg[]){__VA_ARGS__})

/* Rows and columns count from 0.  SQL's NULL gives 0 or NULL. */
extern Datum gate_value(const GateResult *result, uint64 row, int column);
extern bool gate_is_null(const GateResult *result, uint64 row, int column);
extern char *gate_string(const GateResult *result, uint64 row, int column); /* of text or bytea */
extern Jsonb *gate_jsonb(const GateResult *result, uint64 row, int column);

/* Another version of a call may have other arguments or results, so it checks this first. */
extern void gate_check_version(void);

/* Is the extension in this database?  Raises an error if its SQL version is not this library's. */
extern bool gate_is_installed(void);

/* One of the extension's tables, indexes or sequences, for direct access. */
extern Oid gate_relation(const char *name);

#endif

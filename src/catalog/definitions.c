/*
 * definitions.c
 *	  Stored pipelines and their flows.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "catalog/definitions.h"

/* $1 is this database. */
#define SELECT_FLOWS(condition)                                                                    \
	"SELECT f.id, f.name, f.target, f.target_schema, f.target_name, f.path, f.options, f.query,"   \
	" f.kind, f.position, f.declaration, g.state, g.refresh_reason,"                               \
	" p.id, p.name, p.owner, coalesce(extract(epoch FROM p.schedule) * 1000000, -1)::bigint,"      \
	" p.search_path, p.time_zone, p.revision, NOT p.paused AND EXISTS ("                           \
	"  SELECT FROM autoloader.started WHERE pipeline = p.id AND database = $1)"                    \
	" FROM autoloader.flow f JOIN autoloader.pipeline p ON p.id = f.pipeline"                      \
	" JOIN autoloader.flow_progress g ON g.flow = f.id"                                            \
	" WHERE " condition " ORDER BY f.position, f.id"

#define ARG_DATABASE ARG(OIDOID, ObjectIdGetDatum(MyDatabaseId))

static FlowDef *
flow_from_row(const GateResult *result, uint64 row)
{
	FlowDef *flow = palloc(sizeof(FlowDef));
	PipelineDef *pipeline = &flow->pipeline;
	int column = 0;

	flow->id = DatumGetInt64(gate_value(result, row, column++));
	flow->name = gate_string(result, row, column++);
	flow->target = DatumGetObjectId(gate_value(result, row, column++));
	flow->target_schema = gate_string(result, row, column++);
	flow->target_name = gate_string(result, row, column++);
	flow->path = gate_string(result, row, column++);
	flow->options = gate_jsonb(result, row, column++);
	flow->query = gate_string(result, row, column++);
	flow->kind = DatumGetChar(gate_value(result, row, column++));
	flow->position = DatumGetInt32(gate_value(result, row, column++));
	flow->declaration = gate_string(result, row, column++);
	flow->state = DatumGetChar(gate_value(result, row, column++));
	flow->refresh_reason = gate_string(result, row, column++);
	pipeline->id = DatumGetInt64(gate_value(result, row, column++));
	pipeline->name = gate_string(result, row, column++);
	pipeline->owner = DatumGetObjectId(gate_value(result, row, column++));
	pipeline->schedule = DatumGetInt64(gate_value(result, row, column++));
	pipeline->search_path = gate_string(result, row, column++);
	pipeline->time_zone = gate_string(result, row, column++);
	pipeline->revision = DatumGetTimestampTz(gate_value(result, row, column++));
	pipeline->started = DatumGetBool(gate_value(result, row, column));
	return flow;
}

static List *
flows_from(GateResult result)
{
	List *flows = NIL;

	for (uint64 row = 0; row < result.count; row++)
		flows = lappend(flows, flow_from_row(&result, row));
	return flows;
}

FlowDef *
definitions_find_flow(int64 id)
{
	List *flows = flows_from(GATE(SELECT_FLOWS("f.id = $2"), ARG_DATABASE, ARG_INT8(id)));

	return flows ? linitial(flows) : NULL;
}

List *
definitions_all_flows(void)
{
	return flows_from(GATE(SELECT_FLOWS("true"), ARG_DATABASE));
}

List *
definitions_flows_of(const char *pipeline_name)
{
	return flows_from(GATE(SELECT_FLOWS("p.name = $2"), ARG_DATABASE, arg_text(pipeline_name)));
}

List *
definitions_flows_into(Oid history_owner)
{
	return flows_from(GATE(SELECT_FLOWS("coalesce(pg_partition_root(f.target), f.target) = $2"),
						   ARG_DATABASE, ARG_TABLE(history_owner)));
}

static int64
id_or_next(int64 id)
{
	if (id != 0)
		return id;

	GateResult next = gate_execute("SELECT nextval('autoloader.definition_id')", 0, NULL);

	return DatumGetInt64(gate_value(&next, 0, 0));
}

void
definitions_store_pipeline(PipelineDef *pipeline)
{
	Interval schedule = {.time = pipeline->schedule};

	pipeline->id = id_or_next(pipeline->id);
	GATE("INSERT INTO autoloader.pipeline (id, name, owner, schedule, search_path, time_zone)"
		 " VALUES ($1, $2, $3, justify_hours($4), $5, $6) ON CONFLICT (id) DO UPDATE"
		 " SET (owner, schedule, search_path, time_zone, revision) ="
		 " ($3, excluded.schedule, $5, $6, excluded.revision)",
		 ARG_INT8(pipeline->id), arg_text(pipeline->name), ARG_ROLE(pipeline->owner),
		 arg_pointer(INTERVALOID, pipeline->schedule == SCHEDULE_MANUAL ? NULL : &schedule),
		 arg_text(pipeline->search_path), arg_text(pipeline->time_zone));
}

void
definitions_store_flow(FlowDef *flow)
{
	GateArg target = {REGCLASSOID, ObjectIdGetDatum(flow->target), !OidIsValid(flow->target)};

	flow->id = id_or_next(flow->id);
	GATE("WITH progress AS ("
		 " INSERT INTO autoloader.flow_progress (flow) VALUES ($1) ON CONFLICT DO NOTHING)"
		 " INSERT INTO autoloader.flow VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)"
		 " ON CONFLICT (id) DO UPDATE"
		 " SET (target, target_schema, target_name, path, options, query, kind, position,"
		 " declaration) = ($4, $5, $6, $7, $8, $9, $10, $11, $12)",
		 ARG_INT8(flow->id), ARG_INT8(flow->pipeline.id), arg_text(flow->name), target,
		 arg_text(flow->target_schema), arg_text(flow->target_name), arg_bytes(flow->path),
		 arg_pointer(JSONBOID, flow->options), arg_text(flow->query), ARG_CHAR(flow->kind),
		 ARG(INT4OID, Int32GetDatum(flow->position)), arg_text(flow->declaration));
}

void
definitions_bind_target(int64 flow, Oid target)
{
	GATE("UPDATE autoloader.flow SET target = $2 WHERE id = $1 AND target IS NULL", ARG_INT8(flow),
		 ARG_TABLE(target));
}

void
definitions_set_started(int64 pipeline, bool started)
{
	GATE("UPDATE autoloader.pipeline SET paused = NOT $2, revision = clock_timestamp() WHERE id = "
		 "$1",
		 ARG_INT8(pipeline), ARG_BOOL(started));
	if (!started)
		return;
	GATE("WITH forgiven AS (UPDATE autoloader.flow_progress SET creation_crashes = 0"
		 "  WHERE creation_crashes > 0"
		 "  AND flow IN (SELECT id FROM autoloader.flow WHERE pipeline = $1))"
		 " INSERT INTO autoloader.started VALUES ($1, $2)"
		 " ON CONFLICT (pipeline) DO UPDATE SET database = $2",
		 ARG_INT8(pipeline), ARG_DATABASE);
}

void
definitions_drop_pipeline(int64 pipeline)
{
	GATE(
		"SELECT autoloader.forget_flows(ARRAY(SELECT id FROM autoloader.flow WHERE pipeline = $1))",
		ARG_INT8(pipeline));
	GATE("WITH started AS (DELETE FROM autoloader.started WHERE pipeline = $1)"
		 " DELETE FROM autoloader.pipeline WHERE id = $1",
		 ARG_INT8(pipeline));
}

void
definitions_drop_flow(int64 flow)
{
	GATE("SELECT autoloader.forget_flows(ARRAY[$1])", ARG_INT8(flow));
}

void
definitions_set_state(int64 flow, FlowState state, const char *refresh_reason)
{
	GATE("UPDATE autoloader.flow_progress SET state = $2, refresh_reason = $3 WHERE flow = $1",
		 ARG_INT8(flow), ARG_CHAR(state), arg_text(refresh_reason));
}

bool
definitions_revise_for(Oid history_owner)
{
	GateResult revised =
		GATE("UPDATE autoloader.pipeline SET revision = clock_timestamp() WHERE id IN ("
			 " SELECT pipeline FROM autoloader.flow"
			 " WHERE coalesce(pg_partition_root(target), target) = $1)",
			 ARG_TABLE(history_owner));

	return revised.count > 0;
}

bool
definitions_pin_flow(const FlowDef *flow)
{
	GateResult pinned =
		GATE("SELECT FROM autoloader.flow f, autoloader.pipeline p"
			 " WHERE f.id = $1 AND p.id = f.pipeline AND p.revision = $2 FOR SHARE SKIP LOCKED",
			 ARG_INT8(flow->id), ARG_TIME(flow->pipeline.revision));

	return pinned.count > 0;
}

void
definitions_add_progress(int64 flow, const RowCounts *rows)
{
	GATE("UPDATE autoloader.flow_progress SET last_loaded_at = clock_timestamp(),"
		 " rows_loaded = rows_loaded + $2, rows_rescued = rows_rescued + $3,"
		 " rows_rejected = rows_rejected + $4 WHERE flow = $1",
		 ARG_INT8(flow), ARG_INT8(rows->loaded), ARG_INT8(rows->rescued), ARG_INT8(rows->rejected));
}

int
definitions_count_creation(int64 flow, int change)
{
	GateResult sum =
		GATE("UPDATE autoloader.flow_progress SET creation_crashes = creation_crashes + $2"
			 " WHERE flow = $1 RETURNING creation_crashes",
			 ARG_INT8(flow), ARG(INT4OID, Int32GetDatum(change)));

	return sum.count > 0 ? DatumGetInt32(gate_value(&sum, 0, 0)) : 0;
}

bool
definitions_has_history(const FlowDef *flow, Oid history_owner)
{
	GateResult found =
		GATE("SELECT FROM autoloader.file WHERE target = $1 AND stream_name = $2 LIMIT 1",
			 ARG_TABLE(history_owner), arg_text(flow->name));

	return found.count > 0;
}

void
definitions_disown_files(const FlowDef *flow, Oid history_owner)
{
	GATE("UPDATE autoloader.file SET stream_name = NULL"
		 " WHERE target = $1 AND state IN ('p', 'f', 'c') AND stream_name = $2",
		 ARG_TABLE(history_owner), arg_text(flow->name));
}

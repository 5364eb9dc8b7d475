/*
 * inbox.c
 *	  What each flow that reads tables has yet to deal with.
 */
#include "postgres.h"

#include "access/xact.h"

#include "catalog/direct.h"
#include "catalog/inbox.h"

void
inbox_announce_loads(Oid table, InboxKind kind, Datum load_ids)
{
	if (!direct_has_row("flow_input", table))
		return;
	GATE("INSERT INTO autoloader.flow_inbox"
		 " SELECT flow, $2, unnest($3) FROM autoloader.flow_input WHERE input = $1",
		 ARG_TABLE(table), ARG_CHAR(kind), ARG(INT8ARRAYOID, load_ids));
}

/* Under the transaction's own id, so that writers never wait for one another here. */
void
inbox_announce(Oid table, InboxKind kind)
{
	GATE("INSERT INTO autoloader.flow_inbox SELECT f.id, $2, $3"
		 " FROM autoloader.flow_input i JOIN autoloader.flow f ON f.id = i.flow"
		 " WHERE i.input = $1 AND ($2 <> 'c' OR f.kind = 'v') ON CONFLICT DO NOTHING",
		 ARG_TABLE(table), ARG_CHAR(kind),
		 ARG_INT8((int64) U64FromFullTransactionId(GetTopFullTransactionId())));
}

void
inbox_ask_for_backfill(int64 flow)
{
	GATE("INSERT INTO autoloader.flow_inbox VALUES ($1, 'b', 0) ON CONFLICT DO NOTHING",
		 ARG_INT8(flow));
}

void
inbox_clear(int64 flow)
{
	GATE("DELETE FROM autoloader.flow_inbox WHERE flow = $1", ARG_INT8(flow));
}

bool
inbox_follow(int64 flow, List *tables)
{
	ArrayBuildState *relids = initArrayResult(REGCLASSOID, CurrentMemoryContext, false);
	ListCell *cell;

	foreach (cell, tables)
		accumArrayResult(relids, ObjectIdGetDatum(lfirst_oid(cell)), false, REGCLASSOID,
						 CurrentMemoryContext);

	GateResult differing = GATE(
		"WITH gone AS (DELETE FROM autoloader.flow_input"
		"  WHERE flow = $1 AND input <> ALL ($2) RETURNING input),"
		" new AS (INSERT INTO autoloader.flow_input SELECT unnest($2), $1"
		"  EXCEPT SELECT input, flow FROM autoloader.flow_input WHERE flow = $1 RETURNING input)"
		" TABLE gone UNION ALL TABLE new",
		ARG_INT8(flow), ARG(REGCLASSARRAYOID, makeArrayResult(relids, CurrentMemoryContext)));

	if (differing.count > 0)
		inbox_ask_for_backfill(flow);
	return differing.count > 0;
}

bool
inbox_is_empty(int64 flow)
{
	return GATE("SELECT FROM autoloader.flow_inbox WHERE flow = $1 LIMIT 1", ARG_INT8(flow))
			   .count == 0;
}

bool
inbox_has_backfill(int64 flow)
{
	return GATE("SELECT FROM autoloader.flow_inbox WHERE flow = $1 AND kind = 'b'", ARG_INT8(flow))
			   .count > 0;
}

/* A load that was replaced before the flow read it is no news. */
Inbox
inbox_take(int64 flow, Snapshot snapshot, int64 most_loads)
{
	GateArg args[] = {ARG_INT8(flow), ARG_INT8(most_loads)};
	GateResult taken = gate_execute_in(
		snapshot,
		"WITH others AS (DELETE FROM autoloader.flow_inbox"
		"  WHERE flow = $1 AND kind IN ('b', 'c', 'e', 'r') RETURNING kind, load_id),"
		" loads AS (DELETE FROM autoloader.flow_inbox WHERE flow = $1 AND kind = 'l' AND load_id "
		"<= ("
		"  SELECT max(load_id) FROM ("
		"   SELECT load_id FROM autoloader.flow_inbox WHERE flow = $1 AND kind = 'l' ORDER BY 1"
		"   LIMIT (SELECT $2 WHERE NOT EXISTS (SELECT FROM others WHERE kind = 'b'))) AS first)"
		"  RETURNING load_id)"
		" SELECT bool_or(kind = 'b'), bool_or(kind = 'c'), bool_or(kind = 'e'),"
		"  array_agg(load_id ORDER BY load_id) FILTER (WHERE kind = 'r' AND NOT EXISTS ("
		"   SELECT FROM autoloader.flow_inbox WHERE flow = $1 AND kind = 'l' AND load_id = "
		"o.load_id)),"
		"  (SELECT array_agg(load_id ORDER BY load_id) FROM loads)"
		" FROM others o",
		lengthof(args), args);

	Inbox inbox = {.backfill = DatumGetBool(gate_value(&taken, 0, 0)),
				   .changed = DatumGetBool(gate_value(&taken, 0, 1)),
				   .emptied = DatumGetBool(gate_value(&taken, 0, 2))};
	Datum *loaded = NULL;

	if (!gate_is_null(&taken, 0, 3))
		inbox.replaced = DatumGetArrayTypeP(gate_value(&taken, 0, 3));
	if (gate_is_null(&taken, 0, 4))
		return inbox;
	deconstruct_array(DatumGetArrayTypeP(gate_value(&taken, 0, 4)), INT8OID, sizeof(int64),
					  FLOAT8PASSBYVAL, TYPALIGN_DOUBLE, &loaded, NULL, &inbox.loaded_count);
	inbox.loaded = palloc(inbox.loaded_count * sizeof(int64));
	for (int i = 0; i < inbox.loaded_count; i++)
		inbox.loaded[i] = DatumGetInt64(loaded[i]);
	return inbox;
}

/*
 * Those of another pipeline keep to its schedule.  One that follows nothing yet waits for a table.
 */
int64 *
inbox_flows_to_wake(int64 flow, int *count)
{
	GateResult flows =
		GATE("SELECT f.id FROM autoloader.flow me, autoloader.flow f"
			 " JOIN autoloader.pipeline p ON p.id = f.pipeline"
			 " WHERE me.id = $1 AND f.kind <> 'f' AND f.id <> $1 AND me.target IS NOT NULL"
			 " AND (f.pipeline = me.pipeline AND f.position > me.position"
			 "  OR f.pipeline <> me.pipeline AND p.schedule = interval '0' AND EXISTS ("
			 "   SELECT FROM autoloader.flow_input WHERE flow = f.id"
			 "   AND input = coalesce(pg_partition_root(me.target), me.target)))"
			 " AND EXISTS (SELECT FROM autoloader.flow_inbox WHERE flow = f.id)",
			 ARG_INT8(flow));
	int64 *ids = palloc(flows.count * sizeof(int64));

	*count = (int) flows.count;
	for (int i = 0; i < *count; i++)
		ids[i] = DatumGetInt64(gate_value(&flows, i, 0));
	return ids;
}

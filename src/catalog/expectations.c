/*
 * expectations.c
 *	  The conditions that a flow's rows are to meet, and how many did.
 */
#include "postgres.h"

#include "catalog/expectations.h"
#include "catalog/gate.h"

void
expectations_store(int64 flow, List *expectations)
{
	ListCell *cell;

	GATE("UPDATE autoloader.expectation SET position = -1 WHERE flow = $1", ARG_INT8(flow));
	foreach (cell, expectations)
	{
		const Expectation *expectation = lfirst(cell);

		GATE("WITH outdated AS (DELETE FROM autoloader.expectation_count"
			 "  WHERE flow = $1 AND name = $2 AND NOT EXISTS (SELECT FROM autoloader.expectation"
			 "   WHERE flow = $1 AND name = $2 AND condition = $3))"
			 " INSERT INTO autoloader.expectation VALUES ($1, $2, $3, $4, $5) ON CONFLICT (flow, "
			 "name)"
			 " DO UPDATE SET (condition, action, position) = ($3, $4, $5)",
			 ARG_INT8(flow), arg_text(expectation->name), arg_text(expectation->condition),
			 ARG_CHAR(expectation->action), ARG_INT8(foreach_current_index(cell)));
	}
	GATE("WITH gone AS (DELETE FROM autoloader.expectation WHERE flow = $1 AND position < 0"
		 "  RETURNING name)"
		 " DELETE FROM autoloader.expectation_count WHERE flow = $1 AND name IN (TABLE gone)",
		 ARG_INT8(flow));
}

static List *
expectations_from(GateResult result, int64 flow)
{
	List *expectations = NIL;

	for (uint64 row = 0; row < result.count; row++)
	{
		Expectation *expectation = palloc(sizeof(Expectation));

		*expectation = (Expectation){.name = gate_string(&result, row, 0),
									 gate_string(&result, row, 1),
									 DatumGetChar(gate_value(&result, row, 2)),
									 flow};
		expectations = lappend(expectations, expectation);
	}
	return expectations;
}

List *
expectations_of(int64 flow)
{
	return expectations_from(GATE("SELECT name, condition, action FROM autoloader.expectation"
								  " WHERE flow = $1 ORDER BY position",
								  ARG_INT8(flow)),
							 flow);
}

/* As a retry is no update, FAIL UPDATE only leaves the row where it is. */
List *
expectations_uncounted(Oid history_owner, const char *flow_name)
{
	return expectations_from(
		GATE("SELECT e.name, e.condition, 'd'::\"char\""
			 " FROM autoloader.expectation e JOIN autoloader.flow f ON f.id = e.flow"
			 " WHERE coalesce(pg_partition_root(f.target), f.target) = $1 AND f.name = $2"
			 " AND e.action <> 'c' ORDER BY e.position",
			 ARG_TABLE(history_owner), arg_text(flow_name)),
		0);
}

/*
 * A count is the sum of its rows.  Each load folds in those that no other has locked, and never
 * waits.
 */
void
expectations_count(const Expectation *expectation, int64 passed, int64 failed)
{
	GATE("WITH folded AS (DELETE FROM autoloader.expectation_count WHERE ctid = ANY (ARRAY("
		 "  SELECT ctid FROM autoloader.expectation_count WHERE flow = $1 AND name = $2"
		 "  FOR UPDATE SKIP LOCKED)) RETURNING passed, failed)"
		 " INSERT INTO autoloader.expectation_count"
		 " SELECT $1, $2, $3 + coalesce(sum(passed), 0), $4 + coalesce(sum(failed), 0) FROM folded",
		 ARG_INT8(expectation->flow), arg_text(expectation->name), ARG_INT8(passed),
		 ARG_INT8(failed));
}

void
expectations_reset(int64 flow)
{
	GATE("DELETE FROM autoloader.expectation_count WHERE flow = $1", ARG_INT8(flow));
}

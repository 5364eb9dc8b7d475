/*
 * note_change.c
 *	  The trigger on the tables that materialized views read.
 */
#include "postgres.h"

#include "commands/trigger.h"

#include "catalog/inbox.h"
#include "load/target.h"
#include "write/sink.h"

PG_FUNCTION_INFO_V1(autoloader_note_change);

Datum
autoloader_note_change(PG_FUNCTION_ARGS)
{
	if (!CALLED_AS_TRIGGER(fcinfo))
		elog(ERROR, "autoloader.note_change was not called as a trigger");

	const TriggerData *trigger = (TriggerData *) fcinfo->context;
	Oid relid = RelationGetRelid(trigger->tg_relation);

	if (!TRIGGER_FIRED_BY_INSERT(trigger->tg_event) || !sink_is_filling(relid))
		inbox_announce(load_history_owner(relid), INBOX_CHANGED);
	return PointerGetDatum(NULL);
}

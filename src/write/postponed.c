/*
 * postponed.c
 *	  The constraints that can be judged only when all rows are in.
 *
 * The server's own queue will not do.  It fires a foreign key's check at the end of each batch,
 * when the row referred to may be yet to come.  It keeps deferred events in memory until commit,
 * when no record can be set aside; and SET CONSTRAINTS, the only way to fire them sooner, would
 * also fire the caller's, and cannot be undone.
 *
 * So in the executor's private copy of the triggers, we make these immediate and put catch_event()
 * in their function's place.  The events go to a tuplestore, and are fired when the sink closes.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/partition.h"
#include "catalog/pg_type.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/tuplestore.h"

#include "compat.h"
#include "format/reader.h"
#include "write/careful.h"
#include "write/intercept.h"
#include "write/postponed.h"

/* Bounds on the search for rows that refer to refused rows.  Past them, the error is raised. */
#define MAX_SWEEPS 50
#define MAX_TRIES 5

/* Stored as a bytea. */
typedef struct Event
{
	int32 header;
	TriggerEvent kind;
	int64 input_row; /* counted over all the sink's rows */
	Oid relid;
	Oid trigger;
	ItemPointerData row;
	ItemPointerData new_row; /* of an update */
} Event;

typedef struct Verdict
{
	int64 input_row;
	int sqlerrcode;
	char *message;
	char *detail;
} Verdict;

struct Postponed
{
	Destination *target;
	SinkHindsight *hindsight;
	int64 first_row; /* of the current input rows */
	int64 next_row;

	StringInfoData caught; /* the Events of the current write */
	TupleDesc event_desc;
	Tuplestorestate *events;

	Event *firing; /* BATCH_ROWS at a time */
	int current_event;
	const Verdict *last_verdict; /* of the current sweep */
};

/* A trigger, ready to be called. */
typedef struct Call
{
	TriggerData data;
	FmgrInfo function;
} Call;

static Oid
partition_root(Oid relid)
{
	return get_rel_relispartition(relid) ? llast_oid(get_partition_ancestors(relid)) : relid;
}

bool
postponed_takes(Relation rel, const Trigger *trigger)
{
	if (!TRIGGER_FOR_ROW(trigger->tgtype))
		return false;
	if (trigger->tgdeferrable || RI_FKey_trigger_type(trigger->tgfoid) != RI_TRIGGER_FK)
		return trigger->tgdeferrable;

	Oid referenced = partition_root(trigger->tgconstrrelid);

	return referenced == partition_root(RelationGetRelid(rel));
}

Postponed *
postponed_create(Destination *target)
{
	Postponed *self = palloc0(sizeof(Postponed));

	self->target = target;
	initStringInfo(&self->caught);
	self->event_desc = CreateTemplateTupleDesc(1);
	TupleDescInitEntry(self->event_desc, 1, "event", BYTEAOID, -1, 0);
	self->events = tuplestore_begin_heap(true, false, work_mem);
	return self;
}

void
postponed_set_hindsight(Postponed *self, SinkHindsight *hindsight)
{
	HASHCTL control = {
		.keysize = sizeof(int64), .entrysize = sizeof(Verdict), .hcxt = hindsight->context};

	if (!hindsight->refused)
		hindsight->refused = hash_create("autoloader hindsight", 64, &control,
										 HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	self->hindsight = hindsight;
}

bool
postponed_blames_rows(const Postponed *self)
{
	return self->hindsight != NULL;
}

static const Verdict *
find_verdict(const Postponed *self, int64 input_row)
{
	return self->hindsight ? hash_search(self->hindsight->refused, &input_row, HASH_FIND, NULL)
						   : NULL;
}

void
postponed_begin_rows(Postponed *self, int count, ErrorData **refusals)
{
	self->first_row = self->next_row;
	self->next_row += count;
	for (int i = 0; self->hindsight && i < count; i++)
	{
		const Verdict *verdict = find_verdict(self, self->first_row + i);

		if (verdict)
			refusals[i] = slice_refusal(verdict->sqlerrcode, verdict->message, verdict->detail);
	}
}

static Datum
catch_event(PG_FUNCTION_ARGS)
{
	Postponed *self = fcinfo->flinfo->fn_extra;
	const TriggerData *data = (TriggerData *) fcinfo->context;
	Event event = {.kind = data->tg_event,
				   .input_row = self->first_row + self->target->current_row,
				   .relid = RelationGetRelid(data->tg_relation),
				   .trigger = data->tg_trigger->tgoid,
				   .row = data->tg_trigtuple->t_self};

	SET_VARSIZE(&event, sizeof(Event));
	if (TRIGGER_FIRED_BY_UPDATE(data->tg_event))
		event.new_row = data->tg_newtuple->t_self;
	appendBinaryStringInfo(&self->caught, (const char *) &event, sizeof(Event));
	return PointerGetDatum(NULL);
}

void
postponed_arm(Postponed *self, ResultRelInfo *info, EState *estate)
{
	for (int i = 0; info->ri_TrigDesc && i < info->ri_TrigDesc->numtriggers; i++)
	{
		Trigger *trigger = &info->ri_TrigDesc->triggers[i];

		if (!postponed_takes(info->ri_RelationDesc, trigger))
			continue;
		trigger->tgdeferrable = false;
		trigger->tginitdeferred = false;
		intercept_trigger(estate, info, i, catch_event, self);
	}
}

void
postponed_begin_write(Postponed *self)
{
	resetStringInfo(&self->caught);
}

void
postponed_end_write(Postponed *self)
{
	for (int offset = 0; offset < self->caught.len; offset += sizeof(Event))
	{
		Datum event = PointerGetDatum(self->caught.data + offset);
		bool isnull = false;

		tuplestore_putvalues(self->events, self->event_desc, &event, &isnull);
	}
}

static void
end_call(Call *call)
{
	if (!call->data.tg_relation)
		return;
	ExecDropSingleTupleTableSlot(call->data.tg_trigslot);
	ExecDropSingleTupleTableSlot(call->data.tg_newslot);
	table_close(call->data.tg_relation, NoLock);
}

static void
prepare_call(Call *call, const Event *event)
{
	if (call->data.tg_relation && call->data.tg_trigger->tgoid == event->trigger)
		return;
	end_call(call);

	Relation rel = table_open(event->relid, NoLock);
	TriggerDesc *triggers = CopyTriggerDesc(rel->trigdesc);

	call->data = (TriggerData){.type = T_TriggerData,
							   .tg_relation = rel,
							   .tg_trigslot = table_slot_create(rel, NULL),
							   .tg_newslot = table_slot_create(rel, NULL)};
	for (int i = 0; triggers && i < triggers->numtriggers; i++)
		if (triggers->triggers[i].tgoid == event->trigger)
			call->data.tg_trigger = &triggers->triggers[i];
	if (!call->data.tg_trigger)
		elog(ERROR, "could not find trigger %u", event->trigger);
	fmgr_info(call->data.tg_trigger->tgfoid, &call->function);
}

static HeapTuple
fetch_row(Relation rel, ItemPointerData row, TupleTableSlot *slot)
{
	if (!table_tuple_fetch_row_version(rel, &row, SnapshotAny, slot))
		elog(ERROR, "failed to fetch tuple for postponed trigger");
	return ExecFetchSlotHeapTuple(slot, false, NULL);
}

static void
fire(Call *call, const Event *event)
{
	LOCAL_FCINFO(fcinfo, 0);
	TriggerData data = call->data;

	data.tg_event = event->kind;
	data.tg_trigtuple = fetch_row(data.tg_relation, event->row, data.tg_trigslot);
	if (TRIGGER_FIRED_BY_UPDATE(event->kind))
		data.tg_newtuple = fetch_row(data.tg_relation, event->new_row, data.tg_newslot);
	else
		data.tg_newslot = NULL;
	InitFunctionCallInfoData(*fcinfo, &call->function, 0, InvalidOid, (Node *) &data, NULL);
	(void) FunctionCallInvoke(fcinfo);
}

static void
fire_events(void *arg, const Slice *part)
{
	Postponed *self = arg;
	Call call = {0};

	for (int i = 0; i < part->count; i++)
	{
		const Event *event = &self->firing[part->rows[i]];

		CHECK_FOR_INTERRUPTS();
		if (find_verdict(self, event->input_row))
			continue;
		self->current_event = part->rows[i];
		prepare_call(&call, event);
		fire(&call, event);
	}
	end_call(&call);
}

/* The load is to be rolled back.  Until then, removing the row shows which others depend on it. */
static void
remove_row(const Event *event)
{
	Relation rel = table_open(event->relid, NoLock);
	ItemPointerData row = event->row;
	TM_FailureData failure;

	(void) table_tuple_delete(rel, &row, GetCurrentCommandId(true), SnapshotAny, InvalidSnapshot,
							  true, &failure, false);
	table_close(rel, NoLock);
	CommandCounterIncrement();
}

static void
note_verdict(void *arg, int position, ErrorData *error)
{
	Postponed *self = arg;
	const Event *event = &self->firing[position];
	MemoryContext context = self->hindsight->context;
	Verdict *verdict = hash_search(self->hindsight->refused, &event->input_row, HASH_ENTER, NULL);

	verdict->sqlerrcode = error->sqlerrcode;
	verdict->message = MemoryContextStrdup(context, error->message);
	verdict->detail = error->detail ? MemoryContextStrdup(context, error->detail) : NULL;
	self->last_verdict = verdict;
	if (TRIGGER_FIRED_BY_INSERT(event->kind))
		remove_row(event);
}

static int
read_events(Postponed *self, bool forward)
{
	TupleTableSlot *slot = MakeSingleTupleTableSlot(self->event_desc, &TTSOpsMinimalTuple);
	int count = 0;
	bool isnull;

	self->firing = palloc(BATCH_ROWS * sizeof(Event));
	while (count < BATCH_ROWS && tuplestore_gettupleslot(self->events, forward, false, slot))
	{
		const void *stored = DatumGetPointer(slot_getattr(slot, 1, &isnull));

		memcpy((char *) &self->firing[count++] + VARHDRSZ, VARDATA_ANY(stored),
			   sizeof(Event) - VARHDRSZ);
	}
	ExecDropSingleTupleTableSlot(slot);
	return count;
}

/* Fires every event once.  True if no row was newly found to be bad. */
static bool
sweep(Postponed *self, bool forward)
{
	CarefulStep step = {.run = fire_events,
						.refuse = note_verdict,
						.arg = self,
						.current_row = &self->current_event};
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "autoloader triggers", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	Slice events;

	self->last_verdict = NULL;
	do
	{
		MemoryContextReset(scratch);
		events = slice_of(NULL, read_events(self, forward));
		if (self->hindsight)
			careful_run(&step, &events);
		else
			fire_events(self, &events);
	} while (events.count == BATCH_ROWS);

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return !self->last_verdict;
}

static void
give_up(const Verdict *verdict)
{
	ereport(ERROR, errcode(verdict->sqlerrcode), errmsg_internal("%s", verdict->message),
			verdict->detail ? errdetail_internal("%s", verdict->detail) : 0,
			errhint("Too long a chain of rows depends on a refused row to set them aside."));
}

bool
postponed_finish(Postponed *self)
{
	int sweeps = 0;

	CommandCounterIncrement();
	PushActiveSnapshot(GetTransactionSnapshot());

	/* Turning at each end follows a chain of references in one sweep, whichever way it points. */
	while (!sweep(self, sweeps % 2 == 0))
		if (++sweeps == MAX_SWEEPS || self->hindsight->tries == MAX_TRIES)
			give_up(self->last_verdict);

	PopActiveSnapshot();
	tuplestore_end(self->events);
	if (sweeps > 0)
		self->hindsight->tries++;
	return sweeps == 0;
}

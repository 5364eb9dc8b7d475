/*
 * holdback.c
 *	  Which rows of an upsert wait in a backlog, and what is learned when the table refuses one.
 *
 * A row that has waited cannot name its line or be set aside, and the rows that it overruled are
 * gone.  So a careful sink notes the keys of such rows in its hindsight, and on the next try the
 * rows with those keys are written as they come.  The others still wait, which keeps one bad row
 * from making a long load quadratic.  But where a refusal may depend on other keys' rows, as that
 * of a second unique index does, the order matters and nothing waits.
 */
#include "postgres.h"

#include "utils/datum.h"

#include "write/backlog.h"
#include "write/careful.h"
#include "write/holdback.h"
#include "write/merge.h"

/* Past either, nothing is held back on the next try. */
#define MAX_REFUSED_KEYS 10000
#define MAX_TRIES 3

struct Holdback
{
	Sink *sink;
	SinkHindsight *hindsight; /* NULL in an ordinary sink */
	Backlog *backlog;
	int known_keys;		   /* the refused keys of earlier tries, which are first and in order */
	const Slice *draining; /* the rows that are being written, or NULL */
};

static void
copy_key(const Destination *target, const Slice *batch, int row, Datum *key)
{
	for (int i = 0; i < target->merge->key_count; i++)
		key[i] = batch->columns[target->merge->keys[i].column].values[row];
}

static int
compare_keys(const void *a, const void *b, void *arg)
{
	const Datum *left = lfirst((const ListCell *) a);
	const Datum *right = lfirst((const ListCell *) b);
	Merge *merge = arg;
	int order = 0;

	for (int i = 0; i < merge->key_count && order == 0; i++)
		order = ApplySortComparator(left[i], false, right[i], false, &merge->keys[i].order);
	return order;
}

static bool
was_refused_before(const Holdback *self, const Slice *batch, int row)
{
	const Destination *target = self->sink->target;
	Datum key[INDEX_MAX_KEYS];

	copy_key(target, batch, row, key);
	return bsearch_arg(&(ListCell){.ptr_value = key}, self->hindsight->refused_keys->elements,
					   self->known_keys, sizeof(ListCell), compare_keys, target->merge) != NULL;
}

/* Would the row be refused whatever the rest of the table holds? */
static bool
is_own_fault(const ErrorData *error)
{
	return (error->sqlerrcode == ERRCODE_NOT_NULL_VIOLATION ||
			error->sqlerrcode == ERRCODE_CHECK_VIOLATION ||
			error->sqlerrcode == ERRCODE_FOREIGN_KEY_VIOLATION) &&
		   (error->table_name != NULL || error->datatype_name != NULL);
}

static void
note_refused_key(void *arg, int row, ErrorData *error)
{
	Holdback *self = arg;
	const Destination *target = self->sink->target;
	MemoryContext caller = MemoryContextSwitchTo(self->hindsight->context);
	Datum *key = palloc(target->merge->key_count * sizeof(Datum));

	copy_key(target, self->draining, row, key);
	for (int i = 0; i < target->merge->key_count; i++)
	{
		Form_pg_attribute type = TupleDescAttr(target->desc, target->merge->keys[i].column);

		key[i] = datumCopy(key[i], type->attbyval, type->attlen);
	}
	self->hindsight->refused_keys = lappend(self->hindsight->refused_keys, key);
	if (!is_own_fault(error) || list_length(self->hindsight->refused_keys) > MAX_REFUSED_KEYS ||
		self->hindsight->tries == MAX_TRIES)
		self->hindsight->write_at_once = true;
	MemoryContextSwitchTo(caller);
}

static void
write_part(void *arg, const Slice *part)
{
	stage_write(((Holdback *) arg)->sink, part);
}

static void
write_held_rows(void *arg, const Slice *rows)
{
	Holdback *self = arg;
	CarefulStep step = {.run = write_part,
						.refuse = note_refused_key,
						.arg = self,
						.current_row = &self->sink->target->current_row};

	self->draining = rows;
	if (self->hindsight == NULL)
		write_part(self, rows);
	else if (!self->hindsight->write_at_once)
		careful_run(&step, rows);
	self->draining = NULL;
}

Holdback *
holdback_create(Sink *sink)
{
	SinkHindsight *hindsight = sink->spec.hindsight;

	if (!sink->target->merge ||
		(hindsight && (hindsight->write_at_once || sink->target->postponed)))
		return NULL;

	Holdback *self = palloc(sizeof(Holdback));

	*self = (Holdback){.sink = sink,
					   .hindsight = hindsight,
					   .backlog = backlog_create(sink->target, write_held_rows, self),
					   .known_keys = hindsight ? list_length(hindsight->refused_keys) : 0};
	if (self->known_keys > 0)
		qsort_arg(hindsight->refused_keys->elements, self->known_keys, sizeof(ListCell),
				  compare_keys, sink->target->merge);
	return self;
}

static Slice
select_rows(const Holdback *self, const Slice *batch, bool refused_before)
{
	int *rows = palloc(batch->count * sizeof(int));
	int count = 0;

	for (int i = 0; i < batch->count; i++)
		if (was_refused_before(self, batch, batch->rows[i]) == refused_before)
			rows[count++] = batch->rows[i];
	return slice_select(batch, rows, count);
}

/* Narrows the batch to the rows whose record is not refused. */
static void
write_refused_keys(Holdback *self, Slice *batch)
{
	Sink *sink = self->sink;
	Slice early = select_rows(self, batch, true);

	stages_write(sink, early);
	for (int i = 0; sink->refusals && i < early.count; i++)
	{
		const ErrorData *error = sink->refusals[slice_origin(&early, i)];

		if (error && !is_own_fault(error))
			self->hindsight->write_at_once = true;
	}
	stages_leave_out_refused(sink, batch);
}

void
holdback_put(Holdback *self, Slice batch)
{
	if (self->known_keys > 0)
		write_refused_keys(self, &batch);

	Slice held = self->known_keys > 0 ? select_rows(self, &batch, false) : batch;

	if (held.count > 0 && backlog_add(self->backlog, &held))
		backlog_drain(self->backlog);
	self->sink->written = batch.count;
}

bool
holdback_is_draining(const Holdback *self)
{
	return self->draining != NULL;
}

bool
holdback_finish(Holdback *self)
{
	backlog_drain(self->backlog);
	if (!self->hindsight)
		return true;
	self->hindsight->tries++;
	return !self->hindsight->write_at_once &&
		   list_length(self->hindsight->refused_keys) == self->known_keys;
}

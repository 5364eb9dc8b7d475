/*
 * backlog.c
 *	  Rows of an upsert, held back over many batches so that a repeated key is written seldom.
 *
 * The versions of a row that one transaction makes cannot be pruned, and each later write of its
 * key walks them all.  Written a batch at a time, a long file about a few thousand keys would take
 * quadratic time.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "base/limits.h"
#include "format/reader.h"
#include "write/backlog.h"
#include "write/merge.h"

#define BACKLOG_BYTES (16 * MEGABYTE)

struct Backlog
{
	const Destination *target;
	void (*write)(void *arg, const Slice *rows);
	void *arg;

	MemoryContext parent;
	MemoryContext context; /* holds the columns; NULL while there are none */
	RowsColumn *columns;
	int count;
	int capacity;
	Slice survivors; /* up to date if "stored" equals "count" */
};

Backlog *
backlog_create(const Destination *target, void (*write)(void *arg, const Slice *rows), void *arg)
{
	Backlog *self = palloc(sizeof(Backlog));

	*self = (Backlog){.target = target, .write = write, .arg = arg, .parent = CurrentMemoryContext};
	return self;
}

static void
start_afresh(Backlog *self)
{
	self->context =
		AllocSetContextCreate(self->parent, "autoloader backlog", ALLOCSET_DEFAULT_MINSIZE,
							  ALLOCSET_DEFAULT_INITSIZE, MEGABYTE);
	self->columns =
		MemoryContextAllocZero(self->context, self->target->desc->natts * sizeof(RowsColumn));
	self->count = 0;
	self->capacity = 0;
	self->survivors.stored = 0;
}

static void
make_room(Backlog *self, int count)
{
	if (self->count + count <= self->capacity)
		return;
	self->capacity = Max(self->capacity + self->capacity / 2, self->count + count);
	for (int i = 0; i < self->target->desc->natts; i++)
		if (self->columns[i].values)
			slice_resize_column(&self->columns[i], self->capacity);
}

static void
append_column(Backlog *self, const Slice *batch, int index)
{
	Form_pg_attribute type = TupleDescAttr(self->target->desc, index);
	const RowsColumn *from = &batch->columns[index];
	RowsColumn *to = &self->columns[index];

	if (!to->values)
	{
		*to = slice_new_column(self->capacity);
		memset(to->states, VALUE_ABSENT, self->count);
	}
	for (int i = 0; i < batch->count; i++)
	{
		ValueState state = slice_state(from, batch->rows[i]);

		if (state == VALUE_PRESENT)
			slice_set(to, self->count + i, from->values[batch->rows[i]], false, type);
		else
			to->states[self->count + i] = state;
	}
}

static void
append(Backlog *self, const Slice *batch)
{
	MemoryContext caller = MemoryContextSwitchTo(self->context);

	make_room(self, batch->count);
	for (int i = 0; i < self->target->desc->natts; i++)
		if (batch->columns[i].values || self->columns[i].values)
			append_column(self, batch, i);
	self->count += batch->count;
	MemoryContextSwitchTo(caller);
}

static const Slice *
survivors(Backlog *self)
{
	if (self->survivors.stored == self->count)
		return &self->survivors;

	MemoryContext caller = MemoryContextSwitchTo(self->context);
	int *rows = palloc(self->count * sizeof(int));
	Slice all = {
		.columns = self->columns, .stored = self->count, .rows = rows, .count = self->count};

	for (int i = 0; i < self->count; i++)
		rows[i] = i;
	self->survivors = merge_survivors(self->target, &all);
	MemoryContextSwitchTo(caller);
	return &self->survivors;
}

bool
backlog_add(Backlog *self, const Slice *batch)
{
	if (!self->context)
		start_afresh(self);
	append(self, batch);
	if (MemoryContextMemAllocated(self->context, false) < BACKLOG_BYTES)
		return false;

	Slice kept = *survivors(self);
	MemoryContext old = self->context;

	if (kept.count > self->count / 2)
		return true;
	start_afresh(self);
	append(self, &kept);
	MemoryContextDelete(old);
	return false;
}

static void
write_part(Backlog *self, const int *rows, int count)
{
	int natts = self->target->desc->natts;
	Slice part = slice_of(palloc0(natts * sizeof(RowsColumn)), count);

	for (int i = 0; i < natts; i++)
		if (self->columns[i].values)
			part.columns[i] = slice_gather(&self->columns[i], rows, count);
	self->write(self->arg, &part);
}

void
backlog_drain(Backlog *self)
{
	if (!self->context)
		return;

	const Slice *kept = survivors(self);
	MemoryContext scratch =
		AllocSetContextCreate(self->context, "autoloader backlog part", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);

	for (int done = 0; done < kept->count; done += BATCH_ROWS)
	{
		write_part(self, kept->rows + done, Min(kept->count - done, BATCH_ROWS));
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(self->context);
	self->context = NULL;
}

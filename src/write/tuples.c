/*
 * tuples.c
 *	  Heap tuples, formed a column at a time.
 *
 * One pass over the columns measures the tuples and a second fills them in, side by side in one
 * buffer.  Each inner loop sees one type and no NULL, so it has no branch that cannot be predicted.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "utils/memutils.h"

#include "compat.h"
#include "write/tuples.h"

/* What tuples_append() holds, and how many of the shortest tuples that is. */
#define APPENDED_BYTES (4 * BLCKSZ)
#define APPENDED_TUPLES (APPENDED_BYTES / MAXALIGN(SizeofHeapTupleHeader))

/* The least of a slot that heap_multi_insert() needs.  A real one would copy the tuple. */
typedef struct TupleCarrier
{
	TupleTableSlot slot;
	HeapTupleData tuple;
} TupleCarrier;

/* A tuple in the making. */
typedef struct Draft
{
	uintptr_t end; /* of its data so far: an offset while measuring, an address while filling */
	bits8 *bitmap; /* a dummy if it has no NULL */
	uint16 present;
	uint16 infomask;
} Draft;

/* The positions in the batch at which a column has a value. */
typedef struct Presence
{
	int count;
	const uint16 *positions;
} Presence;

static void
carrier_materialize(TupleTableSlot *slot)
{
}

static HeapTuple
carrier_get_heap_tuple(TupleTableSlot *slot)
{
	return &((TupleCarrier *) slot)->tuple;
}

static const TupleTableSlotOps carrier_ops = {.base_slot_size = sizeof(TupleCarrier),
											  .materialize = carrier_materialize,
											  .get_heap_tuple = carrier_get_heap_tuple};

static void
reserve_carriers(Tuples *tuples, int count)
{
	static const TupleTableSlot model = {.type = T_TupleTableSlot, .tts_ops = &carrier_ops};

	if (count <= tuples->capacity)
		return;
	if (tuples->carriers)
	{
		pfree(tuples->carriers);
		pfree(tuples->slots);
	}
	tuples->capacity = count;
	tuples->carriers = MemoryContextAllocHuge(tuples->context, count * sizeof(TupleCarrier));
	tuples->slots = MemoryContextAlloc(tuples->context, count * sizeof(TupleTableSlot *));
	for (int i = 0; i < count; i++)
		tuples->slots[i] = memcpy(&tuples->carriers[i].slot, &model, sizeof(model));
}

static void
reserve_data(Tuples *tuples, size_t size)
{
	if (size > tuples->data_size)
	{
		if (tuples->data)
			pfree(tuples->data);
		tuples->data_size = size + size / 4;
		tuples->data = MemoryContextAllocHuge(tuples->context, tuples->data_size);
	}
	memset(tuples->data, 0, size);
}

static uintptr_t
alignment_of(Form_pg_attribute attribute)
{
	return att_align_nominal(1, attribute->attalign);
}

static inline bool
can_shorten(const void *value, bool packable)
{
	return packable && VARATT_CAN_MAKE_SHORT(value);
}

/* "all" holds every position. */
static Presence
find_values(const Slice *batch, const RowsColumn *column, Presence all)
{
	const uint8 *states = column->states;

	if (!column->values || all.count == 0)
		return (Presence){0};
	if (states[0] == VALUE_PRESENT && memcmp(states, states + 1, batch->stored - 1) == 0)
		return all;

	const int *rows = batch->rows;
	uint16 *positions = palloc(all.count * sizeof(uint16));
	int count = 0;

	for (int i = 0; i < all.count; i++)
	{
		positions[count] = i;
		count += states[rows[i]] == VALUE_PRESENT;
	}
	return (Presence){count, positions};
}

static void
measure_column(Draft *drafts, const Slice *batch, Presence presence, Form_pg_attribute attribute)
{
	const Datum *values = batch->columns[attribute->attnum - 1].values;
	const int *rows = batch->rows;
	int length = attribute->attlen;
	uintptr_t alignment = alignment_of(attribute);
	bool packable = attribute->attstorage != TYPSTORAGE_PLAIN;

	for (int i = 0; i < presence.count; i++)
	{
		int position = presence.positions[i];
		Draft *draft = &drafts[position];

		draft->present++;
		if (length > 0)
		{
			draft->end = TYPEALIGN(alignment, draft->end) + length;
			continue;
		}

		const void *value = DatumGetPointer(values[rows[position]]);

		draft->infomask = HEAP_HASVARWIDTH;
		if (VARATT_IS_SHORT(value))
			draft->end += VARSIZE_SHORT(value);
		else if (can_shorten(value, packable))
			draft->end += VARATT_CONVERTED_SHORT_SIZE(value);
		else
			draft->end = TYPEALIGN(alignment, draft->end) + VARSIZE(value);
	}
}

/* Knowing that the size is small, GCC would inline memcpy() as REP MOVS, which is far slower. */
static pg_noinline void
copy_short(uintptr_t to, const void *from, size_t size)
{
	memcpy((char *) to, from, size);
}

static size_t
header_size(const Draft *draft, uint32 natts)
{
	return MAXALIGN(SizeofHeapTupleHeader + (draft->present < natts ? BITMAPLEN(natts) : 0));
}

/* Gives each tuple its place and its header.  A bitmap starts as a copy of "full". */
static void
lay_out(Tuples *tuples, Draft *drafts, int count, uint32 natts, const bits8 *full)
{
	static bits8 dummy[MaxTupleAttributeNumber / BITS_PER_BYTE + 1];
	size_t size = 0;

	for (int i = 0; i < count; i++)
		size += header_size(&drafts[i], natts) + MAXALIGN(drafts[i].end);
	reserve_data(tuples, size);

	char *place = tuples->data;

	tuples->count = count;
	tuples->total_bytes = size;
	tuples->longest = 0;
	for (int i = 0; i < count; i++)
	{
		HeapTupleHeader header = (HeapTupleHeader) place;
		size_t offset = header_size(&drafts[i], natts);
		size_t length = offset + drafts[i].end;

		if (!AllocSizeIsValid(length + HEAPTUPLESIZE))
			ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
					errmsg("row is too big: size %zu", length));
		header->t_infomask = drafts[i].infomask;
		header->t_infomask2 = natts;
		header->t_hoff = offset;
		drafts[i].bitmap = dummy;
		if (drafts[i].present < natts)
		{
			header->t_infomask |= HEAP_HASNULL;
			drafts[i].bitmap = header->t_bits;
			copy_short((uintptr_t) header->t_bits, full, BITMAPLEN(natts));
		}
		tuples->carriers[i].tuple = (HeapTupleData){.t_len = length, .t_data = header};
		tuples->longest = Max(tuples->longest, length);
		drafts[i].end = (uintptr_t) place + offset;
		place += MAXALIGN(length);
	}
}

static inline uintptr_t
put_varlena(uintptr_t end, const void *value, uintptr_t alignment, bool packable)
{
	size_t size;

	if (VARATT_IS_SHORT(value))
	{
		size = VARSIZE_SHORT(value);
		copy_short(end, value, size);
	}
	else if (can_shorten(value, packable))
	{
		size = VARATT_CONVERTED_SHORT_SIZE(value);
		SET_VARSIZE_SHORT((char *) end, size);
		copy_short(end + 1, VARDATA(value), size - 1);
	}
	else
	{
		size = VARSIZE(value);
		end = TYPEALIGN(alignment, end);
		memcpy((char *) end, value, size);
	}
	return end + size;
}

/* Inlined with "length" and "by_value" as constants. */
static pg_attribute_always_inline void
fill_values(Draft *drafts, const Slice *batch, Presence presence, Form_pg_attribute attribute,
			int length, bool by_value)
{
	const Datum *values = batch->columns[attribute->attnum - 1].values;
	const int *rows = batch->rows;
	uintptr_t alignment = alignment_of(attribute);
	bool packable = attribute->attstorage != TYPSTORAGE_PLAIN;

	for (int i = 0; i < presence.count; i++)
	{
		Draft *draft = &drafts[presence.positions[i]];
		Datum value = values[rows[presence.positions[i]]];

		if (length < 0)
		{
			draft->end = put_varlena(draft->end, DatumGetPointer(value), alignment, packable);
			continue;
		}

		char *place = (char *) TYPEALIGN(alignment, draft->end);

		if (by_value)
			store_att_byval(place, value, length);
		else
			memcpy(place, DatumGetPointer(value), length);
		draft->end = (uintptr_t) place + length;
	}
}

static void
fill_column(Draft *drafts, const Slice *batch, Presence presence, Form_pg_attribute attribute)
{
	int index = attribute->attnum - 1;

	if (presence.count < batch->count)
		for (int i = 0; i < presence.count; i++)
			drafts[presence.positions[i]].bitmap[index / 8] |= 1 << (index % 8);

	if (attribute->attlen < 0)
		fill_values(drafts, batch, presence, attribute, -1, false);
	else if (!attribute->attbyval)
		fill_values(drafts, batch, presence, attribute, attribute->attlen, false);
	else if (attribute->attlen == 8)
		fill_values(drafts, batch, presence, attribute, 8, true);
	else if (attribute->attlen == 4)
		fill_values(drafts, batch, presence, attribute, 4, true);
	else
		fill_values(drafts, batch, presence, attribute, attribute->attlen, true);
}

void
tuples_form(Tuples *tuples, TupleDesc desc, const Slice *batch)
{
	Draft *drafts = palloc0(batch->count * sizeof(Draft));
	Presence *presences = palloc(desc->natts * sizeof(Presence));
	uint16 *all = palloc(batch->count * sizeof(uint16));
	bits8 *full = palloc0(BITMAPLEN(desc->natts)); /* the columns that have no NULL */

	Assert(batch->count <= PG_UINT16_MAX);
	for (int i = 0; i < batch->count; i++)
		all[i] = i;
	for (int i = 0; i < desc->natts; i++)
	{
		presences[i] = find_values(batch, &batch->columns[i], (Presence){batch->count, all});
		full[i / 8] |= (presences[i].count == batch->count) << (i % 8);
		measure_column(drafts, batch, presences[i], TupleDescAttr(desc, i));
	}
	reserve_carriers(tuples, batch->count);
	lay_out(tuples, drafts, batch->count, desc->natts, full);
	for (int i = 0; i < desc->natts; i++)
		fill_column(drafts, batch, presences[i], TupleDescAttr(desc, i));
	pfree(drafts);
}

bool
tuples_append(Tuples *tuples, const Tuples *more)
{
	if (tuples->total_bytes + more->total_bytes > APPENDED_BYTES)
		return false;
	if (tuples->data == NULL)
	{
		reserve_carriers(tuples, APPENDED_TUPLES);
		tuples->data = MemoryContextAlloc(tuples->context, APPENDED_BYTES);
	}

	char *copy = memcpy(tuples->data + tuples->total_bytes, more->data, more->total_bytes);

	for (int i = 0; i < more->count; i++)
	{
		HeapTupleData tuple = more->carriers[i].tuple;

		tuple.t_data = (HeapTupleHeader) (copy + ((char *) tuple.t_data - more->data));
		tuples->carriers[tuples->count++].tuple = tuple;
	}
	tuples->total_bytes += more->total_bytes;
	tuples->longest = Max(tuples->longest, more->longest);
	return true;
}

void
tuples_clear(Tuples *tuples)
{
	tuples->count = 0;
	tuples->total_bytes = tuples->longest = 0;
}

void
tuples_store(const Tuples *tuples, int position, TupleTableSlot *slot)
{
	TupleCarrier *carrier = &tuples->carriers[position];

	ExecStoreHeapTuple(&carrier->tuple, slot, false);

	/* If the tuple was toasted, a copy was inserted, and only the slot was told where. */
	slot->tts_tid = carrier->slot.tts_tid;
}

/*
 * tuples.c
 *	  Heap tuples, formed a column at a time.
 *
 * One pass over the columns measures the tuples and a second fills them in, side by side in one
 * buffer.  Each inner loop sees one type, so it has no branch that cannot be predicted.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "utils/memutils.h"

#include "compat.h"
#include "write/tuples.h"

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
	uint32 present;
	uint16 infomask;
} Draft;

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

static void
measure_column(Draft *drafts, const Slice *batch, const RowsColumn *column,
			   Form_pg_attribute attribute)
{
	const int *rows = batch->rows;
	const uint8 *states = column->states;
	int count = batch->count;
	int length = attribute->attlen;
	uintptr_t alignment = alignment_of(attribute);
	bool packable = attribute->attstorage != TYPSTORAGE_PLAIN;

	for (int i = 0; i < count; i++)
	{
		Draft *draft = &drafts[i];

		if (states[rows[i]] != VALUE_PRESENT)
			continue;
		draft->present++;
		if (length > 0)
		{
			draft->end = TYPEALIGN(alignment, draft->end) + length;
			continue;
		}

		const void *value = DatumGetPointer(column->values[rows[i]]);

		draft->infomask = HEAP_HASVARWIDTH;
		if (VARATT_IS_SHORT(value))
			draft->end += VARSIZE_SHORT(value);
		else if (can_shorten(value, packable))
			draft->end += VARATT_CONVERTED_SHORT_SIZE(value);
		else
			draft->end = TYPEALIGN(alignment, draft->end) + VARSIZE(value);
	}
}

static size_t
header_size(const Draft *draft, uint32 natts)
{
	return MAXALIGN(SizeofHeapTupleHeader + (draft->present < natts ? BITMAPLEN(natts) : 0));
}

/* Gives each tuple its place and its header.  A bitmap starts with no value NULL. */
static void
lay_out(Tuples *tuples, Draft *drafts, int count, uint32 natts)
{
	size_t size = 0;

	for (int i = 0; i < count; i++)
		size += header_size(&drafts[i], natts) + MAXALIGN(drafts[i].end);
	reserve_data(tuples, size);

	char *place = tuples->data;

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
		if (drafts[i].present < natts)
		{
			header->t_infomask |= HEAP_HASNULL;
			for (uint32 bit = 0; bit < natts; bit += 8)
				header->t_bits[bit / 8] = natts - bit >= 8 ? 0xff : (1 << (natts - bit)) - 1;
		}
		tuples->carriers[i].tuple = (HeapTupleData){.t_len = length, .t_data = header};
		tuples->longest = Max(tuples->longest, length);
		drafts[i].end = (uintptr_t) place + offset;
		place += MAXALIGN(length);
	}
}

static inline void
mark_null(Tuples *tuples, int position, int attribute)
{
	tuples->carriers[position].tuple.t_data->t_bits[attribute / 8] &= ~(1 << (attribute % 8));
}

/* Knowing that the size is small, GCC would inline memcpy() as REP MOVS, which is far slower. */
static pg_noinline void
copy_short(uintptr_t to, const void *from, size_t size)
{
	memcpy((char *) to, from, size);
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
fill_values(Tuples *tuples, Draft *drafts, const Slice *batch, Form_pg_attribute attribute,
			int length, bool by_value)
{
	int index = attribute->attnum - 1;
	const Datum *values = batch->columns[index].values;
	const uint8 *states = batch->columns[index].states;
	const int *rows = batch->rows;
	int count = batch->count;
	uintptr_t alignment = alignment_of(attribute);
	bool packable = attribute->attstorage != TYPSTORAGE_PLAIN;

	for (int i = 0; i < count; i++)
	{
		int row = rows[i];

		if (states[row] != VALUE_PRESENT)
			mark_null(tuples, i, index);
		else if (length < 0)
			drafts[i].end =
				put_varlena(drafts[i].end, DatumGetPointer(values[row]), alignment, packable);
		else
		{
			char *place = (char *) TYPEALIGN(alignment, drafts[i].end);

			if (by_value)
				store_att_byval(place, values[row], length);
			else
				memcpy(place, DatumGetPointer(values[row]), length);
			drafts[i].end = (uintptr_t) place + length;
		}
	}
}

static void
fill_column(Tuples *tuples, Draft *drafts, const Slice *batch, Form_pg_attribute attribute)
{
	if (!batch->columns[attribute->attnum - 1].values)
		for (int i = 0; i < batch->count; i++)
			mark_null(tuples, i, attribute->attnum - 1);
	else if (attribute->attlen < 0)
		fill_values(tuples, drafts, batch, attribute, -1, false);
	else if (!attribute->attbyval)
		fill_values(tuples, drafts, batch, attribute, attribute->attlen, false);
	else if (attribute->attlen == 8)
		fill_values(tuples, drafts, batch, attribute, 8, true);
	else if (attribute->attlen == 4)
		fill_values(tuples, drafts, batch, attribute, 4, true);
	else
		fill_values(tuples, drafts, batch, attribute, attribute->attlen, true);
}

void
tuples_form(Tuples *tuples, TupleDesc desc, const Slice *batch)
{
	Draft *drafts = palloc0(batch->count * sizeof(Draft));

	for (int i = 0; i < desc->natts; i++)
		if (batch->columns[i].values)
			measure_column(drafts, batch, &batch->columns[i], TupleDescAttr(desc, i));
	reserve_carriers(tuples, batch->count);
	lay_out(tuples, drafts, batch->count, desc->natts);
	for (int i = 0; i < desc->natts; i++)
		fill_column(tuples, drafts, batch, TupleDescAttr(desc, i));
	pfree(drafts);
}

void
tuples_store(const Tuples *tuples, int position, TupleTableSlot *slot)
{
	TupleCarrier *carrier = &tuples->carriers[position];

	ExecStoreHeapTuple(&carrier->tuple, slot, false);

	/* If the tuple was toasted, a copy was inserted, and only the slot was told where. */
	slot->tts_tid = carrier->slot.tts_tid;
}

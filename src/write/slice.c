/*
 * slice.c
 *	  Rows on their way to a table.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "utils/datum.h"

#include "compat.h"
#include "format/reader.h"
#include "write/slice.h"

Slice
slice_of(RowsColumn *columns, int count)
{
	static int ascending[BATCH_ROWS];

	Assert(count <= BATCH_ROWS);
	if (ascending[1] == 0)
		for (int i = 0; i < BATCH_ROWS; i++)
			ascending[i] = i;
	return (Slice){.columns = columns,
				   .stored = count,
				   .origins = ascending,
				   .rows = ascending,
				   .count = count};
}

bool
slice_fans_out(const Slice *batch)
{
	for (int i = 1; i < batch->count; i++)
		if (slice_origin(batch, i) == slice_origin(batch, i - 1))
			return true;
	return false;
}

void
slice_store(const Slice *batch, int row, TupleTableSlot *slot)
{
	int natts = slot->tts_tupleDescriptor->natts;

	ExecClearTuple(slot);
	for (int i = 0; i < natts; i++)
	{
		bool present = slice_state(&batch->columns[i], row) == VALUE_PRESENT;

		slot->tts_isnull[i] = !present;
		slot->tts_values[i] = present ? batch->columns[i].values[row] : (Datum) 0;
	}
	ExecStoreVirtualTuple(slot);
}

RowsColumn
slice_new_column(int stored)
{
	return (RowsColumn){.values = palloc(stored * sizeof(Datum)), .states = palloc(stored)};
}

void
slice_resize_column(RowsColumn *column, int stored)
{
	column->values = repalloc(column->values, stored * sizeof(Datum));
	column->states = repalloc(column->states, stored);
}

RowsColumn
slice_gather(const RowsColumn *column, const int *rows, int count)
{
	RowsColumn result = slice_new_column(count);

	for (int i = 0; i < count; i++)
	{
		result.values[i] = column->values[rows[i]];
		result.states[i] = column->states[rows[i]];
	}
	return result;
}

void
slice_set(RowsColumn *column, int row, Datum value, bool isnull, Form_pg_attribute type)
{
	column->states[row] = isnull ? VALUE_NULL : VALUE_PRESENT;
	if (isnull)
		column->values[row] = (Datum) 0;
	else if (type->attbyval)
		column->values[row] = value;
	else if (type->attlen == -1 && VARATT_IS_EXTERNAL(DatumGetPointer(value)))
		column->values[row] =
			PointerGetDatum(detoast_external_attr((struct varlena *) DatumGetPointer(value)));
	else
		column->values[row] = datumCopy(value, false, type->attlen);
}

ErrorData *
slice_refusal(int sqlerrcode, char *message, char *detail)
{
	ErrorData *error = palloc0(sizeof(ErrorData));

	error->elevel = ERROR;
	error->sqlerrcode = sqlerrcode;
	error->message = message;
	error->detail = detail;
	error->assoc_context = CurrentMemoryContext;
	return error;
}

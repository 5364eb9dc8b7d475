/*
 * arrange.c
 *	  Sorts a batch's cells into columns and strays.
 *
 * A column with one field takes the reader's cells as they are.  Only where several spellings, or a
 * folder and a field, lead to one column are cells copied.
 */
#include "postgres.h"

#include "scan/binding.h"

static const Cell *
repeat_cell(Binding *binding, Cell cell, int count)
{
	Cell *cells = scratch_alloc(binding->scratch, count * sizeof(Cell));

	for (int i = 0; i < count; i++)
		cells[i] = cell;
	return cells;
}

int
binding_record_members(const Binding *binding, int record, Member *members)
{
	int count = 0;

	for (int i = 0; i < binding->present_count; i++)
	{
		const BoundField *field = &binding->fields[binding->present[i]];

		if (field->kind == FIELD_OWN && field->cells[record].kind != CELL_ABSENT)
			members[count++] = (Member){field->label, field->is_escaped, field->cells[record]};
	}
	return count;
}

static const Cell *
whole_records(Binding *binding, const Batch *batch)
{
	Cell *cells = scratch_alloc0(binding->scratch, batch->count * sizeof(Cell));
	Member *members = scratch_alloc(binding->scratch, binding->present_count * sizeof(Member));

	for (int i = 0; i < batch->count; i++)
	{
		if (batch->records[i].error == NULL)
			cells[i] = members_to_cell(members, binding_record_members(binding, i, members),
									   binding->scratch);
	}
	return cells;
}

static void
add_stray(Binding *binding, BoundField *field, int record, int count)
{
	if (field->strays == NULL)
		field->strays = scratch_alloc0(binding->scratch, count * sizeof(Cell));
	unconstify(Cell *, field->strays)[record] = field->cells[record];
	field->collided = true;
}

/* Writers often leave a folder's value in the file too, maybe without its leading zeros. */
static bool
repeats_folder(Binding *binding, const Cell *folder, const Cell *cell)
{
	Bytes *text = &binding->scratch->text;

	if (!cell_has_value(cell) || !cell_has_value(folder))
		return !cell_has_value(cell);
	cell_append_text(text, cell);

	size_t length = text->length;
	size_t zeros = 0;

	text->length = 0;
	while (zeros + length < folder->length && folder->bytes[zeros] == '0')
		zeros++;
	return length > 0 && zeros + length == folder->length &&
		   memcmp(folder->bytes + zeros, text->data, length) == 0;
}

static void
yield_to_folder(Binding *binding, const BoundField *folder, BoundField *field, int count)
{
	for (int i = 0; i < count; i++)
	{
		if (!repeats_folder(binding, &folder->value, &field->cells[i]))
			add_stray(binding, field, i, count);
	}
}

static void
merge_field(Binding *binding, BoundColumn *column, int index, int count)
{
	BoundField *field = &binding->fields[index];

	if (column->fields == NULL)
	{
		size_t size = count * sizeof(Cell);

		column->cells = memcpy(scratch_alloc(binding->scratch, size), column->cells, size);
		column->fields = scratch_alloc(binding->scratch, count * sizeof(int));
		for (int i = 0; i < count; i++)
			column->fields[i] = column->field;
	}
	for (int i = 0; i < count; i++)
	{
		BoundField *rival = &binding->fields[column->fields[i]];

		if (field->cells[i].kind == CELL_ABSENT)
			continue;
		if (column->cells[i].kind != CELL_ABSENT)
		{
			bool wins = field->match.rank < rival->match.rank;

			add_stray(binding, wins ? rival : field, i, count);
			if (!wins)
				continue;
		}
		unconstify(Cell *, column->cells)[i] = field->cells[i];
		column->fields[i] = index;
	}
}

static void
place(Binding *binding, int index, const Cell *cells, int count)
{
	BoundField *field = &binding->fields[index];
	int target = field->match.column;

	binding->present[binding->present_count++] = index;
	field->cells = cells;
	if (target < 0)
	{
		field->strays = field->is_optional ? NULL : cells;
		return;
	}

	BoundColumn *column = &binding->columns[target];

	if (column->cells == NULL)
	{
		column->cells = cells;
		column->field = index;
	}
	else if (column_is_from_folder(binding, target))
		yield_to_folder(binding, &binding->fields[column->holder], field, count);
	else
		merge_field(binding, column, index, count);
}

void
binding_arrange(Binding *binding, const Batch *batch)
{
	int folders = list_length(binding->folders);

	for (int i = 0; i < binding->count; i++)
		binding->fields[i].cells = binding->fields[i].strays = NULL;
	for (int i = 0; i < binding->schema->count; i++)
		binding->columns[i] = (BoundColumn){.holder = binding->columns[i].holder};
	binding->present_count = 0;
	if (batch->count == 0)
		return;

	binding->present = scratch_alloc(binding->scratch, binding->count * sizeof(int));
	for (int i = 0; i < folders; i++)
		place(binding, i, repeat_cell(binding, binding->fields[i].value, batch->count),
			  batch->count);
	for (int i = 0; i < batch->column_count; i++)
		place(binding, binding->first_own + batch->columns[i].field, batch->columns[i].cells,
			  batch->count);
	if (binding->first_own > folders)
		place(binding, folders, whole_records(binding, batch), batch->count);
}

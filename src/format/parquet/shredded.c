/*
 * shredded.c
 *	  A Parquet VARIANT, whose parts may be stored in columns of their own.
 *
 * At each level the value is in "typed_value" if it has that column's type, and else encoded in
 * "value".  An object may use both, for different members.  With neither, it is missing: a member
 * is then left out, and anything else is null.
 */
#include "format/parquet/assemble.h"

static bool write_part(NestedColumn *column, const ParquetNode *part, uint32_t repetition);

/* Writes nothing if the member is missing. */
static bool
write_member(NestedColumn *column, const ParquetNode *member, uint32_t repetition, bool first)
{
	Bytes *out = column->text->out;
	size_t start = out->length;
	bool present;

	if (!assemble_enter(column, member, repetition, &present) ||
		!nested_begin_member(column->text, first, member->name.bytes, member->name.length))
		return false;

	size_t value_start = out->length;

	if (present && !write_part(column, member, repetition))
		return false;
	if (out->length == value_start)
		out->length = start;
	return true;
}

static bool
write_object(NestedColumn *column, const ParquetNode *typed, const Cell *rest, uint32_t repetition)
{
	Bytes *out = column->text->out;

	bytes_append_char(out, '{');

	size_t start = out->length;

	/* The shredded members go last, because they win over any of the same name. */
	if (rest != NULL && !variant_write_members(&column->variant, rest, true))
		return false;
	for (int i = 0; i < typed->child_count; i++)
	{
		if (!write_member(column, &typed->children[i], repetition, out->length == start))
			return false;
	}
	bytes_append_char(out, '}');
	return true;
}

/* Writes nothing if the value is missing. */
static bool
write_part(NestedColumn *column, const ParquetNode *part, uint32_t repetition)
{
	const ParquetNode *typed = part->typed_value;
	const Cell *value = NULL;
	bool has_value = false;
	bool has_typed = false;

	if ((part->value != NULL && !assemble_enter(column, part->value, repetition, &has_value)) ||
		(has_value && (value = assemble_take(column, part->value, repetition)) == NULL) ||
		(typed != NULL && !assemble_enter(column, typed, repetition, &has_typed)))
		return false;
	if (!has_typed)
		return !has_value || variant_write(&column->variant, value);
	if (typed->shape == SHAPE_STRUCT)
		return write_object(column, typed, value, repetition);
	if (has_value)
		return file_damaged(column->file, "variant shredding", column->text->fault);
	return assemble_write(column, typed, repetition);
}

bool
assemble_write_variant(NestedColumn *column, const ParquetNode *node, uint32_t repetition)
{
	Bytes *out = column->text->out;
	size_t start = out->length;

	if (node->metadata != NULL)
	{
		const Cell *metadata = assemble_take(column, node->metadata, repetition);

		if (metadata == NULL ||
			!variant_start(&column->variant, metadata, column->text, &column->source.scratch.arena))
			return false;
	}
	if (!write_part(column, node, repetition))
		return false;
	if (out->length == start)
		bytes_append_string(out, "null");
	return true;
}

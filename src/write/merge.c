/*
 * merge.c
 *	  mergeKeys and sequenceBy: their columns, and what to do with rows that repeat a key.
 *
 * Of the rows that share a key, only those are written that leave a trace in the result.  That is
 * mostly just one, but a row that lacks a column does not hide an earlier row that has it.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/stratnum.h"
#include "catalog/pg_am.h"
#include "catalog/pg_collation.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "write/merge.h"

#define SUPERSEDED (-1)

typedef struct Sorting
{
	const Merge *merge;
	const Slice *batch;
} Sorting;

static int
find_column(const Destination *target, const char *name, const char *option, const Options *options)
{
	int column = get_attnum(RelationGetRelid(target->rel), name) - 1;

	if (column < 0)
		column = schema_match(target->schema, name, options);
	if (column < 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("column \"%s\" in %s does not exist in table \"%s\"", name, option,
					   RelationGetRelationName(target->rel)));
	if (TupleDescAttr(target->desc, column)->attgenerated)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("column \"%s\" in %s is a generated column", name, option),
				errhint("Make it an ordinary column, and compute it in \"query\"."));
	return column;
}

static void
prepare_order(MergeColumn *column, Oid less, Oid collation)
{
	column->order.ssup_cxt = CurrentMemoryContext;
	column->order.ssup_collation = collation;
	PrepareSortSupportFromOrderingOp(less, &column->order);
}

static void
add_sequence_column(Merge *merge, Destination *target, int column)
{
	Form_pg_attribute attribute = TupleDescAttr(target->desc, column);
	TypeCacheEntry *type = lookup_type_cache(
		attribute->atttypid, TYPECACHE_LT_OPR | TYPECACHE_EQ_OPR | TYPECACHE_GT_OPR);
	MergeColumn *part = &merge->sequence[merge->sequence_count++];

	if (!OidIsValid(type->lt_opr))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("column \"%s\" in sequenceBy has type %s, which has no order",
					   NameStr(attribute->attname), format_type_be(attribute->atttypid)));
	*part = (MergeColumn){.column = column, .equal = type->eq_opr, .greater = type->gt_opr};
	prepare_order(part, type->lt_opr, attribute->attcollation);
	target->columns[column].sequence = true;
}

bool
merge_is_key_index(const Destination *target, Relation index, const int *sources)
{
	Form_pg_index form = index->rd_index;
	Bitmapset *covered = NULL;

	if (!form->indisunique || !form->indimmediate || !form->indisvalid ||
		index->rd_rel->relam != BTREE_AM_OID || RelationGetIndexPredicate(index))
		return false;

	for (int i = 0; i < form->indnkeyatts; i++)
	{
		int column = form->indkey.values[i] - 1;

		if (column < 0)
			return false;
		covered = bms_add_member(covered, sources ? sources[column] : column);
	}
	for (int i = 0; i < target->desc->natts; i++)
		if (target->columns[i].merge_key != bms_is_member(i, covered))
			return false;
	return true;
}

static void
take_keys_from_index(Merge *merge, Relation index)
{
	merge->key_count = index->rd_index->indnkeyatts;
	merge->keys = palloc0(merge->key_count * sizeof(MergeColumn));
	for (int i = 0; i < merge->key_count; i++)
	{
		MergeColumn *key = &merge->keys[i];
		Oid family = index->rd_opfamily[i];
		Oid type = index->rd_opcintype[i];
		Oid collation = index->rd_indcollation[i];

		/* Any order brings equal keys together, and this is the fastest. */
		if (OidIsValid(collation) && get_collation_isdeterministic(collation))
			collation = C_COLLATION_OID;
		key->column = index->rd_index->indkey.values[i] - 1;
		key->equal = get_opfamily_member(family, type, type, BTEqualStrategyNumber);
		prepare_order(key, get_opfamily_member(family, type, type, BTLessStrategyNumber),
					  collation);
	}
}

static void
report_missing_index(const Destination *target)
{
	StringInfo keys = makeStringInfo();

	for (int i = 0; i < target->desc->natts; i++)
		if (target->columns[i].merge_key)
			appendStringInfo(keys, "%s%s", keys->len > 0 ? ", " : "",
							 quote_identifier(target->schema->columns[i].name));
	ereport(
		ERROR, errcode(ERRCODE_INVALID_COLUMN_REFERENCE),
		errmsg("table \"%s\" has no unique index on the mergeKeys (%s)",
			   RelationGetRelationName(target->rel), keys->data),
		errdetail("The index must have just these columns, and be neither partial nor deferrable."),
		errhint("Run CREATE UNIQUE INDEX ON %s (%s).",
				quote_qualified_identifier(get_namespace_name(RelationGetNamespace(target->rel)),
										   RelationGetRelationName(target->rel)),
				keys->data));
}

Merge *
merge_create(Destination *target, const Options *options)
{
	Merge *merge = palloc0(sizeof(Merge));
	List *indexes = RelationGetIndexList(target->rel);
	ListCell *cell;

	foreach (cell, options->merge_keys)
		target->columns[find_column(target, lfirst(cell), "mergeKeys", options)].merge_key = true;

	merge->sequence = palloc(list_length(options->sequence_by) * sizeof(MergeColumn));
	foreach (cell, options->sequence_by)
		add_sequence_column(merge, target,
							find_column(target, lfirst(cell), "sequenceBy", options));

	foreach (cell, indexes)
	{
		Relation index = index_open(lfirst_oid(cell), RowExclusiveLock);

		if (!merge->keys && merge_is_key_index(target, index, NULL))
			take_keys_from_index(merge, index);
		index_close(index, NoLock);
	}
	if (!merge->keys)
		report_missing_index(target);
	return merge;
}

static int
compare_rows(MergeColumn *columns, int count, const Slice *batch, int left, int right)
{
	for (int i = 0; i < count; i++)
	{
		const Datum *values = batch->columns[columns[i].column].values;
		int order =
			ApplySortComparator(values[left], false, values[right], false, &columns[i].order);

		if (order != 0)
			return order;
	}
	return 0;
}

static int
compare_positions(const void *a, const void *b, void *arg)
{
	const Sorting *sorting = arg;
	const int *rows = sorting->batch->rows;
	int left = *(const int *) a;
	int right = *(const int *) b;
	int order = compare_rows(sorting->merge->keys, sorting->merge->key_count, sorting->batch,
							 rows[left], rows[right]);

	return order != 0 ? order : left - right;
}

bool
merge_covers(const Destination *target, const Slice *batch, int row, int other)
{
	for (int i = 0; i < target->desc->natts; i++)
		if (slice_state(&batch->columns[i], row) == VALUE_ABSENT &&
			slice_state(&batch->columns[i], other) != VALUE_ABSENT)
			return false;
	return true;
}

/* For each position, the round that it is written in, or SUPERSEDED. */
static int *
assign_rounds(const Destination *target, const Slice *batch)
{
	const Merge *merge = target->merge;
	Sorting sorting = {.merge = merge, .batch = batch};
	int *sorted = palloc(batch->count * sizeof(int));
	int *rounds = palloc0(batch->count * sizeof(int));

	for (int i = 0; i < batch->count; i++)
		sorted[i] = i;
	qsort_arg(sorted, batch->count, sizeof(int), compare_positions, &sorting);

	for (int i = 1, leader = sorted[0]; i < batch->count; i++)
	{
		int position = sorted[i];
		int row = batch->rows[position];
		int leading_row = batch->rows[leader];

		if (compare_rows(merge->keys, merge->key_count, batch, row, leading_row) != 0)
			rounds[position] = 0;
		else if (compare_rows(merge->sequence, merge->sequence_count, batch, row, leading_row) < 0)
			rounds[position] = SUPERSEDED;
		else if (!merge_covers(target, batch, row, leading_row))
			rounds[position] = rounds[leader] + 1;
		else
		{
			rounds[position] = rounds[leader];
			rounds[leader] = SUPERSEDED;
		}
		if (rounds[position] != SUPERSEDED)
			leader = position;
	}
	return rounds;
}

Slice
merge_survivors(const Destination *target, const Slice *batch)
{
	const int *rounds = assign_rounds(target, batch);
	int *rows = palloc(batch->count * sizeof(int));
	int count = 0;

	for (int i = 0; i < batch->count; i++)
		if (rounds[i] != SUPERSEDED)
			rows[count++] = batch->rows[i];
	return slice_select(batch, rows, count);
}

List *
merge_rounds(const Destination *target, const Slice *batch)
{
	const int *rounds = assign_rounds(target, batch);
	int *rows = palloc(batch->count * sizeof(int));
	List *result = NIL;

	for (int round = 0;; round++)
	{
		int count = 0;

		for (int i = 0; i < batch->count; i++)
			if (rounds[i] == round)
				rows[count++] = batch->rows[i];
		if (count == 0)
			return result;

		Slice *part = palloc(sizeof(Slice));

		*part = slice_select(batch, rows, count);
		result = lappend(result, part);
		rows += count;
	}
}

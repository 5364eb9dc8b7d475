/*
 * insert.c
 *	  The writer that runs an INSERT a batch, for tables whose triggers, rules or policies, or the
 *	  extension that manages them, must see one.
 *
 * The statement names only the columns that the rows have, so there is one for each such set.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/execPartition.h"
#include "executor/executor.h"
#include "parser/analyze.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "write/managed.h"
#include "write/merge.h"
#include "write/postponed.h"
#include "write/statement.h"
#include "write/writer.h"

/* Sparse JSON records can have any number of sets of columns. */
#define MAX_STATEMENTS 64

typedef struct InsertWriter
{
	Writer writer;
	Destination *target;
	MemoryContext statement_context;
	List *statements;
} InsertWriter;

static const char *
column_name(const Destination *target, int column)
{
	return quote_identifier(NameStr(TupleDescAttr(target->desc, column)->attname));
}

static const char *
table_name(const Destination *target)
{
	return quote_qualified_identifier(get_namespace_name(RelationGetNamespace(target->rel)),
									  RelationGetRelationName(target->rel));
}

static void
append_item(StringInfo list, const char *item)
{
	appendStringInfo(list, "%s%s", list->len > 0 ? ", " : "", item);
}

/* Compares the column in the table, "t", with its value in the row on offer. */
static void
append_comparison(StringInfo sql, const Destination *target, int column, Oid opno,
				  const char *offered)
{
	Oid type = TupleDescAttr(target->desc, column)->atttypid;

	generate_operator_clause(sql, psprintf("t.%s", column_name(target, column)), type, opno,
							 offered, type);
}

/*
 * ON CONFLICT checks the row on offer before it looks for the key, so one that lacks a NOT NULL
 * column borrows the value from the row that it is to update.
 */
static const char *
borrowed_value(const Destination *target, int column)
{
	const Merge *merge = target->merge;
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "(SELECT t.%s FROM %s t WHERE true", column_name(target, column),
					 table_name(target));
	for (int i = 0; i < merge->key_count; i++)
	{
		const MergeColumn *key = &merge->keys[i];

		appendStringInfoString(&sql, " AND ");
		append_comparison(&sql, target, key->column, key->equal, psprintf("s.c%d", key->column));
	}
	appendStringInfoChar(&sql, ')');
	return sql.data;
}

static bool
must_borrow(const Destination *target, int column)
{
	Form_pg_attribute attribute = TupleDescAttr(target->desc, column);

	return target->merge && !attribute->attgenerated && !target->columns[column].default_value &&
		   (attribute->attnotnull || target->columns[column].checked_domain);
}

/* Is the table's row later than the one on offer, by the sequence columns from this one on? */
static void
append_is_later(StringInfo sql, const Destination *target, int from)
{
	const MergeColumn *part = &target->merge->sequence[from];
	const char *offered = psprintf("excluded.%s", column_name(target, part->column));

	appendStringInfoChar(sql, '(');
	append_comparison(sql, target, part->column, part->greater, offered);
	if (from + 1 < target->merge->sequence_count)
	{
		appendStringInfoString(sql, " OR ");
		append_comparison(sql, target, part->column, part->equal, offered);
		appendStringInfoString(sql, " AND ");
		append_is_later(sql, target, from + 1);
	}
	appendStringInfoChar(sql, ')');
}

static void
append_on_conflict(StringInfo sql, const Destination *target, const int *columns)
{
	StringInfo keys = makeStringInfo();
	StringInfo changes = makeStringInfo();

	for (int i = 0; i < target->desc->natts; i++)
	{
		const char *name = column_name(target, i);

		if (target->columns[i].merge_key)
			append_item(keys, name);
		if (columns[i] >= 0 && destination_updates_column(target, i))
			append_item(changes, psprintf("%s = excluded.%s", name, name));
	}
	appendStringInfo(sql, " ON CONFLICT (%s) DO %s%s", keys->data,
					 changes->len > 0 ? "UPDATE SET " : "NOTHING", changes->data);
	if (changes->len > 0 && target->merge->sequence_count > 0)
	{
		appendStringInfoString(sql, " WHERE ");
		append_is_later(sql, target, 0);
		appendStringInfoString(sql, " IS NOT TRUE");
	}
}

/* Citus cannot read a named tuplestore. */
static const char *
source_text(const Destination *target, TupleDesc source)
{
	if (!target->managed)
		return "source s";

	StringInfo columns = makeStringInfo();

	for (int i = 0; i < source->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(source, i);

		append_item(columns, psprintf("c%d %s", i,
									  format_type_extended(
										  attribute->atttypid, attribute->atttypmod,
										  FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY)));
	}
	return psprintf("autoloader.current_batch() s(%s)", columns->data);
}

static const char *
insert_text(const Destination *target, const int *columns, TupleDesc source)
{
	StringInfo names = makeStringInfo();
	StringInfo values = makeStringInfo();
	StringInfo sql = makeStringInfo();

	for (int i = 0; i < target->desc->natts; i++)
	{
		if (columns[i] < 0 && !must_borrow(target, i))
			continue;
		append_item(names, column_name(target, i));
		append_item(values, columns[i] >= 0 ? psprintf("s.c%d", i) : borrowed_value(target, i));
	}
	appendStringInfo(sql, "INSERT INTO %s AS t", table_name(target));
	if (names->len > 0)
		appendStringInfo(sql, " (%s) OVERRIDING SYSTEM VALUE", names->data);
	appendStringInfo(sql, " SELECT %s FROM %s", values->data, source_text(target, source));
	if (target->merge)
		append_on_conflict(sql, target, columns);

	/* Otherwise Citus sends the rows by COPY, and drops the SQLSTATE that tells a bad record. */
	else if (managed_by_citus(RelationGetRelid(target->rel)))
		appendStringInfoString(sql, " RETURNING NULL::pg_catalog.bool");
	return sql->data;
}

static TupleDesc
describe_source(const Destination *target)
{
	int natts = target->desc->natts;
	TupleDesc desc = CreateTemplateTupleDesc(natts + 1);

	for (int i = 0; i <= natts; i++)
	{
		Form_pg_attribute attribute = i < natts ? TupleDescAttr(target->desc, i) : NULL;
		AttrNumber number = (AttrNumber) (i + 1);

		if (!attribute || attribute->attisdropped)
			TupleDescInitEntry(desc, number, psprintf("c%d", i), INT4OID, -1, 0);
		else
		{
			TupleDescInitEntry(desc, number, psprintf("c%d", i), attribute->atttypid,
							   attribute->atttypmod, 0);
			TupleDescInitEntryCollation(desc, number, attribute->attcollation);
		}
	}
	return desc;
}

/*
 * The executor opens a partition for its first row, too late for us; so the rows are routed ahead.
 */
static void
postpone_triggers(void *arg, QueryDesc *query, const Slice *batch)
{
	Destination *target = arg;
	ModifyTableState *modify = (ModifyTableState *) query->planstate;

	if (!IsA(modify, ModifyTableState) || modify->operation != CMD_INSERT ||
		RelationGetRelid(modify->rootResultRelInfo->ri_RelationDesc) !=
			RelationGetRelid(target->rel))
		return;
	if (!modify->mt_partition_tuple_routing)
	{
		postponed_arm(target->postponed, modify->rootResultRelInfo, query->estate);
		return;
	}

	MemoryContext caller = MemoryContextSwitchTo(query->estate->es_query_cxt);
	TupleTableSlot *slot = ExecInitExtraTupleSlot(query->estate, target->desc, &TTSOpsVirtual);
	ListCell *cell;

	for (int i = 0; i < batch->count; i++)
	{
		target->current_row = slice_origin(batch, i);
		slice_store(batch, batch->rows[i], slot);
		(void) ExecFindPartition(modify, modify->rootResultRelInfo,
								 modify->mt_partition_tuple_routing, slot, query->estate);
	}
	foreach (cell, query->estate->es_tuple_routing_result_relations)
		postponed_arm(target->postponed, lfirst(cell), query->estate);
	MemoryContextSwitchTo(caller);
}

static Statement *
prepare(Destination *target, const int *columns)
{
	size_t size = target->desc->natts * sizeof(int);
	TupleDesc source = describe_source(target);
	Statement *statement = statement_create(insert_text(target, columns, source), source);
	RawStmt *raw = linitial_node(RawStmt, pg_parse_query(statement->text));

	statement->columns = memcpy(palloc(size), columns, size);
	statement->current_row = &target->current_row;
	statement->started = target->postponed ? postpone_triggers : NULL;
	statement->arg = target;
	statement_plan(statement, parse_analyze_fixedparams(raw, statement->text, NULL, 0,
														statement->environment));
	return statement;
}

static const Statement *
find_statement(InsertWriter *self, const int *columns)
{
	ListCell *cell;

	foreach (cell, self->statements)
	{
		const Statement *statement = lfirst(cell);

		if (memcmp(statement->columns, columns, self->target->desc->natts * sizeof(int)) == 0)
			return statement;
	}
	if (list_length(self->statements) == MAX_STATEMENTS)
	{
		MemoryContextReset(self->statement_context);
		self->statements = NIL;
	}

	MemoryContext caller = MemoryContextSwitchTo(self->statement_context);

	self->statements = lappend(self->statements, prepare(self->target, columns));
	MemoryContextSwitchTo(caller);
	return llast(self->statements);
}

/* In an upsert the rows must all have the same columns.  Otherwise what is still absent is NULL. */
static int64
insert_rows(InsertWriter *self, const Slice *batch)
{
	const Destination *target = self->target;
	int *columns = palloc(target->desc->natts * sizeof(int));

	for (int i = 0; i < target->desc->natts; i++)
	{
		const RowsColumn *column = &batch->columns[i];
		bool given = target->merge ? slice_state(column, batch->rows[0]) != VALUE_ABSENT
								   : column->values != NULL;

		columns[i] = given ? i : -1;
	}
	return statement_run(find_statement(self, columns), batch, None_Receiver);
}

static int64
upsert_rows(InsertWriter *self, const Slice *batch)
{
	int *pending =
		memcpy(palloc(batch->count * sizeof(int)), batch->rows, batch->count * sizeof(int));
	int *alike = palloc(batch->count * sizeof(int));
	int64 written = 0;

	for (int left = batch->count; left > 0;)
	{
		Slice part = slice_select(batch, alike, 0);
		int model = pending[0];

		for (int i = 0; i < left; i++)
		{
			int row = pending[i];

			if (merge_covers(self->target, batch, row, model) &&
				merge_covers(self->target, batch, model, row))
				alike[part.count++] = row;
			else
				pending[i - part.count] = row;
		}
		left -= part.count;
		written += insert_rows(self, &part);
	}
	return written;
}

static int64
insert_put(Writer *writer, const Slice *batch)
{
	InsertWriter *self = (InsertWriter *) writer;
	const Destination *target = self->target;
	int64 written = 0;

	/* Only with a statement a row can a trigger that fires at its end be traced to a row. */
	if (target->postponed && postponed_blames_rows(target->postponed))
	{
		for (int i = 0; i < batch->count; i++)
		{
			Slice one = slice_select(batch, batch->rows + i, 1);

			written += insert_rows(self, &one);
		}
		return written;
	}
	return target->merge ? upsert_rows(self, batch) : insert_rows(self, batch);
}

static void
insert_close(Writer *writer)
{
	MemoryContextDelete(((InsertWriter *) writer)->statement_context);
}

Writer *
insert_writer_open(Destination *target)
{
	InsertWriter *self = palloc0(sizeof(InsertWriter));

	self->writer = (Writer){.put = insert_put, .close = insert_close};
	self->target = target;
	self->statement_context =
		AllocSetContextCreate(CurrentMemoryContext, "autoloader INSERT", ALLOCSET_DEFAULT_SIZES);
	return &self->writer;
}

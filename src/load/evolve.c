/*
 * evolve.c
 *	  Adding and widening columns for a file.
 *
 * The file is read for its types before the table is locked, so the lock is short.  If another load
 * has changed the columns meanwhile, it is read again.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "parser/parse_coerce.h"
#include "storage/latch.h"
#include "storage/lmgr.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/wait_event.h"

#include "catalog/history.h"
#include "load/evolve.h"
#include "scan/guard.h"
#include "load/locks.h"
#include "load/user_sql.h"
#include "scan/raise.h"
#include "write/transform.h"

/* Readers queue behind a waiting ALTER TABLE, so a stream waits only this long at a time. */
#define LOCK_TIMEOUT "50ms"
#define LOCK_TRIES 5
#define LOCK_PAUSE_MS 150

typedef struct Evolution
{
	const Flow *flow;
	const FileInfo *files;
	int count;
	bool impatient;
	Layout layout;
	List *fields; /* SchemaChanges to the layout's input */
	StringInfoData summary;
} Evolution;

List *
evolve_unmatched_results(const Flow *flow, const Layout *layout)
{
	Schema *results =
		schema_from_tupdesc(transform_describe(flow->query, layout->input), flow->options);
	List *changes = NIL;

	for (int i = 0; i < results->count; i++)
	{
		Column *result = &results->columns[i];
		bool matched = IS_LOADER_ROLE(result->role)
						   ? schema_find_role(layout->table, result->role) >= 0
						   : schema_match(layout->table, result->name, flow->options) >= 0;
		SchemaChange *change = palloc(sizeof(SchemaChange));

		*change = (SchemaChange){.widens = -1, .column = *result};
		if (!matched)
			changes = lappend(changes, change);
	}
	return changes;
}

void
evolve_refuse_result(const Flow *flow, List *unmatched)
{
	ereport(ERROR, errcode(ERRCODE_FILE_UNREADABLE),
			errmsg("the query gives a column \"%s\", which table \"%s\" does not have",
				   ((SchemaChange *) linitial(unmatched))->column.name, get_rel_name(flow->relid)),
			errhint("Add the column, name the result with AS, or set \"schemaEvolutionMode\" to "
					"addNewColumns."));
	pg_unreachable();
}

static bool
run_statement(void *sql)
{
	user_sql(sql, NULL);
	return true;
}

static void
lock_table(const Evolution *evolution)
{
	Oid relid = evolution->flow->relid;
	char *sql = psprintf("LOCK TABLE %s", target_sql_name(relid));
	int guc_level = NewGUCNestLevel();

	target_check_owner(relid);
	if (evolution->impatient)
		set_config_option("lock_timeout", LOCK_TIMEOUT, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE,
						  true, 0, false);
	for (int tries = evolution->impatient ? LOCK_TRIES : 1;;)
	{
		ErrorData *error = guarded(run_statement, sql);

		if (error == NULL)
			break;
		if (error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE || !evolution->impatient)
			ReThrowError(error);
		if (--tries == 0)
			ereport(
				ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				errmsg("could not lock table \"%s\" to change its columns", get_rel_name(relid)),
				errdetail("Another transaction keeps using it."));
		(void) WaitLatch(MyLatch, WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, LOCK_PAUSE_MS,
						 PG_WAIT_EXTENSION);
	}
	AtEOXact_GUC(true, guc_level);
}

/* False if the table will not have it: too many columns, a dependent view, a partition. */
static bool
alter_table(Evolution *evolution, const SchemaChange *change)
{
	const Column *column = &change->column;

	/* Text is never widened: it was provisional, and gives way only while there is no row. */
	bool is_first_type =
		change->widens >= 0 && evolution->layout.table->columns[change->widens].type == TEXTOID;

	if (is_first_type && !target_is_empty(evolution->flow->relid))
		return false;

	const char *action =
		change->widens < 0 ? psprintf("ADD COLUMN %s", column_sql(column))
						   : psprintf("ALTER COLUMN %s TYPE %s%s", quote_identifier(column->name),
									  column_type_name(column), is_first_type ? " USING NULL" : "");
	ErrorData *error =
		guarded(run_statement,
				psprintf("ALTER TABLE %s %s", target_sql_name(evolution->flow->relid), action));

	if (error != NULL)
	{
		int class = ERRCODE_TO_CATEGORY(error->sqlerrcode);

		if (class != ERRCODE_PROGRAM_LIMIT_EXCEEDED && class != ERRCODE_FEATURE_NOT_SUPPORTED &&
			class != ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION)
			ReThrowError(error);
		ereport(NOTICE, errmsg("could not change column \"%s\": %s", column->name, error->message));
		return false;
	}
	appendStringInfo(&evolution->summary, "%s%s %s %s", evolution->summary.len > 0 ? ", " : "",
					 change->widens < 0 ? "added column"
					 : is_first_type	? "typed column"
										: "widened column",
					 quote_identifier(column->name),
					 format_type_with_typemod(column->type, column->typmod));
	return true;
}

/* Gives the changes that were made. */
static List *
change_table(Evolution *evolution, List *changes)
{
	List *made = NIL;
	ListCell *cell;

	foreach (cell, changes)
	{
		if (alter_table(evolution, lfirst(cell)))
			made = lappend(made, lfirst(cell));
	}
	schema_apply(evolution->layout.table, made);
	if (made != NIL)
	{
		SchemaVersion version = {
			.scope = "",
			.columns = schema_to_jsonb(evolution->layout.table, evolution->flow->relid),
			.change = evolution->summary.data,
			.url = evolution->files[0].url,
		};

		history_add_schema(load_history_owner(evolution->flow->relid), &version);
	}
	return made;
}

/* Runs in a subtransaction that is rolled back, so as to hold no weaker lock on the table. */
static bool
infer_fields(void *arg)
{
	Evolution *evolution = arg;
	const Flow *flow = evolution->flow;
	Layout *layout = &evolution->layout;

	*layout = layout_open(flow, AccessShareLock);

	/* Otherwise only this file: the next may be one that fails, and must leave no column behind. */
	bool first_look =
		(flow->query != NULL && !layout->is_stored) || schema_is_provisional(layout->input);
	EvolutionMode mode = layout_input_mode(layout, flow);

	evolution->fields = NIL;
	if ((first_look && !layout->is_stored) || mode_adds_columns(mode))
		evolution->fields = scan_infer(flow->source, flow->options, layout->input, evolution->files,
									   first_look ? evolution->count : 1,
									   mode == EVOLVE_ADD_AND_WIDEN ? INFER_WIDEN : 0);
	return false;
}

static bool
same_columns(const Schema *a, const Schema *b)
{
	for (int i = 0; i < a->count && a->count == b->count; i++)
	{
		if (a->columns[i].type != b->columns[i].type ||
			a->columns[i].typmod != b->columns[i].typmod ||
			strcmp(a->columns[i].name, b->columns[i].name) != 0)
			return false;
	}
	return a->count == b->count;
}

/* Reads the layout again, under a lock that keeps it so, and brings "fields" up to date. */
static void
refresh(Evolution *evolution)
{
	Layout current = layout_open(evolution->flow, AccessShareLock);

	if (!same_columns(current.input, evolution->layout.input))
		infer_fields(evolution);
	else
		evolution->layout = current;
}

static List *
without_columns(List *changes, List *unwanted)
{
	ListCell *cell;
	ListCell *other;

	foreach (cell, changes)
	{
		bool listed = false;

		foreach (other, unwanted)
			listed |= strcmp(((SchemaChange *) lfirst(cell))->column.name,
							 ((SchemaChange *) lfirst(other))->column.name) == 0;
		if (listed)
			changes = foreach_delete_current(changes, cell);
	}
	return changes;
}

/* A copy of "source" that has the new fields. */
static Schema *
evolved_input(const Evolution *evolution)
{
	const Schema *known = evolution->layout.input;
	Schema *input = palloc(sizeof(Schema));

	*input = *known;
	input->columns = palloc(input->count * sizeof(Column));
	memcpy(input->columns, known->columns, input->count * sizeof(Column));
	schema_apply(input, evolution->fields);
	return input;
}

/* The query's results that the table would lack, were "source" given the new fields. */
static List *
results_lacking(const Evolution *evolution)
{
	Layout trial = evolution->layout;

	trial.input = evolved_input(evolution);
	return evolve_unmatched_results(evolution->flow, &trial);
}

bool
evolve_is_narrower(Oid type, Oid other)
{
	return can_coerce_type(1, &type, &other, COERCION_IMPLICIT) &&
		   !can_coerce_type(1, &other, &type, COERCION_IMPLICIT);
}

/* A table that was made from another source may have whole numbers where this one has fractions. */
static List *
results_too_wide(const Evolution *evolution)
{
	const Flow *flow = evolution->flow;
	const Schema *table = evolution->layout.table;
	TupleDesc results = transform_describe(flow->query, evolved_input(evolution));
	List *changes = NIL;

	for (int i = 0; i < results->natts; i++)
	{
		Form_pg_attribute result = TupleDescAttr(results, i);
		int index = schema_match(table, NameStr(result->attname), flow->options);

		if (index < 0 || !evolve_is_narrower(table->columns[index].type, result->atttypid))
			continue;

		SchemaChange *change = palloc(sizeof(SchemaChange));

		*change = (SchemaChange){index, table->columns[index]};
		change->column.type = result->atttypid;
		change->column.typmod = -1;
		changes = lappend(changes, change);
	}
	return changes;
}

/* A widened field that the query passes on under its own name widens the table's column too. */
static List *
results_widened(const Evolution *evolution)
{
	const Layout *layout = &evolution->layout;
	List *changes = NIL;
	ListCell *cell;

	if (!layout->is_stored &&
		history_find_schema(load_history_owner(evolution->flow->relid), "").made_table)
		return results_too_wide(evolution);
	foreach (cell, evolution->fields)
	{
		SchemaChange *field = lfirst(cell);
		int index = schema_match(layout->table, field->column.name, evolution->flow->options);

		if (field->widens < 0 || index < 0 ||
			layout->table->columns[index].type != layout->input->columns[field->widens].type ||
			layout->table->columns[index].typmod != layout->input->columns[field->widens].typmod)
			continue;

		SchemaChange *change = palloc(sizeof(SchemaChange));

		*change = (SchemaChange){index, layout->table->columns[index]};
		change->column.type = field->column.type;
		change->column.typmod = field->column.typmod;
		changes = lappend(changes, change);
	}
	return changes;
}

static bool
describe_results(void *evolution)
{
	return results_lacking(evolution) == NIL;
}

static void
evolve_query(Evolution *evolution)
{
	const Flow *flow = evolution->flow;
	Layout *layout = &evolution->layout;

	if (mode_adds_columns(layout->mode) &&
		(results_lacking(evolution) != NIL || results_widened(evolution) != NIL))
		lock_table(evolution);
	lock_for_loading(
		LOCK_SOURCE_SCHEMA, flow->relid,
		hash_bytes((const unsigned char *) layout->scope, (int) strlen(layout->scope)));
	refresh(evolution);
	if (mode_adds_columns(layout->mode))
		change_table(evolution,
					 list_concat(results_widened(evolution), results_lacking(evolution)));

	/* A field that "*" would bring to no column stays out of "source", and so is rescued. */
	List *lacking = layout->mode == EVOLVE_NONE ? NIL : results_lacking(evolution);

	evolution->fields = without_columns(evolution->fields, lacking);

	bool is_empty = evolution->fields == NIL && schema_find_role(layout->input, COLUMN_DATA) < 0;

	if (lacking != NIL &&
		(layout->mode == EVOLVE_FAIL || is_empty || guarded(describe_results, evolution)))
		evolve_refuse_result(flow, lacking);

	schema_apply(layout->input, evolution->fields);
	if (evolution->fields != NIL)
		layout_store(layout, flow, NULL, NULL);
}

void
evolve(const Flow *flow, const FileInfo *files, int count, bool impatient, bool *has_read)
{
	Evolution evolution = {.flow = flow, .files = files, .count = count, .impatient = impatient};
	ErrorData *error = guarded(infer_fields, &evolution);

	if (error != NULL)
		ReThrowError(error);
	*has_read = true;
	initStringInfo(&evolution.summary);
	if (flow->query != NULL)
	{
		if (evolution.fields != NIL || evolution.layout.is_stored)
			evolve_query(&evolution);
	}
	else if (evolution.fields != NIL)
	{
		lock_table(&evolution);
		refresh(&evolution);
		change_table(&evolution, evolution.fields);
	}
}

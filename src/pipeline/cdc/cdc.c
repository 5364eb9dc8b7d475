/*
 * cdc.c
 *	  AUTO CDC: its table's columns, and the events that an update brings.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "parser/parse_type.h"
#include "nodes/makefuncs.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "load/target.h"
#include "load/user_sql.h"
#include "pipeline/cdc/cdc.h"
#include "pipeline/derived/delta.h"
#include "write/expect.h"
#include "write/transform.h"

static void
check_names(List *names, const Schema *columns, const char *clause)
{
	ListCell *cell;

	foreach (cell, names)
		if (shape_find(columns, lfirst(cell)) == NULL)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("column \"%s\" of %s is not among the columns", (char *) lfirst(cell),
						   clause),
					errdetail("They are: %s.", shape_join(columns, "%s", ", ")));
}

static bool
is_listed(List *names, const char *name)
{
	ListCell *cell;

	foreach (cell, names)
		if (strcmp(lfirst(cell), name) == 0)
			return true;
	return false;
}

static Schema *
choose(const Schema *columns, ColumnChoice choice, const char *clause)
{
	Schema *chosen = schema_create();

	check_names(choice.names, columns, clause);
	for (int i = 0; i < columns->count; i++)
		if (is_listed(choice.names, columns->columns[i].name) == choice.only)
			schema_append(chosen, &columns->columns[i]);
	return chosen;
}

/* The loader's columns are not part of "*", but can be named. */
static Schema *
choose_columns(const Update *update)
{
	const Schema *source = delta_schema(delta_select(update, true));
	const FlowQuery *query = &update->spec->query;
	ColumnChoice choice = update->spec->cdc.columns;
	Schema *results = shape_of(transform_describe(query->sql, source));

	for (int i = 0; i < source->count; i++)
	{
		const Column *column = &source->columns[i];

		if (query->is_plain && IS_LOADER_ROLE(column->role) &&
			is_listed(choice.names, column->name))
			schema_append(results, column);
	}
	return choose(results, choice, "COLUMNS");
}

static char *
select_from_changes(const Update *update, const char *list, bool whole)
{
	return psprintf("WITH source AS NOT MATERIALIZED (%s) SELECT %s FROM (%s) AS %s",
					delta_select(update, whole), list, update->spec->query.sql,
					quote_identifier(update->spec->query.table->relname));
}

static char *
join_expressions(List *expressions)
{
	StringInfoData list;

	initStringInfo(&list);
	for (int i = 0; i < list_length(expressions); i++)
		appendStringInfo(&list, "%s%s", i > 0 ? ", " : "", (char *) list_nth(expressions, i));
	return list.data;
}

static bool
has_table(const FlowDef *def)
{
	return OidIsValid(def->target) ||
		   OidIsValid(
			   get_relname_relid(def->target_name, get_namespace_oid(def->target_schema, false)));
}

/* A STRUCT needs a type of its own to be stored. */
static Oid
find_or_make_struct(const Update *update, Schema *fields)
{
	const FlowDef *def = update->def;
	char *name = shape_companion_name(def, "sequence");
	const char *qualified = quote_qualified_identifier(def->target_schema, name);
	TypeName *type = makeTypeNameFromNameList(
		list_make2(makeString(pstrdup(def->target_schema)), makeString(name)));
	bool exists = OidIsValid(LookupTypeNameOid(NULL, type, true));
	List *columns = NIL;

	/* One that an earlier table of this name left behind may be of other fields. */
	if (exists && has_table(def))
		return typenameTypeId(NULL, type);
	if (exists)
		user_sql(psprintf("DROP TYPE %s", qualified), NULL);
	for (int i = 0; i < fields->count; i++)
	{
		Column *field = &fields->columns[i];

		if (shape_find(fields, field->name) != field)
			field->name = psprintf("field_%d", i + 1);
		columns = lappend(columns, column_sql(field));
	}
	user_sql(psprintf("CREATE TYPE %s AS (%s)", qualified, join_expressions(columns)), NULL);
	return typenameTypeId(NULL, type);
}

/* Sets cdc->sequence, and gives its type. */
static Column
describe_sequence(const Update *update, Cdc *cdc)
{
	const char *list = join_expressions(cdc->spec->sequence);
	Schema *fields = shape_of(update_describe(select_from_changes(update, list, true)));

	cdc->sequence = list;
	if (fields->count == 1)
		return fields->columns[0];

	Column type = {.name = "", .type = find_or_make_struct(update, fields), .typmod = -1};

	cdc->sequence = psprintf("ROW(%s)::%s", list, column_type_name(&type));
	return type;
}

static const char *
condition_sql(const char *condition)
{
	return condition ? psprintf("(%s) IS TRUE", condition) : "false";
}

/* Each value has its column's type, so that it compares with what is stored. */
static char *
select_events(const Update *update, const Cdc *cdc, bool whole)
{
	Oid relid = update->def->target;
	StringInfoData list;

	initStringInfo(&list);
	for (int i = 0; i < cdc->columns->count; i++)
	{
		const char *name = cdc->columns->columns[i].name;
		Column stored = {.type = get_atttype(relid, get_attnum(relid, name)), .typmod = -1};

		appendStringInfo(&list, "%1$s::%2$s AS %1$s, ", quote_identifier(name),
						 column_type_name(&stored));
	}
	appendStringInfo(&list, "%s AS __sequence, %s AS __delete, %s AS __truncate", cdc->sequence,
					 condition_sql(cdc->spec->delete_when),
					 condition_sql(cdc->spec->truncate_when));
	return select_from_changes(update, list.data, whole);
}

static Expectation *
requirement(const char *condition, const char *reason)
{
	Expectation *expectation = palloc(sizeof(Expectation));

	*expectation = (Expectation){.name = reason, condition, EXPECT_DROP, .reason = reason};
	return expectation;
}

/* A delete often carries nothing but its key, so the table's expectations are not asked of it. */
static List *
event_expectations(const Update *update, const Cdc *cdc)
{
	List *expectations = list_make2(
		requirement("__sequence IS NOT NULL", "its SEQUENCE BY is NULL"),
		requirement(psprintf("__truncate OR %s", shape_join(cdc->keys, "%s IS NOT NULL", " AND ")),
					"one of its KEYS is NULL"));
	ListCell *cell;

	foreach (cell, update->expectations)
	{
		Expectation *expectation = palloc(sizeof(Expectation));

		*expectation = *(Expectation *) lfirst(cell);
		expectation->condition = psprintf("__delete OR __truncate OR (%s)", expectation->condition);
		expectations = lappend(expectations, expectation);
	}
	return expectations;
}

/* The columns that the table has besides the chosen ones. */
static Schema *
bookkeeping_columns(Cdc *cdc, const Column *sequence)
{
	Schema *columns = schema_create();

	if (cdc->spec->keeps_history)
	{
		shape_add(columns, "__start_at", sequence->type, sequence->typmod);
		shape_add(columns, "__end_at", sequence->type, sequence->typmod);
	}
	else if (cdc->spec->ignores_nulls)
		return columns;
	else if (shape_find(cdc->columns, sequence->name) &&
			 same_tokens(cdc->sequence, quote_identifier(sequence->name)))
		cdc->stored_sequence = quote_identifier(sequence->name);
	else
		shape_add(columns, cdc->stored_sequence = "__sequence", sequence->type, sequence->typmod);
	return columns;
}

static void
shape_target(Update *update, Cdc *cdc)
{
	const TableSpec *table = update->spec->table;
	Column sequence = describe_sequence(update, cdc);
	const Schema *bookkeeping = bookkeeping_columns(cdc, &sequence);
	bool is_new = shape_make(update->def, table, cdc->columns);
	Oid relid = update->def->target;

	cdc->relid = relid;
	cdc->target = target_sql_name(relid);
	shape_grow(relid, cdc->columns, table->elements == NULL);
	shape_grow(relid, bookkeeping, true);

	/* Room in each page lets updates leave the index alone. */
	if (is_new)
		user_sql(psprintf("ALTER TABLE %s ADD UNIQUE (%s%s), SET (fillfactor = 80)", cdc->target,
						  shape_join(cdc->keys, "%s", ", "),
						  cdc->spec->keeps_history ? ", __start_at" : ""),
				 NULL);
}

static void
shape_companion(const Update *update, Cdc *cdc, const Schema *events)
{
	Oid relid = shape_find_companion(update->def);
	bool is_new = !OidIsValid(relid);

	relid = is_new ? shape_make_companion(update->def, events) : relid;
	cdc->kept = target_sql_name(relid);
	shape_grow(relid, events, true);
	if (is_new)
		user_sql(
			psprintf(
				"CREATE INDEX ON %1$s (%2$s); CREATE INDEX ON %1$s (__sequence) WHERE __truncate",
				cdc->kept, shape_join(cdc->keys, "%s", ", ")),
			NULL);
}

/* The sequence differs in every event, so were it tracked, EXCEPT could never spare a version. */
static Schema *
choose_tracked(const Cdc *cdc)
{
	ColumnChoice choice = {cdc->spec->tracked.only, list_copy(cdc->spec->tracked.names)};
	ListCell *cell;

	for (int i = 0; !choice.only && choice.names != NIL && i < cdc->columns->count; i++)
	{
		const char *name = cdc->columns->columns[i].name;

		foreach (cell, cdc->spec->sequence)
			if (same_tokens(lfirst(cell), quote_identifier(name)))
				choice.names = lappend(choice.names, (char *) name);
	}
	return choose(cdc->columns, choice, "TRACK HISTORY");
}

static void
shape_cdc(Update *update)
{
	const CdcSpec *spec = &update->spec->cdc;
	Cdc *cdc = update->own = palloc0(sizeof(Cdc));

	cdc->spec = spec;
	cdc->columns = choose_columns(update);
	cdc->keys = choose(cdc->columns, (ColumnChoice){true, spec->keys}, "KEYS");
	cdc->tracked = choose_tracked(cdc);
	cdc->null_ignoring =
		choose(cdc->columns, spec->ignores_nulls ? spec->null_ignoring : (ColumnChoice){true, NIL},
			   "IGNORE NULL UPDATES");

	/* A restored companion no longer goes with its table. */
	if (!has_table(update->def))
		shape_drop_companion(update->def);
	shape_target(update, cdc);

	TupleDesc events = update_describe(select_events(update, cdc, true));

	(void) checker_create(event_expectations(update, cdc), events);
	shape_companion(update, cdc, shape_of(events));
}

char *
cdc_comparable(const Cdc *cdc, const char *column)
{
	Oid type = get_atttype(cdc->relid, get_attnum(cdc->relid, column));
	bool has_order = OidIsValid(lookup_type_cache(type, TYPECACHE_GT_OPR)->gt_opr);

	return psprintf("%s%s", quote_identifier(column), has_order ? "" : "::text");
}

char *
cdc_tie_values(const Cdc *cdc, const char *alias, const char *suffix)
{
	List *values = NIL;

	for (int i = 0; i < cdc->columns->count; i++)
		values =
			lappend(values, psprintf("%s.%s%s", alias,
									 cdc_comparable(cdc, cdc->columns->columns[i].name), suffix));
	return join_expressions(values);
}

char *
cdc_tie_order(const Cdc *cdc)
{
	return psprintf("__delete DESC, %s", cdc_tie_values(cdc, "e", " DESC"));
}

char *
cdc_after_truncation(const Cdc *cdc)
{
	if (cdc->spec->truncate_when == NULL)
		return "true";
	return psprintf("NOT e.__truncate AND NOT EXISTS ("
					"SELECT FROM %s WHERE __truncate AND __sequence >= e.__sequence)",
					cdc->kept);
}

static void
apply_cdc(Update *update)
{
	const Cdc *cdc = update->own;
	const Inbox *inbox = &update->inbox;
	bool starts_afresh = inbox->backfill && target_is_empty(update->def->target);

	if ((inbox->replaced != NULL || inbox->emptied) && !starts_afresh)
		definitions_set_state(update->def->id, FLOW_ACTIVE,
							  "changes that it had applied were replaced");
	if (!inbox->backfill && inbox->loaded == NULL)
		return;

	int level = delta_begin(update, inbox->backfill);

	update_stage(update, select_events(update, cdc, inbox->backfill),
				 event_expectations(update, cdc));
	delta_end(level);
	update->rows.loaded =
		cdc->stored_sequence ? cdc_apply_latest(update, cdc) : cdc_replay(update, cdc);
}

const FlowMethods cdc_methods = {shape_cdc, apply_cdc};

/*
 * match.c
 *	  Which column a field's name leads to.
 *
 * The stored mapping is asked first, so that a field stays in its column whatever comes later.
 * Then the name is compared in ever looser forms, with the columns' names and with the fields that
 * have filled them.  A numbered name such as v_2 is ours and says nothing about a field "V_2".
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/memutils.h"

#include "schema/match.h"
#include "schema/name_map.h"
#include "schema/names.h"

/* More spellings than this still match a column, but are not recorded. */
#define MAX_SPELLINGS 32

/* A mapped field ranks by its place in the column's list, between the first two of these. */
enum
{
	RANK_USERS_NAME = -1,
	RANK_EXACT = MAX_SPELLINGS,
	RANK_PLAIN,
	RANK_FOLDED,
	RANK_CUT
};

struct Matcher
{
	MemoryContext context;
	Schema *schema;
	bool case_sensitive;
	int count;		 /* columns taken in */
	NameMap *mapped; /* to column * MAX_SPELLINGS + place */
	NameMap *exact;
	NameMap *plain;
	NameMap *folded;
};

static void
offer_form(NameMap *map, const char *name, NameForm form, int column)
{
	const char *key = name_in_form(name, form);

	if (key[0] != '\0')
		name_map_offer(map, key, column);
}

/* A field that a later column took over, having met a rival in its first, belongs to the later. */
static void
add_mapping(Matcher *matcher, const char *field, int column, int place)
{
	name_map_set(matcher->mapped, field, column * MAX_SPELLINGS + Min(place, MAX_SPELLINGS - 1));
	offer_form(matcher->folded, field, NAME_FOLDED, column);
}

void
matcher_add_column(Matcher *matcher)
{
	int index = matcher->count++;
	const Column *column = &matcher->schema->columns[index];
	ListCell *cell;

	if (column->role != COLUMN_DATA && column->role != COLUMN_GENERATED)
		return;

	MemoryContext caller = MemoryContextSwitchTo(matcher->context);

	if (!column->numbered)
	{
		name_map_offer(matcher->exact, column->name, index);
		offer_form(matcher->plain, column->name, NAME_PLAIN, index);
		offer_form(matcher->folded, column->name, NAME_FOLDED, index);
	}
	foreach (cell, column->fields)
		add_mapping(matcher, lfirst(cell), index, foreach_current_index(cell));
	MemoryContextSwitchTo(caller);
}

Matcher *
matcher_create(Schema *schema, const Options *options)
{
	Matcher *matcher = palloc(sizeof(Matcher));

	*matcher = (Matcher){
		.context = CurrentMemoryContext,
		.schema = schema,
		.case_sensitive = options->case_sensitive,
		.mapped = name_map_create(),
		.exact = name_map_create(),
		.plain = name_map_create(),
		.folded = name_map_create(),
	};
	while (matcher->count < schema->count)
		matcher_add_column(matcher);
	return matcher;
}

/* PostgreSQL cut the name of a column that the user called after a long field. */
static int
find_cut(const Matcher *matcher, const char *field)
{
	int length = (int) strlen(field);

	if (length < NAMEDATALEN)
		return -1;

	char *plain = name_in_form(field, NAME_PLAIN);
	int column =
		name_map_get(matcher->exact, pnstrdup(field, pg_mbcliplen(field, length, NAMEDATALEN - 1)));

	plain[pg_mbcliplen(plain, (int) strlen(plain), NAMEDATALEN - 1)] = '\0';
	if (column < 0)
		column = name_map_get(matcher->plain, plain);
	return column >= 0 && matcher->schema->columns[column].fields == NIL ? column : -1;
}

static Match
find_by_name(const Matcher *matcher, const char *field, bool strictly)
{
	int column = name_map_get(matcher->exact, field);

	if (column >= 0 || strictly)
		return (Match){.column = column, .rank = RANK_EXACT};
	if ((column = name_map_get(matcher->plain, name_in_form(field, NAME_PLAIN))) >= 0)
		return (Match){.column = column, .rank = RANK_PLAIN};
	if ((column = name_map_get(matcher->folded, name_in_form(field, NAME_FOLDED))) >= 0)
		return (Match){.column = column, .rank = RANK_FOLDED};
	return (Match){.column = find_cut(matcher, field), .rank = RANK_CUT};
}

/* The lower case of a name that we made is not the file's, so there only the fields count. */
static bool
has_same_case(const Column *column, const char *field)
{
	const char *cased = name_in_form(field, NAME_FOLDED_CASED);
	ListCell *cell;

	foreach (cell, column->fields)
	{
		if (strcmp(cased, name_in_form(lfirst(cell), NAME_FOLDED_CASED)) == 0)
			return true;
	}
	if (column->inferred && column->fields != NIL)
		return false;

	const char *own = name_in_form(column->name, NAME_FOLDED_CASED);

	return strncmp(cased, own, strlen(own)) == 0;
}

Match
matcher_find(const Matcher *matcher, const char *field, bool strictly)
{
	int mapped = name_map_get(matcher->mapped, field);
	Match match = mapped >= 0 ? (Match){mapped / MAX_SPELLINGS, mapped % MAX_SPELLINGS, true, false}
							  : find_by_name(matcher, field, strictly);

	if (match.column < 0)
		return match;

	const Column *column = &matcher->schema->columns[match.column];

	if (!column->inferred && strcmp(field, column->name) == 0)
		match.rank = RANK_USERS_NAME;
	else if (matcher->case_sensitive && !match.mapped && !has_same_case(column, field))
		return (Match){.column = -1, .miscased = true};
	return match;
}

void
matcher_learn(Matcher *matcher, const char *field, int column)
{
	List **fields = &matcher->schema->columns[column].fields;

	if (list_length(*fields) >= MAX_SPELLINGS)
		return;

	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(matcher->schema->columns));

	*fields = lappend(*fields, pstrdup(field));
	matcher->schema->learned = true;
	MemoryContextSwitchTo(matcher->context);
	add_mapping(matcher, llast(*fields), column, list_length(*fields) - 1);
	MemoryContextSwitchTo(caller);
}

/* Spares the common case the building of a matcher. */
static int
find_own_name(const Schema *schema, const char *name)
{
	int found = -1;

	for (int i = 0; i < schema->count; i++)
	{
		const Column *column = &schema->columns[i];

		if (column_has_field(column, name) ||
			(found < 0 && column->role == COLUMN_DATA && !column->numbered &&
			 strcmp(column->name, name) == 0))
			found = i;
	}
	return found;
}

int
schema_match(const Schema *schema, const char *name, const Options *options)
{
	int column = find_own_name(schema, name);

	if (column >= 0)
		return column;

	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "autoloader match", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);

	column =
		matcher_find(matcher_create(unconstify(Schema *, schema), options), name, false).column;
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	return column;
}

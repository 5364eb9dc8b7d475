/*
 * infer.c
 *	  From a sample of files, and the user's word, to the columns to add or widen.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "scan/sample.h"
#include "schema/names.h"

/* Kept free for the loader's own columns. */
#define SPARE_COLUMNS 2
#define SPARE_BYTES 64

/* What a value of variable length is taken to need, as a row's least share. */
#define SHORT_VALUE_BYTES 4

static Schema *
declared_schema(const char *text, const char *option_name, const Options *options)
{
	Schema *schema = schema_create();
	ListCell *cell;

	foreach (cell, text == NULL ? NIL : parse_column_list(text, option_name))
	{
		const NamedType *named = lfirst(cell);

		schema_append(schema, &(Column){.name = named->name,
										.type = named->type,
										.typmod = named->typmod,
										.role = role_of_name(named->name, options)});
	}
	return schema;
}

static List *
add_change(List *changes, int widens, const Column *column)
{
	SchemaChange *change = palloc(sizeof(SchemaChange));

	*change = (SchemaChange){widens, *column};
	return lappend(changes, change);
}

static bool
has_column(const Schema *schema, const Column *column, const Options *options)
{
	if (IS_LOADER_ROLE(column->role))
		return schema_find_role(schema, column->role) >= 0;
	return schema_match(schema, column->name, options) >= 0;
}

static List *
missing_columns(const Schema *declared, const Schema *known, const Options *options)
{
	List *changes = NIL;

	for (int i = 0; i < declared->count; i++)
	{
		if (!has_column(known, &declared->columns[i], options))
			changes = add_change(changes, -1, &declared->columns[i]);
	}
	return changes;
}

static bool
retype(Column *column, const TypeGuess *guess)
{
	if (!column->provisional)
		return guess_widen(guess, &column->type, &column->typmod);
	guess_type(guess, &column->type, &column->typmod);
	column->spelling = guess_spelling(guess);
	return column->type != TEXTOID;
}

static List *
widenings(const Sample *sample, const Schema *known)
{
	List *changes = NIL;

	for (int i = 0; i < known->count; i++)
	{
		Column column = known->columns[i];
		const TypeGuess *guess = sample->columns[i].guess;

		if (guess != NULL && retype(&column, guess))
			changes = add_change(changes, i, &column);
	}
	return changes;
}

/*
 * A field that has only been null waits for a value to tell its type.  But a new table takes all
 * of a header, save the nameless field after a trailing separator.
 */
static bool
deserves_column(const Sample *sample, int index, bool is_first)
{
	const SampledColumn *sampled = &sample->columns[index];

	return sample->confirmed[index] &&
		   (sampled->has_values || sampled->hint != NULL ||
			(is_first && sample->schema->columns[index].name[0] != '\0'));
}

static Column
typed_candidate(const Sample *sample, int index, const Options *options)
{
	const SampledColumn *sampled = &sample->columns[index];
	Column column = sample->schema->columns[index];

	column.name = name_for_field(column.name, sampled->position, options);
	column.inferred = sampled->hint == NULL;
	if (column.inferred)
	{
		guess_type(sampled->guess, &column.type, &column.typmod);
		column.spelling = guess_spelling(sampled->guess);
		column.provisional = !sample->has_records && !sampled->has_values &&
							 options->values.infer_types != CHOICE_NO;
	}
	else
	{
		column.type = sampled->hint->type;
		column.typmod = sampled->hint->typmod;
	}
	return column;
}

static List *
additions(const Sample *sample, const Schema *known, const Schema *hints, const Options *options)
{
	bool is_first = schema_find_role(known, COLUMN_DATA) < 0;
	bool *used = palloc0(hints->count * sizeof(bool));
	List *changes = NIL;

	for (int i = known->count; i < sample->schema->count; i++)
	{
		if (!deserves_column(sample, i, is_first))
			continue;

		Column column = typed_candidate(sample, i, options);

		if (sample->columns[i].hint != NULL)
			used[sample->columns[i].hint - hints->columns] = true;
		changes = add_change(changes, -1, &column);
	}
	for (int i = 0; i < hints->count && (changes != NIL || !is_first); i++)
	{
		Column column = hints->columns[i];

		if (used[i] || has_column(known, &column, options))
			continue;
		if (column.role == COLUMN_DATA)
			column.name = name_for_field(column.name, i, options);
		changes = add_change(changes, -1, &column);
	}
	return changes;
}

/* A field that is spelled just like a column's name has the first right to it. */
static void
settle_names(List *changes, const Schema *known)
{
	NameMap *owners = name_map_create();
	ListCell *cell;

	for (int i = 0; i < known->count; i++)
		name_map_set(owners, known->columns[i].name, PG_INT32_MAX);
	for (int pass = 0; pass < 2; pass++)
	{
		foreach (cell, changes)
		{
			const Column *column = &((SchemaChange *) lfirst(cell))->column;

			if (pass == 1 || column_has_field(column, column->name))
				name_map_offer(owners, column->name, foreach_current_index(cell));
		}
	}
	foreach (cell, changes)
	{
		Column *column = &((SchemaChange *) lfirst(cell))->column;
		const char *wanted = column->name;

		for (int number = 2; name_map_get(owners, column->name) != foreach_current_index(cell);
			 number++)
		{
			column->name = name_numbered(wanted, number);
			column->numbered = true;
			name_map_offer(owners, column->name, foreach_current_index(cell));
		}
	}
}

static int
least_width(const Column *column)
{
	if (column->role == COLUMN_DROPPED)
		return 0;

	int length = get_typlen(column->type);

	return length > 0 ? length : SHORT_VALUE_BYTES;
}

/* A table has a limit on its columns, and a row on the bytes that cannot be moved out of it. */
static List *
those_that_fit(List *changes, const Schema *known)
{
	int columns = MaxHeapAttributeNumber - known->count;
	int bytes = MaxHeapTupleSize - MAXALIGN(SizeofHeapTupleHeader + MaxHeapAttributeNumber / 8) -
				SPARE_BYTES;
	ListCell *cell;

	if (schema_find_role(known, COLUMN_DATA) < 0)
		columns -= SPARE_COLUMNS;
	for (int i = 0; i < known->count; i++)
		bytes -= least_width(&known->columns[i]);
	foreach (cell, changes)
	{
		bytes -= least_width(&((SchemaChange *) lfirst(cell))->column);
		if (--columns < 0 || bytes < 0)
			return list_truncate(changes, foreach_current_index(cell));
	}
	return changes;
}

static List *
decide(const Source *source, const Options *options, const Schema *known, const FileInfo *files,
	   int count, int flags)
{
	List *declared =
		missing_columns(declared_schema(options->schema, "schema", options), known, options);
	bool adds = options->evolution == EVOLVE_ADD || options->evolution == EVOLVE_ADD_AND_WIDEN ||
				(options->evolution == EVOLVE_DEFAULT && options->merge_schema == CHOICE_YES);

	if (options->schema != NULL && (declared != NIL || !adds))
		return declared;

	Schema *hints = declared_schema(options->schema_hints, "schemaHints", options);

	if (options->variant_column != NULL)
		schema_append(hints,
					  &(Column){.name = options->variant_column, .type = JSONBOID, .typmod = -1});

	Sample *sample = sample_files(source, options, known, hints, files, count, flags);
	List *added = those_that_fit(additions(sample, known, hints, options), known);

	settle_names(added, known);
	return list_concat(widenings(sample, known), added);
}

List *
scan_infer(const Source *source, const Options *options, const Schema *known, const FileInfo *files,
		   int count, int flags)
{
	Schema *copies = schema_create();
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "autoloader inference", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	List *decided = decide(source, options, known, files, count, flags);
	List *changes = NIL;
	ListCell *cell;

	MemoryContextSwitchTo(caller);
	foreach (cell, decided)
	{
		const SchemaChange *change = lfirst(cell);

		schema_append(copies, &change->column);
		changes = add_change(changes, change->widens, &copies->columns[copies->count - 1]);
	}
	MemoryContextDelete(context);
	return changes;
}

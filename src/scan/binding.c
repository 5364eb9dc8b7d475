/*
 * binding.c
 *	  Which of a file's fields and folders fills which column.
 *
 * Most files have the same fields as the one before, so the fields are kept and only compared.  The
 * first difference starts them afresh.
 *
 * A folder always wins its column, or files could not be pruned by their names.  Where every record
 * has every field, rivals for a column are settled here; in JSON and XML, record by record.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "scan/binding.h"
#include "scan/folders.h"
#include "scan/raise.h"

#define RANK_FOLDER (-2)

static const Match no_match = {.column = -1};

static void
forget_fields(Binding *binding)
{
	MemoryContextReset(binding->context);

	MemoryContext caller = MemoryContextSwitchTo(binding->context);

	binding->capacity = 16;
	binding->fields = palloc(binding->capacity * sizeof(BoundField));
	binding->keys = name_map_create();
	name_map_set(binding->keys, ESCAPED_KEY, 1);
	binding->count = binding->checked = binding->present_count = 0;
	for (int i = 0; i < binding->schema->count; i++)
		binding->columns[i] = (BoundColumn){.holder = -1};
	MemoryContextSwitchTo(caller);
}

Binding *
binding_create(Schema *schema, const Options *options, Scratch *scratch)
{
	Binding *binding = palloc(sizeof(Binding));

	*binding = (Binding){
		.schema = schema,
		.options = options,
		.matcher = matcher_create(schema, options),
		.scratch = scratch,
		.columns = palloc(schema->count * sizeof(BoundColumn)),
		.context = AllocSetContextCreate(CurrentMemoryContext, "autoloader fields",
										 ALLOCSET_DEFAULT_SIZES),
	};
	forget_fields(binding);
	return binding;
}

void
binding_start(Binding *binding, List *folders)
{
	binding->folders = folders;
	binding->checked = 0;
}

static const char *
to_utf8(const char *text)
{
	return pg_server_to_any(text, (int) strlen(text), PG_UTF8);
}

/* The kind, name and value of what should be the file's field at this index. */
static BoundField
describe_field(const Binding *binding, const Reader *reader, int index)
{
	const Options *options = binding->options;
	int position = index - binding->first_own;
	BoundField field = {.kind = position < 0 ? FIELD_VARIANT : FIELD_OWN};

	if (index < list_length(binding->folders))
	{
		const Folder *folder = list_nth(binding->folders, index);

		return (BoundField){.kind = FIELD_FOLDER,
							.name = folder->key,
							.name_length = folder->key_length,
							.is_optional = folder->is_optional,
							.value = folder->value};
	}
	field.is_optional = position >= 0 && options->variant_column != NULL;
	if (position < 0 || (reader->format == FORMAT_CSV && position < list_length(options->columns)))
	{
		field.name =
			to_utf8(position < 0 ? options->variant_column : list_nth(options->columns, position));
		field.name_length = strlen(field.name);
	}
	else
	{
		field.name = reader->fields[position].name;
		field.name_length = reader->fields[position].name_length;
	}
	return field;
}

/* The second "a" of a file is "a (2)". */
static const char *
unique_label(Binding *binding, const char *label)
{
	const char *unique = label;
	int repeats = Max(name_map_get(binding->keys, label), 0);

	while (name_map_get(binding->keys, unique) >= 0)
		unique = psprintf("%s (%d)", label, ++repeats);
	name_map_set(binding->keys, unique, 1);
	name_map_set(binding->keys, label, Max(repeats, 1));
	return unique;
}

/* A folder goes by "key=" in the schema, and in JSON too where a field has its name. */
static void
name_field(Binding *binding, BoundField *field)
{
	const char *label =
		member_label(field->name, field->name_length, &field->is_escaped, binding->scratch);
	const char *unique = field->kind == FIELD_FOLDER ? psprintf("%s=", label) : label;

	/* The variant is no member of itself, so a field may have its name. */
	if (field->kind != FIELD_VARIANT)
		unique = unique_label(binding, unique);
	field->name = memcpy(palloc(field->name_length), field->name, field->name_length);
	field->key = pg_any_to_server(unique, (int) strlen(unique), PG_UTF8);
	field->label = field->kind == FIELD_FOLDER ? label : unique;
	for (int i = 0; i < Min(binding->count, list_length(binding->folders)); i++)
	{
		if (strcmp(binding->fields[i].label, field->label) == 0)
			binding->fields[i].label = to_utf8(binding->fields[i].key);
	}
}

static void
claim_column(Binding *binding, int index, Match match)
{
	BoundField *field = &binding->fields[index];

	field->match = match;
	if (match.column < 0)
		return;
	if (field->kind == FIELD_FOLDER)
		field->match.rank = RANK_FOLDER;

	BoundColumn *column = &binding->columns[match.column];
	BoundField *loser = field;

	if (column->holder < 0 || field->match.rank < binding->fields[column->holder].match.rank)
	{
		loser = column->holder < 0 ? NULL : &binding->fields[column->holder];
		column->holder = index;
	}
	if (loser != NULL && binding->uniform && !column_is_from_folder(binding, match.column))
	{
		loser->match = no_match;
		loser->collided = true;
	}
}

static void
add_field(Binding *binding, BoundField field)
{
	Match match = no_match;

	CHECK_FOR_INTERRUPTS();
	if (binding->count == binding->capacity)
	{
		binding->capacity *= 2;
		binding->fields = repalloc(binding->fields, binding->capacity * sizeof(BoundField));
	}
	name_field(binding, &field);
	if (field.kind != FIELD_OWN || !(field.is_optional || binding->positional))
		match = matcher_find(binding->matcher, field.key, false);
	binding->fields[binding->count] = field;
	claim_column(binding, binding->count++, match);
}

/*
 * Headerless fields fill the data columns in order, passing over identity and folder columns
 * unless there are fields enough for those too.
 */
static void
bind_in_order(Binding *binding)
{
	const Schema *schema = binding->schema;
	int spare = binding->count - binding->first_own;
	int identities = 0;
	int folders = 0;

	for (int i = 0; i < schema->count; i++)
	{
		if (schema->columns[i].role != COLUMN_DATA)
			continue;
		if (column_is_from_folder(binding, i))
			folders++;
		else if (schema->columns[i].is_identity)
			identities++;
		else
			spare--;
	}

	bool with_identities = spare >= identities;
	bool with_folders = spare == folders + (with_identities ? identities : 0);

	for (int i = 0, field = binding->first_own; i < schema->count && field < binding->count; i++)
	{
		if (schema->columns[i].role == COLUMN_DATA &&
			(column_is_from_folder(binding, i)
				 ? with_folders
				 : with_identities || !schema->columns[i].is_identity))
			claim_column(binding, field++, (Match){.column = i, .mapped = true});
	}
}

/* A table that was made from headerless files has them by name, which survives DROP COLUMN. */
static void
bind_positional(Binding *binding)
{
	int first = schema_find_role(binding->schema, COLUMN_DATA);
	bool by_name = false;

	for (int i = binding->first_own; i < binding->count && !by_name; i++)
		by_name = matcher_find(binding->matcher, binding->fields[i].key, true).column == first;
	if (!by_name)
		bind_in_order(binding);
	for (int i = binding->first_own; by_name && i < binding->count; i++)
		claim_column(binding, i, matcher_find(binding->matcher, binding->fields[i].key, true));
}

/* Are the kept fields the file's first ones? */
static bool
check_kept_fields(Binding *binding, const Reader *reader, int total)
{
	if (binding->count > total || (binding->positional && binding->count != total))
		return false;
	for (; binding->checked < binding->count; binding->checked++)
	{
		BoundField *kept = &binding->fields[binding->checked];
		BoundField field = describe_field(binding, reader, binding->checked);

		if (kept->kind != field.kind || kept->is_optional != field.is_optional ||
			kept->name_length != field.name_length ||
			memcmp(kept->name, field.name, field.name_length) != 0)
			return false;
		kept->value = field.value;
	}
	return true;
}

bool
binding_update(Binding *binding, const Reader *reader)
{
	const Options *options = binding->options;
	bool has_variant = reader != NULL && options->variant_column != NULL;
	int first_own = list_length(binding->folders) + has_variant;
	int total = first_own + (reader == NULL ? 0 : reader->field_count);
	bool uniform = reader != NULL && reader->format != FORMAT_JSON && reader->format != FORMAT_XML;
	bool positional = uniform && reader->positional && options->columns == NIL && !has_variant;

	if (binding->checked == total && total > 0)
		return false;

	bool same_shape = binding->uniform == uniform && binding->positional == positional &&
					  binding->first_own == first_own;

	binding->uniform = uniform;
	binding->positional = positional;
	binding->first_own = first_own;
	if (!same_shape || !check_kept_fields(binding, reader, total))
		forget_fields(binding);
	if (binding->count == total)
		return true;

	MemoryContext caller = MemoryContextSwitchTo(binding->context);

	while (binding->count < total)
		add_field(binding, describe_field(binding, reader, binding->count));
	if (positional)
		bind_positional(binding);
	binding->checked = total;
	MemoryContextSwitchTo(caller);
	return true;
}

void
binding_add_column(Binding *binding, const Column *column)
{
	schema_append(binding->schema, column);
	matcher_add_column(binding->matcher);
	binding->columns = repalloc(binding->columns, binding->schema->count * sizeof(BoundColumn));
	binding->columns[binding->schema->count - 1] = (BoundColumn){.holder = -1};
}

void
binding_redo(Binding *binding, const Reader *reader)
{
	forget_fields(binding);
	binding_update(binding, reader);
}

bool
binding_knows_name(const Binding *binding, const char *name, size_t length)
{
	return matcher_find(binding->matcher, printable_text(name, length), false).column >= 0;
}

bool
binding_matches(const Binding *binding, const bool *counts)
{
	for (int i = list_length(binding->folders); i < binding->count; i++)
	{
		int column = binding->fields[i].match.column;

		if (column >= 0 && (counts == NULL || counts[column]))
			return true;
	}
	return false;
}

bool
binding_expects_fields(const Binding *binding)
{
	for (int i = 0; i < binding->schema->count; i++)
	{
		if (binding->schema->columns[i].role == COLUMN_DATA && !column_is_from_folder(binding, i))
			return true;
	}
	return false;
}

void
binding_learn(Binding *binding)
{
	for (int i = 0; i < binding->count; i++)
	{
		BoundField *field = &binding->fields[i];

		if (field->match.column < 0 || field->match.mapped || field->collided)
			continue;
		matcher_learn(binding->matcher, field->key, field->match.column);
		field->match.mapped = true;
	}
}

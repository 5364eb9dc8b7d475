/*
 * rescues.c
 *	  Which column each rescued value belongs in now, and how its file was read.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "utils/lsyscache.h"

#include "catalog/gate.h"
#include "load/kept.h"
#include "load/recipe.h"
#include "load/rescues.h"
#include "load/target.h"
#include "scan/binding.h"
#include "scan/folders.h"
#include "scan/raise.h"

/* How the files of one recipe were read. */
typedef struct Reading
{
	const Flow *flow;
	FileShape shape;
	const char *url;		/* one of the files */
	Binding *unnamed;		/* of a file with no header, made when first needed */
	Converter **converters; /* one a column, made when first needed */
} Reading;

typedef struct FileReading
{
	pg_uuid_t path_hash;
	Reading *reading;
} FileReading;

static Reading *
make_reading(const Rescues *self, Jsonb *recipe, const char *url, Jsonb *overrides)
{
	Reading *reading = palloc0(sizeof(Reading));

	reading->flow = recipe_flow(self->relid, recipe, overrides);
	reading->shape = recipe_shape(recipe);
	reading->url = url;
	reading->converters = palloc0(MaxHeapAttributeNumber * sizeof(Converter *));
	return reading;
}

static void
find_readings(Rescues *self, Jsonb *overrides)
{
	HASHCTL control = {
		.keysize = sizeof(pg_uuid_t), .entrysize = sizeof(FileReading), .hcxt = self->context};
	GateResult loads = GATE("SELECT url, CASE WHEN recipe IS DISTINCT FROM"
							"  lag(recipe) OVER (ORDER BY load_id) THEN recipe END "
							"FROM autoloader.load WHERE target = $1 AND rows_rescued > 0"
							"  AND recipe IS NOT NULL AND url IS NOT NULL ORDER BY load_id",
							ARG_TABLE(load_history_owner(self->relid)));

	self->readings = hash_create("readings", 64, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	self->default_reading = make_reading(self, NULL, NULL, overrides);
	for (uint64 i = 0; i < loads.count; i++)
	{
		pg_uuid_t hash = ledger_url_hash(printable(gate_string(&loads, i, 0)));
		FileReading *file = hash_search(self->readings, &hash, HASH_ENTER, NULL);

		if (!gate_is_null(&loads, i, 1))
			self->default_reading =
				make_reading(self, gate_jsonb(&loads, i, 1), gate_string(&loads, i, 0), overrides);
		file->reading = self->default_reading;
	}
}

Rescues *
rescues_open(Oid relid, Jsonb *overrides)
{
	Rescues *self = palloc0(sizeof(Rescues));

	self->relid = relid;
	self->context = CurrentMemoryContext;
	self->scratch = scratch_create();
	find_readings(self, overrides);

	Flow flow = *self->default_reading->flow;

	flow.query = NULL;
	self->schema = layout_open(&flow, RowExclusiveLock).table;
	self->column = schema_find_role(self->schema, COLUMN_RESCUED);
	if (self->column < 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("table \"%s\" has no column \"%s\"", get_rel_name(relid),
					   flow.options->rescued_column));
	return self;
}

static JsonbValue *
member(Jsonb *object, const char *key)
{
	return getKeyJsonValueFromContainer(&object->root, key, (int) strlen(key), NULL);
}

static Reading *
reading_for(const Rescues *self, Jsonb *rescued)
{
	JsonbValue *path = member(rescued, "_file_path");

	if (path == NULL || path->type != jbvString)
		return self->default_reading;

	pg_uuid_t hash = ledger_url_hash(pnstrdup(path->val.string.val, path->val.string.len));
	FileReading *file = hash_search(self->readings, &hash, HASH_FIND, NULL);

	return file ? file->reading : self->default_reading;
}

static Binding *
bind_unnamed(const Rescues *self, const Reading *reading)
{
	const Flow *flow = reading->flow;
	Binding *binding = binding_create(self->schema, flow->options, self->scratch);
	Reader reader = {
		.format = FORMAT_CSV, .positional = true, .field_count = reading->shape.unnamed_fields};

	reader.fields = palloc0(reader.field_count * sizeof(Field));
	for (int i = 0; i < reader.field_count; i++)
	{
		reader.fields[i].name = psprintf("_c%d", i);
		reader.fields[i].name_length = strlen(reader.fields[i].name);
	}
	binding_start(binding, folders_of(reading->url, false, flow->source, flow->options));
	binding_update(binding, &reader);
	return binding;
}

static int
column_for(const Rescues *self, Reading *reading, const char *key)
{
	if (reading->shape.unnamed_fields > 0 && reading->unnamed == NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(self->context);

		reading->unnamed = bind_unnamed(self, reading);
		MemoryContextSwitchTo(previous);
	}
	for (int i = 0; reading->unnamed != NULL && i < reading->unnamed->count; i++)
	{
		if (strcmp(reading->unnamed->fields[i].key, key) == 0)
			return reading->unnamed->fields[i].match.column;
	}
	return schema_match(self->schema, key, reading->flow->options);
}

static Converter *
converter_for(const Rescues *self, Reading *reading, int index)
{
	const Column *column = &self->schema->columns[index];

	if (reading->converters[index] == NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(self->context);

		reading->converters[index] = converter_create(
			column->type, column->typmod, column->inferred, &reading->flow->options->values);
		MemoryContextSwitchTo(previous);
	}
	return reading->converters[index];
}

/* The loader's notes, and values that PostgreSQL cannot store. */
static bool
stays_rescued(Jsonb *rescued, JsonbValue *key, const char *name)
{
	JsonbValue *escaped = member(rescued, "_escaped");

	return strcmp(name, "_file_path") == 0 || strcmp(name, "_escaped") == 0 ||
		   (escaped != NULL && escaped->type == jbvBinary &&
			findJsonbValueFromContainer(escaped->val.binary.data, JB_FARRAY, key) != NULL);
}

List *
rescues_in(Rescues *self, Jsonb *rescued)
{
	Reading *reading = reading_for(self, rescued);
	JsonbIterator *iterator = JsonbIteratorInit(&rescued->root);
	List *found = NIL;
	JsonbValue key;
	JsonbValue value;

	self->saw_query |= reading->flow->query != NULL;
	JsonbIteratorNext(&iterator, &key, true);
	while (reading->flow->query == NULL && JsonbIteratorNext(&iterator, &key, true) == WJB_KEY)
	{
		char *name = pnstrdup(key.val.string.val, key.val.string.len);
		int index = stays_rescued(rescued, &key, name) ? -1 : column_for(self, reading, name);

		JsonbIteratorNext(&iterator, &value, true);
		if (index < 0 || self->schema->columns[index].role != COLUMN_DATA)
			continue;

		Rescue *rescue = palloc(sizeof(Rescue));

		*rescue = (Rescue){name, index, converter_for(self, reading, index),
						   kept_cell(&value, &reading->shape)};
		found = lappend(found, rescue);
	}
	return found;
}

/*
 * sample.c
 *	  What a sample of files shows: the columns they call for, and the values in each.
 *
 * Files are read into a growing copy of the schema by the rules of a load, so a load of the same
 * files finds a column for everything.  A file that a load would refuse, being damaged or having no
 * field in common with the others, leaves its candidates unconfirmed.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "utils/timestamp.h"

#include "scan/raise.h"
#include "scan/sample.h"

#define MAX_CANDIDATES (2 * MaxHeapAttributeNumber)

typedef struct Sampler
{
	Sample sample;
	MemoryContext context;
	const Options *options;
	const Schema *hints;
	int known_count;
	bool is_first; /* no data column is known yet */
	Feed *feed;
	int64 bytes_left;
	int flags;

	/* Of the current file */
	bool may_grow;
	int64 records;
} Sampler;

static void
init_column(Sampler *sampler, int index, const char *name, bool is_open)
{
	int hint = is_open ? schema_match(sampler->hints, name, sampler->options) : -1;
	SampledColumn *column = &sampler->sample.columns[index];

	if (hint >= 0)
		column->hint = &sampler->hints->columns[hint];
	else if (is_open)
		column->guess = guess_create(&sampler->options->values);
}

static bool
share_a_record(const Feed *feed, const BoundField *a, const BoundField *b)
{
	if (a->kind != FIELD_OWN || b->kind != FIELD_OWN)
		return false;
	for (int i = 0; a->cells != NULL && b->cells != NULL && i < feed->batch.count; i++)
	{
		if (a->cells[i].kind != CELL_ABSENT && b->cells[i].kind != CELL_ABSENT)
			return true;
	}
	return feed->binding->uniform;
}

/* Candidates from "first_new" on were added since the fields were bound. */
static bool
needs_candidate(const Sampler *sampler, const BoundField *field, int first_new)
{
	const Binding *binding = sampler->feed->binding;

	if (field->is_optional || field->match.miscased)
		return false;
	if (field->collided || field->match.column >= 0)
		return field->collided;

	Match match = matcher_find(binding->matcher, field->key, binding->positional);

	if (match.column < first_new)
		return !match.miscased;
	return share_a_record(sampler->feed, field,
						  &binding->fields[sampler->sample.columns[match.column].field]);
}

/* Folders come after the file's own fields. */
static bool
add_candidates(Sampler *sampler)
{
	Binding *binding = sampler->feed->binding;
	Schema *schema = binding->schema;
	int before = schema->count;

	for (int i = 0; i < binding->count && schema->count < sampler->known_count + MAX_CANDIDATES;
		 i++)
	{
		int index = (i + list_length(binding->folders)) % binding->count;
		const BoundField *field = &binding->fields[index];

		if (!needs_candidate(sampler, field, before))
			continue;

		MemoryContext caller = MemoryContextSwitchTo(sampler->context);

		init_column(sampler, schema->count, field->key, true);
		sampler->sample.columns[schema->count].field = index;
		sampler->sample.columns[schema->count].position = Max(index - binding->first_own, 0);
		binding_add_column(binding, &(Column){
										.name = field->key,
										.inferred = true,
										.fields = list_make1(unconstify(char *, field->key)),
									});
		MemoryContextSwitchTo(caller);
	}
	return schema->count > before;
}

static void
bind_everything(Sampler *sampler)
{
	Feed *feed = sampler->feed;

	while (add_candidates(sampler))
	{
		binding_redo(feed->binding, feed->reader);
		binding_arrange(feed->binding, &feed->batch);
	}
}

static const DeclaredType *
declared_type(const Feed *feed, int field)
{
	if (field < feed->binding->first_own)
		return NULL;

	const DeclaredType *declared = &feed->reader->fields[field - feed->binding->first_own].declared;

	return declared->kind == CELL_ABSENT ? NULL : declared;
}

static void
observe_batch(Sampler *sampler)
{
	const Feed *feed = sampler->feed;
	const Binding *binding = feed->binding;

	for (int i = 0; i < binding->schema->count; i++)
	{
		SampledColumn *column = &sampler->sample.columns[i];
		const BoundColumn *bound = &binding->columns[i];
		int count = column_is_from_folder(binding, i) ? 1 : feed->batch.count;

		if (bound->cells == NULL)
			continue;
		for (int j = 0; j < count && !column->has_values; j++)
			column->has_values = cell_has_value(&bound->cells[j]);
		if (column->guess != NULL && declared_type(feed, bound->field) == NULL)
			guess_observe(column->guess, bound->cells, count);
	}
}

/* Takes in what no batch need show: declared types, and the folders of a file with no rows. */
static void
observe_file(Sampler *sampler)
{
	const Binding *binding = sampler->feed->binding;

	for (int i = 0; i < binding->schema->count; i++)
	{
		SampledColumn *column = &sampler->sample.columns[i];
		int holder = binding->columns[i].holder;
		const DeclaredType *declared = declared_type(sampler->feed, holder);
		const Cell *folder =
			column_is_from_folder(binding, i) ? &binding->fields[holder].value : NULL;

		if (declared != NULL && column->guess != NULL)
			guess_declare(column->guess, declared);
		if (folder != NULL && column->guess != NULL)
			guess_observe(column->guess, folder, 1);
		column->has_values |= declared != NULL || (folder != NULL && cell_has_value(folder));
	}
}

static bool
needs_values(const Feed *feed)
{
	const Binding *binding = feed->binding;

	if (feed->reader->field_count == 0 || !binding->uniform)
		return true;
	for (int i = binding->first_own; i < binding->count; i++)
	{
		int column = binding->fields[i].match.column;

		if (declared_type(feed, i) == NULL ||
			(column >= 0 && column_is_from_folder(binding, column)))
			return true;
	}
	return false;
}

/* Notes why the file is no good, unless or until one of its records can be parsed. */
static void
judge_records(const Batch *batch, bool *has_good, Fault *fault)
{
	for (int i = 0; i < batch->count && !*has_good; i++)
	{
		const Record *record = &batch->records[i];

		*has_good = record->error == NULL;
		if (*has_good)
			fault->kind = FAULT_NONE;
		else if (fault->kind == FAULT_NONE)
		{
			fault_set(fault, FAULT_CORRUPT, "%s", record->error);
			fault_hint(fault, "None of the file's records can be parsed. Check the options that "
							  "describe its format.");
			fault->line = record->line;
			fault->column = record->error_column;
		}
	}
}

/* Only a first look may stop halfway: a later one is after a field that may be in the last row. */
static bool
read_batches(Sampler *sampler, Fault *fault)
{
	Feed *feed = sampler->feed;
	Fault bad_records = {0};
	bool has_good = false;

	do
	{
		if (!feed_next(feed, fault))
			return false;
		sampler->records += feed->batch.count;

		/* A record that may have been cut in the middle of a value is heard only if it is alone. */
		if (sampler->may_grow && feed->batch.last &&
			feed->reader->position.ending != ENDING_CLOSED && feed->batch.count > 0 &&
			sampler->records > 1)
			feed->batch.count--;

		MemoryContext caller = MemoryContextSwitchTo(feed->scratch->context);

		bind_everything(sampler);
		observe_batch(sampler);
		judge_records(&feed->batch, &has_good, &bad_records);
		MemoryContextSwitchTo(caller);
	} while (!feed->batch.last &&
			 !(sampler->is_first && has_good && feed->input.bytes_read >= sampler->bytes_left));
	if (bad_records.kind != FAULT_NONE)
		*fault = bad_records;
	return bad_records.kind == FAULT_NONE;
}

static bool
may_grow(const Sampler *sampler, const FileInfo *file)
{
	int64 age = GetCurrentTimestamp() - file->modified;

	return (sampler->flags & INFER_WHILE_WRITTEN) && sampler->is_first && !file->complete &&
		   age >= 0 && age < sampler->options->settle_time;
}

static bool
sample_file(Sampler *sampler, const FileInfo *file, bool must_match, Fault *fault)
{
	Feed *feed = sampler->feed;
	const Binding *binding = feed->binding;

	if (!feed_open(feed, &(ScanFile){.file = file}, fault))
		return false;
	if (feed->reader->field_count > 0)
		bind_everything(sampler);
	sampler->may_grow = needs_values(feed) && may_grow(sampler, file);
	sampler->records = 0;
	if (needs_values(feed) && !read_batches(sampler, fault))
		return false;
	sampler->bytes_left -= feed->input.bytes_read;
	if (feed->reader->field_count == 0 || (sampler->may_grow && sampler->records == 0) ||
		(must_match && !binding_matches(binding, sampler->sample.confirmed)))
		return true;
	observe_file(sampler);
	sampler->sample.has_records |= sampler->records > 0;
	for (int i = 0; i < binding->schema->count; i++)
		sampler->sample.confirmed[i] |= binding->columns[i].holder >= 0;
	binding_learn(feed->binding);
	return true;
}

static const char *
extension_of(const FileInfo *file)
{
	const char *dot = strrchr(last_dir_separator(file->url), '.');

	return dot == NULL ? "" : dot;
}

/* The extension of the most files, or failing that the most bytes: not that of a stray README. */
static const char *
main_extension(const FileInfo *files, int count)
{
	NameMap *firsts = name_map_create();
	double *weights = palloc0(count * sizeof(double));
	double total_size = 1;
	int best = 0;

	for (int i = 0; i < count; i++)
		total_size += (double) files[i].size;
	for (int i = 0; i < count; i++)
	{
		name_map_offer(firsts, extension_of(&files[i]), i);

		int first = name_map_get(firsts, extension_of(&files[i]));

		weights[first] += 1 + (double) files[i].size / total_size;
		if (weights[first] > weights[best])
			best = first;
	}
	return extension_of(&files[best]);
}

static bool
has_confirmed_field(const Sampler *sampler)
{
	for (int i = sampler->known_count; i < sampler->sample.schema->count; i++)
	{
		if (sampler->sample.confirmed[i])
			return true;
	}
	return false;
}

static void
read_files(Sampler *sampler, const FileInfo *files, int count)
{
	Store *store = sampler->feed->source->store;
	const char *extension = main_extension(files, count);
	Fault first_fault = {0};
	const char *first_url = NULL;

	for (int step = 0; step < 2 * count && sampler->bytes_left > 0; step++)
	{
		int index = step % count;
		bool is_main = strcmp(extension_of(&files[index]), extension) == 0;
		Fault fault = {0};

		if (is_main != (step < count))
			continue;
		if (is_main && store->will_open != NULL)
			store->will_open(store, &files[index], count - index);
		if (sample_file(sampler, &files[index],
						!sampler->is_first || (!is_main && has_confirmed_field(sampler)), &fault))
			sampler->sample.files_read++;
		else if (fault.kind == FAULT_INTERRUPTED || fault.kind == FAULT_MEMORY)
			fault_raise(&fault, files[index].url);
		else if (first_url == NULL && !fault_is_ignored(&fault, sampler->options))
		{
			first_fault = fault;
			first_url = files[index].url;
		}
	}
	feed_close(sampler->feed);
	if (sampler->sample.files_read == 0 && first_url != NULL)
		fault_raise(&first_fault, first_url);
}

Sample *
sample_files(const Source *source, const Options *options, const Schema *known, const Schema *hints,
			 const FileInfo *files, int count, int flags)
{
	Sampler *sampler = palloc(sizeof(Sampler));
	Sample *sample = &sampler->sample;
	int capacity = known->count + MAX_CANDIDATES;

	*sampler = (Sampler){
		.sample.schema = schema_create(),
		.sample.columns = palloc0(capacity * sizeof(SampledColumn)),
		.sample.confirmed = palloc0(capacity * sizeof(bool)),
		.context = CurrentMemoryContext,
		.options = options,
		.hints = hints,
		.known_count = known->count,
		.is_first = schema_find_role(known, COLUMN_DATA) < 0,
		.bytes_left = options->sample_bytes,
		.flags = flags,
	};
	for (int i = 0; i < known->count; i++)
	{
		const Column *column = &known->columns[i];

		schema_append(sample->schema, column);
		init_column(sampler, i, column->name,
					column->provisional || ((flags & INFER_WIDEN) && column->role == COLUMN_DATA));
		sample->confirmed[i] = true;
	}
	sampler->feed = feed_create(source, options, sample->schema);
	if (count > 0)
		read_files(sampler, files, (int) Min(count, options->sample_files));
	return sample;
}

/*
 * feed.c
 *	  One file after another as batches of cells, sorted into a schema's columns.
 */
#include "postgres.h"

#include <malloc.h>

#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "base/limits.h"
#include "codec/utf8.h"
#include "scan/feed.h"
#include "scan/folders.h"
#include "scan/zones.h"

#define LARGE_FILE ((int64) (8 * MEGABYTE))

void
feed_close(Feed *feed)
{
	if (feed->reader != NULL)
		reader_close(feed->reader);
	feed->reader = NULL;
	metered_close(&feed->input);
}

static void
release(void *arg)
{
	Feed *feed = arg;

	feed_close(feed);
	metered_free(&feed->input);
#ifdef __GLIBC__
	/*
	 * Else the freed buffers, which lie between lasting allocations, would stay with the session.
	 */
	if (feed->had_large_file)
		malloc_trim(0);
#endif
}

Feed *
feed_create(const Source *source, const Options *options, Schema *schema)
{
	Feed *feed = palloc0(sizeof(Feed));

	feed->source = source;
	feed->read_options = options->read;
	if (options->columns != NIL && options->read.header == CHOICE_UNSET)
		feed->read_options.header = CHOICE_NO;
	feed->scratch = scratch_create();
	feed->binding = binding_create(schema, options, feed->scratch);
	feed->file_context =
		AllocSetContextCreate(CurrentMemoryContext, "autoloader file", ALLOCSET_DEFAULT_SIZES);
	feed->cleanup = (MemoryContextCallback){.func = release, .arg = feed};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &feed->cleanup);
	return feed;
}

static bool
is_known_name(void *arg, const char *name, size_t length)
{
	return binding_knows_name(((Feed *) arg)->binding, name, length);
}

static bool
may_match(void *arg, int field, const Cell *min, const Cell *max)
{
	Feed *feed = arg;
	const Binding *binding = feed->binding;
	int index = binding->first_own + field;

	if (feed->reader == NULL || index >= binding->checked)
		return true;

	int column = binding->fields[index].match.column;

	return column < 0 || binding->columns[column].holder != index ||
		   feed->may_match(feed->arg, column, min, max);
}

/* Columns named after a header in the wrong encoding would outlast the mistake. */
static bool
check_header(const Reader *reader, Fault *fault)
{
	for (int i = 0; reader->format == FORMAT_CSV && i < reader->field_count; i++)
	{
		const Field *field = &reader->fields[i];
		size_t clean = utf8_clean_prefix(field->name, field->name_length);

		if (clean < field->name_length && field->name[clean] != '\0')
		{
			fault_set(fault, FAULT_CORRUPT, "header \"%.100s\" is not valid UTF-8", field->name);
			return fault_hint(fault, "Name the file's character set in the option \"encoding\", "
									 "such as \"windows-1252\".");
		}
	}
	return true;
}

static bool
leads_to_array(const Binding *binding, const BoundField *field)
{
	return field->match.column >= 0 &&
		   type_is_array(column_as_scanned(&binding->schema->columns[field->match.column])->type);
}

static bool
bind_new_fields(Feed *feed, Fault *fault)
{
	Binding *binding = feed->binding;

	if (!binding_update(binding, feed->reader))
		return true;
	for (int i = binding->first_own; i < binding->count; i++)
	{
		Field *field = &feed->reader->fields[i - binding->first_own];

		field->unwanted = feed->wants != NULL && binding->options->variant_column == NULL &&
						  !feed->wants(feed->arg, &binding->fields[i]);
		field->takes_lists = feed->takes_lists && field->declared.is_list &&
							 leads_to_array(binding, &binding->fields[i]);
	}
	return check_header(feed->reader, fault);
}

static bool
open_reader(Feed *feed, const ScanFile *file, Fault *fault)
{
	if (!metered_open(&feed->input, feed->source->store, &feed->file, file->fingerprint, fault))
		return false;

	int64 epoch_shift = (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * USECS_PER_DAY;
	ReadRequest request = {
		.zones = &server_zones,
		.input = &feed->input.input,
		.options = &feed->read_options,
		.path = feed->file.url,
		.modified = feed->file.modified + epoch_shift,
		.resume = file->resume,
		.hold_back = file->hold_back,
		.is_known_name = is_known_name,
		.may_match = feed->may_match == NULL ? NULL : may_match,
		.arg = feed,
	};

	feed->reader = reader_open(&request, fault);
	return feed->reader != NULL;
}

bool
feed_open(Feed *feed, const ScanFile *file, Fault *fault)
{
	feed_close(feed);
	feed->reader = file->reader;
	feed->batch = (Batch){0};
	MemoryContextReset(feed->file_context);

	MemoryContext caller = MemoryContextSwitchTo(feed->file_context);

	feed->had_large_file |= file->file->size >= LARGE_FILE;
	feed->file = *file->file;
	feed->file.url = pstrdup(file->file->url);
	binding_start(feed->binding,
				  folders_of(feed->file.url, false, feed->source, feed->binding->options));

	/* A reader that knows no fields yet would only make the binding drop those it has kept. */
	bool opened = (feed->reader != NULL || open_reader(feed, file, fault)) &&
				  (feed->reader->field_count == 0 || bind_new_fields(feed, fault));

	MemoryContextSwitchTo(caller);
	return opened;
}

bool
feed_next(Feed *feed, Fault *fault)
{
	CHECK_FOR_INTERRUPTS();
	scratch_reset(feed->scratch);

	MemoryContext caller = MemoryContextSwitchTo(feed->scratch->context);

	feed->batch = (Batch){0};

	bool read = reader_next(feed->reader, &feed->batch, fault) && bind_new_fields(feed, fault);

	if (read)
	{
		feed->batch.last |= feed->batch.count == 0;
		binding_arrange(feed->binding, &feed->batch);
	}
	MemoryContextSwitchTo(caller);
	return read;
}

bool
fault_is_ignored(const Fault *fault, const Options *options)
{
	if (fault->kind == FAULT_MISSING)
		return options->ignore_missing_files;
	return options->ignore_corrupt_files &&
		   (fault->kind == FAULT_CORRUPT || fault->kind == FAULT_TRUNCATED ||
			fault->kind == FAULT_UNSUPPORTED || fault->kind == FAULT_LIMIT);
}

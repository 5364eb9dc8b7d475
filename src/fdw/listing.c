/*
 * listing.c
 *	  A source's files, listed only as far as they are asked for, and kept.
 *
 * They are kept so that a rescan sees the same files, whatever has landed since.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "fdw/listing.h"
#include "scan/raise.h"

Listing *
listing_create(const Source *source, const Options *options, ListingTest test, void *arg)
{
	Listing *listing = palloc(sizeof(Listing));

	*listing = (Listing){
		.context = CurrentMemoryContext,
		.source = source,
		.options = options,
		.test = test,
		.tests_folders = test != NULL,
		.arg = arg,
		.capacity = 16,
		.files = palloc(16 * sizeof(FileInfo)),
	};
	return listing;
}

void
listing_add(Listing *listing, FileInfo file)
{
	if (listing->count == listing->capacity)
	{
		listing->capacity *= 2;
		listing->files = repalloc_huge(listing->files, listing->capacity * sizeof(FileInfo));
	}
	listing->files[listing->count++] = file;
}

/* No error may cross a lister, so one is held until the lister has run out of wanted names. */
static bool
is_wanted(void *arg, const char *url, bool is_folder)
{
	Listing *listing = arg;
	MemoryContext caller = CurrentMemoryContext;
	volatile bool wanted = false;

	if (listing->error != NULL || !is_folder)
		return listing->error == NULL;
	PG_TRY();
	{
		wanted = listing->test(listing->arg, url, NULL);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(listing->context);
		listing->error = CopyErrorData();
		FlushErrorState();
		MemoryContextSwitchTo(caller);
	}
	PG_END_TRY();
	listing->folders_pruned += !wanted;
	return wanted;
}

static bool
list_one(Listing *listing, Fault *fault)
{
	FileInfo file;
	int found = listing->lister->next(listing->lister, &file, fault);

	if (listing->error != NULL)
		ReThrowError(listing->error);
	if (found == 0)
	{
		listing->lister->close(listing->lister);
		listing->is_complete = true;
	}
	else if (found > 0 && (listing->test == NULL || listing->test(listing->arg, file.url, &file)))
		listing_add(listing, file_info_copy(&file));
	else
		listing->files_pruned++;
	return found >= 0;
}

bool
listing_try_reach(Listing *listing, int64 count, Fault *fault)
{
	MemoryContext caller = MemoryContextSwitchTo(listing->context);
	SourceFilter filter = {.wanted = listing->tests_folders ? is_wanted : NULL, .arg = listing};

	if (listing->lister == NULL && !listing->is_complete)
		listing->lister = source_list(listing->source, listing->options, &filter, fault);

	bool listed = listing->lister != NULL || listing->is_complete;

	while (listed && !listing->is_complete && listing->count < count)
	{
		CHECK_FOR_INTERRUPTS();
		listed = list_one(listing, fault);
	}
	MemoryContextSwitchTo(caller);
	return listed;
}

void
listing_reach(Listing *listing, int64 count)
{
	Fault fault = {0};

	if (!listing_try_reach(listing, count, &fault))
		fault_raise(&fault, listing->source->url);
}

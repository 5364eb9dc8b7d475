/*
 * parallel.c
 *	  One read shared among processes, a file each at a time.
 *
 * The leader lists, so that all agree on the files.  Small files are claimed in runs, which a store
 * can then fetch ahead.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "port/atomics.h"
#include "storage/shmem.h"

#include "fdw/parallel.h"

#define RUN_FILES 16
#define RUN_BYTES ((int64) MEGABYTE)

/* Followed by the URL and version of each file. */
typedef struct SharedRead
{
	pg_atomic_uint32 next_file;
	pg_atomic_uint64 files_read;
	pg_atomic_uint64 files_pruned;
	pg_atomic_uint64 groups_pruned;
	int count;
	FileInfo files[FLEXIBLE_ARRAY_MEMBER];
} SharedRead;

Size
parallel_estimate(Read *read)
{
	const Listing *listing = read->listing;
	Size size = sizeof(SharedRead);

	listing_reach(read->listing, PG_INT32_MAX);
	for (int i = 0; i < listing->count; i++)
		size = add_size(size, sizeof(FileInfo) + strlen(listing->files[i].url) +
								  strlen(listing->files[i].version) + 2);
	return size;
}

void
parallel_initialize(Read *read, void *memory)
{
	const Listing *listing = read->listing;
	SharedRead *shared = read->shared = memory;
	char *strings = (char *) &shared->files[listing->count];

	pg_atomic_init_u32(&shared->next_file, 0);
	pg_atomic_init_u64(&shared->files_read, 0);
	pg_atomic_init_u64(&shared->files_pruned, 0);
	pg_atomic_init_u64(&shared->groups_pruned, 0);
	shared->count = listing->count;
	for (int i = 0; i < listing->count; i++)
	{
		shared->files[i] = listing->files[i];
		strings = stpcpy(strings, listing->files[i].url) + 1;
		strings = stpcpy(strings, listing->files[i].version) + 1;
	}
}

void
parallel_reinitialize(Read *read, void *memory)
{
	read->shared = memory;
	pg_atomic_write_u32(&read->shared->next_file, 0);
}

void
parallel_attach(Read *read, void *memory)
{
	SharedRead *shared = read->shared = memory;
	const char *strings = (char *) &shared->files[shared->count];

	for (int i = 0; i < shared->count; i++)
	{
		FileInfo file = shared->files[i];

		file.url = strings;
		file.version = file.url + strlen(file.url) + 1;
		strings = file.version + strlen(file.version) + 1;
		listing_add(read->listing, file);
	}
	read->listing->is_complete = true;
}

static void
hand_over(pg_atomic_uint64 *shared, int64 *own)
{
	if (IsParallelWorker())
		pg_atomic_fetch_add_u64(shared, *own);
	*own = IsParallelWorker() ? 0 : *own + (int64) pg_atomic_exchange_u64(shared, 0);
}

void
parallel_detach(Read *read)
{
	if (read == NULL || read->shared == NULL)
		return;
	hand_over(&read->shared->files_read, &read->files_read);
	hand_over(&read->shared->files_pruned, &read->files_pruned);
	hand_over(&read->shared->groups_pruned, &read->groups_pruned);
	read->shared = NULL;
}

static int
end_of_run(const Listing *listing, int start)
{
	int end = start;

	for (int64 bytes = 0; end < Min(listing->count, start + RUN_FILES) && bytes < RUN_BYTES; end++)
		bytes += listing->files[end].size;
	return end;
}

int
parallel_claim_files(Read *read)
{
	if (read->next_file < read->claim_end)
		return read->claim_end;

	uint32 start = pg_atomic_read_u32(&read->shared->next_file);

	do
		read->claim_end = end_of_run(read->listing, (int) start);
	while (!pg_atomic_compare_exchange_u32(&read->shared->next_file, &start, read->claim_end));
	read->next_file = (int) start;
	return read->claim_end;
}

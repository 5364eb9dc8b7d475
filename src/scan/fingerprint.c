/*
 * fingerprint.c
 *	  A store's file as an Input that counts and hashes the bytes that pass.
 *
 * A format that streams is hashed as it is parsed.  One that jumps about with read_at() leaves
 * read() at the start, so the draining at the end is its extra pass.
 */
#include "postgres.h"

#include <xxhash.h>

#include "miscadmin.h"

#include "scan/fingerprint.h"
#include "scan/raise.h"
#include "scan/scan.h"

#define CHUNK_BYTES (256 * 1024)

static ssize_t
metered_read(Input *input, char *buffer, size_t capacity, Fault *fault)
{
	MeteredInput *metered = (MeteredInput *) input;
	ssize_t count = metered->stored->read(metered->stored, buffer, capacity, fault);

	if (count <= 0)
		return count;
	if (metered->is_hashing)
		XXH3_128bits_update(metered->hash, buffer, count);
	metered->position += count;
	metered->bytes_read += count;
	return count;
}

static bool
metered_read_at(Input *input, int64_t offset, char *buffer, size_t length, Fault *fault)
{
	MeteredInput *metered = (MeteredInput *) input;

	metered->bytes_read += (int64) length;
	return metered->stored->read_at(metered->stored, offset, buffer, length, fault);
}

static void
metered_will_need(Input *input, int64_t offset, int64_t length)
{
	Input *stored = ((MeteredInput *) input)->stored;

	if (stored->will_need != NULL)
		stored->will_need(stored, offset, length);
}

bool
metered_open(MeteredInput *metered, Store *store, const FileInfo *file, bool is_hashing,
			 Fault *fault)
{
	if (is_hashing && metered->hash == NULL && (metered->hash = XXH3_createState()) == NULL)
		return fault_out_of_memory(fault);
	if (is_hashing)
		XXH3_128bits_reset(metered->hash);
	metered->is_hashing = is_hashing;
	metered->position = metered->bytes_read = 0;
	metered->store = store;
	metered->stored = store->open(store, file, fault);
	metered->input = (Input){metered_read, metered_read_at, metered_will_need, NULL, file->size};
	return metered->stored != NULL;
}

void
metered_close(MeteredInput *metered)
{
	if (metered->stored != NULL)
		metered->stored->close(metered->stored);
	metered->stored = NULL;
}

void
metered_free(MeteredInput *metered)
{
	metered_close(metered);
	XXH3_freeState(metered->hash);
	metered->hash = NULL;
}

bool
metered_was_modified(const MeteredInput *metered)
{
	Store *store = metered->store;

	return metered->stored != NULL && store->was_modified != NULL &&
		   store->was_modified(store, metered->stored);
}

static bool
rewritten(Fault *fault)
{
	return fault_set(fault, FAULT_REWRITTEN, "file was rewritten while it was being read");
}

/* Hashes on to this offset, by read() or, to go over the same bytes again, by read_at(). */
static bool
hash_up_to(MeteredInput *metered, int64 end, bool again, pg_uuid_t *hash, Fault *fault)
{
	Input *stored = metered->stored;
	char *buffer = metered->position < end ? palloc(CHUNK_BYTES) : NULL;
	XXH128_canonical_t canonical;

	while (metered->position < end)
	{
		size_t length = Min(CHUNK_BYTES, end - metered->position);
		ssize_t count = (ssize_t) length;

		CHECK_FOR_INTERRUPTS();
		if (!again)
			count = stored->read(stored, buffer, length, fault);
		else if (!stored->read_at(stored, metered->position, buffer, length, fault))
			return false;
		if (count <= 0)
			return count == 0 && rewritten(fault);
		XXH3_128bits_update(metered->hash, buffer, count);
		metered->position += count;
	}
	if (buffer != NULL)
		pfree(buffer);
	XXH128_canonicalFromHash(&canonical, XXH3_128bits_digest(metered->hash));
	memcpy(hash->data, canonical.digest, UUID_LEN);
	return true;
}

bool
metered_fingerprint(MeteredInput *metered, pg_uuid_t *hash, Fault *fault)
{
	bool jumped = metered->bytes_read > metered->position;
	pg_uuid_t second;

	if (!hash_up_to(metered, metered->input.size, false, hash, fault))
		return false;
	if (!metered_was_modified(metered))
		return true;

	/* What read_at() gave was not hashed, so nothing shows that it was these bytes. */
	if (jumped)
		return rewritten(fault);

	/* A log that only grew still starts with the same bytes. */
	XXH3_128bits_reset(metered->hash);
	metered->position = 0;
	if (!hash_up_to(metered, metered->input.size, true, &second, fault))
		return false;
	return memcmp(hash, &second, sizeof(second)) == 0 || rewritten(fault);
}

void
scan_fingerprint(const Source *source, const FileInfo *file, int64 prefix_size, pg_uuid_t *prefix,
				 pg_uuid_t *whole)
{
	MeteredInput *metered = palloc0(sizeof(MeteredInput));
	Fault fault = {0};

	PG_TRY();
	{
		if (!metered_open(metered, source->store, file, true, &fault) ||
			!hash_up_to(metered, Min(prefix_size, file->size), false, prefix, &fault) ||
			!metered_fingerprint(metered, whole, &fault))
			fault_raise(&fault, file->url);
	}
	PG_FINALLY();
	{
		metered_free(metered);
	}
	PG_END_TRY();
	pfree(metered);
}

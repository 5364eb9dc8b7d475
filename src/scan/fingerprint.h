/*
 * fingerprint.h
 *	  A store's file as an Input that counts and hashes the bytes that pass.
 */
#ifndef SCAN_FINGERPRINT_H
#define SCAN_FINGERPRINT_H

#include "utils/uuid.h"

#include "store/store.h"

/* All zeros is closed. */
typedef struct MeteredInput
{
	Input input;
	Store *store;
	Input *stored; /* NULL once closed */
	struct XXH3_state_s *hash;
	bool is_hashing;
	int64 position;	  /* of read() */
	int64 bytes_read; /* by read() and read_at() */
} MeteredInput;

extern bool metered_open(MeteredInput *metered, Store *store, const FileInfo *file, bool is_hashing,
						 Fault *fault);

/* Has the file been written to since it was listed? */
extern bool metered_was_modified(const MeteredInput *metered);

/* Hashes what read() has not seen, and makes sure that the file still holds what was hashed. */
extern bool metered_fingerprint(MeteredInput *metered, pg_uuid_t *hash, Fault *fault);

/* After closing it can be opened again, until it is freed. */
extern void metered_close(MeteredInput *metered);
extern void metered_free(MeteredInput *metered);

#endif

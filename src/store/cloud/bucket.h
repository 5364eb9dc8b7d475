/*
 * bucket.h
 *	  The parts of a cloud store.
 */
#ifndef STORE_CLOUD_BUCKET_H
#define STORE_CLOUD_BUCKET_H

#include "store/cloud/provider.h"

typedef struct CloudStore
{
	Store store;
	Client *client;
	dlist_head ahead; /* objects that are fetched before they are opened, in order */

	/* How the last object was read, as the next is likely to be */
	bool reads_through;
	bool reads_tail;

	MemoryContextCallback cleanup;
} CloudStore;

/* The key of a URL within the location; "" for the bucket itself. */
extern const char *bucket_key(const Client *client, const char *url, Fault *fault);

extern bool key_has_dot_segment(const char *key);

/* FAULT_MISSING for the bucket itself. */
extern bool bucket_name_object(const Client *client, const char *url, ObjectName *name,
							   Fault *fault);

/* Sends a call for these bytes of that version.  "etag" must outlast it. */
extern Call *bucket_fetch(Client *client, const ObjectName *name, const char *etag, int64 offset,
						  int64 length, Fault *fault);

static inline TimestampTz
timestamp_of(time_t time)
{
	return ((TimestampTz) time - (int64) (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * SECS_PER_DAY) *
		   USECS_PER_SEC;
}

/* lookup.c */
extern bool bucket_look_up(Client *client, const ObjectName *name, Head *head, Fault *fault);
extern bool bucket_stat(Store *store, const char *url, FileInfo *file, Fault *fault);
extern int bucket_stat_many(Store *store, List *urls, FileInfo *files, Fault *fault);

/* lister.c */
extern Lister *bucket_list(Store *store, const ListRequest *request, Fault *fault);

/* archive.c */
extern bool bucket_remove(Store *store, const FileInfo *file, Fault *fault);
extern bool bucket_move(Store *store, const FileInfo *file, const char *destination, Fault *fault);
extern bool bucket_can_move_to(Store *store, Store *other);
extern bool bucket_is_copy(Store *store, const FileInfo *file, const char *destination);

/* ahead.c */
extern Input *bucket_open(Store *store, const FileInfo *file, Fault *fault);
extern void bucket_will_open(Store *store, const FileInfo *files, int count);

#endif

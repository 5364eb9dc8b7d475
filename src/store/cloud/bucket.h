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
	dlist_head ahead;	/* objects that are fetched before they are opened, in order */
	bool reads_through; /* the last object was read to its end, and so the next may be */
	MemoryContextCallback cleanup;
} CloudStore;

/* The key of a URL within the location; "" for the bucket itself. */
extern const char *bucket_key(const Client *client, const char *url, Fault *fault);

static inline TimestampTz
timestamp_of(time_t time)
{
	return ((TimestampTz) time - (int64) (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * SECS_PER_DAY) *
		   USECS_PER_SEC;
}

/* lister.c */
extern Lister *bucket_list(Store *store, const ListRequest *request, Fault *fault);

/* ahead.c */
extern Input *bucket_open(Store *store, const FileInfo *file, Fault *fault);
extern void bucket_will_open(Store *store, const FileInfo *files, int count);

#endif

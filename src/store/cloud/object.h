/*
 * object.h
 *	  One version of an object, as an Input.
 */
#ifndef STORE_CLOUD_OBJECT_H
#define STORE_CLOUD_OBJECT_H

#include "store/cloud/bucket.h"

typedef struct Object
{
	Input input;
	CloudStore *store;
	dlist_node node; /* among the store's objects ahead */
	char *url;
	ObjectName name;
	char etag[ETAG_SIZE];
	int64 position;		/* of read() */
	int64 requested_to; /* what read() will need is asked for up to here */

	dlist_head pieces; /* least recently used first */
	int piece_count;
	int64 piece_bytes;

	Bytes spans; /* what will_need() announced and is not yet asked for */
	bool has_new_spans;
	bool tail_was_read; /* by read_at(), as a footer is */
} Object;

extern Object *object_create(CloudStore *store, const FileInfo *file, Fault *fault);

/* Starts to fetch what is likely to be read first. */
extern void object_fetch_early(Object *object);

extern void object_free(Object *object);

#endif

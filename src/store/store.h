/*
 * store.h
 *	  The one interface to wherever files are kept.
 *
 * A URL here is canonical and raw: an absolute path free of links, or scheme://bucket/key, with no
 * percent-encoding and no slash at its end.  It is bytes, not always text.
 *
 * No call raises an error.  A store lives in the memory context that it was made in, and frees its
 * descriptors and connections with it; its listers and inputs must be closed before that.
 */
#ifndef STORE_STORE_H
#define STORE_STORE_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"

#include "base/input.h"

typedef struct FileInfo
{
	const char *url;
	const char
		*version; /* ASCII that differs whenever the content may: an ETag, a hash of stat() */
	int64 size;
	TimestampTz modified;
	uint64 identity; /* local: a hash of inode and birth time, which a rename keeps; else 0 */
	bool complete;	 /* known not to be in the middle of a write: an object, or seen closed */
} FileInfo;

typedef struct ListRequest
{
	const char *folder;
	const char *name_prefix; /* optional: all wanted paths below the folder start with this */
	const char *start_after; /* optional: a URL; those up to it may be left out */
	bool prunes;			 /* a glob or a condition will refuse folders, so go level by level */
	bool any_order;			 /* the caller has no use for sorted names */

	/* Asked before a folder is entered, or a file is looked at.  Must not raise an error. */
	bool (*wanted)(void *arg, const char *url, bool is_folder);
	void *arg;
} ListRequest;

typedef struct Lister Lister;

struct Lister
{
	/*
	 * 1 with a file whose strings last until the next call, 0 at the end, -1 on a fault.  After
	 * FAULT_DENIED a local listing can go on with the next entry.
	 */
	int (*next)(Lister *lister, FileInfo *file, Fault *fault);
	void (*close)(Lister *lister);
};

typedef struct Store Store;

struct Store
{
	/* The files below a folder, at any depth; by name if the store can. */
	Lister *(*list)(Store *store, const ListRequest *request, Fault *fault);

	/* FAULT_MISSING unless the URL names a file.  The strings are palloc'd. */
	bool (*stat)(Store *store, const char *url, FileInfo *file, Fault *fault);

	/* In a store with a queue: looks up many at once.  The number of those that exist, or -1. */
	int (*stat_many)(Store *store, List *urls, FileInfo *files, Fault *fault);

	/*
	 * The first file->size bytes of that very file.  If it was replaced or has shrunk, this call or
	 * a read gives FAULT_REWRITTEN.
	 */
	Input *(*open)(Store *store, const FileInfo *file, Fault *fault);

	/* Optional, where files change in place: is the open file no longer the listed version? */
	bool (*was_modified)(Store *store, Input *input);

	/* With that: brings the files up to date.  One that is not found is left as it is. */
	void (*refresh)(Store *store, FileInfo *files, int count);

	/* Optional: the first of these files is opened next, and the others after it, in order. */
	void (*will_open)(Store *store, const FileInfo *files, int count);

	/* These act on that version alone, and give FAULT_REWRITTEN for any other. */
	bool (*remove)(Store *store, const FileInfo *file, Fault *fault);
	bool (*move)(Store *store, const FileInfo *file, const char *destination, Fault *fault);

	/* Unless local: can move() reach the other store, which is not local either? */
	bool (*can_move_to)(Store *store, Store *other);

	/* Optional: does the destination hold the file's bytes, as after a move that got halfway? */
	bool (*is_copy)(Store *store, const FileInfo *file, const char *destination);

	bool is_local;
};

/* Nothing outside "boundary", a canonical folder, is listed or opened.  NULL allows all. */
extern Store *local_store_create(const char *boundary);

/* Defines the local store's setting. */
extern void local_store_init(void);

/* The rest of a URL below a folder: "" for the folder itself, NULL if it is elsewhere. */
extern const char *url_below(const char *folder, const char *url);
extern char *url_join(const char *folder, const char *below);

#endif

/*
 * local.h
 *	  What the parts of the local store share.
 */
#ifndef STORE_LOCAL_LOCAL_H
#define STORE_LOCAL_LOCAL_H

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "store/local/ring.h"
#include "store/store.h"

#define LOCAL_VERSION_SIZE 17
#define LOCAL_STATX_MASK                                                                           \
	(STATX_TYPE | STATX_MODE | STATX_INO | STATX_SIZE | STATX_MTIME | STATX_CTIME | STATX_BTIME)

typedef struct LocalStore
{
	Store store;
	const char *boundary;
	Ring ring;
	MemoryContextCallback cleanup;
} LocalStore;

/* path.c */

/* Opens a canonical path; a link anywhere in it is ELOOP. */
extern int open_without_links(const char *path, int flags);

/* Follows links.  False with errno set, to EXDEV if they lead out of the boundary. */
extern bool local_real_path(const LocalStore *store, const char *path, char real[PATH_MAX]);
extern bool local_allows(const LocalStore *store, const char *path);

/* From errno.  "path" may be NULL where the caller's message names it.  Returns false. */
extern bool local_fault(Fault *fault, const char *path);

extern bool statx_of(int descriptor, struct statx *status);

/* Fills all but the URL.  The version is written to the buffer. */
extern void local_describe(const struct statx *status, FileInfo *file,
						   char version[LOCAL_VERSION_SIZE]);

/* The Store's methods */
extern Lister *local_list(Store *store, const ListRequest *request, Fault *fault);
extern bool local_remove(Store *store, const FileInfo *file, Fault *fault);
extern bool local_move(Store *store, const FileInfo *file, const char *destination, Fault *fault);

#endif

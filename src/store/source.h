/*
 * source.h
 *	  The files that a user's path stands for.
 */
#ifndef STORE_SOURCE_H
#define STORE_SOURCE_H

#include "options/options.h"
#include "store/store.h"

/* Made by location_resolve(), once the rights are checked. */
typedef struct Source
{
	Store *store;
	const char *root;	 /* canonical URL of the file or folder before any glob; may not exist */
	const char *pattern; /* the glob below the root, or NULL */
	const char *url;	 /* both together: the canonical spelling of the user's path */
	bool writable;		 /* the user may move and delete files here */
} Source;

/* The length of the leading whole segments of a path that hold no glob; no last slash. */
extern size_t glob_literal_length(const char *path);

typedef struct SourceFilter
{
	const char *start_after;									/* as in ListRequest */
	bool (*wanted)(void *arg, const char *url, bool is_folder); /* as in ListRequest */
	void *arg;
	bool any_order; /* as in ListRequest */
} SourceFilter;

/*
 * Lists what the pattern, the options and the optional filter select, leaving out hidden and
 * temporary names.  A local root that does not exist is FAULT_MISSING.  The lister is closed with
 * the current memory context, if not before.
 */
extern Lister *source_list(const Source *source, const Options *options, const SourceFilter *filter,
						   Fault *fault);

/* Would source_list() select this URL, going by its name? */
extern bool source_covers(const Source *source, const Options *options, const char *url);

/* And going by its time? */
extern bool source_covers_time(const Options *options, const FileInfo *file);

/* A copy with its own palloc'd strings. */
extern FileInfo file_info_copy(const FileInfo *file);

#endif

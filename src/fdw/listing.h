/*
 * listing.h
 *	  A source's files, listed only as far as they are asked for, and kept.
 */
#ifndef FDW_LISTING_H
#define FDW_LISTING_H

#include "store/source.h"

/* Is this file wanted or, with a NULL file, this folder?  It may raise an error. */
typedef bool (*ListingTest)(void *arg, const char *url, const FileInfo *file);

typedef struct Listing
{
	MemoryContext context;
	const Source *source;
	const Options *options;
	ListingTest test;
	void *arg;
	bool tests_folders; /* true at first if there is a test; it costs a bucket a request a folder */

	Lister *lister;
	bool is_complete;
	ErrorData *error; /* raised by the test while the lister was at work */

	FileInfo *files; /* the array may move */
	int count;
	int capacity;
	int64 files_pruned;
	int64 folders_pruned;
} Listing;

/* Lives in the current memory context.  The test is optional. */
extern Listing *listing_create(const Source *source, const Options *options, ListingTest test,
							   void *arg);

/* Lists until there are this many files, or no more. */
extern void listing_reach(Listing *listing, int64 count);
extern bool listing_try_reach(Listing *listing, int64 count, Fault *fault);

extern void listing_add(Listing *listing, FileInfo file);

#endif

/*
 * feed.h
 *	  One file after another as batches of cells, sorted into a schema's columns.
 *
 * Loads, reads, surveys and inference all start here.  Trouble with a file is still a Fault.
 */
#ifndef SCAN_FEED_H
#define SCAN_FEED_H

#include "scan/binding.h"
#include "scan/fingerprint.h"
#include "scan/scan.h"

typedef struct Feed
{
	const Source *source;
	ReadOptions read_options;
	Binding *binding;
	Scratch *scratch; /* reset for each batch */

	/* Optional, as in ReadRequest, but asked about a column that only that field fills. */
	bool (*may_match)(void *arg, int column, const Cell *min, const Cell *max);

	/* Optional: a field for which this is false may be left out of the batches. */
	bool (*wants)(void *arg, const BoundField *field);
	void *arg;

	/* Array columns may get CELL_LISTs, which tell nothing to one who guesses types. */
	bool takes_lists;

	MemoryContext file_context; /* reset for each file */
	FileInfo file;
	MeteredInput input;
	Reader *reader;
	Batch batch;
	bool had_large_file;
	MemoryContextCallback cleanup;
} Feed;

/* Lives in the current memory context, and closes its file with it. */
extern Feed *feed_create(const Source *source, const Options *options, Schema *schema);

/* Closes the file before. */
extern bool feed_open(Feed *feed, const ScanFile *file, Fault *fault);

/* Reads and arranges "batch", whose "last" is always set at the end. */
extern bool feed_next(Feed *feed, Fault *fault);

extern void feed_close(Feed *feed);

/* Does ignoreCorruptFiles or ignoreMissingFiles cover this fault? */
extern bool fault_is_ignored(const Fault *fault, const Options *options);

#endif

/*
 * sample.h
 *	  What a sample of files shows: the columns they call for, and the values in each.
 */
#ifndef SCAN_SAMPLE_H
#define SCAN_SAMPLE_H

#include "scan/feed.h"
#include "schema/types.h"

typedef struct SampledColumn
{
	TypeGuess *guess; /* NULL if its type is not in question */
	const Column *hint;
	int field;	  /* in the binding of the file that first had it */
	int position; /* ... and among that file's own fields */
	bool has_values;
} SampledColumn;

typedef struct Sample
{
	/* The known columns, then a candidate, named by its key, for each field that has none. */
	Schema *schema;
	SampledColumn *columns;
	bool *confirmed; /* a column: known, or filled by a file that belongs here */
	int files_read;
	bool has_records;
} Sample;

/* As in scan_infer(); "hints" holds the columns whose types the user has given. */
extern Sample *sample_files(const Source *source, const Options *options, const Schema *known,
							const Schema *hints, const FileInfo *files, int count, int flags);

#endif

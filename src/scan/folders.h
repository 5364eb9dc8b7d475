/*
 * folders.h
 *	  The values that key=value folders give to the files below them.
 */
#ifndef SCAN_FOLDERS_H
#define SCAN_FOLDERS_H

#include "format/cell.h"
#include "store/source.h"

typedef struct Folder
{
	const char *key; /* percent-decoded, like the value */
	size_t key_length;
	Cell value;
	bool is_optional; /* at or above the source's root: it fills a column, but calls for none */
} Folder;

/* A Folder for each one in the URL that partitionColumns allows, outermost first. */
extern List *folders_of(const char *url, bool is_folder, const Source *source,
						const Options *options);

#endif

/*
 * plain.h
 *	  The fast path: a run of rows that need no judgement.
 */
#ifndef FORMAT_CSV_PLAIN_H
#define FORMAT_CSV_PLAIN_H

#include "format/csv/split.h"

typedef struct PlainRun
{
	CellSlots slots; /* of the first row; each row must fill them exactly */
	int columns;	 /* the cells after these must be null */
	Record *records;
	int max_rows;
	size_t limit;		/* rows must end before this place */
	const char *header; /* a row that may repeat this is unusual */
	size_t header_length;
} PlainRun;

/*
 * Splits and consumes rows up to the first that is in any way unusual, and returns their number.
 * Only for a splitter that is plain.
 */
extern int split_plain_rows(Splitter *splitter, const PlainRun *run);

#endif

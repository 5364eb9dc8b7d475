/*
 * scan_state.h
 *	  What the parts of a scan share: scan.c steers, fill.c makes columns, triage.c judges records.
 */
#ifndef SCAN_SCAN_STATE_H
#define SCAN_SCAN_STATE_H

#include "scan/convert.h"
#include "scan/feed.h"

typedef struct ScanColumn
{
	Converter *converter; /* made at first use */
	SpellingState spelling;
	int misfits; /* in this batch */
} ScanColumn;

struct FileScan
{
	ScanSpec spec;
	MemoryContext context;
	Feed *feed;
	Feed *survey_feed; /* made at first use */
	ScanColumn *columns;

	/* Of the current file */
	ScanFile file;
	Fault fault;		  /* what spoiled it */
	bool has_good_record; /* one that could be parsed */
	bool has_match;		  /* a field of it has a column */
	bool wants_evolution;
	ScanResult result;

	/* Of the current batch */
	Rows rows;
	int64 first_row_number;
	uint16 *records; /* the record behind each row; NULL if none was left out */
};

/* Lasts as long as the scan. */
extern Converter *scan_converter(FileScan *scan, int column);

/*
 * Sets "rows" to a row for each record, misfits and all, but for the rescued data.  False if a
 * later value showed that an earlier one was taken wrongly, or if the survey set "fault".
 */
extern bool fill_rows(FileScan *scan);

/* Would a wider type take one of the batch's misfits? */
extern bool fill_wants_widening(FileScan *scan);

/* Reads the whole file for how it spells dates and numbers.  False if that set "fault". */
extern bool survey_spelling(FileScan *scan);

/* Takes what the file has settled over into the schema. */
extern void remember_spelling(FileScan *scan);

/* Rescues what did not fit, and takes the bad records out of "rows". */
extern void triage_rows(FileScan *scan);

#endif

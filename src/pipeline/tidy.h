/*
 * tidy.h
 *	  Housekeeping for a flow: cleanSource, maxFileAge, and old bad records.
 */
#ifndef PIPELINE_TIDY_H
#define PIPELINE_TIDY_H

#include "pipeline/runner.h"

extern void tidy_define_settings(void);

/* Notes that files were just loaded, which will have to be cleaned. */
extern void tidy_after_load(Runner *runner);

/* Commits.  Trouble goes into the notes, and stops no load. */
extern void tidy_if_due(Runner *runner);

#endif

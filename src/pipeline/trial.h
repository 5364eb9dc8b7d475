/*
 * trial.h
 *	  Checking a pipeline's queries by making its tables, and then undoing that.
 */
#ifndef PIPELINE_TRIAL_H
#define PIPELINE_TRIAL_H

#include "load/load.h"
#include "pipeline/language/script.h"

/* A flow as a definition would have it. */
typedef struct Candidate
{
	const FlowSpec *spec;
	FlowDef def;
	Flow flow; /* if it reads files */
	bool is_changed;
} Candidate;

/* The flows are stored, and in order.  What waits for a first file is passed over. */
extern void trial_run(List *candidates, bool asks_clouds);

#endif

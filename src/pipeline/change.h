/*
 * change.h
 *	  One flow of a pipeline's definition against the stored one: what differs, and storing it.
 */
#ifndef PIPELINE_CHANGE_H
#define PIPELINE_CHANGE_H

#include "pipeline/trial.h"

typedef struct Change
{
	Candidate new;
	const FlowDef *old; /* NULL for a new flow */
	const char *refresh_reason;
} Change;

/*
 * "specs" are all of the definition's.  Takes the stored FlowDef that matches out of "unmatched".
 */
extern Change *change_plan(FlowSpec *spec, List *specs, int position, List **unmatched);

extern void change_store(Change *change, const PipelineDef *pipeline);

#endif

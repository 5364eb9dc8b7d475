/*
 * file_flow.h
 *	  A turn of a flow whose source is files.
 */
#ifndef PIPELINE_FILE_FLOW_H
#define PIPELINE_FILE_FLOW_H

#include "pipeline/runner.h"

/* Fills in the runner's flow, checking the owner's rights on the source. */
extern void file_flow_open(Runner *runner);

extern void file_flow_step(Runner *runner);

/* How many processes can load such a flow at once. */
extern int file_flow_workers(const Options *options);

#endif

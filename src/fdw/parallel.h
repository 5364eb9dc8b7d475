/*
 * parallel.h
 *	  One read shared among processes, a file each at a time.
 */
#ifndef FDW_PARALLEL_H
#define FDW_PARALLEL_H

#include "fdw/read.h"

/* In the leader: lists all files, and gives the size of the shared memory that they need. */
extern Size parallel_estimate(Read *read);
extern void parallel_initialize(Read *read, void *memory);
extern void parallel_reinitialize(Read *read, void *memory);

extern void parallel_attach(Read *read, void *memory);

/* Before the memory goes.  The leader takes over what the workers have counted. */
extern void parallel_detach(Read *read);

/* Makes sure that "next_file" is this process's if any is left, and returns "claim_end". */
extern int parallel_claim_files(Read *read);

#endif

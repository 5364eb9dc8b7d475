/*
 * scratch.h
 *	  The memory that one batch of rows is made in.
 */
#ifndef SCAN_SCRATCH_H
#define SCAN_SCRATCH_H

#include "base/arena.h"
#include "base/bytes.h"

typedef struct Scratch
{
	Arena arena;
	MemoryContext context;
	Bytes text; /* for whoever is building one text */
	MemoryContextCallback cleanup;
} Scratch;

/* Freed with the current memory context. */
extern Scratch *scratch_create(void);
extern void scratch_reset(Scratch *scratch);

/* These raise an error if memory runs out. */
extern void *scratch_alloc(Scratch *scratch, size_t size);
extern void *scratch_alloc0(Scratch *scratch, size_t size);

/* Moves "text" to the arena, with a NUL after it. */
extern char *scratch_take_text(Scratch *scratch, size_t *length);

#endif

/*
 * ring.h
 *	  Several file system calls in flight at once, through io_uring.
 */
#ifndef STORE_LOCAL_RING_H
#define STORE_LOCAL_RING_H

#include <sys/stat.h>

#define RING_DEPTH 64

/* All zeros is a ring that is set up on first use. */
typedef struct Ring
{
	struct io_uring *queue;
	bool unavailable;
	bool stats_wait; /* looking at files has been slow */
} Ring;

typedef struct StatRequest
{
	const char *name;
	int error;
	struct statx status;
} StatRequest;

/* Looks at up to RING_DEPTH entries of a folder, without following links. */
extern void ring_stat(Ring *ring, int folder, StatRequest *requests, int count);

/* Like pread(), for a file of this size. */
extern ssize_t ring_read(Ring *ring, int file, int64 size, char *buffer, size_t length,
						 int64 offset);

extern void ring_close(Ring *ring);

#endif

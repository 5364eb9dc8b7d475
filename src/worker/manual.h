/*
 * manual.h
 *	  CALL run: turns in the caller's session, with help from the pool.
 */
#ifndef WORKER_MANUAL_H
#define WORKER_MANUAL_H

/* Commits, so it needs a non-atomic SPI connection. */
extern void manual_run(const char *name, bool full_refresh, bool force);

#endif

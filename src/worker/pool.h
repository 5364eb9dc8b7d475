/*
 * pool.h
 *	  The launcher's side of the workers: who gets a seat, and for which job.
 */
#ifndef WORKER_POOL_H
#define WORKER_POOL_H

#include "datatype/timestamp.h"
#include "postmaster/bgworker.h"

/* A worker's bgw_extra. */
typedef struct Ticket
{
	int seat;
	uint32 generation;
} Ticket;

extern int slow_batch_time; /* milliseconds */

extern void pool_define_settings(void);

extern BackgroundWorker describe_process(const char *role, const char *function);

/* For the main loops of the launcher and the workers, outside a transaction. */
extern void handle_idle_signals(void);

/* Gives out the jobs that are due, and says when to call again at the latest. */
extern TimestampTz pool_schedule(void);

extern void pool_dismiss_all(void);

#endif

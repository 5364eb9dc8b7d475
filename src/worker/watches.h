/*
 * watches.h
 *	  The launcher's inotify watches, one a job.
 */
#ifndef WORKER_WATCHES_H
#define WORKER_WATCHES_H

/* Readable when any watch has news. */
extern int watches_descriptor(void);

/* Opens and closes watches to match what the jobs ask for. */
extern void watches_follow_jobs(void);

/* Hands the news to the jobs.  False if there was none. */
extern bool watches_collect(void);

#endif

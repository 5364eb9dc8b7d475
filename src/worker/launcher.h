/*
 * launcher.h
 *	  The one process that decides which flow runs when, in all databases.
 */
#ifndef WORKER_LAUNCHER_H
#define WORKER_LAUNCHER_H

/* Defines the settings, and when preloaded registers the launcher. */
extern void launcher_init(void);

/* Do streams resume by themselves after a restart? */
extern bool launcher_is_preloaded(void);

/* Starts it if need be.  False if the server has no room for it. */
extern bool launcher_ensure(void);

/* Has this database's definitions read again, also once the current transaction has ended. */
extern void launcher_announce_change(void);

/* The same without starting a launcher, which would set all other streams going. */
extern void launcher_announce_stop(void);

#endif

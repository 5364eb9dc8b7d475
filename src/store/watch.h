/*
 * watch.h
 *	  News of files without listing: inotify, or a cloud's queue.
 *
 * Events are hints.  They may be late, repeated or lost, so a file is looked up before it is used.
 */
#ifndef STORE_WATCH_H
#define STORE_WATCH_H

#include "store/source.h"

typedef enum WatchEventKind
{
	WATCH_WRITING, /* created or written to, and maybe still open */
	WATCH_COMPLETE,
	WATCH_LOST /* events were missed: list everything */
} WatchEventKind;

typedef struct WatchEvent
{
	WatchEventKind kind;
	const char *url; /* not yet checked with source_covers(); lasts until the next call */
} WatchEvent;

typedef struct Watch Watch;

/* Like a store, a watch ends with the memory context that it was made in. */
struct Watch
{
	/*
	 * 1 with an event, 0 if there is none now, -1 on a fault.  A queue gives 0 after a bounded
	 * number of messages.
	 */
	int (*next)(Watch *watch, WatchEvent *event, Fault *fault);

	/* Optional: all events so far are durably recorded, so their messages may be deleted. */
	bool (*acknowledge)(Watch *watch, Fault *fault);

	/* Optional: about how many messages wait; -1 if unknown. */
	int64 (*depth)(Watch *watch);

	int descriptor; /* readable when next() has news; -1 if it has to be polled */

	/* A queue that is asked to answer at once may leave messages out. */
	bool is_patient;   /* set by the caller: wait a moment before taking the queue for empty */
	bool had_messages; /* in the last round, whether or not they gave events */
};

/*
 * Is this a place where inotify hears of every change?  On a network file system it does not.
 * "folder" is set to a number that changes when the path comes to mean another folder.
 */
extern bool local_is_watchable(const char *path, uint64 *folder);

/* Needs no store.  A fault means that the watch is broken, and must be opened anew. */
extern Watch *local_watch_open(const Source *source, const Options *options, Fault *fault);

/* For a cloud source whose options name a queue or subscription. */
extern Watch *queue_watch_open(const Source *source, const Options *options, Fault *fault);

#endif

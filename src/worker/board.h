/*
 * board.h
 *	  What the launcher, the workers and the sessions share: a job a flow, and a seat a worker.
 *
 * Nothing here outlives the server; a survey of each database builds it again.  One lock guards all
 * of it, and is held only for moments.
 */
#ifndef WORKER_BOARD_H
#define WORKER_BOARD_H

#include "storage/latch.h"
#include "storage/lwlock.h"
#include "utils/dsa.h"

#include "pipeline/turn.h"

#define MAX_SEATS 64

/* The "flow" of the job that reads a database's definitions onto the board. */
#define SURVEY 0

typedef struct Job
{
	dsa_pointer next;
	Oid database;
	int64 flow;
	Oid owner; /* InvalidOid for a survey */
	TimestampTz revision;
	bool scheduled;

	/* Its own turns, one at a time */
	TimestampTz due_at; /* DT_NOEND if nothing is due */
	bool running;
	int64 last_length;
	int failures; /* in a row */
	char error[TURN_TEXT_SIZE];
	FlowNotes notes;

	/* Helping turns */
	int helpers_wanted;
	int helpers;
	TimestampTz help_wanted_at;
	bool help_despite_pause;

	/* inotify */
	WatchSpec spec;
	bool watched;
	bool events_lost;
	dsa_pointer events;
	size_t events_size;
} Job;

typedef enum SeatState
{
	SEAT_FREE,
	SEAT_BUSY,
	SEAT_IDLE,
	SEAT_LEAVING
} SeatState;

typedef struct Seat
{
	SeatState state;
	Oid database;
	Oid owner;
	int64 flow;
	bool helping;
	TimestampTz since;
	Latch *latch; /* NULL until the worker is up */
} Seat;

typedef struct Board
{
	LWLock lock;
	dsa_handle area;
	dsa_pointer jobs;

	bool launcher_registered;
	Latch *launcher;
	uint32 generation; /* of the launcher; a worker of an earlier one must not touch its seat */
	bool surveyed;	   /* every database has been given a survey since the server started */
	Seat seats[MAX_SEATS];
} Board;

/* Takes the lock, setting the board up on first use. */
extern Board *board_lock(void);
extern void board_unlock(void);

/* The rest need the lock. */

extern void board_wake_launcher(void);

/* The first job, given NULL; NULL after the last. */
extern Job *job_after(const Job *job);

#define foreach_job(job) for (Job *job = job_after(NULL); job != NULL; job = job_after(job))

extern Job *job_find(Oid database, int64 flow);
extern Job *job_find_or_add(Oid database, int64 flow);

/* Removes the jobs of a database for which "doomed", if given, is true. */
extern void jobs_remove(Oid database, bool (*doomed)(const Job *job, void *arg), void *arg);

/* Makes it due by then, unless it is backing off. */
extern void job_due_by(Job *job, TimestampTz time);

/* Has it back off.  "error" may be NULL if one is there already. */
extern void job_fail(Job *job, const char *error);

/* Keeps the event for the next turn, or notes that events were lost. */
extern void job_add_event(Job *job, const char *url, TimestampTz closed_at);

/* Hands the job's state to a turn.  Only a scheduled one takes the events. */
extern void job_begin_turn(Job *job, Turn *turn);

/* Frees the seat's job for other workers. */
extern void seat_leave_job(Seat *seat);

/* For Turn.ask_for_help.  Takes the lock itself. */
extern void board_ask_for_help(const Turn *turn, int count);

#endif

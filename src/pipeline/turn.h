/*
 * turn.h
 *	  One spell of work on one flow: all that the scheduler needs to know of runners.
 *
 * What must survive a crash is in the ledger.  What only saves work is in the notes, which are
 * kept in memory between turns, so that a turn that finds nothing writes nothing.
 */
#ifndef PIPELINE_TURN_H
#define PIPELINE_TURN_H

#include "datatype/timestamp.h"

#define TURN_TEXT_SIZE 1024

typedef enum TurnKind
{
	TURN_SCHEDULED, /* finds files and loads some, then yields */
	TURN_HELPING,	/* loads some of what another turn found */
	TURN_MANUAL		/* CALL run: all that is there, in the caller's session */
} TurnKind;

/* All zeros says that everything is due. */
typedef struct FlowNotes
{
	TimestampTz revision; /* of the definition that they are about */
	TimestampTz listed_at;
	TimestampTz list_due;
	TimestampTz full_list_due;
	int64 list_cost; /* microseconds */
	TimestampTz tidy_due;
	TimestampTz tidy_earliest;
	TimestampTz queue_due;
	TimestampTz measured_at;
	int64 queue_depth;
	TimestampTz open_claim; /* a batch that ended in an error, which is no crash */
	char last_url[TURN_TEXT_SIZE];

	/* Trouble that does not stop loads */
	char list_trouble[TURN_TEXT_SIZE];
	char tidy_trouble[TURN_TEXT_SIZE];
} FlowNotes;

/* What inotify is to watch.  An empty root is nothing. */
typedef struct WatchSpec
{
	char root[TURN_TEXT_SIZE];
	char pattern[TURN_TEXT_SIZE / 4];
	bool recursive;
	uint64 folder; /* inotify tells nothing of a mount on the root, or of a move above it */
} WatchSpec;

static inline bool
watch_specs_are_equal(const WatchSpec *a, const WatchSpec *b)
{
	return strcmp(a->root, b->root) == 0 && strcmp(a->pattern, b->pattern) == 0 &&
		   a->recursive == b->recursive && a->folder == b->folder;
}

/* One of a run of events, each padded to FILE_EVENT_SIZE. */
typedef struct FileEvent
{
	TimestampTz closed_at; /* 0 if it may still be open */
	char url[FLEXIBLE_ARRAY_MEMBER];
} FileEvent;

#define FILE_EVENT_SIZE(path) MAXALIGN(offsetof(FileEvent, url) + strlen(path) + 1)

typedef struct Turn Turn;

struct Turn
{
	int64 flow;
	TurnKind kind;
	bool despite_pause;
	FlowNotes notes;

	WatchSpec spec; /* the turn changes it if the flow needs another */
	bool watched;
	const char *events;
	size_t events_size; /* set to 0 once they are in the ledger */

	/* Says that this many more processes could load the flow's files. */
	void (*ask_for_help)(const Turn *turn, int count);

	/* Has a scheduled flow that follows this one's table look now. */
	void (*wake)(int64 flow);

	/* Results */
	ErrorData *failure; /* that ended a manual turn in good order, for the caller to raise */
	TimestampTz due_at; /* of the next turn of this kind; DT_NOEND for none */
	bool withdrawn;		/* the flow is gone, paused or manual now */
};

/*
 * Works on the flow, committing as it goes.  Call it in a transaction that has no active snapshot,
 * and commit that afterwards; a manual turn needs a non-atomic SPI connection.  The notes are valid
 * after an error too.
 */
extern void turn_take(Turn *turn);

/* In a new transaction after a turn's error: frees its batch, and tells listeners if "is_news". */
extern void turn_recover(Turn *turn, bool is_news);

#endif

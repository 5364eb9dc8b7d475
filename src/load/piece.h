/*
 * piece.h
 *	  What the parts of a load share.  Private to this folder.
 *
 * load.c cuts the files into groups, a subtransaction each.  For each file, decide.c compares it
 * with the ledger, and pour.c moves the piece that is new into the table.
 */
#ifndef LOAD_PIECE_H
#define LOAD_PIECE_H

#include "catalog/history.h"
#include "load/target.h"
#include "write/sink.h"

/* A file, and what earlier tries have taught about it. */
typedef struct Task
{
	FileInfo file;
	ItemPointerData place; /* as in LoadRun */
	bool evolved;
	bool survey_first;
	bool continued;			   /* its last loaded record went on, so it cannot be resumed */
	const char *irreplaceable; /* why its rows cannot be deleted */
	int retries;
	int claims_lost;
} Task;

/* What stops a group, short of an error.  It is rolled back and tried again. */
typedef enum Setback
{
	SETBACK_NONE,
	SETBACK_OVERTAKEN, /* another transaction wrote the ledger row first */
	SETBACK_EVOLUTION,
	SETBACK_MISREAD,
	SETBACK_CONTINUED,
	SETBACK_HINDSIGHT /* a sink found rows to refuse only when it closed */
} Setback;

/* What was going on when an error came. */
typedef enum Phase
{
	PHASE_SETUP, /* the ledger, the table, the query: no file is to blame */
	PHASE_READ,
	PHASE_WRITE,
	PHASE_REPLACE,
	PHASE_FINISH /* checks that cover the group's files together */
} Phase;

/* A SinkHindsight for each sink of a group, kept while the same group is tried again. */
typedef struct Hindsights
{
	MemoryContext context;
	List *list;
} Hindsights;

typedef struct Group
{
	const Flow *flow;
	Oid owner; /* as in LoadRun */
	bool is_stream;
	bool careful;	   /* as in SinkSpec */
	bool presumes_new; /* files are not searched for: the claim on a known one fails */
	MemoryContext context;
	Phase phase;
	LoadTotals totals;
	Ledger *ledger;
	History *history;

	/* Opened for the first file that has something to load. */
	Layout layout;
	bool rows_name_loads; /* the table, or the query, may take _load_id */
	FileScan *scan;
	Sink *sink;
	Jsonb *recipe; /* the last one made, and what for */
	FileShape recipe_shape;
	Hindsights *hindsights;
	int sinks_opened;

	struct Pour *pour;		/* the file being read */
	struct Listing *around; /* for finding renamed files */
} Group;

typedef enum Action
{
	ACTION_NONE,
	ACTION_LOAD, /* from the start */
	ACTION_RESUME,
	ACTION_REPLACE
} Action;

/* Fills the entry for pour_file(), or with ACTION_NONE settles the file in the ledger. */
extern Setback decide(Group *group, Task *task, LedgerEntry *entry, Action *action);

/* Brings the entry up to date for a try at the file; the state is left to the caller. */
extern void entry_touch(LedgerEntry *entry, const Flow *flow, const FileInfo *file);

/* Is the file still being written, as far as a stream can tell? */
extern bool is_unsettled(const Group *group, const FileInfo *file, const LedgerEntry *entry);

/* How a file compares with the part that the ledger knows. */
typedef enum Likeness
{
	LIKE_SAME,
	LIKE_GROWN,
	LIKE_OTHER
} Likeness;

extern Likeness compare_content(Group *group, const FileInfo *file, const LoadedPart *part);

/*
 * If the file is known under another name, moves its history to the entry.  If it still has that
 * name too, the identity stays with that one, and is cleared in "file".
 */
extern Setback rename_arrive(Group *group, FileInfo *file, LedgerEntry *entry);

/* If the file that the entry knew lives on under another name, moves its history there. */
extern Setback rename_depart(Group *group, LedgerEntry *entry);

/* Before another file takes over the entry, keeps its own file's history in case that turns up. */
extern Setback rename_remember(Group *group, LedgerEntry *entry);

extern Setback pour_file(Group *group, const Task *task, LedgerEntry *entry, Action action);
extern Setback group_finish(Group *group);

/* Why a file's rows cannot be replaced in this table, or NULL if they can. */
extern const char *replace_obstacle(const Flow *flow);

/* Keeps a copy of the text, in the given context, unless there is one already. */
static inline void
keep_first(const char **first, MemoryContext context, const char *text)
{
	if (*first == NULL && text != NULL)
		*first = MemoryContextStrdup(context, text);
}

#endif

/*
 * sink.h
 *	  Rows into a table: through the query, if there is one, and one of the writers.
 *
 * A sink is opened, used and closed within one (sub)transaction and one memory context.  After an
 * error it is simply left to that transaction's abort.
 */
#ifndef WRITE_SINK_H
#define WRITE_SINK_H

#include "scan/rows.h"
#include "schema/schema.h"

typedef struct Sink Sink;

/*
 * Deferred and self-referencing constraints, and the rows of an upsert, may be judged too late to
 * set a row aside.  This carries what was learned to the next try.  The caller sets "context",
 * which must outlive the rollback, and zeroes the rest.
 */
typedef struct SinkHindsight
{
	MemoryContext context;
	struct HTAB *refused;
	List *refused_keys;
	int tries;
	bool write_at_once;
} SinkHindsight;

typedef struct SinkSpec
{
	Oid relid; /* locked by the caller; rights are checked here */
	const Options *options;

	/*
	 * Without a query, the table's own columns.  With one, those of "source": its results fill the
	 * columns that schema_match() finds, others are dropped, and the loader's columns pass through.
	 * The sink marks the columns that the query does not use as unneeded.
	 */
	Schema *input;
	const char *query;
	bool from_files; /* so the sink may set "passed_to" in the input's columns */

	/*
	 * If NULL, a row that the query or the table refuses is an error.  If set, the sink takes care:
	 * each such row is reported here, outside any subtransaction of the sink's, and the rest load.
	 */
	void (*reject)(void *arg, int row, const ErrorData *error);
	void *arg;

	/* Needed with "reject".  Without, it lets the error of an upsert's row name its line. */
	SinkHindsight *hindsight;

	/* The query's results are held to these.  An input row that loses one is reported to "drop". */
	List *expectations;
	void (*drop)(void *arg, int row, const char *reason);
} SinkSpec;

/*
 * With mergeKeys, waits until no other transaction upserts into the table, so that loads cannot
 * deadlock on its rows.  sink_open() does this too; call it before claiming any file.
 */
extern void sink_take_turn(Oid relid, const Options *options);

extern Sink *sink_open(const SinkSpec *spec);

/*
 * Gives the number of rows that the table took.  An upsert may put off writing them until it
 * closes.
 */
extern int64 sink_put(Sink *sink, const Rows *rows);

/* The input row being written, or -1 if unknown.  Safe in an error context callback. */
extern int sink_current_row(const Sink *sink);

/*
 * Writes what was put off, and checks the table's deferred and self-referencing constraints.  If a
 * careful sink gives false, roll back and put the same rows in a new one with the same hindsight.
 */
extern bool sink_close(Sink *sink);

/* Is a sink adding rows to this table now, for a load that will be announced? */
extern bool sink_is_filling(Oid relid);

/* Is a row to blame for this error, so that a careful sink would set it aside? */
extern bool sink_blames_row(const ErrorData *error);

/* Defines the setting autoloader.writer, which lets tests send every load through INSERT. */
extern void sink_define_settings(void);
extern bool sink_forces_insert(void);

#endif

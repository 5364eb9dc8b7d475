/*
 * definitions.h
 *	  Stored pipelines and their flows.  A stream is a pipeline of one flow.
 */
#ifndef CATALOG_DEFINITIONS_H
#define CATALOG_DEFINITIONS_H

#include "nodes/pg_list.h"

#include "catalog/gate.h"
#include "catalog/ledger.h"

#define SCHEDULE_MANUAL (-1)
#define SCHEDULE_CONTINUOUS 0

typedef struct PipelineDef
{
	int64 id;
	const char *name;
	Oid owner;
	int64 schedule; /* one of the above, or microseconds */
	const char *search_path;
	const char *time_zone;

	/* Read, but not stored by the calls that take this struct */
	bool started; /* neither paused nor a copy of another database's */
	TimestampTz revision;
} PipelineDef;

/* The values of these two are stored. */
typedef enum FlowKind
{
	FLOW_FILES = 'f',
	FLOW_APPEND = 'a',
	FLOW_CDC = 'c',
	FLOW_VIEW = 'v'
} FlowKind;

typedef enum FlowState
{
	FLOW_ACTIVE = 'a',
	FLOW_FINISHED = 'f', /* it was to run ONCE */
	FLOW_HELD = 'h',	 /* until a full refresh */
	FLOW_OUTGROWN = 'o'	 /* the same, and that must make its table anew */
} FlowState;

typedef struct FlowDef
{
	int64 id;
	PipelineDef pipeline;
	const char *name;
	Oid target; /* InvalidOid until the table exists */
	const char *target_schema;
	const char *target_name;
	const char *path;
	Jsonb *options;
	const char *query;
	FlowKind kind;
	int position;
	const char *declaration; /* NULL for a stream */

	/* Read, but not stored with the rest */
	FlowState state;
	const char *refresh_reason;
} FlowDef;

/* NULL if there is none. */
extern FlowDef *definitions_find_flow(int64 id);

/* Lists of FlowDef, each after those that it reads from. */
extern List *definitions_all_flows(void);
extern List *definitions_flows_of(const char *pipeline_name);
extern List *definitions_flows_into(Oid history_owner);

/* These add the definition, and set its id, if that is 0. */
extern void definitions_store_pipeline(PipelineDef *pipeline);
extern void definitions_store_flow(FlowDef *flow);

extern void definitions_bind_target(int64 flow, Oid target);
extern void definitions_set_started(int64 pipeline, bool started);
extern void definitions_drop_pipeline(int64 pipeline);
extern void definitions_drop_flow(int64 flow);

/* "refresh_reason" may be NULL. */
extern void definitions_set_state(int64 flow, FlowState state, const char *refresh_reason);

/* Has the flows into a table start afresh, with a listing.  False if it has none. */
extern bool definitions_revise_for(Oid history_owner);

/*
 * Keeps the flow from being changed or dropped, and with it its table's history, until the
 * transaction ends.  False if that has happened or is under way.
 */
extern bool definitions_pin_flow(const FlowDef *flow);

extern void definitions_add_progress(int64 flow, const RowCounts *rows);

/* Adds to the count of fatal tries at making the flow's table, and gives the sum. */
extern int definitions_count_creation(int64 flow, int change);

/* Does the ledger of the flow's table name it for any file? */
extern bool definitions_has_history(const FlowDef *flow, Oid history_owner);

/* Leaves the flow's unfinished, FAILED and CHANGED files to whichever stream lists them next. */
extern void definitions_disown_files(const FlowDef *flow, Oid history_owner);

#endif

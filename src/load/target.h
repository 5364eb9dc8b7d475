/*
 * target.h
 *	  The table that a flow fills: whether it may be filled, and what files are read into.
 */
#ifndef LOAD_TARGET_H
#define LOAD_TARGET_H

#include "storage/lockdefs.h"
#include "utils/array.h"

#include "load/load.h"
#include "schema/schema.h"

/* The table that keeps this one's history: its partition root, or itself. */
extern Oid load_history_owner(Oid relid);

/* Raises an error unless the current user may load into the table, and it can keep the promise. */
extern void target_check(Oid relid);

/* Raises an error unless the current user owns the table. */
extern void target_check_owner(Oid relid);

extern bool target_is_empty(Oid relid);

/* Deletes the rows of these loads, and gives their number. */
extern uint64 replace_delete_rows(const Flow *flow, ArrayType *load_ids);

/* From now on the table counts as having history, though no file may have loaded. */
extern void target_begin_history(const Flow *flow);

/* The table's name, qualified and quoted for SQL. */
extern char *target_sql_name(Oid relid);

/* A flow's view of its table, true for as long as the table stays locked. */
typedef struct Layout
{
	Schema *table;
	Schema *input;		/* what files are read into: the table, or the query's "source" */
	const char *scope;	/* where history keeps what is known of "input" */
	bool is_stored;		/* ... and whether it has anything yet */
	EvolutionMode mode; /* for the table; never EVOLVE_DEFAULT */
} Layout;

extern Layout layout_open(const Flow *flow, LOCKMODE lock);

/* The same, before there is a table. */
extern Layout layout_for_new_table(const Flow *flow);

/* The evolution mode for "input". */
extern EvolutionMode layout_input_mode(const Layout *layout, const Flow *flow);

/* Stores what is known of "input".  "change", for schema_history, and "url" may be NULL. */
extern void layout_store(const Layout *layout, const Flow *flow, const char *change,
						 const char *url);

static inline bool
mode_adds_columns(EvolutionMode mode)
{
	return mode == EVOLVE_ADD || mode == EVOLVE_ADD_AND_WIDEN;
}

#endif

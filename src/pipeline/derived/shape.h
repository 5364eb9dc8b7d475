/*
 * shape.h
 *	  Making a pipeline's tables, and keeping their columns in step with its queries.
 */
#ifndef PIPELINE_DERIVED_SHAPE_H
#define PIPELINE_DERIVED_SHAPE_H

#include "pipeline/language/script.h"
#include "schema/schema.h"

/* If the table's columns are declared, finds or makes it, and sets the flow's target. */
extern void shape_make_declared(FlowDef *def, const TableSpec *table);

/* Finds or makes the table, and sets the flow's target.  True if it has just been made. */
extern bool shape_make(FlowDef *def, const TableSpec *table, const Schema *results);

/* Adds the columns that the table lacks, and widens those that are too narrow.  True if it did. */
extern bool shape_grow(Oid relid, const Schema *results, bool may_change);

/* Makes the table's columns just these.  True if they were not. */
extern bool shape_match(Oid relid, const Schema *results);

/* Did the extension make the table? */
extern bool shape_is_ours(Oid relid);

/* Raises an error if the flow would take over rows that are not its own. */
extern void shape_check_claim(const FlowDef *def);

extern void shape_comment(Oid relid, const TableSpec *table);

/*
 * The table in which a flow keeps what it needs to know of earlier rows.  It goes with its target.
 */
extern char *shape_companion_name(const FlowDef *def, const char *purpose);
extern Oid shape_find_companion(const FlowDef *def);
extern Oid shape_make_companion(const FlowDef *def, const Schema *columns);
extern void shape_drop_companion(const FlowDef *def);

/* A schema of the columns' names and types alone. */
extern Schema *shape_of(TupleDesc desc);
extern void shape_add(Schema *schema, const char *name, Oid type, int32 typmod);
extern const Column *shape_find(const Schema *schema, const char *name);

/* The columns' quoted names, each put into a format as %1$s, with a separator between. */
extern char *shape_join(const Schema *columns, const char *format, const char *separator);

#endif

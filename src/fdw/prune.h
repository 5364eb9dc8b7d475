/*
 * prune.h
 *	  What a query's conditions rule out before it is read: folders, files and row groups.
 *
 * Conditions are expressions over a scan's row, whose attribute N is the schema's column N - 1.
 * Pruning only saves work: every row that is read is still tested.
 */
#ifndef FDW_PRUNE_H
#define FDW_PRUNE_H

#include "nodes/execnodes.h"

#include "schema/schema.h"
#include "store/source.h"

typedef struct Pruner Pruner;

/* Lives in the current memory context. */
extern Pruner *pruner_create(List *conditions, const Source *source, const Options *options,
							 Schema *schema, ExprContext *evaluation);

/* Do some conditions depend on other parts of the plan, and so differ between rescans? */
extern bool pruner_has_parameters(const Pruner *pruner);

/* Tests a file or, if that is NULL, a folder: by the conditions with parameters, or the others. */
extern bool pruner_keeps(Pruner *pruner, const char *url, const FileInfo *file, bool parameterized);

/* A list of the conditions that compare a column with values. */
extern List *comparisons_create(List *conditions);

/* Could a value within these bounds meet them all? */
extern bool comparisons_may_hold(List *comparisons, ExprContext *context, int column, Datum min,
								 Datum max);

#endif

/*
 * table_flow.h
 *	  A turn of a flow whose source is tables.
 */
#ifndef PIPELINE_DERIVED_TABLE_FLOW_H
#define PIPELINE_DERIVED_TABLE_FLOW_H

#include "pipeline/runner.h"

extern void table_flow_step(Runner *runner);

/* Checks the flow's SQL and makes its table, unless a table that it reads is yet to be made. */
extern void table_flow_try(int64 flow);

#endif

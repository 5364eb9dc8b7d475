/*
 * refresh.h
 *	  A full refresh: emptying a pipeline's tables and their history, so that all is read again.
 */
#ifndef PIPELINE_REFRESH_H
#define PIPELINE_REFRESH_H

#include "catalog/definitions.h"

/*
 * Given any of its flows; called like turn_take() for a manual turn, and all in one transaction.
 * Without "force", refuses if some rows could not be loaded again.
 */
extern void refresh_pipeline(const FlowDef *flow, bool force);

#endif

/*
 * refresh.h
 *	  A full refresh: emptying a flow's table and its history, so that all is read again.
 */
#ifndef PIPELINE_REFRESH_H
#define PIPELINE_REFRESH_H

#include "pipeline/turn.h"

/* Called like turn_take(), for a manual turn.  Refuses if some rows could not be loaded again. */
extern void refresh_flow(Turn *turn);

#endif

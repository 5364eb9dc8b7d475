/*
 * changes.h
 *	  How a materialized view learns that a table of its own was changed otherwise than by a load.
 */
#ifndef PIPELINE_VIEW_CHANGES_H
#define PIPELINE_VIEW_CHANGES_H

#include "pipeline/derived/update.h"

/* Gives the tables that the view reads, having seen to their triggers.  Some may not take one. */
extern List *changes_watch(const Update *update, bool *is_blind);

/* Takes the trigger off the tables that no view reads, unless they are in use. */
extern void changes_unwatch_unread(void);

#endif

/*
 * control.h
 *	  What streams and pipelines are told alike.  Each call checks that the user may.
 */
#ifndef PIPELINE_CONTROL_H
#define PIPELINE_CONTROL_H

#include "catalog/definitions.h"

/* 'continuous', 'manual' or an interval; NULL is continuous. */
extern int64 schedule_parse(const char *text);

extern void pipeline_check_name(const char *name);

/* A new pipeline of the current user's, with the session's settings. */
extern PipelineDef pipeline_from_session(const char *name, int64 schedule);

/* The flows of a pipeline that the current user owns.  If there is none, NIL or an error. */
extern List *pipeline_find_owned(const char *name, bool missing_ok);

/* The same, for a change: nobody else can make or change it until the transaction ends. */
extern List *pipeline_find_for_change(const char *name, bool missing_ok);

/* Waits for the batches under way, and holds off new ones until the transaction ends. */
extern void pipeline_quiesce(const PipelineDef *pipeline);

extern void pipeline_pause(const char *name);
extern const PipelineDef *pipeline_resume(const char *name);
extern void pipeline_drop(const char *name, bool missing_ok);

#endif

/*
 * stream.h
 *	  Declaring a stream: a pipeline of one flow from files.
 */
#ifndef PIPELINE_STREAM_H
#define PIPELINE_STREAM_H

#include "catalog/definitions.h"
#include "load/load.h"

/* Makes the stream or alters it.  Without a stream_name it is named after its table. */
extern const PipelineDef *stream_declare(Flow *flow, int64 schedule);

/* Has the flows into a table follow a source that moved.  The prefixes are canonical. */
extern void stream_relocate(Oid history_owner, const char *old_prefix, const char *new_prefix);

/*
 * For a pipeline's flow from files: all that is checked and done for a stream before it is stored.
 */
extern void stream_prepare_flow(Flow *flow, bool is_new);

#endif

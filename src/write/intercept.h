/*
 * intercept.h
 *	  Has one executor call a function of ours in place of a trigger's own.
 */
#ifndef WRITE_INTERCEPT_H
#define WRITE_INTERCEPT_H

#include "executor/executor.h"
#include "pgstat.h"
#include "utils/rel.h"

/*
 * "index" is the trigger's place in the relation's list.  The function finds "state" in fn_extra.
 */
static inline void
intercept_trigger(EState *estate, const ResultRelInfo *info, int index, PGFunction function,
				  void *state)
{
	/* Events are queued by "info", but may be fired by another ResultRelInfo of the relation. */
	ResultRelInfo *firing =
		ExecGetTriggerResultRel(estate, RelationGetRelid(info->ri_RelationDesc), NULL);

	firing->ri_TrigFunctions[index] =
		(FmgrInfo){.fn_addr = function,
				   .fn_oid = info->ri_TrigDesc->triggers[index].tgfoid,
				   .fn_stats = TRACK_FUNC_ALL,
				   .fn_extra = state,
				   .fn_mcxt = estate->es_query_cxt};
}

#endif

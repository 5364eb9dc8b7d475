/*
 * turn.c
 *	  One spell of work on one flow.
 */
#include "postgres.h"

#include "pipeline/pending.h"
#include "pipeline/contact.h"
#include "pipeline/file_flow.h"

void
turn_take(Turn *turn)
{
	Runner runner;

	/* CALL run goes on under a definition that changed beneath it. */
	do
	{
		if (!runner_open(&runner, turn))
			return;
		file_flow_open(&runner);
		file_flow_step(&runner);
		runner_close(&runner);
	} while (runner.interrupted && turn->kind == TURN_MANUAL);
}

void
turn_recover(Turn *turn, bool is_news)
{
	FlowDef *def = gate_is_installed() ? definitions_find_flow(turn->flow) : NULL;

	contact_expire(turn->flow);
	if (def != NULL && OidIsValid(def->target) && turn->notes.open_claim != 0)
		pending_return(def->target, turn->notes.open_claim);
	if (def != NULL && is_news)
		notify_listeners(def, "failed", NULL);
}

/*
 * deploy.h
 *	  Declaring a pipeline, or declaring it again.
 */
#ifndef PIPELINE_DEPLOY_H
#define PIPELINE_DEPLOY_H

#include "catalog/definitions.h"

typedef struct Deployment
{
	PipelineDef pipeline; /* as the session would make it; afterwards, as it is stored */
	const char *definition;
	Jsonb *variables; /* may be NULL */
	bool dry_run;
} Deployment;

typedef struct PlanStep
{
	const char *flow;
	const char *target;
	const char *kind;
	const char *reads;
	const char *action;
} PlanStep;

/* Gives a PlanStep for each flow, in the order in which they run, and for each that is dropped. */
extern List *pipeline_deploy(Deployment *deployment);

#endif

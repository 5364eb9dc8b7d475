/*
 * expectations.h
 *	  The conditions that a flow's rows are to meet, and how many did.
 */
#ifndef CATALOG_EXPECTATIONS_H
#define CATALOG_EXPECTATIONS_H

#include "nodes/pg_list.h"

/* The values are stored. */
typedef enum ExpectAction
{
	EXPECT_COUNT = 'c',
	EXPECT_DROP = 'd',
	EXPECT_FAIL = 'f'
} ExpectAction;

typedef struct Expectation
{
	const char *name;
	const char *condition;
	ExpectAction action;
	int64 flow;			/* that its counts go to; 0 for none */
	const char *reason; /* for a dropped row, if not the usual one */
} Expectation;

/* Those that are as they were keep their counts. */
extern void expectations_store(int64 flow, List *expectations);

extern List *expectations_of(int64 flow);

/* For rows that were counted before. */
extern List *expectations_uncounted(Oid history_owner, const char *flow_name);

extern void expectations_count(const Expectation *expectation, int64 passed, int64 failed);
extern void expectations_reset(int64 flow);

#endif

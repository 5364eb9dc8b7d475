/*
 * claims.h
 *	  Which batches of files are being loaded.
 */
#ifndef CATALOG_CLAIMS_H
#define CATALOG_CLAIMS_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"
#include "utils/uuid.h"

typedef struct Claim
{
	TimestampTz claimed_at; /* names it */
	int64 flow;
	pg_uuid_t *url_hashes;
	int count;
} Claim;

extern void claims_add(const Claim *claim, Oid target);

/* False if it was not there. */
extern bool claims_remove(TimestampTz claimed_at);

/* The Claims of this flow, and those of others on its table. */
extern List *claims_of(int64 flow, Oid target);

#endif

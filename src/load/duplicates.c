/*
 * duplicates.c
 *	  Finding a table's files by their content, for skipDuplicateContent.
 *
 * An entry in the index of contents is a tenth of what a small file costs, and most tables never
 * search it.  So loads of many files leave it out, and the table's first search adds it.
 * That search waits for the loads that are leaving it out; they never wait for the search.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/snapmgr.h"

#include "catalog/direct.h"
#include "load/duplicates.h"
#include "load/locks.h"

static bool
is_searchable(Oid owner)
{
	return direct_has_row("searchable", owner);
}

#define LEFT_OUT "target = $1 AND content_hash IS NOT NULL AND NOT content_indexed"

void
duplicates_prepare_search(Oid owner)
{
	if (is_searchable(owner))
		return;
	lock_for_loading(LOCK_CONTENTS, owner, 0);

	/* To update a later load's row would make ledger_is_in_snapshot() vouch for that load. */
	gate_execute_in(GetTransactionSnapshot(),
					"UPDATE autoloader.file SET content_indexed = true WHERE " LEFT_OUT, 1,
					&ARG_TABLE(owner));
	if (GATE("SELECT FROM autoloader.file WHERE " LEFT_OUT " LIMIT 1", ARG_TABLE(owner)).count > 0)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not serialize access due to a concurrent load"));
	if (!is_searchable(owner))
		GATE("INSERT INTO autoloader.searchable VALUES ($1)", ARG_TABLE(owner));
}

bool
duplicates_may_be_sought(Oid owner)
{
	/* The first look spares later searches the lock, and the second is the one that counts. */
	return is_searchable(owner) || !share_for_loading(LOCK_CONTENTS, owner) || is_searchable(owner);
}

/*
 * copy.c
 *	  Loading all that is new, now, in the caller's transaction.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "catalog/history.h"
#include "load/copy.h"
#include "load/discover.h"
#include "scan/guard.h"
#include "load/target.h"
#include "scan/raise.h"

/* Gives false for a dry run, so that guarded() undoes it. */
static bool
copy_files(void *arg)
{
	LoadRun *run = arg;
	Flow *flow = run->flow;

	flow->relid = RangeVarGetRelid(flow->target, NoLock, true);

	bool existed = OidIsValid(flow->relid) && load_prepare_target(run, NULL, 0);
	Discovery found = discover_files(flow);

	run->all_new = found.all_new;
	run->totals.files_skipped = found.settled;
	if (found.settled > 0 && target_is_empty(flow->relid) &&
		history_has_rows(load_history_owner(flow->relid)))
		ereport(WARNING,
				errmsg_plural("table \"%s\" is empty, but %lld file is skipped as already loaded",
							  "table \"%s\" is empty, but %lld files are skipped as already loaded",
							  found.settled, flow->target->relname, (long long) found.settled),
				errhint("TRUNCATE keeps a table's history.  To load the files again, call "
						"autoloader.forget_files or use the option \"force\"."));
	if (found.count == 0 && found.settled == 0)
		ereport(NOTICE, errmsg("no files found at \"%s\"", printable(flow->source->url)));

	if (existed || load_prepare_target(run, found.files, found.count))
		load_files(run, found.files, found.count);
	else if (found.count > 0)
		ereport(NOTICE, errmsg("table \"%s\" was not created, as no file shows any column",
							   flow->target->relname));
	return !flow->options->dry_run;
}

static void
warn_of(int64 count, const char *what, const char *first, const char *hint)
{
	if (count > 0)
		ereport(WARNING, errmsg("%s: %lld; the first: %s", what, (long long) count, first),
				errhint("%s", hint));
}

static void
report(const LoadTotals *totals, const Options *options)
{
	ListCell *cell;

	foreach (cell, totals->samples)
		ereport(NOTICE, errmsg_internal("%s", (char *) lfirst(cell)));
	warn_of(totals->rows.rescued, "rows with rescued values", totals->first_rescue,
			psprintf("The values are in column \"%s\".", options->rescued_column));
	warn_of(totals->rows.rejected, "records rejected", totals->first_rejection,
			options->dry_run ? "They would be kept in autoloader.bad_records."
							 : "They are kept in autoloader.bad_records.");
	warn_of(totals->files_changed, "files CHANGED since they were loaded, and not loaded again",
			totals->first_change,
			"See autoloader.cloud_files_state, and the option \"allowOverwrites\".");
	warn_of(totals->files_failed + totals->files_failed_before, "files FAILED",
			totals->first_failure,
			"A failed file is tried again when it changes, or after autoloader.retry_files.");
}

LoadTotals
load_copy(Flow *flow)
{
	LoadRun run = {.flow = flow, .context = CurrentMemoryContext};

	PreventCommandIfReadOnly("copy_into()");
	PreventCommandIfParallelMode("copy_into()");
	if (flow->options->dry_run)
	{
		ErrorData *error = guarded(copy_files, &run);

		if (error != NULL)
			ReThrowError(error);
	}
	else
		copy_files(&run);
	report(&run.totals, flow->options);
	return run.totals;
}

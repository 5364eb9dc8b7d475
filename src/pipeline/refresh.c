/*
 * refresh.c
 *	  A full refresh: emptying a flow's table and its history, so that all is read again.
 */
#include "postgres.h"

#include "storage/lmgr.h"

#include "catalog/retention.h"
#include "load/target.h"
#include "load/user_sql.h"
#include "pipeline/control.h"
#include "pipeline/file_flow.h"
#include "pipeline/refresh.h"
#include "scan/raise.h"

static void
check_reloadable(void *arg, LedgerEntry *entry)
{
	const Flow *flow = arg;
	Store *store = flow->source->store;
	const char *url = entry->file.url;
	FileInfo file;
	Fault fault;

	if (entry->loaded.rows.loaded == 0)
		return;

	bool is_ours = (entry->stream_name && strcmp(entry->stream_name, flow->stream_name) == 0) ||
				   source_covers(flow->source, flow->options, url);

	if (!is_ours || !store->stat(store, url, &file, &fault))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("a full refresh of \"%s\" would lose the rows of \"%s\"", flow->stream_name,
					   printable(url)),
				is_ours ? errdetail("The file cannot be read again: %s.", printable(fault.message))
						: errdetail("The file is not in this stream's source."),
				errhint("To go on without such files, drop their history with "
						"autoloader.forget_files."));
}

static void
empty_target(Runner *runner)
{
	Flow *flow = &runner->flow;

	target_check_owner(flow->relid);
	if (load_history_owner(flow->relid) != flow->relid)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot refresh a partition, whose history is that of its whole table"));
	pipeline_quiesce(&runner->def->pipeline);
	LockRelationOid(flow->relid, AccessExclusiveLock);

	Ledger *ledger = ledger_open(flow->relid, true);

	ledger_each(ledger, check_reloadable, flow);
	ledger_close(ledger);
	user_sql(psprintf("TRUNCATE %s", target_sql_name(flow->relid)), NULL);
	retention_drop_all(flow->relid);
	(void) definitions_revise_for(flow->relid);
}

void
refresh_flow(Turn *turn)
{
	Runner runner;

	if (!runner_open(&runner, turn))
		return;
	file_flow_open(&runner);
	if (OidIsValid(runner.flow.relid))
		empty_target(&runner);
	runner_close(&runner);
}

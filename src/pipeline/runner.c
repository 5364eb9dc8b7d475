/*
 * runner.c
 *	  The transactions of a turn, which run as the pipeline's owner and with its settings.
 *
 * A worker is connected as the owner.  CALL run may come from another role, even a superuser, whose
 * rights the owner's query and triggers must not get; so each transaction switches to the owner as
 * REFRESH MATERIALIZED VIEW does, and back just before its commit.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "commands/async.h"
#include "commands/trigger.h"
#include "executor/spi.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "replication/syncrep.h"
#include "replication/walsender.h"
#include "replication/walsender_private.h"
#include "storage/latch.h"
#include "utils/guc.h"
#include "utils/json.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "load/target.h"
#include "pipeline/locks.h"
#include "pipeline/runner.h"
#include "scan/guard.h"

#define DEFINITION_RETRY (200 * INT64CONST(1000))
#define STANDBY_PATIENCE (3 * USECS_PER_SEC)
#define LONGEST_SETTLING (10 * USECS_PER_SEC)

int poll_interval = 2000;

void
runner_define_settings(void)
{
	DefineCustomIntVariable(
		"autoloader.poll_interval",
		"Sets how often a continuous stream lists a source that it cannot watch.", NULL,
		&poll_interval, poll_interval, 10, INT_MAX, PGC_SIGHUP, GUC_UNIT_MS, NULL, NULL, NULL);
}

static void
set_setting(const char *name, const char *value, GucAction action)
{
	set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, action, true, 0, false);
}

void
runner_take_snapshot(void)
{
	PushActiveSnapshot(GetTransactionSnapshot());
}

void
runner_drop_snapshot(void)
{
	PopActiveSnapshot();
	InvalidateCatalogSnapshot();
}

static void
become_owner(Runner *runner)
{
	const PipelineDef *pipeline = &runner->def->pipeline;

	GetUserIdAndSecContext(&runner->caller, &runner->caller_security);
	if (runner->caller != pipeline->owner)
		SetUserIdAndSecContext(
			pipeline->owner,
			runner->caller_security | SECURITY_LOCAL_USERID_CHANGE |
				(superuser_arg(pipeline->owner) ? 0 : SECURITY_RESTRICTED_OPERATION));
	runner->guc_level = NewGUCNestLevel();
	set_setting("search_path", pipeline->search_path, GUC_ACTION_SAVE);
	set_setting("TimeZone", pipeline->time_zone, GUC_ACTION_SAVE);
	runner_take_snapshot();
	MemoryContextSwitchTo(runner->context);
}

static void
become_caller(Runner *runner)
{
	AfterTriggerFireDeferred();
	PopActiveSnapshot();
	AtEOXact_GUC(false, runner->guc_level);
	SetUserIdAndSecContext(runner->caller, runner->caller_security);
}

/* The ledger settles races by itself, so a stricter level would only add failures. */
static void
restart_transaction(const Turn *turn)
{
	if (turn->kind == TURN_MANUAL)
		SPI_commit();
	else
	{
		CommitTransactionCommand();
		SetCurrentStatementStartTimestamp();
		StartTransactionCommand();
	}
	XactIsoLevel = XACT_READ_COMMITTED;
}

static void
nap(long milliseconds)
{
	(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, milliseconds,
					 PG_WAIT_EXTENSION);
	ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
}

static bool
standbys_have(XLogRecPtr position)
{
	if (max_wal_senders == 0 || SyncRepStandbyNames == NULL || SyncRepStandbyNames[0] == '\0')
		return true;
	LWLockAcquire(SyncRepLock, LW_SHARED);

	bool flushed = WalSndCtl->lsn[SYNC_REP_WAIT_FLUSH] >= position;

	LWLockRelease(SyncRepLock);
	return flushed;
}

void
runner_commit(Runner *runner, Durability durability)
{
	bool wrote = TransactionIdIsValid(GetTopTransactionIdIfAny());

	become_caller(runner);
	if (durability != COMMIT_USUAL)
		set_setting("synchronous_commit", "off", GUC_ACTION_LOCAL);
	restart_transaction(runner->turn);
	if (wrote && durability == COMMIT_LOCAL)
		XLogFlush(XactLastCommitEnd);
	become_owner(runner);
}

/* Not the commit's own wait, because that one returns as if it had succeeded when cancelled. */
bool
runner_commit_everywhere(Runner *runner)
{
	TimestampTz end = GetCurrentTimestamp() + STANDBY_PATIENCE;
	bool confirmed;

	/* Gives the transaction a commit record, even if it wrote nothing. */
	(void) GetTopTransactionId();
	runner_commit(runner, COMMIT_LOCAL);
	runner_drop_snapshot();
	while (!(confirmed = standbys_have(XactLastCommitEnd)) && GetCurrentTimestamp() < end)
		nap(5);
	runner_take_snapshot();
	return confirmed;
}

bool
runner_wait_for_settling(Runner *runner, TimestampTz time)
{
	if (time - GetCurrentTimestamp() > LONGEST_SETTLING)
		return false;
	runner_commit(runner, COMMIT_USUAL);
	runner_drop_snapshot();
	for (TimestampTz now; (now = GetCurrentTimestamp()) < time;)
		nap(TimestampDifferenceMilliseconds(now, time));
	runner_take_snapshot();
	return true;
}

static bool
is_to_run(const FlowDef *def, const Turn *turn)
{
	if (def == NULL)
		return false;
	return turn->despite_pause ||
		   (def->pipeline.started && def->pipeline.schedule != SCHEDULE_MANUAL);
}

static FlowDef *
read_definition(const Turn *turn)
{
	FlowDef *def = gate_is_installed() ? definitions_find_flow(turn->flow) : NULL;

	if (!is_to_run(def, turn))
		return NULL;
	if (!SearchSysCacheExists1(AUTHOID, ObjectIdGetDatum(def->pipeline.owner)))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("the owner of \"%s\" was dropped", def->pipeline.name),
				errhint("Create it again to take it over."));
	return def;
}

bool
runner_open(Runner *runner, Turn *turn)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "autoloader turn", ALLOCSET_DEFAULT_SIZES);

	*runner = (Runner){.turn = turn, .context = context, .started_at = GetCurrentTimestamp()};
	restart_transaction(turn);
	PreventCommandIfReadOnly("a stream");
	MemoryContextSwitchTo(context);
	turn->due_at = DT_NOEND;
	runner->def = read_definition(turn);
	turn->withdrawn = runner->def == NULL;
	if (turn->withdrawn)
	{
		runner_close(runner);
		return false;
	}
	if (turn->notes.revision != runner->def->pipeline.revision)
		turn->notes = (FlowNotes){.revision = runner->def->pipeline.revision,
								  .listed_at = turn->notes.listed_at,
								  .open_claim = turn->notes.open_claim};
	become_owner(runner);
	return true;
}

void
runner_close(Runner *runner)
{
	if (runner->def != NULL)
		become_caller(runner);
	restart_transaction(runner->turn);

	/* CALL run is about to start over, and the change may not have committed yet. */
	if (runner->interrupted && runner->turn->kind == TURN_MANUAL)
		nap(DEFINITION_RETRY / 1000);
	MemoryContextSwitchTo(MemoryContextGetParent(runner->context));
	MemoryContextDelete(runner->context);
}

bool
runner_join_flow(Runner *runner)
{
	if (pipeline_hold(LOCK_TURN, runner->def->id, ShareLock, runner->turn->kind == TURN_MANUAL))
		return true;
	runner_due_by(runner, GetCurrentTimestamp() + DEFINITION_RETRY);
	return false;
}

void
runner_leave_flow(Runner *runner)
{
	pipeline_let_go(LOCK_TURN, runner->def->id, ShareLock);
}

/* The shared lock goes first, or two callers would wait for each other. */
void
runner_exclude_others(Runner *runner)
{
	runner_commit(runner, COMMIT_USUAL);
	runner_leave_flow(runner);
	runner_drop_snapshot();
	pipeline_hold(LOCK_TURN, runner->def->id, ExclusiveLock, true);
	runner_take_snapshot();
}

void
runner_admit_others(Runner *runner)
{
	pipeline_hold(LOCK_TURN, runner->def->id, ShareLock, true);
	pipeline_let_go(LOCK_TURN, runner->def->id, ExclusiveLock);
}

bool
runner_hold_definition(Runner *runner)
{
	const PipelineDef *pipeline = &runner->def->pipeline;

	if (pipeline_hold(LOCK_PIPELINE, pipeline->id, ShareLock, runner->turn->kind == TURN_MANUAL))
	{
		FlowDef *latest = definitions_find_flow(runner->def->id);

		if (latest != NULL && latest->pipeline.revision == pipeline->revision)
			return true;
		runner_let_go_definition(runner);
	}
	runner->interrupted = true;
	runner_due_by(runner, GetCurrentTimestamp() + DEFINITION_RETRY);
	return false;
}

void
runner_let_go_definition(Runner *runner)
{
	pipeline_let_go(LOCK_PIPELINE, runner->def->pipeline.id, ShareLock);
}

void
runner_fail(Runner *runner, ErrorData *error)
{
	runner->turn->failure = error_copy(error, MemoryContextGetParent(runner->context));
}

void
runner_due_by(Runner *runner, TimestampTz time)
{
	runner->turn->due_at = Min(runner->turn->due_at, time);
}

/* A session goes on showing its CALL. */
void
runner_report(const Runner *runner, const char *format, ...)
{
	char doing[TURN_TEXT_SIZE];
	char text[TURN_TEXT_SIZE];
	va_list arguments;

	if (runner->turn->kind == TURN_MANUAL)
		return;
	va_start(arguments, format);
	vsnprintf(doing, sizeof(doing), format, arguments);
	va_end(arguments);
	snprintf(text, sizeof(text), "autoloader: %s: %s", runner->def->name, doing);
	pgstat_report_activity(STATE_RUNNING, text);
}

/* Any role can listen, so there are no paths or errors in it. */
void
notify_listeners(const FlowDef *def, const char *event, const LoadTotals *totals)
{
	StringInfoData payload;

	initStringInfo(&payload);
	appendStringInfo(&payload, "{\"event\": \"%s\", \"stream\": ", event);
	escape_json(&payload, def->name);
	appendStringInfoString(&payload, ", \"target\": ");
	escape_json(&payload, quote_qualified_identifier(def->target_schema, def->target_name));
	if (totals != NULL)
		appendStringInfo(&payload,
						 ", \"files_loaded\": " INT64_FORMAT ", \"files_failed\": " INT64_FORMAT
						 ", \"rows_loaded\": " INT64_FORMAT,
						 totals->files_loaded, totals->files_failed, totals->rows.loaded);
	appendStringInfoChar(&payload, '}');
	Async_Notify("autoloader", payload.data);
}

void
note_text(char note[TURN_TEXT_SIZE], const char *message)
{
	strlcpy(note, message, pg_mbcliplen(message, (int) strlen(message), TURN_TEXT_SIZE - 1) + 1);
}

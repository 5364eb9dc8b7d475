/*
 * blame.c
 *	  How far a process's death counts against the files that it was working on.
 *
 * When one process crashes, the server stops all others with SIGQUIT.  A file that crashes its own
 * again and again would thus take down with it every file that is slow to load.  So a process that
 * gets SIGQUIT leaves an empty file as its alibi: shared memory is about to be wiped, and nothing
 * can commit.
 */
#include "postgres.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "access/xact.h"
#include "common/file_perm.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "utils/timestamp.h"

#include "pipeline/blame.h"

static char alibi[MAXPGPATH];
static volatile sig_atomic_t watching;
static struct sigaction usual_action;

static void
name_alibi(char *path, int64 work)
{
	snprintf(path, MAXPGPATH, PG_STAT_TMP_DIR "/autoloader.%u." INT64_FORMAT, MyDatabaseId, work);
}

static void
leave_alibi(int signal)
{
	if (watching)
		close(open(alibi, O_CREAT | O_WRONLY, pg_file_create_mode));
	sigaction(signal, &usual_action, NULL);
	raise(signal);
}

static void
unwatch_at_abort(XactEvent event, void *arg)
{
	if (event == XACT_EVENT_ABORT)
		blame_unwatch();
}

void
blame_watch(int64 work)
{
	static bool is_set_up = false;

	if (!is_set_up)
	{
		RegisterXactCallback(unwatch_at_abort, NULL);
		sigaction(SIGQUIT, &(struct sigaction){.sa_handler = leave_alibi}, &usual_action);
		is_set_up = true;
	}
	name_alibi(alibi, work);
	watching = true;
}

void
blame_unwatch(void)
{
	watching = false;
}

bool
blame_was_bystander(int64 work)
{
	char path[MAXPGPATH];

	name_alibi(path, work);
	return unlink(path) == 0;
}

int
blame_for_death(TimestampTz claim)
{
	if (blame_was_bystander(claim))
		return BLAME_BYSTANDER;
	return claim < PgStartTime ? BLAME_SERVER_LOST : BLAME_OWN;
}

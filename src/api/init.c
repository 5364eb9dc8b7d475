/*
 * init.c
 *	  What happens when the library is loaded.
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "utils/guc.h"

#include "base/fault.h"
#include "fdw/function.h"
#include "pipeline/tidy.h"
#include "store/store.h"
#include "worker/launcher.h"
#include "write/sink.h"

PG_MODULE_MAGIC;

void _PG_init(void); /* NOLINT(bugprone-reserved-identifier): the server chose the name */

static bool
asked_to_stop(void)
{
	return (QueryCancelPending || ProcDiePending) && INTERRUPTS_CAN_BE_PROCESSED();
}

void
_PG_init(void)
{
	interrupt_hook = asked_to_stop;
	function_scan_install();
	sink_define_settings();
	local_store_init();
	tidy_define_settings();
	runner_define_settings();
	launcher_init();
	MarkGUCPrefixReserved("autoloader");
}

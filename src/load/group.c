/*
 * group.c
 *	  The layout, scan and sink that a group of files shares.
 */
#include "postgres.h"

#include "commands/progress.h"
#include "utils/backend_progress.h"

#include "catalog/inbox.h"
#include "load/evolve.h"
#include "load/pour.h"
#include "scan/guard.h"

static bool
query_fits_table(void *arg)
{
	Group *group = arg;
	List *unmatched = evolve_unmatched_results(group->flow, &group->layout);

	if (unmatched != NIL && group->layout.mode != EVOLVE_NONE)
		evolve_refuse_result(group->flow, unmatched);
	return true;
}

/* A query may name a field, or give a column, that only this file brings. */
static Setback
open_layout(Group *group, const Task *task)
{
	const Flow *flow = group->flow;

	group->layout = layout_open(flow, RowExclusiveLock);
	if (load_history_owner(flow->relid) != group->owner)
		ereport(
			ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("table \"%s\" was attached or detached during the load", flow->target->relname),
			errhint("Try the load again."));
	group->rows_name_loads = schema_find_role(group->layout.input, COLUMN_LOAD_ID) >= 0;
	if (flow->query != NULL && !task->evolved &&
		(!group->layout.is_stored || guarded(query_fits_table, group) != NULL))
		return SETBACK_EVOLUTION;

	pgstat_progress_start_command(PROGRESS_COMMAND_COPY, flow->relid);
	pgstat_progress_update_param(PROGRESS_COPY_COMMAND, PROGRESS_COPY_COMMAND_FROM);
	pgstat_progress_update_param(PROGRESS_COPY_TYPE, PROGRESS_COPY_TYPE_FILE);
	return SETBACK_NONE;
}

static SinkHindsight *
next_hindsight(Group *group)
{
	Hindsights *hindsights = group->hindsights;

	if (group->sinks_opened == list_length(hindsights->list))
	{
		MemoryContext previous = MemoryContextSwitchTo(hindsights->context);
		SinkHindsight *hindsight = palloc0(sizeof(SinkHindsight));

		hindsight->context = hindsights->context;
		hindsights->list = lappend(hindsights->list, hindsight);
		MemoryContextSwitchTo(previous);
	}
	return list_nth(hindsights->list, group->sinks_opened++);
}

void
group_open_sink(Group *group)
{
	const Flow *flow = group->flow;
	MemoryContext previous = MemoryContextSwitchTo(group->context);
	SinkSpec sink = {
		.relid = flow->relid,
		.options = flow->options,
		.input = group->layout.input,
		.query = flow->query,
		.from_files = true,
		.reject =
			group->careful && flow->options->mode != PARSE_FAIL_FAST ? reject_refused_row : NULL,
		.arg = group,
		.hindsight = group->careful ? next_hindsight(group) : NULL,
		.expectations = flow->expectations,
		.drop = reject_dropped_row,
	};

	group->phase = PHASE_SETUP;
	if (flow->query != NULL)
		query_fits_table(group);
	group->sink = sink_open(&sink);
	MemoryContextSwitchTo(previous);
}

bool
group_close_sink(Group *group)
{
	group->phase = PHASE_FINISH;

	bool kept = group->sink == NULL || sink_close(group->sink);

	group->sink = NULL;
	group->phase = PHASE_SETUP;
	return kept;
}

Setback
group_open(Group *group, const Task *task)
{
	MemoryContext previous = MemoryContextSwitchTo(group->context);
	Setback setback = open_layout(group, task);

	if (setback == SETBACK_NONE)
	{
		ScanSpec scan = {
			.source = group->flow->source,
			.options = group->flow->options,
			.schema = group->layout.input,
			.evolution = layout_input_mode(&group->layout, group->flow),
			.reject = reject_record,
			.arg = group,
		};

		/* The sink first, as it tells which columns the scan may leave out. */
		if (group->flow->query == NULL || group->layout.is_stored)
			group_open_sink(group);
		group->scan = scan_begin(&scan);
	}
	MemoryContextSwitchTo(previous);
	return setback;
}

Setback
group_finish(Group *group)
{
	const Layout *layout = &group->layout;

	if (group->scan == NULL)
		return SETBACK_NONE;
	if (!group_close_sink(group))
		return SETBACK_HINDSIGHT;
	scan_end(group->scan);
	if (group->flow->options->merge_keys != NIL)
		inbox_announce(group->owner, INBOX_CHANGED);
	if (group->owner != group->flow->relid)
		history_note_partition(group->flow->relid);
	if (group->flow->query == NULL && !layout->is_stored)
		layout_store(layout, group->flow, "first seen", NULL);
	else if (!layout->is_stored && group->totals.rows.loaded > 0)
		target_begin_history(group->flow);
	else if (layout->input->learned)
		layout_store(layout, group->flow, NULL, NULL);
	pgstat_progress_end_command();
	return SETBACK_NONE;
}

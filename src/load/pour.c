/*
 * pour.c
 *	  One piece of one file into the table, with its ledger row, its load and its bad records.
 *
 * The file is claimed before its first row is written.  By then a small file has been read to its
 * end, so the claim is usually the only write to its ledger row.  Small files that are presumed new
 * are claimed together, after their rows: losing that race rolls the group back.
 */
#include "postgres.h"

#include "commands/progress.h"
#include "utils/backend_progress.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "load/pour.h"
#include "load/recipe.h"
#include "scan/raise.h"

static void
name_place(void *arg)
{
	const Group *group = arg;
	const char *url = printable(group->pour->task->file.url);
	int row = group->phase == PHASE_WRITE ? sink_current_row(group->sink) : -1;

	if (row >= 0)
		errcontext("loading \"%s\", line %lld", url, (long long) scan_row_line(group->scan, row));
	else if (group->phase != PHASE_READ)
		errcontext("loading \"%s\"", url);
}

static LoadedPart
part_so_far(const Pour *pour, int64 rows_coming)
{
	const ScanResult *read = scan_result(pour->group->scan);
	const LoadedPart *before = &pour->before;

	return (LoadedPart){
		.kind = PART_READ,
		.held_back = read->held_back,
		.file_id = pour->load.file_id,
		.identity = pour->task->file.identity,
		.size = pour->task->file.size,
		.hash = read->content_hash,
		.position = read->position,
		.records = before->records + read->records,
		.rows = {before->rows.loaded + pour->load.rows.loaded + rows_coming,
				 before->rows.rescued + read->rows_rescued - pour->rescues_refused,
				 before->rows.rejected + pour->load.rows.rejected},
	};
}

/* A load needs a row if anything may come to look for it by number, or the entry tells less. */
static bool
entry_tells_all(const Pour *pour, const LoadedPart *part)
{
	return !pour->group->rows_name_loads && part->file_id == pour->load.load_id &&
		   !part->held_back && part->rows.rescued == 0 && part->rows.rejected == 0 &&
		   pour->entry->stream_name == pour->load.stream_name;
}

static void
fill_entry(Pour *pour, LoadedPart part)
{
	LedgerEntry *entry = pour->entry;

	entry->is_load = entry_tells_all(pour, &part);
	entry->loaded = part;
	entry->committed_at = GetCurrentTimestamp();
	entry->state = part.held_back ? FILE_PENDING : FILE_INGESTED;
	if (part.held_back)
		entry->retry_at = Min(entry->file.modified, entry->committed_at) +
						  pour->group->flow->options->settle_time;
}

static bool
write_entry(Pour *pour, LoadedPart part)
{
	Phase phase = pour->group->phase;

	fill_entry(pour, part);
	pour->group->phase = PHASE_SETUP;
	pour->claimed = ledger_put(pour->group->ledger, pour->entry);
	pour->group->phase = phase;
	return pour->claimed;
}

static void
report_progress(const Pour *pour)
{
	const int which[] = {PROGRESS_COPY_BYTES_TOTAL, PROGRESS_COPY_BYTES_PROCESSED,
						 PROGRESS_COPY_TUPLES_PROCESSED, PROGRESS_COPY_TUPLES_EXCLUDED};
	const int64 values[] = {pour->task->file.size, scan_result(pour->group->scan)->bytes_read,
							pour->load.rows.loaded, pour->load.rows.rejected};

	pgstat_progress_update_multi_param(lengthof(which), which, values);
}

static bool
may_claim_later(const Pour *pour)
{
	return pour->group->presumes_new && !ItemPointerIsValid(&pour->entry->tid);
}

/* Sets "is_final" if the claim already says all there is to say. */
static Setback
pour_rows(Pour *pour, bool *is_final)
{
	Group *group = pour->group;
	ScanStatus status = SCAN_ROWS;

	group->phase = PHASE_READ;
	scan_open(group->scan, &pour->request);
	while (status == SCAN_ROWS)
	{
		Rows *rows;

		group->phase = PHASE_READ;
		status = scan_next(group->scan, &rows);
		if (status != SCAN_ROWS && status != SCAN_LAST_ROWS)
			return status == SCAN_NEEDS_EVOLUTION ? SETBACK_EVOLUTION
				   : status == SCAN_MISREAD		  ? SETBACK_MISREAD
												  : SETBACK_CONTINUED;

		*is_final = !pour->claimed && status == SCAN_LAST_ROWS;
		if (!pour->claimed && !(*is_final && may_claim_later(pour)) &&
			!write_entry(pour, part_so_far(pour, rows->count)))
			return SETBACK_OVERTAKEN;
		if (rows->count == 0)
			continue;
		if (group->sink == NULL)
			group_open_sink(group);

		group->phase = PHASE_WRITE;

		int64 rejected = pour->load.rows.rejected;
		int64 written = sink_put(group->sink, rows);

		*is_final &= written == rows->count && rejected == pour->load.rows.rejected;
		pour->load.rows.loaded += pour->repeating ? 0 : written;
		report_progress(pour);
	}
	group->phase = PHASE_SETUP;
	return SETBACK_NONE;
}

static uint64
delete_rows(Pour *pour, ArrayType *load_ids)
{
	pour->group->phase = PHASE_REPLACE;

	uint64 count = replace_delete_rows(pour->group->flow, load_ids);

	pour->group->phase = PHASE_SETUP;
	return count;
}

/*
 * An upsert goes first and only what it did not touch is deleted, which keeps identity values and
 * child rows.  A corrected row with a lower sequenceBy is among those, and takes a second pass.
 */
static Setback
pour_replacing(Pour *pour, bool *is_final)
{
	const Options *options = pour->group->flow->options;

	if (!write_entry(pour, pour->entry->loaded))
		return SETBACK_OVERTAKEN;

	ArrayType *load_ids = history_replace_loads(pour->group->history, pour->load.file_id);

	if (options->merge_keys == NIL)
	{
		if (!group_close_sink(pour->group))
			return SETBACK_HINDSIGHT;
		delete_rows(pour, load_ids);
		return pour_rows(pour, is_final);
	}

	Setback setback = pour_rows(pour, is_final);

	if (setback == SETBACK_NONE && !group_close_sink(pour->group))
		return SETBACK_HINDSIGHT;
	if (setback != SETBACK_NONE || delete_rows(pour, load_ids) == 0 || options->sequence_by == NIL)
		return setback;
	pour->repeating = true;
	return pour_rows(pour, is_final);
}

static void
begin_piece(Pour *pour, Action action)
{
	Group *group = pour->group;
	const Task *task = pour->task;
	LedgerEntry *entry = pour->entry;
	int64 load_id = history_next_load_id(group->history);

	if (action == ACTION_RESUME)
		pour->before = entry->loaded;
	pour->load = (LoadRecord){
		.load_id = load_id,
		.file_id = entry->loaded.file_id != 0 ? entry->loaded.file_id : load_id,
		.url = task->file.url,
		.stream_name = group->flow->stream_name,
	};
	pour->request = (ScanFile){
		.file = &task->file,
		.load_id = load_id,
		.resume = pour->before.position,
		.records_before = pour->before.records,
		.hold_back = is_unsettled(group, &task->file, entry),
		.fingerprint = true,
		.evolved = task->evolved,
		.survey_first = task->survey_first,
	};

	entry_touch(entry, group->flow, &task->file);
	entry->reload = false;
	entry->archived_at = 0;
	entry->archive_mode = NULL;
	entry->move_location = NULL;
}

static Jsonb *
recipe_for_shape(Group *group, const FileShape *shape)
{
	const FileShape *last = &group->recipe_shape;

	if (group->recipe == NULL || shape->is_untyped != last->is_untyped ||
		shape->is_xml != last->is_xml || shape->unnamed_fields != last->unnamed_fields)
		group->recipe = recipe_make(group->flow, shape, group->context);
	group->recipe_shape = *shape;
	return group->recipe;
}

static Setback
end_piece(Pour *pour, bool is_final)
{
	Group *group = pour->group;
	LoadTotals *totals = &group->totals;
	const ScanResult *read = scan_result(group->scan);
	RowCounts *rows = &pour->load.rows;

	if (pour->before.records == 0 && rows->rejected > 0 &&
		rows->rejected - pour->dropped >= read->records)
		reject_file(pour, "it holds only bad records");
	if (!pour->claimed)
	{
		fill_entry(pour, part_so_far(pour, 0));
		ledger_append(group->ledger, pour->entry);
	}
	else if (!is_final && !write_entry(pour, part_so_far(pour, 0)))
		return SETBACK_OVERTAKEN;
	rows->rescued = read->rows_rescued - pour->rescues_refused;
	if (rows->rescued > 0 || rows->rejected > 0)
		pour->load.recipe = recipe_for_shape(group, &read->shape);
	if (pour->entry->is_load)
		history_announce_load(group->history, &pour->load);
	else
		history_add_load(group->history, &pour->load);

	totals->files_loaded++;
	totals->files_deferred += read->held_back;
	totals->rows.loaded += rows->loaded;
	totals->rows.rescued += rows->rescued;
	totals->rows.rejected += rows->rejected;
	keep_first(&totals->first_rescue, group->context, read->first_rescue);
	keep_first(&totals->first_rejection, group->context, pour->first_rejection);
	return SETBACK_NONE;
}

Setback
pour_file(Group *group, const Task *task, LedgerEntry *entry, Action action)
{
	Setback setback = group->scan == NULL ? group_open(group, task) : SETBACK_NONE;

	if (setback != SETBACK_NONE)
		return setback;

	Pour pour = {
		.group = group,
		.task = task,
		.entry = entry,
		.last_rejected_row = -1,
		.scratch =
			AllocSetContextCreate(CurrentMemoryContext, "bad record", ALLOCSET_DEFAULT_SIZES),
	};
	ErrorContextCallback context = {error_context_stack, name_place, group};
	bool is_final = false;

	group->pour = &pour;
	error_context_stack = &context;
	begin_piece(&pour, action);
	setback =
		action == ACTION_REPLACE ? pour_replacing(&pour, &is_final) : pour_rows(&pour, &is_final);
	if (setback == SETBACK_NONE)
		setback = end_piece(&pour, is_final);
	error_context_stack = context.previous;
	group->pour = NULL;
	return setback;
}

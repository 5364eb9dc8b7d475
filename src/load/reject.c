/*
 * reject.c
 *	  Keeping the records of a file that its table does not get.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "load/pour.h"
#include "scan/guard.h"
#include "scan/raise.h"

/* How many rejections a dry run shows for each file. */
#define DRY_RUN_SAMPLES 10

void
reject_file(Pour *pour, const char *why)
{
	pour->group->phase = PHASE_READ;
	ereport(ERROR, errcode(ERRCODE_FILE_UNREADABLE),
			errmsg("could not load \"%s\": %s", printable(pour->task->file.url), why),
			errdetail("The first is %s", pour->first_rejection),
			errhint("The option \"dryRun\" shows more of them, and \"ignoreCorruptFiles\" goes on "
					"past the file."));
}

void
reject_record(void *arg, const BadRecord *record)
{
	Group *group = arg;
	Pour *pour = group->pour;
	const Options *options = group->flow->options;

	if (pour->repeating)
		return;

	MemoryContext previous = MemoryContextSwitchTo(pour->scratch);

	history_add_bad_record(group->history, &pour->load, record);
	pour->load.rows.rejected++;
	if (pour->first_rejection == NULL || options->dry_run)
	{
		char *text = psprintf("\"%s\", line %lld: %s%s%s", printable(pour->task->file.url),
							  (long long) record->line, record->reason, record->hint ? ". " : "",
							  record->hint ? record->hint : "");

		keep_first(&pour->first_rejection, MemoryContextGetParent(pour->scratch), text);
		if (options->dry_run && pour->load.rows.rejected <= DRY_RUN_SAMPLES)
		{
			MemoryContextSwitchTo(group->context);
			group->totals.samples = lappend(group->totals.samples, pstrdup(text));
		}
	}
	MemoryContextSwitchTo(previous);
	MemoryContextReset(pour->scratch);

	if (options->max_bad_records >= 0 &&
		pour->load.rows.rejected - pour->dropped > options->max_bad_records)
		reject_file(pour, psprintf("it has more bad records than \"maxBadRecords\" (%lld)",
								   (long long) options->max_bad_records));
}

void
reject_refused_row(void *arg, int row, const ErrorData *error)
{
	Group *group = arg;
	BadRecord record;

	if (group->flow->options->mode == PARSE_DROP_MALFORMED)
		return;
	scan_describe_row(group->scan, row, &record);

	/* A join can make several refused rows of one record. */
	if (record.row_number == group->pour->last_rejected_row)
		return;
	group->pour->last_rejected_row = record.row_number;

	MemoryContext previous = MemoryContextSwitchTo(group->pour->scratch);

	record.reason = error_summary(error);
	MemoryContextSwitchTo(previous);
	record.hint = record.was_rescued ? "A value of the record found no column that it fits." : NULL;
	group->pour->rescues_refused += record.was_rescued && !group->pour->repeating;
	reject_record(group, &record);
}

void
reject_dropped_row(void *arg, int row, const char *reason)
{
	Group *group = arg;
	BadRecord record;

	scan_describe_row(group->scan, row, &record);
	record.reason = reason;
	record.hint = NULL;
	group->pour->dropped += !group->pour->repeating;
	group->pour->rescues_refused += record.was_rescued && !group->pour->repeating;
	reject_record(group, &record);
}

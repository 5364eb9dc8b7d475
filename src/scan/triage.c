/*
 * triage.c
 *	  What becomes of records that cannot be parsed, values that do not fit, and stray fields.
 *
 * A clean batch costs one look at each record.  In any other, the records in trouble are marked
 * column by column and then dealt with one by one, in their order.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "scan/loader_columns.h"
#include "scan/raise.h"
#include "scan/scan_state.h"

#define PATH_KEY "_file_path"

typedef struct Triage
{
	FileScan *scan;
	Binding *binding;
	bool *troubled; /* a record */
	int *misfits;	/* the columns that have any */
	int misfit_count;
	int *strays; /* the fields that have any to keep */
	int stray_count;
	int rescued; /* the column for rescued data, or -1 */
	Member *members;
	Cell path;
} Triage;

static Cell
string_cell(const char *bytes, size_t length)
{
	return (Cell){
		.bytes = bytes, .length = (uint32) length, .kind = CELL_STRING, .flags = CELL_UNCLEAN};
}

static void
describe_record(FileScan *scan, int index, bool with_fields, BadRecord *bad)
{
	const Binding *binding = scan->feed->binding;
	const Record *record = &scan->feed->batch.records[index];

	*bad = (BadRecord){
		.line = record->line,
		.row_number = scan->first_row_number + index,
		.raw = record->raw,
		.raw_length = record->raw_length,
	};
	if (with_fields && record->error == NULL)
	{
		Member *members = scratch_alloc(binding->scratch, binding->present_count * sizeof(Member));
		int count = binding_record_members(binding, index, members);

		bad->fields = members_to_jsonb(members, count, binding->scratch);
	}
}

static int
record_of_row(const FileScan *scan, int row)
{
	return scan->records == NULL ? row : scan->records[row];
}

void
scan_describe_row(FileScan *scan, int row, BadRecord *record)
{
	MemoryContext caller = MemoryContextSwitchTo(scan->feed->scratch->context);
	int rescued = schema_find_role(scan->spec.schema, COLUMN_RESCUED);

	describe_record(scan, record_of_row(scan, row), true, record);
	record->was_rescued = rescued >= 0 && scan->rows.columns[rescued].states != NULL &&
						  scan->rows.columns[rescued].states[row] == VALUE_PRESENT;
	MemoryContextSwitchTo(caller);
}

int64
scan_row_line(const FileScan *scan, int row)
{
	if (row < 0 || row >= scan->rows.count)
		return 0;
	return scan->feed->batch.records[record_of_row(scan, row)].line;
}

static bool
is_misfit(const Triage *triage, int column, int record)
{
	return triage->scan->rows.columns[column].states[record] == VALUE_MISFIT;
}

/* The first thing that is wrong with a record. */
static const char *
explain(const Triage *triage, int index, const char **hint)
{
	FileScan *scan = triage->scan;
	const Record *record = &scan->feed->batch.records[index];

	*hint = NULL;
	if (record->error != NULL)
		return printable(record->error);
	for (int i = 0; i < triage->misfit_count; i++)
	{
		int column = triage->misfits[i];

		if (is_misfit(triage, column, index))
			return psprintf("column \"%s\": %s", scan->spec.schema->columns[column].name,
							converter_explain(scan_converter(scan, column),
											  &triage->binding->columns[column].cells[index],
											  &scan->columns[column].spelling, hint));
	}

	const int *stray = triage->strays;

	while (!cell_has_value(&triage->binding->fields[*stray].strays[index]))
		stray++;
	return psprintf("field \"%s\" has no column", triage->binding->fields[*stray].key);
}

static char *
place_of(const FileScan *scan, int index)
{
	const Record *record = &scan->feed->batch.records[index];
	char *place = psprintf("\"%s\", %s %lld", printable(scan->file.file->url),
						   record->raw != NULL ? "line" : "record", (long long) record->line);

	return record->error != NULL && record->error_column > 0
			   ? psprintf("%s, column %u", place, record->error_column)
			   : place;
}

static const char *
ways_past(const Triage *triage, bool is_broken)
{
	const ScanSpec *spec = &triage->scan->spec;

	if (spec->options->mode == PARSE_FAIL_FAST)
		return "Without the option \"mode\": \"FAILFAST\", such records can be set aside.";
	if (is_broken && !spec->is_read)
		return "To drop such records, set the option \"mode\" to \"DROPMALFORMED\".";
	return "To keep what does not fit, add a column \"_rescued_data jsonb\". To drop such records, "
		   "set the option \"mode\" to \"DROPMALFORMED\".";
}

static __attribute__((noreturn)) void
raise_bad_record(const Triage *triage, int index)
{
	bool is_broken = triage->scan->feed->batch.records[index].error != NULL;
	const char *hint;
	const char *reason = explain(triage, index, &hint);

	ereport(ERROR,
			errcode(is_broken ? ERRCODE_FILE_UNREADABLE : ERRCODE_INVALID_TEXT_REPRESENTATION),
			errmsg("could not read %s: %s", place_of(triage->scan, index), reason),
			errhint("%s%s%s", hint ? hint : "", hint ? " " : "", ways_past(triage, is_broken)));
	pg_unreachable();
}

static void
reject(const Triage *triage, int index)
{
	const ScanSpec *spec = &triage->scan->spec;
	BadRecord bad;

	if (spec->options->mode == PARSE_DROP_MALFORMED)
		return;
	if (spec->options->mode == PARSE_FAIL_FAST || spec->reject == NULL)
		raise_bad_record(triage, index);
	describe_record(triage->scan, index, true, &bad);
	bad.reason = explain(triage, index, &bad.hint);
	spec->reject(spec->arg, &bad);
}

static Member
rescued_member(const BoundField *field, int index)
{
	const char *label = strcmp(field->label, PATH_KEY) == 0 ? PATH_KEY " (2)" : field->label;

	return (Member){label, field->is_escaped, field->cells[index]};
}

static int
gather_members(const Triage *triage, int index)
{
	const Binding *binding = triage->binding;
	const Record *record = &triage->scan->feed->batch.records[index];
	Member *next = triage->members;

	if (record->error != NULL)
		*next++ = (Member){"_error", false, string_cell(record->error, strlen(record->error))};
	if (record->error != NULL && record->raw != NULL)
		*next++ = (Member){"_corrupt_record", false, string_cell(record->raw, record->raw_length)};
	for (int i = 0; i < triage->misfit_count; i++)
	{
		const BoundColumn *column = &binding->columns[triage->misfits[i]];
		int field = column->fields != NULL ? column->fields[index] : column->field;

		if (is_misfit(triage, triage->misfits[i], index))
			*next++ = rescued_member(&binding->fields[field], index);
	}
	for (int i = 0; i < triage->stray_count; i++)
	{
		const BoundField *field = &binding->fields[triage->strays[i]];

		if (cell_has_value(&field->strays[index]))
			*next++ = rescued_member(field, index);
	}
	*next++ = (Member){PATH_KEY, false, triage->path};
	return (int) (next - triage->members);
}

static void
store_rescued(const Triage *triage, int index)
{
	FileScan *scan = triage->scan;
	const Schema *schema = scan->spec.schema;
	Jsonb *data =
		members_to_jsonb(triage->members, gather_members(triage, index), scan->feed->scratch);

	for (int i = triage->rescued; i < schema->count; i++)
	{
		RowsColumn *out = &scan->rows.columns[i];

		if (schema->columns[i].role == COLUMN_RESCUED && out->values != NULL)
		{
			out->values[index] = loader_column_cast(&schema->columns[i], JsonbPGetDatum(data));
			out->states[index] = VALUE_PRESENT;
		}
	}
}

static void
rescue(const Triage *triage, int index)
{
	FileScan *scan = triage->scan;

	if (scan->result.rows_rescued++ == 0 && !scan->spec.is_read)
	{
		const char *hint;
		const char *reason = explain(triage, index, &hint);

		scan->result.first_rescue = MemoryContextStrdup(
			scan->feed->file_context, psprintf("%s: %s%s%s", place_of(scan, index), reason,
											   hint ? ". " : "", hint ? hint : ""));
	}
	if (!scan->spec.schema->columns[triage->rescued].unneeded)
		store_rescued(triage, index);
	for (int i = 0; i < triage->misfit_count; i++)
	{
		if (is_misfit(triage, triage->misfits[i], index))
			scan->rows.columns[triage->misfits[i]].states[index] = VALUE_NULL;
	}
}

static bool
can_rescue(const Triage *triage, int index)
{
	const ScanSpec *spec = &triage->scan->spec;

	return triage->rescued >= 0 && (triage->scan->feed->batch.records[index].error == NULL ||
									(spec->is_read && spec->options->mode == PARSE_PERMISSIVE));
}

static bool
mark_misfits(Triage *triage, int count)
{
	const FileScan *scan = triage->scan;

	for (int i = 0; i < scan->spec.schema->count; i++)
	{
		if (scan->columns[i].misfits == 0)
			continue;
		triage->misfits[triage->misfit_count++] = i;
		for (int j = 0; j < count; j++)
			triage->troubled[j] |= scan->rows.columns[i].states[j] == VALUE_MISFIT;
	}
	return triage->misfit_count > 0;
}

static bool
mark_strays(Triage *triage, int count)
{
	const Binding *binding = triage->binding;

	for (int i = 0; triage->scan->spec.evolution != EVOLVE_NONE && i < binding->present_count; i++)
	{
		const Cell *strays = binding->fields[binding->present[i]].strays;

		if (strays == NULL)
			continue;
		triage->strays[triage->stray_count++] = binding->present[i];
		for (int j = 0; j < count; j++)
			triage->troubled[j] |= cell_has_value(&strays[j]);
	}
	return triage->stray_count > 0;
}

static bool
mark_broken(Triage *triage, int count)
{
	const Record *records = triage->scan->feed->batch.records;
	bool any = false;

	for (int i = 0; i < count; i++)
	{
		triage->troubled[i] = records[i].error != NULL;
		any |= triage->troubled[i];
	}
	return any;
}

static void
keep_rows(FileScan *scan, uint16 *records, int count)
{
	for (int i = 0; i < scan->spec.schema->count; i++)
	{
		RowsColumn column = scan->rows.columns[i];

		for (int j = 0; column.values != NULL && j < count; j++)
		{
			column.values[j] = column.values[records[j]];
			column.states[j] = column.states[records[j]];
		}
	}
	scan->rows.count = count;
	scan->records = records;
}

/* A read may leave its rescued data unread; a load that does not store it has lost it. */
static int
find_rescued_column(const ScanSpec *spec)
{
	int column = schema_find_role(spec->schema, COLUMN_RESCUED);

	return column >= 0 && spec->schema->columns[column].unneeded && !spec->is_read ? -1 : column;
}

static void
settle_troubled(Triage *triage, int count)
{
	FileScan *scan = triage->scan;
	Scratch *scratch = scan->feed->scratch;
	uint16 *kept = scratch_alloc(scratch, count * sizeof(uint16));
	int kept_count = 0;
	const char *path = printable(scan->file.file->url);

	path = pg_server_to_any(path, (int) strlen(path), PG_UTF8);
	triage->path = string_cell(path, strlen(path));
	triage->rescued = find_rescued_column(&scan->spec);
	triage->members =
		scratch_alloc(scratch, (triage->misfit_count + triage->stray_count + 3) * sizeof(Member));
	for (int i = 0; i < count; i++)
	{
		if (triage->troubled[i] && !can_rescue(triage, i))
		{
			reject(triage, i);
			continue;
		}
		if (triage->troubled[i])
			rescue(triage, i);
		kept[kept_count++] = (uint16) i;
	}
	if (kept_count < count)
		keep_rows(scan, kept, kept_count);
}

void
triage_rows(FileScan *scan)
{
	Scratch *scratch = scan->feed->scratch;
	int count = scan->rows.count;
	Triage triage = {
		.scan = scan,
		.binding = scan->feed->binding,
		.troubled = scratch_alloc(scratch, count * sizeof(bool)),
		.misfits = scratch_alloc(scratch, scan->spec.schema->count * sizeof(int)),
		.strays = scratch_alloc(scratch, scan->feed->binding->present_count * sizeof(int)),
	};
	bool any = mark_broken(&triage, count);

	any |= mark_misfits(&triage, count);
	any |= mark_strays(&triage, count);
	if (any)
		settle_troubled(&triage, count);
}

/*
 * scan.c
 *	  Files to typed rows: the order of the steps, and what ends a file early.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/memutils.h"

#include "scan/loader_columns.h"
#include "scan/raise.h"
#include "scan/scan_state.h"

/* Bounds stay bounds only if converting keeps the order: 9 and 10 are otherwise as text. */
static bool
keeps_order(CellKind kind, Oid type)
{
	switch (kind)
	{
		case CELL_INT:
		case CELL_DECIMAL:
		case CELL_NUMBER:
		case CELL_FLOAT4:
		case CELL_FLOAT8:
			return type == INT2OID || type == INT4OID || type == INT8OID || type == NUMERICOID ||
				   type == FLOAT4OID || type == FLOAT8OID;
		case CELL_STRING:
			return type == TEXTOID || type == VARCHAROID;
		case CELL_BOOL:
			return type == BOOLOID;
		case CELL_DATE:
			return type == DATEOID || type == TIMESTAMPOID;
		case CELL_TIME:
			return type == TIMEOID;
		case CELL_TIMESTAMP:
			return type == TIMESTAMPOID;
		case CELL_TIMESTAMPTZ:
			return type == TIMESTAMPTZOID;
		case CELL_UUID:
			return type == UUIDOID;
		default:
			return false;
	}
}

static bool
bounds_may_match(void *arg, int index, const Cell *min, const Cell *max)
{
	FileScan *scan = arg;
	const Column *column = &scan->spec.schema->columns[index];
	Cell bounds[2] = {*min, *max};
	Datum values[2];
	uint8 states[2];

	if (column->unneeded || !keeps_order(min->kind, column->type) ||
		!keeps_order(max->kind, column->type) ||
		converter_run(scan_converter(scan, index), bounds, 2, &(SpellingState){.surveyed = true},
					  &scan->feed->scratch->arena, &(RowsColumn){values, states}) != 0 ||
		states[0] != VALUE_PRESENT || states[1] != VALUE_PRESENT)
		return true;
	return scan->spec.may_match(scan->spec.arg, index, values[0], values[1]);
}

/* Only for reads: a load's bad record must show all of its fields. */
static bool
read_wants(void *arg, const BoundField *field)
{
	const ScanSpec *spec = &((FileScan *) arg)->spec;

	return field->match.column < 0 ? spec->evolution != EVOLVE_NONE
								   : !spec->schema->columns[field->match.column].unneeded;
}

FileScan *
scan_begin(const ScanSpec *spec)
{
	loader_columns_check(spec->schema);

	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "autoloader scan", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	FileScan *scan = palloc0(sizeof(FileScan));

	scan->spec = *spec;
	scan->context = context;
	scan->columns = palloc0(spec->schema->count * sizeof(ScanColumn));
	scan->rows.columns = palloc0(spec->schema->count * sizeof(RowsColumn));
	scan->feed = feed_create(spec->source, spec->options, spec->schema);
	scan->feed->may_match = spec->may_match != NULL ? bounds_may_match : NULL;
	scan->feed->wants = spec->is_read ? read_wants : NULL;
	scan->feed->arg = scan;
	scan->feed->takes_lists = spec->evolution != EVOLVE_ADD_AND_WIDEN;
	MemoryContextSwitchTo(caller);
	return scan;
}

void
scan_open(FileScan *scan, const ScanFile *file)
{
	const Schema *schema = scan->spec.schema;

	scan->file = *file;
	scan->file.file = &scan->feed->file;
	scan->fault.kind = FAULT_NONE;
	scan->fault.line = scan->fault.column = 0;
	scan->fault.hint[0] = '\0';
	scan->has_good_record = scan->wants_evolution = false;
	scan->has_match = file->records_before > 0;
	scan->result = (ScanResult){0};
	scan->rows.count = 0;
	for (int i = 0; i < schema->count; i++)
		scan->columns[i].spelling = (SpellingState){.remembered = schema->columns[i].spelling};

	/* A fault waits for scan_next(), which has a status to give. */
	if (feed_open(scan->feed, file, &scan->fault) && file->survey_first)
		survey_spelling(scan);
}

/* Ends the file for its fault or, if it has none, for a misreading. */
static ScanStatus
give_up(FileScan *scan)
{
	Fault *fault = &scan->fault;

	scan->rows.count = 0;
	if (fault->kind == FAULT_NONE)
		return SCAN_MISREAD;
	if (fault->kind == FAULT_CONTINUED)
		return SCAN_CONTINUED;
	if (!scan->spec.is_read || !fault_is_ignored(fault, scan->spec.options))
		fault_raise(fault, scan->file.file->url);
	ereport(WARNING, errcode(ERRCODE_FILE_UNREADABLE),
			errmsg("skipping the rest of \"%s\": %s", printable(scan->file.file->url),
				   printable(fault->message)));
	feed_close(scan->feed);
	return SCAN_LAST_ROWS;
}

/* Bytes that make no sense are not the file's fault if it changed under the reader. */
static ScanStatus
give_up_reading(FileScan *scan)
{
	MeteredInput *input = &scan->feed->input;
	Fault second = {0};

	if (scan->fault.kind == FAULT_CORRUPT && scan->file.fingerprint &&
		metered_was_modified(input) &&
		!metered_fingerprint(input, &scan->result.content_hash, &second))
		scan->fault = second;
	return give_up(scan);
}

/* False, with a fault, once it is clear that none of the file's fields has a column. */
static bool
check_match(FileScan *scan)
{
	const Binding *binding = scan->feed->binding;
	const Batch *batch = &scan->feed->batch;

	if (scan->has_match || binding_matches(binding, NULL) || !binding_expects_fields(binding))
		return scan->has_match = true;
	for (int i = 0; i < batch->count && !scan->has_good_record; i++)
		scan->has_good_record = batch->records[i].error == NULL;
	if (!scan->has_good_record || binding->count == binding->first_own ||
		!(batch->last || binding->uniform))
		return true;

	const BoundField *first = &binding->fields[binding->first_own];

	fault_set(&scan->fault, FAULT_CORRUPT,
			  "none of its fields, such as \"%.100s\", matches a column", first->label);
	if (scan->feed->reader->format == FORMAT_CSV)
		return fault_hint(&scan->fault, "If the file has no header, set the option \"header\" to "
										"false; if lines stand above it, set \"skipRows\". "
										"infer_schema() shows a file's fields.");
	return fault_hint(&scan->fault, "infer_schema() shows a file's fields.");
}

/* The first field with a value that a new column would take, and that value's record. */
static const BoundField *
find_new_field(const Feed *feed, int *record)
{
	const Binding *binding = feed->binding;

	for (int i = 0; i < binding->present_count; i++)
	{
		const BoundField *field = &binding->fields[binding->present[i]];

		if (field->strays == NULL || field->match.miscased)
			continue;
		for (*record = 0; *record < feed->batch.count; ++*record)
		{
			if (cell_has_value(&field->strays[*record]))
				return field;
		}
	}
	return NULL;
}

static bool
may_evolve(const FileScan *scan)
{
	return !scan->file.evolved &&
		   (scan->spec.evolution == EVOLVE_ADD || scan->spec.evolution == EVOLVE_ADD_AND_WIDEN);
}

static bool
check_new_fields(FileScan *scan)
{
	const BoundField *field;
	int record;

	if (scan->spec.evolution != EVOLVE_FAIL && !may_evolve(scan))
		return true;
	if (may_evolve(scan) && scan->feed->batch.count > 0 && schema_is_provisional(scan->spec.schema))
		return scan->wants_evolution = true;
	if ((field = find_new_field(scan->feed, &record)) == NULL)
		return true;
	if (may_evolve(scan))
		return scan->wants_evolution = true;
	fault_set(&scan->fault, FAULT_CORRUPT, "%s \"%.200s\" has no column",
			  field->kind == FIELD_FOLDER ? "folder" : "field", field->label);
	scan->fault.line = scan->feed->batch.records[record].line;
	return fault_hint(&scan->fault,
					  "Add a column for it or a column \"_rescued_data jsonb\", or set the option "
					  "\"schemaEvolutionMode\" to \"addNewColumns\", or to \"none\" to drop it.");
}

static void
settle_types(Schema *schema)
{
	for (int i = 0; i < schema->count; i++)
	{
		schema->learned |= schema->columns[i].provisional;
		schema->columns[i].provisional = false;
	}
}

static ScanStatus
finish_file(FileScan *scan)
{
	Feed *feed = scan->feed;

	if (scan->file.fingerprint && scan->file.reader == NULL &&
		!metered_fingerprint(&feed->input, &scan->result.content_hash, &scan->fault))
		return give_up(scan);
	scan->result.shape = (FileShape){
		.is_untyped = feed->reader->format == FORMAT_CSV || feed->reader->format == FORMAT_XML,
		.is_xml = feed->reader->format == FORMAT_XML,
		.unnamed_fields = feed->reader->positional ? feed->reader->field_count : 0,
	};
	scan->result.position = feed->reader->position;
	scan->result.held_back = feed->reader->held_back;
	metered_close(&feed->input);

	/* What a read gives must not depend on the order of its files. */
	if (!scan->spec.is_read)
	{
		binding_learn(feed->binding);
		remember_spelling(scan);
		if (scan->result.records > 0)
			settle_types(scan->spec.schema);
	}
	return SCAN_LAST_ROWS;
}

/* A file gets new columns only once it has shown, by filling an old one, that it belongs here. */
static bool
read_batch(FileScan *scan)
{
	Feed *feed = scan->feed;

	do
	{
		scan->first_row_number = scan->file.records_before + scan->result.records + 1;
		if (!feed_next(feed, &scan->fault) || !check_match(scan) || !check_new_fields(scan))
			return false;
		scan->result.records += feed->batch.count;
		scan->result.bytes_read = feed->input.bytes_read;
		scan->result.groups_skipped = feed->reader->groups_skipped;
	} while (scan->wants_evolution && !scan->has_match && !feed->batch.last);
	return true;
}

static ScanStatus
make_rows(FileScan *scan)
{
	if (!fill_rows(scan))
		return give_up_reading(scan);
	if (scan->spec.evolution == EVOLVE_ADD_AND_WIDEN && may_evolve(scan) &&
		fill_wants_widening(scan))
		return SCAN_NEEDS_EVOLUTION;
	triage_rows(scan);
	return scan->feed->batch.last ? finish_file(scan) : SCAN_ROWS;
}

ScanStatus
scan_next(FileScan *scan, Rows **rows)
{
	*rows = &scan->rows;
	scan->rows.count = 0;
	scan->records = NULL;
	if (scan->fault.kind != FAULT_NONE || !read_batch(scan))
		return give_up_reading(scan);
	if (scan->wants_evolution)
		return SCAN_NEEDS_EVOLUTION;

	MemoryContext caller = MemoryContextSwitchTo(scan->feed->scratch->context);
	ScanStatus status = make_rows(scan);

	MemoryContextSwitchTo(caller);
	return status;
}

MemoryContext
scan_batch_context(const FileScan *scan)
{
	return scan->feed->scratch->context;
}

const ScanResult *
scan_result(const FileScan *scan)
{
	return &scan->result;
}

void
scan_end(FileScan *scan)
{
	MemoryContextDelete(scan->context);
}

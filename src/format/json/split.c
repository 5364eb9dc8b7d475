/*
 * split.c
 *	  Finding the records in JSON text, however they are laid out.
 *
 * Records follow one another with any space between them, or are the elements of top-level arrays.
 * A step that needs more text consumes nothing that it has not settled, so it can be taken again.
 */
#include "format/json/split.h"

#include <inttypes.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Damage may make us read a file this many times over, and this much besides. */
#define MAX_REREADS 16
#define MAX_REREAD_EXCESS (64 * (int64_t) MEGABYTE)

static bool
starts_with(const char *at, const char *prefix)
{
	return *at == *prefix && strncmp(at, prefix, strlen(prefix)) == 0;
}

/* Consumes text that the lexer has been over. */
static void
consume_lexed(JsonReader *json, const char *end)
{
	const JsonLexer *lexer = &json->parser.lexer;

	if (lexer->line_ends > 0)
	{
		json->line += lexer->line_ends;
		json->line_offset = offset_of(json, lexer->line_start);
	}
	json->window.start = end - json->window.data;
}

static void
consume_counting_lines(JsonReader *json, const char *end)
{
	for (const char *at = unread(json); at < end; at++)
	{
		if (json_ends_line(at))
		{
			json->line++;
			json->line_offset = offset_of(json, at + 1);
		}
	}
	json->window.start = end - json->window.data;
}

static Step
fail_as_truncated(const JsonReader *json, const char *inside, Fault *fault)
{
	fault_set(fault, FAULT_TRUNCATED, "file ends inside %s", inside);
	fault_hint(fault, "The file may be cut off, or still being written.");
	fault->line = json->line;
	return STEP_FAULT;
}

static void
finish(JsonReader *json)
{
	json->finished = true;
	json->reader.position.offset = offset_of(json, unread(json));
	json->reader.position.line = json->line - 1;
}

static Step
hold_back_rest(JsonReader *json)
{
	json->reader.held_back = true;
	json->reader.position.ending = ENDING_CLOSED;
	finish(json);
	return STEP_DONE;
}

/* The length of the punctuation here, if it only parts records. */
static size_t
take_punctuation(JsonReader *json, const char *at)
{
	JsonLayout *layout = &json->layout;

	if (json->arrays_hold_records && *at == (layout->in_array ? ']' : '['))
	{
		layout->in_array = !layout->in_array;
		return 1;
	}
	if (starts_with(at, layout->separator))
		return strlen(layout->separator);
	return *at == ',' ? 1 : starts_with(at, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
}

/* Consumes all up to the next record, or to the end of the file. */
static Step
skip_gap(JsonReader *json, Fault *fault)
{
	for (;;)
	{
		JsonLexer *lexer = restart_lexer(json);
		const char *at = unread(json);

		/* JSON lines, the most common case by far. */
		if (at[0] == '\n' && at[1] == '{')
		{
			lexer->line_ends = 1;
			lexer->line_start = ++at;
		}
		else if (needs_more(json, at = json_skip_space(lexer, at)))
			return STEP_NEEDS_MORE;
		else if (lexer->in_comment)
			return fail_as_truncated(json, "a comment", fault);
		if (lexer->line_ends > 0)
			json->layout.indent = at - lexer->line_start;
		consume_lexed(json, at);

		size_t length = *at == '{' ? 0 : take_punctuation(json, at);

		if (length == 0)
			return STEP_DONE;
		json->window.start += length;
	}
}

/*
 * Text after a value on its line shows that it was only the start of something broken.  Returns
 * the place that settles it, with the lexer's error set if that is so.
 */
static const char *
check_sequel(JsonReader *json, const char *start, const char *at)
{
	JsonLexer *lexer = &json->parser.lexer;
	bool in_array = json->layout.in_array;

	if (*at == '\n' || (in_array && *at == ','))
		return at;
	at += strspn(at, " \t");
	if (*at == ',' && !in_array)
		at += 1 + strspn(at + 1, " \t");

	bool ends = at == lexer->end || json_is_space(*at) || starts_with(at, json->layout.separator) ||
				(in_array && (*at == ',' || *at == ']')) ||
				(json_is_nested(start) && (*at == *start || starts_with(at, BYTE_ORDER_MARK))) ||
				(lexer->syntax.comments && (starts_with(at, "//") || starts_with(at, "/*")));

	if (!ends)
		json_fail(lexer, at, "unexpected text after the record");
	return at;
}

/* Says what the lexer found wrong with the record that ends here, and consumes it. */
static void
describe_error(JsonReader *json, const char *end, Record *record)
{
	const JsonLexer *lexer = &json->parser.lexer;
	bool incomplete = lexer->error_at >= end && !json->layout.in_array;

	consume_counting_lines(json, lexer->error_at < end ? lexer->error_at : end);
	record->error_column = (uint32_t) (offset_of(json, unread(json)) - json->line_offset + 1);
	record->error = incomplete ? "JSON record is incomplete" : lexer->error;
	if (json->line != record->line)
		record->error = arena_printf(&json->parser.stage.arena, "%s, on line %" PRId64,
									 record->error, json->line);
	else if (incomplete && json->layout.lines_only)
		record->error = "JSON record does not end on its line, and \"multiLine\" is false";
	consume_counting_lines(json, end);
}

static Step
take_broken_record(JsonReader *json, Fault *fault)
{
	const char *start = unread(json);
	const char *error_at = json->parser.lexer.error_at;
	JsonExtent extent = json_find_extent(start, text_end(json), &json->layout);
	Record record = {json->line, start, .raw_length = (uint32_t) (extent.end - start)};
	ReadEnding ending = ENDING_CLOSED;

	if (needs_more(json, error_at) || needs_more(json, extent.examined))
		return STEP_NEEDS_MORE;
	if (extent.unfinished && extent.end + strspn(extent.end, " \t\r\n") == text_end(json))
		ending = ENDING_OPEN_RECORD;
	else if (extent.end == text_end(json))
		ending = ENDING_OPEN_LINE;
	if (json->hold_back && !json->layout.in_array &&
		(ending != ENDING_CLOSED || (error_at == text_end(json) && !json->layout.lines_only)))
		return hold_back_rest(json);
	json->reread += (error_at > extent.examined ? error_at : extent.examined) - extent.end;
	if (offset_of(json, error_at) > json->failed_until)
		json->failed_until = offset_of(json, error_at);
	json->reader.position.ending = ending;
	describe_error(json, extent.end, &record);
	stage_begin_record(&json->parser.stage);
	if (record.error == NULL)
		fault_out_of_memory(fault);
	else if (stage_end_record(&json->parser.stage, &record, fault))
		return STEP_DONE;
	return STEP_FAULT;
}

/*
 * An unclosed record can take the next ones for its values before it fails.  Each of those is kept
 * to its own extent, or a run of unclosed records would be read over and over.
 */
static const char *
parse_within_extent(JsonReader *json, const JsonExtent *extent, Fault *fault)
{
	char *stop = unread(json) + (extent->end - unread(json));
	char hidden = *stop;

	*stop = '\0';
	json->parser.lexer.end = stop;

	const char *end = json_parse_record(&json->parser, unread(json), fault);

	*stop = hidden;
	json->reread += end != NULL ? extent->examined - end : 0;
	json->parser.lexer.end = text_end(json);
	return end;
}

static Step
take_parsed_record(JsonReader *json, const char *end, Fault *fault)
{
	const char *start = unread(json);
	JsonLexer *lexer = &json->parser.lexer;
	Record record = {json->line, start, .raw_length = (uint32_t) (end - start)};

	if (needs_more(json, check_sequel(json, start, end)))
		return STEP_NEEDS_MORE;
	if (json->layout.lines_only && lexer->line_ends > 0)
		json_fail(lexer, end, "JSON record does not end on its line");
	if (lexer->error != NULL)
		return take_broken_record(json, fault);

	/* A number at the very end may yet get more digits. */
	bool open = end == text_end(json) && end[-1] >= '0' && end[-1] <= '9';

	if (open && json->hold_back && !json->layout.in_array)
		return hold_back_rest(json);
	json->reader.position.ending = open ? ENDING_OPEN_LINE : ENDING_CLOSED;
	json->layout.seen_lines = lexer->line_ends == 0;
	consume_lexed(json, end);
	return stage_end_record(&json->parser.stage, &record, fault) ? STEP_DONE : STEP_FAULT;
}

static Step
take_record(JsonReader *json, Fault *fault)
{
	JsonLexer *lexer = restart_lexer(json);
	const char *end;

	if (offset_of(json, unread(json)) < json->failed_until)
	{
		JsonExtent extent = json_find_extent(unread(json), text_end(json), &json->layout);

		if (json->reread > MAX_REREADS * json->failed_until + MAX_REREAD_EXCESS)
		{
			fault_set(fault, FAULT_CORRUPT, "file is too damaged to tell its JSON records apart");
			fault->line = json->line;
			return STEP_FAULT;
		}

		if (needs_more(json, extent.examined))
			return STEP_NEEDS_MORE;
		end = parse_within_extent(json, &extent, fault);
	}
	else
		end = json_parse_record(&json->parser, unread(json), fault);

	if (end != NULL)
		return take_parsed_record(json, end, fault);
	if (lexer->out_of_memory)
		fault_out_of_memory(fault);
	else if (lexer->error != NULL)
		return take_broken_record(json, fault);
	return STEP_FAULT;
}

Step
json_take_next(JsonReader *json, Fault *fault)
{
	Step step = skip_gap(json, fault);

	if (step != STEP_DONE)
		return step;
	if (unread(json) < text_end(json))
		return take_record(json, fault);
	if (json->layout.in_array)
		return fail_as_truncated(json, "its top-level JSON array", fault);
	finish(json);
	return STEP_DONE;
}

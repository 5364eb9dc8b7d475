/*
 * json.c
 *	  The JSON reader.
 *
 * Records are parsed where they lie in the window.  One that reaches the window's end is parsed
 * again after a refill, and since cells point into the window, a refill ends the batch.
 */
#include <stdlib.h>

#include "format/json/split.h"

/* RFC 7464 puts this before each record. */
#define RECORD_SEPARATOR "\x1e"

/* The lexer judges no token by more bytes than this. */
#define MAX_TOKEN_LOOKAHEAD 16

/* An array that is still open after this much is the file's frame, and not a record. */
#define MAX_FIRST_ARRAY_RECORD MEGABYTE

#define MAX_TITLE_BYTES 4096

static bool
refill(JsonReader *json, Fault *fault)
{
	if (window_refill(&json->window, fault))
		return true;
	fault->line = json->line;
	return false;
}

static bool
fill_stage(JsonReader *json, Fault *fault)
{
	Window *window = &json->window;
	Stage *stage = &json->parser.stage;
	int64_t limit = offset_of(json, unread(json)) + (int64_t) BATCH_BYTES;

	/* What little is left would make a small batch. */
	if (window->end - window->start < window->capacity / 4 && !refill(json, fault))
		return false;
	while (!json->finished && stage->record_count < BATCH_ROWS)
	{
		Step step = json_take_next(json, fault);

		if (step == STEP_FAULT)
			return false;
		if (stage->record_count > 0 &&
			(step == STEP_NEEDS_MORE || offset_of(json, unread(json)) > limit))
			break;
		if (step == STEP_NEEDS_MORE && !refill(json, fault))
			return false;
	}
	return true;
}

static bool
json_next(Reader *reader, Batch *batch, Fault *fault)
{
	JsonReader *json = (JsonReader *) reader;
	Stage *stage = &json->parser.stage;

	if (stage_is_drained(stage))
	{
		stage_reset(stage);
		if (!fill_stage(json, fault))
			return false;
	}
	if (!stage_next_batch(stage, batch, fault))
		return false;
	batch->last = json->finished && stage_is_drained(stage);
	return true;
}

/* The first line that starts with a bracket, or else where the search for one ended. */
static const char *
skip_title(const char *start, const char *end)
{
	const char *at = start;

	for (; at < end && at - start < MAX_TITLE_BYTES; at++)
	{
		if (json_ends_line(at) && json_is_nested(at + 1))
			return at + 1;
	}
	return at;
}

/*
 * A file that starts with "[" is an array of records, unless it is lines of arrays such as [1,2],
 * or a log whose first line is like "[INFO] started".
 */
static Step
choose_framing(JsonReader *json)
{
	JsonLexer *lexer = restart_lexer(json);
	const char *start = json_skip_space(lexer, unread(json));
	bool titled = !json_is_nested(start);

	if (titled)
		start = skip_title(start, text_end(json));

	const char *first = *start == '[' ? json_skip_space(lexer, start + 1) : start;

	if (needs_more(json, first))
		return STEP_NEEDS_MORE;
	json->arrays_hold_records = *start == '[' && (!titled || *first == '{');
	if (!json->arrays_hold_records || *first == '{' || *first == ']')
		return STEP_DONE;

	JsonLayout one_line = {.separator = json->layout.separator, .lines_only = true};
	const char *end = json_find_extent(start, text_end(json), &one_line).end;

	if ((size_t) (end - start) > MAX_FIRST_ARRAY_RECORD)
		return STEP_DONE;

	const char *next = json_skip_space(lexer, end);
	int64_t depth = 0;

	if (needs_more(json, next))
		return STEP_NEEDS_MORE;
	for (const char *at = start; at < end; at++)
		depth += (*at == '[') - (*at == ']');
	json->arrays_hold_records = depth > 0 || next == text_end(json);
	return STEP_DONE;
}

static bool
resume(JsonReader *json, const ReadPosition *position, Fault *fault)
{
	if (!window_skip_to(&json->window, position->offset, fault))
		return false;
	if (unread(json) == text_end(json) && !refill(json, fault))
		return false;
	json->line = position->line + 1;
	json->line_offset = position->offset;
	json->reader.position.ending = position->ending;
	if (position->ending == ENDING_CLOSED || unread(json) == text_end(json))
		return true;
	json->reader.position.ending = ENDING_CLOSED;
	if (position->ending == ENDING_OPEN_LINE && (*unread(json) == '\n' || *unread(json) == '\r'))
		return true;
	return fault_set(fault, FAULT_CONTINUED, "last record went on after it was read");
}

static void
json_close(Reader *reader)
{
	JsonReader *json = (JsonReader *) reader;

	window_close(&json->window);
	stage_free(&json->parser.stage);
	bytes_free(&json->parser.guesses);
}

static void
apply_options(JsonReader *json, const ReadOptions *options)
{
	const char *separator = options->line_separator != NULL ? options->line_separator : "";

	/* Space parts records anyway. */
	separator += strspn(separator, " \t\r\n");
	json->layout.separator = *separator != '\0' ? separator : RECORD_SEPARATOR;
	json->layout.lines_only = options->multi_line == CHOICE_NO;
	json->lookahead = MAX_TOKEN_LOOKAHEAD + strlen(separator);
	json->parser.lexer.syntax = (JsonSyntax){
		.comments = options->allow_comments,
		.single_quotes = options->allow_single_quotes != CHOICE_NO,
		.unquoted_names = options->allow_unquoted_names,
		.non_numeric_numbers = options->allow_non_numeric_numbers != CHOICE_NO,
		.primitives_as_strings = options->primitives_as_string,
	};
}

Reader *
json_open(const ReadRequest *request, Fault *fault)
{
	JsonReader *json = calloc(1, sizeof(JsonReader));

	if (json == NULL)
	{
		fault_out_of_memory(fault);
		return NULL;
	}
	json->reader = (Reader){.next = json_next, .close = json_close, .format = FORMAT_JSON};
	json->parser.stage.reader = &json->reader;
	json->parser.lexer.arena = &json->parser.stage.arena;
	json->hold_back = request->hold_back;
	apply_options(json, request->options);

	bool opened = window_open(&json->window, request->input, fault);

	while (opened && choose_framing(json) == STEP_NEEDS_MORE)
		opened = refill(json, fault);
	if (opened && resume(json, &request->resume, fault))
		return &json->reader;
	reader_close(&json->reader);
	return NULL;
}

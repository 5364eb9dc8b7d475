/*
 * xml.c
 *	  The XML reader: feeds expat, and stages a record for each element with the row tag.
 *
 * Expat gives up at its first error.  To lose only the broken record, the reader finds that
 * record's end by its tags, then starts the parser afresh on the prolog and the open ancestors,
 * followed by the rest of the file.  It also starts afresh where a second document follows the
 * first.  Nothing outside the file is ever read: no handler that could fetch an entity is set.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "format/xml/row_tag.h"
#include "format/xml/tree.h"

/* Expat copies what it is fed, so steps start small after each fresh start. */
#define FIRST_STEP 1024
#define LARGEST_STEP (MEGABYTE / 4)

/* With more than this to repeat at each fresh start, a broken record spoils the file. */
#define MAX_REPLAY_BYTES 16384

typedef struct XmlReader
{
	Reader reader;
	const ReadOptions *options;
	int64_t resume_offset;
	Window window; /* starts at the open record, or else at the last thing parsed */
	Stage stage;
	XmlTree tree;
	XML_Parser parser;
	Fault *fault; /* for the handlers */

	const char *row_tag;
	bool guessed;
	int guessed_depth; /* the only one at which the tag then makes a record */
	SeenTags skipped;  /* tags outside records */
	bool has_children;
	bool has_records;
	bool nested_row;	  /* the open record has an element with the row tag */
	bool rows_nest;		  /* a good record had one */
	bool rows_never_nest; /* a broken record had one, which was the next record */

	int depth;	  /* of the open elements outside records */
	Bytes replay; /* the prolog, then a start tag for each of those */
	int64_t base; /* the offset in the input at which expat counts from */
	int64_t fed;
	size_t step;
	int64_t line; /* at the window's start */
	int64_t line_offset;

	bool stopped;	   /* by a handler */
	const char *error; /* not yet dealt with */
	int64_t error_offset;
	bool finished;
} XmlReader;

static const char *
text_at(const XmlReader *xml, int64_t offset)
{
	return xml->window.data + (offset - xml->window.offset);
}

static int64_t
consumed(const XmlReader *xml)
{
	return xml->window.offset + (int64_t) xml->window.start;
}

static int64_t
available(const XmlReader *xml)
{
	return xml->window.offset + (int64_t) xml->window.end;
}

/* Of the current event.  Inside an entity expat's answer is rough, hence the bounds. */
static int64_t
event_offset(const XmlReader *xml, bool of_end)
{
	int64_t offset = xml->base + XML_GetCurrentByteIndex(xml->parser) +
					 (of_end ? XML_GetCurrentByteCount(xml->parser) : 0);

	return offset < consumed(xml) ? consumed(xml) : offset > xml->fed ? xml->fed : offset;
}

static void
consume_to(XmlReader *xml, int64_t offset)
{
	const char *end = text_at(xml, offset);

	for (const char *at = text_at(xml, consumed(xml)); (at = memchr(at, '\n', end - at)) != NULL;)
	{
		xml->line++;
		xml->line_offset = offset - (end - ++at);
	}
	xml->window.start = end - xml->window.data;
}

/* With an error for the open record or, if that is NULL, with a fault. */
static void
stop(XmlReader *xml, const char *error)
{
	xml->stopped = true;
	xml->error = error;
	xml->error_offset = event_offset(xml, false);
	XML_StopParser(xml->parser, XML_FALSE);
}

static bool
is_row_tag(const XmlReader *xml, const char *name)
{
	return xml->row_tag != NULL && (strcmp(name, xml->row_tag) == 0 ||
									strcmp(xml_shown_name(xml->options, name), xml->row_tag) == 0);
}

static void
enter_ancestor(XmlReader *xml, const char *name)
{
	bool notable = xml->guessed ? xml->depth == 1 : !xml->has_records;

	xml->has_children |= xml->depth > 0;
	if (notable && seen_tags_note(&xml->skipped, name, &xml->reader.arena) && xml->guessed &&
		xml->row_tag != NULL)
	{
		fault_set(xml->fault, FAULT_OPTION, "both <%s> and <%s> repeat under the XML root",
				  xml->row_tag, name);
		fault_hint(xml->fault, "Set the option \"rowTag\" to the tag of one record.");
		stop(xml, NULL);
	}
	else if (++xml->depth > MAX_NESTING)
		stop(xml, "elements are nested too deeply");
	bytes_printf(&xml->replay, "<%s>", name);
}

static void
on_start(void *arg, const char *name, const char **attributes)
{
	XmlReader *xml = arg;
	bool is_row = is_row_tag(xml, name);

	if (xml->stopped)
		return;
	if (xml->tree.depth == 0)
	{
		int64_t offset = event_offset(xml, false);

		if (xml->depth == 0)
			bytes_append(&xml->replay, text_at(xml, consumed(xml)), offset - consumed(xml));
		consume_to(xml, offset);
		if (!is_row || (xml->guessed && xml->depth != xml->guessed_depth))
		{
			enter_ancestor(xml, name);
			return;
		}
		xml_tree_reset(&xml->tree);
		xml->nested_row = false;
	}
	else
		xml->nested_row |= is_row;

	/* An array and an object can stand for each level in JSON. */
	if (xml->tree.depth >= MAX_NESTING / 2)
		stop(xml, "elements are nested too deeply");
	else if (xml->nested_row && xml->rows_never_nest)
		stop(xml, "record has no end tag");
	else if (!xml_tree_open(&xml->tree, name, attributes, xml->fault))
		stop(xml, NULL);
}

/* A record that starts at the window's start, unless an earlier read delivered it. */
static bool
stage_record(XmlReader *xml, int64_t start, const Record *record)
{
	xml->has_records = true;
	stage_begin_record(&xml->stage);
	return start < xml->resume_offset ||
		   ((record->error != NULL || xml_tree_stage(&xml->tree, &xml->stage, xml->fault)) &&
			stage_end_record(&xml->stage, record, xml->fault));
}

static Record
record_until(const XmlReader *xml, int64_t end)
{
	return (Record){xml->line, text_at(xml, consumed(xml)),
					.raw_length = (uint32_t) (end - consumed(xml))};
}

static bool
end_record(XmlReader *xml)
{
	int64_t start = consumed(xml);
	int64_t end = event_offset(xml, true);
	Record record = record_until(xml, end);

	xml->rows_nest |= xml->nested_row;
	consume_to(xml, end);
	return stage_record(xml, start, &record);
}

static void
on_end(void *arg, const char *name)
{
	XmlReader *xml = arg;

	if (xml->stopped)
		return;
	if (xml->tree.depth == 0)
	{
		xml->depth--;
		xml->replay.length -= xml->replay.failed ? 0 : strlen(name) + strlen("<>");
		consume_to(xml, event_offset(xml, true));
	}
	else if (!xml_tree_close(&xml->tree, xml->fault) || (xml->tree.depth == 0 && !end_record(xml)))
		stop(xml, NULL);
}

static void
on_text(void *arg, const char *text, int length)
{
	XmlReader *xml = arg;

	if (xml->stopped)
		return;
	if (xml->tree.depth == 0)
		consume_to(xml, event_offset(xml, false));
	else if (!xml_tree_add_text(&xml->tree, text, length, xml->fault))
		stop(xml, NULL);
}

/* Left to itself, expat would drop such a reference without a word. */
static void
on_skipped_entity(void *arg, const char *name, int is_parameter)
{
	XmlReader *xml = arg;

	if (xml->tree.depth > 0 && !xml->stopped)
		stop(xml, "entity is defined outside the file, and is never fetched");
}

static int
on_external_entity(XML_Parser parser, const char *context, const char *base, const char *system_id,
				   const char *public_id)
{
	XmlReader *xml = XML_GetUserData(parser);

	if (!xml->stopped)
		stop(xml, "entity is defined outside the file, and is never fetched");
	return XML_STATUS_ERROR;
}

/* Carries on from the window's start, inside the open ancestors if there are any. */
static bool
restart_parser(XmlReader *xml)
{
	if (xml->depth == 0)
		xml->replay.length = 0;
	XML_ParserReset(xml->parser, "UTF-8");
	if (xml->replay.failed ||
		(xml->depth > 0 && !XML_Parse(xml->parser, xml->replay.data, (int) xml->replay.length, 0)))
		return fault_out_of_memory(xml->fault);
	XML_SetUserData(xml->parser, xml);
	XML_SetElementHandler(xml->parser, on_start, on_end);
	XML_SetCharacterDataHandler(xml->parser, on_text);
	XML_SetSkippedEntityHandler(xml->parser, on_skipped_entity);
	XML_SetExternalEntityRefHandler(xml->parser, on_external_entity);
	xml_tree_reset(&xml->tree);
	xml->fed = consumed(xml);
	xml->base = xml->fed - (int64_t) xml->replay.length;
	xml->step = FIRST_STEP;
	xml->stopped = false;
	xml->error = NULL;
	return true;
}

static bool
fail_at_error(XmlReader *xml, FaultKind kind, const char *prefix)
{
	fault_set(xml->fault, kind, "%s: %s", prefix, xml->error);
	consume_to(xml, xml->error_offset);
	xml->fault->line = xml->line;
	xml->fault->column = xml->error_offset - xml->line_offset + 1;
	return false;
}

static bool
refill(XmlReader *xml)
{
	if (window_refill(&xml->window, xml->fault))
		return true;
	xml->fault->line = xml->line;
	return false;
}

static XmlLayout
current_layout(const XmlReader *xml)
{
	XmlLayout layout = {xml->row_tag,
						xml->options->ignore_namespace,
						xml->rows_nest,
						"",
						0,
						text_at(xml, xml->error_offset)};

	if (xml->depth > 0 && !xml->replay.failed)
	{
		layout.parent = (char *) memrchr(xml->replay.data, '<', xml->replay.length) + 1;
		layout.parent_length = xml->replay.data + xml->replay.length - 1 - layout.parent;
	}
	return layout;
}

/* True if the error is in a record or its start tag; the window then starts with that record. */
static bool
find_broken_record(XmlReader *xml)
{
	if (xml->tree.depth > 0 || xml->row_tag == NULL)
		return xml->tree.depth > 0;

	const char *start = text_at(xml, consumed(xml));
	const char *tag = text_at(xml, xml->error_offset) + 1;

	/* The error may be at a stray "<" within the tag. */
	for (int tries = 0; tries < 2 && (tag = memrchr(start, '<', tag - start)) != NULL; tries++)
	{
		if (xml_name_is_at(tag + 1, xml->row_tag, strlen(xml->row_tag),
						   xml->options->ignore_namespace))
		{
			consume_to(xml, consumed(xml) + (tag - start));
			return true;
		}
	}
	return false;
}

static bool
stage_broken_record(XmlReader *xml, int64_t end)
{
	int64_t start = consumed(xml);
	Record record = record_until(xml, end);
	bool overran = xml->error_offset > end;

	xml->rows_never_nest |= overran && !xml->rows_nest;
	consume_to(xml, overran ? end : xml->error_offset);
	record.error_column = (uint32_t) (consumed(xml) - xml->line_offset + 1);
	record.error = arena_printf(&xml->stage.arena, "%s, on line %" PRId64,
								overran ? "record has no end tag" : xml->error, xml->line);
	if (record.error == NULL)
		return fault_out_of_memory(xml->fault);
	consume_to(xml, end);
	return stage_record(xml, start, &record) && restart_parser(xml);
}

/* Sets the broken record aside, or reads more in order to. */
static bool
recover(XmlReader *xml)
{
	if (xml->replay.length > MAX_REPLAY_BYTES || !find_broken_record(xml))
		return fail_at_error(xml, FAULT_CORRUPT, "invalid XML");

	XmlLayout layout = current_layout(xml);
	const char *start = text_at(xml, consumed(xml));
	const char *end = xml_find_record_end(start, text_at(xml, available(xml)), &layout);

	if (end != NULL && end > start)
		return stage_broken_record(xml, consumed(xml) + (end - start));
	if (end != NULL || xml->window.at_eof)
		return fail_at_error(xml, FAULT_CORRUPT, "invalid XML");
	return xml->stage.record_count > 0 || refill(xml);
}

static const char *
describe_token_error(const XmlReader *xml)
{
	const char *at = text_at(xml, xml->error_offset);

	if ((uint8_t) *at >= 0x80)
		return "text is not valid UTF-8; name the file's character set in the option \"encoding\"";
	if ((uint8_t) *at < ' ' && strchr("\t\r\n", *at) == NULL)
		return "control character is not allowed";
	return "markup is not well-formed, as with a bare \"&\" or \"<\"";
}

static bool
handle_parser_error(XmlReader *xml)
{
	enum XML_Error code = XML_GetErrorCode(xml->parser);

	if (xml->stopped)
		return xml->error != NULL;
	xml->error = XML_ErrorString(code);
	xml->error_offset = event_offset(xml, false);
	switch (code)
	{
		case XML_ERROR_NO_MEMORY:
			return fault_out_of_memory(xml->fault);
		case XML_ERROR_AMPLIFICATION_LIMIT_BREACH:
			return fail_at_error(xml, FAULT_LIMIT, "XML entities expand too far");
		case XML_ERROR_JUNK_AFTER_DOC_ELEMENT:
			consume_to(xml, xml->error_offset);
			xml->skipped.count = xml->guessed ? 0 : xml->skipped.count;
			return restart_parser(xml);
		case XML_ERROR_NO_ELEMENTS:
		case XML_ERROR_UNCLOSED_TOKEN:
		case XML_ERROR_PARTIAL_CHAR:
		case XML_ERROR_UNCLOSED_CDATA_SECTION:
			xml->error = "it may be cut off, or still being written";
			return fail_at_error(xml, FAULT_TRUNCATED, "file ends before its XML document does");
		case XML_ERROR_INVALID_TOKEN:
			xml->error = describe_token_error(xml);
			return true;
		default:
			return true;
	}
}

static bool
finish(XmlReader *xml)
{
	consume_to(xml, available(xml));
	xml->finished = true;
	xml->reader.position = (ReadPosition){consumed(xml), xml->line - 1, ENDING_CLOSED};
	if (consumed(xml) < xml->resume_offset)
		return fault_set(xml->fault, FAULT_CONTINUED, "file no longer holds what was read before");
	if (xml->has_records || !xml->has_children)
		return true;
	if (xml->row_tag != NULL)
		fault_set(xml->fault, FAULT_OPTION, "file has no <%s> element", xml->row_tag);
	else
		fault_set(xml->fault, FAULT_OPTION, "first XML document of the file has no records");
	return seen_tags_hint(&xml->skipped, xml->fault);
}

static bool
feed(XmlReader *xml)
{
	/* Expat reads an unfinished token again with each step, so steps grow with it. */
	int64_t pending = xml->fed - consumed(xml);
	int64_t step = pending > (int64_t) xml->step ? pending : (int64_t) xml->step;
	const char *text = text_at(xml, xml->fed);

	if (step > available(xml) - xml->fed)
		step = available(xml) - xml->fed;
	xml->fed += step;
	xml->step = xml->step < LARGEST_STEP ? xml->step * 2 : LARGEST_STEP;

	bool last = xml->window.at_eof && xml->fed == available(xml);

	if (!XML_Parse(xml->parser, text, (int) step, last))
		return handle_parser_error(xml);
	return !last || finish(xml);
}

static bool
fill_stage(XmlReader *xml)
{
	int64_t limit = consumed(xml) + (int64_t) BATCH_BYTES;

	while (!xml->finished)
	{
		int staged = xml->stage.record_count;
		bool starved = xml->fed == available(xml) && !xml->window.at_eof;

		if (staged > 0 &&
			(starved || xml->error != NULL || staged >= BATCH_ROWS / 2 || consumed(xml) > limit))
			break;
		if (fault_if_interrupted(xml->fault) || !(xml->error != NULL ? recover(xml)
												  : starved			 ? refill(xml)
																	 : feed(xml)))
			return false;
	}
	return true;
}

static bool
xml_next(Reader *reader, Batch *batch, Fault *fault)
{
	XmlReader *xml = (XmlReader *) reader;

	xml->fault = fault;
	if (stage_is_drained(&xml->stage))
	{
		stage_reset(&xml->stage);
		if (!fill_stage(xml))
			return false;
	}
	if (!stage_next_batch(&xml->stage, batch, fault))
		return false;
	batch->last = xml->finished && stage_is_drained(&xml->stage);
	return true;
}

static void
xml_close(Reader *reader)
{
	XmlReader *xml = (XmlReader *) reader;

	XML_ParserFree(xml->parser);
	window_close(&xml->window);
	stage_free(&xml->stage);
	xml_tree_free(&xml->tree);
	bytes_free(&xml->replay);
}

/* XML allows no space before its declaration, but templates leave some. */
static bool
skip_leading_space(XmlReader *xml)
{
	for (;;)
	{
		consume_to(xml, consumed(xml) + (int64_t) strspn(text_at(xml, consumed(xml)), " \t\r\n"));
		if (consumed(xml) < available(xml) || xml->window.at_eof)
			return true;
		if (!refill(xml))
			return false;
	}
}

static bool
start_reading(XmlReader *xml, Input *input)
{
	if ((xml->parser = XML_ParserCreate("UTF-8")) == NULL)
		return fault_out_of_memory(xml->fault);
	if (!window_open(&xml->window, input, xml->fault) || !skip_leading_space(xml))
		return false;
	if (consumed(xml) == available(xml))
		return finish(xml);
	if (xml->guessed && !xml_guess_row_tag(xml->parser, &xml->window, &xml->reader.arena,
										   &xml->row_tag, &xml->guessed_depth, xml->fault))
		return false;
	return restart_parser(xml);
}

Reader *
xml_open(const ReadRequest *request, Fault *fault)
{
	XmlReader *xml = calloc(1, sizeof(XmlReader));

	if (xml == NULL)
	{
		fault_out_of_memory(fault);
		return NULL;
	}
	xml->reader = (Reader){.next = xml_next, .close = xml_close, .format = FORMAT_XML};
	xml->stage.reader = &xml->reader;
	xml->options = xml->tree.options = request->options;
	xml->row_tag = request->options->row_tag;
	xml->guessed = xml->row_tag == NULL;
	xml->resume_offset = request->resume.offset;
	xml->line = 1;
	xml->fault = fault;
	if (start_reading(xml, request->input))
		return &xml->reader;
	reader_close(&xml->reader);
	return NULL;
}
